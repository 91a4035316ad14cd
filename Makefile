PYTHON ?= python3
BIN := .venv/bin
# Extra options for the server, as in `make run ARGS="--port 9000"`.
ARGS ?=

.PHONY: run demo test lint bench pins

run: .venv/installed
	$(BIN)/catalog serve $(ARGS)

demo: .venv/installed
	$(BIN)/catalog serve --demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv. It keeps the pinned versions unless you add ARGS=--upgrade.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS) \
		pyproject.toml --extra postgres --output-file requirements.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS) \
		pyproject.toml --all-extras --constraints requirements.txt --output-file requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@
