"""What a benchmark row is made of."""

import dataclasses
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from support.programs import clean_environment


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: Cost
    theirs: Cost
    # The aim in words, and whether this run met it.
    reach: str
    reached: bool


def measure(
    command: Sequence[str | Path],
    *,
    runs: int = 7,
    env: Mapping[str, object] | None = None,
    cwd: Path | None = None,
    before_each: Callable[[], object] = lambda: None,
) -> Cost:
    """The median wall time of `runs`. Peak memory comes from one run before them, which also warms the caches."""
    environment = clean_environment(**(env or {}))

    def timed(words: Sequence[str | Path]) -> float:
        before_each()
        start = time.perf_counter()
        result = subprocess.run(
            words, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} failed: {result.stderr.decode(errors='replace')[-2000:]}")
        return time.perf_counter() - start

    # A child of this process would count Python's memory as its own.
    with tempfile.NamedTemporaryFile("r") as report:
        timed(["/usr/bin/time", "--format=%M", f"--output={report.name}", *command])
        kilobytes = int(report.read())
    return Cost(statistics.median(timed(command) for _ in range(runs)), kilobytes / 1024)
