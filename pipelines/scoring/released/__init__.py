"""The built-in metrics as the first release had them, for the runs that it stored.

Nothing here may change what it returns. A resumed run compares new scores with stored ones, so a
grader that read more replies would show a gain that no prompt made.
"""
