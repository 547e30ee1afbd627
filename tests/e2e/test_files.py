"""What `file` blocks mean, and what `apply` makes of them."""

import os
import subprocess

import pytest

from support.bundles import ssh_key
from support.managed import file_block, mode_of, need_root, tree, with_secret
from support.programs import program


def test_content_and_sources_are_put_in_place_with_their_folders(inlay, site):
    inlay.write("app.conf.tpl", "port=${port} for ${data.name}\n")
    inlay.write("data.yml", "name: shop\nport: 1\n")
    site.configure(
        file_block("/etc/motd", content="hello\n"),
        file_block("/etc/empty", content=""),
        file_block("/etc/app/app.conf", source="app.conf.tpl", vars={"port": 80}),
    )
    assert "3 created" in site.apply("-data", "data.yml").out
    assert tree(site.root) == {"etc/motd": b"hello\n", "etc/empty": b"", "etc/app/app.conf": b"port=80 for shop\n"}
    assert (mode_of(site / "etc/motd"), mode_of(site / "etc/app")) == (0o644, 0o755)


def test_a_root_whose_path_climbs_above_the_top_is_still_that_folder(inlay, site):
    outside = inlay.folder / "outside"
    site.configure(file_block(outside, content="hello\n"))
    inlay("apply", "-state", site.state, "-root", "../" * 40 + str(site.root))
    assert tree(site.root) == {str(outside.relative_to("/")): b"hello\n"}
    assert not outside.exists()


def test_jinja_sees_data_vars_and_each(inlay, site):
    inlay.write("site.j2", "{{ each.key }}:{{ each.value.port }} {{ tls | default('plain') }} {{ domain }}\n")
    inlay.write("data.yml", "domain: example.com\nsites: {a: {port: 1}, b: {port: 2}}\n")
    site.configure(
        'data { paths = ["data.yml"] }',
        file_block("sites", "for_each = data.sites", 'path = "/sites/${each.key}.conf"', source="site.j2"),
        file_block("/tls", source="site.j2", for_each={"c": {"port": 3}}, vars={"tls": "tls"}),
    )
    site.apply()
    assert tree(site.root) == {
        "sites/a.conf": b"a:1 plain example.com\n",
        "sites/b.conf": b"b:2 plain example.com\n",
        "tls/c": b"c:3 tls example.com\n",
    }


def test_binary_content_is_exact_from_a_file_a_pipe_and_an_encrypted_source(inlay, site):
    blob = b"\xef\xbb\xbf" + bytes(range(256)) * 3 + b"\r\n${x}{{ y }}"
    inlay.write("blob", blob)
    recipient = ssh_key(inlay.folder / "key")
    subprocess.run([program("age"), "-r", recipient, "-o", "blob.age", "blob"], cwd=inlay.folder, check=True)
    site.configure(
        file_block("/plain", source="blob"),
        file_block("/opened", source="blob.age"),
        file_block("/decoded", 'content = filebase64("blob")', pipe="base64"),
    )
    assert site.plan("-identity", "key").out.count("binary or large") == 2
    site.apply("-identity", "key")
    assert tree(site.root) == {"plain": blob, "opened": blob, "decoded": blob}
    assert mode_of(site / "opened") == 0o600


def test_a_folder_is_copied_with_its_templates_rendered_and_its_programs_runnable(inlay, site):
    inlay.write("tree/a.conf.tpl", "${1 + 1}")
    inlay.write("tree/.hidden", "h")
    inlay.write("tree/deep/er/b.yml", "# kept\nb:   1\n")
    inlay.write("tree/run.sh", "#!/bin/sh\necho ${HOME}\n").chmod(0o755)
    site.configure(file_block("/opt/app", source="tree", on_change=site.reload))
    site.apply()
    assert tree(site / "opt/app") == {
        "a.conf": b"2",
        ".hidden": b"h",
        "deep/er/b.yml": b"# kept\nb:   1\n",
        "run.sh": b"#!/bin/sh\necho ${HOME}\n",
    }
    assert (mode_of(site / "opt/app/run.sh"), site.reloads()) == (0o755, 1)


