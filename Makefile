PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --link-mode copy --python $(BIN)/python
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# Homebrew keeps Berkeley DB 5 off the compiler's path.
ifneq ($(shell command -v brew),)
export BERKELEYDB_DIR ?= $(shell brew --prefix berkeley-db@5)
endif

.PHONY: setup demo test lint pytest bench lock berkeley-db

setup: .venv/installed

demo: setup
	$(BIN)/yongyai demo

test: setup
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Three processes keep two cores busy, since many tests wait. Files start in the order of tests/conftest.py.
# Bytecode is kept even where the environment says not to, or each subprocess would compile it again.
# The tests sync thousands of small files, so those are kept in memory where there is room.
IN_MEMORY = $(shell grep -s ' /dev/shm ' /proc/mounts | grep -qv noexec \
	&& df -Pk /dev/shm | awk '$$4 + 0 > 4000000 { print "TMPDIR=/dev/shm" }')
pytest: setup
	$(IN_MEMORY) OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# `search_speed`, `questions`, `research` and `explorer` ask the graphs that earlier ones leave.
BENCHMARKS := crawl_speed crawl_polite crawl_frontier crawl_focused crawl_night crawl_strain script_links aliases two_years \
	topics shapes build_large build_speed build_again build_cluster compression pagerank \
	entities search_quality search_index search_speed questions research explorer serve_speed serve_live

# Needs Debian with nginx, libnginx-mod-http-echo, wrk and iproute2, 60 GB of disk, and an idle machine for
# two hours.
bench: .venv/bench-installed
	@failed=; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || failed="$$failed $$name"; done; \
		test -z "$$failed" || { echo "These did not finish:$$failed" >&2; exit 1; }

# Run it after changing a dependency in pyproject.toml. Pins that still fit are kept.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra cluster --group dev --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements-dev.txt
	$(BIN)/uv pip compile --group bench --constraint requirements-dev.txt --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements-bench.txt

.venv/installed: pyproject.toml requirements-dev.txt | berkeley-db $(BIN)/uv
	@echo "Installing yongyai and the packages pinned in requirements-dev.txt into .venv"
	$(INSTALL) --requirement requirements-dev.txt --editable .
	@# On all cores, and without the libraries' own tests.
	-$(BIN)/python -m compileall -qq -j0 -x /tests/ .venv/lib crawler graphbuild api yongyai
	@touch $@
	@echo "Ready: $(BIN)/yongyai"

.venv/bench-installed: requirements-bench.txt .venv/installed
	$(INSTALL) --requirement requirements-bench.txt
	@touch $@

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements-dev.txt uv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "yongyai needs Python 3.11 or later. Name one: make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# The berkeleydb package has no wheel: it compiles against the system's Berkeley DB.
berkeley-db:
	@if echo '#include <db.h>' | $(CC) $(if $(BERKELEYDB_DIR),-I"$(BERKELEYDB_DIR)/include") -E -dM - 2>/dev/null \
		| grep -q DB_VERSION_MAJOR; then :; \
	elif command -v apt-get >/dev/null; then \
		echo "Installing Berkeley DB's headers (libdb-dev) with apt"; \
		$(SUDO) apt-get update -qq; $(SUDO) apt-get install -qq --yes libdb-dev; \
	elif command -v dnf >/dev/null; then \
		echo "Installing Berkeley DB's headers (libdb-devel) with dnf"; \
		$(SUDO) dnf install --assumeyes libdb-devel; \
	elif command -v brew >/dev/null; then \
		echo "Installing Berkeley DB (berkeley-db@5) with Homebrew"; \
		brew install berkeley-db@5; \
	else \
		echo "Install Berkeley DB 5.3 with its headers, then run make again: see docs/install.md" >&2; exit 1; \
	fi
