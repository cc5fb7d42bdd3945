PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-all lint lock

demo: $(READY)
	$(BIN)/tingxin demo

test: $(READY)
	$(BIN)/pytest

# Also the tests that need Chromium, llama-server or a second install.
test-all: test
	$(BIN)/pytest -m system

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what .venv holds now. Any build of PyTorch, CPU or CUDA, satisfies its pin.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia|cuda|triton)' > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,cluster,egemaps,koala,paraformer,resemblyzer]"
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps resemblyzer
	touch $@
