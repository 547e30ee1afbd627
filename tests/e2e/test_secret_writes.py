"""A write keeps each value's meaning, leaves no secret plain, and keeps the readers. The real programs judge."""

import json
import re
import subprocess
import textwrap

import pytest
import yaml

from support.keys import FORMATS, gpg_home, run_peer
from support.programs import INLAY, skip


@pytest.fixture
def sops(inlay, secret):
    return lambda *arguments: run_peer("sops", *arguments, cwd=inlay.folder, env=inlay.env)


@pytest.fixture
def by_sops(inlay, sops, age_keys):
    def make(name, text, *flags):
        sops("encrypt", "--age", age_keys[0].recipient, *flags, "-i", inlay.write(name, text))
        return inlay.folder / name

    return make


@pytest.fixture
def values(sops):
    return lambda name: json.loads(sops("decrypt", "--output-type", "json", name))


def variable(inlay, path, name="A"):
    """What a program gets, which `-data` must agree with."""
    value = inlay("exec", "-mask=false", "-env-from", path, "--", "printenv", "-0", name).out[:-1]
    assert inlay("data", "-reveal", "-json", "-data", path).json[name] == value
    return value


class TestDotenv:
    @pytest.mark.parametrize(
        ("written", "meant", "for_sops"),
        [
            ('"line one\nc2VjcmV0=="', "line one\nc2VjcmV0==", '"line one\nc2VjcmV0=="'),
            ("one\\ntwo", "one\\ntwo", "one\\ntwo"),
            ('"bar"', "bar", '"bar"'),
            ("bar # note", "bar", "bar"),
            (" bar ", "bar", "bar"),
        ],
    )
    def test_a_program_gets_the_same_bytes_after_encryption(self, inlay, secret, values, written, meant, for_sops):
        path = inlay.write("x.env", f"A={written}\n")
        assert variable(inlay, path) == meant
        secret("encrypt", "-in-place", *secret.keys["sops"], path)
        assert not re.search("c2VjcmV0|note", path.read_text())
        secret("set", path, "B", stdin="another")
        secret("rekey", path)
        assert variable(inlay, path) == meant
        assert values(path)["A"] == secret("get", path, "A").out == for_sops

    def test_a_file_of_sops_keeps_its_meaning_less_the_quotes(self, inlay, by_sops):
        path = by_sops("x.env", 'A=one\\ntwo\nB=bar # note\nC=\'x\'\nD="a" "b"\n')
        assert [variable(inlay, path, name) for name in "ABCD"] == ["one\ntwo", "bar # note", "x", '"a" "b"']

    @pytest.mark.parametrize("way", [["decrypt", "-in-place"], ["rekey", "-format", "ansible-vault"]])
    def test_a_file_that_leaves_sops_keeps_its_meaning(self, inlay, secret, by_sops, way):
        path = by_sops("x.env", 'A=one\\ntwo\nB=bar # note\nC="x"\n')
        secret(*way, path)
        assert [variable(inlay, path, name) for name in "ABC"] == ["one\ntwo", "bar # note", "x"]

    @pytest.mark.parametrize("format_name", FORMATS)
    @pytest.mark.parametrize("value", ["two\nlines", "a # b", '{"key": "a\\nb"}', " it's $x\\"])
    def test_set_reaches_get_and_a_program_alike(self, inlay, secret, format_name, value):
        path = secret.make("x.env", 'A="old" # Why.\n', format_name)
        secret("set", path, "A", stdin=value)
        assert secret("get", path, "A").out == variable(inlay, path) == value

    def test_set_refuses_quotes_that_a_program_would_not_get(self, secret):
        assert "x.env:1" in secret("set", secret.make("x.env", "A=1\n", "sops"), "A", stdin='"b"', status=1).err

    def test_the_end_of_an_unquoted_value_is_not_left_plain(self, inlay, secret):
        inlay.write("x.env", "A=first\nc2VjcmV0cw==\n")
        assert "x.env:2" in secret("encrypt", *secret.keys["sops"], "x.env", status=1).err

    def test_what_is_typed_in_the_editor_is_encrypted_whole(self, inlay, secret, editor, values):
        path = secret.make("x.env", "B=1\n", "sops")
        editor("""printf 'A="one\\nc2VjcmV0=="\\n  # was hunter2=old\\n  \\n' >> "$1"; sed -i 's/$/\\r/' "$1" """)
        secret("edit", path)
        assert not re.search("c2VjcmV0|hunter2", path.read_text())
        assert values(path) == {"B": "1", "A": '"one\nc2VjcmV0=="'}

    def test_an_indented_comment_of_sops_opens(self, secret, by_sops, values):
        path = by_sops("x.env", "A=1\n  # B=2\n")
        secret("set", path, "A", stdin="3")
        assert secret("decrypt", path).out == "A=3\n  # B=2\n"
        assert values(path)["A"] == "3"


