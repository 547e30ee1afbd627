"""inlay render, and pipes."""

import base64
import stat

import pytest

from support.managed import mode_of

BINARY = bytes(range(256)) + b"{{ x }}${y}\r\n\n"


def test_hcl_finds_a_name_bare_under_var_and_under_data(inlay):
    inlay.write("d.yml", "db: {host: db1}\nport: 1\n")
    inlay.write("a.tftpl", "${db.host} ${var.db.host} ${data.db.host} ${port} ${var.port}\n")
    assert inlay("render", "a.tftpl", "-data", "d.yml", "-var", "port=80").out == "db1 db1 db1 80 80\n"


def test_hcl_evaluates_only_the_data_that_it_names(inlay):
    inlay.write("d.yml", "db:\n  host: db1\n  broken: '{{ nothing }}'\n")
    template = '${db.host} ${try(db.port, "none")}'
    assert inlay("render", "-", "-pipe", "hcl", "-data", "d.yml", stdin=template).out == "db1 none"


def test_a_misspelt_key_of_the_data_is_an_error_with_its_place(inlay):
    inlay.write("d.yml", "db: {host: db1}\n")
    inlay.write("a.tpl", "\n${db.hots}\n")
    error = inlay("render", "a.tpl", "-data", "d.yml", status=1).err
    assert "a.tpl:2" in error and 'did you mean "host"' in error


def test_a_var_file_gives_jinja_typed_values_and_a_var_is_never_a_template(inlay):
    inlay.write("v.hcl", "ports = [1, 2]\n")
    inlay.write("a.j2", "{{ ports | sum }} {{ x }}\n")
    assert inlay("render", "a.j2", "-var-file", "v.hcl", "-var", "x={{ 1 }}").out == "3 {{ 1 }}\n"


def test_a_new_file_is_private_if_it_holds_a_secret_and_an_old_one_keeps_its_mode(inlay):
    def mode_of(name, text):
        inlay("render", "-", "-pipe", "hcl", "-out", name, stdin=text)
        return stat.S_IMODE((inlay.folder / name).stat().st_mode)

    inlay.write("old", "").chmod(0o640)
    usual = stat.S_IMODE(inlay.write("usual", "").stat().st_mode)
    assert [mode_of("a", 'x${sensitive("s")}'), mode_of("b", "x"), mode_of("old", '${sensitive("s")}')] == [
        0o600,
        usual,
        0o640,
    ]


def test_a_failure_leaves_the_old_file(inlay):
    old = inlay.write("out", "old")
    inlay("render", "-", "-pipe", "jinja", "-out", "out", stdin="new {{ missing }}", status=1)
    assert old.read_text() == "old"


def test_redact_hides_only_the_secret_bytes(inlay):
    result = inlay("render", "-", "-pipe", "hcl", "-redact", stdin='a=${sensitive("hunter2")};')
    assert result.out == "a=(sensitive);"


def test_a_tpl_with_go_actions_that_read_nothing_is_refused_unless_the_pipe_is_given(inlay):
    text = "echo $${HOME}\n{{ .Status }}\n"
    inlay.write("a.tpl", text)
    refused = inlay("render", "a.tpl", status=1)
    assert refused.out == "" and "consul-template" in refused.err and "a.tpl:2" in refused.err
    assert inlay("render", "a.tpl", "-pipe", "hcl").out == text.replace("$$", "$")


def test_endings_are_read_from_the_outside_in_whatever_their_case(keyed, locks):
    keyed.write("a.conf.J2.b64.GPG", locks.gpg.encrypt(base64.b64encode(b"{{ 1 + 1 }} x\n")))
    assert keyed("render", "a.conf.J2.b64.GPG").out == "2 x\n"


@pytest.mark.parametrize("first", ["#!jinja\n", "\ufeff#! jinja \r\n"])
def test_a_first_line_chooses_the_pipe_and_is_dropped(inlay, first):
    inlay.write("a.tpl", first + "\n{{ 1 + 1 }} x\n")
    assert inlay("render", "a.tpl").out == "\n2 x\n"


@pytest.mark.parametrize("text", ["#!jinja\n\n{{ missing }}\n", "#!hcl\n\n${missing}\n", "#!yaml\n\na: b: c\n"])
def test_lines_are_counted_with_the_first(inlay, text):
    inlay.write("a", text)
    assert "at a:3:" in inlay("render", "a", status=1).err


@pytest.mark.parametrize("first", ["#!/bin/sh", "#! /usr/bin/env jinja", "#!ipxe", "#!{{ 'sh' | lower }}"])
def test_a_scripts_first_line_is_no_pipe(inlay, first):
    inlay.write("a.j2", first + "\n{{ 1 }}\n")
    assert inlay("render", "a.j2").out == first.replace("{{ 'sh' | lower }}", "sh") + "\n1\n"


