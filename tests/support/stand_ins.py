"""Runs a stand-in, or the real Vault Agent, beside a test."""

import contextlib
import stat
import uuid

import pytest

from support.programs import INLAY, running, wait_until


class Daemon:
    def __init__(self, process, folder, log):
        self.process, self.folder, self.log = process, folder, log

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else None

    def until(self, check, what):
        try:
            return wait_until(check, what)
        except TimeoutError as error:
            raise AssertionError(f"{error}:\n{self.log.read_text()[-4000:]}") from None

    def writes(self, name, content):
        self.until(lambda: self.read(name) == content, f"{content!r} in {name}")

    def logs(self, words):
        self.until(lambda: words in self.log.read_text(), f"{words!r} in the log")

    def files(self, below):
        """The mode and the text of each file."""
        paths = (path for path in (self.folder / below).rglob("*") if path.is_file())
        return {
            str(path.relative_to(self.folder)): (oct(stat.S_IMODE(path.stat().st_mode)), path.read_text())
            for path in paths
        }


@pytest.fixture
def daemon(inlay):
    """Starts inlay, or another `program`, in `folder`."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, program=INLAY, folder=inlay.folder, env=None):
            log = inlay.folder / f"{uuid.uuid4().hex}.log"
            process = stack.enter_context(running([program, *arguments], log, inlay.env | (env or {}), cwd=folder))
            return Daemon(process, folder, log)

        yield start


@pytest.fixture
def own():
    """A name under which no other test writes."""
    return "s" + uuid.uuid4().hex[:8]