class TestIni:
    @pytest.mark.parametrize("format_name", ["sops", "age"])
    @pytest.mark.parametrize(
        ("written", "meant"),
        [
            ("here#there", "here#there"),
            ('"quoted"', '"quoted"'),
            ("a;b ; note", "a;b"),
            ("one\n  c2VjcmV0==", "one\nc2VjcmV0=="),
            ("C:\\dir\\", "C:\\dir\\"),
        ],
    )
    def test_a_value_keeps_its_meaning(self, secret, values, format_name, written, meant):
        path = secret.make("x.ini", f"[db] ; main\npw = {written}\nnext = 1\n", format_name)
        secret("set", path, "db.next", stdin="a#b")
        assert secret("get", "-json", path, "db").json == {"pw": meant, "next": "a#b"}
        assert format_name != "sops" or values(path)["db"] == {"pw": meant, "next": "a#b"}

    def test_a_last_backslash_does_not_swallow_a_name_that_has_a_colon_and_no_value(self, secret, values):
        path = secret.make("x.ini", "[db]\nfolder: C:\\dir\\\nempty:\n", "sops")
        assert values(path)["db"] == {"folder": "C:\\dir\\", "empty": ""}

    def test_a_plain_value_keeps_its_meaning_too(self, secret, values):
        path = secret.make("x.ini", '[db]\npw = 1\na_unencrypted = x#y\nb_unencrypted = "z"\n', "sops")
        assert values(path)["db"] == {"pw": "1", "a_unencrypted": "x#y", "b_unencrypted": '"z"'}

    def test_a_no_break_space_is_white_space_unless_a_value_is_set_with_it(self, inlay, secret, values):
        path = secret.make("x.ini", "[db]\npw =\xa0a\xa0\nuser_unencrypted =\xa0b\xa0\n", "sops")
        secret("set", "-plain", path, "db.host_unencrypted", stdin="c\xa0")
        meant = {"pw": "a", "user_unencrypted": "b", "host_unencrypted": "c\xa0"}
        assert values(path)["db"] == secret("get", "-json", path, "db").json == meant
        error = secret("encrypt", *secret.keys["sops"], inlay.write("y.ini", "[db]\npw\xa0= a\n"), status=1).err
        assert "y.ini:2" in error and "no-break space" in error

    def test_a_comment_that_touches_an_encrypted_value_stays_a_comment(self, secret, values):
        path = secret.make("x.ini", "[db]\npw = here #there\nnext = 1\n", "sops")
        path.write_text(path.read_text().replace("] #ENC", "]#ENC"))
        secret("set", path, "db.next", stdin="2")
        assert secret("get", path, "db.pw").out == values(path)["db"]["pw"] == "here"
        assert "pw = here#there\n" in secret("decrypt", path).out

    def test_a_section_may_be_there_twice(self, secret, sops):
        text = "[Interface]\nPrivateKey = a=\n\n[Peer]\nPublicKey = b=\n\n[Peer]\nPublicKey = c=\n"
        path = secret.make("wg0.ini", text, "sops")
        assert sops("decrypt", path).decode() == secret("decrypt", path).out == text
        assert "Peer[1]" in secret("set", path, "Peer.PublicKey", stdin="d=", status=1).err
        secret("set", path, "Peer[0].PublicKey", stdin="d=")
        assert sops("decrypt", path).decode() == text.replace("b=", "d=")

    def test_a_mark_that_sops_would_apply_to_the_next_entry_is_refused(self, inlay, secret):
        inlay.write("x.ini", "[db]\nuser = a\n; mark\npw = hunter2\nport = 1\n")
        flags = [*secret.keys["sops"], "-encrypted-comment-regex", "mark"]
        assert "x.ini:3" in secret("encrypt", *flags, "x.ini", status=1).err


