"""The answers in tests/cases/hcl-expressions.jsonl are those of Nomad 1.11.3, and the errors' words are inlay's."""

import json
from decimal import Decimal

import pytest

from support.cli import cases


def typed(value):
    """Python takes true for 1."""
    if isinstance(value, dict):
        return {key: typed(member) for key, member in value.items()}
    if isinstance(value, list):
        return [typed(member) for member in value]
    return (isinstance(value, bool), value)


@pytest.mark.parametrize("case", cases("hcl-expressions", parse_float=Decimal), ids=lambda case: ascii(case["expr"]))
def test_an_expression_means_what_it_means_in_nomad(inlay, case):
    if case.get("error"):
        result = inlay("eval", "-json", case["expr"], status=1)
        assert (result.out, result.summary) == ("", case["error"])
    else:
        assert typed(json.loads(inlay("eval", "-json", case["expr"]).out, parse_float=Decimal)) == typed(case["json"])


@pytest.mark.parametrize(
    "expression",
    [
        '"a$${b}%%{c}$$${d}"',
        '{ "for" = 1, "a b" = [null, 1.5], c = {} }',
        '"\\u0001\\"\\\\\\n"',
        "range(100)",
        "-1 / 0 < 0",
    ],
)
def test_what_eval_prints_reads_back_as_the_same_value(inlay, expression):
    printed = inlay("eval", expression).out
    assert inlay("eval", "-json", "-", stdin=printed).out == inlay("eval", "-json", expression).out


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ('"app:${sensitive("pw")}@db"', "app:(sensitive)@db"),
        ('"<${"a${sensitive(1)}b"}>"', "<a(sensitive)b>"),
        ('"a${sensitive("")}b"', "a(sensitive)b"),
        ('upper("a${sensitive("pw")}")', "(sensitive)"),
        ("sensitive(1) + 1", "(sensitive)"),
        ('sensitive(true) ? "a" : "b"', "(sensitive)"),
        ('true ? "a" : sensitive("pw")', "a"),
        ('true ? sensitive(1) : "b"', "(sensitive)"),
        ('"a%{ if sensitive(false) }b%{ endif }c"', "a(sensitive)c"),
        ('"%{ for x in ["a", sensitive("b")] }${x},%{ endfor }"', "a,(sensitive),"),
        ('{ a = 1, b = sensitive("pw") }', {"a": 1, "b": "(sensitive)"}),
        ('{ a = 1, b = sensitive("pw") }.a', 1),
        ('{ (sensitive("k")) = 1 }', "(sensitive)"),
        ('{ for x in [sensitive("k")] : x => 1 }', "(sensitive)"),
        ('["a", "b"][sensitive(0)]', "(sensitive)"),
        ("[for k, v in sensitive({ a = 1 }) : k]", "(sensitive)"),
        ("[for x in [1, 2] : x if x == sensitive(1)]", "(sensitive)"),
        ("sensitive([{ a = 1 }])[*].a", "(sensitive)"),
        ("max(sensitive([1, 2])...)", "(sensitive)"),
        ('convert([1, sensitive("2")], list(number))', [1, "(sensitive)"]),
        ('convert(["a", sensitive("b")], set(string))', "(sensitive)"),
        ('try(sensitive("x") + 1, 0)', "(sensitive)"),
        ('try([][0], "a", sensitive("b"))', "a"),
        ('can(sensitive("1") + 1)', "(sensitive)"),
        ('can(sensitive("1"))', True),
        ('nonsensitive("a${sensitive("b")}")', "ab"),
    ],
)
def test_exactly_what_depends_on_a_secret_is_hidden(inlay, expression, shown):
    assert inlay("eval", "-json", expression).json == shown


def test_reveal_prints_secrets(inlay):
    assert inlay("eval", "-reveal", '["a${sensitive("b")}"]').out == '["ab"]\n'


@pytest.mark.parametrize(
    "expression",
    [
        "S + 1",
        "-S",
        "!S",
        "S ? 1 : 2",
        "{ a = 1 }[S]",
        "[1][S]",
        "{ (S) = 1 }.other",
        "{ for x in [S, S] : x => 1 }",
        "[for x in [1] : x if S]",
        "convert(S, number)",
        "convert({ (S) = 1 }, tuple([]))",
        "true ? { (S) = 1 } : [1]",
        "try(S + 1)",
    ],
)
def test_an_operator_that_rejects_a_secret_does_not_quote_it(inlay, expression):
    result = inlay("eval", expression.replace("S", "sensitive(var.s)"), "-var", "s=hunter2", status=1)
    assert "hunter" not in result.err
    assert "at <expression>:1:" in result.err


def test_an_error_shows_the_place_the_line_a_suggestion_and_the_next_step(inlay):
    assert inlay("eval", '[\n  "é", uper("a")]', status=1).err == (
        "error: unknown function\n"
        "  at <expression>:2:8\n"
        '   2 |   "é", uper("a")]\n'
        "     |        ^^^^\n"
        '  there is no function named "uper"\n'
        '  did you mean "upper"?\n'
        "  hint: run 'inlay functions' for the list\n"
    )


def test_outside_a_job_an_undefined_name_is_an_error(inlay):
    assert "undefined name" in inlay("eval", '"${attr.kernel.name}"', status=1).err


@pytest.mark.parametrize(
    "expression",
    [
        "[" * 100_000,
        "(" * 100_000,
        "{a=" * 100_000,
        '"${' * 100_000,
        "!" * 100_000 + "true",
        "true ? 1 : " * 100_000 + "1",
        '"' + "%{ if true }" * 100_000 + '"',
        "[1]" + "[*]" * 100_000,
        "1e999999999",
        "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1 if false]]]",
        '[for s in ["aaaaaaaaaaaaaaaa"] : ' + '[for s in ["${s}${s}"] : ' * 40 + "1" + "]" * 41,
    ],
    ids=lambda expression: expression[:24],
)
def test_input_past_a_limit_is_refused_even_under_try(inlay, expression):
    assert "the limit is" in inlay("eval", "-", stdin=f"try({expression}, 1)", status=1).err


def test_a_long_sum_is_not_nesting(inlay):
    assert inlay("eval", "-", stdin=" + ".join(["1"] * 20_000)).out == "20000\n"


def test_a_column_counts_characters_on_a_long_line(inlay):
    assert "at <expression>:2:3006\n" in inlay("eval", '\n["' + "é" * 3000 + '", nothing]', status=1).err
