"""SOPS files, with the real program as the judge."""

import contextlib
import json
import os
import random
import re
import subprocess
import textwrap

import pytest

from support.fake_server import fake_server
from support.keys import changed_lines, run_peer
from support.programs import INLAY

YAML = """\
# About the file.
db:
  # The first.
  user: app  # Beside it.
  password: "it's: a #secret"
  port: 5432

  ratio: 1.50
  hosts:
  # In a list.
  - one
  - name: two
    tags: [a, "b,c", 3]
  - []
key: |
  line one

  line two
flags: {on_call: true, nothing: null, blank: ""}
base: &base
  x: 0x1F
copy:
  <<: *base
when: 2001-12-14T21:59:43.10-05:00
day: 2024-01-02
odd: ["123", "yes", " lead", "é😀\\t", 1e21, -.5, 1_000, "~"]
note_unencrypted: 1.50
"""
FILES = {
    "x.yaml": YAML,
    "x.json": '{\n  "a": {"b": [1, 2.5, true, null, "é\\n\\ud83d\\ude00"]},\n  "c_unencrypted": 1.0,\n  "d": {}\n}\n',
    "x.env": '# A comment.\nA=1\n\n# Kept.\nB="quoted"\nexport C="two\\nlines"\nD=\n',
    "x.ini": "top = 1\n\n; One.\n; Two.\n[db]\n# Three.\nuser = app\npassword = `a#b`\nempty =\n",
}


@pytest.fixture
def sops(inlay, secret):
    return lambda *arguments, env=None: run_peer("sops", *arguments, cwd=inlay.folder, env=inlay.env | (env or {}))


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda answer: stack.enter_context(fake_server(answer))


def meaning(inlay, sops, name, text, recipient):
    """What sops makes of a plaintext."""
    path = inlay.write("reference/" + name, text)
    sops("encrypt", "--age", recipient, "-i", path)
    return sops("decrypt", "--output-type", "json", path)


@pytest.mark.parametrize("name", FILES)
def test_each_syntax_opens_in_both_directions(inlay, secret, sops, age_keys, name):
    recipient = age_keys[0].recipient
    expected = meaning(inlay, sops, name, FILES[name], recipient)
    assert meaning(inlay, sops, name, secret("decrypt", "reference/" + name).stdout, recipient) == expected

    text = secret.make(name, FILES[name], "sops").read_text()
    assert not re.search(r"secret|line one|About|Beside|In a list|A comment|quoted|Two\.|Three\.|a#b", text)
    assert sops("decrypt", "--output-type", "json", name) == expected
    assert b"ENC[" not in sops("decrypt", name)


@pytest.mark.parametrize("name", ["x.json", "x.env", "x.ini"])
def test_encrypting_keeps_the_layout(secret, name):
    text = FILES[name].replace("\\ud83d\\ude00", "")
    secret.make(name, text, "sops")
    assert secret("decrypt", name).out == text


def test_decrypt_prints_what_sops_prints(inlay, secret, sops, age_keys):
    inlay.write("x.yaml", "# c\na:\n  - # d\n    b: |\n      x\n      y\n  - 'no'\nc: 'a: b'\n---\nz: 1\n")
    sops("encrypt", "--age", age_keys[0].recipient, "-i", "x.yaml")
    assert secret("decrypt", "x.yaml").stdout == sops("decrypt", "x.yaml")


def test_awkward_strings_survive_both_programs(inlay, secret, sops, age_keys):
    pieces = [*" \n\t\r#:-'\"\\|>[]{},&*!%@`=0.e~é\x7f\x85\u2028", "null", "true", "1e3", "0x1", "---", "  "]
    chance = random.Random(5)
    values = {f"k{n}": "".join(chance.choices(pieces, k=chance.randint(1, 5))) for n in range(1500)}
    data = {"map": values, "list": list(values.values())}
    inlay.write("x.json", json.dumps(data))
    sops("encrypt", "--age", age_keys[0].recipient, "--output-type", "yaml", "--output", "x.yaml", "x.json")
    secret("rekey", "x.yaml")
    assert json.loads(sops("decrypt", "--output-type", "json", "x.yaml")) == data
    assert secret("get", "-json", "x.yaml", "map").json == values


@pytest.mark.parametrize("plaintext", [b"", b"text\n", bytes(range(256))], ids=["empty", "text", "all-bytes"])
def test_binary_files_open_in_both_directions(inlay, secret, sops, age_keys, plaintext):
    secret.make("ours.keytab", plaintext, "sops")
    assert sops("decrypt", "ours.keytab") == plaintext
    inlay.write("theirs.keytab", plaintext)
    sops("encrypt", "--age", age_keys[0].recipient, "-i", "theirs.keytab")
    assert secret("decrypt", "theirs.keytab").stdout == plaintext


