"""A team that keeps its secrets in git: who can read, the hook, diffs and conflicts."""

import re
import subprocess

import pytest
import yaml

from support.keys import FORMATS, NO_KEYS, gpg_home, run_killed_at, run_peer, ssh_key


@pytest.fixture
def opens(inlay):
    def call(key, path):
        flags = ["secret", "decrypt", path]
        return inlay(*flags, env=NO_KEYS | {"SOPS_AGE_KEY_FILE": key.identity}, status=None).status == 0

    return call


def write_rule(inlay, *keys, path_regex="^secrets/"):
    recipients = ",".join(key.recipient for key in keys)
    inlay.write(".sops.yaml", f"creation_rules:\n- path_regex: {path_regex}\n  age: {recipients}\n")


def tokens(path):
    return re.findall(r"ENC\[.*?\]", path.read_text())


def test_a_teams_month(inlay, secret, git, editor, age_keys, opens):
    founder, leaver, newcomer = age_keys

    def sops(key):
        return yaml.safe_load(
            run_peer("sops", "decrypt", path, env={"SOPS_AGE_KEY_FILE": key.identity, "HOME": inlay.home})
        )

    write_rule(inlay, founder, leaver)
    path = inlay.write("secrets/prod.yaml", "db: one\napi: two\nmail: three\n")
    secret("encrypt", "-in-place", path)
    secret("git-setup", "-hook")
    git.commit("Start")

    # A new member comes. No value's ciphertext changes, and the diff shows who came.
    before = tokens(path)
    write_rule(inlay, founder, leaver, newcomer)
    assert f"missing: {newcomer.recipient}" in secret("readers").out
    assert f"Added {newcomer.recipient} to 1 file." in secret("rekey", ".").out
    assert tokens(path) == before
    assert re.findall(r"^[-+](?![-+]).*", git("diff", path), re.MULTILINE) == [f"+# reader: {newcomer.recipient}"]
    git.commit("Add a member")
    assert sops(newcomer)["db"] == "one"

    # Two branches change different values, and then the same one.
    def on_two_branches(ours, theirs):
        git("switch", "-C", "topic")
        secret("set", path, theirs, stdin=f"their {theirs}", env={"SOPS_AGE_KEY_FILE": newcomer.identity})
        git.commit()
        git("switch", "main")
        secret("set", path, ours, stdin=f"our {ours}")
        git.commit()

    on_two_branches("db", "api")
    git("merge", "--no-edit", "topic")
    on_two_branches("mail", "mail")
    assert "both change mail" in git("merge", "topic", status=1)
    editor("""sed -i '/^[<=>]\\{7\\}/d; /our mail/d' "$1" """)
    secret("edit", path)
    git.commit("Merge")
    assert sops(founder) == {"db": "our db", "api": "their api", "mail": "their mail"}

    # Someone stages a plain file, and encrypts it without staging it again.
    slip = inlay.write("secrets/new.yaml", "token: hunter2\n")
    git("add", slip)
    assert "secrets/new.yaml" in git("commit", "-m", "Slip", status=1)
    secret("encrypt", "-in-place", slip)
    assert "git add" in git("commit", "-m", "Slip", status=1)
    secret("git-setup")
    git.commit("Add a token")
    assert "hunter2" not in git("log", "-p", "--no-textconv")
    assert "+token: hunter2" in git("log", "-p")

    # A member leaves, while a branch from before is still open.
    git("switch", "-C", "topic")
    secret("set", path, "db", stdin="rotated")
    git.commit()
    git("switch", "main")
    files = secret("readers", "-json", "-recipient", leaver.recipient).json["files"]
    assert [file["path"] for file in files] == ["secrets/new.yaml", "secrets/prod.yaml"]
    assert ".sops.yaml:2" in secret("rekey", "-remove-recipient", leaver.recipient, ".").err
    write_rule(inlay, founder, newcomer)
    git.commit("Remove a member")
    git("merge", "--no-edit", "topic")
    assert not opens(leaver, path) and not opens(leaver, slip)
    assert secret("readers", "-recipient", leaver.recipient).out == ""
    assert sops(newcomer)["db"] == "rotated"


