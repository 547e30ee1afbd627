"""Secrets in templates: their marks, their errors, and when they are fetched."""

import threading

import pytest

from support.fake_server import fake_server

SECRET = "hunter2"


@pytest.fixture(scope="module", autouse=True)
def stored(vault):
    vault.put("secret/jinja", {"pw": SECRET, "next": "secret/jinja-2", "code": "{{ 6 * 7 }}"})
    vault.put("secret/jinja-2", {"pw": "second"})
    vault.put("kv/jinja", {"pw": "old"})


@pytest.fixture
def through(vault):
    """The variables that lead to the real Vault by way of `server`."""
    return lambda server: vault.env | {"VAULT_ADDR": server.address}


MARKED = "pw: \"{{ sensitive('hunter2') }}\"\ndb: {user: app, pw: '{{ pw }}'}\n"


@pytest.mark.parametrize(
    ("template", "shown"),
    [
        ("a={{ pw }};", "a=*;"),
        ("{{ 'a' ~ pw ~ 'b' }} {{ 'a' + pw }} {{ ['a', pw] | join(':') }} {{ '-'.join([pw, 'b']) }}", "a*b a* a:* *-b"),
        ("{{ ('a' ~ pw) | default('x') | string | mandatory }} {{ true | ternary('a' ~ pw, 1) }}", "a* a*"),
        ("{{ pw | upper }} {{ pw | length }} {{ pw[0] }} {{ pw.split('t') | first }} {{ '%s' % pw }}", "* * * * *"),
        ("{{ db }} {{ db | to_json }} {{ db | to_yaml }} {{ db | pprint }} {{ db | urlencode }}", "* * * * *"),
        ("{{ db.user }} {{ db | length }} {{ (db | combine({'a': 1}, recursive=true)).user }}", "app 2 app"),
        ("{% for k, v in db | dictsort %}{{ k }}={{ v }} {% endfor %}", "pw=* user=app "),
        ("{{ [db] | map(attribute='user') | first }} {{ ['a', pw] | map('upper') | join(',') }}", "app A,*"),
        ("{{ ['a', pw] | sort | first }} {{ ['a', 'b'] | select('ne', pw) | first }} {{ {pw: 1} | length }}", "* * *"),
        ("{{ 'a' if pw else 'b' }} {{ pw and 'a' }} {{ pw == 'x' }} {{ ['a', 'b'][pw | length - 7] }}", "* * * *"),
        ("{% if pw == 'hunter2' %}yes{% endif %} {% if pw == 'x' %}yes{% endif %} end", "* * end"),
        ("{% for c in pw %}.{% endfor %} {% for a in [1, 2] if pw %}.{% endfor %}", "* *"),
        ("{% for c in pw %}{{ sensitive(1) }}{{ c }}{% endfor %}", "*"),
        ("{% set a = 1 %}{% if pw == 'x' %}{% set a = 2 %}{% endif %} {{ a }}", "* *"),
        ("{% set l = [] %}{% for c in pw %}{% set _ = l.append(1) %}{% endfor %} {{ l | length }}", "* *"),
        ("{% set n = namespace(a=0) %}{% if pw %}{% set n.a = 1 %}{% endif %} {{ n.a }}", "* *"),
        ("{% set l = ['a'] %}{% set _ = l.append(pw) %}{{ l[0] }} {{ l[1] }}", "a *"),
        ("{% macro m(a) %}<{{ a }}>{% endmacro %}{{ m(pw) }} {% set b %}({{ pw }}){% endset %}{{ b }}", "<*> (*)"),
        ("{{ dict(**{pw: 1}) | first }} {{ '{a}'.format(a=pw) }} {{ (('a: ' ~ pw) | from_yaml).a }}", "* * *"),
        ("{{ nonsensitive(pw | length) }} {{ lookup('password', '/dev/null') }}", "7 *"),
    ],
)
def test_marks_follow_a_secret_and_only_it(render, template, shown):
    assert render(template, MARKED, "-redact").out.replace("(sensitive)", "*") == shown


@pytest.mark.parametrize(
    "template",
    [
        "{{ db[pw] }}",
        "{{ [db] | map(attribute=pw) | list }}",
        "{{ pw | from_json }}",
        "{{ ('[' ~ pw) | from_yaml }}",
        "{{ 'a' | regex_replace('(' ~ pw) }}",
        "{{ pw | human_to_bytes }}",
        "{{ [1] | map(pw) | list }}",
        "{{ [pw] | map('to_datetime') | list }}",
        "{{ pw.split(',') | map('ipmath', 1) | list }}",
        "{{ 'a' | indent(**{pw: 1}) }}",
        "{{ missing | mandatory(pw) }}",
        "{{ undef(pw) }}",
        "{{ lookup('vars', pw) }}",
        "{{ lookup('file', pw) }}",
        "{% include pw %}",
        "{{ {pw: 1}.hunter }}",
    ],
)
def test_an_error_never_quotes_a_secret(render, template):
    error = render(template, MARKED, status=1).err
    assert SECRET not in error
    assert "withheld" in error


