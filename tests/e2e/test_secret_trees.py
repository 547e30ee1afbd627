"""rekey and check, over files and folders."""

import itertools
import re

import pytest

from support.keys import FORMATS, run_killed_at, run_peer

NEW_PASSWORD = {"ANSIBLE_VAULT_PASSWORD_FILE": "new"}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def tree(inlay, secret):
    inlay.write("new", "battery staple\n")
    secret.make("tree/group_vars/all/vault.yml", "a: whole\n", "ansible-vault")
    values = f"# Kept.\n{secret.inline('a', 'one')}\nb:   {{{{ not yaml\n{secret.inline('c', 'two')}# Last.\n"
    inlay.write("tree/roles/web/vars/main.yml", values)
    inlay.write("tree/plain.yml", "a: b\n")
    inlay.write("tree/README.md", "a: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n  ...\n")
    (inlay.folder / "tree/link.yml").symlink_to("group_vars/all/vault.yml")
    return inlay.folder / "tree"


def test_rekey_changes_every_value_of_a_tree_and_no_other_byte(inlay, secret, tree):
    before = snapshot(tree)
    assert "Rekeyed 2 files." in secret("rekey", "--new-vault-password-file", "new", "tree").out

    for path, text in snapshot(tree).items():
        assert re.sub(rb"[0-9a-f]{8,}|(?m:^ *[0-9a-f]+$)", b"", text) == re.sub(
            rb"[0-9a-f]{8,}|(?m:^ *[0-9a-f]+$)", b"", before[path]
        )
    assert (tree / "link.yml").is_symlink()
    assert "2 encrypted files" in secret("check", "tree", env=NEW_PASSWORD).out
    assert secret("check", "tree", status=1).err.count("no key opens") == 3
    assert (
        run_peer("ansible-vault", "view", tree / "link.yml", cwd=inlay.folder, env=inlay.env | NEW_PASSWORD)
        == b"a: whole\n"
    )
    assert "2 files had the new keys" in secret("rekey", "--new-vault-password-file", "new", "tree").out


def test_rekey_writes_nothing_unless_everything_opens(inlay, secret, tree):
    inlay.write("prod", "other password")
    secret.make("tree/z.yml", "a: b\n", "ansible-vault", "-vault-id", "prod@prod")
    before = snapshot(tree)
    assert "tree/z.yml" in secret("rekey", "-new-vault-password-file", "new", "tree", status=1).err
    assert snapshot(tree) == before

    secret("rekey", "-vault-id", "prod@prod", "-only-vault-id", "prod", "-new-vault-id", "live@new", "tree")
    assert [path.name for path, text in snapshot(tree).items() if text != before[path]] == ["z.yml"]
    assert (tree / "z.yml").read_text().startswith("$ANSIBLE_VAULT;1.2;AES256;live\n")


@pytest.mark.parametrize("format_name", FORMATS[:1] + FORMATS[2:])
def test_an_interrupted_rekey_can_be_run_again_with_the_old_key_alone(inlay, secret, age_keys, format_name):
    inlay.write("new", "battery staple\n")
    paths = [secret.make(f"tree/{name}.yml", "a: b\n", format_name) for name in "abc"]
    before = paths[2].read_bytes()
    flags = (
        ["-new-vault-password-file", "new"] if format_name == "ansible-vault" else ["-recipient", age_keys[1].recipient]
    )
    # Each file takes two locks, so this is the start of the second.
    assert run_killed_at(inlay, "flock", 3, "secret", "rekey", *flags, "tree")
    assert paths[2].read_bytes() == before

    assert "Rekeyed 2 files; 1 file had" in secret("rekey", *flags, "tree").out
    secret("check", "tree", env=NEW_PASSWORD | {"SOPS_AGE_KEY_FILE": age_keys[1].identity})
    assert list(inlay.home.rglob("rekey-*")) == []


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations(FORMATS, 2)))
def test_rekey_changes_the_format(secret, old, new):
    path = secret.make("x.yml", "# Kept.\na: hunter2\n", old, "-armor")
    secret("rekey", *secret.keys[new], "x.yml")
    start = {"ansible-vault": "$ANSIBLE", "gpg": "-----BEGIN PGP", "age": "-----BEGIN AGE", "sops": "#ENC["}[new]
    assert path.read_text().startswith(start)
    assert secret("decrypt", "x.yml").out == "# Kept.\na: hunter2\n"


