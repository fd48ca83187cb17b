# A thin front for CMake.
BUILD ?= build

.PHONY: all test clean

all: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

test: all
	TARE_BUILD=$(BUILD) /usr/bin/python3 -m pytest $(PYTEST_FLAGS)

clean:
	rm -rf $(BUILD)
