# The front door. Each target sets up what it needs: system packages, Python tools in .venv, and the build.

JOBS ?= $(shell nproc)
# Off for users, whose newer compiler may know new warnings. Takes effect when build/dev is first configured.
WERROR ?= OFF
# Other versions format differently and have other checks.
LLVM ?= 14
BENCH_JOBS ?= scalars=1000 arrays=25 sequences=45 gzip=28 clicks=10 csv=9 words=5 photos=2 fit_mlp=20 fit_text=2 fit_convnet=1.7 --ordinary
BENCH_PYTHON ?= build/bench/venv/bin/python
PEERS_PYTHON ?= build/peers/venv/bin/python
INTEROP_PYTHON ?= build/interop/venv/bin/python

BIN := .venv/bin
BESIDE_TENSORFLOW = PYTHONPATH="$(CURDIR)/python" $(BENCH_PYTHON)
BESIDE_PEERS = PYTHONPATH="$(CURDIR)/python" $(PEERS_PYTHON)
PACKAGING_PYTHON := build/packaging/venv/bin/python
BUILD_PACKAGES := $(shell cat tools/requirements/debian.txt) libcmocka-dev
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=30000
C_FILES = $(shell find cli include mpi src python/extension tests examples bench -name '*.[ch]' 2>/dev/null | sort)

.PHONY: help build demo test fuzz soak faults wheel installs debian lint format bench states growth gpt2 service interop oracle names surface clean configure with-mpi
.NOTPARALLEL:
# Container images often set this, and the tests start hundreds of processes, each of which would compile the package.
unexport PYTHONDONTWRITEBYTECODE

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-8s %s\n", $$1, $$2 }' Makefile

build: configure ## Build the Python package in place, for .venv/bin/python, and the command in build/dev/bin
	cmake --build --preset dev -j $(JOBS) --target _core feedline_command

demo: build ## Train a classifier on IMDB reviews (ARGS="--data PATH" for your own)
	$(BIN)/python examples/reviews $(ARGS)

test: with-mpi .venv/has-test ## Run the C, Python and conformance tests (ARGS go to pytest)
	@tools/need dataset-fashion-mnist g++ graphviz openssl
	cmake --build --preset dev -j $(JOBS)
	ctest --preset dev -j $(JOBS)
	$(BIN)/python -m pytest -q -n $(JOBS) $(ARGS)

fuzz: ## Fuzz every parser at length, under the sanitizers
	tests/fuzz/run $(ARGS)

soak: build .venv/has-test ## Run random pipelines at length, and abandon, fork and interrupt them
	tests/soak/run $(ARGS)

faults: with-mpi .venv/has-test ## Fail each allocation, read and write in turn, and kill processes as they write
	tests/faults/run $(ARGS)

wheel: $(PACKAGING_PYTHON) ## Build the sdist and a self-contained manylinux wheel, in dist
	@xargs tools/need <tools/requirements/debian.txt
	$(PACKAGING_PYTHON) tools/build_wheel.py $(ARGS)

installs: $(filter build/interop/%,$(INTEROP_PYTHON)) ## Install in every way, on each of PYTHONS, and beside the other frameworks
	INTEROP_PYTHON="$(abspath $(INTEROP_PYTHON))" .ci/packaging long $(PYTHONS)

debian: ## Run the demo and the tests from a fresh clone in a minimal Debian, as root (ARGS go to pytest)
	rm -rf --one-file-system build/debian
	tools/minimal-debian make demo
	tools/minimal-debian make test ARGS="$(ARGS)"

# clang-tidy gets one file at a time: given several, version 14 carries state over and misreads va_list.
# Its analyzer gets a seventh of the usual budget for each function, which makes it five times as fast.
lint: with-mpi .venv/has-lint ## Check format, lint and types
	@tools/need clang-format-$(LLVM) clang-tidy-$(LLVM)
	$(BIN)/ruff format --check --quiet
	$(BIN)/ruff check --quiet
	$(BIN)/mypy
	@echo clang-format && clang-format-$(LLVM) --dry-run --Werror $(C_FILES)
	@cmake --build --preset dev --target build.ninja >/dev/null
	@echo clang-tidy && printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -n 1 -P $(JOBS) clang-tidy-$(LLVM) -p build/dev --quiet $(TIDY_FLAGS:%=--extra-arg=%)

