#!/usr/bin/env python3
"""Runs clang-tidy: scripts/tidy.py BUILD_FOLDER [PATH...]. A file that passed is skipped until it or a header changes."""

import functools
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_ROOTS = [ROOT / "src", ROOT / "tests", ROOT / "tests/unit"]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "inlay/tidy"
TIDY = "clang-tidy-19"


@functools.cache
def digest(path: Path) -> bytes:
    """Covers the file and every header of ours that it includes."""
    text = path.read_text()
    result = hashlib.sha256(text.encode())
    for name in re.findall(r'^#include "(.+?)"', text, re.MULTILINE):
        for root in INCLUDE_ROOTS:
            if (root / name).exists():
                result.update(digest(root / name))
    return result.digest()


def passes(build: str, setup: bytes, path: Path) -> bool:
    stamp = PASSED / hashlib.sha256(setup + digest(path)).hexdigest()
    if stamp.exists():
        return True
    # The flags are GCC's, and its build is where compiler warnings count.
    command = [TIDY, "-p", build, "--quiet", "--extra-arg=-w", str(path)]
    if "<dtl/" in path.read_text():
        command.append("--extra-arg=-fdelayed-template-parsing")  # See CMakeLists.txt.
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, *named = sys.argv[1:]
    places = [Path(name).resolve() for name in named] or [ROOT / "src", ROOT / "tests", ROOT / "packaging"]
    paths = [path for place in places for path in (sorted(place.rglob("*.cpp")) if place.is_dir() else [place])]
    setup = subprocess.check_output([TIDY, "--version"]).splitlines()[0] + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(functools.partial(passes, build, setup), paths)).count(False)
    print(f"clang-tidy: {len(paths)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
