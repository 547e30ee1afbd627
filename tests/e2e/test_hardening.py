"""What a crash, another process of the same user, or a copy of inlay's memory gives away."""

import base64
import hashlib
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from support.keys import run_peer
from support.managed import file_block
from support.programs import INLAY, ROOT, clean_environment, wait_until
from support.sanitizers import unsanitized

CORE_BYTES = 64 << 20
NOBODY = 65534

pytestmark = unsanitized


def with_core_limit(inlay, *command):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if 0 <= hard < CORE_BYTES:
        pytest.skip("this system allows no core dumps")
    return subprocess.Popen(
        ["prlimit", f"--core={CORE_BYTES}:", *command], cwd=inlay.folder, env=inlay.environment(), stdin=subprocess.PIPE
    )


def dumps_core(inlay, *command):
    """Aborts the command once it has made the file `ready`. The status tells, wherever the system sends dumps."""
    ready = inlay.folder / "ready"
    with with_core_limit(inlay, *command) as process:
        wait_until(ready.exists, "the program to start")
        os.kill(process.pid, signal.SIGABRT)
        ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    ready.unlink()
    assert ended.si_status == signal.SIGABRT
    return ended.si_code == os.CLD_DUMPED


def test_a_crash_leaves_no_core_dump(inlay):
    wait = ["sh", "-c", "touch ready; read _"]
    if not dumps_core(inlay, *wait):
        pytest.skip("this system writes no core dumps")
    inlay.write("inlay.hcl", file_block("ready", content=""))
    assert not dumps_core(inlay, INLAY, "watch", "-state", "state")
    assert not dumps_core(inlay, INLAY, "exec", "-export-file", 'F=sensitive("hunter2")', "--", *wait)


def test_programs_keep_the_callers_core_limit(inlay, secret, editor):
    record = "grep 'core file' /proc/self/limits >> limits"
    inlay.write("inlay.hcl", file_block("made", content="", on_change=["sh", "-c", record]))
    editor(record)
    secret.make("a.yml", "a: 1\n", "age")
    for arguments in (
        ["exec", "-export-file", "F=1", "--", "sh", "-c", record],
        ["apply"],
        ["secret", "edit", "a.yml"],
    ):
        with with_core_limit(inlay, INLAY, *arguments) as process:
            assert process.wait() == 0
    assert [int(line.split()[4]) for line in (inlay.folder / "limits").read_text().splitlines()] == [CORE_BYTES] * 3


@pytest.fixture(scope="module")
def unprivileged():
    """Runs a shell script, with `inlay` on its PATH, as a user who is not root."""
    with tempfile.TemporaryDirectory(prefix="unprivileged-") as folder:
        shutil.copy(INLAY, f"{folder}/inlay")
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            os.chown(folder, NOBODY, NOBODY)

        def run(script, **variables):
            env = clean_environment(HOME=folder, PATH=f"{folder}:/usr/bin:/bin", **variables)
            result = subprocess.run(
                ["bash", "-ec", script], cwd=folder, env=env, capture_output=True, timeout=180, check=False, **user
            )
            assert result.returncode == 0, result.stderr
            return result.stdout

        yield run


def test_an_unprivileged_program_and_its_children_open_files_in_memory(unprivileged):
    reader = """cat "$A"; setsid env -i cat "$B"; cat "${ANSIBLE_VAULT_IDENTITY_LIST#*@}" """
    flags = """-export-file 'A="one "' -export-file 'B="two "' -vault-id p@<(echo three) -pass-key p"""
    assert unprivileged(f"inlay exec -mask=false {flags} -- sh -c '{reader}'") == b"one two three"


def test_an_unprivileged_user_writes_files_and_reads_descriptors(unprivileged):
    script = "echo a | inlay render /dev/stdin -out out; inlay render <(echo b) -out /dev/fd/3 3>>out; cat out"
    assert unprivileged(script) == b"a\nb\n"


def test_a_program_cannot_read_inlays_memory_or_credentials(unprivileged):
    look = """
        for entry in environ mem fd/0; do (: < /proc/$PPID/$entry) 2>/dev/null && echo "open: $entry"; done
        holder=${F%/fd/*}
        cat $holder/environ
        grep rw-p $holder/maps | while IFS='- ' read begin end _; do
          dd if=$holder/mem bs=4096 skip=$((0x$begin / 4096)) count=$(((0x$end - 0x$begin) / 4096)) 2>/dev/null
        done"""
    unprivileged("echo value-of-the-file > value")
    seen = unprivileged(
        """inlay exec -mask=false -export-file 'F=sensitive(file("value"))' -- sh -c "$LOOK" public-argument""",
        LOOK=look,
        VAULT_TOKEN="token-of-inlay",
    )
    assert not seen.startswith(b"open")
    assert b"public-argument" in seen or Path("/proc/sys/kernel/yama").exists()  # Yama closes the holder's memory too.
    assert b"token-of-inlay" not in seen
    assert b"value-of-the-file" not in seen


