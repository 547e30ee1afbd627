import re

import pytest

from support.programs import INLAY


def command_names(inlay):
    return re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", inlay("help").out, re.MULTILINE)


def test_every_command_has_help_with_an_example(inlay):
    names = command_names(inlay)
    assert "version" in names
    for name in names:
        page = inlay(*name.split(), "-help").out
        assert page.startswith(f"Usage: inlay {name}")
        assert name == "ansible-client" or f"inlay {name}" in page.split("\nExample\n")[1]
        assert inlay("help", *name.split()).out == page


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("verison", "version"),
        ("secrets get", "secret"),
        ("job paln", "job plan"),
        ("run", "job run"),
        ("encrypt", "secret encrypt"),
        ("secret view", "secret decrypt"),
        ("secret zzzzzz", None),
    ],
)
def test_a_mistyped_command_gets_a_suggestion(inlay, typed, meant):
    assert re.findall(r'did you mean "(.*)"', inlay(*typed.split(), status=1).err) == ([meant] if meant else [])


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("job status web", "nomad job"),
        ("plan web.nomad.hcl", "inlay job plan"),
        ("apply web.nomad.hcl", "inlay job run"),
        ("eval -json false 1", "-json=false"),
        ("secret set vars.yml db true", "standard input"),
        ("-v plan", "flags go after the command"),
        ("render t.j2 vars.yml", "-data FILE"),
        ("render t.j2 -var-file vars.yml", "YAML with -data"),
        ("render t.j2 -data vars.yml", "default("),
        ("data vars.yml", "a file goes to -data"),
        ("secret encrypt vars.yml", "-recipient KEY"),
        ("exec -export A=debug -- true", """'MODE="debug"'"""),
        ("exec -export A=/usr/bin -- true", """'MODE="debug"'"""),
        ("exec -export A={b=1} -- true", "vault(PATH, FIELD)"),
        ('eval -allow-command command("ls")', "a list of its words"),
        ("watch -poll 5", "given by -poll"),
    ],
)
def test_a_common_mistake_gets_the_advice_that_mends_it(inlay, command, advice):
    inlay.write("t.j2", "{{ db.user }}")
    inlay.write("vars.yml", "db: {}\n")
    assert advice in inlay(*command.split(), status=1).err


def test_the_version_is_asked_for_as_in_nomad(inlay):
    assert inlay("-v").out == inlay("--version").out == inlay("version").out != ""


def test_a_terminal_is_told_what_is_awaited_and_what_was_missing(inlay, on_terminal):
    inlay.write("password", "correct horse")
    typed = [("Ctrl-D", "a: b\n\x04")]
    assert "$ANSIBLE_VAULT" in on_terminal("encrypt", "-vault-password-file", "password", answers=typed)
    assert "run the command again" in on_terminal("encrypt", "password", answers=[("password: ", "")], status=1)
    assert "password: \r\n" in on_terminal("encrypt", "password", answers=[("password: ", "\x04")], status=1)
    assert "is binary" in on_terminal("bundle", "make", "-out", "-", start=[INLAY], status=1)


def test_an_unknown_flag_is_named_without_its_value(inlay):
    error = inlay("version", "-tokn=hunter2", status=1).err
    assert "-tokn" in error
    assert "hunter2" not in error


def test_no_command_prints_the_overview_and_fails(inlay):
    result = inlay(status=1)
    assert result.out == ""
    assert "Usage: inlay COMMAND" in result.err


def test_a_programs_own_flag_needs_two_dashes_before_the_program(inlay):
    assert "put -- before the program" in inlay("exec", "ls", "-l", status=1).err


def test_every_report_in_json_is_one_object_with_a_version(inlay):
    inlay.write("inlay.hcl", 'file "/a" { content = "a" }\ndata { values = { a = 1 } }')
    inlay.write("a.tpl", "a")
    files = ["-root", "root", "-state", "state"]
    config = [["config", "check"], ["config", "keys"], ["config", "explain", "file"]]
    others = [["refs", "a.tpl"], ["data", "-explain"], ["functions"], ["functions", "upper"]]
    for command in (["plan", *files], ["apply", *files], *config, *others):
        assert next(iter(inlay(*command, "-json").json.items())) == ("version", 1), command


def test_help_fits_a_narrow_terminal(on_terminal):
    start = ("sh", "-c", 'stty cols 70; exec "$@"', "sh", INLAY)
    for words in (["help"], ["secret", "rekey", "-help"], ["functions"]):
        shown = on_terminal(*words, start=start, env={"NO_COLOR": "1"})
        prose = re.sub(r"Example\r\n(  .*\r\n)*", "", shown)
        assert 60 < max(map(len, prose.splitlines())) <= 70, shown


def test_a_dash_after_out_is_standard_output(inlay):
    inlay.write("inlay.hcl", "allow_command = true\n")
    assert "allow_command = true" in inlay("config", "flatten", "-out", "-").out
    assert not (inlay.folder / "-").exists()


def test_a_variable_of_the_configuration_can_be_set_for_secret_too(inlay):
    inlay.write("inlay.hcl", 'variable "word" {}\nkey "default" { password = var.word }')
    sealed = inlay("secret", "encrypt", "-var", "word=one", stdin="text").out
    assert inlay("secret", "decrypt", "-var", "word=one", stdin=sealed).out == "text"
    inlay("secret", "decrypt", "-var", "word=two", stdin=sealed, status=1)


def test_configurations_that_the_environment_names_do_not_share_a_state(inlay):
    for name in "ab":
        inlay.write(f"{name}.hcl", f'file "/{name}" {{ content = "{name}" }}')
        inlay("apply", "-root", "root", "-prune", env={"INLAY_CONFIG": f"{name}.hcl", "XDG_STATE_HOME": "state"})
    assert sorted(path.name for path in (inlay.folder / "root").iterdir()) == ["a", "b"]
