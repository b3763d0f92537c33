"""Operations on a candidate's text, which know nothing of runs or models.

search_replace   edits as search-and-replace blocks
regions          the regions that a text marks as editable
rebase           the edit from one text to another, applied to a third
similarity       whether two children of one parent are nearly the same
text_kind        whether a text is code
"""
