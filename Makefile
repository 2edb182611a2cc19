PYTHON ?= python3
BIN := .venv/bin
MINIO := .venv/minio/bin/minio

# The packages, the S3 server and the browser are installed side by side.
MAKEFLAGS += --jobs=2

.PHONY: demo gpu-check test test-quick lint install browser

demo: install
	$(BIN)/ecre demo

gpu-check: install
	$(BIN)/python -m benchmarks.gpu_check

# Two processes share the cores, so torch's threads must not spin while they wait.
test: install $(MINIO) browser lint
	OMP_WAIT_POLICY=PASSIVE PATH="$(abspath $(dir $(MINIO))):$$PATH" \
	  $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# These tests need no Ray, browser, S3 server or download.
test-quick: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -m quick --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The pages are tested in Chromium. Where this cannot install it, it says so and fails.
browser:
	command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
	  { apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium; } >/dev/null || \
	  { echo "Install Chromium, and run this again"; exit 1; }

# The S3 tests use moto's server if there is neither `minio` nor `micromamba`.
$(MINIO):
	if command -v micromamba >/dev/null && ! command -v minio >/dev/null; then \
	  micromamba create --yes --quiet --prefix "$(abspath .venv/minio)" --channel conda-forge minio-server; \
	fi
