PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint docs bench stress

demo: .venv/.core ## Write the report and the stack of a sample app into build/demo
	$(BIN)/policykit report fixtures/apps/ticketing --out build/demo

test: .venv/.dev ## Run the tests
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: .venv/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev ## Write the reference of the commands, and pin new public names
	$(BIN)/python -m tests.support.surface

bench: .venv/.dev ## Time policykit beside its peers
	$(BIN)/python -m benchmarks

stress: .venv/.dev ## Try to break the provers, engines and parsers. It takes hours
	$(PIP) --editable '.[stress]'
	$(BIN)/python -m stress

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.core
