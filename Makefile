PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

option = $(if $($(2)),--$(1) $($(2)))
SWEEP = $(call option,data,DATA) $(call option,budget,BUDGET) $(call option,protocol,PROTOCOL) \
	$(if $(OUT),--out "$(OUT)")

.PHONY: bench table test lint install

bench: $(INSTALLED)
	@$(BIN)/nodulebench bench $(call option,recipes,RECIPES) $(SWEEP)

table: $(INSTALLED)
	@$(BIN)/nodulebench table $(TABLE) $(SWEEP)

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[radiomics,slurm,dev]"
	touch $@
