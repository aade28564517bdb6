PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint wheel lowest lock api

demo: $(BIN)/epilf
	$(BIN)/epilf demo --output=demo

# Each worker has one core, on which more threads would only spin.
test: $(INSTALLED)
	TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 OMP_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel with the newest Python and libraries that it admits, and with the oldest.
wheel: $(INSTALLED)
	.ci/wheel 3.13 highest

lowest: $(INSTALLED)
	.ci/wheel 3.11 lowest-direct

lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --extra=dev --no-header \
		--no-annotate --output-file=requirements.lock setup.cfg

api: $(INSTALLED)
	$(BIN)/python docs/api.py > docs/api.md

$(BIN)/epilf: setup.cfg requirements.txt requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint=requirements.lock --editable .

# With the other two frameworks, which the tests run on too.
$(INSTALLED): setup.cfg requirements.txt requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint=requirements.lock --editable '.[dev]'
	touch $@
