# Needs only Python 3.11+ and make. Further targets live in mk/*.mk, and may depend on $(DEV).

PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
BIN := $(VENV)/bin
PYTEST = $(BIN)/pytest -n $(WORKERS) --dist worksteal

# Stamps: the environment holds what the demo needs, or the development tools too.
RUNTIME := $(VENV)/.runtime
DEV := $(VENV)/.dev

# One or two files of each kind of end-to-end test.
SAMPLE := $(addprefix e2e/, \
	chart/test_templates.py chart/test_upgrade.py differential/test_situations.py extending/test_plugins.py \
	faults/test_writes.py fixes/test_fixes.py kube/test_intake.py kube/test_reflector.py logins/test_oidc.py \
	rehearsal/test_templates.py sandbox/test_stand_ins.py scheduling/test_run.py scheduling/test_sharing.py \
	web/test_read_only.py test_devices.py test_explain.py test_offline_cluster.py test_triage.py \
	test_volumes_differential.py)

.DEFAULT_GOAL := help
.PHONY: help demo test test-unit test-e2e test-slow lint format constraints

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "make %-14s%s\n", $$1, $$2}'

demo: $(RUNTIME) ## Schedule a few pods in a sandbox, and say why each went where it did
	@$(BIN)/python examples/demo.py

test-unit: $(DEV) ## Run tests/, which needs no servers
	$(PYTEST) tests $(ARGS)

test: lint ## Lint, then run tests/ and a sample of e2e/
	$(PYTEST) -m "not slow" tests $(SAMPLE) $(ARGS)

test-e2e: $(DEV) ## Run the rest of e2e/, with the comparisons with kube-scheduler and the controllers
	$(PYTEST) -m "not slow" e2e $(addprefix --ignore=,$(SAMPLE)) $(ARGS)

test-slow: $(DEV) ## Run the slow tests
	$(PYTEST) -m slow $(ARGS)

lint: $(DEV) ## Check style, formatting, layers and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(DEV) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Not on $(DEV): stale constraints may be the very reason why that cannot be installed.
constraints: | $(BIN)/pip ## Pin what pyproject.toml asks for; ARGS=--upgrade moves to the newest
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox]'
	@touch $@

$(DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	$(BIN)/python -m compileall -q src  # As any other kind of install would.
	@touch $@ $(RUNTIME)

-include mk/*.mk
