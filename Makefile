PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv

.PHONY: setup demo test lint requirements

setup: .venv/installed
	@$(BIN)/python -m toqb_ray.llm.weights > /dev/null

.venv/installed: pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	test -x $(UV) || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt --editable .
	touch $@

demo: setup
	$(BIN)/toqb run configs/runs/demo.yaml
	@$(BIN)/toqb show out/demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE = $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
requirements:
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --all-extras --group dev --constraint requirements.txt --output-file requirements-dev.txt
