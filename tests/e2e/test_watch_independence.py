"""Under inlay watch and exec, nothing waits for something unrelated. Each obstacle stays until the test removes it."""

import fcntl
import os
import socket
import subprocess
import threading
import uuid

import pytest

from support.consul import consul_agent
from support.fake_server import fake_server
from support.programs import INLAY, clean_environment, free_ports, paused, wait_until
from support.watching import file_block

POLL = ["-poll", "200ms"]
# With a file `hold`, this says so in `held` and does not end until `hold` is gone.
HOLD = "while [ -e hold ]; do touch held; sleep 0.05; done"
# No request gives up by itself while a test runs.
PATIENT = 'consul { timeout = "1h" }\nvault { timeout = "1h" }\n'


@pytest.fixture
def key(inlay, consul):
    inlay.env |= consul.env
    name = uuid.uuid4().hex
    consul.put(name, "one")
    return name


@pytest.fixture
def hold(inlay):
    """Makes the commands with HOLD block, and waits until `start` has led to one."""

    def block(watcher, start):
        inlay.write("hold", "")
        start()
        watcher.until((inlay.folder / "held").exists, "the command to run")

    yield block
    (inlay.folder / "hold").unlink(missing_ok=True)


@pytest.fixture
def user_block(vault, postgres, role):
    """A file with a database user whose lease is renewed once, and then replaced."""
    postgres.serve(vault, role, ttl="4s", max_ttl="7s")
    return file_block(
        "user", f'vault_issue("database/creds/{role}").username', 'on_change = ["cp", "root/user", "loaded"]'
    )


def keeps_its_lease_alive(inlay, watcher, postgres, role):
    first, first_end = watcher.read("user"), watcher.metric("next_expiry_timestamp_seconds")
    second = watcher.replaces("user", first)
    assert (watcher.root / "user").stat().st_mtime < first_end + 4
    assert second in postgres.users(role)
    watcher.until(lambda: (inlay.folder / "loaded").read_text() != first, "its own on_change")
    assert not [event for event in watcher.events("problem") if "has ended" in event["message"]]


def test_a_lease_is_kept_alive_while_another_files_on_change_runs(
    inlay, consul, postgres, watch, role, key, hold, user_block
):
    watcher = watch(
        file_block("slow", f'consul_key("{key}")', f'on_change = ["sh", "-c", "{HOLD}; echo >> runs"]'), user_block
    )
    hold(watcher, lambda: consul.put(key, "two"))
    keeps_its_lease_alive(inlay, watcher, postgres, role)

    # The command's own file goes on too, and the command runs once more for all that it has missed.
    for value in ("three", "four"):
        consul.put(key, value)
        watcher.writes("slow", value)
    (inlay.folder / "hold").unlink()
    watcher.logs("ran", "runs", times=3)
    watcher.stop()
    assert (inlay.folder / "runs").read_text() == "\n" * 3


def test_a_lease_is_kept_alive_while_consul_never_answers(inlay, consul, postgres, watch, role, key, user_block):
    inlay.write("name", key)
    watcher = watch(PATIENT, file_block("key", 'consul_key(file("name"))'), user_block)
    consul.put(f"{key}-next", "two")
    with paused(consul.process):
        inlay.write("name", f"{key}-next")
        watcher.until(lambda: watcher.metric("references") == 3, "a reading that hangs")
        keeps_its_lease_alive(inlay, watcher, postgres, role)
    watcher.writes("key", "two")


def test_a_lease_is_renewed_while_another_issue_of_its_vault_hangs(inlay, vault, postgres, watch, role, user_block):
    released = threading.Event()
    with fake_server(
        lambda request: "/v1/auth/token/create" in request.path and not released.wait(90), vault.address
    ) as proxy:
        slow = file_block("slow", 'vault_issue("auth/token/create", { ttl = "1h" }).client_token')
        watcher = watch(PATIENT, slow, user_block, env={"VAULT_ADDR": proxy.address}, ready=False)
        watcher.logs("ran")
        keeps_its_lease_alive(inlay, watcher, postgres, role)
        assert proxy.count("leases/renew") > 0 and not (watcher.root / "slow").exists()
        released.set()
        watcher.logs("ready")
        watcher.stop()


