"""What a reader of a run's pages and of its report sees, in a headless browser."""

import io
import json
import re
from dataclasses import replace
from uuid import uuid4

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import evofleet
from evofleet.testing import SEED_PROMPT, Response
from tests.integration.agents.test_tools import QUESTIONS, looping
from tests.support import HARD, ONCE, TINY, knows, log_of, reflecting, wait_for

pytestmark = pytest.mark.xdist_group("reporting")
LINES = "\n".join(f"Line {n} of the new prompt." for n in range(1, 41))


@pytest.fixture
def visit(page, address):
    def go(path, title):
        page.goto(f"{address}/#/{path}")
        expect(page.get_by_role("heading", level=1)).to_contain_text(title)
        return page

    return go


@pytest.fixture
def report(browser, cli, tmp_path):
    """Opens a run's HTML report from its file."""
    page = browser.new_page()

    def open_report(name):
        cli("report", name, "--html", str(file := tmp_path / "report.html"))
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tile(page, title):
    return page.locator(".tiles .card", has=page.get_by_role("heading", name=title, exact=True))


def turns(part):
    texts = (part.locator(f".turns {each}").all_inner_texts() for each in (".role", "pre"))
    return list(zip(*texts, strict=True))


def rewritten(run, serve, seed, text, **options):
    """Return a run whose one child has this text, and gets all but two val rows right."""
    provider = serve(replace(TINY, val=60))
    answers, (first, second, *_) = knows(provider), provider.world.val

    def script(request):
        if request.is_reflection:
            return Response(f"Here is why.\n<prompt>{text}</prompt>")
        row, is_child = request.texts[-1], request.texts[0] == text
        is_right = (
            row not in (first["input"], second["input"]) if is_child else row == first["input"]
        )
        return Response(answers[row] if is_right else "0")

    provider.script = script
    return run(provider, prompt=seed, **ONCE | options)


def test_a_winner_with_few_shot_examples_is_shown_and_handed_over_as_scored(run, serve, visit, cli):
    provider = serve(replace(TINY, imitate=1))
    result = run(
        provider,
        strategies=["examples"],
        reflection_model=None,
        task_params={"top_p": 0.5},
        max_rounds=2,
    )
    best = result.best
    assert (best.text, bool(best.examples)) == (SEED_PROMPT, True)
    scored = [(each["role"], each["content"]) for each in best.messages("{input}")]
    for path, title in ((f"/{best.id}", "Its prompt"), ("", "The best prompt")):
        page = visit(f"runs/{result.run}{path}", result.run)
        expect(region(page, title)).to_be_visible()
        *messages, (_, params) = turns(region(page, title))
        assert (messages, json.loads(params)) == (scored, best.params)
    exported = cli("export", result.run, "--what", "prompt").stdout
    region(page, "The best prompt").get_by_role("button").first.click()
    expect(page.get_by_role("status")).to_have_text("Copied the whole request.")
    assert page.evaluate("navigator.clipboard.readText()") == exported
    with page.expect_download() as download:
        page.get_by_role("button", name="Download request.json").click()
    assert download.value.path().read_text() == exported
    expect(page.locator("p", has_text="This is its text alone")).to_contain_text(
        "few-shot examples"
    )


def test_the_page_the_report_and_its_print_have_all_of_the_best_and_the_same_rows(
    run, serve, visit, report, cli
):
    result = rewritten(run, serve, "An old sentence.", LINES)
    said = ["The best prompt beats the seed.", "Gain: +0.950 on val (95% interval", "1,000 calls"]
    assert all(each in " ".join(cli("report", result.run).stdout.split()) for each in said)
    page = visit(f"runs/{result.run}", result.run)
    for shown in (page, file := report(result.run)):
        expect(shown.locator(".card").first).to_contain_text(
            re.compile(".*".join(map(re.escape, said)), re.DOTALL)
        )
        prompt = region(shown, "The best prompt").locator("pre").first
        assert prompt.inner_text() == LINES
        assert prompt.evaluate("each => each.scrollHeight <= each.clientHeight")
    with file.expect_download() as download:
        file.get_by_role("link", name="Download the text").click()
    assert download.value.path().read_text() == f"{LINES}\n"
    region(file, "From the seed").locator("pre").select_text()
    assert file.evaluate("getSelection().toString()") == LINES

    file.get_by_text("Fixed: 58").click()  # a group that is folded is printed too
    printed = " ".join(
        " ".join(each.extract_text() for each in PdfReader(io.BytesIO(file.pdf())).pages).split()
    )
    assert printed.count("Line 40 of the new prompt.") >= 2
    assert len(set(re.findall(r"Ticket \d+", printed))) == 60
    assert all(each in printed for each in ("Fixed: 58", "Broken: 1", "Still failing: 1"))
    file.emulate_media(media="print")
    bar = file.locator(".track i").first
    assert bar.evaluate("each => getComputedStyle(each).borderTopWidth") == "10px"

    visit(f"runs/{result.run}/{result.best.id}", result.best.id[:8])
    expect(tile(page, "Fixed")).to_contain_text("58of 60 val rows, against the seed")
    expect(tile(page, "Broken")).to_contain_text("1of 60 val rows")
    expect(region(page, "Evidence")).to_contain_text("no candidate ranks higher on val")
    expect(region(page, "Evidence").get_by_role("row").last).to_contain_text("60 val rows")
    made = region(page, "How it was made")
    expect(made.get_by_text("Here is why.").last).to_be_visible()
    made.get_by_text("The request to the reflection model").click()
    expect(made.locator("pre").first).to_contain_text("An old sentence.")