@pytest.mark.parametrize(
    "line", ["{{ hunter2 }}", "{{ 1 | hunter2 }}", "{% hunter2 %}", "{{ 1 hunter2 }}", "{{ {}['hunter2'] }}"]
)
def test_an_error_in_a_decrypted_template_gives_its_line_but_not_its_text(secret, render, line):
    secret.make("part.j2", f"password=swordfish\n{line}\n", "age")
    error = render("{% include 'part.j2' %}", "{}", status=1).err
    assert "part.j2:2" in error
    assert "t.j2:1" in error
    assert SECRET not in error
    assert "swordfish" not in error


def test_an_encrypted_include_or_lookup_is_a_secret_template(secret, render):
    secret.make("part.j2", "{% macro m() %}macro{% endmacro %}pw={{ name }}\n", "ansible-vault")
    template = "<{% include 'part.j2' %}> {% from 'part.j2' import m with context %}<{{ m() }}> <{{ lookup('template', 'part.j2') }}>"
    assert render(template, "name: a").out == "<pw=a> <macro> <pw=a\n>"
    assert render(template, "name: a", "-redact").out == "<(sensitive)> <(sensitive)> <(sensitive)>"


def test_an_inline_value_is_opened_on_use_and_never_run(inlay, secret, render):
    data = (
        "db:\n  user: app\n  " + secret.inline("pw", "{{ 6 * 7 }}").replace("\n", "\n  ") + "\nalias: '{{ db.pw }}'\n"
    )
    assert render("{{ alias }}", data).out == "{{ 6 * 7 }}"
    inlay.write("password", "wrong")
    unused = "{{ db.user }} {{ db | length }} {{ (db | combine({})).user }} {{ 1 | default(alias) }}"
    assert render(unused, data).out == "app 2 app 1"
    assert render("{{ alias | default('fallback') }}", data, status=1).out == ""


def test_a_fetched_value_is_never_run(render, vault):
    assert render("{{ a }}", "a: \"{{ vault('secret/jinja', 'code') }}\"", env=vault.env).out == "{{ 6 * 7 }}"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("vault('secret/jinja').pw", SECRET),
        ("vault('secret/jinja', 'pw', version=1)", SECRET),
        ("vault(vault('secret/jinja', 'next'), 'pw')", "second"),
        ("lookup('community.hashi_vault.hashi_vault', 'secret/data/jinja:pw')", SECRET),
        ("lookup('hashi_vault', 'secret=secret/data/jinja auth_method=token').pw", SECRET),
        ("lookup('community.hashi_vault.vault_kv2_get', 'jinja').secret.pw", SECRET),
        ("lookup('community.hashi_vault.vault_kv1_get', 'jinja').secret.pw", "old"),
        ("lookup('community.hashi_vault.vault_read', 'secret/data/jinja').data.data.pw", SECRET),
    ],
)
def test_sources_and_hashi_vault_lookups_give_secrets(render, vault, expression, expected):
    template = f"<{{{{ {expression} }}}}>"
    assert render(template, env=vault.env).out == f"<{expected}>"
    assert render(template, "{}", "-redact", env=vault.env).out == "<(sensitive)>"


FALLBACKS = [
    "{{ vault('secret/none', 'pw') | default('fallback') }}",
    "{{ vault('secret/none').pw | upper | default('fallback') }}",
    "{{ through_a_value | default('fallback') }}",
    "{% set pw = vault('secret/none') %}{{ pw if pw is defined else 'fallback' }}",
    "{{ lookup('hashi_vault', 'secret/none:pw', errors='ignore') or 'fallback' }}",
]
INDIRECT = "through_a_value: \"pw={{ vault('secret/none', 'pw') }}\""


@pytest.mark.parametrize("template", FALLBACKS)
def test_a_default_covers_absence_but_not_a_refusal(render, vault, template):
    assert render(template, INDIRECT, env=vault.env).out == "fallback"
    assert render(template, INDIRECT, env=vault.env | {"VAULT_TOKEN": "refused"}, status=1).out == ""


def test_one_run_names_every_missing_secret(render, vault):
    error = render("{{ vault('secret/no1').a }} {{ 'x' ~ vault('secret/no2', 'a') }}", env=vault.env, status=1).err
    assert "no1" in error
    assert "no2" in error


EACH = "{% for i in range(8) %}BODY{% endfor %}"
READ = "vault('secret/' ~ i, 'k')"
VALUES = "all:\n" + "".join(f"  k{i}: \"{{{{ vault('secret/{i}', 'k') }}}}\"\n" for i in range(8))