class TestYaml:
    def test_an_empty_list_with_a_comment_stays_a_list(self, secret, by_sops, values):
        path = by_sops("x.yaml", "hosts: [] # none yet\nnested:\n  - [] # nor here\npw: a\n")
        secret("set", path, "pw", stdin="b")
        assert values(path) == {"hosts": [], "nested": [[]], "pw": "b"}
        assert secret("decrypt", path).out.startswith("hosts: [] # none yet\n")

    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("x.yaml", "a: 1\nid: 12345678901234567890123\n"),
            ("x.json", '{"a": 1,\n"id_unencrypted": 9007199254740993}'),
        ],
    )
    def test_a_number_that_sops_would_round_is_refused(self, inlay, secret, name, text):
        error = secret("encrypt", *secret.keys["sops"], inlay.write(name, text), status=1).err
        assert f"{name}:2" in error and "in quotes" in error

    @pytest.mark.parametrize("before", ["", "a: b\n...\n"])
    def test_a_version_line_that_sops_cannot_read_is_refused(self, inlay, secret, values, before):
        path = inlay.write("x.yaml", f"{before}%YAML 1.2\n---\na: b\n")
        assert "delete the %YAML line" in secret("encrypt", *secret.keys["sops"], path, status=1).err
        assert values(secret.make("x.yaml", "%YAML 1.1\n---\na: '%YAML 1.2'\n", "sops")) == {"a": "%YAML 1.2"}

    @pytest.mark.parametrize("line_end", ["\n", "\r\n"])
    @pytest.mark.parametrize(
        "text",
        [
            "# note\n---\n# mark\na: hidden\nb: 1\n",
            "# note\n---\n# mark\n\n# more\na: hidden\nb: 1\n",
            "# note\n---\n# more\n\nb: 1\n# mark\na: hidden\n",
            "# mark\na: hidden\n---\n# mark\nb: hidden\n",
            "# mark\na: hidden\n---\n# mark\n\nb: hidden\n",
            "# mark\na: hidden\nb:\n  - [1] # note\n  - {} # more\nc: 1\n",
            "# mark\na: hidden\nb:\n  - [1]\n  # note\nc: []\n",
            "# mark\na: hidden\nb:\n  c: [] # note\n\n  d: | # more\n    text\n",
            "# mark\na: hidden\nb:\n  c:\n    d: []\n    # note\n\n    # mark\n  # more\ne: shown\n",
        ],
    )
    def test_sops_finds_each_comment_and_mark_where_it_was_meant(self, secret, sops, text, line_end):
        path = secret.make("x.yaml", text.replace("\n", line_end).encode(), "sops", "-encrypted-comment-regex=mark")
        assert "hidden" not in path.read_text() and ("shown" in path.read_text()) == ("shown" in text)
        secret("rekey", path)
        printed = sops("decrypt", path).decode()
        assert list(yaml.safe_load_all(printed)) == list(yaml.safe_load_all(text))
        assert sorted(re.findall("# .*", printed)) == sorted(re.findall("# .*", text))

    def test_a_first_key_may_follow_a_question_mark(self, secret, values):
        path = secret.make("x.yaml", "? a\n: ? b\n  : c\n", "sops")
        secret("set", path, "a.d", stdin="e")
        assert values(path) == {"a": {"b": "c", "d": "e"}}

    def test_a_large_integer_of_json_keeps_its_digits(self, secret, values):
        path = secret.make("x.json", '{"id": 9007199254740993}', "sops")
        secret("set", path, "a", stdin="b")
        secret("rekey", path)
        assert values(path)["id"] == secret("get", "-json", path, "id").json == 9007199254740993

    def test_a_comment_after_a_list_on_one_line_stays_for_both(self, secret, sops):
        path = secret.make("x.yaml", "k: [a, b] # note\nz: 1\n", "sops")
        assert secret("decrypt", path).out == "k: [a, b] # note\nz: 1\n"
        assert b"# note" in sops("decrypt", path)

    def test_a_mark_after_a_list_on_one_line_encrypts_all_of_it(self, secret, by_sops, values):
        text, flag = "k: [first, second] # mark\nz: public\n", "--encrypted-comment-regex=mark"
        ours = secret.make("ours.yaml", text, "sops", flag)
        assert not re.search("first|second", ours.read_text())
        theirs = by_sops("theirs.yaml", text, flag)
        secret("set", theirs, "k[0]", stdin="first")
        assert values(ours) == values(theirs) == {"k": ["first", "second"], "z": "public"}

    @pytest.mark.parametrize("quote", ["", "'", '"'])
    def test_armor_on_one_line_gains_nothing(self, inlay, secret, gpg, quote):
        armor = gpg.encrypt(b"abc", "--armor").decode().replace("\n", "\\n")
        inlay.write("pillar/top.sls", "base:\n  '*': [a]\n")
        path = inlay.write("pillar/a.sls", f"#!yaml|gpg\npw: {quote}{armor}{quote}\n")
        for command in (["check"], ["rekey", "-recipient", gpg.fingerprint]):
            secret(*command, path)
            assert secret("get", path, "pw").out == "abc"
            assert secret("decrypt", path).out == '#!yaml|gpg\npw: "abc"\n'
            assert inlay("data", "-reveal", "-pillar", "pillar", "-host", "a", "pw").out == "abc"


