"""The requests to the reflection model, section by section.

rewriting    sends a request that fits the model, and reads the children in its reply
task         the sections that stay the same: the objective, and how the text is used
reply_form   the closing rules: what to keep, and how to answer
failures     the parent's score, and its failures in groups
cases        single rows, with the parent's replies and their feedback
lessons      earlier edits and reference prompts, with their evidence
directions   what each of a parent's requests is asked to do
"""
