"""Bad templates and data: where the fault is, what led there, and the limits."""

import pytest


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("a\n{{ prot }}", ["t.j2:2:4", "`prot` is not set", "port"]),
        ("a\r\nb\r\n{{ nope }}", ["t.j2:3:4"]),
        ("#jinja2: trim_blocks: False\n{{ nope }}", ["t.j2:2:4"]),
        ("{{ db.hots }}", ["t.j2:1:4", "has no 'hots'", "host"]),
        ("{{ ansible_distribution }}", ["gathers no facts"]),
        ("{{ port | to_jsno }}", ["t.j2:1:11", "unknown filter", "to_json"]),
        ("{{ port is numbr }}", ["unknown test", "number"]),
        ("{{ lookup('dig', 'a') }}", ["unknown lookup", "`dig`"]),
        ("{{ db | json }}", ["salt-jinja"]),
        ("{{ 'a' | indent(widht=2) }}", ["takes no `widht`", "width"]),
        ("{{ 'YQBi' | b64decode('utf-16-le') }}", ["not UTF-16"]),
        ("{{ 'PdhhAA==' | b64decode('utf-16-le') }}", ["not UTF-16"]),
        ("{{ 'AN4=' | b64decode('utf-16-le') }}", ["not UTF-16"]),
        ("{{ 'a' + port }}", ["str + int"]),
        ("{% do db.clear() %}", ["jinja2_extensions"]),
        ("\n{% for a in [] %}", ["t.j2:2:4", "`endfor` is missing"]),
        ("{% if a %}{% endfor %}", ["the open block ends with `endif`"]),
        ("{{ .Name }}", ["{% raw %}"]),
        ("${#list[@]}", ["{% raw %}"]),
        ("{% include 'gone.j2' %}", ["t.j2:1:12", "gone.j2 is not in"]),
        ("{{ port }}".encode("utf-16"), ["t.j2", "UTF-16"]),
        ("{{ namespace }}", ["set a variable of this name"]),
        ("{{ token }}", ["vars.yml:3", "ask the admin"]),
    ],
)
def test_an_error_says_what_and_where(render, template, expected):
    result = render(template, "port: 1\ndb: {host: a}\ntoken: \"{{ undef('ask the admin') }}\"\n", status=1)
    assert result.out == ""
    for part in expected:
        assert part in result.err


def test_an_error_gives_the_chain_of_variables_and_includes(inlay, render):
    inlay.write("part.j2", "\n{{ url }}")
    error = render("{% include 'part.j2' %}", 'url: "http://{{ host }}"\nhost: "{{ name }}.example"\n', status=1).err
    steps = [
        "vars.yml:2:11",
        "`host`, which is used at vars.yml:1:17",
        "`url`, which is used at",
        "part.j2:2:4",
        "included at t.j2:1:4",
    ]
    positions = [error.index(step) for step in steps]
    assert positions == sorted(positions)


def test_a_cycle_names_its_variables(render):
    error = render("{{ a }}", 'a: "{{ b }}"\nb: "{{ c }}"\nc: "{{ a }}"\n', status=1).err
    assert "depends on itself" in error
    assert all(f"in the value of `{name}`" in error for name in "abc")


def test_a_value_that_starts_with_braces_is_told_to_use_quotes(render):
    error = render("", "a: 1\nb: {{ a }}\n", status=1).err
    assert "vars.yml:2" in error
    assert "needs quotes" in error


def doubling(start, step, turns=200):
    return f"{{% set n = namespace(v={start}) %}}{{% for _ in range({turns}) %}}{{% set n.v = {step} %}}{{% endfor %}}"


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "256 levels"),
        (
            "{% macro m() %}" + "{% if 1 %}" * 99 + "{{ m() }}" + "{% endif %}" * 99 + "{% endmacro %}{{ m() }}",
            "levels",
        ),
        ("{% include 't.j2' %}", "256 levels"),
        ("{% extends 't.j2' %}", "256 levels"),
        ("{{ lookup('template', 't.j2', errors='ignore') }}", "256 levels"),
        ("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}", "256 levels"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "256 levels"),
        ("{% if 1 %}" * 5000, "256 levels"),
        ("{{ 1" + " | string" * 5000 + " }}", "levels"),
        ("{% set l = [] %}{% set _ = l.append(l) %}{{ l | to_json }}", "holds itself"),
        (doubling("[]", "[n.v]", 100000) + "{{ n.v }}", "levels"),
        ("{{ range(10 ** 12) | length }}", "too large"),
        ("{{ [1] * 10 ** 12 }}", "too large"),
        ("{{ range(99) | permutations(50) | length }}", "too large"),
        ("{{ 'a' * 10 ** 12 }}", "too long"),
        ("{{ '%999999999999d' % 1 }}", "too long"),
        ("{{ 'a' | indent(10 ** 12, true) }}", "too long"),
        (doubling("'a'", "n.v ~ n.v"), "too long"),
        (doubling("[1]", "n.v + n.v"), "too large"),
        ("{{ 9 ** (9 ** 9) }}", "4300 digits"),
        ("{{ ('a' * 50 ~ 'c') is match('(a|aa)+$') }}", "too much work"),
    ],
    ids=lambda value: value[:40],
)
def test_endless_work_meets_a_stated_limit(render, template, limit):
    assert limit in render(template, status=1).err.replace(",", "")


def test_a_yaml_alias_bomb_meets_a_limit(render):
    lines = ["a0: &a0 [x, x]"] + [f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 60)]
    assert "limit" in render("", "\n".join(lines), status=1).err


def test_a_long_chain_of_variables_works(render):
    data = "v0: end\n" + "".join(f'v{n}: "{{{{ v{n - 1} | trim }}}}"\n' for n in range(1, 250))
    assert render("{{ v249 }}", data).out == "end"


def test_a_variable_used_by_many_others_is_computed_once(render):
    data = "v0: 1\n" + "".join(f'v{n}: "{{{{ v{n - 1} + v{n - 1} }}}}"\n' for n in range(1, 100))
    assert render("{{ v99 }}", data).out == str(2**99)


@pytest.mark.parametrize("call", ["upper('a')", "join(',', ['a'])", "jsonencode([1])", "format('%s', 'a')"])
def test_a_function_of_hcl_is_no_name_in_a_template(inlay, call):
    inlay.write("t.j2", f"{{{{ {call} }}}}")
    assert f"`{call.partition('(')[0]}` is undefined" in inlay("render", "t.j2", status=1).err
