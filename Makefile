PYTHON ?= python3
STUDY ?= experiments/laptop.yaml
BIN := .venv/bin
INSTALLED := .venv/installed
# Two single-threaded workers. Each file stays in one worker, so that its fixtures are built once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

.PHONY: install demo test test-fast lint bench gpu-check slurm-demo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/snakemake --quiet rules --configfile experiments/demo.yaml
	@cat results/demo/tables/*.md

test: $(INSTALLED)
	$(PYTEST)

test-fast: $(INSTALLED)
	$(PYTEST) -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Reads the data of a study that has run.
bench: $(INSTALLED)
	$(BIN)/python benchmarks/training.py $(STUDY)

gpu-check: $(INSTALLED)
	$(BIN)/python benchmarks/gpu_check.py

# Needs root and Debian's SLURM packages. docs/cluster.md says what it checks.
slurm-demo: $(INSTALLED)
	tests/slurm/private.sh $(BIN)/python tests/slurm/demo.py
