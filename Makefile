PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: setup demo test lint test-oldest

setup: $(VENV)/.installed

$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[app,dev,lora,onnx,spacy]"
	touch $@

demo: setup
	$(BIN)/hf-psdc fit examples/restaurants.txt --out tagger
	$(BIN)/hf-psdc predict tagger examples/reviews.txt --to markup

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The model and the trainer on the oldest libraries that setup.cfg admits.
test-oldest:
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/python -m pip install --quiet "torch==2.11.*" "transformers==5.17.*" --editable ".[dev,lora]"
	build/oldest/bin/python -m pytest --numprocesses 2 tests/model tests/training tests/test_readme.py
