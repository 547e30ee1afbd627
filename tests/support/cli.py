"""Runs inlay as a user would, in a folder and a home of the test's own."""

import dataclasses
import json
import re
import signal
import subprocess

import pytest

from support.programs import INLAY, ROOT, clean_environment, refuse_internal_error

CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}


@dataclasses.dataclass
class Result:
    status: int
    stdout: bytes
    stderr: bytes

    def __post_init__(self):
        refuse_internal_error(self.stderr)

    @property
    def summary(self):
        """That of the first error."""
        return re.search(r"^error: (.*)", self.err, re.MULTILINE)[1]

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.stderr.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.stdout)


class Inlay:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir(exist_ok=True)
        self.env = {"HOME": self.home}

    def __call__(self, *arguments, status=0, stdin=b"", env=None, timeout=180):
        """Checks the exit status. With None for `status`, any will do but that of a crash."""
        process = subprocess.run(
            [INLAY, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=self.folder,
            env=self.environment(env),
            timeout=timeout,
            check=False,
        )
        result = Result(process.returncode, process.stdout, process.stderr)
        is_expected = -result.status not in CRASHES if status is None else result.status == status
        assert is_expected, f"exit {result.status}\n{result.out[-4000:]}\n{result.err[-4000:]}"
        return result

    def environment(self, extra=None):
        return clean_environment(**(self.env | (extra or {})))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


@pytest.fixture
def inlay(tmp_path):
    return Inlay(tmp_path)


def cases(name, **options):
    """The rows of tests/cases/NAME.jsonl."""
    with open(ROOT / "tests/cases" / f"{name}.jsonl", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line, **options) for line in lines]
