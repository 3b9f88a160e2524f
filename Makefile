# `make study`, `make test` and `make bench` first create the environment in .venv/ if it is missing.
# This file keeps to what GNU make 3.81 knows, since macOS has that one.

# conda and its compiler fail in a path with a space. There, .venv is a link to another folder.
ifeq ($(words $(CURDIR)),1)
ENV := $(CURDIR)/.venv
else
ENV := $(HOME)/.local/share/nucalib/venv-$(firstword $(shell pwd -P | cksum))
endif
BIN := .venv/bin
# The redirection makes GNU make before 4.3 start a shell, without which there is no `command`.
# Where a tool is only a function of the user's shell, MAMBA_EXE or CONDA_EXE names its program.
CONDA := $(shell for tool in micromamba mamba conda "$$MAMBA_EXE" "$$CONDA_EXE"; do \
	command -v "$$tool" 2>/dev/null && break; done)

.PHONY: study test lint bench environment schema graph lock

study: .venv/.installed
	$(BIN)/snakemake --cores all $(ARGS)

# The two workers fill two cores, so threads of BLAS would only wait for each other.
test: lint
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: .venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

environment: .venv/.installed

schema: .venv/.installed
	$(BIN)/python -m nucalib.config.schema >workflow/schemas/config.schema.json

# Needs Graphviz.
graph: .venv/.installed
	$(BIN)/snakemake --rulegraph | dot -Tsvg -o docs/rule_graph.svg

lock: .venv/.installed
	$(BIN)/python scripts/lock_environment.py >environment.lock.yml

# Only `env create` reads a YAML file in every tool. Older condas refuse --yes there, and ask nothing.
# conda adds its default channels to the file's, and some versions take `nodefaults` for a channel.
.venv/.created: environment.yml
ifeq ($(CONDA),)
	@echo "nucalib needs conda, mamba or micromamba on PATH. Install Miniforge: https://conda-forge.org/download/" >&2
	@false
else
	rm -rf .venv "$(ENV)"
	MAMBA_ALWAYS_YES=true CONDA_DEFAULT_CHANNELS=conda-forge \
		"$(CONDA)" env create --quiet --prefix "$(ENV)" --file environment.yml
	test -e .venv || ln -s "$(ENV)" .venv
	touch $@
endif

# One installation serves every target, so a study runs the very versions that the tests do.
.venv/.installed: .venv/.created pyproject.toml
	"$(ENV)/bin/python" -m pip install --quiet --root-user-action=ignore --editable ".[dev]"
	touch $@