@pytest.mark.parametrize(
    ("setting", "plain"),
    [
        ("encrypted_regex: ^(data|b)$", "one three four"),
        ("unencrypted_regex: ^data$", "two"),
        ("encrypted_suffix: ta", "one three four"),
        ("unencrypted_comment_regex: plain", "three"),
        ("encrypted_comment_regex: plain", "one two four"),
        ("encrypted_regex: ^data$\n  mac_only_encrypted: true", "one three four"),
    ],
)
def test_a_creation_rule_chooses_the_values_as_in_sops(inlay, secret, sops, age_keys, setting, plain):
    rules = f"- path_regex: ^other/\n  age: nothing\n- path_regex: ^app/.*yaml$\n  age: {age_keys[0].recipient}\n"
    inlay.write(".sops.yaml", f"creation_rules:\n{rules}  {setting}\n")
    text = "kind: one\ndata:\n    k: two\n# plain\nc:\n    - three\nd: four\n"
    ours, theirs = inlay.write("app/ours.yaml", text), inlay.write("app/theirs.yaml", text)
    secret("encrypt", "-in-place", ours)
    sops("encrypt", "-i", theirs)

    for path in (ours, theirs):
        assert re.findall(r" (one|two|three|four)$", path.read_text(), re.MULTILINE) == plain.split()
    assert sops("decrypt", ours).decode() == secret("decrypt", theirs).out == text


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: lines[1:],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: ["added: plain", *lines],
        lambda lines: [line.replace("public", "forged") for line in lines],
        lambda lines: [re.sub(r'lastmodified: "2', 'lastmodified: "1', line) for line in lines],
        lambda lines: [line for line in lines if "mac:" not in line],
        lambda lines: lines[:3],
    ],
    ids=["removed", "reordered", "added", "plain-value", "date", "no-mac", "no-metadata"],
)
def test_the_mac_is_always_checked(secret, tamper):
    path = secret.make("x.yaml", "a: hunter2\nb: other\nc_unencrypted: public\n", "sops")
    path.write_text("\n".join(tamper(path.read_text().splitlines())) + "\n")
    for command in (["decrypt", "x.yaml"], ["get", "x.yaml", "b"], ["check"]):
        result = secret(*command, status=1)
        assert "damaged" in result.err
        assert result.out == ""


@pytest.mark.parametrize(
    ("name", "key"), [("x.yaml", "db.hosts[1].name"), ("x.json", "a.b[1]"), ("x.env", "C"), ("x.ini", "db.user")]
)
@pytest.mark.parametrize("writer", ["inlay", "sops"])
def test_set_changes_one_line_and_the_mac(inlay, secret, sops, age_keys, name, key, writer):
    path = inlay.write(name, FILES[name])
    arguments = ["encrypt", "--age", age_keys[0].recipient, "--in-place", name]
    secret(*arguments) if writer == "inlay" else sops(*arguments)
    before = path.read_text()
    secret("set", name, key, stdin="new: #value\nof two lines")

    gone, new = (
        [line for line in lines if "lastmodified" not in line] for lines in changed_lines(before, path.read_text())
    )
    assert len(gone) == len(new) == 2
    assert "mac" in new[1]
    assert secret("get", name, key).out == "new: #value\nof two lines"
    assert b"new: #value\\nof two lines" in sops("decrypt", "--output-type", "json", name)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("x.yaml", "odd[8].new"),
        ("x.yaml", "db.new.list[0]"),
        ("x.yaml", "flags.a.b"),
        ("x.json", "d.e"),
        ("x.env", "E"),
        ("x.ini", "new.key"),
    ],
)
def test_set_adds_what_is_missing(secret, sops, name, key):
    secret.make(name, FILES[name], "sops")
    secret("set", name, key, stdin="added")
    extract = "".join(f"[{part}]" if part.isdigit() else f'["{part}"]' for part in re.findall(r"\w+", key))
    assert sops("decrypt", "--extract", extract, name) == secret("get", name, extract).stdout == b"added"


def test_set_json_keeps_the_type(secret, sops):
    secret.make("x.yaml", "a: b\n", "sops")
    secret("set", "-json", "x.yaml", "c", stdin='{"n": 1, "list": [true, "1"]}')
    assert json.loads(sops("decrypt", "--output-type", "json", "x.yaml"))["c"] == {"n": 1, "list": [True, "1"]}


