"""Where keys come from, that none is touched before it is needed, and the decrypt functions."""

import pytest

from support.keys import FORMATS, run_peer

NO_PASSWORD = {"ANSIBLE_VAULT_PASSWORD_FILE": ""}


@pytest.fixture
def vaulted(inlay, secret):
    """`x`, with the vault id prod and no password in the environment."""
    secret.make("x", "hunter2", "ansible-vault", "-vault-id", "prod@password")
    inlay.env |= NO_PASSWORD


def script(inlay, name, text):
    inlay.write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)


@pytest.mark.usefixtures("vaulted")
class TestAnsiblePasswords:
    def test_a_file_is_stripped_of_outer_white_space(self, inlay, secret):
        inlay.write("saved", "\ufeff correct horse \r\n\r\n")
        assert secret("decrypt", "--vault-password-file", "saved", "x").out == "hunter2"

    def test_a_program_is_run_and_a_client_gets_the_id(self, inlay, secret):
        script(inlay, "plain.sh", '[ $# = 0 ] && echo "correct horse"')
        script(inlay, "keys-client.sh", '[ "$*" = "--vault-id prod" ] && echo "correct horse" || exit 2')
        assert secret("decrypt", "-vault-password-file", "plain.sh", "x").out == "hunter2"
        assert secret("decrypt", "-vault-id", "prod@keys-client.sh", "x").out == "hunter2"
        assert "status 2" in secret("decrypt", "-vault-id", "dev@keys-client.sh", "x", status=1).err

    def test_the_password_with_the_files_id_is_the_only_one_loaded(self, inlay, secret):
        script(inlay, "dev.sh", "touch ran; echo other")
        assert secret("decrypt", "-vault-id", "dev@dev.sh", "-vault-id", "prod@password", "x").out == "hunter2"
        assert not (inlay.folder / "ran").exists()

    def test_every_password_is_tried_unless_ids_must_match(self, secret):
        flags = ["-vault-id", "prod@missing", "-vault-id", "dev@password", "x"]
        assert secret("decrypt", *flags).out == "hunter2"
        assert "vault_id_match" in secret("decrypt", *flags, env={"ANSIBLE_VAULT_ID_MATCH": "yes"}, status=1).err

    def test_a_password_file_may_itself_be_encrypted(self, inlay, secret):
        inlay.write("master", "master password")
        secret.make("inner", "correct horse\n", "ansible-vault", "-vault-password-file", "master")
        assert secret("decrypt", "-vault-id", "prod@inner", "-vault-id", "master", "x").out == "hunter2"
        assert "cannot open the data that holds it" in secret("decrypt", "-vault-id", "inner", "x", status=1).err

    def test_ansible_cfg_and_the_identity_list_name_passwords(self, inlay, secret):
        inlay.write("conf/ansible.cfg", "[defaults]\r\nvault_password_file = ../password ; beside the file\r\n")
        assert secret("decrypt", "x", env={"ANSIBLE_CONFIG": "conf"}).out == "hunter2"
        assert secret("decrypt", "x", env={"ANSIBLE_VAULT_IDENTITY_LIST": "a@missing, prod@password"}).out == "hunter2"
        inlay.write("ansible.cfg", "[defaults]\nvault_identity_list = a@missing,\n  prod@$HOME/../password\n")
        assert secret("decrypt", "x").out == "hunter2"

    def test_the_prompt_does_not_echo_and_asks_twice_to_encrypt(self, inlay, secret, on_terminal):
        shown = on_terminal("decrypt", "x", answers=[("Vault password:", "correct horse")])
        assert "hunter2" in shown
        assert "horse" not in shown
        inlay.write("y", "plain")
        slip = [("password:", "correct horse"), ("again:", "correct hose")]
        assert "differ" in on_terminal("encrypt", "-in-place", "-ask-vault-pass", "y", answers=slip, status=1)

    def test_several_passwords_need_a_choice_to_encrypt(self, secret):
        flags = ["-vault-id", "a@password", "-vault-id", "b@password"]
        assert "-encrypt-vault-id" in secret("encrypt", *flags, stdin="x", status=1).err

    def test_a_key_block_takes_its_password_from_a_source_only_when_needed(self, inlay, secret, vault):
        vault.put("secret/ansible-key", {"password": "correct horse\n"})
        secret.make("y", "other", "age")
        inlay.write("inlay.hcl", 'key "prod" {\n  password = vault("secret/ansible-key", "password")\n}\n')
        assert inlay("eval", "-reveal", "-json", 'decrypt_file("x")', env=vault.env).json == "hunter2"
        assert secret("decrypt", "x", env=vault.env).out == "hunter2"

        inlay.write("inlay.hcl", 'key "prod" {\n  password = command(["touch", "ran"])\n}\n')
        assert inlay("eval", "-reveal", "-json", 'decrypt_file("y")').json == "other"
        assert not (inlay.folder / "ran").exists()

    def test_a_key_block_may_decrypt_its_password_in_the_middle_of_a_round(self, inlay, secret):
        secret.make("password.age", "correct horse", "age")
        secret.make("a", "first", "age")
        inlay.write("inlay.hcl", 'key "prod" {\n  password = decrypt_file("password.age")\n}\n')
        both = inlay("eval", "-reveal", "-json", '[decrypt_file("a"), decrypt_file("x"), decrypt(file("x"))]')
        assert both.json == ["first", "hunter2", "hunter2"]


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_functions_tell_the_format_and_give_a_secret(inlay, secret, format_name):
    secret.make("x", "hunter2\n", format_name, "-armor")
    for expression in ('decrypt_file("x")', 'decrypt(file("x"))'):
        assert inlay("eval", "-reveal", "-json", expression).json == "hunter2\n"
        assert inlay("eval", expression).out == '"(sensitive)"\n'


def test_try_catches_a_missing_file_but_never_a_failure_to_decrypt(inlay, secret):
    secret.make("x", "hunter2", "ansible-vault")
    inlay.write("plain", "hunter2")
    assert inlay("eval", "-json", 'try(decrypt_file("missing"), "fallback")').json == "fallback"
    assert "no key opens" in inlay("eval", 'try(decrypt_file("x"), "fallback")', env=NO_PASSWORD, status=1).err
    assert "not encrypted" in inlay("eval", 'try(decrypt_file("plain"), "fallback")', status=1).err


def test_age_identities_come_from_sopss_variables_and_folders(inlay, secret, age_keys):
    key = age_keys[1]
    inlay.write("x", run_peer("age", "-r", key.recipient, stdin="hunter2"))
    for env in ({"SOPS_AGE_KEY": key.identity.read_text()}, {"SOPS_AGE_KEY_CMD": f"cat '{key.identity}'"}):
        assert secret("decrypt", "x", env=env).out == "hunter2"
    inlay.write("home/.config/sops/age/keys.txt", key.identity.read_text().replace("\n", "\r\n"))
    assert secret("decrypt", "x").out == "hunter2"
