"""`secret check` in a repository: what is staged, the hook, and a run without keys."""

import subprocess

import pytest
import yaml

from support.keys import NO_KEYS
from support.programs import INLAY, ROOT

STRICT = "creation_rules: [{path_regex: token}]\n"
LAX = "creation_rules: [{path_regex: other}]\n"


def test_staged_checks_the_index_from_any_folder(inlay, secret, git):
    path = inlay.write("a b/group_vars/all/vault.yml", "a: hunter2\n")
    secret("check", "-staged")
    git("add", path)
    secret("encrypt", "-in-place", path)
    secret("check")
    assert "a b/group_vars/all/vault.yml" in secret("check", "-staged", status=1).err
    inside = subprocess.run(
        [INLAY, "secret", "check", "-staged", "vault.yml"],
        cwd=path.parent,
        env=inlay.environment(),
        capture_output=True,
        check=False,
    )
    assert b"is plain" in inside.stderr
    git("add", path)
    secret("decrypt", "-in-place", path)
    assert "Opened 1 encrypted file" in secret("check", "-staged").out


@pytest.mark.parametrize("name", [".sops.yaml", "secrets/.sops.yaml", "named.yaml", "linked.yaml"])
def test_staged_goes_by_the_rules_that_would_be_committed(inlay, secret, git, name):
    git("add", inlay.write("secrets/token.yaml", "a: hunter2\n"))
    rules = inlay.write(name, STRICT)
    if name == "named.yaml":
        inlay.env["SOPS_CONFIG"] = name
    if name == "linked.yaml":
        (inlay.folder / ".sops.yaml").symlink_to(name)
        git("add", ".sops.yaml")
    assert "path_regex of .sops.yaml" in secret("check", "-staged", status=1).err
    git("add", "--intent-to-add", rules)
    assert "path_regex of .sops.yaml" in secret("check", "-staged", status=1).err

    git("add", rules)
    rules.write_text(LAX)
    secret("check")
    assert "path_regex of the staged .sops.yaml" in secret("check", "-staged", status=1).err
    rules.unlink()
    assert "path_regex of the staged .sops.yaml" in secret("check", "-staged", status=1).err

    git("add", inlay.write(name, LAX))
    rules.write_text(STRICT)
    secret("check", status=1)
    secret("check", "-staged")


def test_staged_finds_the_staged_rules_above_the_working_directory(inlay, git):
    git("add", inlay.write("a/token", "hunter2"), inlay.write(".sops.yaml", "creation_rules: [{path_regex: ^a/t}]"))
    (inlay.folder / ".sops.yaml").unlink()
    command = [INLAY, "secret", "check", "-staged"]
    inside = subprocess.run(command, cwd=inlay.folder / "a", env=inlay.environment(), capture_output=True, check=False)
    assert b"token: a path_regex of the staged" in inside.stderr


@pytest.mark.parametrize(("clean", "smudge"), [("base64", "base64 -d"), ("gzip -n", "gzip -d")])
def test_staged_reads_the_rules_through_the_filter_that_git_applies(inlay, secret, git, clean, smudge):
    git("config", "filter.x.clean", clean)
    git("config", "filter.x.smudge", smudge)
    inlay.write(".gitattributes", ".sops.yaml filter=x\n")
    git("add", inlay.write("token", "hunter2"), inlay.write(".sops.yaml", STRICT))
    assert "path_regex of .sops.yaml" in secret("check", "-staged", status=1).err
    inlay.write(".sops.yaml", LAX)
    assert "path_regex of the staged .sops.yaml" in secret("check", "-staged", status=1).err


def test_staged_finds_the_staged_rules_through_a_linked_folder(inlay, secret, git):
    rules = inlay.write("conf/rules.yaml", STRICT)
    (inlay.folder / "link").symlink_to("conf")
    (inlay.folder / ".sops.yaml").symlink_to("link/rules.yaml")
    git("add", inlay.write("token", "hunter2"), "conf", "link", ".sops.yaml")
    rules.write_text(LAX)
    for flags in ([], ["-sops-config", inlay.folder / "link/rules.yaml"]):
        assert "path_regex of the staged" in secret("check", "-staged", *flags, status=1).err


def test_staged_says_that_a_fault_is_in_the_staged_rules(inlay, secret, git):
    git("add", inlay.write("token", "hunter2"), inlay.write(".sops.yaml", "creation_rules: ["))
    inlay.write(".sops.yaml", LAX)
    assert ".sops.yaml (as staged)" in secret("check", "-staged", status=1).err


def test_staged_passes_where_a_folder_with_rules_has_become_a_file(inlay, secret, git):
    rules = inlay.write("old/.sops.yaml", LAX)
    git("add", rules)
    rules.unlink()
    rules.parent.rmdir()
    inlay.write("old", "text")
    assert "none that should be encrypted is plain" in secret("check", "-staged").out


def test_any_hook_checks_what_is_committed(inlay, secret, git):
    inlay.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {INLAY} secret check\n").chmod(0o755)
    path = secret.make("x.age", "a", "age")
    git.commit()
    path.write_text("hunter2")
    git("commit", "--allow-empty", "-m", "The file is not part of this")
    assert "x.age" in git("commit", "-am", "Now it is", status=1)


def test_the_hook_for_pre_commit_runs(inlay, git):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    git("add", inlay.write("x.age", "hunter2"))
    assert "is plain" in inlay(*hook["entry"].split()[1:], status=1).err


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        ("x.yaml", "a: b\n", "token: abc\n"),
        ("x.yaml", "a: b\n", "token: ENC[AES256_GCM,data:abc\n"),
        ("x.env", "a=b\n", "token=abc\n"),
        ("x.ini", "[s]\na = b\n", "[t]\ntoken = abc\n"),
    ],
)
def test_without_keys_finds_a_value_that_was_added_by_hand(secret, name, text, added):
    path = secret.make(name, text, "sops")
    encrypted = path.read_text()
    path.write_text(encrypted + added)
    error = secret("check", "-without-keys", env=NO_KEYS, status=1).err
    assert "token on line" in error and "abc" not in error
    path.write_text(encrypted + added.replace("token", "token_unencrypted"))
    secret("check", "-without-keys", env=NO_KEYS)


@pytest.mark.parametrize("format_name", ["ansible-vault", "age"])
def test_without_keys_finds_text_after_a_message(secret, format_name):
    path = secret.make("x.yml", "a: b\n", format_name, "-armor")
    path.write_text(path.read_text() + "token: abc\n")
    assert "damaged" in secret("check", "-without-keys", status=1).err
