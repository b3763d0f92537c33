"""Merges a run file and flags into options, and remembers where the user wrote each."""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from evofleet.cli.options.flag_table import FLAGS
from evofleet.cli.options.flags import flag_of, naming_flags
from evofleet.cli.terminal import warn
from evofleet.client.data.files import read_text
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.text import trimmed

_PROMPTS = ("prompt", "prompt_file")
# tomllib takes time and memory by the square of a dotted key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_DEEP_KEY = re.compile(rf"(?:^[ \t[]*+|[{{,])(?:{_KEY_PART}){{100}}", re.MULTILINE)


@dataclass
class RawOptions:
    """The options as the user wrote them, before they are checked."""

    options: dict[str, Any] = field(default_factory=dict)
    _lines: dict[str, Callable[[], str]] = field(default_factory=dict)  # searched only for an error

    def add_file(self, path: Path) -> None:
        """Add a run file's options. Its paths are relative to its own folder."""
        text = read_text(path)
        if _DEEP_KEY.search(text):
            raise BadInput(f"{path}: a key is nested more than 100 deep")
        try:
            table = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not valid TOML: {error}") from error
        for key, value in table.items():
            option = key.lower().replace("-", "_")
            self._lines[option] = partial(_line_of, key, path, text)
            if option in self.options:
                raise BadOption(option, "is given twice")
            is_path = option in FLAGS and FLAGS[option].path
            self.options[option] = _beside(path, value) if is_path else value

    def add_flags(self, flags: Mapping[str, Any]) -> None:
        """Add the flags, which override the run file."""
        flags = {option: value for option, value in flags.items() if value not in (None, [], ())}
        if flags.keys() & _PROMPTS:
            self.options = {k: v for k, v in self.options.items() if k not in _PROMPTS}
        if models := flags.get("task_model"):
            flags["task_model"] = _last_model(models)
        for option, value in flags.items():
            self._lines.pop(option, None)
            if FLAGS[option].form == "pairs":
                earlier = self.options.get(option)
                value = (earlier if isinstance(earlier, dict) else {}) | _params(option, value)
            self.options[option] = value.split(",") if FLAGS[option].form == "numbers" else value

    def with_prompts_read(self) -> dict[str, Any]:
        """Return the options, with the text of each `prompt_file` added to `prompt`."""
        options = dict(self.options)
        prompts = _listed(options.pop("prompt", []))
        for name in _listed(options.pop("prompt_file", [])):
            prompts.append(trimmed(read_text(Path(str(name)))))
            if not prompts[-1]:
                raise BadInput(f"{name}: the prompt is empty")
        return options | {"prompt": prompts}

    def where(self, option: str) -> str:
        """Return the file and line, or else the flag, that gave an option."""
        return self._lines[option]() if option in self._lines else flag_of(option)


@contextmanager
def given_options(run_file: Path | None, flags: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the merged options. Inside the block, an error names an option as the user wrote it."""
    # For the user's module:function. They come last, so that no file shadows a library.
    sys.path += [str(folder) for folder in (Path.cwd(), run_file and run_file.parent) if folder]
    given = RawOptions()
    with naming_flags(given.where):
        if run_file:
            given.add_file(run_file)
        given.add_flags(flags)
        yield given.with_prompts_read()


def _line_of(key: str, path: Path, text: str) -> str:
    found = re.search(rf"""^[ \t["']*{re.escape(key)}["' \t]*[=.\]]""", text, re.MULTILINE)
    line = text.count("\n", 0, found.start() if found else 0) + 1
    return f"{path}:{line}: {key}"


def _last_model(models: list[str]) -> str:
    """Return the last of several task models, with a warning, since a search takes only one."""
    if len(set(models)) > 1:
        advice = "`evofleet verify` compares several."
        warn([f"A run has one task model, so only the last is used: {models[-1]}. {advice}"])
    return models[-1]


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list) else [value]


def _beside(file: Path, value: object) -> object:
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    return file.parent / Path(value).expanduser() if isinstance(value, str) else value


def _params(option: str, pairs: list[str]) -> dict[str, object]:
    params = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name.strip() and equals):
            raise BadOption(option, "must be NAME=VALUE, as in temperature=0")
        params[name.strip()] = _value(value)
    return params


def _value(text: str) -> object:
    """Parse JSON if it is JSON, so that 0 is a number and `low` is a word."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