class TestKeys:
    SECRETS = "".join(
        f"---\nkind: Secret\nmetadata: {{name: {name}}}\nstringData:\n  tls.key: {name}\n" for name in ("web", "db")
    )

    @pytest.mark.parametrize("format_name", ["sops", "age"])
    def test_an_existing_key_with_dots_wins(self, secret, format_name):
        path = secret.make("x.yaml", "files:\n  tls.key: old\n", format_name)
        secret("set", path, "files.tls.key", stdin="new")
        secret("set", path, "files.a.b", stdin="nested")
        assert secret("get", "-json", path, "files").json == {"tls.key": "new", "a": {"b": "nested"}}

    def test_a_change_needs_its_document_and_a_secrets_data_has_no_maps(self, secret):
        path = secret.make("x.yaml", self.SECRETS, "sops", "-encrypted-regex", "^stringData$")
        for command in ("set", "unset"):
            assert "-document" in secret(command, path, "stringData.tls.key", stdin="x", status=1).err
        secret("set", path, "stringData.config.yaml", "-document", "Secret/db", stdin="x")
        secret("unset", path, "stringData.tls.key", "-document", "1")
        found = [secret("get", "-json", path, "stringData", "-document", number).json for number in "12"]
        assert found == [{}, {"tls.key": "db", "config.yaml": "x"}]
        assert "no such document" in secret("get", path, "kind", "-document", "3", status=1).err

    @pytest.mark.parametrize("format_name", ["sops", "age"])
    @pytest.mark.parametrize(
        ("name", "text", "key", "left"),
        [
            ("x.yaml", "a: 1 # Why.\nb:\n  c: [2]\n\nd: 3\n", "b", "a: 1 # Why.\n\nd: 3\n"),
            ("x.yaml", "a:\n- b: 1\n  c: 2\n", "a[0].b", "a:\n- c: 2\n"),
            ("x.yaml", "a:\n- 1\nb: 2\n", "a[0]", "a: []\nb: 2\n"),
            ("x.yaml", "a: {b: 1, c: 2}\n", "a.b", "a: {c: 2}\n"),
            ("x.json", '{\n  "a": 1,\n  "b": 2\n}\n', "b", '{\n  "a": 1\n}\n'),
            ("x.env", "A=1\nB=2\nexport A=3\n", "A", "B=2\n"),
            ("x.ini", "[a]\nb = 1\nc = 2\n", "a.b", "[a]\nc = 2\n"),
            ("x.ini", "[a]\nb = 1\n\n[c]\nd = 2\n", "c", "[a]\nb = 1\n"),
        ],
    )
    def test_unset_removes_one_value(self, secret, sops, format_name, name, text, key, left):
        path = secret.make(name, text, format_name)
        secret("unset", path, key)
        assert secret("decrypt", path).out == left
        assert format_name != "sops" or b"ENC[" not in sops("decrypt", path)
        assert "no such value" in secret("unset", path, key, status=1).err

    def test_unset_leaves_other_inline_values_as_they_are(self, inlay, secret):
        kept = secret.inline("a", "one")
        path = inlay.write("x.yml", secret.inline("b", "two") + kept)
        secret("unset", path, "b")
        assert path.read_text() == kept


