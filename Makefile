PYTHON ?= python3
VENV := .venv

.PHONY: reproduce test

# More options go in ARGS, as in: make reproduce ARGS="--preset paper"
reproduce: $(VENV)/.has-scarcefair
	$(VENV)/bin/scarcefair reproduce $(ARGS)

test: $(VENV)/.has-tox
	$(VENV)/bin/tox run $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-scarcefair: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable ".[peers]"
	touch $@

$(VENV)/.has-tox: | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet "tox>=4.21"
	touch $@
