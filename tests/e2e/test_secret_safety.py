"""Nothing is lost by a fault, and nothing shows of data that does not verify."""

import fcntl
import os
import random
import stat
import subprocess

import pytest

from support.keys import FORMATS, run_killed_at
from support.programs import INLAY, skip, wait_until

PLAINTEXT = b"hunter2 " * 400_000


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def wait_for_names(folder, names):
    wait_until(lambda: names_in(folder) == names, "the staged file to go")


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("fault", ["cut", "changed byte"])
def test_damaged_data_gives_no_plaintext_at_all(inlay, secret, format_name, fault):
    path = secret.make("files/x", PLAINTEXT, format_name)
    data = bytearray(path.read_bytes())
    late = len(data) - 5000
    if fault == "cut":
        del data[late:]
    else:
        data[late] = ord("2") if data[late] != ord("2") else ord("3")
    path.write_bytes(data)

    for flags in (["files/x"], ["-out", "files/out", "files/x"], ["-in-place", "files/x"]):
        result = secret("decrypt", *flags, status=1)
        assert "files/x" in result.err
        assert "hunter2" not in result.out + result.err
    assert secret("decrypt", stdin=bytes(data), status=1).stdout == b""
    assert names_in(path.parent) == ["x"]
    assert path.read_bytes() == data


def test_an_age_file_cut_between_two_chunks_is_refused(secret):
    path = secret.make("x", bytes(3 << 16), "age")
    path.write_bytes(path.read_bytes()[: -(65536 + 16)])
    assert secret("decrypt", "x", status=1).stdout == b""


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_changed_byte_anywhere_gives_an_error_or_the_same_plaintext(secret, format_name):
    path = secret.make("x.yaml", "a: hunter2\nb: [1, true]\n", format_name)
    good, chance = path.read_bytes(), random.Random(1)
    for place in chance.sample(range(len(good)), 40):
        path.write_bytes(good[:place] + bytes([good[place] ^ 1 << chance.randrange(8)]) + good[place + 1 :])
        result = secret("decrypt", "x.yaml", status=None)
        assert (result.status, result.out) in ((1, ""), (0, "a: hunter2\nb: [1, true]\n")), place


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_wrong_key_names_the_file_and_the_keys_tried(inlay, secret, age_keys, format_name):
    path = secret.make("x.yml", "a: b\n", format_name)
    before = path.read_bytes()
    inlay.write("wrong", "mistyped")
    inlay.write("home/empty/gpg.conf", "no-autostart\n")
    inlay.env |= {
        "ANSIBLE_VAULT_PASSWORD_FILE": "wrong",
        "SOPS_AGE_KEY_FILE": age_keys[1].identity,
        "GNUPGHOME": inlay.home / "empty",
    }
    tried = {"ansible-vault": "tried wrong", "gpg": "home/empty"}.get(format_name, f"tried {age_keys[1].identity}")
    for command in (["decrypt"], ["rekey", "-format", "age", "-recipient", age_keys[2].recipient]):
        error = secret(*command, "x.yml", status=1).err
        assert "x.yml" in error
        assert tried in error
        assert "mistyped" not in error
    assert path.read_bytes() == before


def test_a_write_keeps_mode_owner_and_links(inlay, secret):
    path = inlay.write("real/x", "hunter2")
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    (inlay.folder / "link").symlink_to("real/x")
    before = path.stat()

    secret("encrypt", "-in-place", "link")
    assert (inlay.folder / "link").is_symlink()
    assert path.read_text().startswith("$ANSIBLE_VAULT")
    os.link(path, inlay.folder / "real/hard")
    secret("decrypt", "-in-place", "link")
    assert (inlay.folder / "real/hard").read_text() == "hunter2"
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert names_in(path.parent) == ["hard", "x"]


def test_new_plaintext_is_private(inlay, secret):
    secret.make("x", "hunter2", "age")
    secret("decrypt", "-out", "plain", "x")
    assert stat.S_IMODE((inlay.folder / "plain").stat().st_mode) == 0o600


