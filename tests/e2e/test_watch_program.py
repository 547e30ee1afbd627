"""The program under inlay watch, and under an inlay exec that follows changes."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import uuid

import pytest

from support.programs import INLAY, paused, running, skip, wait_until
from support.reading import block
from support.watching import file_block

# Each start, and each SIGHUP or SIGUSR1, adds a line to `seen`.
REPORT = """
show() { echo "$1 $V $(cat $F root/a 2>/dev/null)" >> seen; }
trap 'show hup' HUP; trap 'show usr1' USR1; trap 'exit 3' TERM; trap 'exit 4' INT
show start; while :; do sleep 0.05; done"""
PROGRAM = ["--", "sh", "-c", REPORT]


@pytest.fixture
def key(inlay, consul):
    inlay.env |= consul.env
    name = uuid.uuid4().hex
    consul.put(name, "one")
    return name


@pytest.fixture
def seen(inlay):
    """Waits for that many lines of REPORT, and gives all, as lists of words."""

    def lines():
        return [line.split() for line in (inlay.folder / "seen").read_text().splitlines()]

    return lambda count: wait_until(lambda: len(lines()) >= count and lines(), f"{count} lines")


@pytest.fixture
def execute(inlay):
    with contextlib.ExitStack() as stack:
        command = [INLAY, "exec", "-gather", "0s"]
        yield lambda *words: stack.enter_context(
            running([*command, *words], inlay.folder / "log", inlay.env, cwd=inlay.folder)
        )


def test_it_starts_after_its_files_restarts_once_for_a_change_and_gives_its_status(consul, watch, seen, key):
    blocks = [file_block("a", f'consul_key("{key}/late")'), f'exec {{\n env = {{ V = consul_key("{key}/late") }}\n}}\n']
    watcher = watch(*blocks, flags=PROGRAM, ready=False)
    watcher.logs("problem", "no such key")
    assert watcher.events("started") == []
    consul.put(f"{key}/late", "one")
    seen(1)
    consul.put(f"{key}/late", "two")
    seen(2)
    watcher.process.send_signal(signal.SIGUSR1)
    assert seen(3) == [["start", "one", "one"], ["start", "two", "two"], ["usr1", "two", "two"]]
    watcher.process.send_signal(signal.SIGINT)
    assert watcher.process.wait(90) == 4
    assert [event["event"] for event in watcher.events()][-3:] == ["restarting", "started", "stopped"]


def test_it_is_signalled_and_sighup_is_inlays_unless_that_is_turned_off(inlay, consul, watch, seen, key):
    blocks = [file_block("a", f'consul_key("{key}")'), block("exec", on_change="signal", reload_signal="USR1")]
    watcher = watch(*blocks, flags=PROGRAM)
    seen(1)
    watcher.reload()
    watcher.logs("reloaded")
    consul.put(key, "two")
    assert seen(2) == [["start", "one"], ["usr1", "two"]]
    watcher.process.terminate()
    assert watcher.process.wait(90) == 3

    watcher = watch(
        *blocks,
        block("watch", reload_signal="", stop_signal="USR2", pid_file="pid"),
        flags=["-stop-signal", "INT", *PROGRAM],
    )
    seen(3)
    watcher.reload()
    assert seen(4)[-1] == ["hup", "two"]
    watcher.process.send_signal(signal.SIGUSR2)
    assert watcher.process.wait(90) == 4
    assert not (inlay.folder / "pid").exists()


def test_a_program_that_ends_or_cannot_start_ends_the_watcher_with_no_file_or_state(inlay):
    assert inlay("watch", "--", "sh", "-c", "exit 7", status=7, env={"HOME": "/dev/null"})
    assert "cannot run the program" in inlay("watch", "--", "no-such-program", status=127).err


def test_the_command_of_the_block_follows_a_reload(inlay, watch, seen):
    def configuration(value):
        return block("exec", command=["sh", "-c", REPORT], env={"V": value})

    watcher = watch(configuration("one"))
    seen(1)
    inlay.write("inlay.hcl", configuration("two"))
    watcher.reload()
    assert seen(2) == [["start", "one"], ["start", "two"]]
    inlay.write("inlay.hcl", file_block("a", '"x"'))
    watcher.reload()
    watcher.logs("problem", "add or remove the program")


def test_its_environment_is_chosen_and_its_output_is_appended_with_secrets_hidden(inlay, vault):
    vault.put("secret/program", {"k": "hunter2"})
    settings = block("exec", inherit_env=["KEEP_*", "VAULT_*"], drop_env="KEEP_NOT", stdout="out", stderr="err")
    inlay.write("inlay.hcl", settings)
    inlay.write("out", "before\n")
    env = vault.env | {"KEEP_THIS": "1", "KEEP_NOT": "1"}
    secret = ["-export", 'S=vault("secret/program", "k")']
    for command in ("exec", "watch"):
        inlay(command, *secret, "--", "env", env=env)
        inlay(command, "--", "sh", "-c", "echo plain >&2")
    assert (
        inlay.folder / "out"
    ).read_text() == "before\n" + f"KEEP_THIS=1\nS=(sensitive)\nVAULT_ADDR={vault.address}\n" * 2
    assert (inlay.folder / "err").read_text() == "plain\n" * 2
    inlay.write("inlay.hcl", block("exec", inherit_env=[], command=[shutil.which("env")]))
    assert inlay("exec", "-export", "A=1").out == "A=1\n"


def test_a_files_lease_that_ends_restarts_it_with_the_same_credential_in_both_places(
    vault, postgres, watch, seen, role
):
    postgres.serve(vault, role, ttl="4s", max_ttl="4s")
    user = f'vault_issue("database/creds/{role}").username'
    watch(file_block("a", user), flags=["-splay", "1h", "-export", f"V={user}", *PROGRAM])
    first, second = seen(2)[:2]
    assert first[1] == first[2] != second[1] == second[2]


def test_a_program_that_restarts_with_its_old_values_keeps_their_lease(inlay, vault, postgres, watch, seen, role):
    def blocks(name):
        values = f'env = {{ V = vault_issue("database/creds/{name}").username }}'
        return f'file "/b" {{ source = "b.txt" }}\nexec {{ {values} }}\n'

    postgres.serve(vault, role, ttl="4s", max_ttl="1h")
    inlay.write("b.txt", "one")
    watcher = watch(blocks(role), flags=PROGRAM)
    seen(1)
    inlay.write("inlay.hcl", blocks(f"{role}-typo"))
    watcher.reload()
    watcher.logs("problem")
    inlay.write("b.txt", "two")
    user = seen(2)[1][1]
    watcher.renews()
    assert postgres.users(role) == [user]


@pytest.mark.parametrize("on_expiry", ["stop", "restart", "signal"])
def test_a_program_is_left_alone_at_the_end_of_a_lease_that_it_never_had(
    vault, consul, postgres, watch, seen, key, role, on_expiry
):
    short = uuid.uuid4().hex[:8]
    postgres.serve(vault, short, ttl="3s", max_ttl="3s")
    consul.put(key, role)
    user = f'vault_issue("database/creds/${{consul_key("{key}")}}").username'
    watcher = watch(flags=["-on-change", "none", "-on-expiry", on_expiry, "-export", f"V={user}", *PROGRAM])
    seen(1)
    consul.put(key, short)
    first = watcher.until(lambda: postgres.users(short), "a short lease")[0]
    watcher.until(lambda: first not in postgres.users(short), "its end")
    assert (watcher.process.poll(), len(seen(1))) == (None, 1)


@pytest.mark.parametrize("flags", [["-on-change", "none", "-on-expiry", "restart"], ["-splay", "1000h"]])
def test_a_lease_that_has_left_the_values_is_renewed_until_the_program_is_restarted_for_its_end(
    vault, consul, postgres, watch, seen, key, role, flags
):
    postgres.serve(vault, f"{role}-next", ttl="1h", max_ttl="1h")
    postgres.serve(vault, role, ttl="4s", max_ttl="9s")
    consul.put(key, role)
    user = f'vault_issue("database/creds/${{consul_key("{key}")}}").username'
    watcher = watch(flags=[*flags, "-export", f"V={user}", *PROGRAM])
    consul.put(key, f"{role}-next")
    watcher.until(lambda: watcher.metric("references") == 3, "both leases")
    end = watcher.metric("next_expiry_timestamp_seconds")
    watcher.until(lambda: end < watcher.metric("next_expiry_timestamp_seconds") < end + 60, "a renewal")
    assert watcher.logs("restarting")["cause"] == "lease"
    first, second = seen(2)[:2]
    assert first[1] != second[1]


def test_a_problem_that_lasts_stops_the_program_if_asked(consul, watch, seen, key):
    watcher = watch(file_block("a", f'consul_key("{key}")'), block("watch", exit_on_failure="200ms"), flags=PROGRAM)
    seen(1)
    consul.request("DELETE", f"kv/{key}")
    assert watcher.process.wait(90) == 1
    assert [event["message"] for event in watcher.events("problem")] == [
        "no such key in Consul",
        "a problem has lasted as long as exit_on_failure allows",
    ]


def test_as_process_1_it_reaps_orphans_and_leaves_its_commands_their_statuses(inlay):
    isolated = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*isolated, "true"], check=False).returncode != 0:
        skip("this system allows no PID namespace")
    inlay.write("inlay.hcl", file_block("a", '"x"', 'on_change = ["true"]'))
    script = "orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!'); while [ -e /proc/$orphan ]; do sleep 0.05; done; exit 5"
    command = [*isolated, INLAY, "watch", "-root", "root", "-state", "state", "--", "sh", "-c", script]
    result = subprocess.run(
        command, cwd=inlay.folder, env=inlay.environment(), capture_output=True, timeout=90, check=False
    )
    assert result.returncode == 5 and b"error" not in result.stderr


def test_exec_restarts_for_a_changed_key_or_file_and_only_if_asked(inlay, consul, execute, seen, key):
    inlay.write("local", "1")
    value = ["-export", f'V="${{consul_key("{key}")}}-${{file("local")}}"']
    execute(*value, "--", "sh", "-c", "echo $V >> once; exec sleep 600")
    wait_until((inlay.folder / "once").exists, "the program")
    process = execute("-on-change", "restart", *value, *PROGRAM)
    seen(1)
    consul.put(key, "two")
    seen(2)
    inlay.write("local", "2")
    assert seen(3) == [["start", "one-1"], ["start", "two-1"], ["start", "two-2"]]
    process.terminate()
    assert process.wait(90) == 3
    assert (inlay.folder / "once").read_text() == "one-1\n"


def test_exec_signals_once_the_file_in_memory_has_the_change_though_vault_is_paused(
    inlay, vault, consul, execute, seen, key
):
    vault.put(f"secret/{key}", {"k": "hunter2"})
    inlay.env |= vault.env | {"VAULT_CLIENT_TIMEOUT": "1h"}
    values = ["-export", f'V=vault("secret/{key}", "k")', "-export-file", f'F=consul_key("{key}")']
    process = execute("-on-change", "signal", "-poll", "100ms", *values, *PROGRAM)
    seen(1)
    with paused(vault.process):
        for count, value in enumerate(["two", "three"], start=2):
            consul.put(key, value)
            assert seen(count)[-1] == ["hup", "hunter2", value]
        process.terminate()
        assert process.wait(90) == 3


def test_under_exec_a_lease_that_ends_is_a_change_and_the_old_one_is_revoked(vault, postgres, execute, seen, role):
    postgres.serve(vault, role, ttl="4s", max_ttl="4s")
    process = execute("-on-change", "restart", "-export", f'V=vault_issue("database/creds/{role}").username', *PROGRAM)
    first, second = seen(2)[:2]
    assert first != second
    process.terminate()
    assert process.wait(90) == 3
    assert postgres.users(role) == []


@pytest.fixture
def login(inlay, vault):
    """Gives the vault block of a new AppRole with these settings."""

    def make(**settings):
        mount = uuid.uuid4().hex
        vault.post(f"sys/auth/{mount}", {"type": "approle"})
        vault.post(f"auth/{mount}/role/r", {"role_id": "id", **settings})
        secret_id = vault.post(f"auth/{mount}/role/r/secret-id")["data"]["secret_id"]
        return block(
            "vault", block('auth "approle"', mount=mount, role_id="id", secret_id=secret_id), address=vault.address
        )

    return make


def look_up(vault, token):
    return vault.request("GET", "auth/token/lookup-self", token=token)["data"]


def test_a_file_of_vault_token_is_renewed_follows_each_login_and_outlives_the_watcher(vault, watch, login):
    watcher = watch(login(token_ttl="4s", token_max_ttl="7s"), file_block("token", "vault_token()"))
    first = watcher.read("token")
    watcher.until(lambda: "last_renewal" in look_up(vault, first), "a renewal")
    second = watcher.replaces("token", first)
    watcher.stop()
    assert look_up(vault, second)["ttl"] > 0
    assert os.stat(watcher.root / "token").st_mode & 0o777 == 0o600
    assert first not in json.dumps(watcher.events()) and watcher.events("problem") == []


def test_apply_writes_vault_token_only_if_its_end_is_accepted_and_keeps_the_login(inlay, vault, login):
    inlay.write("inlay.hcl", login(token_ttl="1h") + file_block("token", 'vault_token({ cluster = "default" })'))
    assert "vault_token() expires at" in inlay("apply", "-root", "root", status=1).err
    inlay("apply", "-root", "root", "-allow-expiring")
    assert look_up(vault, (inlay.folder / "root/token").read_text())["ttl"] > 3000


def test_no_template_or_job_may_call_vault_token(inlay, vault):
    inlay.write("a.tftpl", "${try(vault_token(), 1)}")
    inlay.write("a.j2", "{{ vault_token() | default(1) }}")
    inlay.write("a.nomad.hcl", 'job "a" {\n meta { a = vault_token() }\n}\n')
    inlay.write("inlay.hcl", 'allow_command = true\nfile "/a" { source = "a.tftpl" }\n')
    for command in (["render", "a.tftpl"], ["render", "a.j2"], ["job", "render", "a.nomad.hcl"], ["plan"]):
        assert "only inlay.hcl may call" in inlay(*command, env=vault.env, status=1).err
