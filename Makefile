PYTHON ?= python3
VENV ?= .venv
SETS ?= sets
BIN := $(VENV)/bin
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test test-real-parts test-recipe lint benchmark models

demo: $(VENV)/installed
	$(BIN)/python examples/tiny_faces.py build/tiny-faces.png
	$(BIN)/edge-shape run build/tiny-faces.png -o build/demo.png -o build/demo.jsonl
	@echo "Look at build/demo.png. The landmarks are in build/demo.jsonl."

test: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4

# Installs Debian packages, so it needs root.
test-real-parts: $(VENV)/installed
	PATH="$(abspath $(BIN)):$$PATH" bash tests/real_parts/setup.sh
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile -m real_parts

test-recipe: $(VENV)/recipe
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q tests/export/test_*.py

lint: $(VENV)/recipe
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/installed
	$(BIN)/python -m benchmarks.peers

models: $(VENV)/recipe
	$(BIN)/python -m export $(SETS)

$(VENV)/recipe: $(VENV)/installed export/requirements.txt
	$(BIN)/pip install -q -r export/requirements.txt
	$(BIN)/pip install -q --no-deps --python-version 3.12 --only-binary :all: --upgrade \
		--target "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')" mediapipe==0.10.21
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/python -m compileall -q edge_shape
	touch $@
