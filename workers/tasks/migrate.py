"""The last task of a chain: share an island's elites with other islands."""

from itertools import product

from evofleet.pipelines.state.log_entries import Migrated
from evofleet.workers.context import TaskContext


async def migrate(context: TaskContext) -> bool:
    """Copy the elites to the next island, or to all, if migration is due. Then close the job."""
    lease, job, search = context.lease, context.lease.job, context.lease.spec.search
    if job.migrates(search):
        steps = range(1, search.islands)[: 1 if search.topology == "ring" else None]
        elites = await lease.run.elites(job.island, search.migrants)
        for elite, step in product(elites, steps):
            target = (job.island + step) % search.islands
            await lease.migrate(Migrated(candidate=elite, source=job.island, target=target))
    return await lease.advance(None)
