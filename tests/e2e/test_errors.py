"""Each error and warning reads, in whole, as its case in tests/cases/errors says."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.api import Certificates
from support.bundles import signer
from support.cli import Result
from support.error_cases import error_cases, rewrite, transcript
from support.fake_server import fake_server
from support.keys import age_key, gpg_home
from support.programs import INLAY, ROOT, program, skip
from support.sanitizers import REPORTS

ADDRESSES = ("VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR")


@pytest.fixture(scope="module")
def closed_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    signer(folder)
    (folder / "password").write_text("correct horse\n")
    return folder, {
        "RECIPIENT": age_key(folder / "age.key").recipient,
        "OTHER": age_key(folder / "other.key").recipient,
    }


@pytest.fixture(scope="module")
def keyring():
    with gpg_home() as home:
        yield home.env | {"FINGERPRINT": home.fingerprint, "NAMESAKE": home.new_key("ops.east")}


def answering(replies):
    """Each line is `PATTERN STATUS[,HEADER:VALUE] [BODY]`. The first that is found in `METHOD:/path` answers."""

    def answer(request):
        for line in replies.splitlines():
            pattern, status, body = (*line.split(" ", 2), "")[:3]
            if re.search(pattern, f"{request.method}:{request.path}"):
                status, *headers = status.split(",")
                return int(status), body.encode(), dict(header.split(":") for header in headers)
        return None

    return answer


def provide(need, inlay, request):
    if need == "keys":
        folder, recipients = request.getfixturevalue("keys")
        shutil.copytree(folder, inlay.folder, dirs_exist_ok=True)
        inlay.env |= recipients
    elif need == "gpg":
        variables = request.getfixturevalue("keyring")
        Path(variables["GNUPGHOME"], "gpg.conf").unlink(missing_ok=True)
        inlay.env |= variables
    elif need == "unsanitized":
        if REPORTS.is_dir():
            pytest.skip("a sanitizer changes inlay's memory and libraries")
    elif need == "root":
        if os.geteuid() != 0:
            skip("this case needs root")
    elif need != "tls":
        inlay.env["PATH"] += f":{Path(program(need)).parent}"
        if need in ("vault", "consul", "nomad"):
            inlay.env |= request.getfixturevalue(need).env


def run_script(inlay, script):
    """The script has a session of its own: it finds no terminal, and a timeout ends all that it started."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    options = {"cwd": inlay.folder, "env": inlay.environment(), "umask": 0o022, "start_new_session": True}
    with subprocess.Popen(["bash", "-c", script], **streams, **options) as process:
        try:
            _, stderr = process.communicate(timeout=120)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return Result(process.returncode, b"", stderr)


@pytest.mark.parametrize("case", error_cases(), ids=lambda case: case.name)
def test_the_whole_text(inlay, case, closed_address, request):
    inlay.env |= dict.fromkeys(ADDRESSES, closed_address) | {
        "VAULT_MAX_RETRIES": 0,
        "PATH": f"{INLAY.parent}:/usr/bin:/bin",
        "BASH_ENV": ROOT / "tests/support/error_cases.sh",
        "GIT_CEILING_DIRECTORIES": inlay.folder.parent,
        "GIT_CONFIG_NOSYSTEM": 1,
        "XDG_STATE_HOME": inlay.home / "state",
    }
    for need in case.needs:
        provide(need, inlay, request)
    for name, text in case.files.items():
        inlay.write(name, text)

    with contextlib.ExitStack() as stack:
        if replies := case.files.get("replies"):
            faked = [name for name in ADDRESSES if inlay.env[name] != closed_address] or ADDRESSES
            certificates = Certificates(inlay.home) if "tls" in case.needs else None
            server = stack.enter_context(fake_server(answering(replies), inlay.env[faked[0]], certificates))
            inlay.env |= dict.fromkeys(faked, server.address)
        result = run_script(inlay, case.script)

    got = case.with_wildcards(transcript(result, inlay.folder))
    assert result.err, f"this case prints nothing:\n{case.given}"
    if request.config.getoption("rewrite") and got != case.expected:
        rewrite(case, got)
    assert got == case.expected, case.given
