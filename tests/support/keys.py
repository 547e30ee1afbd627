"""Keys for the four encrypted formats, and the real programs that use them."""

import contextlib
import dataclasses
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.programs import INLAY, clean_environment, program, refuse_internal_error
from support.sanitizers import UNDER_A_TRACER


def run_peer(name, *arguments, stdin=b"", env=None, cwd=None):
    """The output of age, sops, ansible-vault or the like, which must succeed."""
    path = name if name in ("gpg", "gpgconf", "ssh-keygen", "git") else program(name)
    result = subprocess.run(
        [path, *map(str, arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        cwd=cwd,
        env=clean_environment(**({"SOPS_DISABLE_VERSION_CHECK": "1"} | (env or {}))),
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


@dataclasses.dataclass
class AgeKey:
    identity: Path
    recipient: str


def age_key(path, *options):
    run_peer("age-keygen", *options, "-o", path)
    return AgeKey(path, run_peer("age-keygen", "-y", path).decode().strip())


def ssh_key(path, *options, passphrase=""):
    run_peer("ssh-keygen", "-q", *options, "-N", passphrase, "-f", path)
    return AgeKey(path, Path(f"{path}.pub").read_text().strip())


class Gpg:
    def __init__(self, home):
        self.home = home
        self.env = {"GNUPGHOME": str(home)}

    def __call__(self, *arguments, stdin=b""):
        return run_peer("gpg", "--batch", "--pinentry-mode=loopback", *arguments, stdin=stdin, env=self.env)

    def new_key(self, name, passphrase=""):
        """The fingerprint of a new Curve25519 key."""
        self("--passphrase", passphrase, "--quick-generate-key", f"{name}@example.com", "future-default")
        listing = self("--with-colons", "--list-keys", f"<{name}@example.com>").decode()
        return next(line.split(":")[9] for line in listing.splitlines() if line.startswith("fpr:"))

    def encrypt(self, plaintext, *options):
        return self("--encrypt", "--recipient", self.fingerprint, *options, stdin=plaintext)


@contextlib.contextmanager
def gpg_home():
    """A home folder with one key, `.fingerprint`, and an agent of its own."""
    # Not under pytest's folder: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="gpg-") as name:
        gpg = Gpg(Path(name))
        (gpg.home / "gpg-agent.conf").write_text("disable-scdaemon\ns2k-count 65536\n")
        try:
            gpg.fingerprint = gpg.new_key("ops")
            yield gpg
        finally:
            run_peer("gpgconf", "--kill", "gpg-agent", env=gpg.env)


@pytest.fixture(scope="session")
def gpg():
    with gpg_home() as home:
        yield home


@pytest.fixture(scope="session")
def age_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("age")
    return [age_key(folder / f"key{number}") for number in range(3)]


@pytest.fixture
def secret(inlay, age_keys, gpg):
    return secret_commands(inlay, age_keys, gpg)


def secret_commands(inlay, age_keys, gpg):
    """Runs `inlay secret` with a key of each format at hand. `.keys[FORMAT]` are the flags that encrypt to it."""
    inlay.write("password", "correct horse\n")
    inlay.env |= gpg.env | {"ANSIBLE_VAULT_PASSWORD_FILE": "password", "SOPS_AGE_KEY_FILE": age_keys[0].identity}

    def call(*arguments, **options):
        return inlay("secret", *arguments, **options)

    def make(name, text, format_name, *flags):
        path = inlay.write(name, text)
        call("encrypt", "-in-place", *call.keys[format_name], *flags, name)
        return path

    def inline(key, value, format_name="ansible-vault", *flags):
        return call("encrypt", "-name", key, *call.keys[format_name], *flags, stdin=value).out

    call.make, call.inline = make, inline
    call.keys = {
        "ansible-vault": ["-format", "ansible-vault"],
        "gpg": ["-format", "gpg", "-recipient", gpg.fingerprint],
        "age": ["-format", "age", "-recipient", age_keys[0].recipient],
        "sops": ["-format", "sops", "-recipient", age_keys[0].recipient],
    }
    return call


@pytest.fixture
def on_terminal(inlay):
    """Runs `inlay secret` on a terminal, types each answer once its question shows, and gives all that was shown."""

    def call(*arguments, answers=(), env=None, status=0, start=(INLAY, "secret")):
        ours, theirs = pty.openpty()
        command = ["setsid", "--ctty", "--wait", *start, *map(str, arguments)]
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        process = subprocess.Popen(command, cwd=inlay.folder, env=inlay.environment(env), **streams)
        os.close(theirs)
        shown, seen, waiting = "", 0, list(answers)
        with contextlib.suppress(OSError):
            while select.select([ours], [], [], 120)[0]:
                shown += os.read(ours, 4096).decode(errors="replace")
                if waiting and waiting[0][0] in shown[seen:]:
                    os.write(ours, waiting.pop(0)[1].encode() + b"\n")
                    seen = len(shown)
        os.close(ours)
        refuse_internal_error(re.sub(r"\x1b\[\d+m", "", shown).encode())
        assert (process.wait(20), waiting) == (status, []), shown
        return shown

    return call


@pytest.fixture
def editor(inlay):
    """Makes $EDITOR a shell script, whose `$1` is the file."""

    def use(script):
        path = inlay.write("home/editor", f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        inlay.env["EDITOR"] = path

    return use


def run_killed_at(inlay, system_call, turn, *arguments):
    """Whether inlay got as far as that system call, where SIGKILL ends it before the call is made."""
    fault = f"inject={system_call}:signal=KILL:when={turn}"
    command = ["strace", "-o", os.devnull, "-e", f"trace={system_call}", "-e", fault, INLAY, *arguments]
    env = inlay.environment(UNDER_A_TRACER)
    return subprocess.run(command, cwd=inlay.folder, env=env, check=False).returncode == -signal.SIGKILL


FORMATS = ["ansible-vault", "gpg", "age", "sops"]
NO_KEYS = {"SOPS_AGE_KEY_FILE": "", "ANSIBLE_VAULT_PASSWORD_FILE": "", "GNUPGHOME": "/nonexistent"}


def changed_lines(before, after):
    """The lines that only `before` has, and those that only `after` has."""
    old, new = before.splitlines(), after.splitlines()
    return [line for line in old if line not in new], [line for line in new if line not in old]
