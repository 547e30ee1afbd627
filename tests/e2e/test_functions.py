"""Nomad's functions. The answers in tests/cases/functions.jsonl are those of Nomad 1.11.3, and the errors' words
are inlay's."""

import base64
import ctypes
import ctypes.util
import json
import re
import subprocess
from decimal import Decimal

import pytest

from support.cli import cases
from support.programs import program

CASES = cases("functions", parse_float=Decimal)
FILES = {
    "conf/a.txt": "a\n",
    "conf/b.txt": "b\r\n",
    "conf/c.json": "{}",
    "conf/.g.txt": "g",
    "conf/.hid/f.txt": "f",
    "conf/sub/d.txt": "d",
    "conf/sub/deep/e.txt": "e",
    "conf/raw.bin": b"\xff\x00",
    "conf/bom.yaml": "\ufeffa: 1\n",
    "conf/nfd": "e\u0301",
    "home/h": "h",
}
NOMADS_FUNCTIONS = """
    abs abspath base64decode base64encode basename bcrypt can ceil chomp chunklist cidrhost cidrnetmask cidrsubnet
    cidrsubnets coalesce coalescelist compact concat contains convert csvdecode dirname distinct element file filebase64
    fileexists fileset flatten floor format formatdate formatlist indent index join jsondecode jsonencode keys length log
    lookup lower max md5 merge min parseint pathexpand pow range regex_replace replace reverse rsadecrypt
    setintersection setproduct setunion sha1 sha256 sha512 signum slice sort split strlen strrev substr timeadd title
    trim trimprefix trimspace trimsuffix try upper urlencode uuidv4 uuidv5 values yamldecode yamlencode zipmap
"""


@pytest.fixture
def files(inlay):
    for name, content in FILES.items():
        inlay.write(name, content)
    (inlay.folder / "conf/link").symlink_to("sub")
    (inlay.folder / "conf/alias.txt").symlink_to("a.txt")


def outcome(expression):
    """An expression for `[value]` as JSON, or for "error"."""
    return f'try(jsonencode([{expression}]), "error")'


def disagreements(outcomes):
    """Compares by `repr`, since Python takes true for 1."""
    found = {}
    for case, text in zip(CASES, outcomes, strict=True):
        expected = "error" if case.get("error") else [case["json"]]
        actual = text if text == "error" else json.loads(text, parse_float=Decimal)
        if repr(actual) != repr(expected):
            found[case["expr"]] = {"recorded": expected, "now": actual}
    return found


def nomads_values(inlay, expressions):
    meta = "".join(f"k{i} = {expression}\n" for i, expression in enumerate(expressions))
    output = subprocess.run(
        [program("nomad"), "job", "run", "-output", "-"],
        input=f'job "j" {{\nmeta {{\n{meta}}}\n}}\n'.encode(),
        stdout=subprocess.PIPE,
        cwd=inlay.folder,
        env=inlay.environment(),
        check=True,
    ).stdout
    values = json.loads(output)["Job"]["Meta"]
    return [values[f"k{i}"] for i in range(len(expressions))]


def value(inlay, expression):
    return inlay("eval", "-json", "-", stdin=expression).json


@pytest.mark.usefixtures("files")
def test_every_case_gives_nomads_answer(inlay):
    assert disagreements(value(inlay, "[" + ",\n".join(outcome(case["expr"]) for case in CASES) + "]")) == {}


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("case", [case for case in CASES if "error" in case], ids=lambda case: ascii(case["expr"]))
def test_what_nomad_refuses_is_refused_for_its_reason(inlay, case):
    assert inlay("eval", "-json", case["expr"], status=1).summary == case["error"]


@pytest.mark.usefixtures("files")
def test_nomad_gives_the_recorded_answers(inlay):
    assert disagreements(nomads_values(inlay, [outcome(case["expr"]) for case in CASES])) == {}


def test_the_table_has_all_of_nomads_functions(inlay):
    wanted = set(NOMADS_FUNCTIONS.split())
    assert len(wanted) == 83
    assert wanted - {row["name"] for row in inlay("functions", "-json").json["functions"]} == set()


