"""The last step: when it is due, hand the island's elites to the next island in the ring."""

from evofleet.infra.store import contents
from evofleet.pipelines.facts import Migrated
from evofleet.workers.work import Work


async def migrate(work: Work) -> bool:
    lease, job, search = work.lease, work.lease.job, work.lease.spec.search
    neighbour = (job.island + 1) % search.islands
    if neighbour != job.island and job.round % search.migrate_every == 0:
        for elite in await contents.elites(lease.run, job.island, search.migrants):
            await lease.migrate(Migrated(candidate=elite, source=job.island, target=neighbour))
    return await lease.advance(None)
