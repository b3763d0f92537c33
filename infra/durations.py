"""The leases, renewals and polls that decide how soon a dead process's work is taken over.

All are in seconds. Their ratios matter: a lease must outlast several renewals, and all processes
of a fleet must agree on it. So they are no options. Tests that kill processes shorten them all
by one factor, in a variable that is read at import and that subprocesses inherit.
"""

import os

SCALE_FOR_TESTS = "_EVOFLEET_TEST_DURATION_SCALE"
_SECOND = float(os.environ.get(SCALE_FOR_TESTS, 1))

RENEWAL = 1 * _SECOND  # between renewals of a lease, an ownership, a lock or a heartbeat
LEASE = 8 * _SECOND  # for which a job, an open call or a lock outlives its last renewal
OWNERSHIP = 5 * _SECOND  # for which a scheduler owns a run after its last renewal
RESPITE = 2 * _SECOND  # for workers to renew their leases after an outage of Redis
SILENT_AFTER = 8 * _SECOND  # without a heartbeat, after which a process is listed as silent
SCHEDULER_POLL = 1 * _SECOND  # between a scheduler's looks for unowned runs and at the broker
AFTER_CRASH = 10 * _SECOND  # for which a scheduler leaves a run that it crashed on to the others
AFTER_DECLINE = 2 * _SECOND  # until a job that was left for a newer worker is sent again
CHAIN_RESEND = 10 * _SECOND  # until a parked chain's message is thought lost
CHAIN_LEASE = 60 * _SECOND  # until the worker that took a parked chain is thought dead
STAGING = 60 * _SECOND  # for which the pieces of a new run outlive the last one that was written
STUCK_AFTER = 60 * _SECOND  # awake and without a heartbeat, after which a watched process is ended


def millis(seconds: float) -> int:
    return round(1000 * seconds)
