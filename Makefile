# A thin front for CMake.
BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
PYTEST = TARE_BUILD=$(BUILD) $(PYTHON) -m pytest --numprocesses=auto $(PYTEST_FLAGS)
MAKEFLAGS += --no-print-directory

# Installs the packages that these jobs lack, then builds.
prepare = @scripts/install-packages build $(1) && $(MAKE) all

.PHONY: all demo run-demo test test-real test-systems test-archive
.PHONY: fuzz bench lint install package dist clean

all: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

$(BUILD)/build.ninja:
	@command -v cmake >/dev/null || \
		{ echo "cmake is missing; run: scripts/install-packages build" >&2; exit 1; }
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

# The demo is a JavaScript engine. Where its source is not packaged, a small program stands in.
DUKTAPE = /usr/share/duktape
ifneq ($(wildcard $(DUKTAPE)/duktape.c),)
DEMO = $(BUILD)/duktape bench/workloads/records.js 30
else
DEMO = $(BUILD)/word_index 40
endif

$(BUILD)/duktape: bench/workloads/duk_main.c
	$(CC) -O2 -g -I$(DUKTAPE) -o $@ $< $(DUKTAPE)/duktape.c -lm

$(BUILD)/word_index: bench/workloads/word_index.c
	$(CC) -O2 -g -o $@ $<

demo:
	$(call prepare,demo)
	@$(MAKE) run-demo

run-demo: $(firstword $(DEMO))
	$(BUILD)/tare run -q -- $(DEMO)
	$(BUILD)/tare report
	@echo; echo "Next, try: $(BUILD)/tare report --tree"
	@echo "       or: $(BUILD)/tare report --source FUNCTION"

# AREA=page runs tests/test_page*.py alone. It may name several.
AREAS = $(patsubst tests/test_%.py,%,$(wildcard tests/test_*.py))
tests_of = $(or $(wildcard tests/test_$(1)*.py),$(error No area is called $(1). Choose from: $(AREAS)))
test:
	$(call prepare,test) node_modules
	$(PYTEST) $(foreach area,$(AREA),$(call tests_of,$(area)))

# The cases, with the archive's tare on an old Debian, and with both that and the source on a new.
ROOTS ?= build-systems
test-systems: dist
	@scripts/install-packages systems
	scripts/try-fresh-debian bullseye $(ROOTS)/bullseye test-archive
	scripts/try-fresh-debian trixie $(ROOTS)/trixie test-archive test AREA=cases

# Debian 11 has no mold.
test-archive:
	@scripts/install-packages cases
	rm -rf build-archive && mkdir build-archive
	tar -xf build-dist/*.tar.gz -C build-archive --strip-components=1
	TARE_BUILD=build-archive/bin $(PYTHON) -m pytest --numprocesses=auto tests/test_cases.py \
		-k "$$(command -v mold >/dev/null || echo not mold)" $(PYTEST_FLAGS)

# A part of these tests, chosen by PYTEST_FLAGS, does without the large runtimes.
test-real:
	$(call prepare,test real $(if $(PYTEST_FLAGS),,runtimes))
	$(PYTEST) -m real

# Fuzzes tests/fuzz/$(FUZZER).c, starting from the inputs in the folder of that name.
FUZZER ?= profile
FUZZ_SECONDS ?= 60
fuzz:
	@scripts/install-packages build test
	CC=clang cmake -S . -B build-fuzz -G Ninja -DTARE_SANITIZE=ON -DTARE_FUZZ=ON
	cmake --build build-fuzz --target fuzz-$(FUZZER)
	mkdir -p build-fuzz/$(FUZZER)
	build-fuzz/fuzz-$(FUZZER) -max_total_time=$(FUZZ_SECONDS) -timeout=5 \
		-artifact_prefix=tests/fuzz/$(FUZZER)/ build-fuzz/$(FUZZER) tests/fuzz/$(FUZZER)

bench:
	$(call prepare,bench)
	@TARE_BUILD=$(BUILD) $(PYTHON) bench/main.py $(PARTS)

lint:
	$(call prepare,test lint) node_modules
	scripts/lint $(BUILD)

# The page's linters, and two consumers of the exports.
node_modules: package-lock.json
	npm ci
	@touch $@

install: all
	cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

# Debian wants an address for the package. That of the last commit serves unless one is given.
MAINTAINER ?= $(shell git log -1 --format='%aN <%aE>' 2>/dev/null)
package:
	$(call prepare,package)
	cd $(BUILD) && cpack -D "CPACK_DEBIAN_PACKAGE_MAINTAINER=$(MAINTAINER)"

dist:
	@scripts/install-packages build dist
	$(PYTHON) scripts/dist.py build-dist

clean:
	rm -rf $(BUILD)
