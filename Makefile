# Each target sets up .venv first, and again whenever pyproject.toml changes.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: test demo

test: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

demo: .venv/$(if $(DATA),base,arena).installed
	$(BIN)/foreclick demo $(if $(DATA),"$(DATA)")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/arena.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[arena]"
	touch $@

.venv/dev.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
