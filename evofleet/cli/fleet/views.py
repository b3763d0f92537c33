"""Draws a view of a fleet in a terminal."""

from rich.console import Group, RenderableType

from evofleet.cli.terminal import new_table, plain
from evofleet.pipelines.reporting.fleet_view import Section, View


def drawn(view: View) -> RenderableType:
    blocks = [_section(section) for section in view.sections]
    if view.warnings:
        blocks.append(Group(*(plain(f"Warning: {each}", "yellow") for each in view.warnings)))
    return Group(*[part for block in blocks for part in ("", block)][1:])


def _section(section: Section) -> RenderableType:
    if not section.rows:
        return plain(f"{section.title}: {section.note}")
    table = new_table(*section.headings, words=section.words)
    for row in section.rows:
        table.add_row(*map(plain, row))
    table.columns[0].no_wrap = True  # a name that is broken cannot be copied
    return Group(plain(section.title, "bold red" if section.is_failure else "bold"), table)
