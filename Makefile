# A thin front for meson.
BUILD ?= build
PREFIX ?= /usr/local

.PHONY: all programs sanitized-programs demo test lint sanitize install bench deb
.PHONY: test-agents test-stock-kernel test-platforms cross-aarch64 clean

all: $(BUILD)/build.ninja
	ninja -C $(BUILD)

programs: $(BUILD)/build.ninja
	ninja -C $(BUILD) all test-programs

sanitized-programs: build-sanitize/build.ninja
	ninja -C build-sanitize test-programs

demo:
	scripts/packages.sh build
	$(MAKE) all
	scripts/demo.sh $(BUILD)/wardcell

test:
	scripts/packages.sh build test
	$(MAKE) programs
	meson test -C $(BUILD) --no-rebuild --print-errorlogs
	WARDCELL_BUILD=$(BUILD) /usr/bin/python3 -m pytest -q -n $$(($$(nproc) + 1)) tests/e2e

lint:
	scripts/packages.sh build test lint
	$(MAKE) programs
	scripts/lint.sh $(BUILD)

sanitize:
	scripts/packages.sh build test
	$(MAKE) programs sanitized-programs
	meson test -C build-sanitize --no-rebuild --print-errorlogs
	WARDCELL_BUILD=$(BUILD) /usr/bin/python3 -m pytest -q -n 2 tests/e2e/sanitized_library.py

install: $(BUILD)/build.ninja
	meson configure $(BUILD) --prefix '$(PREFIX)'
	DESTDIR='$(DESTDIR)' meson install -C $(BUILD)

bench:
	scripts/packages.sh build test bench
	$(MAKE) programs
	WARDCELL_BUILD=$(BUILD) /usr/bin/python3 bench/run.py $(ONLY)

deb:
	scripts/packages.sh build deb
	scripts/deb.sh build-deb

test-agents:
	scripts/packages.sh build test
	$(MAKE) programs
	npm install --global --prefix build-agents @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai
	WARDCELL_BUILD=$(BUILD) WARDCELL_AGENTS=build-agents /usr/bin/python3 -m pytest tests/e2e/real_agents.py $(ONLY)

test-stock-kernel:
	scripts/packages.sh build test stock-kernel
	$(MAKE) programs
	tests/stock-kernel/run.sh $(BUILD) linux-image-amd64 $(or $(ONLY),tests/e2e)

test-platforms:
	scripts/packages.sh build test stock-kernel cross arm-guest
	$(MAKE) programs cross-aarch64
	tests/stock-kernel/run.sh $(BUILD) linux-image-amd64 $(ONLY)
	tests/stock-kernel/run.sh build-aarch64 linux-image-6.12-arm64 $(ONLY)

cross-aarch64:
	scripts/packages.sh build cross
	scripts/cross-aarch64.sh build-aarch64

# Tests and built-in policies are found by name, so a change to one of their folders configures again.
FOUND_BY_NAME = tests/unit tests/fuzz tests/support tests/programs policies/fragments policies/profiles
build-sanitize/build.ninja: OPTIONS = -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=0 \
    -Ddebug=false -Dc_args='-g1 -fno-sanitize-recover=all'
$(sort $(BUILD)/build.ninja build-sanitize/build.ninja): $(FOUND_BY_NAME)
	meson setup $(if $(wildcard $@),--reconfigure) $(OPTIONS) $(@D)
	@touch $@

clean:
	rm -rf build build-*
