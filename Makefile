# Every target installs the packages that it lacks.
PREFIX ?= /usr/local
SECONDS ?= 600
MINUTES ?= 60
PYTHON ?= /usr/bin/python3
CMAKE := cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
CMAKE_CLANG := cmake -S . -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DINLAY_TESTS=ON
CMAKE_ASAN := $(CMAKE_CLANG) -B build/asan -DINLAY_SANITIZE=address,undefined,fuzzer-no-link
THREADED_TESTS := $(wildcard $(patsubst %,tests/e2e/test_%.py,vault consul network_faults watch* exec secret_trees secret_values))

.PHONY: build demo demo-cluster test configure-lint lint format bench fuzz sanitize soak install package clean

build:
	@scripts/install-packages build
	@test -e build/build.ninja || $(CMAKE)
	@cmake --build build --target inlay

demo: build
	@examples/demo.sh

demo-cluster: build
	@scripts/install-packages demo
	@PYTHONPATH=tests $(PYTHON) examples/demo_cluster.py

test:
	@scripts/install-packages test
	@$(CMAKE) -DINLAY_TESTS=ON $(if $(CI),-DINLAY_WERROR=ON)
	@cmake --build build
	build/unit_tests --gtest_brief=1
	$(PYTHON) -m pytest --numprocesses 3 --dist loadfile

configure-lint:
	@scripts/install-packages lint
	@$(CMAKE) -DINLAY_TESTS=ON -DINLAY_WERROR=ON

lint: configure-lint
	scripts/lint

format:
	scripts/lint --fix

bench: build
	@scripts/install-packages bench
	@PYTHONPATH=tests $(PYTHON) bench/run.py $(ROWS)

fuzz:
	@scripts/install-packages sanitize
	@$(CMAKE_ASAN)
	@cmake --build build/asan --target fuzzer
	scripts/fuzz.py build/asan $(SECONDS) $(TARGETS)

sanitize:
	@scripts/install-packages sanitize
	@$(CMAKE_ASAN)
	@$(CMAKE_CLANG) -B build/tsan -DINLAY_SANITIZE=thread
	@cmake --build build/asan
	@cmake --build build/tsan --target inlay
	@rm -rf build/asan/reports build/tsan/reports && mkdir -m 1777 build/asan/reports build/tsan/reports
	build/asan/unit_tests --gtest_brief=1
	INLAY=$(CURDIR)/build/asan/inlay $(PYTHON) -m pytest
	INLAY=$(CURDIR)/build/tsan/inlay $(PYTHON) -m pytest $(THREADED_TESTS)

soak: build
	@scripts/install-packages test
	@scripts/install-packages sanitize
	@$(CMAKE_CLANG) -B build/tsan -DINLAY_SANITIZE=thread
	@cmake --build build/tsan --target inlay
	PYTHONPATH=tests $(PYTHON) scripts/soak.py build/inlay build/tsan/inlay --minutes $(MINUTES) $(if $(SEED),--seed $(SEED))

install: build
	DESTDIR="$(DESTDIR)" cmake --install build --strip --prefix "$(PREFIX)"

package: build
	@scripts/install-packages package
	@cd build && cpack
	@packaging/make-tarball build

clean:
	rm -rf build
