"""inlay watch on local files: the loop, reloads, signals, systemd and the health endpoint."""

import contextlib
import re
import socket
import time

import pytest

from support.programs import INLAY, running, wait_until
from support.watching import file_block


def from_source(name, source, *lines):
    return "\n".join([f'file "/{name}" {{', f'source = "{source}"', *lines, "}\n"])


def test_only_the_file_whose_template_changed_is_rendered_again(inlay, watch):
    inlay.write("a.tpl", "${1 + 1}")
    inlay.write("b.tpl", "${uuidv4()}")
    watcher = watch(from_source("a", "a.tpl"), from_source("b", "b.tpl"))
    other = watcher.read("b")
    inlay.write("a.tpl", "${2 + 2}")
    watcher.writes("a", "4")
    assert watcher.logs("updated")["path"] == "/a"
    assert watcher.read("b") == other


def test_a_template_is_followed_through_renames_deletion_and_moving_links(inlay, watch):
    inlay.write("v1/a.tpl", "one")
    (inlay.folder / "current").symlink_to("v1")
    (inlay.folder / "a.tpl").symlink_to("current/a.tpl")
    watcher = watch(from_source("a", "a.tpl"))
    inlay.write("v1/new", "two").rename(inlay.folder / "v1/a.tpl")
    watcher.writes("a", "two")

    inlay.write("v2/a.tpl", "three")
    (inlay.folder / "next").symlink_to("v2")
    (inlay.folder / "next").rename(inlay.folder / "current")
    watcher.writes("a", "three")

    (inlay.folder / "a.tpl").unlink()
    watcher.logs("problem", "a.tpl")
    assert watcher.read("a") == "three"
    inlay.write("a.tpl", "four")
    watcher.writes("a", "four")


def test_a_template_is_not_read_while_it_is_being_written(inlay, watch):
    inlay.write("a.tpl", "old")
    inlay.write("b.tpl", "old")
    watcher = watch(from_source("a", "a.tpl"), from_source("b", "b.tpl"))
    with open(inlay.folder / "a.tpl", "w") as half:
        print("first half", end="", file=half, flush=True)
        inlay.write("b.tpl", "new")
        watcher.writes("b", "new")
        assert watcher.read("a") == "old"
        half.write(", second half")
    watcher.writes("a", "first half, second half")


def test_an_encrypted_file_is_opened_again_when_it_changes(inlay, watch):
    def encrypt(text):
        inlay.write("plain", text)
        inlay("secret", "encrypt", "plain", "-format", "ansible-vault", "-out", "key.vault", *key)

    key = ("-vault-password-file", str(inlay.write("password", "correct horse")))
    encrypt("hunter2")
    watcher = watch(file_block("a", 'decrypt_file("key.vault")'), from_source("b", "key.vault"), flags=key)
    encrypt("hunter3")
    watcher.writes("a", "hunter3")
    watcher.writes("b", "hunter3")
    assert "hunter" not in watcher.log.read_text()


def test_files_come_and_go_with_a_source_folder(inlay, watch):
    inlay.write("conf/one", "1")
    watcher = watch(from_source("etc", "conf"), flags=["-prune"])
    inlay.write("conf/deeper/two", "2")
    watcher.writes("etc/deeper/two", "2")
    (inlay.folder / "conf/one").unlink()
    assert watcher.logs("removed")["path"] == "/etc/one"
    assert not (watcher.root / "etc/one").exists()


def test_a_new_data_file_is_seen(inlay, watch):
    inlay.write("vars/group_vars/all/a.yml", "port: 1\n")
    watcher = watch(file_block("a", '"${data.port}!"'), flags=["-data", "vars"])
    inlay.write("vars/group_vars/all/b.yml", "port: 2\n")
    watcher.writes("a", "2!")


def test_a_jinja_include_and_a_changed_data_file_are_seen(inlay, watch):
    inlay.write("a.j2", "{% include 'part.j2' %}")
    inlay.write("part.j2", "port {{ port }}")
    inlay.write("vars.yml", "port: 1\n")
    watcher = watch(from_source("a", "a.j2"), flags=["-data", "vars.yml"])
    inlay.write("part.j2", "listen {{ port }}")
    watcher.writes("a", "listen 1")
    inlay.write("vars.yml", "port: 2\n")
    watcher.writes("a", "listen 2")


