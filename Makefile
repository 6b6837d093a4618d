PROFILE ?= quick
PYTHON ?= python$(shell cat .python-version)

# These reach the commands through the environment, so a path may hold any character.
export SVHN_DATA := $(value DATA)
export SVHN_PROFILE := $(PROFILE)
export SVHN_ONLY := $(ONLY)

# An active environment made from environment.yml is used as it is.
ifeq ($(shell test -x "$$CONDA_PREFIX/bin/svhn" && echo active),active)
RUN := "$$CONDA_PREFIX/bin/python" -m
else
RUN := .venv/bin/python -m
SETUP := .venv/installed
endif

.PHONY: help report export handin record test check lab data bench

help: ## This list
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-7s %s\n", $$1, $$2}' Makefile

report: $(SETUP) ## Notebooks, HTML, PDF and decks: [DATA=dir] [PROFILE=quick|full|recorded] [ONLY=05|assignment]
	@$(RUN) svhn_utils report --profile "$$SVHN_PROFILE" --data "$$SVHN_DATA" --only "$$SVHN_ONLY"

export: $(SETUP) ## The HTML, PDF and decks again, with no notebook run: [PROFILE=...]
	@$(RUN) svhn_utils export --profile "$$SVHN_PROFILE"

handin: $(SETUP) ## One zip file to submit: [PROFILE=...]
	@$(RUN) svhn_utils handin --profile "$$SVHN_PROFILE"

record: $(SETUP) ## Make the finished models of a full run on real data the run of record
	@$(RUN) svhn_utils record --data "$$SVHN_DATA"

test: $(SETUP) ## The tests; with DATA=dir, those on real data too
	$(RUN) pytest

check: $(SETUP) ## ruff and mypy
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: $(SETUP) ## JupyterLab: [DATA=dir] [PROFILE=...]
	@# Kernels start in notebooks/, so a relative DATA is made absolute.
	case "$$SVHN_DATA" in ""|/*|"~"*) ;; *) SVHN_DATA="$$PWD/$$SVHN_DATA";; esac; \
	$(RUN) jupyterlab notebooks

data: $(SETUP) ## Download SVHN, MNIST and GTSRB
	@$(RUN) svhn_utils download

bench: $(SETUP) work/peers/installed ## Speed and memory, beside RapidOCR and Tesseract: [DATA=dir]
	$(RUN) benchmarks.reading "$$SVHN_DATA" work/peers/bin/python
	$(RUN) benchmarks.preprocessing "$$SVHN_DATA"
	$(RUN) benchmarks.training "$$SVHN_DATA"
	$(RUN) benchmarks.commands "$$SVHN_DATA"

# A .venv that this rule began and could not finish is removed, or it would outlast a better PYTHON.
.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv. This needs Python 3.14; PYTHON=path names it." >&2
	@test -e .venv || trap 'test -e $@ || rm -rf .venv' EXIT; trap 'exit 1' HUP INT TERM; \
	{ test -x .venv/bin/python || "$(PYTHON)" -m venv .venv; } && \
	$(RUN) pip install --quiet --constraint constraints.txt --editable '.[report,dev]' && \
	touch $@

# The peers get an environment of their own. Their OpenCV is swapped for one that needs no screen.
work/peers/installed:
	"$(PYTHON)" -m venv work/peers
	work/peers/bin/python -m pip install --quiet 'rapidocr~=3.10.0' onnxruntime
	work/peers/bin/python -m pip uninstall --quiet --yes opencv-python
	work/peers/bin/python -m pip install --quiet opencv-python-headless
	touch $@
