"""command(argv)."""

import pytest

from support.reading import block, failure, value

ALLOW = "-allow-command"


def test_words_reach_the_program_as_they_are_and_its_output_is_secret(inlay):
    call = 'command(["printf", "%s|", "a b", "$HOME; `id`", "*", 1])'
    assert value(inlay, call, ALLOW) == "a b|$HOME; `id`|*|1|"
    assert inlay("eval", "-json", ALLOW, call).json == "(sensitive)"


def test_one_final_line_end_is_dropped(inlay):
    calls = r'[command(["printf", " a\n\n"]), command(["printf", "a\r\n"]), command(["echo", "a"], { trim = false })]'
    assert value(inlay, calls, ALLOW) == [" a\n", "a", "a\n"]


def test_a_file_may_not_run_a_command_unless_allowed(inlay):
    call = 'try(command(["touch", "ran"]), "default")'
    assert ALLOW in failure(inlay, call)
    assert not (inlay.folder / "ran").exists()
    inlay.write("inlay.hcl", "allow_command = true\n")
    assert value(inlay, call) == ""
    assert (inlay.folder / "ran").exists()


def test_the_configuration_may(inlay, vault):
    vault.put("secret/command", {"k": "v"})
    inlay.write("token", vault.token + "\n")
    inlay.write("inlay.hcl", block("vault", 'token = command(["cat", "token"])', address=vault.address))
    assert value(inlay, 'vault("secret/command", "k")') == "v"
    assert ALLOW in failure(inlay, 'command(["cat", "token"])')


def test_a_failure_is_an_error_that_shows_no_output(inlay):
    inlay.write("leaky", "#!/bin/sh\necho hunter2; echo hunter2 >&2; exit 7\n").chmod(0o755)
    message = failure(inlay, '[try(command(["./leaky"]), 1), try(command(["no-such-program"]), 1)]', ALLOW)
    assert "status 7" in message and message.count("error:") == 2
    assert "hunter2" not in message


def test_a_slow_command_is_stopped(inlay):
    assert "stopped after 200ms" in failure(inlay, 'command(["sleep", "600"], { timeout = "200ms" })', ALLOW)
    inlay.write("inlay.hcl", 'command_timeout = "100ms"\n')
    assert "stopped after 100ms" in failure(inlay, 'command(["sleep", "600"])', ALLOW)


def test_commands_run_side_by_side_and_equal_ones_once(inlay):
    script = "#!/bin/sh\necho $1 >> started\nuntil [ $(wc -l < started) -ge 4 ]; do sleep 0.05; done\necho $1\n"
    inlay.write("meet", script).chmod(0o755)
    assert value(inlay, '[for i in range(8) : command(["./meet", i % 4])]', ALLOW) == list("01230123")
    assert sorted((inlay.folder / "started").read_text().split()) == list("0123")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("command([])", "needs a program"),
        ('command(["echo", null])', "null"),
        ('command("echo a")', "list"),
        ('command(["true"], { timeout = "soon" })', "not a timeout"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(inlay, call, cause):
    assert cause in failure(inlay, call, ALLOW)