def test_the_best_is_counted_against_the_seed_and_not_against_its_parent(finished, visit):
    changes, best = finished.handle.report().changes, finished.result.best
    page = visit(f"runs/{finished.name}/{best.id}", best.id[:8])
    for title, group in (("Fixed", changes.fixed), ("Broken", changes.broken)):
        expect(tile(page, title)).to_contain_text(f"{group.count}of 20 test rows, against the seed")
    tile(page, "Fixed").get_by_role("link").click()
    expect(page.locator(".row")).to_have_count(changes.fixed.count)


def test_rows_are_filtered_by_outcome_split_and_class(run, serve, visit):
    rows = [
        {"input": f"{kind} {n}", "answer": kind, "must_pass": (kind, n) == ("cat", 0)}
        for kind in ("cat", "dog")
        for n in range(20)
    ]

    def script(request):
        if request.is_reflection:
            return Response("<prompt>Better.</prompt>")
        kind = request.texts[-1].split()[0]
        is_child = request.texts[0] == "Better."
        return Response(
            {"cat 5": "dog", "dog 5": "cat"}.get(request.texts[-1], kind) if is_child else "cat"
        )

    train = [row | {"input": f"{row['input']}00", "must_pass": False} for row in rows]
    result = run(serve(script=script), train=train, val=rows, **ONCE)
    page = visit(f"runs/{result.run}", result.run)
    expect(region(page, "Verdict")).to_contain_text("The best passes every must-pass row.")
    page.get_by_role("link", name="row by row").click()
    expect(page.get_by_text("1 to 25 of 40")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".row")).to_have_count(15)
    page.get_by_role("link", name="Broken 1").click()
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator(".row")).to_have_text(
        re.compile(r"cat 5.*The seed\s+1 cat.*The best\s+0 dog", re.DOTALL)
    )
    page.get_by_role("link", name="Still failing 1").click()
    expect(page.locator(".row")).to_contain_text("dog 5")
    page.get_by_role("link", name="Must pass, of any split 1").click()
    expect(page.locator(".row")).to_contain_text("cat 0")
    page.get_by_role("link", name="Fixed 19").click()
    expect(page.locator(".row")).to_have_count(19)
    page.get_by_label("Class").select_option("cat")
    expect(page.get_by_text("No row matches.")).to_be_visible()
    matrix = page.get_by_role("table", name="Confusion matrix")
    expect(matrix.get_by_role("row").last).to_have_text(re.compile(r"dog\s+1\s+19"))
    matrix.get_by_role("row").last.get_by_role("link", name="1", exact=True).click()
    expect(page.locator(".row")).to_contain_text("dog 5")
    expect(page.get_by_label("Class")).to_have_value("dog")
    page.get_by_role("link", name="Predicted as cat").click()
    expect(page.locator(".row")).to_have_count(20)
    page.get_by_role("link", name="train").click()
    expect(page.locator(".row").first).to_contain_text(re.compile(r"dog \d+00"))


def test_an_agent_is_shown_with_its_tools_and_its_episode_turn_by_turn(run, serve, visit):
    provider = serve(script=looping([("weekday", {"day": "2026-01-01"})]))
    tools = ["tests.integration.agents.code:weekday"]
    result = run(provider, train=QUESTIONS, val=QUESTIONS[:1], tool_functions=tools, **ONCE)
    page = visit(f"runs/{result.run}", result.run)
    expect(page.get_by_role("button", name="Copy the tools")).to_be_visible()
    assert (
        json.loads(dict(turns(region(page, "The best prompt")))["tools"])
        == result.best.params["tools"]
    )
    page.get_by_role("link", name="row by row").click()
    page.get_by_text("The episode").click()
    *_, (_, call), answer, last = turns(page.locator(".row"))
    assert ("weekday(" in call, answer, last) == (
        True,
        ("tool", "Thursday"),
        ("assistant", "Thursday"),
    )


