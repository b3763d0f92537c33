"""The architecture page names real files, and the packages are as it describes them."""

import ast
import re
import tomllib

from tests.support import ROOT

LAYERS = ("evofleet", "workers", "schedulers", "infra", "pipelines")
PACKAGES = [init.parent for layer in LAYERS for init in (ROOT / layer).rglob("__init__.py")]


def test_every_file_and_folder_that_the_page_names_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w.]*(?:/[\w./]*|\.py|\.lua))`", page)
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_package_says_what_lives_there():
    documented = {
        p: ast.get_docstring(ast.parse((p / "__init__.py").read_text())) for p in PACKAGES
    }
    assert ROOT / "schedulers/promotion" in documented
    assert [package for package, docstring in documented.items() if not docstring] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    names = (".".join(package.relative_to(ROOT).parts) for package in PACKAGES)
    assert set(listed) == {n if n.startswith("evofleet") else f"evofleet.{n}" for n in names}