def test_a_roles_encrypted_variables_are_followed_and_never_logged(inlay, watch, secret):
    def store(password):
        inlay.write("role/vars/main.yml", secret.inline("password", password))

    inlay.write("role/defaults/main.yml", "login: 'app:{{ password }}'\n")
    inlay.write("a.j2", "{{ login }}")
    store("hunter2")
    check = 'validate = ["sh", "-c", "! grep bad $0", "%s"]'
    watcher = watch(from_source("a", "a.j2", check), flags=["-role", "role"])
    store("bad-hunter")
    watcher.logs("problem", "validate rejected")
    assert watcher.read("a") == "app:hunter2"
    store("hunter3")
    watcher.writes("a", "app:hunter3")
    assert "hunter" not in str(watcher.events())


def test_a_burst_gives_one_write_and_one_reload_after_all_its_files(inlay, watch):
    reload = 'on_change = ["sh", "-c", "cat root/a root/b root/c >> reloads; echo >> reloads"]'
    for name in "abc":
        inlay.write(name, "0")
    watcher = watch(*(from_source(name, name, reload) for name in "abc"), flags=["-gather", "3s"])
    for text in "123":
        for name in "abc":
            inlay.write(name, text)
    watcher.logs("ran", times=2)
    assert (inlay.folder / "reloads").read_text() == "000\n333\n"


def test_changes_that_never_pause_are_still_written(inlay, watch):
    inlay.write("a", "0")
    watcher = watch(from_source("a", "a"), 'watch { gather_max = "1s" }\n', flags=["-gather", "1s"])
    watcher.until(lambda: inlay.write("a", str(time.time())) and watcher.read("a") != "0", "a write")


def test_a_broken_or_rejected_file_stays_and_holds_no_other_back(inlay, watch):
    for name in "abc":
        inlay.write(f"{name}.tpl", "good")
    checked = from_source("b", "b.tpl", 'validate = ["grep", "good", "%s"]', 'on_change = ["true"]')
    watcher = watch(from_source("a", "a.tpl"), checked, from_source("c", "c.tpl"), flags=["-gather", "1s"])
    inlay.write("a.tpl", "${nothing}")
    inlay.write("b.tpl", "bad")
    inlay.write("c.tpl", "new")
    watcher.writes("c", "new")
    assert "a.tpl:1" in watcher.logs("problem", "a.tpl")["at"]
    watcher.logs("problem", "validate rejected")
    assert (watcher.read("a"), watcher.read("b"), len(watcher.events("ran"))) == ("good", "good", 1)
    watcher.until(lambda: watcher.get("/health") == (503, '{"status":"failing","problems":2}\n'), "two problems")
    assert watcher.get("/ready")[0] == 200

    inlay.write("a.tpl", "mended")
    inlay.write("b.tpl", "good again")
    watcher.logs("recovered")
    assert (watcher.read("a"), watcher.read("b"), len(watcher.events("problem"))) == ("mended", "good again", 2)


def test_a_failed_reload_is_tried_until_it_works_and_reported_once(inlay, watch):
    watcher = watch(file_block("a", '"x"', 'on_change = ["sh", "-c", "echo >> tries; test -e up"]'), ready=False)
    watcher.until(lambda: (inlay.folder / "tries").stat().st_size >= 3, "three tries")
    assert watcher.get("/ready")[0] == 503
    inlay.write("up", "")
    watcher.logs("ready")
    assert [len(watcher.events(name)) for name in ("created", "problem", "ran")] == [1, 1, 1]


SIGNAL_EVERY_CHILD = "trap '' USR1; kill -USR1 $(grep -lsx PPid:.$PPID /proc/[0-9]*/status | cut -d/ -f3) &&"


@pytest.mark.parametrize("first", ["", SIGNAL_EVERY_CHILD])
def test_a_kill_leaves_no_candidate_and_no_new_folder(inlay, watch, first):
    validate = f'validate = ["sh", "-c", "{first} test -s $0 && kill -9 $PPID", "%s"]'
    assert watch(file_block("new/a", '"x"', validate), ready=False).process.wait(90) == -9
    wait_until(lambda: not list(inlay.folder.rglob("new")), "the cleanup")


