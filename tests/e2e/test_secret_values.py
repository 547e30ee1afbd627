"""Inline values, and get, set and edit in every format."""

import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path

import pytest

from support.keys import FORMATS, run_peer
from support.programs import INLAY, wait_until

PLAIN = "# Kept.\nuser: app\ndb:\n  password: hunter2\n  hosts: [a, b]\ntoken: abc\n"


@pytest.fixture(params=[*FORMATS, "inline"])
def encrypted(request, inlay, secret):
    """PLAIN as x.yml, in each form."""
    if request.param != "inline":
        return secret.make("x.yml", PLAIN, request.param)
    password = textwrap.indent(secret.inline("password", "hunter2"), "  ")
    return inlay.write("x.yml", f"# Kept.\nuser: app\ndb:\n{password}  hosts: [a, b]\n{secret.inline('token', 'abc')}")


def test_decrypt_shows_the_file_whole_and_get_one_value(secret, encrypted):
    assert secret("decrypt", encrypted).out == PLAIN
    assert secret("get", encrypted, "db.password").out == "hunter2"
    assert secret("get", encrypted, '["db"]["hosts"][1]').out == "b"
    assert secret("get", "-json", encrypted, "db").json == {"password": "hunter2", "hosts": ["a", "b"]}
    assert "no such value" in secret("get", encrypted, "db.passwd", status=1).err


@pytest.mark.parametrize("value", [b"123", b"two\nlines\n", b" it's \"#: \n\n", bytes(range(256))], ids=repr)
def test_set_stores_the_exact_bytes(secret, encrypted, value):
    for key in ("db.password", "db.new.key", "db.hosts[2]"):
        secret("set", encrypted, key, stdin=value)
        assert secret("get", encrypted, key).stdout == value
    assert secret("get", encrypted, "token").out == "abc"
    assert secret("decrypt", encrypted).out.startswith("# Kept.\nuser: app\n")


def test_no_input_blanks_no_value_but_an_empty_json_string_does(secret, encrypted):
    before = encrypted.read_bytes()
    for nothing in ("", "\n", "\r\n"):
        assert "no value was given" in secret("set", encrypted, "db.password", stdin=nothing, status=1).err
        assert "no value was given" in secret("encrypt", "-name", "password", stdin=nothing, status=1).err
    assert encrypted.read_bytes() == before
    for key in ("db.password", "db.new.key", "db.hosts[2]"):
        secret("set", "-json", encrypted, key, stdin='""\n')
        assert secret("get", "-json", encrypted, key).json == ""


def test_a_value_that_is_typed_after_its_key_is_neither_stored_nor_shown(secret, encrypted):
    before = encrypted.read_bytes()
    for words in (["db.password=swordfish"], ["db.hosts[0]=swordfish.."], ["db.password", "swordfish"]):
        error = secret("set", encrypted, *words, stdin="x", status=1).err
        assert "standard input" in error and "swordfish" not in error
    assert encrypted.read_bytes() == before
    secret("set", encrypted, 'db["cn=admin"]', stdin="x")
    assert secret("get", encrypted, 'db["cn=admin"]').out == "x"


def test_a_file_keeps_its_bytes_when_nothing_changes(secret, editor, encrypted):
    before = encrypted.read_bytes()
    editor('touch "$1"')
    secret("edit", encrypted)
    secret("set", encrypted, "token", stdin="abc")
    assert encrypted.read_bytes() == before


def test_sops_encrypts_a_comment_after_the_end_of_the_last_document(inlay, secret):
    path = secret.make("x.yml", "a: b\n...\n# Was hunter2.\n", "sops")
    assert "hunter2" not in path.read_text()
    assert b"# Was hunter2." in run_peer("sops", "decrypt", path, env=inlay.env)


def test_set_does_not_replace_a_map(secret, encrypted):
    assert "a map or a list" in secret("set", encrypted, "db", stdin="x", status=1).err