class TestSomeoneLeaves:
    @pytest.fixture
    def shared(self, secret, age_keys):
        return lambda name, format_name: secret.make(name, "a: b\n", format_name, "-recipient", age_keys[1].recipient)

    def test_an_age_file_is_listed_until_it_gets_its_full_list(self, inlay, secret, shared, age_keys, opens):
        paths = [shared("t/x.yaml", "sops"), shared("t/x.age", "age"), shared("t/runbook.md", "age")]
        paths.append(inlay.write("t/inline.yml", secret.inline("a", "b", "age", "-recipient", age_keys[1].recipient)))
        secret.make("t/mine.age", "a", "age")
        remove = ["rekey", "-remove-recipient", age_keys[1].recipient, "t"]
        error = secret(*remove, status=1).err
        assert re.findall(r"t/(\S+) does not name", error) == ["inline.yml", "runbook.md", "x.age"]
        assert [opens(age_keys[1], path) for path in paths] == [False, True, True, True]
        secret(*remove, "-recipient", age_keys[0].recipient, "-recipient", age_keys[1].recipient)
        assert not any(opens(age_keys[1], path) for path in paths)

    def test_a_file_that_does_not_open_leaves_a_list_of_all_that_is_still_open(self, inlay, secret, shared, age_keys):
        shared("t/x.yaml", "sops")
        secret("encrypt", "-age", f"{age_keys[1].recipient},{age_keys[2].recipient}", "-out", "t/foreign", stdin="a")
        error = secret("rekey", "-remove-recipient", age_keys[1].recipient, "t", status=1).err
        assert re.findall(r"t/(\S+) is open to", error) == ["foreign", "x.yaml"]

    def test_a_recipient_that_is_nowhere_is_a_mistake(self, secret, shared, age_keys):
        path = shared("t/x.yaml", "sops")
        before = path.read_bytes()
        assert "in no file" in secret("rekey", "-remove-recipient", age_keys[2].recipient, "t", status=1).err
        assert path.read_bytes() == before

    def test_a_mistyped_key_does_not_seem_to_open_nothing(self, secret, shared, age_keys):
        shared("t/x.yaml", "sops")
        assert "not an age recipient" in secret("readers", "-recipient", age_keys[1].recipient[:-1], status=1).err
        both = f"{age_keys[0].recipient},{age_keys[1].recipient}"
        for slip in ("leaver.pub", "keys/leaver.pub", "nobody@example.com", both):
            assert "does not name a key" in secret("readers", "-recipient", slip, status=1).err

    @pytest.mark.parametrize("format_name", ["age", "ansible-vault"])
    def test_values_in_a_file_with_cr_line_ends_are_not_passed_over(self, inlay, secret, shared, age_keys, format_name):
        shared("t/x.yaml", "sops")
        inlay.write("t/y.yml", secret.inline("a", "b", format_name).replace("\n", "\r").encode())
        for command in (["rekey", "-remove-recipient", age_keys[1].recipient], ["check"], ["readers"]):
            assert "lines end in CR alone\n  t/y.yml" in secret(*command, "t", status=1).err

    def test_an_interrupted_run_can_be_finished(self, inlay, secret, shared, age_keys):
        path = shared("t/x.yaml", "sops")
        command = ["rekey", "-remove-recipient", age_keys[1].recipient, "t"]
        # The journal takes the first two.
        assert run_killed_at(inlay, "fsync", 4, "secret", *command)
        assert age_keys[1].recipient not in path.read_text()
        assert "1 file had" in secret(*command).out

    def test_a_file_that_no_rule_matches_is_named_with_its_readers(self, inlay, secret, shared, age_keys):
        shared("secrets/x.yaml", "sops")
        shared("other/x.yaml", "sops")
        write_rule(inlay, age_keys[0])
        assert f"{age_keys[1].recipient}  (not in its rule, .sops.yaml:2)" in secret("readers", "secrets").out
        result = secret("rekey", ".")
        assert f"Removed {age_keys[1].recipient} from 1 file." in result.out
        assert re.search(f"other/x.yaml: .*{age_keys[1].recipient}", result.err)

    def test_an_openpgp_reader_leaves_messages_and_sops_files(self, inlay, secret):
        with gpg_home() as home:
            inlay.env |= home.env
            leaver, namesake = home.new_key("ann"), home.new_key("joann")
            flags = [f"-recipient={key}" for key in (home.fingerprint, leaver, namesake)]
            secret("encrypt", *flags, "-out", "x.gpg", stdin="a")
            secret("encrypt", *flags, "-format", "sops", "-out", "x.yaml", stdin="a: b\n")
            inlay.write("x.sls", secret("encrypt", *flags, "-name", "a", stdin="b").out)
            assert secret("readers", "-recipient", leaver).out.count(f"{leaver} ann@example.com") == 3
            assert "Rekeyed 3 files." in secret("rekey", "-remove-recipient", "ann@example.com", ".").out
            for file in secret("readers", "-json").json["files"]:
                assert set(file["readers"]) == {home.fingerprint, namesake}
            home("--yes", "--delete-secret-keys", home.fingerprint, namesake)
            assert secret("check", status=1).err.count("error: no key opens") == 3

    def test_an_ssh_key_is_known_by_its_tag(self, inlay, secret):
        leaver, other = (ssh_key(inlay.folder / name, "-t", "ed25519") for name in ("leaver", "other"))
        secret.make("t/a.age", "a", "age", "-recipient", leaver.recipient)
        secret.make("t/b.age", "b", "age", "-recipient", other.recipient)
        error = secret("rekey", "-remove-recipient", leaver.recipient, "t", status=1).err
        assert "t/a.age is open to" in error and "b.age" not in error

    def test_files_that_do_not_name_their_readers_are_always_listed(self, secret, age_keys):
        for name in FORMATS:
            secret.make(f"t/{name}", "a", name)
        files = secret("readers", "-json", "-recipient", age_keys[2].recipient, "t", env=NO_KEYS).json["files"]
        assert [(file["path"], len(file["unknown"])) for file in files] == [("t/age", 1), ("t/ansible-vault", 1)]

    @pytest.mark.parametrize("format_name", FORMATS)
    def test_prose_that_is_encrypted_as_a_whole_is_not_skipped(self, inlay, secret, format_name):
        path = secret.make("t/runbook.md", "# Steps\n", format_name, "-armor")
        example = secret.make("example.yaml", "a: b\n", "sops").read_text() + secret.inline("c", "d")
        prose = inlay.write("t/README.md", f"For example:\n```\n{example}```\n")
        before = path.read_bytes(), prose.read_bytes()
        assert "Opened 1 encrypted file" in secret("check", "t").out
        secret("rekey", *secret.keys["age"], "t")
        assert path.read_bytes() != before[0] and prose.read_bytes() == before[1]

    @pytest.mark.parametrize("name", ["x.yaml", "x.json", "x.env", "x.ini", "x.bin"])
    def test_adding_a_reader_keeps_every_ciphertext(self, inlay, secret, age_keys, name):
        text = {"x.yaml": "# Why.\na: b\n", "x.json": '{"a": "b"}', "x.ini": "[s]\na = b\n"}.get(name, "a=b\n")
        path = secret.make(name, text, "sops")
        before = tokens(path)
        secret("rekey", "-add-recipient", age_keys[1].recipient, path)
        assert tokens(path) == before
        assert b"b" in run_peer("sops", "decrypt", path, env=inlay.env | {"SOPS_AGE_KEY_FILE": age_keys[1].identity})
        assert "1 file had" in secret("rekey", "-add-recipient", age_keys[1].recipient, path).out


