"""Decryption and `secret set`, beside ansible-vault, sops, gpg and age."""

import re
import shutil
import statistics
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Row, Run, measure
from support.keys import age_key, gpg_home, run_peer
from support.programs import INLAY, program

SOPS_VALUES = 10_000
OPENPGP_VALUES = 100
AGE_BYTES = 1_000_000_000
DECRYPT: list[str | Path] = [INLAY, "secret", "decrypt"]


def faster(work: str, peer: str, ours: Cost, theirs: Cost, times: float) -> Row:
    return Row(work, peer, ours, theirs, f"{times:g} times faster", theirs.seconds >= times * ours.seconds)


def ansible_row(folder: Path) -> Row:
    (folder / "password").write_text("correct horse\n")
    (folder / "vault.yml").write_text("password: hunter2\n")
    flags = ["--vault-password-file", "password", "vault.yml"]
    run_peer("ansible-vault", "encrypt", *flags, cwd=folder)
    ours, theirs = measure(Run([*DECRYPT, *flags], folder), Run([program("ansible-vault"), "view", *flags], folder))
    return faster("Decrypt a small ansible-vault file", "`ansible-vault view`", ours, theirs, 25)


def sops_rows(folder: Path) -> Iterator[Row]:
    key = age_key(folder / "sops.key")
    env = {"SOPS_AGE_KEY_FILE": key.identity, "HOME": folder}
    path = folder / "secrets.yaml"
    for count, work, aim in ((5, "a small SOPS file", 7), (SOPS_VALUES, f"a SOPS file of {SOPS_VALUES:,} values", 3)):
        path.write_text("".join(f"key_{number}: password-{number}\n" for number in range(count)))
        run_peer("sops", "encrypt", "--age", key.recipient, "-i", path, cwd=folder)
        runs = Run([*DECRYPT, path], folder, env), Run([program("sops"), "-d", path], folder, env)
        ours, theirs = measure(*runs, turns=21)
        yield faster(f"Decrypt {work}", "`sops -d`", ours, theirs, aim)


def set_row(folder: Path) -> Row:
    """The trace says how long the read-back takes."""
    key = age_key(folder / "set.key")
    env = {"SOPS_AGE_KEY_FILE": key.identity, "HOME": folder}
    (folder / "large.yaml").write_text("".join(f"key_{number}: password-{number}\n" for number in range(SOPS_VALUES)))
    run_peer("sops", "encrypt", "--age", key.recipient, "-i", "large.yaml", cwd=folder)

    def on_a_copy(*command: str | Path) -> Run:
        return Run(command, folder, env, lambda: shutil.copy(folder / "large.yaml", folder / "copy.yaml"))

    (folder / "value").write_text("new")
    ours, theirs = measure(
        on_a_copy("sh", "-c", 'INLAY_TRACE=1 exec "$0" secret set copy.yaml key_7 < value 2>> trace', INLAY),
        on_a_copy(program("sops"), "set", "copy.yaml", '["key_7"]', '"new"'),
    )
    read_back = statistics.median(map(int, re.findall(r"read back .* (\d+) ms", (folder / "trace").read_text()))) / 1000
    share = read_back / (ours.seconds - read_back)
    aim = f"the read-back adds at most half (it adds {share:.0%})"
    return Row(f"Set one of {SOPS_VALUES:,} SOPS values", "`sops set`", ours, theirs, aim, share <= 0.5)


def openpgp_rows(folder: Path) -> Iterator[Row]:
    with gpg_home() as gpg, (folder / "pillar.sls").open("w") as pillar:
        for number in range(OPENPGP_VALUES):
            message = gpg.encrypt(f"password-{number}", "--armor").decode()
            (folder / f"{number}.asc").write_text(message)
            pillar.write(f"key_{number}: |\n{textwrap.indent(message, '  ')}")
        pillar.flush()
        in_turn = 'for file in *.asc; do gpg --batch -d "$file" || exit; done'
        ours, theirs = measure(
            Run([*DECRYPT, "pillar.sls"], folder, gpg.env), Run(["sh", "-c", in_turn], folder, gpg.env)
        )
        yield faster(f"Decrypt {OPENPGP_VALUES} OpenPGP values, Curve25519", "one `gpg -d` each", ours, theirs, 1.3)


def age_row(folder: Path) -> Row:
    key = age_key(folder / "age.key")
    encrypted = folder / "large.age"
    make = f'head -c {AGE_BYTES} /dev/zero | "$0" -r {key.recipient} -o "$1"'
    subprocess.run(["sh", "-c", make, program("age"), encrypted], check=True)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        out = Path(memory) / "large"
        commands: list[list[str | Path]] = [
            [*DECRYPT, "-identity", key.identity, "-out", out, encrypted],
            [program("age"), "-d", "-i", key.identity, "-o", out, encrypted],
        ]
        runs = (Run(command, folder, before_each=lambda: out.unlink(missing_ok=True)) for command in commands)
        ours, theirs = measure(*runs, turns=3)
    met = ours.seconds <= theirs.seconds and ours.megabytes < 50
    return Row(
        f"Decrypt {AGE_BYTES / 1e9:g} GB of age to tmpfs", "`age -d`", ours, theirs, "as fast, in under 50 MB", met
    )


def rows(folder: Path) -> Iterator[Row]:
    yield ansible_row(folder)
    yield from sops_rows(folder)
    yield set_row(folder)
    yield from openpgp_rows(folder)
    yield age_row(folder)
