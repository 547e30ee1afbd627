"""Runs inlay, and searches all that it leaves for secrets."""

import base64
import json
import os
import stat
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import pytest

from support.cli import Result
from support.programs import INLAY, ROOT


def base64_forms(secret, encode):
    """The characters that only the secret decides, at each of the three places where it can start."""
    for offset in range(3):
        yield encode(b"\0" * offset + secret)[(offset * 8 + 5) // 6 : (offset + len(secret)) * 8 // 6]


class Detector:
    """Ignores case, and line breaks such as those of armor."""

    def __init__(self, *secrets):
        self.forms = {}
        self.add(*secrets)

    def add(self, *secrets):
        for text in secrets:
            secret = text.encode()
            forms = [
                ("plain", secret),
                ("hex", secret.hex().encode()),
                *(("JSON", json.dumps(text, ensure_ascii=only)[1:-1].encode()) for only in (True, False)),
                ("JSON", "".join(f"\\u{ord(c):04x}" for c in text).encode()),
                *(("URL", urllib.parse.quote(text, safe).encode()) for safe in ("", "/")),
                ("URL", urllib.parse.quote_plus(text).encode()),
                ("URL", b"%" + secret.hex("%").encode()),
                *(("base64", form) for form in base64_forms(secret, base64.b64encode)),
                *(("base64", form) for form in base64_forms(secret, base64.urlsafe_b64encode)),
            ]
            for encoding, form in forms:
                self.forms.setdefault(self.folded(form), f"{text!r} ({encoding})")

    @staticmethod
    def folded(content):
        return b"".join(content.lower().split())

    def find(self, content):
        """Names a secret that is in `content`, if any is."""
        content = self.folded(content.encode() if isinstance(content, str) else content)
        return next((name for form, name in self.forms.items() if form in content), None)


class Audit:
    """Stands in for the `inlay` fixture. It searches both streams, the arguments of children, and each file that a run
    made or changed in its folder, its home or its temporary folders."""

    def __init__(self, inlay, memory_folder, spawn_library):
        self.inlay = inlay
        self.detector = Detector()
        self.commands = []
        self.programs = set()
        self.folders = [inlay.folder, memory_folder]
        self.spawn_log = memory_folder / "arguments"
        (inlay.folder / "tmp").mkdir()
        inlay.env |= {
            "TMPDIR": inlay.folder / "tmp",
            "XDG_RUNTIME_DIR": memory_folder,
            "XDG_STATE_HOME": inlay.home / "state",
        }
        self.spying = {"LD_PRELOAD": spawn_library, "SPAWN_LOG": self.spawn_log}

    def __call__(self, *arguments, status=0, gives=None, stdin=b"", env=None):
        """`gives` is where the secret is asked for, and must arrive: "stdout", or a path."""
        before = self.files()
        result = self.inlay(*arguments, status=status, stdin=stdin, env=self.spying | (env or {}))
        return self.review(arguments, result, before, gives)

    def watch(self, *arguments, until, gives=None, env=None):
        """Runs `inlay watch` up to the first line of its log that holds `until`."""
        before = self.files()
        options = {"cwd": self.inlay.folder, "env": self.inlay.environment(self.spying | (env or {}))}
        log = b""
        command = ["watch", *arguments]
        with tempfile.TemporaryFile() as out:
            with subprocess.Popen([INLAY, *command], stdout=out, stderr=subprocess.PIPE, **options) as process:
                try:
                    for line in process.stderr:
                        log += line
                        if any(word in line for word in (b"error", b"every file")):
                            process.terminate()
                            break
                    log += process.stderr.read()
                finally:
                    process.terminate()
            out.seek(0)
            assert until.encode() in log, log
            return self.review(command, Result(process.returncode, out.read(), log), before, gives)

    def files(self):
        paths = (f"{at}/{name}" for folder in self.folders for at, _, names in os.walk(folder) for name in names)
        statuses = ((path, os.lstat(path)) for path in paths)
        return {path: (status.st_ino, status.st_mtime_ns) for path, status in statuses if stat.S_ISREG(status.st_mode)}

    def review(self, arguments, result, before, gives):
        command = " ".join(map(str, arguments))
        self.commands.append(command)
        places = {"stdout": result.stdout, "stderr": result.stderr}
        for path, version in self.files().items():
            if version != before.get(path):
                places[path.removeprefix(f"{self.inlay.folder}/")] = Path(path).read_bytes()
        if self.spawn_log.exists():
            self.programs |= {Path(line.split()[0]).name for line in self.spawn_log.read_text().splitlines() if line}
            self.spawn_log.unlink()
        if gives:
            assert self.detector.find(places.pop(gives)), f"{command}: no secret reached {gives}"
        for place, content in places.items():
            self.search(f"{place} of `inlay {command}`", content)
        return result

    def search(self, place, content):
        found = self.detector.find(content)
        assert not found, f"{found} is in {place}:\n{content[:1500]}"

    def ran(self, command):
        return any(f"{run} ".startswith(f"{command} ") for run in self.commands)


@pytest.fixture(scope="session")
def spawn_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("spawn") / "spawn_log.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/spawn_log.c"], check=True)
    return library


@pytest.fixture
def audit(inlay, spawn_library):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory_folder:
        yield Audit(inlay, Path(memory_folder), spawn_library)