@pytest.mark.parametrize("plaintext", [b"hunter2", PLAINTEXT], ids=["held", "streamed"])
def test_plaintext_never_goes_unasked_into_a_file_that_all_may_read(inlay, secret, plaintext):
    def mode_after(path, mode, *flags, status=0):
        path.chmod(mode)
        result = secret("decrypt", *flags, "x", status=status)
        assert (path.read_bytes() == plaintext) == (status == 0)
        assert status == 0 or "-mode" in result.err
        return stat.S_IMODE(path.stat().st_mode)

    secret.make("x", plaintext, "age")
    out = inlay.write("out", "old")
    assert mode_after(out, 0o644, "-out", "out", status=1) == 0o644
    assert mode_after(out, 0o640, "-out", "out") == 0o640
    assert mode_after(out, 0o644, "-out", "out", "-mode", "0660") == 0o660
    assert mode_after(secret.make("x", plaintext, "age"), 0o644, "-in-place") == 0o600
    assert mode_after(secret.make("x", plaintext, "age"), 0o644, "-in-place", "-mode", "0644") == 0o644


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_full_file_system_leaves_the_file_whole(inlay, secret, format_name):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        skip("this system allows no mount namespace")
    inlay.write("first.yml", "a: hunter2\n")
    script = """
        mkdir disk && mount -t tmpfs -o size=64k none disk && cp first.yml disk/plain.yml || exit 9
        "$@" -out disk/x.yml first.yml && cp disk/x.yml encrypted || exit 9
        cat /dev/zero > disk/filler
        "$@" -in-place disk/plain.yml && exit 1
        echo new | "$1" secret set disk/x.yml a && exit 2
        "$1" secret decrypt -in-place disk/x.yml && exit 3
        cmp first.yml disk/plain.yml && cmp encrypted disk/x.yml && ls -A disk
    """
    command = [*namespace, "sh", "-c", script, "sh", INLAY, "secret", "encrypt", *secret.keys[format_name]]
    result = subprocess.run(
        command, cwd=inlay.folder, env=inlay.environment(), capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout.split()) == (0, ["filler", "plain.yml", "x.yml"]), result.stderr
    assert result.stderr.count("No space left") == 4


@pytest.mark.parametrize("command", ["encrypt", "decrypt"])
def test_a_kill_at_each_step_leaves_the_old_file_or_the_new(inlay, secret, command):
    steps = [("fchown", 1), ("fchmod", 1), ("write", 1), ("fsync", 1), ("linkat", 1), ("/^rename", 1), ("fsync", 2)]
    for number, (call, turn) in enumerate(steps):
        name = f"step{number}/x"
        path = inlay.write(name, "hunter2") if command == "encrypt" else secret.make(name, "hunter2", "ansible-vault")
        before = path.read_bytes()
        assert run_killed_at(inlay, call, turn, "secret", command, "-in-place", name)

        assert (path.read_bytes() != before) == (number == len(steps) - 1)
        assert path.read_text() == "hunter2" or secret("decrypt", name).out == "hunter2"
        wait_for_names(path.parent, ["x"])


@pytest.mark.parametrize("call", ["/^rename", "sendfile", "ftruncate", "/^unlink"])
def test_a_kill_leaves_a_file_with_hard_links_whole(inlay, secret, call):
    path = secret.make("files/x", "hunter2", "ansible-vault")
    os.link(path, path.parent / "hard")
    expected = path.read_bytes() if "rename" in call else b"hunter2"
    assert run_killed_at(inlay, call, 1, "secret", "decrypt", "-in-place", "files/x")
    wait_for_names(path.parent, ["hard", "x"])
    assert (path.parent / "hard").read_bytes() == path.read_bytes() == expected


def test_the_next_write_removes_what_a_crash_left_and_nothing_else(inlay, secret):
    path = inlay.write("files/x", "hunter2")
    whole = inlay.write("files/.inlay-x~0123456789abcdef.whole", "hunter2")
    leftover = inlay.write("files/.inlay-x~", "hunter2")
    with leftover.open() as another_writers:
        fcntl.flock(another_writers, fcntl.LOCK_EX)
        secret("encrypt", "-in-place", path)
        assert names_in(path.parent) == [leftover.name, whole.name, "x"]
    secret("decrypt", "-in-place", path)
    assert names_in(path.parent) == [whole.name, "x"]
