#!/usr/bin/env python3
"""Runs clang-tidy on what a build compiles: scripts/tidy.py BUILD_FOLDER [PART_OF_A_NAME...]

A unit that passed is skipped until it, or a file that it includes, changes.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_ROOTS = [ROOT / "src", ROOT / "tests", ROOT / "tests/unit"]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "inlay/tidy"
TIDY = "clang-tidy-19"

# A check gives the command that checks one file.
Check = Callable[[Path], list[str]]


@functools.cache
def digest(path: Path) -> bytes:
    """Covers the file and every header of ours that it includes."""
    text = path.read_text()
    # A unit names its files by their whole paths, which differ between checkouts.
    result = hashlib.sha256(text.replace(str(ROOT), "").encode())
    for name in re.findall(r'^#include "(.+?)"', text, re.MULTILINE):
        for found in sorted({root / name for root in INCLUDE_ROOTS}):
            if found.exists():
                result.update(digest(found))
    return result.digest()


def passes(check: Check, setup: bytes, path: Path) -> bool:
    stamp = PASSED / hashlib.sha256(setup + digest(path)).hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run(check(path), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def count_failures(check: Check, setup: bytes, paths: list[Path]) -> int:
    """Runs `check` on all cores, on each of `paths` that has not passed it with the same content and `setup`."""
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(functools.partial(passes, check, setup), paths)).count(False)


def own_flags(path: Path) -> list[str]:
    return ["-fdelayed-template-parsing"] if "<dtl/" in path.read_text() else []  # See CMakeLists.txt.


def main() -> int:
    build, *named = sys.argv[1:]
    units = [unit["file"] for unit in json.loads(Path(build, "compile_commands.json").read_bytes())]
    paths = [Path(unit) for unit in units if not named or any(part in unit for part in named)]
    setup = subprocess.check_output([TIDY, "--version"]).splitlines()[0] + (ROOT / ".clang-tidy").read_bytes()

    def tidy(path: Path) -> list[str]:
        # The flags are GCC's, and its build is where compiler warnings count.
        extra = [f"--extra-arg={flag}" for flag in ["-w", *own_flags(path)]]
        return [TIDY, "-p", build, f"--config-file={ROOT / '.clang-tidy'}", "--quiet", *extra, str(path)]

    failures = count_failures(tidy, setup, paths)
    print(f"clang-tidy: {len(paths)} units, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
