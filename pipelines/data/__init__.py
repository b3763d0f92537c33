"""The values that a run works on.

`examples` has the rows of the user's data, `candidates` the prompts under test, `messages` the chat
request that the two make together, and `outcomes` the result of evaluating it.
"""