def test_files_in_memory_end_when_inlay_is_killed(inlay):
    script = 'echo "$F" > path; kill -KILL $PPID'
    inlay("exec", "-export-file", "F=1", "--", "sh", "-c", script, status=-signal.SIGKILL)
    path = (inlay.folder / "path").read_text().strip()
    assert path.startswith("/proc/")
    wait_until(lambda: not os.path.exists(path), "the file to go")


@pytest.fixture(scope="module")
def image_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("image") / "image.so"
    source = ROOT / "tests/support/memory_image.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wl,-z,now", "-o", library, source], check=True)
    return library


@pytest.fixture
def memory_of(inlay, image_library):
    def run(*arguments):
        image = inlay.folder / "image"
        image.unlink(missing_ok=True)
        inlay(*arguments, env={"LD_PRELOAD": image_library, "MEMORY_IMAGE": image})
        return image.read_bytes()

    return run


def bech32_bytes(text):
    bits = "".join(f"{'qpzry9x8gf2tvdw0s3jn54khce6mua7l'.index(c):05b}" for c in text.lower().rpartition("1")[2][:-6])
    return int(bits[:256], 2).to_bytes(32, "big")


def vault_keys(path, password):
    salt = bytes.fromhex(bytes.fromhex("".join(path.read_text().split()[1:])).split()[0].decode())
    derived = hashlib.pbkdf2_hmac("sha256", password, salt, 10000, 64)
    return {"password": password, "cipher key": derived[:32], "MAC key": derived[32:]}


def age_keys_of(identity):
    text = identity.read_text().split()[-1]
    return {"identity": text.encode()[16:], "scalar": bech32_bytes(text)[1:-1]}


@pytest.fixture(params=["ansible-vault", "short password", "password program", "age", "ssh", "sops", "gpg"])
def keys(request, inlay, secret, age_keys):
    """Makes the encrypted file `a.yml`. Gives the flags that open it, and the keys involved by name."""
    identity, text, flags = age_keys[0].identity, "a: the-plaintext-of-the-file\n", []
    if request.param == "age":
        secret.make("a.yml", text, "age")
        return flags, age_keys_of(identity)
    if request.param == "sops":
        wrapped = yaml.safe_load(secret.make("a.yml", text, "sops").read_text())["sops"]["age"][0]["enc"]
        return flags, age_keys_of(identity) | {"data key": run_peer("age", "-d", "-i", identity, stdin=wrapped)}
    if request.param == "ssh":
        run_peer("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", inlay.folder / "id")
        inlay.write("a.yml", run_peer("age", "-R", inlay.folder / "id.pub", stdin=text))
        lines = (inlay.folder / "id").read_bytes().splitlines()[1:-1]
        seed = base64.b64decode(b"".join(lines))[161:193]
        return ["-identity", "id"], {"text": lines[3], "seed": seed, "scalar": hashlib.sha512(seed).digest()[1:31]}
    password = b"Xq7-short" if request.param == "short password" else b"a-password-that-needs-the-heap-Zk3"
    inlay.write("password", password + b"\n")
    if request.param == "gpg":
        flags = ["-passphrase-file", "password"]
        secret("encrypt", "-format", "gpg", *flags, "-out", "a.yml", stdin=text)
        return flags, {"passphrase": password}
    found = vault_keys(secret.make("a.yml", text, "ansible-vault"), password)
    if request.param == "password program":
        inlay.write("password", b"#!/bin/sh\necho " + password).chmod(0o755)
    return flags, found


def found_in(memory, keys):
    """malloc overwrites the first 16 bytes of a freed block, so each end of a key is looked for."""
    return [name for name, key in keys.items() if key[:14] in memory or key[-14:] in memory]


def test_no_key_is_left_in_memory_after_its_use(memory_of, keys):
    flags, material = keys
    running = memory_of("exec", *flags, "-env-from", "a.yml", "--", "true")
    assert b"the-plaintext-of-the-file" in running
    assert found_in(running, material) == []
    assert found_in(memory_of("secret", "decrypt", *flags, "a.yml"), material) == []