def test_pgp_keys_and_key_groups_work_in_both_directions(inlay, secret, sops, gpg, age_keys):
    groups = f"  - pgp: ['{gpg.fingerprint}']\n" + "".join(f"  - age: [{key.recipient}]\n" for key in age_keys[:2])
    inlay.write(".sops.yaml", f"creation_rules:\n- shamir_threshold: 2\n  key_groups:\n{groups}")
    for name in ("x.yaml", "x.env"):
        text = "a: b\n" if name == "x.yaml" else "a=b\n"
        ours, theirs = inlay.write("ours/" + name, text), inlay.write("theirs/" + name, text)
        secret("encrypt", "-in-place", ours)
        sops("encrypt", "-i", theirs)
        assert sops("decrypt", ours).decode() == secret("decrypt", theirs).out == text
        assert "needs 2 of its 3" in secret("decrypt", ours, env={"SOPS_AGE_KEY_FILE": ""}, status=1).err


def test_vault_transit_works_and_a_file_never_gets_the_token(inlay, secret, sops, vault, serve):
    vault.mount("team/transit", "transit")
    vault.post("team/transit/keys/sops")
    uri = f"{vault.address}/v1/team/transit/keys/sops"
    ours, theirs = inlay.write("ours.yaml", "a: b\n"), inlay.write("theirs.yaml", "a: b\n")
    secret("encrypt", "-in-place", "-recipient", uri, ours, env=vault.env)
    sops("encrypt", "--hc-vault-transit", uri, "-i", theirs, env=vault.env)
    assert sops("decrypt", ours, env=vault.env) == secret("decrypt", theirs, env=vault.env).stdout == b"a: b\n"

    elsewhere = serve(lambda request: (200, {}))
    theirs.write_text(theirs.read_text().replace(vault.address, elsewhere.address))
    assert "not configured" in secret("decrypt", theirs, env=vault.env, status=1).err
    assert elsewhere.requests == []


def test_a_key_of_huawei_cloud_goes_to_the_sops_program_which_sees_no_vault_address(inlay, secret, serve):
    """No test can serve that cloud, so a script notes what the program is given."""
    inlay.write("bin/sops", '#!/bin/sh\necho "$1" > given\ncat >> given\necho "a: printed"\n').chmod(0o755)
    elsewhere = serve(lambda request: (200, {}))
    path = secret.make("x.yaml", "a: one\n", "sops")
    transit = f"  hc_vault: [{{vault_address: '{elsewhere.address}', engine_path: t, key_name: k, enc: x}}]\n"
    path.write_text(path.read_text() + "  hckms: [{key_id: 'region:key', enc: x}]\n" + transit)
    env = {"PATH": f"{inlay.folder}/bin:{os.environ['PATH']}", "SOPS_AGE_KEY_FILE": "", "VAULT_TOKEN": "token"}
    assert secret("decrypt", "x.yaml", env=env).out == "a: printed\n"
    given = (inlay.folder / "given").read_text()
    assert given.startswith("decrypt\n") and "region:key" in given and elsewhere.address not in given
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("- a\n", "needs a map"), ("80: a\n", "only strings"), ("a: 1\na: 2\n", "twice"), ("sops: a\n", "own metadata")],
)
def test_what_sops_could_not_read_back_is_refused(inlay, secret, text, cause):
    inlay.write("x.yaml", text)
    assert cause in secret("encrypt", *secret.keys["sops"], "x.yaml", status=1).err


@pytest.mark.parametrize("entry", ["sops: found", "sops_mac=found"])
def test_an_ini_entry_may_look_like_the_metadata_of_another_syntax(secret, entry):
    path = secret.make("x.ini", f"[tools]\n{entry}\n", "sops")
    assert secret("get", path, f"tools.{re.split('[:=]', entry)[0]}").out == "found"


@pytest.mark.parametrize(("name", "text"), [("x.env", "[sops]=b\n"), ("x.yaml", "sops_mac=a: b\n")])
def test_a_key_that_sops_wrote_may_look_like_the_metadata_of_another_syntax(inlay, secret, sops, age_keys, name, text):
    sops("encrypt", "--age", age_keys[0].recipient, "-i", inlay.write(name, text))
    assert secret("decrypt", name).out == text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.ini", "[a]\nsops_mac=b\nsops_lastmodified=c\n", "own metadata"),
        ("x.env", "age-encryption.org/v1=a\n", "another encrypted"),
    ],
)
def test_a_key_that_would_pass_for_a_formats_mark_is_refused(inlay, secret, name, text, cause):
    inlay.write(name, text)
    assert cause in secret("encrypt", *secret.keys["sops"], name, status=1).err


