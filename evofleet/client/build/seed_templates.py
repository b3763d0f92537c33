"""Gives each seed its template, and checks it against the rows before a run starts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from evofleet.client.build.prompt_forms import form_of, reads_as, syntax_of
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Settings
from evofleet.pipelines.data.candidates import Candidate, given_by
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.filling import HEADING, Syntax, variables
from evofleet.pipelines.data.jinja import BadTemplate
from evofleet.pipelines.data.messages import system_texts
from evofleet.pipelines.data.templates import Earlier, Template
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.text import clip, count, fold, tidy
from evofleet.workers.evaluation.subprocess.jinja_renderer import render

_NAMES = {"jinja": "a Jinja template", "f-string": "an f-string"}
_OTHERWISE = "If it is none, set the option template"
_BOOLEANS = {"true", "false", "yes", "no"}
_LATEX = re.compile(r"(?:\\[a-zA-Z]{2,20}|[_^])(?:\{[^{}]{0,80}\})+")
_LOOKS_FILLED = re.compile(r"\{\{[^{}\"\n]{1,80}\}\}|\{[^\W\d]\w{0,40}(?:[ .-]\w{1,40}){0,2}\}")


class Templated(NamedTuple):
    """The seeds with their templates, the rows as they send them, and what the user is told."""

    seeds: list[Candidate]
    data: Dataset
    notes: list[str]
    warnings: list[str]


def with_templates(given: list[Candidate], settings: Settings, data: Dataset) -> Templated:
    """Return the seeds as the task model is to get them, or raise if one does not render.

    A seed that has a template comes from an earlier run, and keeps it.
    """
    names = frozenset[str]().union(*{row.names for row in data})
    known = [seed.template.syntax for seed in given if seed.template]
    read = [_recognised(seed, settings, names, known) for seed in given]
    seeds = list({seed.id: seed for seed, _ in read}.values())
    warnings = [warning for _, warning in read if warning]
    kept = (seed.prompt for seed in given if seed.syntax == "plain" and not settings.template)
    if any(syntax_of([text], names) == "jinja" for text in kept):
        warnings.append(
            "The earlier run sent its prompt's Jinja as written, and so does this one. "
            'Set template to "jinja" to have it rendered.'
        )
    data = data.sent_with({name for seed in seeds for name in seed.variables})
    is_plain = all(seed.syntax == "plain" and not seed.variables for seed in seeds)
    has_chats = any(row.chat for row in data)
    rows = data.examples() if has_chats or not is_plain else []
    places = [row.where for row in data]
    for seed in seeds:
        _check_renders(seed, rows, places)
        warnings += _unfilled(seed, rows, places, names)
        warnings += _booleans_as_text(seed, rows)
    replaced, others = _logged_prompts(seeds, rows)
    notes = [note for seed in seeds for note in _notes(seed, data.input_slot)]
    if replaced:
        notes.append(
            "Logged chats hold the prompt as a system message. A candidate takes its place."
        )
    if others:
        warnings.append(
            f"A system message that is not the prompt is in {count(len(others), 'row')}, and is "
            f"sent after every candidate, so its rules stay in force: {clip(others[0], 120)!r}. "
            "To optimize it, give it as the prompt. If it is an older one, take it out of the rows."
        )
    final = [_stored(seed, replaced) for seed in seeds]
    return Templated(final, data, [*dict.fromkeys(notes)], [*dict.fromkeys(warnings)])


def _recognised(
    seed: Candidate, settings: Settings, columns: Set[str], known: Sequence[Syntax]
) -> tuple[Candidate, str | None]:
    """Return the seed with a template, and a warning if its file has parameters that go unused."""
    unused: list[str] = []
    if seed.template:
        syntax = settings.template or seed.template.syntax
        seed = seed.with_template(seed.template.model_copy(update={"syntax": syntax}))
    else:
        form = form_of(seed.prompt)
        texts = [text for _, text in form.chat.around(form.text)] if form.chat else [form.text]
        syntax = settings.template or form.syntax or syntax_of(texts, columns)
        if syntax == "plain" and not settings.template:  # a doubt that an earlier run has settled
            fits = (s for s in known if all(reads_as(t, s) == reads_as(t, "plain") for t in texts))
            syntax = next(fits, "plain")
        seed = seed.with_text(form.text).with_template(Template(syntax=syntax, chat=form.chat))
        sent = settings.task_params | seed.params
        unused = [name for name, value in (form.params or {}).items() if sent.get(name) != value]
    try:
        _ = seed.variables
    except BadTemplate as error:
        problem = f"is not valid as {_NAMES[syntax]}: {error}. {_OTHERWISE}"
        raise BadOption("prompt", problem) from error
    warning = f"The prompt's file sets {', '.join(unused)}, which only the option task_params can."
    return seed, warning if unused else None


def _check_renders(seed: Candidate, rows: Sequence[Example], places: Sequence[str]) -> None:
    """Render the seed on its few-shot examples and on every row, as a worker will."""
    if seed.syntax not in _NAMES:
        return
    bare = seed.with_template(seed.template and seed.template.model_copy(update={"replaces": ()}))
    shots = (("a few-shot example of the earlier run", row) for row in seed.examples)
    for where, row in (*shots, *zip(places, rows, strict=True)):
        try:
            bare.builder(row, render).request([], *given_by(row))
        except BadTemplate as error:
            problem = f"the prompt does not render as {_NAMES[seed.syntax]}: {error}"
            columns = clip(", ".join(given_by(row)[1]), 200)
            raise BadInput(f"{where}: {problem}. The row gives it {columns}") from error


def _unfilled(
    seed: Candidate, rows: Sequence[Example], places: Sequence[str], columns: Set[str]
) -> Iterator[str]:
    """Yield a warning for each variable that no row fills. Raise if only some fill one."""
    wanted, filled, lacking = seed.variables, set[str](), dict[str, str]()
    for where, row in zip(places, rows if wanted else (), strict=False):
        has = wanted & {row.input_slot or "", *map(fold, given_by(row)[1])}
        filled |= has
        lacking = dict.fromkeys(wanted - has, where) | lacking
    if seed.syntax != "plain":
        for name in sorted(wanted - filled):
            yield f"No column fills the variable {name}{_why(name, columns)}, so it is undefined."
        return
    for name in sorted(filled & lacking.keys()):
        raise BadInput(f"{lacking[name]}: the prompt needs the column {name!r}")
    for _, text in seed.chat.around(seed.prompt) if seed.chat else [("", seed.prompt)]:
        for found in _LOOKS_FILLED.findall(_LATEX.sub("", text)):
            name, is_placeholder = fold(found.strip("{}")), HEADING.fullmatch(found)
            if not (is_placeholder and name in filled):
                why = _why(name, columns) if is_placeholder else ""
                yield f"No column fills the placeholder {found}{why}, so it is sent as written."


def _booleans_as_text(seed: Candidate, rows: Sequence[Example]) -> Iterator[str]:
    """Yield a warning for each Jinja variable whose cells are all texts such as FALSE."""
    wanted, seen = seed.variables, defaultdict[str, set[bool]](set)
    for row in rows if seed.syntax == "jinja" else ():
        for name, cell in given_by(row)[1].items():
            if fold(name) in wanted and cell not in (None, ""):
                seen[fold(name)].add(isinstance(cell, str) and fold(cell) in _BOOLEANS)
    for name in sorted(name for name, are_words in seen.items() if all(are_words)):
        yield (
            f"The cells of {name} are texts, and in Jinja's `if` even the text FALSE or no is "
            "true. Compare the variable with a text, or use JSONL, which has booleans."
        )


def _why(name: str, columns: Set[str]) -> str:
    return " (that column would give away the answer)" if name in columns else ""


def _logged_prompts(
    seeds: Sequence[Candidate], rows: Sequence[Example]
) -> tuple[tuple[Earlier, ...], list[str]]:
    """Return the prompts that rows hold as a system message, and each other row's own message."""
    prompts = [(seed.syntax or "plain", seed.prompt) for seed in seeds]
    prompts += [each for seed in seeds if seed.template for each in seed.template.replaces]
    chats = [(row, own) for row in rows if row.chat and (own := system_texts(given_by(row)[0]))]
    held = []
    for prompt in dict.fromkeys(prompts):
        try:
            logged = [seeds[0].builder(r, render).as_logged(prompt, *given_by(r)) for r, _ in chats]
        except BadTemplate:  # an earlier run's, which these rows cannot have been made with
            continue
        pairs = list(zip(chats, logged, strict=True))
        if any(text in map(tidy, own) for (_, own), text in pairs):
            held.append(prompt)
            chats = [(r, rest) for (r, own), text in pairs if (rest := _without(own, text))]
    return tuple(held), [own[0] for _, own in chats]


def _without(texts: list[str], logged: str) -> list[str]:
    return [text for text in texts if tidy(text) != logged]


def _notes(seed: Candidate, slot: str | None) -> Iterator[str]:
    if seed.syntax in _NAMES:
        yield f"The prompt is rendered as {_NAMES[seed.syntax]}."
    if seed.chat:
        others = count(len(seed.chat.around("")) - 1, "other")
        yield f"The prompt's {seed.chat.role} message is optimized, and the list has {others}."
        if slot not in seed.variables:
            yield f"No message has the variable {slot}, so each input follows as a user message."


def _stored(seed: Candidate, replaced: tuple[Earlier, ...]) -> Candidate:
    """Return the seed with its final template, or with none where older workers can serve it."""
    assert seed.template
    template = seed.template.model_copy(update={"replaces": replaced})
    is_usual = template == Template() and variables(seed.prompt, "plain") == variables(
        seed.prompt, None
    )
    return seed.with_template(None if is_usual else template)
