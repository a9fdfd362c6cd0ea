# Every target sets up .venv by itself. It needs Python 3.11 or later; choose one with PYTHON=...
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The URL goes through the environment, so that neither make nor the shell reads its `$`, `&` or quotes.
unexport URL
export DEMO_URL := $(if $(filter command line,$(origin URL)),$(value URL))
export AWS_EC2_METADATA_DISABLED := true
export SAM_CLI_TELEMETRY := 0
# Tests start hundreds of processes, and without bytecode each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

SLOW_TESTS := tests/docs/test_examples.py tests/faults tests/render tests/scale tests/web/test_browser.py

.PHONY: freeze schemas help demo test test-slow soak test-deploy bench lint format pins

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1	/p' Makefile

demo: .venv/runtime.stamp ## sync a sample site, edit it, and show the diff; URL=... uses a real page
	@$(BIN)/python docs/demo.py $${DEMO_URL:+"$$DEMO_URL"}

test: .venv/dev.stamp ## run the tests; ARGS=... goes to pytest
	$(BIN)/python -m pytest -n auto $(addprefix --ignore=,$(SLOW_TESTS)) $(ARGS)

test-slow: .venv/dev.stamp ## run the tests that kill processes, drive a browser, sync at scale or follow the manual
	$(BIN)/python -m pytest -n auto $(SLOW_TESTS) $(ARGS)

test-deploy: .venv/dev.stamp .tools/sam.stamp .tools/ministack.stamp ## build, deploy to an emulator, and use the stack
	$(BIN)/python -m pytest tests/deploy $(ARGS)

bench: .venv/dev.stamp .tools/peers.stamp ## measure beside peers; CORPUS=folder, ONLY=name, ROUNDS=3
	@$(BIN)/python -m tests.benchmarks $(ONLY) $(if $(CORPUS),--corpus "$(CORPUS)") $(if $(ROUNDS),--rounds $(ROUNDS))

soak: .venv/dev.stamp ## run 5,000 seeds of the simulation; ARGS='--seeds N' runs more, and ARGS='--seed N' replays one
	$(BIN)/python -m tests.simulation $(ARGS)

lint: .venv/dev.stamp ## check style, types, imports, the template and the state machine
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/cfn-lint template.yaml
	$(BIN)/python .ci/lint_state_machines.py

schemas: .venv/runtime.stamp ## write the OpenAPI document and the request's JSON Schema from the models
	$(BIN)/python -m deltasync.api.openapi infra

freeze: .venv/dev.stamp ## take today's interface and chunk ids as the ones that later changes must keep
	$(BIN)/python -m tests.compat.freeze

format: .venv/dev.stamp ## format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

pins: $(BIN)/uv ## write the requirements files from pyproject.toml; ARGS=--upgrade moves to newer releases
	$(BIN)/python .ci/pins.py $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found: install it, or pass PYTHON=path" >&2; exit 1; }
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(INSTALL) 'uv>=0.8'

.venv/runtime.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) --constraint requirements-dev.txt --editable .
	@touch $@

.venv/dev.stamp: .venv/runtime.stamp
	$(INSTALL) --requirement requirements-dev.txt
	@touch $@

.tools/peers.stamp: tests/benchmarks/peers.txt | $(BIN)/pip
	$(BIN)/python -m venv .tools/peers
	.tools/peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

# Each has an environment of its own, since they pin different releases of botocore.
.tools/sam.stamp .tools/ministack.stamp: .tools/%.stamp: tests/deploy/%.txt
	cmp -s $< $@ || { .ci/python3.13 -m venv --clear .tools/$* && \
		.tools/$*/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<; }
	@cp $< $@
