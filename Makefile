# Every target sets up what it needs in .venv. Pass options as ARGS, such as: make experiments ARGS=--quick
PYTHON ?= python3
BIN := .venv/bin

.PHONY: experiments test lint validate bench classroom gallery

experiments: .venv/.base
	$(BIN)/simlab run --all $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

validate: .venv/.dev
	$(BIN)/pytest -n 2 -m validate $(ARGS)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

classroom: .venv/.classroom
	$(BIN)/simlab classroom $(ARGS)

gallery: experiments
	$(BIN)/python docs/gallery.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
