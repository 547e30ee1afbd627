"""Salt's dialect."""

import re

import pytest

PILLAR = """
app: {port: 8080, mode: 0644, day: 2024-03-09, users: [{ada: {shell: zsh}}, bob], raw: "{{ text }}"}
lookup: {service: custom}
"""
GRAINS = "os_family: RedHat\nos: Rocky\nroles: [db, web]\nport: 1\n"


@pytest.fixture
def salt(inlay):
    inlay.write("pillar/top.sls", "base:\n  '*': [app]\n")
    inlay.write("pillar/app.sls", "#!yaml\n" + PILLAR)
    inlay.write("grains.yml", GRAINS)

    def call(template, **options):
        inlay.write("t.j2", template)
        return inlay("render", "t.j2", "-pillar", "pillar", "-host", "web1", "-grains", "grains.yml", **options)

    return call


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{% if true %}\na\n{% endif %}\n", "\na\n\n"),
        ("a\r\n{{ 1 }}\r\n", "a\r\n1\r\n"),
        ("{{ none }} {{ (1, 2) }} {{ 42 }}\n", "None (1, 2) 42\n"),
        ("{% set l = [] %}{% do l.append(1) %}{{ l }}", "[1]"),
        (
            "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}{{ i }}{% endfor %}",
            "024",
        ),
        ("{{ salt['grains.filter_by']({3: odict([('a', 1)])}, default=3).a }}", "1"),
        ("{% macro m() %}{{ 1 }}{% endmacro %}{{ m() is string }}", "True"),
        ("{{ missing is string }} {{ missing | default(1) }} {{ ('a' if false) | default('b') }}", "False 1 b"),
        ("{% autoescape true %}{{ '<' }}{{ '<' | safe }}{% endautoescape %}{{ '<' }}", "&lt;<<"),
        ("{{ pillar.app.mode }} {{ pillar.app.day is string }} {{ pillar.app.raw }}", "644 True {{ text }}"),
        ("{{ salt['pillar.get']('app:users:ada:shell') }} {{ salt.pillar.get('app:users:1') }}", "zsh bob"),
        ("[{{ salt['pillar.get']('app:nope') }}] {{ salt['pillar.get']('app/nope', 1, delimiter='/') }}", "[] 1"),
        (
            "{{ salt['pillar.get']('lookup', {'pkg': 'p', 'service': 's'}, merge=True) }}",
            "{'pkg': 'p', 'service': 'custom'}",
        ),
        ("{{ grains.os }} {{ salt['grains.get']('roles:0') }} {{ grains.get('nope', 2) }}", "Rocky db 2"),
        (
            "{{ salt['config.get']('port') }} {{ salt['config.get']('app:port') }} {{ salt['config.get']('no', 3) }}",
            "1 8080 3",
        ),
        ("{{ salt['grains.filter_by']({'Debian': 1, 'Red*': 2}) }}", "2"),
        ("{{ salt['grains.filter_by']({'web': 1, 'default': 2}, grain='roles') }}", "1"),
        ("{{ salt['grains.filter_by']({'Arch': 1}) }} {{ salt['grains.filter_by']({'x': 2}, default='x') }}", "None 2"),
        (
            "{{ salt['grains.filter_by']({'all': {'a': 1, 'b': 1}, 'RedHat': {'b': 2}}, merge=pillar.lookup, base='all') }}",
            "{'a': 1, 'b': 2, 'service': 'custom'}",
        ),
        ("{{ {'b': [1, none], 'a': 'é'} | json }}", '{"a": "\\u00e9", "b": [1, null]}'),
        (
            "{{ {'b': [1], 'a': 'yes'} | yaml }}|{{ {'b': [1]} | yaml(False) }}|{{ 'a' | yaml }}",
            "{a: 'yes', b: [1]}|b:\n- 1|a",
        ),
        (
            "{{ 'a\"b' | yaml_dquote }} {{ \"a'b\" | yaml_squote }} {{ 1 | yaml_encode }} {{ 'a' | yaml_encode }}",
            '"a\\"b" \'a\'\'b\' 1 "a"',
        ),
        (
            "{% load_yaml as d %}a: [{{ 1 + 1 }}]{% endload %}{% load_json as j %}[1]{% endload %}{{ d.a + j }}",
            "[2, 1]",
        ),
        ("{{ {'a': {'b': 1}} | traverse('a:b') }} {{ {} | traverse('a:b', 2) }} {{ 'Yes' | to_bool }}", "1 2 True"),
        (
            "{{ 'ab' | regex_search('(b)') }} {{ 'ab' | regex_match('(b)') }} {{ ['a', 'A', 'a'] | unique }}",
            "('b',) None ['a', 'A']",
        ),
        (
            "{{ 'a' | base64_encode | base64_decode }} {{ '2024-03-09' | strftime('%d') }} {{ 1 | sequence }}",
            "a 09 [1]",
        ),
    ],
)
def test_a_template_follows_salts_rules(salt, template, expected):
    assert salt(template).out == expected


