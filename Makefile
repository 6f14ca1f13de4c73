PYTHON ?= python3
VENV ?= .venv
CORPORA ?= target/corpora
BIN := $(VENV)/bin
LOOPBACK_ONLY := $(BIN)/python tools/loopback_only.py

.PHONY: build test test-storage lint generate format bench

build:
	cargo build --release --locked
	ln -sf libstook.so target/release/libstook.so.1

test: lint build
	cargo test --release --locked
	$(BIN)/pytest -q
	$(LOOPBACK_ONLY) $(BIN)/pytest -q tests/python/remote

# Writes and reads below a folder of your own: make test-storage URL=hdfs://namenode:8020/tmp
test-storage: build $(VENV)/tests.installed
	$(if $(URL),,$(error name a folder with URL=))
	PYTHONPATH=tests/python $(BIN)/python tests/python/remote/any_store.py '$(URL)'

lint: $(VENV)/tests.installed
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

generate:
	STOOK_GENERATE=1 cargo test --release --test generated

format: $(VENV)/tests.installed
	cargo fmt
	$(BIN)/ruff format

# BENCH names some of the benchmarks: make bench BENCH=pack
bench: build $(VENV)/benches.installed $(CORPORA)/built
	PYTHONPATH=tools $(LOOPBACK_ONLY) $(BIN)/python benches/run.py $(CORPORA) $(BENCH)

$(VENV)/tests.installed: tests/requirements.txt
	PYTHON=$(PYTHON) tools/make-venv $(VENV)
	$(BIN)/pip install -q -r tests/requirements.txt
	$(BIN)/pip install -q --no-deps mistral-common==1.13.1
	$(BIN)/python tools/install_seaweedfs.py $(abspath $(VENV))/seaweedfs
	touch $@

$(VENV)/benches.installed: benches/requirements.txt $(VENV)/tests.installed
	$(BIN)/pip install -q -r benches/requirements.txt
	touch $@

$(CORPORA)/built: | $(VENV)/benches.installed
	$(BIN)/python benches/corpora.py $(CORPORA)
	touch $@
