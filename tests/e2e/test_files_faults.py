"""`apply` under kills, failing calls, a full disk, and mounts."""

import itertools
import shlex
import shutil
import subprocess

import pytest

from support.managed import file_block, mode_of, tree, with_secret
from support.programs import INLAY, ROOT, skip

OLD = {"a": b"password=old\n", "b": b"old\n", "gone": b"old\n"}
NEW = {"a": b"password=hunter2\n", "b": b"new\n", "new/c": b"password=hunter2\n"}


@pytest.fixture(scope="module")
def fault_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("fault") / "fault.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/fault.c"], check=True)
    return library


@pytest.mark.parametrize("fault", ["kill", "crash", "fail"])
def test_a_fault_at_any_step_leaves_whole_files_and_the_next_apply_finishes(inlay, site, fault_library, fault):
    site.configure(*(file_block(f"/{name}", content=content.decode(), mode="0600") for name, content in OLD.items()))
    site.apply()
    for folder in (site.root, site.state):
        shutil.copytree(folder, f"{folder}.before")
    reload = ["sh", "-c", "cat root/a root/new/c > loaded"]
    site.configure(
        file_block("/a", with_secret("hunter2"), validate=["test", "-s", "%s"], on_change=reload),
        file_block("/b", content="new\n"),
        file_block("/new/c", with_secret("hunter2"), on_change=reload),
    )
    mark, loaded = inlay.folder / "faulted", inlay.folder / "loaded"
    seen = set()
    for step in itertools.count(1):
        for folder in (site.root, site.state):
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.before", folder)
        mark.unlink(missing_ok=True)
        loaded.unlink(missing_ok=True)
        env = {"LD_PRELOAD": fault_library, "FAULT": fault, "FAULT_STEP": step, "FAULT_MARK": mark}
        result = site.apply("-prune", status=None, env=env)
        if not mark.exists():
            break

        files = tree(site.root)
        for name in {*OLD, *NEW}:
            assert files.get(name) in (OLD.get(name), NEW.get(name)), f"{name} at step {step}"
        assert all(mode_of(site / name) == 0o600 for name in files if b"hunter2" in files[name])
        assert fault == "crash" or set(files) <= {*OLD, *NEW}, f"step {step}"
        assert result.status != 0 or files == NEW
        assert b"hunter2" not in b"".join([*tree(site.state).values(), result.stdout, result.stderr])
        seen.add(tuple(files.get(name) == content for name, content in NEW.items()))

        site.apply("-prune")
        assert (tree(site.root), loaded.read_bytes()) == (NEW, NEW["a"] * 2), f"step {step}"
    assert len(seen) == len(NEW) + 1, "a fault fell between every two files"


@pytest.mark.parametrize("in_place", [False, True])
def test_a_kill_never_lays_open_the_private_file_that_a_public_one_replaces(inlay, site, fault_library, in_place):
    site.configure(file_block("/a", content="public\n", mode="0644", in_place=in_place))
    mark = inlay.folder / "faulted"
    for step in itertools.count(1):
        shutil.rmtree(site.state, ignore_errors=True)
        mark.unlink(missing_ok=True)
        path = site.put("a", "password=hunter2\n", 0o600)
        env = {"LD_PRELOAD": fault_library, "FAULT": "kill", "FAULT_STEP": step, "FAULT_MARK": mark}
        site.apply(status=None, env=env)
        if not mark.exists():
            break
        assert "hunter2" not in path.read_text() or mode_of(path) == 0o600, f"step {step}"
        assert "hunter2" not in site.plan().out, f"step {step}"
    assert step > 3


