#!/usr/bin/env python3
"""Runs the fuzz targets in turn: scripts/fuzz.py BUILD_FOLDER SECONDS_EACH [TARGET...]

An input that finds a fault is saved in tests/fuzz/kept/TARGET, where the unit tests replay it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "tests/fuzz/kept"

# Beside its kept inputs, a target starts from these files of the tests, and these fields of their cases.
SEED_FILES = {"hcl2": ["tests/**/*.hcl", "examples/**/*.hcl", "examples/**/*.tpl"]}
SEED_FIELDS = {"hcl2": "expr"}


def seeds(target: str) -> Iterator[bytes]:
    for pattern in SEED_FILES.get(target, []):
        yield from (path.read_bytes() for path in ROOT.glob(pattern))
    for path in ROOT.glob("tests/cases/*.jsonl"):
        for line in path.read_bytes().splitlines():
            found = json.loads(line).get(SEED_FIELDS.get(target))
            texts = found.values() if isinstance(found, dict) else [found]
            yield from (text.encode(errors="replace") for text in texts if isinstance(text, str))


def survives(build: Path, seconds: str, target: str) -> bool:
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    # The limits allow seconds of work and hundreds of megabytes, and the sanitizers multiply both.
    options = [f"-max_total_time={seconds}", "-max_len=4096", "-timeout=60", "-rss_limit_mb=6000", "-verbosity=0"]
    reports = ["-print_final_stats=1", "-print_funcs=0", "-report_slow_units=60", f"-artifact_prefix={KEPT / target}/"]
    print(f"Fuzzing {target} for {seconds} s", flush=True)
    command = [str(word) for word in (build / "fuzzer", *options, *reports, corpus, KEPT / target)]
    return subprocess.run(command, env=os.environ | {"INLAY_FUZZ_TARGET": target}, check=False).returncode == 0


def main() -> int:
    build, seconds, *named = sys.argv[1:]
    targets = named or sorted(folder.name for folder in KEPT.iterdir())
    failed = [target for target in targets if not survives(Path(build), seconds, target)]
    print(f"Faults in: {', '.join(failed)}" if failed else "No faults")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
