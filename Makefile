BUDGET ?= quick
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: reproduce test test-quick test-slurm test-install lint bench bench-regressors reference setup

reproduce: $(VENV)/.base
ifneq ($(BUDGET),smoke)
	@$(BIN)/python -m bnnexp.data.fashion_setup
endif
	$(BIN)/bnnexp experiment=all budget=$(BUDGET)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-quick: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -m 'not slow and not slurm and not install'

test-slurm: $(VENV)/.dev
	@command -v slurmctld >/dev/null || { apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurm-wlm munge; }
	$(BIN)/pytest -m slurm tests/cluster

test-install: | $(BIN)/pytest
	$(BIN)/pytest --noconftest -m install tests/install

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.mixture
	$(BIN)/python -m benchmarks.own_network

# bde's pins clash with those of the sampler's peers, so it and NGBoost have an environment of their own.
bench-regressors: $(VENV)/.base
	@$(BIN)/python -m benchmarks.tables
	$(PYTHON) -m venv $(VENV)/bde
	$(VENV)/bde/bin/python -m pip install --quiet sklearn-contrib-bde==1.0.2 ngboost==0.7.1
	$(BIN)/python -m benchmarks.regressors $(VENV)/bde/bin/python
	$(BIN)/python -m benchmarks.classifiers

# Copies the latest runs, which must be at the paper budget, to outputs/reference, and their verdicts into the package.
reference: $(VENV)/.base
	$(BIN)/python -m bnnexp.commands.reference outputs

setup: $(VENV)/.base

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' || \
	  { echo "bnnexp needs Python 3.11 to 3.13; name one, as in: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(BIN)/pytest: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet pytest

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[arviz,dev,slurm]'
	@touch $@ $(VENV)/.base

$(VENV)/.bench: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[bench]'
	@touch $@ $(VENV)/.base
