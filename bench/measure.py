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


@dataclasses.dataclass(frozen=True)
class Run:
    command: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, object] = dataclasses.field(default_factory=dict)
    before_each: Callable[[], object] = lambda: None

    def seconds(self, *wrapper: str) -> float:
        environment = clean_environment(**self.env)
        self.before_each()
        start = time.perf_counter()
        result = subprocess.run(
            [*wrapper, *self.command],
            env=environment,
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        if result.returncode != 0:
            raise RuntimeError(f"{self.command[0]} failed: {result.stderr.decode(errors='replace')[-2000:]}")
        return time.perf_counter() - start

    def megabytes(self) -> float:
        # A child of this process would count Python's memory as its own.
        with tempfile.NamedTemporaryFile("r") as report:
            self.seconds("/usr/bin/time", "--format=%M", f"--output={report.name}")
            return int(report.read()) / 1024


def measure(*runs: Run, turns: int = 7) -> list[Cost]:
    """The median wall time of each. They take turns, so that a slow spell of the machine falls on all alike.

    Peak memory comes from one turn before the others, which also warms the caches.
    """
    peaks = [run.megabytes() for run in runs]
    times = zip(*([run.seconds() for run in runs] for _ in range(turns)), strict=True)
    return [Cost(statistics.median(seconds), peak) for seconds, peak in zip(times, peaks, strict=True)]
