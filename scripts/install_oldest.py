"""Installs the oldest dependencies that pyproject.toml allows into a folder, for PYTHONPATH.

pip resolves them together, so it fails where a lower bound is no release or another dependency
refuses it. The folder gets only the packages that differ from this environment's.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement

PYPROJECT = Path(__file__).parent.parent / "pyproject.toml"


def oldest(pyproject: Path) -> list[str]:
    """Return each dependency, those of the extras too, pinned to its lower bound."""
    project = tomllib.loads(pyproject.read_text("utf-8"))["project"]
    pins = []
    for line in chain(project["dependencies"], *project["optional-dependencies"].values()):
        wanted = Requirement(line)
        bounds = [each.version for each in wanted.specifier if each.operator == ">="]
        if not bounds:
            sys.exit(f"{pyproject}: {line!r} needs a lower bound")
        extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
        pins.append(f"{wanted.name}{extras}=={bounds[0]}")
    return pins


def _pip_install(*arguments: str | Path) -> bytes:
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.install_oldest", description=__doc__)
    parser.add_argument("venv", type=Path, help="its subfolder `oldest` is replaced")
    folder = parser.parse_args().venv / "oldest"
    report = json.loads(_pip_install("--dry-run", "--report", "-", *oldest(PYPROJECT)))
    pins = ["{name}=={version}".format_map(each["metadata"]) for each in report["install"]]
    if folder.exists():
        shutil.rmtree(folder)
    _pip_install("--no-deps", "--no-compile", "--target", folder, *pins)


if __name__ == "__main__":
    main()