def test_every_example_gives_its_stated_result(inlay):
    stated = {
        row["example"]: row["example_result"]
        for row in inlay("functions", "-json").json["functions"]
        if row["example_result"]
    }
    assert len(stated) > 70
    assert {example: inlay("eval", example).out.removesuffix("\n") for example in stated} == stated


def test_the_list_names_every_function(inlay):
    assert {row["name"] for row in inlay("functions", "-json").json["functions"]} <= set(inlay("functions").out.split())


def test_one_functions_help_has_its_signature_and_an_example(inlay):
    page = inlay("functions", "trimprefix").out
    assert page.startswith("trimprefix(text: string, prefix: string) -> string\n")
    assert 'trimprefix("v1.2", "v")  # "1.2"' in page


def test_a_mistyped_name_gets_a_suggestion(inlay):
    assert "cidrsubnet" in inlay("functions", "cidrsubnt", status=1).err


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ('length("abc")', "use strlen(x) for a string"),
        ('index(["a"], "a")', "it does not search"),
        ('format("50% off")', "write `%%` for a percent sign"),
        ('format("%s %d", "a", 1.5)', "<expression>:1:22"),
        ('cidrsubnet("10.0.0.0/16", 24, 1)', "8 makes a /24 of a /16"),
        ('cidrhost("10.0.0.0/24", 256)', "10.0.0.0/24 has 256 addresses"),
        ('timeadd("2024-01-01T00:00:00Z", "1d")', "a day is 24h"),
        ('yamldecode("é: 1\\nb: [é, }")', "line 2, column 8"),
        ('yamldecode("a:\\n\\tb: 1")', "indent with spaces"),
        ('jsondecode("[1,\\n]")', "line 2, column 1"),
        ('jsondecode("12\\u0000\\u0000")', "line 1, column 3"),
        ('csvdecode("a,b\\n1,2\\n3")', "line 3, column 1"),
        ('regex_replace("a", "(?=a)", "")', "no look-around"),
        ('file("absent.txt")', "absent.txt"),
    ],
)
def test_an_error_says_what_is_wrong_and_where(inlay, expression, words):
    assert words in inlay("eval", expression, status=1).err


MEGABYTE = 'format("%1000000s", "")'
LAUGHS = "a0: &a0 [x]\\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 10}]\\n" for i in range(1, 12))


@pytest.mark.parametrize(
    "expression",
    [
        'format("%99999999999999999999d", 1)',
        'format("%.2000000f", 1)',
        f'formatlist("%s%d", {MEGABYTE}, range(1000))',
        'indent(9000000000000000000, "\\n\\n\\n")',
        f"join({MEGABYTE}, range(1000))",
        f'replace({MEGABYTE}, " ", {MEGABYTE})',
        f'replace({MEGABYTE}, "", {MEGABYTE})',
        f'regex_replace({MEGABYTE}, " ", {MEGABYTE})',
        f'split("", replace({MEGABYTE}, " ", "12345"))',
        "setproduct(range(1000), range(1000), range(1000))",
        f'yamldecode("{LAUGHS}")',
        f'yamldecode(replace({MEGABYTE}, " ", "["))',
        f'jsondecode(replace({MEGABYTE}, " ", "["))',
        f'fileset(".", "{"{a,b}" * 30}")',
    ],
    ids=lambda expression: expression[:40],
)
def test_work_past_a_limit_is_refused_and_try_does_not_hide_it(inlay, expression):
    assert "the limit is" in inlay("eval", f"try({expression}, 0)", status=1).err


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('csvdecode("\\ufeffa\\r\\n1\\r\\n")', [{"a": "1"}]),
        ('jsondecode("\\ufeff1")', 1),
        ('yamldecode("%YAML 1.2\\n---\\n[&k a, {*k : 1}]")', ["a", {"a": 1}]),
        ('cidrsubnets("0.0.0.0/0", 1, 1)', ["0.0.0.0/1", "128.0.0.0/1"]),
        ('cidrhost("::ffff:10.0.0.0/120", 5)', "::ffff:a00:5"),
        ('can(cidrsubnet("10.0.0.0/16", 8, -1))', False),
    ],
)
def test_the_stated_differences_from_nomad_hold(inlay, expression, expected):
    assert value(inlay, expression) == expected


