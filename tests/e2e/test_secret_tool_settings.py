"""The `secret` commands obey the settings of sops, age and Ansible."""

from support.keys import age_key, run_peer, ssh_key


def test_sops_editor_goes_first_for_sops_files(secret):
    environment = {"SOPS_EDITOR": "sed -i s/old/sops/", "EDITOR": "sed -i s/old/usual/"}
    for format_name, expected in (("sops", "sops"), ("age", "usual")):
        secret("edit", secret.make("x.yml", "a: old\n", format_name), env=environment)
        assert secret("get", "x.yml", "a").out == expected


def test_a_key_command_is_told_the_recipient(inlay, secret, age_keys):
    own = age_key(inlay.folder / "own")
    own.identity.rename(inlay.folder / own.recipient)
    secret("encrypt", "-age", f"{age_keys[1].recipient},{own.recipient}", "-out", "x", stdin="hunter2")
    command = """sh -c 'cat "$SOPS_AGE_RECIPIENT"'"""
    assert secret("decrypt", "x", env={"SOPS_AGE_KEY_CMD": command}).out == "hunter2"


def test_cwd_in_ansible_cfg_is_the_working_directory(inlay, secret):
    path = secret.make("x", "hunter2", "ansible-vault")
    del inlay.env["ANSIBLE_VAULT_PASSWORD_FILE"]
    inlay.env["ANSIBLE_CONFIG"] = inlay.write("etc/ansible.cfg", "[defaults]\nvault_password_file = {{CWD}}/password\n")
    assert run_peer("ansible-vault", "view", path, cwd=inlay.folder, env=inlay.env).strip() == b"hunter2"
    assert secret("decrypt", path).out == "hunter2"


def test_an_ecdsa_line_of_a_recipients_file_is_skipped(inlay, secret, age_keys):
    ecdsa = ssh_key(inlay.folder / "ecdsa", "-t", "ecdsa").recipient
    inlay.write("keys", f"{ecdsa}\n{age_keys[0].recipient}\n")
    result = secret("encrypt", "-recipients-file", "keys", stdin="hunter2")
    assert "warning" in result.err and "ecdsa-sha2" in result.err
    assert run_peer("age", "-d", "-i", age_keys[0].identity, stdin=result.stdout) == b"hunter2"
    secret("encrypt", "-recipients-file", "ecdsa.pub", stdin="hunter2", status=1)
