PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
PROTO := proto/tandem_ric/interfaces/e2/e2.proto
PROTO_OUT ?= services

# Gives "yes" if the interpreter runs, and is as new as pyproject.toml requires.
is_supported = $(shell $(1) -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo yes)
VENV_IS_SUPPORTED := $(call is_supported,$(BIN)/python)
# A .venv without pip is completed, and one of an older Python is replaced.
NEW_VENV := $(if $(and $(VENV_IS_SUPPORTED),$(wildcard $(BIN)/pip)),,venv)
# That is worked out before any goal is made, so it cannot see what `make clean demo` removes.
ifeq ($(firstword $(MAKECMDGOALS)),clean)
NEW_VENV := venv
endif

.PHONY: demo test lint proto bench chaos ns3 clean venv

# The loop at ten times real time, learning from nothing. Pass more with ARGS="--traces PATH".
demo: .venv/run.stamp
	@rm -rf .tandem/demo
	@TANDEM_SPEED=10 TANDEM_STATE_DIR=.tandem/demo $(BIN)/tandem up $(ARGS)

test: .venv/dev.stamp
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: .venv/dev.stamp
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(PROTO_OUT) --pyi_out=$(PROTO_OUT) $(PROTO)

bench: .venv/dev.stamp
	$(BIN)/python benchmarks/loop.py $(ARGS)

chaos: .venv/dev.stamp
	PYTHONPATH=tests $(BIN)/python -m chaos $(ARGS)
	$(BIN)/pytest -m long

# ns-3 as an E2 node, as docs/ns3.md describes. It builds its C++ program when it first needs it.
ns3: .venv/run.stamp
	@OPENBLAS_NUM_THREADS=1 PYTHONPATH=integrations/ns3 $(BIN)/python -m tandem_ns3 $(or $(ARGS),simulate)

clean:
	rm -rf .venv build dist

venv:
	$(if $(call is_supported,$(PYTHON)),,$(error Tandem needs Python 3.14 or later, and $(PYTHON) \
		is $(or $(shell $(PYTHON) --version 2>/dev/null),not found). Name another, as in \
		`make $(MAKECMDGOALS) PYTHON=python3.14`))
	$(PYTHON) -m venv $(if $(VENV_IS_SUPPORTED),,--clear) .venv

.venv/run.stamp: pyproject.toml constraints.txt $(NEW_VENV)
	@echo "Installing Tandem into .venv"
	@$(INSTALL) .
	@touch $@

.venv/dev.stamp: pyproject.toml constraints.txt $(NEW_VENV)
	$(INSTALL) '.[dev,train]'
	@touch $@ .venv/run.stamp
