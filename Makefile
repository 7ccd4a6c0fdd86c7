PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/snn-rpn demo -o demo

test: .venv/.installed
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TrackEval brings the OpenCV that needs libGL, which overwrites the headless one.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --force-reinstall --no-deps 'opencv-python-headless>=4.10,<6'
	touch $@