def test_rekey_changes_the_format_of_inline_values(inlay, secret):
    path = inlay.write("x.yml", secret.inline("a", "hunter2") + "b: public\n")
    for format_name in ("gpg", "age", "ansible-vault", "sops"):
        secret("rekey", *secret.keys[format_name], "x.yml")
        assert ("!vault" in path.read_text()) == (format_name == "ansible-vault")
        assert secret("decrypt", "x.yml").out == "a: hunter2\nb: public\n"


@pytest.mark.parametrize("way", ["flag", "creation rule"])
def test_removing_a_sops_recipient_changes_the_data_key(inlay, secret, age_keys, way):
    def data_key(path):
        armor = re.search(r"-----BEGIN.*?END AGE ENCRYPTED FILE-----", path.read_text(), re.DOTALL)[0]
        return run_peer("age", "-d", "-i", age_keys[0].identity, stdin=re.sub(r"\n +", "\n", armor))

    path = secret.make("x.yml", "a: b\n", "sops", "-recipient", age_keys[1].recipient)
    old_key = data_key(path)
    if way == "creation rule":
        inlay.write(".sops.yaml", f"creation_rules:\n- age: {age_keys[0].recipient}\n")
    secret("rekey", "x.yml", *(["-remove-recipient", age_keys[1].recipient] if way == "flag" else []))
    assert data_key(path) != old_key
    assert age_keys[1].recipient not in path.read_text()
    assert run_peer("sops", "decrypt", path, env=inlay.env, cwd=inlay.folder) == b"a: b\n"


def test_rekey_says_which_files_the_new_keys_are_not_for(secret, tree):
    secret.make("tree/x.age", "x", "age")
    assert "tree/x.age is left as it is" in secret("rekey", "-new-vault-password-file", "new", "tree").out
    assert "nothing to rekey" in secret("rekey", "-new-vault-password-file", "new", "tree/x.age", status=1).err


def test_rekey_asks_for_the_new_password_and_shows_progress_on_a_terminal(secret, tree, on_terminal):
    answers = [("New vault password:", "battery staple"), ("again:", "battery staple")]
    assert "Writing 2 of 2" in on_terminal("rekey", "tree", answers=answers)
    secret("check", "tree", env=NEW_PASSWORD)


def test_check_names_every_plain_file_that_should_be_encrypted(inlay, secret, gpg, tree):
    inlay.write(".sops.yaml", "creation_rules:\n- path_regex: cluster/.*yaml$\n  age: x\n- age: y\n")
    inlay.write("tree/apt.gpg", gpg("--export"))
    plain = ["tree/host_vars/web/vault.yml", "tree/key.age", "tree/cluster/db.yaml", "tree/certs/tls.key"]
    for name in plain:
        inlay.write(name, "password: hunter2\n")

    for flags in ([], ["-without-keys"]):
        error = secret("check", "tree", "-require", "*.key", *flags, status=1).err
        assert sorted(re.findall(r"tree/[^:]+", error)) == sorted(plain)
        assert "hunter2" not in error
    secret("check", "tree", "-exclude", "host_vars", "-exclude", "*.age", "-exclude", "tree/cluster/")
    assert "named on the command line" in secret("check", "tree/plain.yml", status=1).err


def test_check_finds_a_tagged_value_that_is_not_encrypted(inlay, secret):
    inlay.write("x.yml", "# b: !vault |\na: !vault |\n  hunter2\n")
    assert "line 2" in secret("check", status=1).err