@pytest.mark.parametrize("catcher", ['try({}, "x")', "can({})"])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('vualt("a")', 'did you mean "vault"'),
        ('bcrypt("a", 25)', "at most 18"),
        ('bcrypt("a\\u0000b", 4)', "no NUL"),
        ("vault()", "wrong number of arguments"),
        ('vault("secret/a", "b", { versoin = 1 })', "version"),
        ('nomad_var("no.dot")', "not the path"),
        ('command(["true"])', "-allow-command"),
    ],
)
def test_a_mistake_or_a_limit_of_ours_is_never_caught(inlay, catcher, call, message):
    assert message in inlay("eval", catcher.format(call), status=1).err


def test_an_unknown_function_in_the_arm_not_taken_passes_as_in_nomad(inlay):
    assert value(inlay, 'true ? "a" : vualt("b")') == "a"


def test_fileset_ends_at_a_link_to_an_enclosing_folder(inlay):
    inlay.write("[tree]/sub/a", "")
    (inlay.folder / "[tree]/sub/up").symlink_to("..")
    (inlay.folder / "[tree]/broken").symlink_to("nowhere")
    assert value(inlay, 'fileset("[tree]", "**")') == ["sub/a"]


def test_uuidv4_gives_a_new_valid_uuid_in_each_run(inlay):
    first, second = (value(inlay, "uuidv4()") for _ in range(2))
    assert re.fullmatch(r"[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}", first)
    assert first != second


def test_a_random_value_stays_the_same_through_the_rounds_of_a_run(inlay):
    inlay.write("mock.yaml", 'consul_key: {"*": found}')
    assert inlay("eval", "-mock", "mock.yaml", 'consul_key("${uuidv4()}/${sha1(bcrypt("a", 4))}")').out == '"found"\n'


def test_the_system_verifies_a_bcrypt_hash(inlay):
    crypt = ctypes.CDLL(ctypes.util.find_library("crypt")).crypt
    crypt.restype = ctypes.c_char_p
    first, second = (text.encode() for text in value(inlay, '[for p in ["pä", "other"] : bcrypt(p, 4)]'))
    assert crypt("pä".encode(), first) == first
    assert crypt(b"other", second) == second
    assert crypt(b"other", first) != first


@pytest.fixture
def openssl(inlay):
    def run(*arguments, stdin=b""):
        return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, cwd=inlay.folder, check=True)

    return run


@pytest.fixture
def ciphertext(openssl):
    openssl("genrsa", "-traditional", "-out", "key.pem", "2048")
    return base64.b64encode(openssl("pkeyutl", "-encrypt", "-inkey", "key.pem", stdin=b"hunter2").stdout).decode()


def test_rsadecrypt_opens_what_openssl_encrypted_as_nomad_does(inlay, openssl, ciphertext):
    expression = f'rsadecrypt("{ciphertext}", file("key.pem"))'
    assert [value(inlay, expression)] == nomads_values(inlay, [expression]) == ["hunter2"]
    openssl("pkey", "-in", "key.pem", "-out", "pkcs8.pem")
    assert value(inlay, f'rsadecrypt("{ciphertext}", file("pkcs8.pem"))') == "hunter2"


def test_rsadecrypt_refuses_a_wrong_key_and_a_locked_one(inlay, openssl, ciphertext):
    openssl("genrsa", "-out", "other.pem", "2048")
    openssl("pkey", "-in", "key.pem", "-aes128", "-passout", "pass:word", "-out", "locked.pem")
    assert "does not decrypt" in inlay("eval", f'rsadecrypt("{ciphertext}", file("other.pem"))', status=1).err
    assert "no passphrase" in inlay("eval", f'rsadecrypt("{ciphertext}", file("locked.pem"))', status=1).err
