"""The cost of starting, beside a program that does nothing."""

from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure
from support.programs import INLAY


def rows(folder: Path) -> Iterator[Row]:
    ours, theirs = measure(Run([INLAY, "eval", "1"], folder), Run(["/bin/true"], folder), turns=201)
    yield Row("`inlay eval 1`", "`true`", ours, theirs, "3 ms", ours.seconds <= 0.003)
