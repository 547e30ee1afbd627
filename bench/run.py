"""Runs inlay beside its peers and prints a table: make bench [ROWS="job config"].

Each module of bench/rows has a function `rows(folder: Path) -> Iterator[Row]`, which is given an empty folder.
"""

import importlib
import sys
import tempfile
from pathlib import Path

from measure import Cost, Row


def describe(cost: Cost) -> str:
    duration = f"{cost.seconds:.2f} s" if cost.seconds >= 1 else f"{cost.seconds * 1000:.1f} ms"
    return f"{duration}, {cost.megabytes:.0f} MB"


def table_line(row: Row) -> str:
    speed = row.theirs.seconds / row.ours.seconds
    cells = [
        row.work,
        row.peer,
        describe(row.ours),
        describe(row.theirs),
        f"{speed:,.0f}x" if speed >= 100 else f"{speed:.3g}x",
        f"{row.ours.megabytes / row.theirs.megabytes:.2f}",
        f"{row.reach}: {'met' if row.reached else 'MISSED'}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    names = sys.argv[1:] or sorted(path.stem for path in (Path(__file__).parent / "rows").glob("*.py"))
    print("| Work | Peer | inlay | Peer's cost | Speed | Memory | Aim |\n|---|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="inlay-bench-") as folder:
            for row in importlib.import_module(f"rows.{name}").rows(Path(folder)):
                print(table_line(row), flush=True)


if __name__ == "__main__":
    main()
