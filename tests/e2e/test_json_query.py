"""The filter json_query, against Python's jmespath, which Ansible calls."""

import json
import random

import jmespath

SUBJECT = {
    "a": [{"b": 1, "c": "x", "t": ["p", "q"]}, {"b": 2.5, "c": "é", "t": []}, {"b": -3, "c": "", "n": None}],
    "d": {"e": True, "f": {"b": [1, [2, [3]]]}, "with space": 0},
    "l": [3, 1, 2],
    "s": "text",
}
QUERIES = """
a[?b > `0` && c != ''].{name: c, first: t[0]}
a[?contains(t || `[]`, 'p')].c | [0]
a[*].t[] | sort(@) | join(', ', @)
d.*.b[][] | [::-1]
d."with space"
sort_by(a, &b)[].b
[max_by(a, &b).c, min_by(a, &c).b, max(l), min(a[].c), sum(l), avg(l), abs(`-1.5`), ceil(`1.2`), floor(`-1.2`)]
[keys(d), values(d.f), length(s), length(d), reverse(s), reverse(l), type(d.e), type(nope), not_null(nope, s)]
[to_string(a[1]), to_number('1e2'), to_number('7'), to_number(s), to_array(s), starts_with(s, 'te'), ends_with(s, 'e')]
merge(d.f, {x: l[-1]}, `{"b": 1}`)
map(&n, a)
[l[1:], l[:-1], l[5:0:-2], l[9], !l, !a[2].c, `1` == `1.0`, `true` == `1`, s < 'u', 'it\\'s']
""".strip().splitlines()
STARTS = ["a", "d", "l", "s", "@", "*", "nope", "d.f.b", "`[1, null]`", "(a || l)", "!s", "[l, s]", "{k: a, m: d}"]
STEPS = [
    ".b",
    ".t",
    ".f",
    ".*",
    "[*]",
    "[]",
    "[0]",
    "[-1]",
    "[1:]",
    "[::-1]",
    "[?b]",
    "[?@ > `1`]",
    ".[b, c]",
    ".{k: b}",
]
JOINS = [" | [0]", " || s", " && l", " == l", " | @", " | [*]", ".to_string(@)", ".type(@)"]
MALFORMED = ["", "a.", "a[", "a[0", "[?]", "a b", "nope(a)", "length()", "length(`1`)", "{a}", "'x", "a.1"]


def has_an_answer(query):
    try:
        jmespath.search(query, SUBJECT)
    except TypeError:
        return False
    return True


def test_queries_give_what_jmespath_gives(inlay):
    chance = random.Random(1)
    made = [chance.choice(STARTS) + "".join(chance.choices(STEPS * 2 + JOINS, k=n % 5)) for n in range(1500)]
    queries = QUERIES + [query for query in made if has_an_answer(query)]
    assert len(queries) > 1400
    inlay.write("data.json", json.dumps({"subject": SUBJECT, "queries": queries}))
    inlay.write("t.j2", "{% for query in queries %}{{ subject | json_query(query) | to_json }}\n{% endfor %}")
    for query, ours in zip(queries, inlay("render", "t.j2", "-data", "data.json").out.splitlines(), strict=True):
        assert ours == json.dumps(jmespath.search(query, SUBJECT)), query


def test_a_malformed_query_is_an_error(inlay):
    inlay.write("t.j2", "{{ {'a': [1], 'l': [1]} | community.general.json_query(query) | default(1) }}")
    for query in MALFORMED:
        assert "JMESPath" in inlay("render", "t.j2", "-var", f"query={query}", status=1).summary, query