def test_edit_saves_the_change_encrypted_from_a_private_file(inlay, secret, editor, encrypted):
    editor('sed -i s/hunter2/swordfish/ "$1"; stat -c "%a %n" "$1" "$(dirname "$1")" > seen')
    secret("edit", encrypted)
    assert secret("decrypt", encrypted).out == PLAIN.replace("hunter2", "swordfish")
    assert b"swordfish" not in encrypted.read_bytes()
    file_mode, path, folder_mode, folder = (inlay.folder / "seen").read_text().split()
    assert (file_mode, folder_mode, Path(path).name) == ("600", "700", "x.yml")
    assert not Path(folder).exists()


@pytest.mark.parametrize("encrypted", ["sops", "inline"], indirect=True)
def test_unchanged_values_keep_their_ciphertext(secret, editor, encrypted):
    before = encrypted.read_text()
    editor("sed -i '/^token/s/abc/xyz/' \"$1\"")
    secret("edit", encrypted)
    assert encrypted.read_text().startswith(before[: before.index("token:")])
    assert secret("get", encrypted, "token").out == "xyz"


def test_an_edit_that_does_not_parse_offers_to_reopen(secret, editor, encrypted):
    before = encrypted.read_bytes()
    editor("""if grep -q broken "$1"; then sed -i 's/\\[broken/mended/' "$1"; else echo 'new: [broken' >> "$1"; fi""")
    refused = secret("edit", encrypted, stdin="n\n", status=1)
    assert "not valid YAML" in refused.err
    assert "broken" not in refused.err
    assert encrypted.read_bytes() == before
    secret("edit", encrypted, stdin="y\n")
    assert secret("get", encrypted, "new").out == "mended"


def test_a_file_changed_meanwhile_is_not_overwritten(inlay, secret, editor):
    path = secret.make("x.yml", PLAIN, "sops")
    editor('sed -i s/hunter2/mine/ "$1"; echo "# Theirs." >> x.yml')
    assert "changed while" in secret("edit", "x.yml", status=1).err
    assert path.read_text().endswith("# Theirs.\n")
    (aside,) = inlay.folder.glob("edited-*.x.yml")
    assert secret("get", aside, "db.password").out == "mine"


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_plaintext_outlives_a_failed_editor_or_a_signal(inlay, secret, editor, ending):
    path = secret.make("x.yml", PLAIN, "ansible-vault")
    before = path.read_bytes()
    seen = inlay.folder / "seen"
    editor('echo more >> "$1"; cp "$1" "$1.swp"; echo "$1" > seen.new; mv seen.new seen; read -r line; exit 1')
    with subprocess.Popen(
        [INLAY, "secret", "edit", path], cwd=inlay.folder, env=inlay.environment(), stdin=subprocess.PIPE
    ) as process:
        folder = Path(wait_until(seen.read_text, "the editor").strip()).parent
        process.send_signal(ending) if ending else process.stdin.close()
        assert process.wait() == (-ending if ending else 1)
        if ending == signal.SIGKILL:
            wait_until(lambda: not folder.exists(), "the folder to go")
        assert not folder.exists()
    assert path.read_bytes() == before


@pytest.mark.parametrize("format_name", FORMATS)
def test_edit_creates_a_file(secret, editor, format_name):
    editor('echo "a: b" > "$1"')
    secret("edit", *secret.keys[format_name], "new.yaml")
    assert secret("decrypt", "new.yaml").out == "a: b\n"


def test_an_age_file_for_several_recipients_is_changed_only_when_they_are_named(inlay, secret, age_keys):
    flags = ["-recipient", age_keys[0].recipient, "-recipient", age_keys[1].recipient]
    secret("encrypt", *flags, "-out", "x.env.age", stdin="A=1\n")
    assert "shut someone out" in secret("set", "x.env.age", "A", stdin="2", status=1).err
    secret("set", *flags, "x.env.age", "A", stdin="2")
    assert run_peer("age", "-d", "-i", age_keys[1].identity, inlay.folder / "x.env.age") == b"A=2\n"


