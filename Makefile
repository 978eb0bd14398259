PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)-lowest
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
OFFLINE := quickstart ps-cf-demo compare-algorithms compare-rankers next-item-demo ncr-factors

.PHONY: demo test test-kernels test-lowest lint reproduce bench

demo: $(VENV)/.installed
	$(BIN)/ncrbench run ps-cf-demo
	$(BIN)/ncrbench run quickstart
	$(BIN)/ncrbench report --quiet results/ps-cf-demo
	$(BIN)/ncrbench report --quiet results/quickstart

test: $(VENV)/.installed-test
	$(BIN)/pytest $(IN_PARALLEL)

# The kernels again, with every index checked, and compiled for a processor without wide vectors.
test-kernels: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CPU_NAME=generic $(BIN)/pytest $(IN_PARALLEL) \
		tests/native tests/models -k "not memory_estimate and not within_its_estimate and not test_imported"

# The tests that lean most on libraries, with the lowest version of each that pyproject.toml allows.
test-lowest: $(LOWEST)/.installed
	NCRBENCH_TEST_DATA= $(LOWEST)/bin/pytest $(IN_PARALLEL) \
		tests/data tests/config tests/api tests/report tests/plugins tests/native

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# `make reproduce CHECK=--update` rewrites the stored results.
reproduce: $(VENV)/.installed
	set -e; for name in $(OFFLINE); do \
		$(BIN)/ncrbench run $$name --fresh --out results/reproduce-$$name >/dev/null; \
		$(BIN)/ncrbench check results/reproduce-$$name --against tests/reproduce/$$name.csv $(CHECK); \
	done

# `make bench ONLY="grid peers"` runs some of the benchmarks.
bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ncrbench needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# pip cannot pick the lowest versions, so uv does. The last step adds the test tools, and upgrades nothing.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--requirements pyproject.toml --extra fm --extra cluster
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --editable ".[test]"
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
