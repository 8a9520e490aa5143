# A thin front to the CMake presets.
.PHONY: all setup demo test sanitize races fuzz lint package wheel package-arm clean

# scripts/setup makes this link if the system's tools are too old.
export PATH := $(CURDIR)/build/tools:$(PATH)

# scripts/check-skips reads the results, and needs each skipped test's output whole.
CTEST_FLAGS = --output-on-failure --parallel 4 --output-junit results.xml \
  --test-output-size-passed 100000

all:
	cmake --preset release
	cmake --build build

setup:
	scripts/setup

demo:
	scripts/setup --demo
	$(MAKE) all
	scripts/demo

test: setup
	cmake --preset release -DWARPMETER_TESTS=ON
	cmake --build build
	ctest --test-dir build $(CTEST_FLAGS)

# Stack frames on the heap would slow the tests. The fuzzers have them.
sanitize: export ASAN_OPTIONS = detect_stack_use_after_return=0
sanitize:
	scripts/setup --lint
	cmake --preset sanitize
	cmake --build build/sanitize
	ctest --test-dir build/sanitize $(CTEST_FLAGS)

races: test
	scripts/races

fuzz:
	scripts/setup --lint
	scripts/fuzz

lint:
	scripts/setup --lint
	cmake --preset release -DWARPMETER_TESTS=ON
	scripts/lint

package:
	scripts/package tarball

wheel:
	scripts/package wheel

package-arm:
	scripts/package tarball aarch64
	scripts/package wheel aarch64

clean:
	rm -rf build
