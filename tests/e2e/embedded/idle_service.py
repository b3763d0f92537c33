"""A service that prints its process id, answers SIGUSR1, and gets stuck on SIGHUP."""

import ctypes
import os
import signal
import time


def hold_the_interpreter(*_):
    while True:
        ctypes.PyDLL(None).sleep(600)


def main():
    signal.signal(signal.SIGUSR1, lambda *_: print("awake", flush=True))
    signal.signal(signal.SIGHUP, hold_the_interpreter)
    print(os.getpid(), flush=True)
    while True:
        time.sleep(0.02)