def test_a_first_line_inside_an_encrypted_file_is_followed(keyed, locks):
    keyed.write("a.age", locks.age("#!hcl\n${1 + 1}\n"))
    assert keyed("render", "a.age").out == "2\n"


def test_a_wrong_order_is_refused_before_anything_runs(inlay):
    inlay.write("inlay.hcl", 'stage "touch" { command = ["touch", "ran"] }')
    error = inlay("render", "-", "-pipe", "touch | yaml | gpg | jinja", status=1).err
    assert "yaml gives data, but jinja takes text" in error
    assert not (inlay.folder / "ran").exists()


@pytest.mark.parametrize(
    ("pipe", "said"),
    [("jnja", 'did you mean "jinja"'), ("gpg | | jinja", "empty stage"), ("gpg jinja", "join stages with |")],
)
def test_a_mistyped_pipe_says_what_is_wrong(inlay, pipe, said):
    assert said in inlay("render", "-", "-pipe", pipe, status=1).err


def test_binary_passes_through_unchanged(keyed, locks):
    assert keyed("render", "-", stdin=BINARY).stdout == BINARY
    assert keyed("render", "-", "-pipe", "gpg", stdin=locks.gpg.encrypt(BINARY)).stdout == BINARY
    assert keyed("render", "-", "-pipe", "gpg", stdin=locks.armored(BINARY)).stdout == BINARY
    assert keyed("render", "-", "-pipe", "age | base64", stdin=locks.age(base64.encodebytes(BINARY))).stdout == BINARY
    assert keyed("render", "-", "-pipe", "age | to-base64", stdin=locks.age(BINARY)).stdout == base64.b64encode(BINARY)


def test_a_template_that_no_stage_renders_draws_a_warning(inlay):
    inlay.write("a.conf", "{{ x }}")
    assert "-pipe jinja" in inlay("render", "a.conf").err
    assert inlay("render", "a.conf", "-pipe", "raw").err == ""


def test_a_wholly_encrypted_template_and_its_includes_work_as_plain_ones_and_are_secret(keyed, locks):
    keyed.write("a.j2", locks.vault("a={{ x }} {% include 'b.j2' %}"))
    keyed.write("b.j2", locks.age("b={{ x }}"))
    assert keyed("render", "a.j2", "-var", "x=1").out == "a=1 b=1"
    assert keyed("render", "a.j2", "-var", "x=1", "-redact").out.replace("(sensitive)", "") == ""


@pytest.mark.parametrize(
    ("pipe", "plaintext"),
    [
        ("jinja", "\n{{ hunter2 }}"),
        ("jinja", "\n{{ 1 | hunter2 }}"),
        ("hcl", "\n${hunter2}"),
        ("yaml", "\nhunter2: a: b"),
        ("json", "\nhunter2"),
        ("dotenv", "\nhunter2"),
    ],
)
def test_an_error_in_decrypted_text_gives_the_line_and_quotes_nothing(keyed, locks, pipe, plaintext):
    keyed.write("a.age", locks.age(plaintext))
    error = keyed("render", "a.age", "-pipe", f"age | {pipe}", status=1).err
    assert "a.age:2" in error and "hunter2" not in error


def test_an_unknown_stage_in_a_decrypted_first_line_is_not_quoted(keyed, locks):
    assert "hunter2" not in keyed("render", "-", stdin=locks.age("#!jinja|hunter2\n"), status=1).err


def test_ciphertext_is_never_the_result(inlay, locks):
    inlay.write("a.age", locks.age("x"))
    inlay.write("plain.gpg", "not encrypted")
    assert "no key opens" in inlay("render", "a.age", status=1).err
    assert "in the format age" in inlay("render", "a.age", "-pipe", "gpg", status=1).err
    assert "nothing to decrypt" in inlay("render", "plain.gpg", status=1).err


def test_gpg_replaces_each_message_inside_a_text(keyed, locks):
    text = f"{locks.armored('one')}b={locks.armored('two')}"
    assert keyed("render", "-", "-pipe", "gpg", stdin=text).out == "one\nb=two\n"
    assert keyed("render", "-", "-pipe", "gpg", "-redact", stdin=text).out == "(sensitive)\nb=(sensitive)\n"


def test_an_inline_encrypted_value_is_never_run(keyed, locks):
    text = "{{ 1 }}=" + locks.armored("{{ 6 * 7 }}")
    assert keyed("render", "-", "-pipe", "jinja | gpg", stdin=text).out == "1={{ 6 * 7 }}\n"
    refused = keyed("render", "-", "-pipe", "gpg | jinja", stdin=text, status=1)
    assert "would be run as a template" in refused.err and "6 * 7" not in refused.err


def test_a_fetched_value_is_not_run_by_a_later_stage(inlay):
    inlay.write("mock.yml", "consul_key: {a: '{{ 6 * 7 }}'}")
    result = inlay("render", "-", "-pipe", "hcl | jinja", "-mock", "mock.yml", stdin='${consul_key("a")}', status=1)
    assert "would be run as a template" in result.err


