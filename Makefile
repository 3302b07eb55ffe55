PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test installs lint

demo: .venv/core
	$(BIN)/mien demo

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

installs: .venv/dev
	$(BIN)/pytest -q tests/installs.py

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
