PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-triton test-package lint bench speed gpu reproduce reproduce-quick

demo: $(VENV)/.package
	$(BIN)/kernop demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Triton chooses between its interpreter and its compiler on import, so each needs a process.
test-triton: $(VENV)/.dev $(VENV)/.triton
	TRITON_INTERPRET=1 $(BIN)/pytest tests/triton/test_interpreted.py
	$(BIN)/pytest tests/triton/test_compiled.py

# Installs the committed tree, as a wheel and from a git URL, into a new environment.
test-package:
	PYTHON=$(PYTHON) .ci/test-package

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/darcy_solver.py
	for name in nnconv accuracy scaling prediction curves geometries meshes evolution bands processes reading; do \
		$(BIN)/python benchmarks/$$name.py || exit 1; \
	done

speed: $(VENV)/.bench
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/features.py

# Two experiments at a time, on one thread each; the longest first.
EXPERIMENTS := resolution darcy85 nystrom poisson2d cheap_labels poisson1d kernels1d
reproduce reproduce-quick: $(VENV)/.package
	OMP_NUM_THREADS=1 $(MAKE) --jobs 2 --keep-going --output-sync $(EXPERIMENTS:%=experiment-%) \
		FLAGS=$(if $(findstring quick,$@),--quick)

experiment-%:
	$(BIN)/python experiments/$*.py $(FLAGS)

# On Linux, PyPI's torch is the CUDA build and brings the Triton that suits it.
gpu: $(VENV)/.dev $(VENV)/.bench
	@$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit( \
		f"torch {torch.__version__} in $(VENV) finds no GPU. Check nvidia-smi; " \
		"for a CPU build of torch, start afresh with: make gpu VENV=.venv-gpu")'
	$(BIN)/pytest tests/gpu
	$(BIN)/python benchmarks/gpu.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.bench $(VENV)/.triton: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@
