"""Telling from a module's source that it lacks a name, since importing it would run it."""

import re
import symtable
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec

_MAKES_NAMES = re.compile(r"import\s*\*|\b(?:__getattr__|globals|exec)\b|\bsys\.modules\b")


def surely_lacks(module: str, name: str) -> bool:
    """Return whether the module's source shows that it has no such top-level name.

    It is False wherever only an import can tell, or can say what is wrong with the module.
    """
    if module in sys.modules or not all(map(str.isidentifier, module.split("."))):
        return False
    spec = _spec_of(module)
    if not (spec and isinstance(spec.loader, SourceFileLoader)):
        return False
    try:
        source = spec.loader.get_source(spec.name) or ""
        symbols = symtable.symtable(source, module, "exec").get_symbols()
    except (ImportError, SyntaxError, ValueError):
        return False
    bound = {each.get_name() for each in symbols if each.is_local() or each.is_declared_global()}
    return name not in bound and not _MAKES_NAMES.search(source)


def _spec_of(module: str) -> ModuleSpec | None:
    """Find a module as `find_spec` does, but without importing the packages above it."""
    top, *inner = module.split(".")
    spec = find_spec(top)
    for part in inner:
        folders = spec.submodule_search_locations if spec else None
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return spec
