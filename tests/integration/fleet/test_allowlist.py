"""What a worker refuses, also from a submitter that skipped its own checks."""

import asyncio
from dataclasses import replace

import pytest

import evofleet
from evofleet.client.build.plan import plan_run
from evofleet.client.runs import control


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            lambda url: {"api_base": url.replace("127.0.0.1", "localhost")},
            "--allow-endpoint localhost:",
        ),
        (lambda url: {"api_base": url.replace("//", "//localhost\\@")}, "must be a URL"),
        (lambda url: {"params": {"base_url": url}}, "evofleet manages it"),
        (lambda url: {"params": {"langfuse_host": url}}, "langfuse_host only inside extra_body"),
        (lambda url: {"name": f"huggingface/{url}"}, "no URL in the name of a model"),
    ],
)
@pytest.mark.xdist_group("litellm")
def test_a_run_cannot_choose_where_a_workers_key_goes(run, serve, changes, message):
    provider = serve()
    plan = plan_run(run.options(provider))
    model = plan.spec.task_model.model_copy(update=changes(provider.url))
    spec = plan.spec.model_copy(update={"task_model": model})
    asyncio.run(
        control.submit(replace(plan, started=plan.started.model_copy(update={"spec": spec})))
    )
    with pytest.raises(evofleet.RunFailed, match=message):
        evofleet.Run(plan.name, redis=run.url).result()
    assert provider.stats.first_request is None
