import re


def command_names(inlay):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", inlay("help").out, re.MULTILINE)


def test_every_command_has_help_with_an_example(inlay):
    names = command_names(inlay)
    assert "version" in names
    for name in names:
        page = inlay(*name.split(), "-help").out
        assert page.startswith(f"Usage: inlay {name}")
        assert f"inlay {name}" in page.split("\nExample\n")[1]
        assert inlay("help", *name.split()).out == page


def test_a_mistyped_command_gets_a_suggestion(inlay):
    assert 'did you mean "version"?' in inlay("verison", status=1).err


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
