# Any Python from 3.11 to 3.13. To choose one: make demo PYTHON=python3.12
PYTHON ?= $(shell for each in python3 python3.13 python3.12 python3.11; do \
	$$each -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$each && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint benchmark

demo: .venv/product
	$(BIN)/hr-platform demo

# Compiled first, or with PYTHONDONTWRITEBYTECODE each process that a test starts would do it again.
test: .venv/test
	$(BIN)/python -m compileall -q hr_platform hr_platform_tests
	PYTHONPATH="$(CURDIR)/hr_platform_tests/startup" $(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/benchmark
	$(BIN)/python -m benchmarks

# Not python, which a venv that failed for want of Debian's python3-venv leaves behind.
$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Install Python 3.11, 3.12 or 3.13 first."; exit 2; }
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(INSTALL) .
	@touch $@

.venv/test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[test,lint]"
	@touch $@ .venv/product

.venv/benchmark: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[test,benchmark]"
	@touch $@ .venv/product