def in_namespace(inlay, site, setup, afterwards="true"):
    """Runs `apply` between two scripts, in a mount namespace of its own. Gives what all three printed."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode != 0:
        skip("this machine allows no mount namespace")
    site.root.mkdir(exist_ok=True)
    apply = shlex.join(map(str, [INLAY, "apply", *site.flags]))
    script = f'set -e; {setup}; {apply} 2>&1 || echo "status $?"; {afterwards}'
    result = subprocess.run(
        [*unshare, "sh", "-c", script], cwd=inlay.folder, env=inlay.environment(), capture_output=True, check=True
    )
    return result.stdout.decode()


def test_a_file_that_may_be_written_in_a_folder_that_may_not_gets_the_hint_in_place(inlay, site):
    # Root may write anywhere, so inlay runs as another user, who owns the same files.
    as_a_user = ["unshare", "--user", "--map-user=1", "--map-group=1"]
    if subprocess.run([*as_a_user, "true"], capture_output=True, check=False).returncode != 0:
        skip("this machine allows no user namespace")
    path = site.put("etc/a", "old")
    path.parent.chmod(0o555)

    def apply(**attributes):
        site.configure(file_block("/etc/a", content="new", **attributes))
        command = [*as_a_user, INLAY, "apply", *site.flags]
        return subprocess.run(command, cwd=inlay.folder, env=inlay.environment(), capture_output=True, check=False)

    assert b"in_place = true" in apply().stderr
    assert path.read_text() == "old"
    assert (apply(in_place=True).returncode, path.read_text()) == (0, "new")


@pytest.mark.parametrize("in_place", [False, True])
def test_a_full_disk_changes_no_file(inlay, site, in_place):
    inlay.write("large", "x" * 200_000)
    site.configure(
        file_block("/a", with_secret("hunter2"), mode="0600"), file_block("/b", source="large", in_place=in_place)
    )
    setup = "mount -t tmpfs -o size=64k none root; echo old > root/a; echo old > root/b"
    output = in_namespace(inlay, site, setup, "ls -A root; cat root/*")
    assert "No space left on device" in output
    assert output.endswith("status 1\na\nb\nold\nold\n")


def test_a_full_disk_under_the_state_changes_no_file_whose_reload_could_be_lost(inlay, site):
    site.put("a", "old")
    site.configure(file_block("/a", content="new", on_change=site.reload))
    setup = "mkdir state; mount -t tmpfs -o size=4k none state; echo > state/filler"
    assert "No space left on device" in in_namespace(inlay, site, setup)
    assert (tree(site.root), site.reloads()) == ({"a": b"old"}, 0)


def test_a_read_only_folder_changes_no_file(inlay, site):
    site.put("a", "old")
    site.put("locked/b", "old")
    site.configure(file_block("/a", with_secret("hunter2"), mode="0600"), file_block("/locked/b", content="new"))
    assert "locked/b: Read-only file system" in in_namespace(inlay, site, "mount --bind -o ro root/locked root/locked")
    assert tree(site.root) == {"a": b"old", "locked/b": b"old"}


def test_a_destination_on_another_file_system_is_replaced(inlay, site):
    site.configure(file_block("/a", content="new"))
    assert in_namespace(inlay, site, "mount -t tmpfs none root; echo old > root/a", "cat root/a").endswith("\nnew")


def test_a_bind_mounted_file_is_refused_with_the_option_that_writes_it(inlay, site):
    outer = inlay.write("outer", "old and longer")
    site.put("b", "")
    site.configure(file_block("/a", content="new"), file_block("/b", content="new"))
    assert "in_place = true" in in_namespace(inlay, site, "mount --bind outer root/b")
    assert (tree(site.root), outer.read_text()) == ({"b": b""}, "old and longer")

    site.configure(file_block("/b", content="new", in_place=True, mode="0600", validate=["grep", "new", "%s"]))
    assert "1 updated" in in_namespace(inlay, site, "mount --bind outer root/b")
    assert (tree(site.root), outer.read_text(), mode_of(outer)) == ({"b": b""}, "new", 0o600)


def test_more_files_than_descriptors_are_staged(inlay, site):
    site.configure(file_block("/many", "content = each.key", for_each=[f"n{i}" for i in range(300)]))
    command = shlex.join(map(str, [INLAY, "apply", *site.flags]))
    subprocess.run(["sh", "-c", f"ulimit -n 32; {command}"], cwd=inlay.folder, env=inlay.environment(), check=True)
    assert len(tree(site.root)) == 300