def test_a_transit_url_with_a_login_is_refused_unquoted(secret):
    error = secret("encrypt", "-recipient", "https://u:hunter2@127.0.0.1:1/v1/transit/keys/x", stdin="a", status=1).err
    assert "not that of a transit key" in error
    assert "hunter2" not in error


@pytest.mark.parametrize("text", ["---\n{}\n", "--- {a: b}\n", "# Why.\n{a: b}\n", '# Why.\n{\n "a": "1"\n}\n'])
def test_yaml_in_brackets_may_follow_a_comment_or_a_marker(secret, sops, text):
    secret.make("x.yaml", text, "sops")
    assert secret("decrypt", "x.yaml").out == text
    assert b"ENC[" not in sops("decrypt", "x.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Only this.\n",
        "  a: 1\n  b: x\n",
        "{a: 1}\n",
        "---\na: 1\n---\n---\nb: x\n...\n",
        "a:\n- - 1 # x\n- # y\n  b: 1\n-\n",
    ],
    ids=["empty", "comment", "indented", "brackets", "documents", "nested-lists"],
)
def test_yaml_of_any_shape_comes_back_as_it_was(secret, sops, text):
    secret.make("x.yaml", text, "sops")
    assert secret("decrypt", "x.yaml").out == text
    assert b"ENC[" not in sops("decrypt", "x.yaml")


def test_the_data_key_of_a_sops_file_inside_another_is_never_printed(inlay, secret):
    inner = secret.make("inner.yaml", "a: b\n", "sops").read_text()
    inlay.write("outer.yaml", "file: |\n" + textwrap.indent(inner, "  "))
    assert secret("decrypt", "outer.yaml", status=1).out == ""


class TestMerge:
    @pytest.fixture
    def merge(self, inlay, secret):
        def call(name, ours, theirs, status=0):
            base = secret.make(name, {"x.yaml": "a: 1\nb: 2\n", "x.json": '{\n  "a": 1,\n  "b": 2\n}\n'}[name], "sops")
            for side, command in (("ours", ours), ("theirs", theirs)):
                inlay.write(side, base.read_bytes())
                secret(*(side if word == "FILE" else word for word in command), stdin=side)
            return secret("merge", name, "ours", "theirs", name, status=status)

        return call

    def test_git_gets_both_changes_and_a_valid_mac(self, inlay, secret, sops):
        def git(*arguments):
            run_peer(
                "git",
                "-c",
                "user.name=t",
                "-c",
                "user.email=t@example.com",
                *arguments,
                cwd=inlay.folder,
                env=inlay.env,
            )

        secret.make("x.yaml", "a: one\nb: two\n", "sops")
        inlay.write(".gitattributes", "x.yaml merge=sops\n")
        git("init", "--initial-branch=main")
        git("config", "merge.sops.driver", f"{INLAY} secret merge %O %A %B %P")
        git("add", "x.yaml")
        git("commit", "-m", "base")
        for branch, key in (("left", "a"), ("right", "b")):
            git("switch", "-c", branch, "main")
            secret("set", "x.yaml", key, stdin=branch)
            git("commit", "-am", branch)
        git("merge", "--no-edit", "left")
        assert sops("decrypt", "x.yaml") == b"a: left\nb: right\n"

    @pytest.mark.parametrize("name", ["x.yaml", "x.json"])
    def test_both_sides_may_add_a_key(self, secret, merge, name):
        merge(name, ["set", "FILE", "c"], ["set", "FILE", "d"])
        assert [secret("get", "ours", key).out for key in "acd"] == ["1", "ours", "theirs"]

    def test_a_conflict_names_the_key_and_no_value(self, secret, merge):
        error = merge("x.yaml", ["set", "FILE", "b"], ["set", "FILE", "b"], status=1).err
        assert "both change b" in error
        assert secret("get", "ours", "b").out == "ours"

    def test_the_side_that_was_rekeyed_gives_the_keys(self, inlay, merge, age_keys):
        merge("x.yaml", ["set", "FILE", "b"], ["rekey", "FILE", "-add-recipient", age_keys[1].recipient])
        assert age_keys[1].recipient in (inlay.folder / "ours").read_text()


@pytest.mark.parametrize("command", ["secret encrypt -format sops ../plain.yaml", "data -role ../role"])
def test_a_working_directory_that_was_removed_is_named(inlay, command):
    inlay.write("plain.yaml", "a: b\n")
    inlay.write("role/defaults/main.yml", "a: b\n")
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"'
    argv = ["sh", "-c", script, "sh", INLAY, *command.split()]
    result = subprocess.run(
        argv, cwd=inlay.folder, env=inlay.environment(), capture_output=True, text=True, check=False
    )
    assert result.returncode == 1 and "cannot find the working directory" in result.stderr