@pytest.mark.parametrize(
    "template",
    [
        EACH.replace("BODY", f"{{{{ {READ} | upper | default('x') }}}}"),
        EACH.replace("BODY", f"{{% if {READ} %}}{{% set a = 1 %}}{{{{ lookup('list', a) }}}}{{% endif %}}"),
        "{% macro m() %}x{% endmacro %}" + EACH.replace("BODY", f"{{% for c in {READ} %}}{{{{ m() }}}}{{% endfor %}}"),
        "{% set l = [] %}" + EACH.replace("BODY", f"{{% set _ = l.append({READ}) %}}") + "{{ l }}",
        f"{{% for i in range(8) if {READ} %}}x{{% endfor %}}",
        "{{ all | to_nice_yaml }}",
        "{{ all | to_json }}",
        "{{ all }}",
        "{{ all | xmlattr }}",
        "{{ all | dict2items | items2dict('value', 'key') }}",
        "{{ all | dict2items | rekey_on_member('value', 'overwrite') }}",
        "{{ '" + "".join(f"%(k{i})s" for i in range(8)) + "' % all }}",
        "{{ '" + "".join(f"{{k{i}}}" for i in range(8)) + "'.format(**all) }}",
        "{{ all.values() | sort | join }}",
        "{{ all | dict2items | selectattr('value', 'eq', 'v') | length }}",
        "{% for k, v in all.items() %}{{ k }}={{ v }}{% endfor %}",
    ],
)
def test_independent_secrets_take_one_round(render, vault, through, template):
    together = threading.Barrier(8, timeout=60)

    def answer(request):
        if "/data/" not in request.path:
            return None
        together.wait()
        return 200, {"data": {"data": {"k": "v"}}}

    with fake_server(answer, vault.address) as server:
        assert render(template, VALUES, env=through(server)).out


GUESS = "vault('secret/guess', 'pw')"
KNOWN = "vault('secret/jinja', 'pw')"


@pytest.mark.parametrize(
    "template",
    [
        f"{{{{ {KNOWN} or {GUESS} }}}}",
        f"{{{{ {KNOWN} | default({GUESS}) }}}}",
        f"{{{{ {KNOWN} | ternary('a', {GUESS}) }}}}",
        f"{{% if {KNOWN} %}}a{{% else %}}{{{{ {GUESS} }}}}{{% endif %}}",
        f"{{% set p = 'guess' %}}{{% if {KNOWN} %}}{{% set p = 'jinja' %}}{{% endif %}}{{{{ vault('secret/' ~ p) }}}}",
        f"{{% set l = [] %}}{{% if {KNOWN} %}}{{{{ l.append(1) }}}}{{% endif %}}{{{{ l or {GUESS} }}}}",
        f"{{% set l = [] %}}{{{{ l.extend({KNOWN}) }}}}{{{{ l or {GUESS} }}}}",
        f"{{% set n = namespace(a=0) %}}{{% macro m() %}}{{% set n.a = 1 %}}{{% endmacro %}}"
        f"{{{{ {KNOWN} and m() }}}}{{{{ n.a or {GUESS} }}}}",
        f"{{% set j = joiner() %}}{{% for c in {KNOWN} %}}{{{{ j() }}}}{{% endfor %}}{{{{ j() or {GUESS} }}}}",
    ],
)
def test_nothing_is_fetched_on_a_guess(render, vault, through, template):
    with fake_server(upstream=vault.address) as server:
        render(template, env=through(server))
    assert server.count("jinja") > 0
    assert server.count("guess") == 0


def test_a_random_value_is_the_same_in_every_round(render, vault, through):
    with fake_server(upstream=vault.address) as server:
        template = "{% set n = 1000000000 | random %}{{ vault('secret/r' ~ n) | default(n) }}"
        number = render(template, env=through(server)).out
    assert server.count("/data/") == server.count(f"/data/r{number}") == 1


def test_refs_lists_the_reads_of_every_branch(inlay):
    inlay.write(
        "t.j2", f"{{% if {KNOWN} %}}{{{{ vault('secret/a') }}}}{{% else %}}{{{{ vault('secret/b') }}}}{{% endif %}}"
    )
    listing = inlay("refs", "t.j2").out
    assert all(path in listing for path in ("secret/jinja", "secret/a", "secret/b"))


def test_refs_ends_on_a_macro_that_walks_a_secret(inlay):
    walk = (
        "{% macro walk(d) %}{% if d is mapping %}{% for k in d %}{{ walk(d[k]) }}{% endfor %}{% endif %}{% endmacro %}"
    )
    inlay.write("t.j2", walk + "{{ walk(vault('secret/a')) }}")
    assert "secret/a" in inlay("refs", "t.j2").out


def test_the_names_of_sources_are_free_for_variables(render, vault):
    template = "{{ command | default('none') }} {{ decrypt is defined }} {{ vault(vault.path, 'pw') }}"
    assert render(template, "vault: {path: secret/jinja}", env=vault.env).out == f"none False {SECRET}"


@pytest.mark.parametrize("jump", ["break", "continue"])
def test_a_secret_that_cuts_a_loop_short_marks_what_the_loop_does(render, jump):
    template = (
        "{% set n = namespace(turns=0) %}{% for i in range(9) %}"
        f"{{% if i >= sensitive(7) %}}{{% {jump} %}}{{% endif %}}"
        "{{ i }}{% set n.turns = i + 1 %}{% endfor %} {{ n.turns }} end"
    )
    assert render(template, "{}", "-pipe", "salt-jinja").out == "0123456 7 end"
    assert render(template, "{}", "-pipe", "salt-jinja", "-redact").out == "(sensitive) (sensitive) end"