def test_a_map_file_imports_defaults_and_sees_the_pillar_without_context(inlay, salt):
    inlay.write("app/defaults.yaml", "port: {{ 79 + 1 }}\nservice: app\n")
    inlay.write("app/note.txt", "note\n")
    inlay.write("app/map.jinja", "{% import_yaml './defaults.yaml' as app %}{% do app.update(pillar.lookup) %}")
    template = "{% from 'app/map.jinja' import app %}{% import_text 'app/note.txt' as note %}{{ app }} {{ note }}"
    assert salt(template).out == "{'port': 80, 'service': 'custom'} note"


@pytest.mark.parametrize("call", ["salt['cmd.run']('id')", "salt.cmd.run('id')"])
def test_any_other_module_is_an_error_that_names_it(salt, call):
    error = salt(f"\n{{{{ {call} }}}}", status=1).err
    assert "`cmd.run`" in error
    assert "t.j2:2" in error


def test_a_block_that_does_not_load_points_at_its_tag(salt):
    assert "t.j2:1:4" in salt("{% load_json as j %}[,]{% endload %}", status=1).err


@pytest.mark.parametrize("expression", ["missing", "missing.a | default(1)", "missing | upper | default(1)"])
def test_undefined_names_do_not_chain(salt, expression):
    assert "`missing` is not set" in salt(f"{{{{ {expression} }}}}", status=1).err


FORMULA = {
    "app/defaults.yaml": "port: 1\nusers: [root]\ntls: {on: false, key: a}\n",
    "app/osfamilymap.yaml": "RedHat: {tls: {key: b}}\n",
    "app/map.jinja": """
{%- set tplroot = tpldir.split('/')[0] %}
{%- import_yaml tplroot ~ '/defaults.yaml' as defaults %}
{%- import_yaml tplroot ~ '/osfamilymap.yaml' as families %}
{%- do salt['log.debug']('map.jinja') %}
{%- do salt['defaults.merge'](defaults, salt['grains.filter_by'](families)) %}
{%- set own = salt['config.get'](tplroot, {}, merge='recurse') %}
{%- set app = salt['slsutil.merge'](defaults, own, merge_lists=True) %}
""",
    "app/files/part": "part",
    "app/files/app.conf": """\
{%- from 'app/map.jinja' import app with context -%}
{{ app.port }} {{ app.tls.key }} {{ app.users | length }} {{ tpldir }} {% include 'app/files/part' %}
{{ salt['slsutil.serialize']('yaml', {'a': [1]}, default_flow_style=False) }}
""",
}


def test_a_formulas_template_renders_from_its_map_and_the_example_pillar(inlay):
    for name, text in FORMULA.items():
        inlay.write(f"formula/{name}", text)
    inlay.write("pillar.example", "app: {port: 8080, users: [ada]}")
    inlay.write("grains.yml", GRAINS)
    flags = ["-file-roots", "formula", "-pillar", "pillar.example", "-grains", "grains.yml", "-pipe", "salt-jinja"]
    for name in ("salt://app/files/app.conf", "formula/app/files/app.conf"):
        assert inlay("render", name, *flags).out == "8080 b 2 app/files part\na:\n- 1\n"


def test_a_state_knows_its_own_names(inlay):
    inlay.write("salt/app/config/file.sls", "{{ sls }} {{ slspath }} {{ tpldir }} {{ tplfile }} {{ sls_path }}")
    said = inlay("render", "salt://app/config/file.sls", "-file-roots", "salt", "-pipe", "salt-jinja").out
    assert said == "app.config.file app/config app/config app/config/file.sls app_config"


def test_config_get_needs_grains_only_for_a_name_that_every_minion_has(inlay):
    inlay.write("pillar.example", "app: 1\ndomain: of the pillar")
    inlay.write("grains.yml", "domain: of the host")
    inlay.write("app.j2", "{{ salt['config.get']('app') }}")
    inlay.write("domain.j2", "{{ salt['config.get']('domain') }}")
    assert inlay("render", "app.j2", "-pillar", "pillar.example").out == "1"
    assert "no grains are given" in inlay("render", "domain.j2", "-pillar", "pillar.example", status=1).err
    assert inlay("render", "domain.j2", "-pillar", "pillar.example", "-grains", "grains.yml").out == "of the host"


def test_status_time_formats_the_clock(salt):
    said = salt("{{ salt['status.time'] is callable }} {{ salt['status.time']('%y-%m') }} {{ salt.status.time() }}").out
    assert re.fullmatch(r"True \d\d-\d\d \w+day, \d\d\. \w+ \d{4} \d\d:\d\d[AP]M", said)
