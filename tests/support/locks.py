"""Encrypts the inputs of tests that render, with the real programs, under one key of each format."""

import textwrap

import pytest

from support.keys import age_key, gpg_home, run_peer


class Locks:
    password = "vault-password"

    def __init__(self, folder, gpg):
        (folder / "password").write_text(self.password + "\n")
        self.gpg = gpg
        self.key = age_key(folder / "identity")
        self.env = gpg.env | {
            "SOPS_AGE_KEY_FILE": self.key.identity,
            "ANSIBLE_VAULT_PASSWORD_FILE": folder / "password",
        }

    def armored(self, plaintext, indent=0):
        return textwrap.indent(self.gpg.encrypt(plaintext, "--armor").decode(), " " * indent)

    def age(self, plaintext):
        return run_peer("age", "-r", self.key.recipient, stdin=plaintext)

    def sops(self, plaintext, syntax):
        types = ["--input-type", syntax, "--output-type", syntax]
        return run_peer("sops", "-e", "--age", self.key.recipient, *types, "/dev/stdin", stdin=plaintext)

    def vault(self, plaintext, indent=0):
        message = run_peer("ansible-vault", "encrypt", "--output", "-", stdin=plaintext, env=self.env).decode()
        return textwrap.indent(message, " " * indent)


@pytest.fixture(scope="session")
def locks(tmp_path_factory):
    with gpg_home() as gpg:
        yield Locks(tmp_path_factory.mktemp("locks"), gpg)


@pytest.fixture
def keyed(inlay, locks):
    """inlay, with the keys of `locks` in its environment."""
    inlay.env |= locks.env
    return inlay
