PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of Python processes, each of which would compile evofleet again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test-fast test test-celery-5.6 chaos bench lint lock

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

# The oldest Celery that evofleet supports, with the redis-py that it asks for, ahead on the path.
test-celery-5.6: setup
	@scripts/ensure-rabbitmq.sh
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/celery-5.6 \
		'celery==5.6.*' 'kombu==5.6.*' 'redis==6.4.*'
	PYTHONPATH=$(CURDIR)/.venv/celery-5.6 $(BIN)/pytest -n 2 --dist loadgroup tests/e2e/operations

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
