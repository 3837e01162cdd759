PYTHON ?= python3
# On Linux, PyPI's torch brings gigabytes of CUDA libraries. To do without them, set this to PyTorch's CPU index.
TORCH_INDEX ?=
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt $(if $(TORCH_INDEX),--extra-index-url $(TORCH_INDEX))

.PHONY: install demo test lint bench

install: .venv/.demo

demo: .venv/.demo
	$(BIN)/judder demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# fCWT needs FFTW: on Debian, the package libfftw3-single3.
bench: .venv/.bench
	for name in transforms pipeline commands; do $(BIN)/python benchmarks/$$name.py || exit; done

.venv/.%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[$*]'
	touch $@