def test_a_consul_change_reaches_its_files_while_vault_is_paused(vault, consul, watch, key):
    vault.put(f"secret/{key}", {"k": "hunter2"})
    both = file_block("both", f'"${{vault("secret/{key}", "k")}} ${{consul_key("{key}")}}"')
    with fake_server(upstream=vault.address) as proxy:
        env = vault.env | {"VAULT_ADDR": proxy.address}
        watcher = watch(PATIENT, file_block("key", f'consul_key("{key}")'), both, flags=POLL, env=env)
        with paused(vault.process):
            # Neither a request that is under way nor the stop that follows waits for Vault.
            for value in ("two", "three", "four"):
                consul.put(key, value)
                watcher.writes("key", value)
                watcher.writes("both", f"hunter2 {value}")
            watcher.stop()


def test_a_file_is_made_at_the_start_while_another_files_server_hangs(inlay, vault, watch, key):
    vault.put(f"secret/{key}", {"k": "hunter2"})
    blocks = [file_block("secret", f'vault("secret/{key}", "k")'), file_block("key", f'consul_key("{key}")')]
    with paused(vault.process):
        watcher = watch(PATIENT, *blocks, env=vault.env, ready=False)
        watcher.writes("key", "one")
        assert watcher.get("/ready")[0] == 503
    watcher.logs("ready")


@pytest.mark.parametrize(
    "slow",
    [
        file_block("slow", 'file("in")', f'validate = ["sh", "-c", "{HOLD}", "%s"]'),
        file_block("slow", 'file("in")', 'pipe = "wait"')
        + f'stage "wait" {{ command = ["sh", "-c", "{HOLD}; cat"] }}\n',
        file_block("slow", f'command(["sh", "-c", "{HOLD}; echo $0", file("in")])'),
    ],
    ids=["validate", "stage", "command"],
)
def test_a_change_reaches_its_file_while_another_files_program_runs(inlay, watch, hold, slow):
    inlay.write("in", "one")
    watcher = watch(slow, file_block("quick", 'command(["echo", file("in")])'))
    hold(watcher, lambda: inlay.write("in", "two"))
    watcher.writes("quick", "two")
    inlay.write("in", "three")
    watcher.writes("quick", "three")
    assert watcher.read("slow") == "one"
    (inlay.folder / "hold").unlink()
    watcher.writes("slow", "three")


def test_the_old_configuration_goes_on_while_a_reload_waits_for_a_server(inlay, vault, consul, watch, key):
    vault.put(f"secret/{key}", {"k": "hunter2"})
    blocks = [PATIENT, file_block("key", f'consul_key("{key}")')]
    watcher = watch(*blocks, env=vault.env)
    inlay.write("inlay.hcl", "".join(blocks) + file_block("secret", f'vault("secret/{key}", "k")'))
    with paused(vault.process):
        watcher.reload()
        for value in ("two", "three"):
            consul.put(key, value)
            watcher.writes("key", value)
    watcher.writes("secret", "hunter2")
    consul.put(key, "four")
    watcher.writes("key", "four")