@pytest.mark.parametrize("form", ["inline", "age"])
def test_a_change_keeps_the_byte_order_mark_of_a_file_and_of_a_value(inlay, secret, editor, form):
    text = "\ufeff" + secret.inline("a", "one")
    path = inlay.write("x.yml", text) if form == "inline" else secret.make("x.yml", "\ufeffa: one\n", form)
    editor('sed -i s/one/two/ "$1"')
    secret("set", path, "b", stdin="\ufeffvalue")
    secret("edit", path)
    assert secret("get", path, "b").out == "\ufeffvalue"
    secret("unset", path, "b")
    secret("rekey", *secret.keys["age"], path)
    assert secret("decrypt", path).out == "\ufeffa: two\n"


class TestNothingStaysPlain:
    JINJA = "{% if true %}\nuser: app\n@{% endif %}\n"

    def test_set_refuses_a_key_that_the_settings_leave_plain(self, secret):
        path = secret.make("x.yaml", "data:\n  a: b\n", "sops", "-encrypted-regex", "^data$")
        before = path.read_bytes()
        error = secret("set", path, "api_token", stdin="hunter2", status=1).err
        assert "-plain" in error and "hunter2" not in error
        assert path.read_bytes() == before
        secret("set", "-plain", path, "api_token", stdin="public")
        assert "api_token: public" in path.read_text()

    @pytest.mark.parametrize(
        ("text", "flags"), [("a: b\n", ["-encrypted-regex", "^dtaa$"]), ("a: &x hunter2\nb_unencrypted: *x\n", [])]
    )
    def test_encrypt_refuses_to_leave_the_secrets_plain(self, inlay, secret, text, flags):
        path = inlay.write("x.yaml", text)
        assert "-plain" in secret("encrypt", "-in-place", *secret.keys["sops"], *flags, path, status=1).err
        assert path.read_text() == text

    @pytest.mark.parametrize("format_name", ["sops", "age", "inline"])
    def test_rekey_uncovers_nothing_unasked(self, inlay, secret, format_name):
        if format_name == "inline":
            path = inlay.write("x.yml", secret.inline("a", "hunter2") + "b: x\n")
        else:
            path = secret.make("x.yml", "a: hunter2\nb: x\n", format_name)
        flags = [*secret.keys["sops"], "-encrypted-regex", "^b$"]
        assert "x.yml:1" in secret("rekey", *flags, path, status=1).err
        secret("rekey", "-plain", *flags, path)
        assert "a: hunter2" in path.read_text()

    @pytest.fixture(
        params=[
            ("jinja", "s/!encrypt:1 hunter2/swordfish/"),
            ("jinja", "s/password: !encrypt:1/renamed:/"),
            ("jinja", "s/^password.*/renamed: swordfish/"),
            ("yaml", "s/^password.*/renamed: swordfish/"),
            ("--encrypted-regex=^password$", "s/^password/renamed/"),
            ("--encrypted-regex=^password$", "s/^password/# password/"),
            ("--encrypted-comment-regex=mark", "/mark/d; s/hunter2/swordfish/"),
        ],
        ids=str,
    )
    def slip(self, request, inlay, secret, editor):
        kind, change = request.param
        editor(f"sed -i '{change}' \"$1\"")
        if kind.startswith("-"):
            return secret.make("x.yml", "user: app\n# mark\npassword: hunter2\n", "sops", kind)
        return inlay.write(
            "x.yml", (self.JINJA if kind == "jinja" else "@").replace("@", secret.inline("password", "hunter2"))
        )

    def test_edit_refuses_and_keeps_the_edit_encrypted(self, inlay, secret, slip):
        before = slip.read_bytes()
        error = secret("edit", "x.yml", stdin="y\ny\n", status=1).err
        assert "would be saved unencrypted" in error and re.search(r"x\.yml:\d", error)
        assert slip.read_bytes() == before
        kept = inlay.folder / re.search(r"your version is in (\S+),", error)[1]
        assert not re.search("hunter2|swordfish", error + kept.read_text())
        assert re.search("hunter2|swordfish", secret("decrypt", kept).out)

    def test_edit_asks_on_a_terminal(self, slip, on_terminal):
        before = slip.read_bytes()
        on_terminal("edit", "x.yml", answers=[("Save it unencrypted?", ""), ("again?", "n")], status=1)
        assert slip.read_bytes() == before
        on_terminal("edit", "x.yml", answers=[("Save it unencrypted?", "y")])
        assert re.search("hunter2|swordfish", slip.read_text())

    def test_a_secret_may_be_deleted_beside_another_change(self, inlay, secret, editor):
        path = inlay.write("x.yml", self.JINJA.replace("@", secret.inline("a", "one") + secret.inline("b", "two")))
        editor("sed -i '/^a:/d; s/app/web/' \"$1\"")
        secret("edit", path)
        assert secret("decrypt", path).out == self.JINJA.replace("app", "web").replace("@", "b: two\n")


