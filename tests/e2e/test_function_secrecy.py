"""Walks the whole function table with secrets of many shapes, right and wrong, in each position."""

import json
import re

import pytest

# The secrets come from a variable file, since an error shows the line of the expression.
WORD, NUMBER = "qzjxkvwq", 7391
TWIN_WORD, TWIN_NUMBER = "vkwzqjxj", 8462
FRAGMENTS = {WORD[i : i + 3] for i in range(len(WORD) - 2)} | {str(NUMBER)[:3], str(NUMBER)[1:]}

TEXTS = [
    "WORD",
    "NUMBER",
    "%WORD %[NUMBER]d 'WORD",
    "(WORD[\\WORD{",
    '{"WORD": [NUMBER, WORD',
    '{"WORD": [NUMBER, "WORD"]}',
    "WORD: !WORD *WORD\n\tWORD",
    "WORD,WORD\nWORD",
    "~WORD/WORD",
]
SHAPES = [
    *(f"sensitive(var.texts[{i}])" for i in range(len(TEXTS))),
    '"public-${sensitive(var.word)}"',
    "sensitive(var.number)",
    "sensitive(-var.number - 0.5)",
    "sensitive(null)",
    "[sensitive(var.word), sensitive(var.number)]",
    "sensitive([var.word, null, [var.number]])",
    "[{ key = sensitive(var.word) }, 1]",
    "sensitive({ (var.word) = [var.number], other = var.word })",
    "{ version = sensitive(var.word), min = sensitive(-var.number), cluster = sensitive(var.word) }",
    "convert({ key = sensitive(var.number) }, map(number))",
    "convert([sensitive(var.word)], set(string))",
]


def write_secrets(inlay, name, word, number):
    texts = [text.replace("WORD", word).replace("NUMBER", str(number)) for text in TEXTS]
    inlay.write(name, json.dumps({"word": word, "number": number, "texts": texts, "encrypted_password": "public"}))


def example_arguments(row):
    """The arguments of the function's own call in its example."""
    example = row["example"]
    start = re.search(rf"\b{row['name']}\(", example).end()
    arguments, depth = [""], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|.', example[start:]):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if token == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token
    return [argument.strip() for argument in arguments if argument]


def calls(row):
    arguments = example_arguments(row)
    has_optional = re.search(r"(\?|\.\.\.):", row["signature"]) is not None
    for position in range(len(arguments) + has_optional):
        right_shape = [f"sensitive({argument})" for argument in arguments[position : position + 1]]
        for shape in SHAPES + right_shape:
            yield f"{row['name']}({', '.join([*arguments[:position], shape, *arguments[position + 1 :]])})"
    yield f"{row['name']}({', '.join([SHAPES[0]] * max(len(arguments), 1))})"


def evaluate(inlay, call, secrets="secrets.json"):
    result = inlay("eval", "-mock", "mock.yaml", "-var-file", secrets, call, status=None)
    assert result.status in (0, 1), call
    return result


def leaks(inlay, call, result):
    shown = (result.out + result.err).replace(str(inlay.folder), "").lower()
    if any(fragment in shown for fragment in FRAGMENTS):
        return True
    # A digest or a count quotes nothing, but it differs for another secret.
    return result.status == 0 and evaluate(inlay, call, "twins.json").out != result.out


@pytest.fixture
def secrets(inlay):
    write_secrets(inlay, "secrets.json", WORD, NUMBER)
    write_secrets(inlay, "twins.json", TWIN_WORD, TWIN_NUMBER)
    inlay.write("mock.yaml", "version: 1")
    for name in ("conf/app.yaml", "logo.png", "password.bin", "key.pem"):
        inlay.write(name, "public")


@pytest.mark.usefixtures("secrets")
@pytest.mark.parametrize("initials", ["ab", "c", "defgh", "ijklm", "nopqr", "s", "tuvwxyz"])
def test_no_error_or_result_shows_any_part_of_a_secret(inlay, initials):
    table = inlay("functions", "-json").json["functions"]
    rows = [row for row in table if row["name"][0] in initials and row["name"] != "nonsensitive"]
    assert rows
    for row in rows:
        results = {call: evaluate(inlay, call) for call in calls(row)}
        assert {call: result for call, result in results.items() if leaks(inlay, call, result)} == {}
        if row["example_result"]:
            assert any(result.status == 0 for result in results.values()), f"no call of {row['name']} got through"


@pytest.mark.usefixtures("secrets")
@pytest.mark.parametrize("call", ["nonsensitive(sensitive(var.word))", "md5(var.word)", "parseint(var.word, 10)"])
def test_the_walk_notices_a_value_that_is_not_hidden(inlay, call):
    assert leaks(inlay, call, evaluate(inlay, call))


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ('concat(["a"], [sensitive("s")])', ["a", "(sensitive)"]),
        ('flatten([["a"], [[sensitive("s")]]])', ["a", "(sensitive)"]),
        ('slice(["a", sensitive("s"), "b"], 0, 2)', ["a", "(sensitive)"]),
        ('chunklist(["a", sensitive("s")], 1)', [["a"], ["(sensitive)"]]),
        ('element(["a", sensitive("s")], 0)', "a"),
        ('length(["a", sensitive("s")])', 2),
        ('merge({ a = 1 }, { b = sensitive("s") })', {"a": 1, "b": "(sensitive)"}),
        ('zipmap(["a", "b"], [1, sensitive("s")])', {"a": 1, "b": "(sensitive)"}),
        ('lookup({ a = 1, b = sensitive("s") }, "a", 0)', 1),
        ('keys({ a = sensitive("s") })', ["a"]),
        ('values({ a = 1, b = sensitive("s") })', [1, "(sensitive)"]),
    ],
)
def test_moving_elements_leaves_the_public_ones_public(inlay, expression, shown):
    assert inlay("eval", "-json", expression).json == shown


@pytest.mark.parametrize(
    "expression",
    [
        'zipmap([sensitive("s")], [1])',
        "length(flatten([1, [sensitive([])]]))",
        "length(concat([1], sensitive([])))",
        'element(["a", "b"], sensitive(1))',
        'lookup({ a = 1 }, sensitive("a"), 0)',
        'length(compact(["a", sensitive("")]))',
        'length(distinct(["a", sensitive("a")]))',
        'sort(["a", sensitive("b")])[0]',
        "coalescelist(sensitive([]), [1])",
    ],
)
def test_a_shape_or_a_choice_that_depends_on_a_secret_is_secret(inlay, expression):
    assert inlay("eval", "-json", expression).json == "(sensitive)"
