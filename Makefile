PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv

.PHONY: setup demo test lint bench bench-setup cluster-setup cluster-up submit cluster-down generate requirements

setup: .venv/installed
	@$(BIN)/toqb fetch models > /dev/null

.venv/installed: pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	test -x $(UV) || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt --editable .
	touch $@

demo: setup
	$(BIN)/toqb run configs/runs/demo.yaml
	@$(BIN)/toqb show out/demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m scripts.generate --check

# Each peer gets an environment of its own, so that its packages cannot slow the others.
bench-setup: cluster-setup .peers/curator .peers/ray-data

.peers/curator: PEER = bespokelabs-curator==0.1.31
.peers/ray-data: PEER = --constraint requirements.txt --editable . 'ray[data]'
.peers/curator .peers/ray-data:
	$(UV) venv --quiet --python $(BIN)/python $@
	$(UV) pip install --quiet --python $@/bin/python --compile-bytecode $(PEER)

bench: bench-setup
	$(BIN)/python -m tests.bench $(ONLY)

CONDA ?= $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool; done; true))
export PATH := $(PATH):$(CURDIR)/.cluster/tools/bin
RUN ?= configs/runs/demo.yaml --input s3://toqb/examples --output s3://toqb/demo

cluster-setup: setup
	@command -v weed > /dev/null || test -n "$(CONDA)" || { echo "Install SeaweedFS, or micromamba to fetch it."; exit 2; }
	command -v weed > /dev/null || $(CONDA) create --quiet --yes --prefix $(CURDIR)/.cluster/tools --channel conda-forge seaweedfs

cluster-up: cluster-setup
	$(BIN)/python cluster/local.py up

submit:
	@test -f .cluster/env || { echo "No cluster is up. Run: make cluster-up"; exit 2; }
	. .cluster/env && $(BIN)/toqb submit --no-install $(RUN)

cluster-down:
	$(BIN)/python cluster/local.py down

generate: setup
	$(BIN)/python -m scripts.generate

COMPILE = $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
requirements:
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --all-extras --constraint requirements.txt --output-file requirements-extras.txt
	$(COMPILE) --all-extras --group dev --constraint requirements-extras.txt --output-file requirements-dev.txt
