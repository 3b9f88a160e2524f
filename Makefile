# `make study`, `make test` and `make bench` first create the environment in .venv/ if it is missing.

ENV := $(CURDIR)/.venv
BIN := .venv/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
CREATE := $(if $(filter conda,$(CONDA)),env create,create)
PIP := $(BIN)/python -m pip install --quiet --root-user-action=ignore --editable

.PHONY: study test lint bench environment schema graph lock

study: .venv/.installed
	$(BIN)/snakemake --cores all $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

environment: .venv/.installed

schema: .venv/.installed
	$(BIN)/python -m nucalib.config.schema >workflow/schemas/config.schema.json

# Needs Graphviz.
graph: .venv/.installed
	$(BIN)/snakemake --rulegraph | dot -Tsvg -o docs/rule_graph.svg

lock: .venv/.installed-dev
	$(BIN)/python scripts/lock_environment.py >environment.lock.yml

.venv/.created: environment.yml
ifeq ($(CONDA),)
	@echo "nucalib needs conda, mamba or micromamba on PATH. Install Miniforge: https://conda-forge.org/download/" >&2
	@false
else
	rm -rf .venv
	$(CONDA) $(CREATE) --yes --quiet --prefix "$(ENV)" --file environment.yml
	touch $@
endif

.venv/.installed: .venv/.created pyproject.toml
	$(PIP) .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) ".[dev]"
	touch $@
