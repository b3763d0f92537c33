"""evofleet's three Celery queues: one for each role, and one for the steps that call no model."""

from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.state.jobs import Step

CONTROL = "evofleet"
ROLE_QUEUES: dict[Role, str] = {"mutate": "evofleet.mutate", "evaluate": "evofleet.evaluate"}
STEP_QUEUES: dict[Step, str] = {
    "mutate": ROLE_QUEUES["mutate"],
    "evaluate_shard": ROLE_QUEUES["evaluate"],
    "promote": CONTROL,
    "migrate": CONTROL,
}
QUEUES = (CONTROL, *ROLE_QUEUES.values())