def make_in_any_form(inlay, secret, form, name="x.yml"):
    if form == "inline":
        return inlay.write(name, secret.inline("a", "one") + "\n" + secret.inline("b", "two"))
    return secret.make(name, "a: one\n\nb: two\n", form)


def changes(diff):
    return re.findall(r"^[-+](?![-+]).*", diff, re.MULTILINE)


class TestDiff:
    @pytest.mark.parametrize("form", [*FORMATS, "inline"])
    def test_a_diff_shows_plaintext_or_else_the_names_that_changed(self, inlay, secret, git, form):
        path = make_in_any_form(inlay, secret, form, "a dir/x [1].yml")
        secret("git-setup")
        git.commit()
        secret("set", path, "b", stdin="new")
        assert changes(git("diff")) == ["-b: two", "+b: new"]
        name = "b: " if form in ("sops", "inline") else ""
        assert [re.sub(r"\w{8}\)", ")", line) for line in changes(git("diff", env=NO_KEYS))] == [
            f"{sign}{name}(encrypted )" for sign in "-+"
        ]

    def test_textconv_never_fails(self, inlay, secret):
        plain = b"plain\0\xff\n"
        assert secret("textconv", inlay.write("plain", plain)).stdout == plain
        good = secret.make("x.yml", "a: hunter2\n", "sops").read_text()
        for damaged in (good[:60], good.replace("a:", "b:", 1), good + "[", "$ANSIBLE_VAULT;1.1;AES256\nxyz\n"):
            assert "# not opened" in secret("textconv", inlay.write("y.yml", damaged)).out
        secret("textconv", "missing")
        inlay.write("inlay.hcl", "not { hcl")
        assert "a: hunter2" in secret("textconv", "x.yml").out

    def test_git_runs_no_program_that_a_clone_names(self, inlay, secret, git):
        secret.make("x.yml", "a: b\n", "ansible-vault")
        inlay.write("script", "#!/bin/sh\ntouch ran; cat password\n").chmod(0o755)
        inlay.write("ansible.cfg", "[defaults]\nvault_password_file = script\n")
        inlay.write("inlay.hcl", 'key "k" {\n  password = command(["./script"])\n}\n')
        secret("git-setup")
        git.commit()
        assert "(encrypted " in git("log", "-p", "x.yml", env=NO_KEYS)
        assert not (inlay.folder / "ran").exists()

    def test_git_setup_hands_its_keys_on_and_can_be_run_again(self, inlay, secret, git, age_keys):
        secret.make("x.yml", "a: hunter2\n", "sops")
        inlay.write("home/it's 100% mine", age_keys[0].identity.read_bytes())
        inlay.write(".gitattributes", "*.sh eol=lf")
        for _ in range(2):
            secret("git-setup", "-hook", "-identity", "home/it's 100% mine")
        assert (inlay.folder / ".gitattributes").read_text() == "*.sh eol=lf\n/x.yml diff=inlay merge=inlay\n"
        git.commit()
        assert "+a: hunter2" in git("show", env=NO_KEYS)
        inlay.write(".git/hooks/pre-commit", "#!/bin/sh\nmake lint\n")
        assert "hook already" in secret("git-setup", "-hook", status=1).err


