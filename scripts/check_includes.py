#!/usr/bin/env python3
"""Checks that each file of src/ compiles alone: scripts/check_includes.py [PART_OF_A_PATH...]

The build compiles a folder as one unit, in which a file may lean on what its neighbours include. A file that passed is
skipped until it, or a file that it includes, changes.
"""

import functools
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tidy import ROOT, count_failures, own_flags

SOURCE = ROOT / "src"
COMPILE = ["clang++-19", "-std=c++20", "-w", '-DINLAY_VERSION=""', f"-I{SOURCE}"]
# Most of a check is the parsing of these. A file gets a precompiled header of those that it includes anyway.
SLOW_HEADERS = ["<algorithm>", "<chrono>", "<functional>", "<map>", '"value/value.h"']


def includes(path: Path) -> list[str]:
    return re.findall(r'^#include (["<].+?[">])', path.read_text(), re.MULTILINE)


@functools.cache
def all_includes(path: Path) -> frozenset[str]:
    direct = includes(path)
    return frozenset(direct).union(*(all_includes(SOURCE / name[1:-1]) for name in direct if name.startswith('"')))


class Checker:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = threading.Lock()

    def precompiled(self, headers: list[str]) -> Path:
        source = self.folder / ("".join(str(SLOW_HEADERS.index(name)) for name in headers) + ".h")
        with self.lock:
            if not source.exists():
                source.write_text("".join(f"#include {name}\n" for name in headers))
                flags = ["-fpch-instantiate-templates", "-x", "c++-header", "-o", f"{source}.pch"]
                subprocess.run([*COMPILE, *flags, source], check=False)
        return source.with_suffix(".h.pch")

    def command(self, path: Path) -> list[str]:
        headers = [name for name in SLOW_HEADERS if name in all_includes(path)]
        flags = own_flags(path) or (["-include-pch", str(self.precompiled(headers))] if headers else [])
        return [*COMPILE, "-fsyntax-only", *flags, "-x", "c++", str(path)]


def main() -> int:
    named = sys.argv[1:]
    sources = sorted(SOURCE.rglob("*.cpp"))
    # A header that a source includes before anything else is checked with that source.
    first = {SOURCE / name[1:-1] for path in sources for name in includes(path)[:1]}
    headers = sorted(set(SOURCE.rglob("*.h")) - first)
    paths = [path for path in sources + headers if not named or any(part in str(path) for part in named)]
    setup = subprocess.check_output([COMPILE[0], "--version"]).splitlines()[0] + " ".join(COMPILE[:-1]).encode()
    with tempfile.TemporaryDirectory() as folder:
        failures = count_failures(Checker(Path(folder)).command, setup, paths)
    print(f"compiled alone: {len(paths)} files, {failures} with errors")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
