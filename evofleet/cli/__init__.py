"""The command line. `app` assembles the commands of `runs`, `report` and `fleet`.

Each command imports what it needs when it runs, so that `--help` is quick.
"""
