PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OFFLINE := quickstart ps-cf-demo compare-algorithms compare-rankers ncr-factors

.PHONY: demo test lint reproduce bench

demo: $(VENV)/.installed
	$(BIN)/ncrbench run ps-cf-demo
	$(BIN)/ncrbench run quickstart
	$(BIN)/ncrbench report --quiet results/ps-cf-demo
	$(BIN)/ncrbench report --quiet results/quickstart

test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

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
