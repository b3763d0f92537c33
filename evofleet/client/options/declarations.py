"""Reads each option's declaration from its field: its default, its choices and its flag's form."""

import inspect
from typing import Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo

from evofleet.pipelines.config.option import Form, Option
from evofleet.pipelines.records import Record, parts_of


class Declaration(NamedTuple):
    """One option: its `Option` marker, and the field that gives its name, type and range."""

    name: str
    option: Option
    field: FieldInfo

    @property
    def default(self) -> object:
        """The value that a user gets, which may differ from the stored field's default."""
        own = self.option.default
        return self.field.get_default(call_default_factory=True) if own is None else own

    @property
    def choices(self) -> list[str]:
        literals = (part for part in parts_of(self.field) if get_origin(part) is Literal)
        return [choice for literal in literals for choice in get_args(literal)]

    @property
    def form(self) -> Form:
        if self.option.form:
            return self.option.form
        types = [get_origin(part) or part for part in parts_of(self.field)]
        if dict in types:
            return "pairs"
        if tuple in types:
            return "numbers" if float in types else "repeated"
        if bool in types:
            return "switch"
        return "float" if float in types else "int" if int in types else "text"


def declarations_of(model: type[Record]) -> dict[str, Declaration]:
    """Return a model's options: its own fields first, and then those of each base in turn."""
    places = {
        name: place
        for place, kind in enumerate(model.__mro__)
        for name in inspect.get_annotations(kind)
    }
    found = {}
    for name in sorted(model.model_fields, key=places.__getitem__):
        field = model.model_fields[name]
        markers = [part for part in parts_of(field) if isinstance(part, Option)]
        if len(markers) != 1:
            raise TypeError(f"the field {name} needs one Option marker, and has {len(markers)}")
        found[name] = Declaration(name, markers[0], field)
    return found
