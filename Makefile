# Each target sets up .venv first, and again whenever pyproject.toml changes.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet

.PHONY: test lint pytest test-docs test-openenv demo

test: .venv/dev.installed
	$(MAKE) --no-print-directory --jobs=2 lint pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Three workers for two cores, since a test that drives a browser often waits for a frame or a timer.
pytest: .venv/dev.installed
	$(BIN)/pytest --quiet --numprocesses=3 --dist=worksteal

test-docs: .venv/arena.installed
	$(BIN)/python scripts/run_tutorials.py

# OpenEnv needs an older mcp than Foreclick's server does, so it has an environment of its own.
test-openenv: .venv/openenv.installed
	.venv/openenv/bin/python -c "import openenv"
	.venv/openenv/bin/pytest --quiet -p no:cacheprovider tests/rl/test_openenv.py

demo: .venv/$(if $(DATA),base,arena).installed
	$(BIN)/foreclick demo $(if $(DATA),"$(DATA)")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/arena.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[arena]"
	touch $@

# Compiling every module would be most of this install. The tests compile the few that they import.
# uv is several times quicker than pip, but only pip finds a machine's own build of torch.
unexport PYTHONDONTWRITEBYTECODE
.venv/dev.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --no-compile --no-deps torch==2.13.0 uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch $@ .venv/arena.installed .venv/base.installed

.venv/openenv.installed: .venv/dev.installed
	$(BIN)/python -m venv --without-pip .venv/openenv
	$(BIN)/uv pip install --quiet --python .venv/openenv/bin/python --editable ".[openenv]" pytest
	touch $@
