"""The cost of starting, beside a program that does nothing."""

from collections.abc import Iterator
from pathlib import Path

from measure import Row, measure
from support.programs import INLAY

RUNS = 201


def rows(folder: Path) -> Iterator[Row]:
    ours = measure([INLAY, "eval", "1"], runs=RUNS, cwd=folder)
    theirs = measure(["/bin/true"], runs=RUNS, cwd=folder)
    yield Row("`inlay eval 1`", "`true`", ours, theirs, "3 ms", ours.seconds <= 0.003)
