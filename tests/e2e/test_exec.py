"""inlay exec: what the program is given, what is hidden, signals, terminals and leases."""

import contextlib
import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import uuid

import pytest

from support.programs import INLAY, wait_until

SECRET = ["-export", 'S=sensitive("hunter2")']
PRINT_ENVIRONMENT = ["--", sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


def sh(script):
    return ["--", "sh", "-c", script]


def environment(inlay, *flags, env=None):
    return inlay("exec", "-mask=false", *flags, *PRINT_ENVIRONMENT, env=env).json


@contextlib.contextmanager
def started(inlay, *arguments, env=None, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0} | options
    with subprocess.Popen(
        [INLAY, "exec", *arguments], cwd=inlay.folder, env=inlay.environment(env), **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_arguments_and_input_pass_through_untouched(inlay):
    words = ["-help", "--", "-env", "a b", "$HOME", ""]
    script = 'printf "[%s]" "$@"; cat'
    assert (
        inlay("exec", *SECRET, *sh(script), "sh", *words, stdin=b"\0\xff").stdout
        == b"[-help][--][-env][a b][$HOME][]\0\xff"
    )


def test_the_status_is_the_programs_or_a_shells_for_one_that_cannot_start(inlay):
    inlay.write("plain", "")
    commands = [sh("exit 7"), sh("kill -TERM $$"), ["--", "no-such-program"], ["--", "./plain"]]
    assert [inlay("exec", *command, status=None).status for command in commands] == [7, 143, 127, 126]


@pytest.mark.parametrize("program", ["bin/start", "start"])
@pytest.mark.parametrize(("line", "cause"), [("#!/bin/sh\r\n", "CRLF"), ("\ufeff#!/bin/sh\n", "byte-order mark")])
def test_a_first_line_that_an_editor_has_spoilt_is_named(inlay, program, line, cause):
    inlay.write("bin/start", f"{line}true\n").chmod(0o755)
    env = {"PATH": inlay.folder / "bin"}
    assert cause in inlay("exec", "--", program, env=env, status=None).err
    assert cause in inlay("eval", "-allow-command", f'command(["{program}"])', env=env, status=1).err


def test_a_file_that_is_not_on_path_is_not_taken_for_the_program(inlay):
    inlay.write("start-here", "#!/bin/sh\r\n").chmod(0o755)
    assert "No such file" in inlay("exec", "--", "start-here", status=127).err


def test_the_program_does_not_start_if_a_value_fails(inlay):
    inlay("exec", "-export", 'A=decrypt_file("missing")', *sh("touch ran"), status=1)
    assert "NUL" in inlay("exec", "-export", 'A="\\u0000"', *sh("touch ran"), status=1).err
    assert not (inlay.folder / "ran").exists()


def test_flags_beat_the_block_and_a_single_variable_beats_a_file(inlay):
    inlay.write("inlay.hcl", 'exec {\n  env_from = "a.env"\n  env = { B = "block", C = data.c, D = "block" }\n}')
    inlay.write("a.env", "A=file\nB=file")
    inlay.write("b.env", "D=flag-file\nE=flag-file")
    inlay.write("d.yml", "c: 3")
    flags = ["-data", "d.yml", "-env-from", "b.env", "-export", "E=c + 2", "-export", "GONE=null"]
    seen = environment(inlay, *flags, env={"A": "ours", "F": "ours", "GONE": "ours"})
    assert [seen.get(name) for name in [*"ABCDEF", "GONE"]] == ["file", "block", "3", "flag-file", "5", "ours", None]


def test_env_from_takes_each_format_and_keeps_values_as_written(keyed, locks):
    keyed.write("a.enc", locks.age("export A='x y'\n"))
    keyed.write("b.yml", locks.vault("B: 0644\nC: no\nD: '{{ x }}'\n"))
    keyed.write("c.env", locks.sops('E="bar"\nF=a\\nb\n', "dotenv"))
    keyed.write("d.yml", "G: |\n" + locks.armored("abc", 2))
    seen = environment(keyed, *(f"-env-from={name}" for name in ["a.enc", "b.yml", "c.env", "d.yml"]))
    assert [seen[name] for name in "ABCDEFG"] == ["x y", "0644", "no", "{{ x }}", "bar", "a\nb", "abc"]


def test_a_nested_value_in_env_from_is_refused_without_quoting_it(keyed, locks):
    keyed.write("a.yml.age", locks.age("A: 1\nB: [hunter2]"))
    error = keyed("exec", "-env-from", "a.yml.age", "--", "true", status=1).err
    assert "a.yml.age:2" in error and "hunter2" not in error


def test_a_file_lies_in_memory_is_read_only_and_goes_with_inlay(keyed, locks):
    content = bytes(range(256)) * 1000
    keyed.write("key.age", locks.age(content))
    script = 'cat "$KEY" > one; cat "$KEY" > two; (echo > "$KEY") 2>/dev/null || echo "$KEY"; readlink "$KEY"; stat -Lc %a "$KEY"'
    path, target, mode = keyed("exec", "-export-file", 'KEY=decrypt_file("key.age")', *sh(script)).out.splitlines()
    assert (keyed.folder / "one").read_bytes() == (keyed.folder / "two").read_bytes() == content
    assert target.startswith("/memfd:") and mode == "400" and not os.path.exists(path)


def test_credentials_that_inlay_used_are_withheld_unless_passed(keyed, locks, vault):
    vault.put("secret/exec", {"password": "hunter2"})
    keyed.write("a.age", locks.age("x"))
    env = vault.env | {"NOMAD_TOKEN": "unused", "SOPS_AGE_KEY": locks.key.identity.read_text()}
    flags = ["-export", 'A=vault("secret/exec", "password")', "-export", 'B=decrypt_file("a.age")']
    credentials = {"VAULT_TOKEN", "NOMAD_TOKEN", "SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "ANSIBLE_VAULT_PASSWORD_FILE"}
    assert credentials & set(environment(keyed, *flags, env=env)) == {"NOMAD_TOKEN"}
    assert credentials & set(environment(keyed, *flags, "-pass-env", "VAULT_*", env=env)) == {
        "NOMAD_TOKEN",
        "VAULT_TOKEN",
    }


def test_secrets_are_hidden_on_both_streams_and_public_text_is_not(inlay):
    flags = ["-export", 'URL="db://app:${sensitive("hunter2")}@db"']
    result = inlay("exec", "-mask", *flags, *sh('echo "$URL hunter"; echo xhunter2hunhunter2 >&2; printf hun'))
    assert result.out == "db://app:(sensitive)@db hunter\nhun"
    assert result.err == "x(sensitive)hun(sensitive)\n"


def test_a_secret_is_hidden_across_writes_and_the_rest_is_not_held_back(inlay):
    with started(inlay, *SECRET, *sh("printf 'a hun'; read _; printf 'ter2 b'")) as process:
        assert process.stdout.read(100) == b"a "
        assert process.communicate(b"\n")[0] == b"(sensitive) b"


def test_overlapping_secrets_lines_json_and_parts_are_hidden(keyed, locks):
    keyed.write("p.age", locks.age("part-of-it"))
    values = ['"abcdef"', '"defghi"', '"first line\\nsecond \\"line\\"\\n"', 'format("%s!!", decrypt_file("p.age"))']
    flags = [f"-export=V{n}=sensitive({value})" for n, value in enumerate(values)]
    text = 'abcdefghi|second "line"|' + json.dumps('first line\nsecond "line"') + "|part-of-it"
    assert keyed("exec", *flags, "--", "cat", stdin=text).out == '(sensitive)|(sensitive)|"(sensitive)"|(sensitive)'


def test_a_secret_is_hidden_as_python_and_go_write_it_in_json(inlay):
    secret = "p\u00e4<ss&\U0001f511"
    text = json.dumps(secret) + ' "p\u00e4\\u003css\\u0026\U0001f511"'
    result = inlay("exec", "-export", f'S=sensitive("{secret}")', "--", "cat", stdin=text)
    assert result.out == '"(sensitive)" "(sensitive)"'


def test_output_that_a_full_disk_refuses_fails_the_run(inlay):
    with open("/dev/full", "wb") as full, started(inlay, *SECRET, "--", "echo", "a dump", stdout=full) as process:
        assert b"No space left on device" in process.communicate()[1]
        assert process.returncode == 1


def test_much_output_arrives_whole_and_in_order(inlay):
    script = (
        'i=0; while [ $i -lt 200 ]; do echo "out $S"; echo "err $i" >&2; i=$((i+1)); done; head -c 3000000 /dev/zero'
    )
    with started(inlay, "-mask", *SECRET, *sh(script), stderr=subprocess.STDOUT) as process:
        expected = "".join(f"out (sensitive)\nerr {n}\n" for n in range(200)).encode() + bytes(3000000)
        assert process.communicate()[0] == expected


def test_the_program_learns_that_its_reader_has_gone(inlay):
    with started(inlay, *SECRET, "--", "yes") as process:
        process.stdout.close()
        assert process.wait(60) == 128 + signal.SIGPIPE


def test_a_program_left_behind_does_not_keep_inlay_waiting(inlay):
    left = int(inlay("exec", *SECRET, *sh("sleep 600 & echo $!"), timeout=60).out)
    os.kill(left, signal.SIGTERM)


@pytest.mark.parametrize(
    ("number", "trap", "status"),
    [
        (signal.SIGTERM, "exit 7", 7),
        (signal.SIGTERM, "-", 143),
        (signal.SIGHUP, "exit 8", 8),
        (signal.SIGUSR1, "exit 9", 9),
    ],
)
def test_a_signal_is_passed_on_and_the_program_is_awaited(inlay, number, trap, status):
    with started(
        inlay, *SECRET, *sh(f"trap '{trap}' {int(number)}; echo ready; while :; do sleep 0.1; done")
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(60) == status


def test_the_program_does_not_outlive_a_killed_inlay(inlay):
    with started(inlay, *sh("trap '' TERM; echo $$; exec sleep 600")) as process:
        program = os.pidfd_open(int(process.stdout.readline()))
        process.kill()
        has_ended = bool(select.select([program], [], [], 60)[0])
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(program, signal.SIGKILL)
        os.close(program)
        assert has_ended


def test_what_systemd_addresses_to_inlay_is_addressed_to_the_program(inlay):
    def seen(listen):
        start = f'LISTEN_PID={listen} WATCHDOG_PID=$$ LISTEN_PIDFDID=7 exec "$@" 3<<END\nsocket\nEND'
        show = 'echo $$ $LISTEN_PID $WATCHDOG_PID "${LISTEN_PIDFDID:-none}" "$(cat <&3)"'
        command = ["sh", "-c", start, "sh", INLAY, "exec", *SECRET, *sh(show)]
        return subprocess.check_output(command, cwd=inlay.folder, env=inlay.environment(), text=True).split()

    program, *rest = seen("$$")
    assert rest == [program, program, "none", "socket"]
    program, *rest = seen("1")
    assert rest == ["1", program, "7", "socket"]


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.seen = b""
        self.resize(31, 97)
        self.options = {
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.theirs),
            "start_new_session": True,
            "preexec_fn": lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        }

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.ours], [], [], 60)[0], self.seen
            self.seen += os.read(self.ours, 4096)
        self.seen = self.seen.partition(text)[2]

    def type(self, keys):
        os.write(self.ours, keys)


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    os.close(made.ours)
    os.close(made.theirs)


def test_a_terminal_stays_one_with_its_size_keyboard_and_modes(inlay, terminal):
    modes = termios.tcgetattr(terminal.theirs)
    script = """
        [ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo "terminal $S" > /dev/tty; stty size
        read line; echo "got $line"; trap 'stty size' WINCH; trap 'exit 5' INT; echo waiting; while :; do sleep 0.1; done"""
    with started(inlay, *SECRET, *sh(script), **terminal.options) as process:
        terminal.expect(b"terminal (sensitive)\r\n31 97\r\n")
        terminal.type(b"abc\r")
        terminal.expect(b"got abc\r\nwaiting")
        terminal.resize(20, 50)
        terminal.expect(b"20 50")
        terminal.type(b"\x03")
        assert process.wait(60) == 5
    assert termios.tcgetattr(terminal.theirs) == modes


def test_with_input_from_a_pipe_the_output_is_still_a_terminal(inlay, terminal):
    options = terminal.options | {"stdin": subprocess.PIPE}
    with started(inlay, *SECRET, *sh('[ -t 1 ] && [ ! -t 0 ] && echo "$(cat) $S"'), **options) as process:
        process.communicate(b"piped")
        terminal.expect(b"piped (sensitive)\r\n")


def test_ctrl_z_gives_the_terminal_back_to_the_shell(inlay, terminal):
    inlay.write("child.sh", 'echo started; read line; echo "got $line"')
    env = inlay.environment({"PS1": "prompt> ", "TERM": "dumb"})
    with subprocess.Popen(["bash", "--norc", "-i"], cwd=inlay.folder, env=env, **terminal.options) as shell:
        try:
            terminal.type(f"{INLAY} exec -export 'S=sensitive(\"zzzzzz\")' -- sh child.sh\n".encode())
            terminal.expect(b"started")
            terminal.type(b"\x1a")
            terminal.expect(b"Stopped")
            terminal.expect(b"prompt> ")
            terminal.type(b"fg\n")
            terminal.expect(b"child.sh")
            terminal.type(b"abc\n")
            terminal.expect(b"got abc")
        finally:
            shell.kill()


@pytest.fixture
def role():
    return "x" + uuid.uuid4().hex[:7]


def issue(role, flag="-export"):
    return ["-mask=false", flag, f'U=vault_issue("database/creds/{role}").username']


def test_a_lease_is_renewed_past_its_term_and_revoked_at_the_end(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="8s")
    with started(inlay, *issue(role), *sh("echo $U; read _"), env=vault.env) as process:
        user = process.stdout.readline().decode().strip()
        past_its_term = (
            f"SELECT now() > '{postgres.query(f'SELECT rolvaliduntil FROM pg_roles WHERE rolname = {user!r}')[0]}'"
        )
        wait_until(lambda: postgres.query(past_its_term) == ["t"], "the first term to end")
        assert postgres.users(role) == [user]
        assert process.communicate(b"\n") == (b"", b"")
    assert postgres.users(role) == []


@pytest.mark.parametrize("command", [sh("kill -TERM $PPID; exec sleep 600"), ["--", "no-such-program"]])
def test_a_lease_is_revoked_however_the_run_ends(inlay, vault, postgres, role, command):
    postgres.serve(vault, role)
    assert inlay("exec", *issue(role), *command, env=vault.env, status=None).status in (143, 127)
    assert postgres.users(role) == []


def test_at_a_leases_end_the_program_is_restarted_with_a_new_one(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="10s", max_ttl="10s")
    script = "trap '' TERM; echo $U; exec cat"
    with started(
        inlay, *issue(role), "-on-expiry", "restart", "-stop-timeout", "100ms", *sh(script), env=vault.env
    ) as process:
        first, second = (process.stdout.readline().decode().strip() for _ in range(2))
        assert first != second and second in postgres.users(role)
        assert b"restarted" in process.communicate()[1]
    assert postgres.users(role) == []


def test_or_it_is_signalled_once_its_file_has_the_new_value(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="10s", max_ttl="10s")
    script = """trap 'cat $U; exit' USR2; cat $U; echo; while :; do sleep 0.1; done"""
    flags = [*issue(role, "-export-file"), "-on-expiry", "signal", "-reload-signal", "usr2"]
    first, second = inlay("exec", *flags, *sh(script), env=vault.env).out.split()
    assert first != second and postgres.users(role) == []


def test_by_default_it_is_stopped_and_never_started_again(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="4s", max_ttl="4s")
    result = inlay("exec", *issue(role), *sh("echo started; exec sleep 600"), env=vault.env, status=1)
    assert result.out == "started\n" and "was stopped" in result.err
    assert postgres.users(role) == []


def test_the_program_is_stopped_when_a_lease_ends_and_no_other_can_be_had(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="8s", max_ttl="8s")
    with started(
        inlay, *issue(role), "-on-expiry=restart", *sh("echo ready; exec sleep 600"), env=vault.env
    ) as process:
        process.stdout.readline()
        vault.request("DELETE", f"database/roles/{role}")
        assert process.wait(90) == 1
        assert b"was stopped" in process.stderr.read()


@pytest.mark.parametrize(
    "flag", ["-on-expiry=never", "-stop-signal=SIGNOPE", "-stop-timeout=soon", "-export=A", "-pass-key=none"]
)
def test_a_bad_option_is_refused_before_the_program_starts(inlay, flag):
    assert inlay("exec", flag, *sh("echo ran"), status=1).out == ""


def test_a_damaged_vault_value_never_becomes_a_variable(inlay):
    inlay.write("a.yml", "A: !vault |\n  6162\n")
    assert "not ansible-vault data" in inlay("exec", "-env-from", "a.yml", "--", "true", status=1).err
