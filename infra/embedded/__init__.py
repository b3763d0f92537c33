"""The private stack: a Redis that commands share, and each command's worker and scheduler.

A command starts one warden, which starts the rest and clears up when the command is gone.
"""
