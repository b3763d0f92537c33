"""Each program in examples/, against scripted models, in local mode and on a fleet."""

import csv
import re
import subprocess

import pytest

from evofleet.testing import Provider, Response, World
from tests.agents import scripted_agent
from tests.services import Services
from tests.support import ROOT, TINY

TICKETS = list(csv.DictReader((ROOT / "examples/tickets.csv").read_text().splitlines()))
# What the scripted reflection model writes, where the request shows this evidence of a failure.
LESSONS = {
    "matched: true": r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])",
    "number missing: 2": "```sql\nSELECT name, TOTAL(cents) FROM customers LEFT JOIN orders "
    "ON id = customer AND status = 'paid' GROUP BY id\n```",
    "ValueError": "import re\ndef seconds(d):\n    units = {'h': 3600, 'm': 60, 's': 1}\n"
    "    return sum(int(n) * units[u] for n, u in re.findall(r'(\\d+)(.)', d))",
    "part summarize of": "Repeat the ticket.",
    "billing": "Reply with billing, bug or access.",
}


def scripted(request):
    if response := scripted_agent(request):
        return response
    system, said = request.texts[0], request.texts[-1]
    if request.is_reflection:
        lesson = next((text for evidence, text in LESSONS.items() if evidence in said), "")
        return Response(f"<prompt>{lesson}</prompt>")
    ticket = next((row for row in TICKETS if row["text"] in said), None)
    reply = ticket["label"] if ticket and "billing, bug" in system else "Unsure."
    if "Repeat" in system or "Sum up" in system or "`text`, produce" in system:
        reply = ticket["text"]
    if field := re.search(r"Output format.*\n<(\w+)>", said):  # as DSPy asks
        reply = f"<{field[1]}>\n{reply}\n</{field[1]}>"
    return Response(reply)


@pytest.fixture(scope="module")
def local(needs_services):
    """The environment of an example that runs in local mode."""
    with Provider(World(TINY), script=scripted) as provider, Services() as services:
        services.env |= {"OPENAI_BASE_URL": provider.url, "TASK_MODEL": "openai/task"}
        services.env["DSPY_CACHEDIR"] = str(services.folder / "dspy")
        yield services.env


@pytest.fixture(scope="module")
def on_a_fleet(local):
    with Services() as services:
        services.env |= local
        services.redis()
        services.start("evofleet", "worker", "--allow-module", "examples")
        services.start("evofleet", "scheduler")
        yield services.env


@pytest.mark.parametrize(
    "where", ["local", pytest.param("on_a_fleet", marks=pytest.mark.xdist_group("examples"))]
)
@pytest.mark.parametrize(
    ("example", "models"),
    [
        ("classifier", ["openai/task", "openai/reflection"]),
        ("date_pattern", ["openai/reflection"]),
        ("sql_query", ["openai/reflection"]),
        ("python_function", ["openai/reflection"]),
        ("two_stages", ["openai/task", "openai/reflection"]),
        ("dspy_program", ["openai/reflection"]),
        ("tool_descriptions", ["openai/task", "openai/reflection"]),
        ("sql_agent", ["openai/task", "openai/reflection"]),
        ("pydantic_ai_agent", ["openai/task", "openai/reflection"]),
    ],
)
def test_an_example_improves_on_its_seed(request, local, preloaded, where, example, models):
    env = request.getfixturevalue(where)
    command = [preloaded / "python", "-m", f"examples.{example}", *models]
    ended = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    seed, best = map(float, ended.stdout.splitlines()[0].split(" -> "))
    assert seed < best == 1
