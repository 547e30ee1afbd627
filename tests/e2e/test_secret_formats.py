"""Each format, in both directions against the real program."""

import hashlib
import os
import random
import subprocess
import zlib
from pathlib import Path

import pytest

from support.keys import FORMATS, age_key, gpg_home, run_peer, ssh_key
from support.programs import INLAY, ROOT, program
from support.sanitizers import unsanitized

CHUNK = 64 << 10
ALL_BYTES = bytes(range(256))
SAMPLES = {"text": b"line one\r\nline two\n", "empty": b"", "all-bytes": ALL_BYTES, "one-block": b"16 bytes exactly"}


def noise(size):
    return random.Random(size).randbytes(size)


def with_age_on_path():
    return {"PATH": f"{Path(program('age')).parent}:{os.environ['PATH']}"}


def test_ansible_vault_files_open_in_both_directions(inlay, secret):
    for name, plaintext in SAMPLES.items():
        inlay.write(f"theirs-{name}", plaintext)
        secret.make(f"ours-{name}", plaintext, "ansible-vault")
    for action, side in (("encrypt", "theirs"), ("decrypt", "ours")):
        run_peer("ansible-vault", action, *(f"{side}-{name}" for name in SAMPLES), cwd=inlay.folder, env=inlay.env)

    for name, plaintext in SAMPLES.items():
        assert secret("decrypt", f"theirs-{name}").stdout == plaintext
        assert (inlay.folder / f"ours-{name}").read_bytes() == plaintext


def test_a_configured_salt_and_a_vault_id_give_ansibles_own_bytes(inlay, secret):
    env = {"ANSIBLE_VAULT_ENCRYPT_SALT": "pepper", "ANSIBLE_VAULT_PASSWORD_FILE": ""}
    flags = ["--vault-id", "dev@password", "--vault-id", "prod@other", "--encrypt-vault-id", "prod", "--output", "-"]
    inlay.write("other", "battery staple")
    inlay.write("plain", ALL_BYTES)
    theirs = run_peer(
        "ansible-vault", "encrypt", *flags, "plain", cwd=inlay.folder, env={"ANSIBLE_VAULT_ENCRYPT_SALT": "pepper"}
    )

    assert secret("encrypt", *flags, "plain", env=env).stdout == theirs
    assert theirs.startswith(b"$ANSIBLE_VAULT;1.2;AES256;prod\n")


@pytest.mark.parametrize("armor", [[], ["--armor"]], ids=["binary", "armored"])
@pytest.mark.parametrize("plaintext", SAMPLES.values(), ids=SAMPLES)
def test_openpgp_messages_open_in_both_directions(secret, gpg, plaintext, armor):
    assert secret("decrypt", stdin=gpg.encrypt(plaintext, *armor)).stdout == plaintext
    ours = secret("encrypt", "-recipient", "ops@example.com", *armor, stdin=plaintext).stdout
    assert ours.startswith(b"-----BEGIN PGP MESSAGE") == bool(armor)
    assert gpg("--decrypt", stdin=ours) == plaintext


def test_an_openpgp_passphrase_works_in_both_directions(inlay, secret, gpg):
    inlay.write("phrase", "open sesame\r\n")
    theirs = gpg("--passphrase", "open sesame", "--symmetric", stdin=b"x\n")
    assert secret("decrypt", "-passphrase-file", "phrase", stdin=theirs).stdout == b"x\n"
    assert "tried password" in secret("decrypt", "-passphrase-file", "password", stdin=theirs, status=1).err
    ours = secret("encrypt", "-format", "gpg", "-passphrase-file", "phrase", stdin="y").stdout
    assert gpg("--no-symkey-cache", "--passphrase", "open sesame", "--decrypt", stdin=ours) == b"y"


def test_gpg_homedir_chooses_the_keys_and_an_unknown_signer_is_no_fault(inlay, secret, gpg):
    with gpg_home() as other:
        locked = other.new_key("locked", "open sesame")
        message = other("--encrypt", "--recipient", locked, stdin=b"theirs")
        inlay.write("phrase", "open sesame")
        assert "no key opens" in secret("decrypt", stdin=message, status=1).err
        flags = ["-gpg-homedir", other.home, "-passphrase-file", "phrase"]
        assert secret("decrypt", *flags, stdin=message).out == "theirs"

        other("--import", stdin=gpg("--export", gpg.fingerprint))
        signed = other("--trust-model=always", "--sign", "--encrypt", "--recipient", gpg.fingerprint, stdin=b"signed")
        assert secret("decrypt", stdin=signed).out == "signed"