def test_a_source_folder_that_links_to_itself_is_refused(inlay, site):
    inlay.write("tree/a", "a")
    (inlay.folder / "tree/again").symlink_to(".")
    site.configure(file_block("/opt/app", source="tree"))
    assert "link to itself" in site.apply(status=1).err


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-host", "web1"], {"all", "by-name", "by-group", "by-env"}),
        (["-host", "db1"], {"all"}),
        (["-host", "db1", "-group", "web"], {"all", "by-group"}),
        (["-host", "db1", "-env", "test"], {"all", "test"}),
    ],
)
def test_hosts_groups_and_env_choose_the_files(site, flags, expected):
    site.configure(
        'host "web1" {\ngroups = ["web"]\nenv = "prod"\n}',
        file_block("/all", "content = host.name"),
        file_block("/by-name", content="", hosts="web*"),
        file_block("/by-group", content="", groups=["web"]),
        file_block("/by-env", content="", env="prod"),
        file_block("/test", content="", env="test"),
        file_block("/unread", 'content = vault("secret/nowhere", "x")', hosts="other"),
    )
    site.apply(*flags)
    assert set(tree(site.root)) == expected
    assert (site / "all").read_text() == flags[1]


def test_without_a_host_flag_the_host_is_this_machine(site):
    site.configure(file_block("/mine", content="", hosts=os.uname().nodename))
    site.apply()
    assert set(tree(site.root)) == {"mine"}


def test_relative_paths_start_at_the_configuration_or_at_the_root(inlay):
    inlay.write("conf/reload", "#!/bin/sh\ntouch reloaded\n").chmod(0o755)
    inlay.write("conf/inlay.hcl", file_block("out/a", content="a", on_change=["./reload"]))
    inlay("apply", "-config", "conf")
    assert (inlay.folder / "conf/out/a").read_text() == "a"
    assert (inlay.folder / "reloaded").exists()
    inlay("apply", "-config", "conf", "-root", "new/root")
    assert tree(inlay.folder / "new/root") == {"out/a": b"a"}


def test_a_new_file_with_a_secret_is_0600_before_it_has_its_name(inlay, site):
    check = ["sh", "-c", 'test ! -e root/db && stat -c %a "$0" > seen', "%s"]
    site.configure(file_block("/db", with_secret("hunter2"), validate=check))
    site.apply()
    assert (inlay.folder / "seen").read_text() == "600\n"
    assert mode_of(site / "db") == 0o600


@pytest.mark.parametrize("mode", ['"0640"', '"640"', "640", "0640", '"0o640"'])
def test_a_mode_is_octal_however_it_is_written(site, mode):
    site.configure(file_block("/a", f"mode = {mode}", content=""))
    site.apply()
    assert mode_of(site / "a") == 0o640


def test_owner_group_and_folder_attributes_are_set(site):
    need_root()
    attributes = {"owner": "nobody", "group": "4321", "mode": "2750", "folder_mode": "0700", "folder_owner": "nobody"}
    site.configure(file_block("/home/app/a", content="a", **attributes))
    site.apply()
    file, folder = site / "home/app/a", site / "home/app"
    assert (file.owner(), file.stat().st_gid, mode_of(file)) == ("nobody", 4321, 0o2750)
    assert (folder.owner(), mode_of(folder), mode_of(folder.parent)) == ("nobody", 0o700, 0o755)


def test_a_replaced_file_keeps_what_is_not_configured(site):
    need_root()
    for name in "ab":
        os.chown(site.put(name, "old", 0o660), 1234, 4321)
    site.configure(file_block("/a", content="new", mode="0640"), file_block("/b", content="new"))
    site.apply()
    assert [(path.stat().st_uid, path.stat().st_gid, mode_of(path)) for path in (site / "a", site / "b")] == [
        (1234, 4321, 0o640),
        (1234, 4321, 0o660),
    ]


