"""The client turns a user's options and data into a run in Redis, and reads the run back.

The Python API and the command line share it. `options` checks the options, `data` reads the rows,
`build` makes a plan of them, and `runs` starts and follows it. The modules beside them each serve
one command.
"""