def test_an_edit_on_a_full_disk_is_kept_elsewhere(inlay, secret, editor):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        skip("this system allows no mount namespace")
    secret.make("x.yml", "a: old\n", "sops")
    editor('sed -i s/old/hunter2/ "$1"')
    script = """
        mkdir disk && mount -t tmpfs -o size=64k none disk && cp x.yml disk || exit 9
        cat /dev/zero > disk/filler
        "$0" secret edit disk/x.yml || cmp x.yml disk/x.yml
    """
    environment = inlay.environment({"XDG_STATE_HOME": inlay.home / "state"})
    result = subprocess.run(
        [*namespace, "sh", "-c", script, INLAY],
        cwd=inlay.folder,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    kept = inlay.folder / re.search(r"your version is in (\S+),", result.stderr)[1]
    assert "hunter2" not in kept.read_text()
    assert secret("get", kept, "a").out == "hunter2"


class TestOpenPgpReaders:
    @pytest.fixture
    def home(self, inlay, secret):
        with gpg_home() as own:
            inlay.env |= own.env
            yield own

    @staticmethod
    def subkeys(home, fingerprint):
        return re.findall(
            r"^sub:[^:]*:[^:]*:[^:]*:(\w+)", home("--with-colons", "--list-keys", fingerprint).decode(), re.MULTILINE
        )

    @staticmethod
    def readers(home, text):
        armor = textwrap.dedent(re.search(r"(?s) *-----BEGIN PGP.*?END PGP MESSAGE-----", text)[0])
        return set(re.findall(r"keyid (\w+)", home("--list-only", "--list-packets", stdin=armor).decode()))

    @pytest.mark.parametrize("inline", [False, True])
    def test_a_change_keeps_each_subkey(self, inlay, secret, home, editor, inline):
        home("--passphrase", "", "--quick-add-key", home.fingerprint, "cv25519", "encr")
        both = self.subkeys(home, home.fingerprint)
        armor = home("-ea", *(f"-r{id}!" for id in both), stdin="old" if inline else "a: old\n").decode()
        path = inlay.write("x.yml", "a: |\n" + textwrap.indent(armor, "  ") if inline else armor)
        editor('sed -i s/old/new/ "$1"')
        for command in (["edit", path], ["set", path, "a"], ["set", path, "b"]):
            secret(*command, stdin="newer")
            assert self.readers(home, path.read_text()) == set(both)

    def test_a_subkey_that_has_expired_gives_way_to_its_successor(self, inlay, secret, home):
        past = "--faked-system-time=20200101T000000!"
        home(past, "--passphrase", "", "--quick-generate-key", "old@example.com", "ed25519", "cert", "never")
        key = re.search(r"fpr:+(\w+)", home("--with-colons", "--list-keys", "old@example.com").decode())[1]
        home(past, "--passphrase", "", "--quick-add-key", key, "cv25519", "encr", "1y")
        path = inlay.write("x.yml", home(past, "-ea", "-r", key, stdin="a: old\n"))
        home("--passphrase", "", "--quick-add-key", key, "cv25519", "encr", "never")
        secret("set", path, "a", stdin="new")
        assert self.readers(home, path.read_text()) == {self.subkeys(home, key)[1]}

    def test_encrypt_to_of_gpg_conf_joins_only_a_new_message_of_gpg(self, inlay, secret, home):
        me = home.new_key("me")
        intended, mine = self.subkeys(home, home.fingerprint), self.subkeys(home, me)
        old = inlay.write("old.yml", home.encrypt(b"a: b\n", "--armor"))
        (home.home / "gpg.conf").write_text(f"encrypt-to {me}\n")
        secret("set", old, "a", stdin="c")
        new = {
            name: secret(
                "encrypt", "-armor", "-format", name, "-recipient", home.fingerprint, "-input-type=yaml", stdin="a: b\n"
            ).out
            for name in ("sops", "gpg")
        }
        assert self.readers(home, old.read_text()) == self.readers(home, new["sops"]) == set(intended)
        assert self.readers(home, new["gpg"]) == {*intended, *mine}

    def test_a_reader_that_gpg_adds_is_refused(self, secret, home):
        (home.home / "gpg.conf").write_text(f"recipient {home.new_key('me')}\n")
        assert "added a reader" in secret("encrypt", "-pgp", home.fingerprint, stdin="a", status=1).err


class TestRescue:
    @pytest.mark.parametrize("command", [["edit"], ["rekey"], ["set", "a"], ["unset", "a"]], ids=str)
    def test_ignore_mac_opens_a_file_that_was_changed_by_hand_and_a_write_mends_it(
        self, secret, editor, values, command
    ):
        path = secret.make("x.yaml", "a: one\nb: two\nc_unencrypted: old\n", "sops")
        path.write_text(re.sub("b: .*", "token: hunter2", path.read_text()).replace(": old", ": new"))
        assert "-ignore-mac" in secret("decrypt", path, status=1).err
        assert secret("get", "-ignore-mac", path, "token").out == "hunter2"
        editor("true")
        secret(command[0], "-ignore-mac", path, *command[1:], stdin="one")
        assert "hunter2" not in path.read_text()
        assert values(path) | {"a": "one"} == {"a": "one", "token": "hunter2", "c_unencrypted": "new"}

    @pytest.mark.parametrize("format_name", [*FORMATS, "inline"])
    def test_ciphertext_that_was_saved_as_utf16_is_named_so(self, inlay, secret, format_name):
        text = (
            secret.inline("a", "b")
            if format_name == "inline"
            else secret.make("x.yml", "a: b\n", format_name, "-armor").read_text()
        )
        inlay.write("x.yml", text.encode("utf-16"))
        for command in (["decrypt", "x.yml"], ["get", "x.yml", "a"], ["check"], ["rekey", "."], ["encrypt", "x.yml"]):
            assert "UTF-16" in secret(*command, status=1).err


class TestEncryptingAgain:
    @pytest.mark.parametrize("format_name", FORMATS)
    def test_out_keeps_its_bytes_while_plaintext_and_readers_are_the_same(self, inlay, secret, age_keys, format_name):
        def encrypted(text, *flags, env=None):
            secret(
                "encrypt", *secret.keys[format_name], *flags, "-out", "out.yml", inlay.write("in.yml", text), env=env
            )
            return (inlay.folder / "out.yml").read_bytes()

        first = encrypted("a: b\n")
        assert encrypted("a: b\n") == first
        second = encrypted("a: c\n")
        assert second != first
        inlay.write("other", "another password")
        more = {"ansible-vault": ["-vault-password-file", "other"], "gpg": ["-armor"]}
        assert encrypted("a: c\n", *more.get(format_name, ["-recipient", age_keys[1].recipient])) != second

    def test_an_age_file_is_kept_only_if_the_keys_at_hand_show_all_its_readers(self, inlay, secret, age_keys):
        def encrypted(other, *flags):
            secret("encrypt", *secret.keys["age"], "-recipient", other.recipient, *flags, "-out", "x.age", stdin="a")
            return (inlay.folder / "x.age").read_bytes()

        assert encrypted(age_keys[1]) != encrypted(age_keys[2])
        assert encrypted(age_keys[2]) == encrypted(age_keys[2], "-identity", age_keys[2].identity)