def test_sets_at_the_same_time_are_all_kept(inlay, secret):
    secret.make("x.yml", "a: b\n", "sops")
    script = 'for n in 1 2 3 4 5 6; do printf $n | "$0" secret set x.yml k$n & done; wait'
    subprocess.run(["sh", "-c", script, INLAY], cwd=inlay.folder, env=inlay.environment(), check=True)
    assert [secret("get", "x.yml", f"k{n}").out for n in range(1, 7)] == list("123456")


class TestInlineValues:
    def test_ansible_and_inlay_read_each_others(self, inlay, secret):
        theirs = run_peer(
            "ansible-vault", "encrypt_string", "--name", "theirs", "{{ 1 }}", cwd=inlay.folder, env=inlay.env
        )
        inlay.write("x.yml", theirs.decode() + "\nlist: [a]\n" + secret.inline("pasted", "123\n"))
        assert secret("get", "x.yml", "theirs").out == "{{ 1 }}"
        secret("set", "x.yml", "deep.er", stdin="set")
        secret("set", "x.yml", "list[1]", stdin="in brackets")
        arguments = ["localhost", "-m", "copy", "-e", "@x.yml", "-a"]
        content = "dest=out.json content={{ [pasted, deep.er, list[1]] | to_json }}"
        run_peer("ansible", *arguments, content, cwd=inlay.folder, env=inlay.env)
        assert json.loads((inlay.folder / "out.json").read_text()) == ["123\n", "set", "in brackets"]

    def test_set_changes_only_that_values_lines(self, inlay, secret):
        first, last = secret.inline("a", "1").replace("|", "|  # Why."), secret.inline("c", "3")
        before = f"---\n{first}\nb:   'quoted'\n{last}".replace("\n", "\r\n")
        path = inlay.write("x.yml", before)
        secret("set", "x.yml", "a", stdin="2")
        after = path.read_bytes().decode()
        assert after.startswith("---\r\na: !vault |  # Why.\r\n          $ANSIBLE_VAULT")
        assert after.endswith(before[before.index("\r\n\r\nb:") :])
        assert after.count("\n") == after.count("\r\n") == before.count("\n")

    def test_a_quoted_key_may_hold_what_looks_like_a_block_header(self, inlay, secret):
        inlay.write("x.yml", secret.inline("a", "1").replace("a:", '"a: !vault | # b":', 1))
        assert secret("decrypt", "x.yml").out.strip() == '"a: !vault | # b": "1"'

    def test_a_message_in_a_blocks_comment_is_no_value(self, inlay, secret):
        old = json.dumps(textwrap.dedent(secret.inline("a", "old").split("\n", 1)[1]).strip())
        path = inlay.write("x.yml", secret.inline("a", "1").replace("|", f"| # was: {old}", 1))
        secret("set", "x.yml", "a", stdin="2")
        assert old in path.read_text()
        assert secret("decrypt", "x.yml").out.strip() == f'a: "2" # was: {old}'

    def test_a_message_that_lacks_its_end_hides_no_value_of_another_format(self, inlay, secret):
        cut = secret.inline("cut", "x", "age").replace("-----END AGE ENCRYPTED FILE-----", "")
        inlay.write("x.yml", cut + secret.inline("last", "two"))
        inlay.write("new", "another password")
        secret("rekey", "-new-vault-password-file", "new", "x.yml")
        inlay.write("password", "another password")
        assert secret("get", "x.yml", "last").out == "two"

    def test_get_reads_a_folded_message(self, inlay, secret):
        inlay.write("x.yml", secret.inline("a", "one", "age").replace("|", ">", 1))
        assert secret("get", "x.yml", "a").out == "one"

    def test_a_new_value_needs_the_password_of_the_others(self, inlay, secret):
        inlay.write("x.yml", secret.inline("a", "1"))
        inlay.write("password", "mistyped")
        assert "no key opens" in secret("set", "x.yml", "b", stdin="2", status=1).err

    def test_one_value_used_costs_one_decryption(self, inlay, secret):
        value = secret.inline("key", "hunter2", "gpg")
        inlay.write("x.sls", "".join(value.replace("key:", f"key{n}:") for n in range(200)))
        inlay.write("bin/gpg", f'#!/bin/sh\necho run >> runs\nPATH="{os.environ["PATH"]}" exec gpg "$@"\n').chmod(0o755)
        assert secret("get", "x.sls", "key77", env={"PATH": inlay.folder / "bin"}).out == "hunter2"
        assert (inlay.folder / "runs").read_text() == "run\n"

    def test_salts_values_open_in_every_place(self, inlay, secret, gpg, editor):
        armor = gpg.encrypt(b"abc", "--armor").decode()
        block, escaped = textwrap.indent(armor, "  "), armor.strip().replace("\n", "\\n")
        head = "#!jinja|yaml|gpg\n{% if true %}\n"
        inlay.write("x.sls", f'{head}a: |\n{block}b: "{escaped}"\nc: |\n  before\n{block}  after\n{{% endif %}}\n')
        inlay.write("x.conf", f"password = {armor.strip()};\n")
        expected = f'{head}a: abc\nb: "abc"\nc: |\n  before\n  abc\n  after\n{{% endif %}}\n'
        assert secret("decrypt", "x.sls").out == expected
        editor('sed -i s/abc/xyz/ "$1"')
        for name, text in (("x.sls", expected), ("x.conf", "password = abc;\n")):
            secret("edit", name)
            assert "xyz" not in (inlay.folder / name).read_text().split()
            assert secret("decrypt", name).out == text.replace("abc", "xyz")

    def test_a_span_of_several_lines_inside_a_yaml_block_can_be_edited(self, inlay, secret, gpg, editor):
        armor = textwrap.indent(gpg.encrypt(b"one\ntwo: [", "--armor").decode(), "  ")
        inlay.write("x.yml", f"a: |\n  before\n{armor}")
        editor('sed -i s/two/three/ "$1"')
        secret("edit", "x.yml")
        assert secret("get", "x.yml", "a").out == "before\none\nthree: [\n"

    def test_sops_is_no_format_for_one_value(self, inlay, secret):
        inlay.write("x.yml", "a: b\n")
        assert "whole files" in secret("set", *secret.keys["sops"], "x.yml", "a", stdin="x", status=1).err

    def test_edit_encrypts_marked_values_and_those_whose_mark_was_dropped(self, inlay, secret, editor):
        path = inlay.write("x.yml", secret.inline("a", "one") + secret.inline("b", "two") + "c: public\n")
        inlay.write(
            "new", "a: dropped\nrenamed: !encrypt:2 two\nc: public\nd:\n  e: !encrypt |  # New.\n    x\n    y\n"
        )
        before = path.read_text()
        editor('cp new "$1"')
        secret("edit", "x.yml")
        assert path.read_text().count("!vault") == 3
        assert before[before.index("b:") + 2 :] in path.read_text()
        assert (
            secret("decrypt", "x.yml").out == "a: dropped\nrenamed: two\nc: public\nd:\n  e: |  # New.\n    x\n    y\n"
        )

    @pytest.mark.parametrize(
        ("head", "change", "key", "plaintext"),
        [
            ("a: &x !vault", "s/!encrypt:1 one/two/", "a", "two"),
            ("a:\n- public\n- !vault", "s/!encrypt:1 one/two/", "a[1]", "two"),
            ("a:\n- public\n- !vault", "s/!encrypt:1 //; /public/d", "a[0]", "one"),
            ("a: !vault", "s/a: !encrypt:1/b:/", "b", "one"),
        ],
    )
    def test_a_dropped_mark_leaves_no_plaintext(self, inlay, secret, editor, head, change, key, plaintext):
        path = inlay.write("x.yml", secret.inline("a", "one").replace("a: !vault", head))
        editor(f"sed -i '{change}' \"$1\"")
        secret("edit", "x.yml")
        assert plaintext not in path.read_text()
        assert secret("get", "x.yml", key).out == plaintext

    def test_a_plain_item_that_takes_a_secrets_place_stays_plain(self, inlay, secret, editor):
        path = inlay.write("x.yml", secret.inline("a", "one").replace("a:", "-") + "- public\n")
        editor('sed -i /one/d "$1"')
        secret("edit", "x.yml")
        assert path.read_text() == "- public\n"

    @pytest.mark.parametrize("head", ["a: &x !vault", "a: !vault &x", '"b #c": &x !vault'])
    def test_a_value_keeps_its_anchor(self, inlay, secret, editor, head):
        path = inlay.write("x.yml", secret.inline("a", "one").replace("a: !vault", head) + "alias: *x\n")
        editor('sed -i s/one/two/ "$1"')
        secret("edit", "x.yml")
        assert path.read_text().startswith(head)
        assert secret("decrypt", "x.yml").out.endswith(": &x two\nalias: *x\n")
        secret("rekey", *secret.keys["age"], "x.yml")
        assert "!vault" not in path.read_text()
        assert secret("get", "x.yml", "alias").out == "two"

    def test_ansibles_values_in_json_are_strings(self, inlay, secret, editor):
        wrapped = {"__ansible_vault": secret("encrypt", stdin="one").out}
        path = inlay.write("x.json", json.dumps({"a": wrapped, "b": wrapped, "c": wrapped}, indent=2))
        assert secret("decrypt", path).json == {"a": "one", "b": "one", "c": "one"}
        secret("set", path, "a", stdin="set")
        secret("set", path, "new", stdin="added")
        editor("""sed -i '/"b"/s/!encrypt:2 "one/"edited/' "$1" """)
        secret("edit", path)
        assert json.loads(path.read_text())["c"] == wrapped
        assert "edited" not in path.read_text()
        secret("rekey", *secret.keys["age"], path)
        assert secret("get", path, "a").out == "set"
        secret("rekey", *secret.keys["ansible-vault"], path)
        arguments = ["localhost", "-m", "copy", "-e", "@x.json", "-a", "dest=out content={{a}},{{b}},{{c}},{{new}}"]
        run_peer("ansible", *arguments, cwd=inlay.folder, env=inlay.env)
        assert (inlay.folder / "out").read_text() == "set,edited,one,added"

    @pytest.mark.parametrize("format_name", ["ansible-vault", "age", "gpg"])
    def test_an_indented_comment_under_a_marked_value_stays_a_comment(self, inlay, secret, editor, format_name):
        path = inlay.write("x.yml", secret.inline("a", "one", format_name))
        added = (
            "            # Under an old value.\n"
            "b: !encrypt two\n  # As deep as a block.\n"
            'c: !encrypt "three"\n\n     # After an empty line.\n'
            "d:\n- !encrypt |\n    four\n  # Under a block.\n"
        )
        inlay.write("added", added)
        editor('cat added >> "$1"')
        secret("edit", path)
        assert inlay("data", "-reveal", "-json", "-data", path).json == {
            "a": "one",
            "b": "two",
            "c": "three",
            "d": ["four\n"],
        }
        comments = [line for line in added.splitlines() if "#" in line]
        assert [line for line in path.read_text().splitlines() if "#" in line] == comments

    @pytest.mark.parametrize("plaintext", ["one", "one\n{% two %}\n"])
    def test_an_indented_line_of_jinja_under_a_value_is_no_part_of_it(self, inlay, secret, editor, plaintext):
        value = secret.inline("a", plaintext, "gpg")
        text = f"#!jinja|yaml|gpg\n{{% if true %}}\n{value} {{# Why. #}}\n {{% endif %}}\nb: old\n"
        path = inlay.write("x.sls", text)
        editor('sed -i s/old/new/ "$1"')
        secret("edit", path)
        assert path.read_text() == text.replace("b: old", "b: new")

    @pytest.mark.parametrize("lines", [["  one", "{% two %}"], ["  one", "{% two %}", "three"]])
    def test_a_block_with_a_stated_indent_is_encrypted_whole(self, inlay, secret, editor, lines):
        path = inlay.write("x.sls", f"#!jinja|yaml|gpg\n{{# Why. #}}\n{secret.inline('a', 'old', 'gpg')}")
        plaintext = "".join(line + "\n" for line in lines)
        inlay.write("added", "b: !encrypt |2\n" + textwrap.indent(plaintext, "  "))
        editor('cat added >> "$1"')
        secret("edit", path)
        assert inlay("data", "-reveal", "-json", "-pillar", path, "b").json == plaintext.rstrip()
        assert "two %}" not in path.read_text()

    def test_a_block_that_goes_on_below_a_line_of_jinja_is_refused(self, inlay, secret, editor):
        text = f"#!jinja|yaml|gpg\n{{# Why. #}}\n{secret.inline('a', 'old', 'gpg')}"
        path = inlay.write("x.sls", text)
        inlay.write("added", "b: !encrypt |\n    one\n  {# Why. #}\n    hunter2\n")
        editor('cat added >> "$1"')
        assert "not one YAML string" in secret("edit", path, status=1).err
        assert path.read_text() == text

    def test_a_hash_sign_in_the_header_of_a_one_line_message_is_no_comment(self, inlay, gpg):
        message = gpg.encrypt(b"one", "--armor", "--comment", "key #2").decode().replace("\n", "\\n")
        inlay.env |= gpg.env
        assert inlay("data", "-reveal", "-json", "-data", inlay.write("x.yml", f"a: '{message}'")).json == {"a": "one"}

    @pytest.mark.parametrize("format_name", ["ansible-vault", "age", "gpg"])
    @pytest.mark.parametrize("line", [1, 4, 100])
    def test_a_comment_that_yaml_takes_for_ciphertext_is_named(self, inlay, secret, format_name, line):
        lines = secret.inline("a", "one", format_name).splitlines()
        lines.insert(line, " " * 10 + "# Why.")
        path = inlay.write("x.yml", "\n".join(lines) + "\n")
        refusal = "a comment is part of the encrypted data"
        assert refusal in inlay("data", "-reveal", "-data", path, status=1).err
        if format_name == "ansible-vault" or line == 4:
            assert refusal in secret("get", path, "a", status=1).err

    def test_a_comment_beside_armor_is_text_of_the_value_as_in_salt(self, inlay, secret):
        path = inlay.write("x.sls", f"#!yaml|gpg\n{secret.inline('a', 'one', 'gpg')}{' ' * 10}# Why.\n")
        assert inlay("data", "-reveal", "-json", "-pillar", path).json == {"a": "one\n# Why."}

    def test_edit_refuses_a_secret_that_was_commented_out(self, inlay, secret, editor):
        inlay.write("x.yml", secret.inline("a", "one"))
        editor("sed -i 's/^a/# a/' \"$1\"")
        assert "in a comment" in secret("edit", "x.yml", status=1).err

    def test_edit_leaves_the_values_of_another_password_encrypted(self, inlay, secret, editor):
        inlay.write("prod", "other password")
        foreign = secret.inline("b", "two", "ansible-vault", "-vault-id", "prod@prod")
        path = inlay.write("x.yml", secret.inline("a", "one") + foreign)
        editor('sed -i s/one/uno/ "$1"')
        secret("edit", "x.yml")
        assert path.read_text().endswith(foreign)
        assert secret("get", "x.yml", "a").out == "uno"
        assert "x.yml:8" in secret("decrypt", "x.yml", status=1).err
