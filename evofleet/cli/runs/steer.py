"""Implements `pause`, `resume`, `cancel`, `retry` and `delete`."""

from typing import Any

from evofleet.cli.exit import print_json
from evofleet.cli.options.flags import naming_flags
from evofleet.cli.terminal import out, say, warn
from evofleet.handle import Run as Run
from evofleet.pipelines.reporting.formatting import headline
from evofleet.pipelines.reporting.schemas.result import Status


def tell(status: Status, as_json: bool) -> None:
    if as_json:
        print_json(status.model_dump(mode="json"))
    else:
        say(out, headline(status))
    warn(status.warnings)


def resume(redis: str | None, run: str, limits: dict[str, Any], as_json: bool) -> None:
    with naming_flags():
        tell(Run(run, redis=redis).resume(**limits), as_json)


def retry(redis: str | None, run: str, as_json: bool) -> None:
    status = Run(run, redis=redis).retry()
    if as_json:
        print_json(status.model_dump(mode="json"))
    else:
        say(out, f"Its dead-lettered jobs are sent again. {headline(status)}")


def delete(redis: str | None, run: str, as_json: bool) -> None:
    Run(run, redis=redis).delete()
    if as_json:
        print_json({"run": run, "status": "deleted"})
    else:
        say(out, f"Run {run} is deleted.")