def test_changes_go_on_while_nobody_reads_the_log_and_no_line_is_lost(inlay, consul, key):
    inlay.write("inlay.hcl", file_block("a", f'consul_key("{key}")'))
    reading, writing = os.pipe()
    os.write(writing, b"\n" * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
    command = [INLAY, "watch", "-root", "root", "-state", "state", "-gather", "0s"]
    process = subprocess.Popen(command, stderr=writing, env=clean_environment(**inlay.env), cwd=inlay.folder)
    os.close(writing)
    with process, os.fdopen(reading) as log:
        try:
            wait_until((inlay.folder / "root/a").exists, "the file")
            consul.put(key, "two")
            wait_until(lambda: (inlay.folder / "root/a").read_text() == "two", "the change")
        finally:
            process.terminate()
        lines = log.read()
    assert all(words in lines for words in ("created /a", "updated /a", "stopped"))


def test_commands_run_in_the_order_of_their_files(inlay, watch, key):
    contents = {"z": f'consul_key("{key}")', "a": '"local"', "m": f'consul_key("{key}")'}
    watch(
        *(
            file_block(name, content, f'on_change = ["sh", "-c", "printf {name} >> order"]')
            for name, content in contents.items()
        )
    )
    assert (inlay.folder / "order").read_text() == "zam"


def test_a_removed_file_is_put_back_as_it_was_and_an_edited_one_is_a_problem(inlay, watch):
    watcher = watch(file_block("a", "uuidv4()", 'on_change = ["true"]'), file_block("b", '"ours"'), flags=POLL)
    first = watcher.read("a")
    (watcher.root / "a").unlink()
    watcher.writes("a", first)
    watcher.logs("ran", times=2)

    inlay.write("root/b", "theirs")
    assert watcher.logs("problem", "changed by something else")["detail"] == "/b"
    watcher.until(lambda: watcher.get("/health")[0] == 503, "the health check to fail")
    assert watcher.read("b") == "theirs"
    (watcher.root / "b").unlink()
    watcher.logs("recovered")
    assert watcher.read("b") == "ours"


def test_with_mend_an_edit_is_undone_with_no_poll(inlay, watch):
    watcher = watch(file_block("a", '"ours"', "mend = true", 'mode = "0640"'))
    inlay.write("root/a", "theirs")
    watcher.writes("a", "ours")
    (watcher.root / "a").chmod(0o666)
    watcher.until(lambda: (watcher.root / "a").stat().st_mode & 0o777 == 0o640, "its mode")
    (watcher.root / "a").unlink()
    watcher.writes("a", "ours")
    assert watcher.events("problem") == []


def test_a_files_own_gather_holds_only_that_file_back(consul, watch, key):
    content = f'consul_key("{key}")'
    watcher = watch(
        file_block("slow", content, 'gather = "1h"'),
        file_block("quick", content),
        file_block("bounded", content, 'gather = "200ms"', 'gather_max = "200ms"'),
    )
    consul.put(key, "two")
    watcher.writes("quick", "two")
    watcher.writes("bounded", "two")
    assert watcher.read("slow") == "one"


def test_a_call_made_from_a_random_value_is_asked_once(inlay, vault, watch):
    call = 'vault_issue("auth/token/create", { ttl = "1h", display_name = local.id }).accessor'
    with fake_server(upstream=vault.address) as proxy:
        blocks = ["locals { id = uuidv4() }\n", file_block("a", call), file_block("b", call)]
        watcher = watch(*blocks, env=vault.env | {"VAULT_ADDR": proxy.address})
        assert proxy.count("/v1/auth/token/create") == 1 and watcher.read("a") == watcher.read("b")


def test_systemd_is_asked_for_more_time_while_the_servers_are_away(watch):
    (port,) = free_ports(1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(90)
        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(), "CONSUL_HTTP_ADDR": f"127.0.0.1:{port}"}
        watcher = watch(file_block("a", 'consul_key("a")'), ready=False, env=env)
        heard = []
        while heard.count(b"EXTEND_TIMEOUT_USEC=30000000") < 2:
            heard.append(systemd.recv(4096))
        assert b"READY=1" not in heard
        with consul_agent(port=port) as consul:
            consul.put("a", "here")
            while systemd.recv(4096) != b"READY=1":
                pass
            assert watcher.read("a") == "here"


def test_a_key_that_a_server_lacked_at_the_start_is_asked_for_again(inlay, consul, watch, key):
    inlay.write("plain", "hunter2")
    password = ["-vault-password-file", inlay.write("password", "correct horse")]
    inlay("secret", "encrypt", "plain", "-format", "ansible-vault", "-out", "a.vault", *password)
    blocks = [
        f'key "default" {{ password = consul_key("{key}/password") }}\n',
        file_block("a", 'decrypt_file("a.vault")'),
    ]
    watcher = watch(*blocks, ready=False)
    watcher.logs("problem")
    consul.put(f"{key}/password", "correct horse")
    watcher.writes("a", "hunter2")


def test_a_stop_waits_for_a_running_command_and_a_second_one_does_not(inlay, consul, watch, key, hold):
    watcher = watch(
        file_block("a", f'consul_key("{key}")', f'on_change = ["sh", "-c", "{HOLD}"]'), 'watch { pid_file = "pid" }\n'
    )
    assert (inlay.folder / "pid").read_text() == f"{watcher.process.pid}\n"
    hold(watcher, lambda: consul.put(key, "two"))
    watcher.process.terminate()
    os.unlink(inlay.folder / "held")
    watcher.until((inlay.folder / "held").exists, "the command to go on")
    watcher.until(
        lambda: watcher.process.terminate() or watcher.process.poll() is not None, "the second signal to end it"
    )
    assert watcher.process.returncode == -15
