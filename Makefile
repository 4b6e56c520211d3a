# A thin front for meson.
BUILD ?= build
PREFIX ?= /usr/local

.PHONY: all programs clean

all: $(BUILD)/build.ninja
	ninja -C $(BUILD)

programs: $(BUILD)/build.ninja
	ninja -C $(BUILD) all test-programs

$(BUILD)/build.ninja: $(wildcard tests/unit tests/fuzz tests/support tests/programs src/cli src/*/meson.build src/*/*/meson.build */meson.build)
	meson setup $(if $(wildcard $@),--reconfigure) $(BUILD)
	@touch $@

clean:
	rm -rf build build-*
