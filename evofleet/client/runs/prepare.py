"""Plans a run, after reading from Redis any previous run that its options name."""

from collections.abc import Mapping

from evofleet.client.blocking import run_blocking
from evofleet.client.build.code import Loader
from evofleet.client.build.plan import Plan, plan_run
from evofleet.client.build.previous_run import PreviousRun
from evofleet.client.options.settings import fleet_url, read_settings
from evofleet.client.runs.reader import open_run, read, result_in
from evofleet.infra import user_code
from evofleet.infra.store import reads, runs
from evofleet.infra.store.log_reader import RunView
from evofleet.pipelines.data.examples import Split, first_rows


def prepare_run(options: Mapping[str, object], load: Loader = user_code.load) -> Plan:
    """Check a user's options and data, and return the plan of the run."""
    return plan_run(options, load, previous_run_of(options))


def previous_run_of(options: Mapping[str, object]) -> PreviousRun | None:
    """Read the run that the option `from_run` names, if it is given."""
    if options.get("from_run") is None:
        return None
    # Only these two, since another option may be an iterator that can be read just once.
    settings = read_settings({name: options.get(name) for name in ("from_run", "redis")})
    assert settings.from_run
    return run_blocking(read_previous_run(fleet_url(settings.redis), settings.from_run))


async def read_previous_run(redis: str | None, name: str) -> PreviousRun:
    """Read a run's state, result and held-out rows from Redis."""
    async with open_run(redis, name) as (backend, run):
        reader = await read(backend, view := RunView(run))
        sizes = view.state.spec.sizes
        split: Split = "test" if sizes.test else "val"
        rows = await reads.examples(run, first_rows(split, sizes.test or sizes.val))
        ids = (*first_rows("train", sizes.train), *first_rows("val", sizes.val))
        searched = await reads.examples(run, ids)
        imported = await runs.was_imported(run)
        return PreviousRun(view.state, result_in(reader), split, rows, imported, searched)
