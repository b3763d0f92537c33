"""The commands that start, read and steer runs.

`commands` declares them, `views` and `progress` draw them, and the other modules carry them out.
"""