def test_a_wrong_mode_or_owner_alone_is_shown_and_mended(site):
    need_root()
    os.chown(site.put("a", "right", 0o666), 1234, 0)
    site.configure(file_block("/a", content="right", mode="0600", owner="root"))
    assert "mode 0666 -> 0600; owner 1234 -> root" in site.plan("-detailed-exitcode", status=2).out
    site.apply()
    assert (mode_of(site / "a"), (site / "a").owner()) == (0o600, "root")


def test_a_secret_goes_into_a_file_for_everyone_only_if_its_block_gives_a_mode(site):
    site.configure(file_block("/a", content="old"))
    site.apply()
    site.configure(file_block("/a", with_secret("hunter2")))
    for result in (site.plan(status=1), site.apply(status=1)):
        assert "everyone may read" in result.err and 'mode = "0600"' in result.err
    assert ((site / "a").read_text(), mode_of(site / "a")) == ("old", 0o644)

    site.configure(file_block("/a", with_secret("hunter2"), mode="0644"))
    site.apply()
    assert ((site / "a").read_text(), mode_of(site / "a")) == ("password=hunter2\n", 0o644)


def test_a_file_that_only_its_group_may_read_keeps_its_mode_when_it_gains_a_secret(site):
    site.put("a", "old", 0o640)
    site.configure(file_block("/a", with_secret("hunter2")))
    site.apply()
    assert ((site / "a").read_text(), mode_of(site / "a")) == ("password=hunter2\n", 0o640)


def test_an_unchanged_file_is_not_touched_validated_or_reloaded(site):
    site.configure(file_block("/a", with_secret("hunter2"), on_change=site.reload, validate=[*site.reload, "%s"]))
    site.apply()
    before = [(path.stat().st_ino, path.stat().st_ctime_ns) for path in (site / "a", site.state / "state.json")]
    assert "No changes" in site.apply().out
    assert [(path.stat().st_ino, path.stat().st_ctime_ns) for path in (site / "a", site.state / "state.json")] == before
    assert site.reloads() == 2


def test_a_rejected_file_leaves_every_file_old_and_reloads_nothing(site):
    site.put("a", "old")
    site.put("b", "old")
    site.configure(
        file_block("/a", content="new", on_change=site.reload),
        file_block("/new/folder/c", content="new"),
        file_block("/b", content="new", validate=["sh", "-c", "echo line 1 is wrong; exit 3", "%s"]),
    )
    error = site.apply(status=1).err
    assert all(words in error for words in ("/b", "status 3", "\n  line 1 is wrong"))
    assert sorted(path.name for path in site.root.iterdir()) == ["a", "b"]
    assert (tree(site.root), site.reloads()) == ({"a": b"old", "b": b"old"}, 0)


def test_the_candidate_lies_beside_its_destination_with_its_ending(site):
    site.put("nginx/fastcgi_params", "")
    check = ["sh", "-c", 'test -e "${0%/*}/fastcgi_params" && test "${0##*.}" = conf && grep -q include "$0"', "%s"]
    check[2] = check[2].replace("${", "$${")
    site.configure(file_block("/nginx/nginx.conf", content="include fastcgi_params;", validate=check))
    site.apply()
    assert set(tree(site / "nginx")) == {"fastcgi_params", "nginx.conf"}


@pytest.mark.parametrize("setting", ["validate", "on_change"])
def test_a_failed_command_that_quotes_a_secret_is_not_quoted(site, setting):
    command = {"validate": ["sh", "-c", 'cat "$0"; false', "%s"], "on_change": ["sh", "-c", "cat root/a >&2; false"]}
    site.configure(file_block("/a", with_secret("hunter2"), **{setting: command[setting]}))
    result = site.apply(status=1)
    assert "hunter2" not in result.out + result.err
    assert "hunter2" in site.apply("-reveal", status=1).err


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_a_validator_that_quotes_an_included_secret_is_not_quoted(site, state):
    included = file_block("/included", with_secret("hunter2"))
    site.configure(included)
    site.apply()
    if state == "lost":
        (site.state / "state.json").unlink()
    check = ["sh", "-c", 'cat "$(dirname "$0")/included"; false', "%s"]
    site.configure(included, file_block("/main", content="include included;", validate=check))
    assert "hunter2" not in site.apply(status=1).err
    assert "hunter2" in site.apply("-reveal", status=1).err