@pytest.mark.parametrize("around", ["{{ VALUE }}", "{{ 1 }}{% if VALUE %}{% endif %}", "{{ 1 }} {{ 'VALUE' }}"])
def test_a_fetched_value_is_not_run_inside_a_later_stages_tag(inlay, around):
    inlay.write("mock.yml", "consul_key: {a: '6 * 7'}")
    command = ["render", "-", "-pipe", "hcl | jinja", "-mock", "mock.yml"]
    read = '${consul_key("a")}'
    assert "would be run as a template" in inlay(*command, stdin=around.replace("VALUE", read), status=1).err
    assert inlay(*command, stdin="{{ 1 }}" + read + "{{ 2 }}").out == "16 * 72"


def test_a_pipe_that_ends_in_data_prints_it(keyed, locks):
    text = "n: {{ 1 + 1 }}\nport: '80'\npassword: |\n" + locks.armored("abc", indent=2)
    assert keyed("render", "-", "-pipe", "jinja | yaml | gpg", stdin=text).out == '"n": 2\nport: "80"\npassword: abc\n'
    assert keyed("render", "-", "-pipe", "json", stdin='{"a": [1.5]}').json == {"a": [1.5]}


STAGES = """
stage "upper" { command = ["sh", "-c", "echo >> runs; tr a-z A-Z"] }
stage "fail"  { command = ["sh", "-c", "cat >&2; exit 3"] }
stage "cat"   { command = ["cat"] }
stage "open" {
  command   = ["cat"]
  sensitive = true
}
stage "slow" {
  command = ["sleep", "600"]
  timeout = "50ms"
}
"""


def test_a_users_stage_runs_once_however_many_rounds_follow(keyed, locks):
    keyed.write("inlay.hcl", STAGES)
    keyed.write("S", locks.age("secret"))
    keyed.write("d.yml", "PW: \"{{ decrypt_file('S') }}\"")
    assert keyed("render", "-", "-pipe", "upper | jinja", "-data", "d.yml", stdin="x={{ pw }}").out == "X=secret"
    assert (keyed.folder / "runs").read_text() == "\n"


def test_a_users_stage_gives_a_secret_if_it_got_one_or_says_so(keyed, locks):
    keyed.write("inlay.hcl", STAGES)
    assert keyed("render", "-", "-pipe", "cat", "-redact", stdin=BINARY * 2000).stdout == BINARY * 2000
    assert keyed("render", "-", "-pipe", "age | cat", "-redact", stdin=locks.age("x")).out == "(sensitive)"
    assert keyed("render", "-", "-pipe", "open", "-redact", stdin="x").out == "(sensitive)"


def test_a_failing_stage_is_quoted_unless_it_had_a_secret(keyed, locks):
    keyed.write("inlay.hcl", STAGES)
    error = keyed("render", "-", "-pipe", "fail", stdin="hunter2", status=1).err
    assert "exit status 3" in error and "hunter2" in error
    assert "hunter2" not in keyed("render", "-", "-pipe", "age | fail", stdin=locks.age("hunter2"), status=1).err
    assert "took too long" in keyed("render", "-", "-pipe", "slow", status=1).err


def test_a_stage_cannot_take_the_name_of_one_of_inlays(inlay):
    inlay.write("inlay.hcl", 'stage "gpg" { command = ["cat"] }')
    assert "inlay.hcl:1" in inlay("render", "-", status=1).err


def test_a_missing_variable_of_an_hcl_template_is_placed_and_says_how_to_set_it(inlay):
    inlay.write("a.tftpl", "listen\n${prot}")
    error = inlay("render", "a.tftpl", "-var", "port=1", status=1).err
    assert all(part in error for part in ("a.tftpl:2:3", 'did you mean "port"', "-var"))


def test_out_puts_a_secret_into_a_file_for_everyone_only_with_a_mode(inlay):
    inlay.write("a.tftpl", '${sensitive("hunter2")}')
    out = inlay.write("out", "old")
    out.chmod(0o644)
    (inlay.folder / "link").symlink_to(out)
    for name in ("out", "link"):
        assert "-mode" in inlay("render", "a.tftpl", "-out", name, status=1).err
    assert (out.read_text(), mode_of(out)) == ("old", 0o644)
    inlay("render", "a.tftpl", "-out", "out", "-redact")
    assert (out.read_text(), mode_of(out)) == ("(sensitive)", 0o644)
    for flags in (["-mode", "0640"], []):
        inlay("render", "a.tftpl", "-out", "out", *flags)
        assert (out.read_text(), mode_of(out)) == ("hunter2", 0o640)
    assert "not a mode" in inlay("render", "a.tftpl", "-out", "out", "-mode", "rw", status=1).err
    assert "add -out" in inlay("render", "a.tftpl", "-mode", "0600", status=1).err
