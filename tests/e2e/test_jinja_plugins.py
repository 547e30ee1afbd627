"""Ansible's vault filters and tests, and its `ini` lookup."""

import ipaddress
import json

import pytest

from support.keys import run_peer

INI = """\
; a comment
[DEFAULT]
root = /srv
[global]
User: web # kept
path = %(root)s/100%%
long key = one
    two

    three
raw = 5%
[db]
host1 = a
host2 = b
"""
PAGE = """\
{{ lookup('ini', 'user', 'path', 'long key', 'none') }}
{{ lookup('ini', 'raw', interpolation=false) }} {{ lookup('ini', 'user', case_sensitive=true, default='unset') }}
{{ query('ini', 'host.', section='db', re=true) }} {{ lookup('ini', 'root section=db file=ansible.ini') }}
{{ lookup('ini', 'user.name', type='properties', file='app.properties') }}
{{ query('ini', 'quick', 'port', file='my.cnf', section='mysqld', allow_no_value=true) }}
{% set copy = token %}
{{ [token is vault_encrypted, db.pw is vault_encrypted, db.user is vault_encrypted] }}
{{ [alias is vault_encrypted, copy is vault_encrypted, (token ~ 'x') is vault_encrypted] }}
{% for name, value in db.items() if value is vault_encrypted %}{{ name }}{% endfor %}

{{ db.values() | select('vault_encrypted') | length }} {{ token | unvault('pw') }}
{{ ['sealed' is vaulted_file, 'pw' is vaulted_file] }}
"""


def tagged(message):
    return f"!vault {json.dumps(message)}"


@pytest.fixture
def sealed(render):
    return render("{{ 'hunter2' | vault('pw') }}").out


def test_ini_files_and_encrypted_values_read_as_in_a_real_play(inlay, sealed):
    value = tagged(sealed)
    files = {
        "ansible.ini": INI,
        "app.properties": "user.name=Some One\n",
        "my.cnf": "[mysqld]\nquick\nport=3306\n",
        "page.j2": PAGE,
        "pw": "pw\n",
        "sealed": sealed,
        "group_vars/all/main.yml": f"token: {value}\nalias: '{{{{ token }}}}'\ndb:\n  user: app\n  pw: {value}\n",
        "group_vars/all/empty.json": "",
        "group_vars/all/blank.json": " \n\n",
    }
    for name, text in files.items():
        inlay.write(name, text)
    task = {"template": {"src": "page.j2", "dest": f"{inlay.folder}/page"}}
    inlay.write("play.yml", json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    env = {"HOME": inlay.home, "ANSIBLE_PIPELINING": "1", "ANSIBLE_VAULT_PASSWORD_FILE": "pw"}
    run_peer("ansible-playbook", "play.yml", cwd=inlay.folder, env=env)

    command = ("render", "page.j2", "-data", ".", "-host", "localhost")
    expected = (inlay.folder / "page").read_text()
    assert inlay(*command, env=env).out == expected
    inlay.write("ansible.ini", "\ufeff" + INI.replace("\n", "\r\n"))
    assert inlay(*command, env=env).out == expected


def test_a_vault_value_is_tested_and_unvaulted_with_no_key_and_stays_secret(render, sealed):
    template = "{{ a is vault_encrypted }} {{ a | unvault('pw') }} {{ b['c'] | unvault('pw') }}"
    data = f"a: {tagged(sealed)}\nb:\n  c: {tagged(sealed)}\n"
    assert render(template, data).out == "True hunter2 hunter2"
    assert render(template, data, "-redact").out == "True (sensitive) (sensitive)"


def test_unvault_tries_no_password_but_its_own(inlay, render, sealed):
    inlay.write("pw", "pw\n")
    env = {"ANSIBLE_VAULT_PASSWORD_FILE": "pw"}
    result = render("{{ a | unvault('other') }}", f"a: {tagged(sealed)}\n", env=env, status=1)
    assert "wrong password" in result.err


def test_a_random_salt_is_fresh_in_each_run_and_the_same_in_each_round(render):
    # The command answers in a later round than the one that made its argument.
    template = "{% set v = 'x' | vault('pw') %}{{ v }}|{{ command(['printf', '%s', v]) }}"
    first, echoed = render(template, "{}", "-allow-command").out.split("|")
    assert first.strip() == echoed.strip()
    assert render(template, "{}", "-allow-command").out.split("|")[0] != first


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a = 1\n", "ansible.ini:1: no [section]"),
        ("[global]\na = 1\nA = 2\n", "ansible.ini:3: the key is there twice"),
        ("[other]\n", "has no section [global]"),
        ("[global]\na = %(a)s\n", "interpolation=false"),
    ],
)
def test_a_bad_ini_file_is_an_error_that_says_why(inlay, render, text, said):
    inlay.write("ansible.ini", text)
    assert said in render("{{ lookup('ini', 'a') }}", status=1).err


@pytest.mark.parametrize("address", ["2001:db8::1", "fd00::1", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"])
def test_the_number_of_any_address_reads_back_as_that_address(render, address):
    assert render("{{ n | ipaddr }}", f"n: {int(ipaddress.ip_address(address))}").out == address


def test_a_number_past_128_bits_is_no_address(render):
    assert render("{{ (2 ** 128) | ipaddr }}").out == "False"
