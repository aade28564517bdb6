# TensorFlow has no build for Python 3.15 yet, so this is not simply python3.
VERSION := $(shell cat .python-version)
IS_RIGHT := import platform, sys; sys.exit(not platform.python_version().startswith("$(VERSION)."))
PYTHON ?= $(shell for p in python$(VERSION) python3; do $$p -c '$(IS_RIGHT)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
ENVIRONMENT := .venv/python-$(VERSION)
REQUIREMENTS := $(ENVIRONMENT) setup.cfg requirements.txt requirements.lock
INSTALL := $(BIN)/pip install --quiet --constraint=requirements.lock
ADDONS := tfa-nightly==0.23.0.dev20240415222534

.PHONY: demo studio test lint wheel lock docs

demo: .venv/product .venv/addons
	$(BIN)/epilf demo --output=demo

studio: .venv/studio
	$(BIN)/epilf studio

# Each worker has one core, on which more threads would only spin.
test: .venv/tools .venv/addons
	TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 OMP_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/tools
	.ci/wheel

lock: .venv/tools
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version=$(VERSION) --extra=dev \
		--no-header --no-annotate --output-file=requirements.lock setup.cfg

docs: .venv/tools
	$(BIN)/mkdocs build

$(ENVIRONMENT):
	@if [ -n "$(PYTHON)" ]; then $(PYTHON) -m venv --clear .venv; \
	elif command -v uv >/dev/null; then uv venv --quiet --clear --seed --python=$(VERSION) .venv; \
	else echo "epilf needs Python $(VERSION): install it, or install uv (pip install uv), which fetches it" >&2; exit 1; fi
	@touch $@

.venv/product: $(REQUIREMENTS)
	$(INSTALL) --editable '.[photo]'
	@touch $@

.venv/studio: $(REQUIREMENTS)
	$(INSTALL) --editable '.[photo,studio]'
	@touch $@

# With the other two frameworks, which the tests run on too.
.venv/tools: $(REQUIREMENTS)
	$(INSTALL) --editable '.[dev]'
	@touch $@

# TensorFlow Addons' last wheel is for Python 3.11, but the warp in it is plain Python.
.venv/addons: $(ENVIRONMENT)
	$(INSTALL) 'typeguard<3'
	$(INSTALL) --no-deps --only-binary=:all: --python-version=3.11 --upgrade $(ADDONS) \
		--target=.venv/lib/python$(VERSION)/site-packages \
		|| echo "TensorFlow Addons has no wheel for this machine; OpenCV's warp stands in for it"
	@touch $@