@pytest.mark.parametrize(("seed", "best"), [("-1032", "1239567"), ("0.0001", "0.0003")])
def test_an_evaluators_numbers_stay_as_they_are_on_its_one_row(
    run, serve, visit, report, cli, seed, best
):
    evaluator = "tests.integration.evaluation.evaluators:stated"
    provider = serve(script=reflecting(f"<prompt>{best}</prompt>"))
    name = (
        result := run(provider, prompt=seed, evaluator=evaluator, train=None, val=None, **ONCE)
    ).run
    for shown in (visit(f"runs/{name}", name), report(name)):
        expect(shown.locator(".interval .figure b")).to_have_text([seed, best])
    expect(shown.locator(".mark")).to_contain_text([seed, best])
    expect(region(shown, "Rows")).to_contain_text("on 1 val row")
    page = visit(f"runs/{name}/{result.best.id}", name)
    expect(tile(page, "Fixed")).to_contain_text("1of 1 val row,")
    expect(visit(f"?q={name}", "Runs").get_by_role("row").last).to_contain_text(f"{seed}{best}")
    assert f"{best} (n=1)" in cli("report", name).stdout


def test_the_winner_of_a_tie_comes_first_and_every_view_has_one_baseline(run, serve, visit, report):
    provider, children = serve(), iter(["Good.", "Good, and said at length."])
    answers, known = knows(provider), {row["input"] for row in provider.world.val[:4]}

    def script(request):
        if request.is_reflection:
            return Response(f"<prompt>{next(children)}</prompt>")
        prompt, row = request.texts
        is_right = prompt.startswith("Good") and row != provider.world.val[-1]["input"]
        return Response(answers[row] if is_right or (prompt == "Strong." and row in known) else "0")

    provider.script = script
    ladder = {"gate": "parent", "parents": 2, "max_rounds": 1}
    result = run(provider, prompt=["Weak.", "Strong."], **ladder)
    assert (result.seed.text, result.best.text) == ("Strong.", "Good.")
    page = visit(f"runs/{result.run}", result.run)
    listed = region(page, "Candidates").get_by_role("row")
    expect(listed.nth(1)).to_have_text(re.compile(rf"{result.best.id[:8]}\s+best\s+0\.917"))
    expect(listed.nth(2)).to_have_text(re.compile(r"archived\s+0\.917"))
    expect(listed.filter(has_text="baseline")).to_contain_text(result.seed.id[:8])
    for shown in (visit(f"runs/{result.run}/{result.best.id}", result.run), report(result.run)):
        expect(region(shown, "From the seed").locator("del")).to_have_text("Strong.")


def test_a_japanese_diff_goes_by_sentence(run, serve, report):
    kept = "問い合わせを分類してください。「急ぎです。」は優先します。"
    page = report(rewritten(run, serve, f"{kept}短く答えます。", f"{kept}番号だけを答えます。").run)
    expect(page.locator("del")).to_have_text("短く答えます。")
    expect(page.locator("ins")).to_have_text("番号だけを答えます。")


def test_a_stopped_run_has_its_true_state_and_a_failed_one_is_resumed(run, serve, visit, cli):
    provider = serve(HARD)

    def script(request):
        """Refuse a child's call, once the seed has its score."""
        if request.is_reflection or request.texts[0] == SEED_PROMPT:
            return None
        verdicts = (getattr(entry, "verdict", "") for entry in log_of(run.url, run.last))
        return Response("No.", status=401) if "archived" in verdicts else None

    provider.script = script
    with pytest.raises(evofleet.RunFailed):
        run(provider, max_evals=120)
    page = visit(f"runs/{run.last}", run.last)
    expect(page.get_by_text("the API key is missing or was refused")).to_be_visible()
    expect(page.get_by_text(f"Fix the cause, and run evofleet resume {run.last}")).to_be_visible()
    expect(region(page, "Candidates").get_by_text("unfinished").first).to_be_visible()
    shown = cli("status", run.last).stdout
    assert ("unfinished" in shown, "queued" in shown, "Fix the cause" in shown) == (
        True,
        False,
        True,
    )
    provider.script = None
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".heading .badge")).to_have_text("finished")
    expect(page.get_by_text("give a higher --max-evals")).to_be_visible()
    states = set(region(page, "Candidates").locator(".badge").all_inner_texts())
    assert "best" in states
    assert not states & {"queued", "evaluating"}