class TestConflict:
    KEEP_THEIRS = """cp "$1" home/shown; sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$1" """

    @pytest.fixture
    def clash(self, secret, git):
        def call(path, ours, theirs, status=1):
            git.commit()
            for branch, commands in (("theirs", theirs), ("ours", ours)):
                git("switch", "-c", branch, "main")
                for command in commands:
                    secret(command[0], path, *command[1:], stdin=branch)
                git.commit()
            git("merge", "--no-edit", "theirs", status=status)

        return call

    @pytest.mark.parametrize("has_driver", [True, False])
    @pytest.mark.parametrize("form", [*FORMATS, "inline"])
    def test_edit_shows_both_sides_and_saves_a_valid_file(self, inlay, secret, editor, clash, form, has_driver):
        path = make_in_any_form(inlay, secret, form)
        if has_driver:
            secret("git-setup")
        clash(path, [["set", "a"]], [["set", "a"], ["set", "b"]])
        editor("true")
        assert "not resolved" in secret("edit", path, stdin="n\n", status=1).err
        editor(self.KEEP_THEIRS)
        secret("edit", path)
        shown = re.sub(r"!encrypt:\d+ ", "", (inlay.home / "shown").read_text())
        assert shown == "<<<<<<< ours\na: ours\n=======\na: theirs\n>>>>>>> theirs\n\nb: theirs\n"
        assert secret("decrypt", path).out == "a: theirs\n\nb: theirs\n"
        assert b"theirs" not in path.read_bytes()

    def test_markers_outside_a_repository_need_ignore_mac_where_git_mixed_the_sides(self, inlay, secret, editor):
        base = secret.make("base.yml", "a: one\n\nb: two\n\nc: three\n", "sops")
        for side, key in (("ours", "a"), ("theirs", "b")):
            secret("set", inlay.write(f"{side}.yml", base.read_bytes()), key, stdin=side)
        subprocess.run(["git", "merge-file", "ours.yml", "base.yml", "theirs.yml"], cwd=inlay.folder, check=False)
        editor(self.KEEP_THEIRS)
        assert "-ignore-mac" in secret("edit", "ours.yml", status=1).err
        secret("edit", "-ignore-mac", "ours.yml")
        assert secret("decrypt", "ours.yml").out == "a: ours\n\nb: theirs\n\nc: three\n"

    def test_one_side_may_add_a_reader_while_the_other_removes_one(self, secret, clash, age_keys, opens):
        path = secret.make("x.yml", "a: b\n", "sops", "-recipient", age_keys[1].recipient)
        before = tokens(path)[0]
        secret("git-setup")
        clash(
            path,
            [["rekey", "-add-recipient", age_keys[2].recipient]],
            [["rekey", "-remove-recipient", age_keys[1].recipient]],
            status=0,
        )
        assert [opens(key, path) for key in age_keys] == [True, False, True]
        assert tokens(path)[0] != before

    def test_the_side_with_a_new_password_gives_it(self, inlay, secret, editor, clash):
        path = secret.make("x.yml", "a: one\n", "ansible-vault")
        inlay.write("home/new", "battery staple")
        clash(path, [["set", "a"]], [["set", "a"], ["rekey", "-new-vault-password-file", "home/new"]])
        editor(self.KEEP_THEIRS)
        secret("edit", "-vault-password-file", "home/new", path)
        secret("decrypt", path, status=1)
        assert secret("decrypt", "-vault-password-file", "home/new", path).out == "a: theirs\n"
