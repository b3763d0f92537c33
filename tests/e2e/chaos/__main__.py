"""The long storm, which `make chaos` runs. It fails where a promise is broken."""

import argparse

from tests.e2e.chaos.storm import Storm

parser = argparse.ArgumentParser(prog="python -m tests.e2e.chaos", description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--faults", type=int, default=200)
args = parser.parse_args()

report = Storm(args.seed, evals=300).blow(args.faults, timed_kills=9)
print(f"{sum(report.faults.values())} faults: {report.faults}")
print(f"{report.runs} runs ended within their budgets, with whole logs.")
print(f"Keys that leaked: {report.leaked}")
print(f"They changed owners {report.handovers} times, and never had two.")
print(f"{report.calls:,} task calls, of which {report.repeats} repeat one that was in flight.")
print(f"Seconds to resume, with all workers and all schedulers killed in turn: {report.recoveries}")
assert not report.leaked
assert max(report.recoveries, default=0) <= 15
