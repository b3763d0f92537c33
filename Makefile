PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint lock

setup: .venv/.installed
	@scripts/ensure-redis.sh .venv

demo: setup
	$(BIN)/evofleet demo

test: setup
	$(BIN)/pytest -n 2

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements-dev.lock

.venv/.installed: requirements-dev.lock pyproject.toml
	@echo "Installing evofleet and the packages of requirements-dev.lock into .venv"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@
