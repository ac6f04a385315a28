PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

NEWER_PYTHON ?= python3.13
PORTABLE := tests/core tests/cli tests/batch tests/history tests/released tests/reuse/test_between.py tests/video/test_reader.py tests/video/test_video_parts.py

.PHONY: demo test test-lowest test-newest lint

demo: $(READY)
	$(BIN)/fz detect datasets/fz_datasets/samples/cloned.png

test: $(READY)
	$(BIN)/pytest

# The readers and the commands, with the oldest and the newest libraries that pyproject.toml allows, and no torch.
test-lowest: VERSIONS := lowest-direct
test-newest: VERSIONS := highest
test-newest: OTHER_PYTHON = $(NEWER_PYTHON)
test-lowest: OTHER_PYTHON = $(BIN)/python
test-lowest test-newest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(OTHER_PYTHON) .venv/$@
	echo torch > .venv/$@/excluded.txt
	$(BIN)/uv pip install --quiet --python .venv/$@ --resolution $(VERSIONS) --excludes .venv/$@/excluded.txt \
		--requirements pyproject.toml --extra cluster --extra heic --extra raw
	$(BIN)/uv pip install --quiet --python .venv/$@ --excludes .venv/$@/excluded.txt --editable . hypothesis pytest
	.venv/$@/bin/pytest $(PORTABLE) -k "not reference_is_current"  # each typer lays out the help its own way

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
