PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of Python processes, each of which would compile evofleet again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test-fast test test-oldest chaos bench lint lock

setup: .venv/.installed
	@scripts/ensure-redis.sh .venv

demo: setup
	$(BIN)/evofleet demo

# Every test that needs no Redis, worker, RabbitMQ or browser.
test-fast: .venv/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m 'not service'

# More processes than cores, since many tests spend their time waiting.
test: setup
	@scripts/ensure-rabbitmq.sh
	@scripts/ensure-chromium.sh
	$(BIN)/pytest -n 4 --dist loadgroup

# The tests that lean most on libraries, with the lower bounds of pyproject.toml ahead on the path.
# Plugins are named, as an older package may lack the one that its newer copy announces.
test-oldest: setup .venv/oldest/.installed
	@scripts/ensure-rabbitmq.sh
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/pytest -n 2 --dist loadgroup \
		--disable-plugin-autoload -p xdist -p timeout \
		tests/e2e/operations $(addprefix tests/unit/inputs/test_,tables.py parquet_types.py commands.py)

.venv/oldest/.installed: .venv/.installed scripts/install_oldest.py
	$(BIN)/python -m scripts.install_oldest .venv
	@touch $@

# About twenty minutes. SEED picks another storm.
chaos: setup
	$(BIN)/python -m tests.e2e.chaos --seed $(or $(SEED),1)
	$(BIN)/python -m tests.e2e.chaos.neighbours
	$(BIN)/python -m tests.e2e.chaos.freeze

# About an hour on two cores. It goes on from what build/priced holds.
bench: setup
	@scripts/ensure-chromium.sh
	$(BIN)/python -m benchmarks.bench

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements-dev.lock

.venv/.installed: requirements-dev.lock pyproject.toml
	@echo "Installing evofleet and the packages of requirements-dev.lock into .venv"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@