format: .venv/has-lint ## Format all code
	@tools/need clang-format-$(LLVM)
	@clang-format-$(LLVM) -i $(C_FILES)
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet

# SPDL decodes with FFmpeg's libraries.
bench: build $(filter build/peers/%,$(PEERS_PYTHON)) ## Time feedline and its peers, and rewrite docs/performance.md (PEERS_PYTHON= if you have them)
	@tools/need ffmpeg
	@rm -f build/bench/results.json
	$(BESIDE_PEERS) bench/run.py --data build/bench/data $(BENCH_JOBS) $(or $(ARGS),--write)

states: build $(filter build/peers/%,$(PEERS_PYTHON)) ## Measure iterator states beside TensorFlow's and Grain's
	$(BESIDE_PEERS) bench/states.py --data build/states/data $(ARGS)

growth: build $(filter build/bench/%,$(BENCH_PYTHON)) ## Measure start-up, and how the jobs grow with their input and the cores
	$(BESIDE_TENSORFLOW) bench/startup.py --data build/bench/data
	$(BIN)/python bench/growth.py --data build/bench/data $(ARGS)

gpt2: build $(filter build/peers/%,$(PEERS_PYTHON)) ## Time GPT-2's training beside that of transformers on PyTorch
	$(BESIDE_PEERS) bench/gpt2.py $(ARGS)

service: build $(filter build/peers/%,$(PEERS_PYTHON)) ## Time the data service beside TensorFlow's
	@tools/need iproute2
	$(BESIDE_PEERS) bench/service.py $(ARGS)

interop: build with-mpi $(filter build/interop/%,$(INTEROP_PYTHON)) ## Test with TensorFlow, Keras, PyTorch, JAX and transformers, which it installs
	PYTHONPATH="$(CURDIR)/python" JAX_PLATFORMS=cpu $(INTEROP_PYTHON) -m pytest -q tests/interop $(ARGS)

oracle: build $(filter build/bench/%,$(BENCH_PYTHON)) ## Compare the tensor functions with TensorFlow's (ARGS="-k NAME")
	$(BESIDE_TENSORFLOW) tests/oracle/run.py $(ARGS)
	$(BESIDE_TENSORFLOW) tools/names.py --check

names: build $(filter build/bench/%,$(BENCH_PYTHON)) ## Refresh the lists of TensorFlow's names that feedline has and lacks
	$(BESIDE_TENSORFLOW) tools/names.py

surface: build .venv/has-test ## Refresh the list of public names and the references
	$(BIN)/python tools/surface

clean: ## Remove everything that these targets made in this folder
	rm -rf --one-file-system build dist .venv python/feedline/*.so

configure: .venv/has-run
	@tools/need $(BUILD_PACKAGES)
	@test -f build/dev/build.ninja || cmake --preset dev --log-level=WARNING -DFEEDLINE_WARNINGS_AS_ERRORS=$(WERROR)

# The tests start MPI in a network namespace, where `ip` brings up the only interface, loopback.
with-mpi: configure
	@tools/need openmpi-bin libopenmpi-dev iproute2
	@test -d build/dev/mpi || cmake --preset dev --log-level=WARNING

.venv/has-%: tools/requirements/%.txt tools/requirements/run.txt
	tools/environment .venv $<
	@touch $@

# The tests import a small part of these frameworks, and Python compiles that when they do.
build/interop/venv/is-ready: export PIP_COMPILE = no

.PRECIOUS: build/%/venv/is-ready
build/%/venv/bin/python: build/%/venv/is-ready ;

build/%/venv/is-ready: tools/requirements/%.txt tools/requirements/bench.txt
	tools/environment $(@D) $<
	@touch $@
