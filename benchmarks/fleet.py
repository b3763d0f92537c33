"""Measure a fleet against a simulated provider: python -m benchmarks.fleet BENCHMARK

scaling    evaluations a second with 1 and 4 workers, whose slots are the limit
fairness   50 runs at once, on workers that cannot serve them all
memory     a worker's resident memory over many evaluations
redis      the commands, bytes and CPU that an evaluation costs Redis
"""

import argparse
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from statistics import fmean

import psutil

from evofleet.testing import SETTINGS, Provider, Response, World
from tests.services import Services
from tests.support import Runner, wait_for

_ROUTING = replace(SETTINGS["routing"], slots=10_000)


@contextmanager
def _fleet(*worker_options, processes=1):
    with Services() as services:
        services.redis()
        services.env["EVOFLEET_LOG_LEVEL"] = "warning"
        command = ("evofleet", "worker", "--processes", processes, *worker_options)
        services.worker = services.start(*command)
        services.scheduler = services.start("evofleet", "scheduler")
        services.await_workers(processes)
        yield services, Runner(services.url)


def scaling(args) -> None:
    rates = []
    for processes in (1, 4):
        steady = Provider(World(replace(_ROUTING, val=5000)), script=lambda _: Response("", 4))
        with _fleet("--slots", 2, processes=processes) as (_, run), steady as provider:
            run.submit(provider, concurrency=512)
            wait_for(lambda: provider.stats.task >= 64 * processes)  # noqa: B023
            before, began = provider.stats.task, time.monotonic()
            time.sleep(args.seconds)
            rates.append((provider.stats.task - before) / (time.monotonic() - began))
        print(f"{processes} x 2 slots: {rates[-1]:.1f} evaluations a second", flush=True)
    print(f"{rates[1] / rates[0]:.2f} times as many")


def fairness(args) -> None:
    """Print how evenly 50 runs are served.

    A tenth of them ask for 16 times the concurrency, and a tenth have twice the priority.
    """
    kinds = {"usual": (128, 2), "large": (2048, 2), "urgent": (128, 4)}
    names = ["large", "urgent", *["usual"] * 8] * 5
    setting = replace(_ROUTING, task_seconds=0.1, reflection_seconds=0.5, val=80)
    with _fleet("--slots", 4, processes=2) as (services, run), ExitStack() as stack:
        providers = [stack.enter_context(Provider(World(setting, seed))) for seed in range(50)]
        # All start at once. A run that is alone for a moment admits larger jobs.
        (scheduler := psutil.Process(services.scheduler.pid)).suspend()
        handles = []
        for name, provider in zip(names, providers, strict=True):
            terms = dict(zip(("concurrency", "priority"), kinds[name], strict=True))
            handles.append(run.submit(provider, max_evals=220, **terms))
        scheduler.resume()
        began = time.monotonic()
        wait_for(lambda: sum(p.stats.task for p in providers) >= 2500, 3600, 0.1)
        served = [provider.stats.task for provider in providers]
        for kind in kinds:
            counts = [count for count, name in zip(served, names, strict=True) if name == kind]
            print(f"{kind}: {fmean(counts):.0f} evaluations a run, {min(counts)} to {max(counts)}")
        usual = [count for count, name in zip(served, names, strict=True) if name != "urgent"]
        jain = sum(usual) ** 2 / (len(usual) * sum(count**2 for count in usual))
        print(f"Jain's index at equal priority: {jain:.3f}", flush=True)
        results = [handle.result() for handle in handles]
        evals = sum(result.spend.evals for result in results)
        print(f"{len(results)} finished, {evals:,} evaluations in {time.monotonic() - began:.0f} s")


def memory(args) -> None:
    setting = replace(_ROUTING, task_seconds=0, reflection_seconds=0, val=1000)
    with _fleet() as (services, run):
        worker, evals, seed = psutil.Process(services.worker.pid), 0, 0
        with Provider(World(setting)) as provider:
            while evals < args.evals:
                provider.world = World(setting, seed := seed + 1)
                terms = {"max_evals": 5000}
                if args.evaluator:  # its seed reaches the target, on a large val
                    rows = [{"n": n} for n in range(10_000)]
                    terms = {"evaluator": "tests.scorers:word_count", "val": rows, "target": 0}
                handle = run.submit(provider, concurrency=64, **terms)
                wait_for(lambda: not services.database.scard("evofleet:active"), 3600, 1)
                evals += handle.result().spend.evals
                handle.delete()
                print(f"{evals:,} evaluations: {worker.memory_info().rss / 1e6:.0f} MB", flush=True)


def redis(args) -> None:
    """Print what an evaluation costs Redis, the worker and the scheduler, under three loads.

    Each is a whole run, so that heartbeats and polling are counted too. With the usual latencies,
    calls end one at a time. With no stated concurrency, they also wait in the limiter's line.
    """
    priced = {"max_evals": 2000, "max_cost": 100, "task_price": (1, 1), "reflection_price": (1, 1)}
    loads = {
        "instant": (replace(SETTINGS["instant"], val=5000), {"target": 0, "concurrency": 256}),
        "usual": (_ROUTING, priced | {"concurrency": 32}),
        "limited": (replace(_ROUTING, slots=32), priced | {"concurrency": None}),
    }
    for name in args.loads or loads:
        setting, terms = loads[name]
        with _fleet() as (services, run), Provider(World(setting)) as provider:
            before, began = _counters(services), time.monotonic()
            run.submit(provider, **terms)
            wait_for(lambda: not services.database.scard("evofleet:active"), 3600, 1)
            evals = provider.stats.task
            print(f"{name}: {evals:,} evaluations in {time.monotonic() - began:.0f} s")
            for counter, after in _counters(services).items():
                print(f"  {(after - before[counter]) / evals:,.2f} {counter} an evaluation")


def _counters(services) -> dict[str, float]:
    info = services.database.info("all")
    return {
        "commands, those in scripts too": info["total_commands_processed"],
        "scripts": info.get("cmdstat_evalsha", {"calls": 0})["calls"],
        "bytes received": info["total_net_input_bytes"],
        "bytes sent": info["total_net_output_bytes"],
        "bytes kept": info["used_memory"],
        "ms of Redis's CPU": 1000 * (info["used_cpu_sys"] + info["used_cpu_user"]),
        "ms of the worker's CPU": _millis(services.worker),
        "ms of the scheduler's CPU": _millis(services.scheduler),
    }


def _millis(process) -> float:
    return 1000 * sum(psutil.Process(process.pid).cpu_times()[:2])


def main() -> None:
    benchmarks = {each.__name__: each for each in (scaling, fairness, memory, redis)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--seconds", type=float, default=60, help="of each part of scaling")
    parser.add_argument("--evals", type=int, default=100_000, help="for memory")
    parser.add_argument("--evaluator", action="store_true", help="for memory: no task model")
    parser.add_argument(
        "--loads", nargs="+", choices=("instant", "usual", "limited"), help="for redis"
    )
    args = parser.parse_args()
    benchmarks[args.benchmark](args)


if __name__ == "__main__":
    main()
