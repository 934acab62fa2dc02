# Each target first builds .venv from the lock file, if that has changed.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup run test lock

setup: $(INSTALLED)

run: setup
	$(BIN)/wsub demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

# To add or upgrade a dependency, name it in setup.py, install it with .venv/bin/pip, and run this.
lock: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python scripts/lock.py requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): requirements.lock setup.py wsub_allennlp.pth | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
