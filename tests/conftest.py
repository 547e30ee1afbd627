"""Every module of tests/support may define fixtures."""

from pathlib import Path

pytest_plugins = [f"support.{path.stem}" for path in sorted((Path(__file__).parent / "support").glob("[a-z]*.py"))]
