PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

option = $(if $($(2)),--$(1) $($(2)))
SWEEP = $(call option,data,DATA) $(call option,budget,BUDGET) $(call option,protocol,PROTOCOL) \
	$(if $(OUT),--out "$(OUT)")

.PHONY: bench table test test-gpu test-slurm speed lint install

bench: $(INSTALLED)
	@$(BIN)/nodulebench bench $(call option,recipes,RECIPES) $(SWEEP)

table: $(INSTALLED)
	@$(BIN)/nodulebench table $(TABLE) $(SWEEP)

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

test-gpu: $(INSTALLED)
	NODULEBENCH_TEST_GPU=1 $(BIN)/pytest -q -n 4 tests/gpu

# Starts a throwaway Slurm, and so needs root and the packages that .ci/run installs.
test-slurm: $(INSTALLED)
	NODULEBENCH_TEST_SLURM=1 .ci/with-slurm $(BIN)/pytest -q tests/integration/test_slurm.py

speed: $(INSTALLED)
	@$(BIN)/python -m tests.speed $(PARTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[radiomics,slurm,dev]"
	touch $@
