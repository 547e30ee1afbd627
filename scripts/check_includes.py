#!/usr/bin/env python3
"""Checks that each file of src/ compiles alone: scripts/check_includes.py [PART_OF_A_PATH...]

The build compiles a folder as one unit, in which a file may lean on what its neighbours include. A file that passed is
skipped until it, or a file that it includes, changes.
"""

import re
import subprocess
import sys
from pathlib import Path

from tidy import ROOT, count_failures, own_flags

SOURCE = ROOT / "src"
COMPILE = ["clang++-19", "-std=c++20", "-fsyntax-only", "-w", '-DINLAY_VERSION=""', "-x", "c++"]


def first_include(path: Path) -> Path | None:
    found = re.search(r'^#include (["<])(.+?)[">]', path.read_text(), re.MULTILINE)
    return SOURCE / found[2] if found and found[1] == '"' else None


def main() -> int:
    named = sys.argv[1:]
    sources = sorted(SOURCE.rglob("*.cpp"))
    # A header that a source includes before anything else is checked with that source.
    headers = sorted(set(SOURCE.rglob("*.h")) - {first_include(path) for path in sources})
    paths = [path for path in sources + headers if not named or any(part in str(path) for part in named)]
    setup = subprocess.check_output([COMPILE[0], "--version"]).splitlines()[0] + " ".join(COMPILE).encode()
    failures = count_failures(lambda path: [*COMPILE, f"-I{SOURCE}", *own_flags(path), str(path)], setup, paths)
    print(f"compiled alone: {len(paths)} files, {failures} with errors")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