def test_a_shared_command_runs_once_after_all_its_files_are_in_place(inlay, site):
    command = ["sh", "-c", 'cd "$INLAY_ROOT" && cat a b c >> ../seen']
    site.configure(*(file_block(f"/{name}", content=name, on_change=command) for name in "abc"))
    site.apply()
    assert (inlay.folder / "seen").read_text() == "abc"


def test_a_failed_command_runs_at_the_next_apply_and_holds_no_other_back(inlay, site):
    site.configure(
        file_block("/a", content="a", on_change=["sh", "-c", "test -e mended && echo >> runs"]),
        file_block("/b", content="b", on_change=site.reload),
    )
    assert "next apply runs it again" in site.apply(status=1).err
    assert "owed from an earlier run" in site.plan("-detailed-exitcode", status=2).out
    inlay.write("mended", "")
    site.apply()
    site.apply()
    assert ((inlay.folder / "runs").read_text(), site.reloads()) == ("\n", 1)


def test_a_mistyped_command_is_owed_in_its_mended_form(site):
    site.configure(file_block("/a", content="a", on_change=["no-such-program"]))
    assert "no-such-program" in site.apply(status=1).err
    site.configure(file_block("/a", content="a", on_change=site.reload))
    site.apply()
    assert site.reloads() == 1


def test_a_command_that_hangs_is_ended(site):
    site.configure(file_block("/a", content="a", on_change=["sleep", "600"], timeout="100ms"))
    assert "did not end in 100ms" in site.apply(status=1).err


def test_a_command_may_leave_a_daemon_behind(inlay, site):
    os.mkfifo(inlay.folder / "stop")
    site.configure(file_block("/a", content="a", on_change=["sh", "-c", "(read line < stop) &"]))
    try:
        assert "ran sh" in site.apply().out
        site.apply()
    finally:
        (inlay.folder / "stop").write_text("\n")


def test_each_backup_keeps_an_old_content_and_is_no_more_open_than_the_file(site):
    site.put("a", "one")
    for content in ("two", "three", "three"):
        site.configure(file_block("/a", content=content, backup=True, mode="0600"))
        site.apply()
    assert sorted((path.read_text(), mode_of(path)) for path in site.root.glob("a.*~")) == [
        ("one", 0o600),
        ("two", 0o600),
    ]


@pytest.mark.parametrize("target", ["../real/a", "/real/a", "{root}/real/a", "../../../../real/a"])
def test_a_symbolic_link_stays_and_its_target_inside_the_root_is_replaced(site, target):
    site.put("real/a", "old")
    (site / "etc").mkdir()
    (site / "etc/a").symlink_to(target.format(root=site.root))
    site.configure(file_block("/etc/a", content="new"))
    assert f"a link to {site.root}/real/a" in site.apply().out
    assert (site / "etc/a").is_symlink()
    assert (site / "real/a").read_text() == "new"


@pytest.mark.parametrize("path", ["/link/a", "/file"])
def test_a_link_cannot_lead_out_of_the_root(inlay, site, path):
    outside = inlay.write("outside/a", "old")
    site.root.mkdir()
    (site / "link").symlink_to(outside.parent)
    (site / "file").symlink_to("../outside/a")
    site.configure(file_block(path, content="new"))
    assert "leads nowhere" in site.apply(status=1).err
    assert outside.read_text() == "old"


def test_another_users_link_to_a_file_that_is_not_theirs_is_refused(site):
    need_root()
    site.put("shadow", "old")
    (site / "a").symlink_to("shadow")
    os.lchown(site / "a", 1234, 1234)
    site.configure(file_block("/a", content="new"))
    assert "another user's symbolic link" in site.apply(status=1).err


