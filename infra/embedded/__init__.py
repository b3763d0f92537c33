"""Local mode, in which a command starts the services that it needs.

All commands share one Redis, and each run has its own worker and scheduler. A command's
`stack.LocalStack` starts one `watchdog` process, which starts the rest, restarts what dies, and
cleans up when the command is gone.
"""
