# Every target installs the packages that it lacks.
PREFIX ?= /usr/local
SECONDS ?= 600
PYTHON ?= /usr/bin/python3
CMAKE := cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release --log-level=WARNING

.PHONY: build demo demo-cluster test lint format bench fuzz install package clean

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
	@$(CMAKE) -DINLAY_TESTS=ON -DINLAY_WERROR=ON
	@cmake --build build
	build/unit_tests --gtest_brief=1
	$(PYTHON) -m pytest --numprocesses 3 --dist loadfile

lint:
	@scripts/install-packages lint
	@$(CMAKE) -DINLAY_TESTS=ON -DINLAY_WERROR=ON
	scripts/lint

format:
	scripts/lint --fix

bench: build
	@scripts/install-packages bench
	@PYTHONPATH=tests $(PYTHON) bench/run.py $(ROWS)

fuzz:
	@scripts/install-packages sanitize
	@cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DINLAY_TESTS=ON \
	  -DINLAY_SANITIZE=address,undefined,fuzzer-no-link
	@cmake --build build/fuzz --target fuzzer
	scripts/fuzz.py build/fuzz $(SECONDS) $(TARGETS)

install: build
	DESTDIR="$(DESTDIR)" cmake --install build --strip --prefix "$(PREFIX)"

package: build
	@scripts/install-packages package
	@cd build && cpack
	@packaging/make-tarball build

clean:
	rm -rf build
