"""Ansible's dialect: templates come out as from its template module."""

import json

import pytest

from support.cli import cases
from support.keys import run_peer

CASES = cases("jinja") + cases("jinja-more")


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_a_template_gives_what_ansible_gives(render, case):
    result = render(case["template"], case["data"], status=1 if case.get("error") else 0)
    assert result.out == case.get("output", ""), case["template"]
    if "error" in case:
        assert result.summary == case["error"], case["template"]


VARIABLES = """
name: web
ports: [80, 443]
url: "http://{{ name }}:{{ ports | first }}"
motd: "{{ lookup('template', 'motd.j2', template_vars={'who': 'all'}) }}"
"""
PARTS = {
    "templates/base.j2": "<{% block head %}H{% endblock %}|{% block body %}B{{ name }}{% endblock %}>\n",
    "templates/middle.j2": "{% extends 'base.j2' %}{% block body %}M({{ super() }}){% endblock %}\n",
    "templates/macros.j2": (
        "{% set port = 1 %}{% macro listen(p) %}listen {{ p }} {{ name | default('unseen') }};{% endmacro %}text\n"
    ),
    "templates/part.j2": "{% if p is defined %}\np={{ p }}\n{% endif %}{% set leaked = 1 %}{{ url | default('-') }}\n",
    "templates/sub/deep.j2": "deep {% include 'part.j2' %}\n",
    "templates/square.j2": "[% name %] {{ kept }}\n",
    "templates/motd.j2": "hello {{ who }} from {{ name }}\n\n",
    "templates/list.j2": "{{ ports }}\n",
    "files/key.pub": "  ssh-ed25519 AAAA {{ not_a_template }}\n\n",
    "files/a.conf": "a\n",
    "files/b.conf": "b\n",
}
PAGES = [
    "{% extends 'middle.j2' %}"
    "{% set t = 'T' %}lost{% block head %}{{ t }}{% endblock %}{% block body %}C{{ super() }}{% endblock %}\n",
    "{% if name %}{% extends 'base.j2' %}{% endif %}{% block body %}{{ self.head() }}{% endblock %}\n",
    "{% import 'macros.j2' as m %}{{ m.listen(m.port) }} {{ m }}\n",
    "{% from 'macros.j2' import listen as l, port with context %}{{ l(port) }}\n",
    "{% for p in ports %}\n{% include 'part.j2' %}\n\n{% endfor %}\n{{ leaked is defined }}\n",
    "{% include 'part.j2' without context %}|{% include 'none.j2' ignore missing %}|\n",
    "{% include ['none.j2', 'sub/deep.j2'] %}\n",
    "#jinja2: variable_start_string: '[%', variable_end_string: '%]'\n{% include 'square.j2' %}\n",
    "{{ motd }}|{{ lookup('template', 'list.j2') | last }}\n",
    "{{ lookup('template', 'square.j2', variable_start_string='[%', variable_end_string='%]') }}.\n",
    "[{{ lookup('file', 'key.pub') }}] [{{ lookup('file', 'key.pub', lstrip=true, rstrip=false) }}]\n",
    "{{ lookup('file', 'a.conf', 'b.conf') }} {{ query('fileglob', '*.conf') | map('basename') | sort }}\n",
    "{{ lookup('first_found', ['none.j2', 'part.j2']) | basename }}\n",
    "{{ lookup('first_found', {'files': ['x.j2', 'deep.j2'], 'paths': ['templates/sub']}) | basename }}\n",
    "{{ lookup('env', 'COLOUR') }} {{ lookup('ansible.builtin.env', 'UNSET') | default('none', true) }}\n",
]