def test_the_list_has_dates_search_and_pages_and_stresses_only_a_gain_that_is_shown(
    run, serve, visit, finished, tmp_path
):
    provider, prefix = serve(), uuid4().hex[:8]
    answers, lucky = (
        knows(provider),
        {row["input"] for row in provider.world.train} | {provider.world.val[0]["input"]},
    )

    def script(request):
        if request.is_reflection:
            return Response("<prompt>Lucky.</prompt>")
        return Response(
            answers[request.texts[1]]
            if request.texts[0] == "Lucky." and request.texts[1] in lucky
            else "0"
        )

    provider.script = script
    result = run(provider, name=f"{prefix}-0", **ONCE)
    assert (result.best.val.score > result.seed.val.score, result.gain.shown) == (True, False)
    evofleet.Run(result.run, redis=run.url).export(file := tmp_path / "run", "run")
    for number in range(1, 27):
        evofleet.Run.from_file(file, name=f"{prefix}-{number}", redis=run.url)
    page = visit("", "Runs")
    page.get_by_role("searchbox").fill(prefix.upper())
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 to 25 of 27")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    last = page.get_by_role("row").last
    expect(last).to_have_text(re.compile(rf"{prefix}-0.*none shown.*\d{{4}}-\d\d-\d\d", re.DOTALL))
    expect(last.locator("b")).to_have_count(0)
    visit(f"?q={finished.name}", "Runs")
    expect(page.get_by_role("row").last.locator("b")).to_have_text(
        f"{finished.result.gain.mean:+.3f} on test"
    )


def test_two_runs_are_compared_on_the_rows_that_they_share(run, serve, visit, finished):
    provider, prefix = serve(replace(TINY, test=30)), uuid4().hex[:8]
    good = run(
        provider, test=provider.world.test, name=f"{prefix}-good", random_seed=1, max_rounds=4
    )
    provider.script = reflecting("No.")
    poor = run(provider, test=provider.world.test, name=f"{prefix}-poor", **ONCE)
    page = visit(f"?q={prefix}", "Runs")
    for each in (good, poor):
        page.get_by_label(f"Compare {each.run}").check()
    page.get_by_role("button", name="Compare").click()
    verdict, lead = region(page, "Verdict"), good.best.test.score - poor.best.test.score
    expect(verdict).to_contain_text(f"The best of {good.run} beats that of {poor.run}.")
    expect(verdict).to_contain_text(f"Gain: {lead:+.3f} on test")
    expect(verdict).to_contain_text(f"is better on {round(30 * lead)} and worse on 0")
    expect(verdict).to_contain_text("random_seed")
    expect(page.locator("ins").first).to_be_visible()
    visit(f"comparison?run={good.run}&run={finished.name}", finished.name)
    expect(verdict).to_contain_text("Their scores cannot be compared.")


def test_a_live_page_keeps_the_selection_and_the_scroll_also_after_back(run, serve, visit):
    provider = serve(script=reflecting(Response("Late.", seconds=600)))
    handle = run.submit(provider, prompt=LINES)
    page = visit(f"runs/{handle.name}", handle.name)
    region(page, "The best prompt").locator("pre").first.select_text()
    (
        link := page.get_by_role("link", name="Its diff and its evidence")
    ).scroll_into_view_if_needed()
    seconds, scroll = tile(page, "Seconds").inner_text(), page.evaluate("scrollY")
    wait_for(lambda: tile(page, "Seconds").inner_text() != seconds)
    left = [LINES, scroll]
    assert scroll > 0
    assert page.evaluate("[getSelection().toString().trim(), scrollY]") == left
    link.click()
    expect(region(page, "Evidence")).to_be_visible()
    page.go_back()
    expect(link).to_be_visible()
    assert page.evaluate("[getSelection().toString().trim(), scrollY]") == left
    handle.cancel()


_UNREADABLE = """() => {
  const lines = (each) => {
    const range = document.createRange();
    range.selectNodeContents(each);
    return new Set([...range.getClientRects()].map((box) => Math.round(box.bottom / 8))).size;
  };
  const all = (name) => [...document.querySelectorAll(name)].filter((e) => e.checkVisibility());
  const overflows = (each) => each.scrollWidth > each.clientWidth + 1;
  return [
    ...all("td.number, .mark, .tiles strong").filter((each) => lines(each) > 1),
    ...all("html, th, td, h1, h2, pre, .tiles .card").filter(overflows),
    ...all(".track").filter((each) => each.clientWidth < 200),
  ].map((each) => each.outerHTML.slice(0, 200));
}"""


def test_every_page_is_readable_on_a_phone(finished, visit, report, page):
    name, best, size = finished.name, finished.result.best.id, page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    for path, title in (
        ("", "Runs"),
        (f"runs/{name}", name),
        (f"runs/{name}/{best}", best[:8]),
        (f"runs/{name}/{best}/rows", "rows"),
        ("fleet", "Queues"),
    ):
        assert visit(path, title).evaluate(_UNREADABLE) == []
    page.set_viewport_size(size)
    (file := report(name)).set_viewport_size({"width": 390, "height": 800})
    assert file.evaluate(_UNREADABLE) == []