def test_every_unusable_destination_is_named(site):
    site.put("folder/inside", "")
    site.put("real", "")
    os.mkfifo(site / "fifo")
    (site / "loop").symlink_to("loop")
    (site / "alias").symlink_to("real")
    site.configure(*(file_block(path, content="") for path in ("/folder", "/fifo", "/loop", "/real", "/alias")))
    error = site.apply(status=1).err
    assert all(words in error for words in ("is a folder", "not a plain file", "loop of", "the same place"))


@pytest.mark.parametrize(
    ("blocks", "words"),
    [
        (file_block("/a"), "neither source nor content"),
        (file_block("/a", source="inlay.hcl", content="x"), "both source and content"),
        (file_block("/a", 'content = host.name != "" ? null : host.name'), "content is null"),
        (file_block("/a", source="nowhere"), "nowhere: No such file"),
        (file_block("/a", content="", mode="u=rw"), "not a mode"),
        (file_block("/a", content="", mode="0888"), "not a mode"),
        (file_block("/a", content="", owner="no-such-user"), "no such user"),
        (file_block("/a", content="", validate=["true"]), "no %s"),
        (file_block("/a", content="", pipe="jnija"), "jinja"),
        (file_block("/a/", content=""), "names a folder"),
        (file_block("/", content=""), "names a folder"),
        (file_block("/../a", content=""), "out of the root"),
        (file_block("/a\n", content=""), "control character"),
        (file_block("/a", content="", for_each=["../b"]), "has .. in it"),
        (file_block("/a", content="", for_each=3), "a map or a list"),
        (file_block("/a", content="", for_each=[{"x": 1}]), "set path"),
        (file_block("a", content="", path="/a", for_each=["x", "y"]), "the same place"),
        (file_block("/a", content="") + file_block("/a/b", content=""), "the same place"),
        (file_block("/a", content="1", hosts="x") + file_block("/a", content="2", hosts="y"), "the same label"),
        (file_block("/a", 'on_change = ["curl", sensitive("hunter2")]', content=""), "only content and vars"),
        (file_block("/a", 'for_each = sensitive({ hunter2 = "x" })', content=""), "only content and vars"),
    ],
)
def test_a_faulty_block_is_refused_with_the_cause(site, blocks, words):
    site.configure(blocks, file_block("/good", content=""))
    assert words in site.apply(status=1).err
    assert not site.root.exists()


def test_a_later_configuration_changes_part_of_a_block(inlay, site):
    inlay.write("base.hcl", file_block("/a", content="a", mode="0644"))
    inlay.write("strict.hcl", file_block("/a", mode="0600"))
    site.apply("-config", "base.hcl", "-config", "strict.hcl")
    assert ((site / "a").read_text(), mode_of(site / "a")) == ("a", 0o600)


def test_without_a_configuration_nothing_is_pruned(inlay, site):
    site.configure(file_block("/a", content="a"))
    site.apply()
    (inlay.folder / "inlay.hcl").unlink()
    assert "no configuration" in site.apply("-prune", status=1).err
    assert (site / "a").exists()


def test_files_of_one_block_share_a_local_and_each_reads_its_own(inlay, site):
    inlay.write("ports.json", '{"a": 1, "b": 2, "c": 3}')
    inlay.write("b.txt", "own")
    content = 'content = each.key == "b" ? file("b.txt") : local.ports[each.key]'
    site.configure(
        'locals { ports = jsondecode(file("ports.json")) }', file_block("/", "for_each = local.ports", content)
    )
    site.apply()
    assert tree(site.root) == {"a": b"1", "b": b"own", "c": b"3"}


def test_the_file_blocks_may_be_saved_with_crlf_and_a_byte_order_mark(inlay, site):
    inlay.write("inlay.hcl", "\ufeff" + file_block("/a", content="a\n", mode="0600").replace("\n", "\r\n"))
    site.apply()
    assert (tree(site.root), mode_of(site / "a")) == ({"a": b"a\n"}, 0o600)