def test_includes_imports_inheritance_and_lookups_agree_with_a_real_play(inlay):
    for name, text in PARTS.items():
        inlay.write(f"roles/web/{name}", text)
    inlay.write("roles/web/defaults/main.yml", VARIABLES)
    for number, page in enumerate(PAGES):
        inlay.write(f"roles/web/templates/page{number}.j2", page)
    copy = {"src": "page{{ item }}.j2", "dest": f"{inlay.folder}/page{{{{ item }}}}"}
    inlay.write("roles/web/tasks/main.yml", json.dumps([{"template": copy, "loop": list(range(len(PAGES)))}]))
    inlay.write("play.yml", json.dumps([{"hosts": "localhost", "gather_facts": False, "roles": ["web"]}]))
    env = {"COLOUR": "blue", "HOME": inlay.home, "ANSIBLE_PIPELINING": "1"}
    run_peer("ansible-playbook", "play.yml", cwd=inlay.folder, env=env)

    for number, page in enumerate(PAGES):
        ours = inlay("render", f"roles/web/templates/page{number}.j2", "-role", "roles/web", env=env)
        assert ours.stdout == (inlay.folder / f"page{number}").read_bytes(), page


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'10.0.0.5/24' | ipaddr('address')", "10.0.0.5"),
        ("'10.0.0.5/255.255.255.0' | ipaddr('subnet')", "10.0.0.0/24"),
        ("'10.0.0.5/24' | ipaddr('netmask')", "255.255.255.0"),
        ("'10.0.0.5/24' | ipaddr('broadcast')", "10.0.0.255"),
        ("'10.0.0.0/24' | ipaddr('range_usable')", "10.0.0.1-10.0.0.254"),
        ("'10.0.0.0/24' | ipaddr(-1)", "10.0.0.255/24"),
        ("'10.0.0.0/24' | ipaddr(256)", "False"),
        ("'::/0' | ipaddr('size')", str(2**128)),
        ("'192.0.2.1' | ipaddr('revdns')", "1.2.0.192.in-addr.arpa."),
        ("['10.0.0.1', '8.8.8.8', 'web', '::1'] | ipaddr('private')", "['10.0.0.1']"),
        ("['10.0.0.1', '10.1.0.1'] | ipaddr('10.0.0.0/16')", "['10.0.0.1']"),
        ("['10.0.0.1', 'fd00::1'] | ansible.utils.ipv6", "['fd00::1']"),
        ("['10.0.0.1', 'fd00::1', 'fd00::/64', 'web'] | ipwrap", "['10.0.0.1', '[fd00::1]', '[fd00::]/64', 'web']"),
        ("'10.0.0.255' | ipmath(1)", "10.0.1.0"),
        ("'10.0.0.0/16' | ipsubnet(24, 3)", "10.0.3.0/24"),
        ("'10.0.0.0/8' | nthhost(305)", "10.0.1.49"),
    ],
)
def test_address_filters_compute(render, expression, expected):
    assert render(f"{{{{ {expression} }}}}").out == expected


def test_a_password_hash_without_a_salt_gets_a_fresh_one(render):
    template = "{{ 'pw' | password_hash('sha512', rounds=1000) }}"
    first, second = render(template).out, render(template).out
    assert first != second
    salt = first.split("$")[3]
    assert render(f"{{{{ 'pw' | password_hash('sha512', '{salt}', rounds=1000) }}}}").out == first


def test_a_byte_order_mark_and_crlf_change_nothing(render):
    template = "#jinja2: lstrip_blocks: True\n  {% if a %}\n{{ a }}\n  {% endif %}\nend\n"
    data = "a: |\n  {{ b }}\n  two\nb: one\n"
    saved = ["\ufeff" + text.replace("\n", "\r\n") for text in (template, data)]
    assert render(*saved).out == render(template, data).out == "one\ntwo\n\nend\n"


def test_a_line_comment_may_start_with_a_line_end(render):
    assert render("#jinja2: line_comment_prefix: '\\n'\na\nb", "{}").out == "a"


def test_bytes_that_are_not_utf8_pass_through(render):
    assert render(b"caf\xe9 {{ '/w==' | b64decode }}\n").stdout == b"caf\xe9 \xff\n"


def test_realpath_follows_a_link_before_it_climbs(inlay, render):
    inlay.write("a/b/file", "")
    (inlay.folder / "link").symlink_to("a/b")
    assert render("{{ 'link/../x' | realpath }}").out == f"{inlay.folder.resolve()}/a/x"
    for path in ("none/../link/x", "none/../link/../x/", "./link//file/../..", "/..", ""):
        assert render(f"{{{{ '{path}' | realpath }}}}").out == str((inlay.folder / path).resolve())
