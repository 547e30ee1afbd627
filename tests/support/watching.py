"""Runs `inlay watch` beside a test."""

import contextlib
import json
import os
import signal
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

import pytest

from support.programs import INLAY, running, skip, wait_until


class Watcher:
    def __init__(self, process, log, root):
        self.process = process
        self.log = log
        self.root = root

    def events(self, name=None):
        lines = self.log.read_text().split("\n")[:-1]
        assert all(line.startswith("{") for line in lines), "\n".join(lines)
        return [event for event in map(json.loads, lines) if name in (None, event["event"])]

    def until(self, check, what):
        def checked():
            result = check()
            assert result or self.process.poll() is None, f"it ended:\n{self.log.read_text()}"
            return result

        try:
            return wait_until(checked, what)
        except TimeoutError as error:
            raise AssertionError(f"{error}:\n{self.log.read_text()[-4000:]}") from None

    def logs(self, name, words="", times=1):
        """Waits for events of that name with `words` in them, and gives the last."""

        def found():
            return [event for event in self.events(name) if words in json.dumps(event)][times - 1 :]

        return self.until(found, f"{name} {words}")[-1]

    def read(self, name):
        return (self.root / name).read_text()

    def writes(self, name, content):
        self.until(lambda: self.read(name) == content, f"{content!r} in {name}")

    def replaces(self, name, old):
        """Waits for any other content, and gives it."""
        self.until(lambda: self.read(name) != old, f"a change to {name}")
        return self.read(name)

    @property
    def address(self):
        return self.logs("listening")["address"]

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.address}{path}", timeout=60) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name):
        rows = dict(line.split() for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))
        return int(rows[f"inlay_{name}"]) if f"inlay_{name}" in rows else None

    def renews(self):
        """Waits until the lease that ends first has outlived the end that it has now."""
        end = self.metric("next_expiry_timestamp_seconds")
        assert end
        self.until(lambda: time.time() > end + 1, "the lease's first end")
        assert self.metric("next_expiry_timestamp_seconds") > end

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(90) == 0, self.log.read_text()


def connections(pid, port):
    """How many TCP connections a process has to `port`."""
    if os.geteuid() != 0:
        skip("only root can list inlay's descriptors")
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            own.add(str(descriptor.readlink()))
    rows = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    return sum(row[2].endswith(f":{port:04X}") and f"socket:[{row[9]}]" in own for row in rows)


def file_block(name, content, *lines):
    """`content` is an expression."""
    return "\n".join([f'file "/{name}" {{', f"content = {content}", *lines, "}\n"])


@pytest.fixture
def watch(inlay):
    """Starts a watcher with the configuration given, if any, and waits until it is ready."""
    with contextlib.ExitStack() as stack:

        def start(*blocks, flags=(), root="root", ready=True, env=None):
            if blocks:
                inlay.write("inlay.hcl", "".join(blocks))
            log = inlay.folder / f"{uuid.uuid4().hex}.log"
            command = [INLAY, "watch", "-root", root, "-state", f"{root}.state", "-log-format", "json", "-listen", "0"]
            command += ["-gather", "0s", "-poll", "1h", *flags]
            process = stack.enter_context(running(command, log, inlay.env | (env or {}), cwd=inlay.folder))
            watcher = Watcher(process, log, inlay.folder / root)
            if ready:
                watcher.logs("ready")
            return watcher

        yield start
