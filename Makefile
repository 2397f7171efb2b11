# Each target makes the environment that it needs. PYTHON must be 3.11 or newer; JAX=0.10.2 pins jax.
PYTHON ?= python3
VENV ?= .venv
JAX ?=
INSTALL = $(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV) $(if $(JAX),jax==$(JAX))

.PHONY: demo test test-fast lint benchmarks

demo: $(VENV)/.base$(JAX)
	$(VENV)/bin/xladiff sweep corpora

test: $(VENV)/.dev$(JAX)
	$(VENV)/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

test-fast:
	$(MAKE) test ARGS='-m "not slow" $(ARGS)'

lint: $(VENV)/.dev$(JAX)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

benchmarks: $(VENV)/.dev$(JAX)
	$(VENV)/bin/python -m benchmarks $(ARGS)

$(VENV)/bin/uv:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.base$(JAX): pyproject.toml | $(VENV)/bin/uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev$(JAX): pyproject.toml | $(VENV)/bin/uv
	$(INSTALL) --editable '.[dev]'
	touch $@