def test_a_reload_that_a_kill_cut_off_runs_at_the_next_start(inlay, watch):
    command = 'on_change = ["sh", "-c", "test -e second || kill -9 $PPID"]'
    assert watch(file_block("a", '"x"', command), ready=False).process.wait(90) == -9
    inlay.write("second", "")
    assert [event["event"] for event in watch().events()] == ["listening", "ran", "ready"]


@pytest.mark.parametrize("bad", ["file {", file_block("a", 'file("absent")'), 'watch { gather_max = "-1s" }'])
def test_sighup_takes_a_good_configuration_and_keeps_the_old_for_a_bad_one(inlay, watch, bad):
    inlay.write("a.tpl", "one")
    watcher = watch(from_source("a", "a.tpl"))
    inlay.write("inlay.hcl", bad)
    watcher.reload()
    watcher.logs("reload_refused")
    assert "inlay.hcl" in watcher.logs("problem")["at"]
    inlay.write("a.tpl", "two")
    watcher.writes("a", "two")
    assert watcher.metric("config_last_reload_successful") == 0

    inlay.write("inlay.hcl", file_block("b", '"new"'))
    watcher.reload()
    watcher.writes("b", "new")
    assert watcher.logs("warning", "no longer managed")["detail"] == "/a"


def test_systemd_hears_of_readiness_only_once_the_files_are_there(inlay, watch):
    def hear(word):
        heard = []
        while not heard or not heard[-1].startswith(word):
            heard.append(systemd.recv(4096).decode())
        return heard

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(90)
        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}
        unheard = 'on_change = ["sh", "-c", "test -z \\"$NOTIFY_SOCKET\\""]'
        watcher = watch(from_source("a", "late.tpl", unheard), ready=False, env=env)
        assert "READY=1" not in hear("STATUS=cannot read a file's source")
        inlay.write("late.tpl", "here")
        hear("READY=1")
        assert watcher.read("a") == "here"
        watcher.reload()
        assert "READY=1" not in hear("RELOADING=1\nMONOTONIC_USEC=")
        hear("READY=1")
        watcher.stop()
        hear("STOPPING=1")


def test_the_endpoint_is_on_loopback_and_answers_past_idle_and_bad_clients(watch):
    watcher = watch(file_block("a", '"x"'))
    host, port = watcher.address.split(":")
    assert host == "127.0.0.1"
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection((host, int(port)), 90)) for _ in range(50)]
        clients[-1].sendall(b"x" * 9000)
        clients[-2].sendall(b"POST /health HTTP/1.1\r\n\r\n")
        assert clients[-2].recv(100).startswith(b"HTTP/1.1 405")
        assert watcher.get("/health") == (200, '{"status":"ok","problems":0}\n')
    assert watcher.get("/other")[0] == 404
    assert abs(watcher.metric("last_success_timestamp_seconds") - time.time()) < 120
    assert [watcher.metric(name) for name in ("files", "writes_total", "errors_total")] == [1, 1, 0]


def test_the_text_log_has_one_line_for_each_event(inlay):
    inlay.write("inlay.hcl", file_block("a", '"x"') + file_block("b", 'file("absent")'))
    log = inlay.folder / "log"
    with running([INLAY, "watch", "-root", "root"], log, inlay.env, cwd=inlay.folder):
        wait_until(lambda: log.read_text().count("\n") == 2, "the error and the file")
    error, created, stopped = sorted(re.sub(r"^\S+Z ", "", line) for line in log.read_text().splitlines())
    assert (created, stopped) == ("info: created /a", "info: stopped")
    assert re.match(r"error: .* \| at: \S*inlay.hcl:5", error)


def test_what_cannot_work_is_refused_at_the_start(inlay, watch):
    watcher = watch(file_block("a", '"x"'))
    for flags, words in {
        ("-state", "root.state"): "another",
        ("-listen", watcher.address): "Address already in use",
        ("-listen", "99999"): "not an address",
        ("-poll", "0s"): "from 100ms",
        ("-log-format", "xml"): '"text" or "json"',
        ("-bundle", "consul://fleet"): "-signers",
    }.items():
        assert words in inlay("watch", "-root", "other", *flags, status=1).err


def test_a_host_that_has_no_files_is_warned_of_in_the_log(watch):
    watcher = watch('file "/a" {\n content = "a"\n hosts = "no-such-host"\n}\n')
    assert watcher.logs("warning")["message"] == "no file block is for this host"
