"""The names of evofleet's three Celery queues.

Mutation and evaluation have one each, and the steps that call no model share the third.
"""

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
