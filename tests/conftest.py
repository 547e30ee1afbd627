"""Every module of tests/support may define fixtures."""

from collections import Counter
from pathlib import Path

pytest_plugins = [f"support.{path.stem}" for path in sorted((Path(__file__).parent / "support").glob("[a-z]*.py"))]


def pytest_terminal_summary(terminalreporter):
    """Gives each reason for skipping once, since one missing program skips hundreds of tests."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason.removeprefix('Skipped: ')}")
