PYTHON ?= python3
VENV ?= .venv
CORPORA ?= target/corpora
FUZZ_SECONDS ?= 600
PREFIX ?= /usr/local
BIN := $(VENV)/bin
BUILD := target/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := stook-$(VERSION)-$(shell uname -s | tr A-Z a-z)-$(shell uname -m)
TOOLKIT := $(abspath $(VENV))/cuda
CXX_VERSION := $(shell sed -n '/^name = "cxx"$$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock)
CXXBRIDGE := target/cxxbridge-$(CXX_VERSION)/bin/cxxbridge
LOOPBACK_ONLY := $(BIN)/python tools/loopback_only.py
STRICT := -Wall -Wextra -Werror
EMULATOR := $(CXX) -std=c++17 $(STRICT) -Wno-unknown-pragmas -O2 -march=native -fno-strict-aliasing -shared -fPIC \
	-Wl,-soname,libcuda.so.1

# The Python package runs from the checkout with these.
export STOOK_LIBRARY_DIR := $(abspath $(BUILD))
export PYTHONPATH := $(abspath bindings/python):$(abspath tools)

.PHONY: build install dist test test-rust test-dist test-storage lint generate format bench gpu-check cxx lance test-lance test-arm fuzz pytest

build:
	cargo build --release --locked
	ln -sf libstook.so $(BUILD)/libstook.so.1

# The cxx bridge: libstook_cxx.a, and the C++ half in target/cxxbridge.
cxx: $(CXXBRIDGE)
	cargo build --release --locked --workspace
	mkdir -p target/cxxbridge/rust
	$(CXXBRIDGE) --header -o target/cxxbridge/rust/cxx.h
	$(CXXBRIDGE) bindings/cxx/src/lib.rs --header -o target/cxxbridge/stook_bridge.h
	$(CXXBRIDGE) bindings/cxx/src/lib.rs -o target/cxxbridge/stook_bridge.cpp

# The Lance plugin. It needs protoc.
lance:
	cargo build --release --locked --manifest-path bindings/lance/Cargo.toml --target-dir target/lance
	mkdir -p $(BUILD)
	install target/lance/release/libstook_lance.so $(BUILD)

install: build
	tools/install $(BUILD) $(VERSION) '$(DESTDIR)$(PREFIX)'

dist: build
	rm -rf target/dist/$(DIST)
	tools/install $(BUILD) $(VERSION) target/dist/$(DIST)
	tar -czf target/dist/$(DIST).tar.gz -C target/dist $(DIST)

# Installing the tools mostly waits for the network, so the build runs beside it.
test:
	$(MAKE) -j2 build $(VENV)/tests.installed
	$(MAKE) cxx $(BUILD)/libstook_glue.so target/emulator/libcuda.so.1 target/emulator/sanitized/libcuda.so.1
	$(MAKE) -j2 test-rust pytest

# Optimising the crate fully once more, for its unit tests, would take far longer than they run.
test-rust:
	cargo test --release --locked --lib --config profile.release.package.stook.opt-level=1
	cargo test --release --locked --test '*'
	cargo test --release --locked --doc
	$(MAKE) lint

# The remote tests mostly wait for their servers, so they come first, beside the compiler.
pytest:
	$(LOOPBACK_ONLY) $(BIN)/pytest -q tests/python/remote
	MAKEFLAGS= $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# Installs stook in each way outside the checkout. It builds the crate twice more, so `test` leaves it out.
test-dist: dist $(VENV)/tests.installed
	$(BIN)/pytest -q tests/python/dist

# Building Lance takes too long for `test`.
test-lance: lance $(BUILD)/libstook_glue.so $(VENV)/tests.installed
	cargo clippy --release --locked --manifest-path bindings/lance/Cargo.toml --target-dir target/lance -- -D warnings
	$(LOOPBACK_ONLY) $(BIN)/pytest -q tests/python/lance_plugin

# The unit tests, NEON's among them, under qemu. It needs Rust's aarch64 target, and Debian's qemu-user and
# gcc-aarch64-linux-gnu.
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu
test-arm:
	cargo test --locked --lib --target aarch64-unknown-linux-gnu

# FUZZ names some of the targets. It needs cargo-fuzz.
fuzz: $(VENV)/tests.installed
	cargo fetch --manifest-path fuzz/Cargo.toml
	$(LOOPBACK_ONLY) $(BIN)/python tools/fuzz.py $(FUZZ_SECONDS) $(FUZZ)

# Writes and reads below a folder of your own: make test-storage URL=hdfs://namenode:8020/tmp
test-storage: build $(VENV)/tests.installed
	$(if $(URL),,$(error name a folder with URL=))
	PYTHONPATH=tests/python $(BIN)/python tests/python/remote/any_store.py '$(URL)'

lint: $(VENV)/tests.installed
	cargo fmt --all --check
	rustfmt --check --edition 2024 src/steps/*/mod.rs bindings/lance/src/lib.rs fuzz/src/lib.rs fuzz/targets/*.rs
	nice cargo clippy --release --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(MAKE) -s -C cuda check TOOLKIT=$(TOOLKIT)

generate: $(VENV)/tests.installed
	STOOK_GENERATE=1 cargo test --release --test generated
	$(MAKE) -s -C cuda TOOLKIT=$(TOOLKIT)

format: $(VENV)/tests.installed
	cargo fmt --all
	rustfmt --edition 2024 src/steps/*/mod.rs bindings/lance/src/lib.rs fuzz/src/lib.rs fuzz/targets/*.rs
	$(BIN)/ruff format

# BENCH names some of the benchmarks: make bench BENCH=pack
bench: lance $(BUILD)/libstook_glue.so $(VENV)/benches.installed $(CORPORA)/built
	$(LOOPBACK_ONLY) $(BIN)/python benches/run.py $(CORPORA) $(BENCH)

# For a machine with a card: unpack it there, and run `python gpu-check/check.py`.
gpu-check: $(BUILD)/libstook_glue.so
	rm -rf target/gpu-check
	mkdir target/gpu-check
	cp -r bindings/python/stook tools/gpu_check/*.py target/gpu-check
	cp $(BUILD)/libstook_glue.so $(BUILD)/libstook.so.1 target/gpu-check/stook
	strip target/gpu-check/stook/libstook.so.1
	tar -czf target/gpu-check.tar.gz --exclude=__pycache__ -C target gpu-check

$(BUILD)/libstook_glue.so: build
	$(CC) -std=c11 $(STRICT) -O2 -shared -fPIC -Iinclude bindings/python/stook/_glue.c -L$(BUILD) -lstook -o $@

target/emulator/libcuda.so.1 target/emulator/sanitized/libcuda.so.1: $(wildcard tests/emulator/* cuda/*.cu*)
	mkdir -p $(@D)
	$(EMULATOR) $(if $(findstring sanitized,$@),-fsanitize=address) tests/emulator/driver.cpp -o $@

# Its version must be that of the cxx crate.
$(CXXBRIDGE):
	cargo install --quiet --debug --locked cxxbridge-cmd@$(CXX_VERSION) --root target/cxxbridge-$(CXX_VERSION)

$(VENV)/tests.installed: tests/requirements.txt tests/peer-requirements.txt
	PYTHON=$(PYTHON) tools/make-venv $(VENV)
	$(BIN)/pip install -q -r tests/requirements.txt
	$(BIN)/pip install -q --no-deps mistral-common==1.13.1
	tools/install-test-programs $(abspath $(VENV))
	tools/install-peers $(abspath $(VENV))
	touch $@

$(VENV)/benches.installed: benches/requirements.txt benches/peer-requirements.txt $(VENV)/tests.installed
	$(BIN)/pip install -q -r benches/requirements.txt
	$(VENV)/peers/bin/pip install -q --no-deps -r benches/peer-requirements.txt
	touch $@

$(CORPORA)/built: benches/corpora.py | $(VENV)/benches.installed
	$(BIN)/python benches/corpora.py $(CORPORA)
	touch $@
