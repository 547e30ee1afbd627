"""What `plan` shows, and what the state folder keeps."""

import hashlib
import json
import os
import pty
import random
import shutil
import subprocess

import pytest

from support.managed import file_block, mode_of, tree, with_secret
from support.programs import INLAY, wait_until


def test_a_plan_writes_nothing_and_its_status_tells_of_changes(inlay, site):
    site.configure(file_block("/a", content="one\n", on_change=site.reload, validate=[*site.reload, "%s"]))
    assert site.plan().out == (
        "+ create /a (mode 0644)\n@@ -0,0 +1 @@\n+one\n\n> run sh -c 'echo reloaded >> reloads'\n"
        "Plan: 1 to create, 0 to update, 0 to remove, 0 unchanged.\n"
    )
    site.plan("-detailed-exitcode", status=2)
    assert sorted(path.name for path in inlay.folder.iterdir()) == ["home", "inlay.hcl"]
    site.apply()
    site.plan("-detailed-exitcode", status=0)


def test_a_diff_is_one_that_patch_applies(inlay, site):
    chance = random.Random(7)
    for name in range(40):
        old = [f"{chance.randrange(30)}\n" for _ in range(chance.randrange(60))]
        new = [line if chance.random() > 0.1 else chance.choice(["", "x\n", "y\nz\n"]) for line in old]
        site.put(str(name), "".join(old) + chance.choice(["", "end"]))
        inlay.write(f"new/{name}", "".join(new) + chance.choice(["", "end", "\ttab\r\n"]))
    site.configure(file_block("/", source="new"))
    patch = "".join(
        f"--- a{file['path']}\n+++ b{file['path']}\n{file['diff']}"
        for file in site.plan("-json", "-reveal").json["files"]
        if file["diff"]
    )
    subprocess.run(["git", "apply", "-"], input=patch.encode(), cwd=site.root, check=True, capture_output=True)
    assert tree(site.root) == tree(inlay.folder / "new")


def test_a_diff_is_coloured_on_a_terminal_which_content_cannot_steer(inlay, site):
    site.configure(file_block("/a", content="one\u001b[2J\n"))
    ours, theirs = pty.openpty()
    env = inlay.environment({"TERM": "xterm", "NO_COLOR": ""})
    subprocess.run([INLAY, "plan", *site.flags], cwd=inlay.folder, env=env, stdout=theirs, check=True)
    assert b"\x1b[32m+one [2J\x1b[0m" in os.read(ours, 4096)


def test_secrets_are_hidden_on_both_sides(site):
    site.configure(file_block("/a", with_secret("old-secret", before="port=1\\npassword=")))
    site.apply()
    site.configure(file_block("/a", with_secret("new-secret", before="port=2\\npassword=")))
    assert "-port=1\n+port=2\n password=(sensitive)\n" in site.plan().out
    assert "-password=old-secret\n+port=2\n+password=new-secret\n" in site.plan("-reveal").out
    assert "-secret" not in site.plan("-json").out + site.apply("-diff").out


def test_a_plan_says_when_only_a_secret_changed(site):
    site.configure(file_block("/a", with_secret("old-secret")))
    site.apply()
    site.configure(file_block("/a", with_secret("new-secret")))
    assert site.plan().out.startswith("~ update /a (only a secret changed)\nPlan")


@pytest.mark.parametrize("history", ["no state", "drift", "was public", "private file", "secret has left"])
def test_old_lines_are_hidden_unless_they_are_known_to_be_public(site, history):
    old = "user=app\npassword=old-secret\n"
    new = 'content = "user=app\\n"'
    if history in ("drift", "secret has left"):
        site.configure(file_block("/a", with_secret("first", before="user=app\\npassword="), mode="0644"))
        site.apply()
    if history == "was public":
        site.configure(file_block("/a", content=old))
        site.apply()
    site.put("a", old, 0o600 if history == "private file" else 0o644)
    if history in ("no state", "drift", "was public"):
        new = with_secret("new-secret", before="user=app\\npassword=")
    site.configure(file_block("/a", new, mode="0600"))
    result = site.plan()
    assert " user=app\n-(hidden)\n" in result.out
    assert "-secret" not in result.out + result.err + site.plan("-json").out


def test_with_no_state_the_old_lines_of_a_file_for_everyone_need_reveal(site):
    site.put("a", "user=app\npassword=old-secret\n", 0o644)
    site.configure(file_block("/a", content="user=app\n"))
    assert " user=app\n-(hidden)\n" in site.plan().out
    assert "-password=old-secret" in site.plan("-reveal").out
    assert "old-secret" not in site.plan("-json").out + site.apply("-diff").out


def test_what_someone_added_to_a_private_file_is_hidden(site):
    site.configure(file_block("/a", content="user=app\n", mode="0600"))
    site.apply()
    site.put("a", "user=app\npassword=old-secret\n", 0o600)
    assert " user=app\n-(hidden)\n" in site.plan().out


def test_a_value_that_becomes_a_secret_is_hidden_in_the_old_lines_too(site):
    site.configure(file_block("/a", with_secret("first", after="\\ntoken=hunter2\\n")))
    site.apply()
    site.configure(file_block("/a", with_secret("first", after='\\ntoken=${sensitive("hunter2")}\\n')))
    assert "No changes" in site.plan().out
    site.configure(file_block("/a", with_secret("second", after='\\ntoken=${sensitive("hunter2")}\\n')))
    assert "-(hidden)\n+token=(sensitive)\n" in site.plan().out
    site.apply()
    assert b"hunter2" not in (site.state / "state.json").read_bytes()