def test_an_openpgp_message_that_is_not_encrypted_is_refused(secret, gpg):
    stored = gpg("--armor", "--store", stdin=b"anyone could write this")
    assert "not encrypted" in secret("decrypt", stdin=stored, status=1).err
    appended = gpg.encrypt(b"real") + gpg("--store", stdin=b"forged")
    assert secret("decrypt", stdin=appended, status=1).stdout == b""


@pytest.mark.parametrize("armor", [[], ["--armor"]], ids=["binary", "armored"])
@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 32 * CHUNK, 32 * CHUNK + 1])
def test_age_files_open_in_both_directions(secret, age_keys, size, armor):
    key, plaintext = age_keys[0], noise(size)
    theirs = run_peer("age", "-r", age_keys[1].recipient, "-r", key.recipient, *armor, stdin=plaintext)
    assert secret("decrypt", stdin=theirs).stdout == plaintext
    ours = secret("encrypt", "-recipient", key.recipient, *armor, stdin=plaintext).stdout
    assert run_peer("age", "-d", "-i", key.identity, stdin=ours) == plaintext


@pytest.mark.parametrize(
    "options", ["-t ed25519", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM", "-t rsa -b 2048 -m PKCS8"]
)
def test_ssh_keys_work_in_both_directions(inlay, secret, options):
    key = ssh_key(inlay.folder / "id", *options.split())
    theirs = run_peer("age", "-r", key.recipient, stdin=ALL_BYTES)
    assert secret("decrypt", "-identity", "id", stdin=theirs).stdout == ALL_BYTES
    ours = secret("encrypt", "-recipients-file", "id.pub", stdin=ALL_BYTES).stdout
    assert run_peer("age", "-d", "-i", key.identity, stdin=ours) == ALL_BYTES


def test_a_recipients_file_names_an_openpgp_key_as_gpg_does(inlay, secret, gpg):
    for line in (gpg.fingerprint, f"0x{gpg.fingerprint[-16:].lower()}", "OPS@example.com", "<ops@example.com>"):
        inlay.write("recipients", f"{line}\n")
        assert gpg("--decrypt", stdin=secret("encrypt", "-recipients-file", "recipients", stdin="x").stdout) == b"x"
    inlay.write("recipients", f"{gpg.fingerprint}\nnobody@example.com\n")
    error = secret("encrypt", "-recipients-file", "recipients", stdin="x", status=1).err
    assert "imported" in error
    assert "recipients:2" in error
    inlay.write("recipients", f"# Ops.\r{gpg.fingerprint}\r")
    assert "CR alone" in secret("encrypt", "-recipients-file", "recipients", stdin="x", status=1).err


def test_a_recipients_file_may_name_a_gpg_group_or_a_user_id_with_a_colon(inlay, secret):
    with gpg_home() as gpg:
        gpg("--passphrase", "", "--quick-generate-key", "Ops (prod: eu) <eu@example.com>", "future-default")
        (gpg.home / "gpg.conf").write_text(f"group team@example.com = {gpg.fingerprint}\n")
        for line in ("team@example.com", "Ops (prod: eu)"):
            inlay.write("recipients", f"{line}\n")
            encrypted = secret("encrypt", "-recipients-file", "recipients", stdin="x", env=gpg.env).stdout
            assert gpg("--decrypt", stdin=encrypted) == b"x"


def test_an_age_passphrase_works_in_both_directions(inlay, secret, on_terminal):
    asked = ("passphrase", "correct horse")
    secret("encrypt", "-passphrase-file", "password", "-out", "ours.age", stdin="hunter2")
    assert "hunter2" in on_terminal("-d", "ours.age", answers=[asked], start=[program("age")])
    inlay.write("plain", "swordfish")
    answers = [("Enter passphrase", asked[1]), ("Confirm passphrase", asked[1])]
    on_terminal("-p", "-o", "theirs.age", "plain", answers=answers, start=[program("age")])
    assert "swordfish" in on_terminal("decrypt", "theirs.age", answers=[("Passphrase:", asked[1])])


def test_post_quantum_keys_go_to_the_age_program(inlay, secret):
    key = age_key(inlay.folder / "pq", "-pq")
    ours = secret("encrypt", "-recipient", key.recipient, stdin="hunter2", env=with_age_on_path()).stdout
    assert run_peer("age", "-d", "-i", key.identity, stdin=ours) == b"hunter2"
    assert secret("decrypt", "-identity", "pq", stdin=ours, env=with_age_on_path()).out == "hunter2"
    assert "post-quantum" in secret("decrypt", "-identity", "pq", stdin=ours, env={"PATH": "/none"}, status=1).err


def test_a_protected_ssh_key_goes_to_the_age_program_which_asks(inlay, secret, on_terminal):
    key = ssh_key(inlay.folder / "id", "-t", "ed25519", passphrase="open sesame")
    secret("encrypt", "-recipient", key.recipient, "-out", "x.age", stdin="hunter2")
    answers = [("passphrase", "open sesame")]
    assert "hunter2" in on_terminal("decrypt", "-identity", "id", "x.age", answers=answers, env=with_age_on_path())


def test_the_age_vectors_open(inlay, secret):
    folder = ROOT.parent / "shared/cases/age"
    if not folder.is_dir():
        # No package has them, so even CI may lack them.
        pytest.skip("the vectors of C2SP/CCTV are not in ../shared/cases/age")
    vectors = sorted(folder.iterdir())
    assert vectors
    for vector in vectors:
        head, body = vector.read_bytes().split(b"\n\n", 1)
        fields = [line.split(": ", 1) for line in head.decode().splitlines()]
        inlay.write("identity", "\n".join(value for name, value in fields if name == "identity"))
        inlay.write("phrase", dict(fields).get("passphrase", "none"))
        message = zlib.decompress(body) if "compressed" in dict(fields) else body
        flags = ["-identity", "identity", "-passphrase-file", "phrase"]
        plaintext = secret("decrypt", *flags, stdin=message, env=with_age_on_path()).stdout
        assert hashlib.sha256(plaintext).hexdigest() == dict(fields)["payload"], vector.name


@pytest.mark.parametrize("format_name", FORMATS)
def test_100_mb_open_in_both_directions(inlay, secret, gpg, age_keys, format_name):
    plaintext = noise(1_000_003) * 100
    recipient, identity = age_keys[0].recipient, age_keys[0].identity
    encrypt, decrypt = {
        "ansible-vault": ("ansible-vault encrypt --output theirs plain", "ansible-vault decrypt --output back ours"),
        "gpg": (f"gpg -z0 -r {gpg.fingerprint} -o theirs -e plain", "gpg -o back -d ours"),
        "age": (f"age -r {recipient} -o theirs plain", f"age -d -i {identity} -o back ours"),
        "sops": (f"sops encrypt --age {recipient} --output theirs plain", "sops decrypt --output back ours"),
    }[format_name]
    files = [inlay.write("plain", plaintext), *(inlay.folder / name for name in ("ours", "theirs", "back"))]
    try:
        secret("encrypt", *secret.keys[format_name], "-out", "ours", "plain")
        for command in (encrypt, decrypt):
            run_peer(*command.split(), cwd=inlay.folder, env=inlay.env)
        digest = hashlib.sha256(plaintext).digest()
        assert hashlib.sha256(files[3].read_bytes()).digest() == digest
        assert hashlib.sha256(secret("decrypt", "theirs").stdout).digest() == digest
    finally:
        for path in files:
            path.unlink(missing_ok=True)


@unsanitized
def test_age_streams_a_file_that_is_larger_than_the_memory_allowed(inlay, secret, age_keys):
    limited = f"ulimit -d 100000; head -c 200M /dev/zero | $0 secret encrypt -recipient {age_keys[0].recipient}"
    script = f"set -o pipefail; {limited} | $0 secret decrypt | wc -c"
    result = subprocess.run(["bash", "-c", script, INLAY], env=inlay.environment(), capture_output=True, check=True)
    assert int(result.stdout) == 200 << 20


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n" + text + b"\n\n",
        bytes.rstrip,
    ],
    ids=["crlf", "byte-order-mark", "blank-lines", "no-last-line-end"],
)
def test_a_file_as_editors_save_it_still_opens(secret, format_name, resave):
    path = secret.make("x.yaml", "password: hunter2\n", format_name, "-armor")
    path.write_bytes(resave(path.read_bytes()))
    assert secret("get", "x.yaml", "password").out == "hunter2"


@pytest.mark.parametrize("format_name", FORMATS)
def test_encrypting_twice_in_place_is_refused(secret, format_name):
    path = secret.make("x.yaml", "a: b\n", format_name)
    before = path.read_bytes()
    assert "already encrypted" in secret("encrypt", "-in-place", *secret.keys["age"], "x.yaml", status=1).err
    assert path.read_bytes() == before


def test_a_secret_key_given_as_a_recipient_is_not_shown(secret, age_keys):
    result = secret("encrypt", "-recipients-file", age_keys[0].identity, stdin="x", status=1)
    assert "secret key" in result.err
    assert "AGE-SECRET-KEY" not in result.err
