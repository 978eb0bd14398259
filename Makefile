PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OFFLINE := quickstart ps-cf-demo compare-algorithms compare-rankers ncr-factors

.PHONY: demo test test-kernels lint reproduce bench

demo: $(VENV)/.installed
	$(BIN)/ncrbench run ps-cf-demo
	$(BIN)/ncrbench run quickstart
	$(BIN)/ncrbench report --quiet results/ps-cf-demo
	$(BIN)/ncrbench report --quiet results/quickstart

test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# The kernels again, with every index checked, and compiled for a processor without wide vectors.
test-kernels: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CPU_NAME=generic $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
		tests/test_kernels.py tests/test_engine.py tests/test_rankers.py tests/test_personalized.py \
		tests/test_contracts.py -k "not memory_estimate and not within_its_estimate"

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

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
