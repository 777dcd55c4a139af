PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SANITIZE := compute-sanitizer --error-exitcode 1 --tool
OLDEST_NUMBA_TESTS := tests/solvers/test_kernels.py tests/solvers/test_sources.py \
	tests/projections/test_projection_values.py

.PHONY: demo test docs bench gpu

demo: $(VENV)/.core
	$(BIN)/sparse-select demo

test: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=2 --dist=worksteal
	PYTHONPATH=$(VENV)/oldest $(BIN)/pytest $(OLDEST_NUMBA_TESTS)

# Any warning, such as that of a broken link, fails the build.
docs: $(VENV)/.test
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

# DATA names a folder of published instances; docs/benchmarks/index.md gives its layout.
bench: $(VENV)/.test
	$(BIN)/python -m pip install --quiet cvxpylayers faiss-cpu k-means-constrained onebatch \
		pbp-pmedian pyproximal rdkit
	$(BIN)/pytest benchmarks --write-docs $(if $(DATA),--data=$(DATA))

# It needs an NVIDIA GPU, compute-sanitizer, and the cuda12 or cuda13 extra and optax in $(VENV).
gpu:
	$(BIN)/pytest
	$(SANITIZE) memcheck $(BIN)/pytest tests/gpu/test_against_the_cpu.py
	$(SANITIZE) racecheck $(BIN)/pytest tests/gpu/test_against_the_cpu.py
	$(BIN)/python -m benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	$(BIN)/python -m pip install --quiet --upgrade --target $(VENV)/oldest numba==0.62.0
	touch $@
