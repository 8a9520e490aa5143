# A thin front to the CMake presets.
.PHONY: all setup demo test sanitize races fuzz lint package clean

# scripts/check-skips reads the results, and needs each skipped test's output whole.
CTEST_FLAGS = --output-on-failure --parallel 4 --output-junit results.xml \
  --test-output-size-passed 100000

all:
	cmake --preset release
	cmake --build build

setup:
	scripts/setup

demo: setup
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

package: all
	cmake --build build --target package

clean:
	rm -rf build