def test_drift_is_shown_as_such(site):
    site.configure(file_block("/a", content="right\n", mode="0644"), file_block("/b", content=""))
    site.apply()
    site.put("a", "edited\n", 0o666)
    (site / "b").unlink()
    plan = site.plan().out
    assert "(mode 0644; drift: removed since the last apply)" in plan
    assert site.plan("-json").json["files"][0] == {
        "path": "/a",
        "action": "update",
        "drifted": True,
        "secret": False,
        "mode": {"before": "0666", "after": "0644"},
        "content": "lines",
        "diff": "@@ -1 +1 @@\n-edited\n+right\n",
    }


def test_apply_tells_as_json_what_it_did(site):
    site.configure(file_block("/a", content="", on_change=["true"]), file_block("/b", content="", on_change=["false"]))
    done = site.apply("-json", status=1).json
    assert [file["action"] for file in done["files"]] == ["create", "create"]
    assert [(reload["files"], reload["succeeded"]) for reload in done["on_change"]] == [(["/a"], True), (["/b"], False)]


def test_the_state_is_private_and_holds_no_secret_and_no_plain_hash(site):
    site.configure(file_block("/a", with_secret("hunter2")), file_block("/b", with_secret("hunter2", "", "")))
    site.apply()
    state = b"".join(tree(site.state).values()).decode()
    plains = (b"hunter2", b"password=hunter2\n")
    hashes = [hashlib.new(name, plain).hexdigest() for name in ("md5", "sha1", "sha256") for plain in plains]
    assert not any(text in state for text in ["hunter2", *hashes])
    assert (mode_of(site.state), mode_of(site.state / "state.json")) == (0o700, 0o600)


def test_a_second_run_is_refused_while_the_first_holds_the_state(inlay, site):
    os.mkfifo(inlay.folder / "go")
    site.configure(file_block("/a", content="", on_change=["sh", "-c", "touch started; read line < go"]))
    with subprocess.Popen([INLAY, "apply", *site.flags], cwd=inlay.folder, env=inlay.environment()) as first:
        try:
            wait_until((inlay.folder / "started").exists, "the first run")
            assert "another run of inlay" in site.apply(status=1).err
            site.plan()
        finally:
            (inlay.folder / "go").write_text("\n")
    assert first.returncode == 0


@pytest.mark.parametrize("damage", [None, "", '{"version": 1, "key": "00', '{"version": 1}', "[]"])
def test_a_lost_or_damaged_state_harms_no_file_and_is_told_of_once(site, damage):
    site.configure(file_block("/a", with_secret("hunter2"), on_change=site.reload), file_block("/b", content=""))
    assert site.apply().err == ""
    if damage is None:
        shutil.rmtree(site.state)
    else:
        (site.state / "state.json").write_text(damage)
    site.configure(file_block("/a", with_secret("hunter2"), on_change=site.reload))
    result = site.apply("-prune")
    assert all(words in result.err for words in ("on_change commands", "prune", "serial"))
    assert (set(tree(site.root)), site.reloads()) == ({"a", "b"}, 1)
    assert site.apply().err == ""


def test_a_state_of_a_later_release_is_refused_and_left_alone(inlay, site):
    later = inlay.write("state/state.json", json.dumps({"version": 2}))
    site.configure(file_block("/a", content=""))
    assert "later release" in site.apply(status=1).err
    assert json.loads(later.read_text()) == {"version": 2}


def test_a_file_that_left_is_reported_and_removed_only_with_prune(site):
    site.configure(file_block("/a", content=""), file_block("/b", content="", on_change=site.reload))
    site.apply()
    site.configure(file_block("/a", content=""))
    assert "/b (no longer in the configuration; -prune removes it)" in site.apply().out
    site.plan("-detailed-exitcode", status=0)
    assert "- remove /b" in site.plan("-prune", "-detailed-exitcode", status=2).out
    assert (set(tree(site.root)), site.reloads()) == ({"a", "b"}, 1)
    site.apply("-prune")
    assert (set(tree(site.root)), site.reloads()) == ({"a"}, 2)
    assert "/b" not in site.plan().out


def test_prune_spares_a_file_that_someone_changed_and_forget_lets_it_go(site):
    site.configure(file_block("/a", content="ours"), file_block("/b", content="kept", backup=True))
    site.apply()
    site.put("a", "theirs")
    site.configure()
    assert "remove it yourself" in site.apply("-prune").out
    site.apply("-forget")
    assert "/a" not in site.plan().out
    assert sorted(tree(site.root).values()) == [b"kept", b"theirs"]
    assert not (site / "b").exists()


def test_prune_spares_a_file_that_is_now_managed_under_another_name(site):
    (site / "run").mkdir(parents=True)
    (site / "var").symlink_to("run")
    site.configure(file_block("/var/a", content="a"))
    site.apply()
    site.configure(file_block("/run/a", content="a"))
    site.apply("-prune")
    assert (site / "run/a").exists()


def test_each_configuration_has_a_state_of_its_own_by_default(inlay):
    for name in ("one", "two"):
        inlay.write(f"{name}.hcl", file_block(f"{name}.out", content=""))
        inlay("apply", "-prune", "-config", f"{name}.hcl", env={"XDG_STATE_HOME": ""})
    assert (inlay.folder / "one.out").exists()
    assert len(list((inlay.home / ".local/state/inlay").iterdir())) == 2
