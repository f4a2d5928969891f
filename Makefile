# make demo                        index the sample history and search it
# make demo FROM=folder Q="..."    the same on your own logs
# make test, make lint             the checks
# make docs                        write docs/reference/commands.md anew
# make surface                     record additions to the public API, flags, routes and tools
# make wheel-check                 build the wheel, install it outside the checkout and use it
# make platforms                   check that each system and Python has wheels of all dependencies
# make bench FROM=folder           measure beside the peers; OPTIONS="--sizes 1GB 10GB" and so on
# make quality FROM=folder QUESTIONS=file   score search; docs/internals/quality.md has the format
# make constraints                 pin what pyproject.toml now asks for; delete the file first to upgrade

PYTHON ?= python3 python3.13 python3.12 python3.11 python3.14
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# These reach the shell through the environment, so that neither it nor make interprets them.
unexport FROM Q
export DEMO_FROM := $(if $(value FROM),$(value FROM),examples/history)
export DEMO_QUERY := $(if $(value Q),$(value Q),why did we drop Redis?)

.PHONY: demo test lint docs surface wheel-check platforms bench quality constraints

# Each source has a scratch home of its own, so a second question is answered at once and never from
# other logs. The environment is a new home's, but for the model cache.
demo: .venv/.installed
	@set -e; \
	case "$$DEMO_FROM" in "~/"*) DEMO_FROM="$$HOME/$${DEMO_FROM#??}";; esac; \
	scratch=".demo/$$(printf %s "$$DEMO_FROM" | cksum | cut -d ' ' -f 1)"; \
	mkdir -p "$$scratch"; \
	export HF_HOME="$${HF_HOME:-$${XDG_CACHE_HOME:-$$HOME/.cache}/huggingface}"; \
	export HOME="$$PWD/$$scratch" TELLBACK_HOME="$$PWD/$$scratch/library"; \
	variables=$$($(BIN)/python -c 'from tellback.readers.locations import VARIABLES; print(*VARIABLES)'); \
	unset $$variables APPDATA; \
	unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME; \
	printf '\n$$ tellback index %s\n' "$$DEMO_FROM"; \
	$(BIN)/tellback index -- "$$DEMO_FROM"; \
	printf '\n$$ tellback search "%s"\n' "$$DEMO_QUERY"; \
	$(BIN)/tellback search --limit 3 -- "$$DEMO_QUERY"; \
	printf '\nTo go on with this scratch library in your shell:\n  %s\n' \
		"export TELLBACK_HOME=\"\$$PWD/$$scratch/library\" PATH=\"\$$PWD/$(BIN):\$$PATH\""

# The tests start thousands of processes. With PYTHONDONTWRITEBYTECODE, each would compile the source again.
test: .venv/.installed-dev
	$(BIN)/python -m compileall -q src bench scripts
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python -m scripts.command_reference > docs/reference/commands.md

surface: .venv/.installed
	$(BIN)/python -m scripts.public_surface

wheel-check: | $(BIN)/pip
	$(BIN)/python scripts/check_wheel.py

platforms: .venv/.installed-dev
	$(BIN)/python scripts/check_platforms.py

bench: .venv/.installed
	$(BIN)/python -m bench $(OPTIONS) -- "$$DEMO_FROM"

quality: .venv/.installed
	$(BIN)/python -m bench.quality $(OPTIONS) -- "$$DEMO_FROM" $(or $(QUESTIONS),examples/questions.jsonl)

constraints: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file constraints.txt

# It takes the first of PYTHON that fits.
$(BIN)/pip:
	@for python in $(PYTHON); do \
		if $$python scripts/python_fits.py 2>/dev/null; then exec $$python -m venv .venv; fi; \
	done; \
	echo "Tellback needs Python 3.11 to 3.14, or to 3.13 on an Intel Mac or macOS 13." \
		"Name one, as in: make PYTHON=/path/to/python3.13" >&2; \
	exit 1

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tellback into .venv; the first time takes a minute."
	@$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tellback and its development tools into .venv."
	@$(INSTALL) --editable '.[dev,graphiti,team,voice]'
	@.ci/falkordb $(BIN)/python
	@touch .venv/.installed $@
