"""INI and dotenv files whose lines end in CR alone, as all of them do or only some."""

import pytest

WAYS = {"all": lambda text: text.replace("\n", "\r"), "some": lambda text: text.replace("\n", "\r", 2)}


@pytest.fixture(params=WAYS)
def saved(request):
    return WAYS[request.param]


def test_the_ini_lookup_reads_the_same_as_with_lf(inlay, saved):
    inlay.write("a.ini", saved("; Why.\n[global]\nuser = web\nhosts = a\n  b\n"))
    inlay.write("a.properties", saved("a=1\nb=2\nc=3\n"))
    page = "{{ lookup('ini', 'user', 'hosts', file='a.ini') }} {{ lookup('ini', 'b', file='a.properties', type='properties') }}"
    assert inlay("render", inlay.write("page.j2", page)).out == "web,a\nb 2"


def test_dotenv_reads_the_same_as_with_lf(inlay, saved):
    inlay.write("a.env", saved('# Why.\nA=1\nB="x\ny"\nC=3\n'))
    assert inlay("data", "-json", "-data", "a.env").json == {"A": "1", "B": "x\ny", "C": "3"}
    assert inlay("exec", "-mask=false", "-env-from", "a.env", "--", "printenv", "A", "B", "C").out == "1\nx\ny\n3\n"


def test_ansible_cfg_gets_an_error_that_names_the_cause(inlay, saved):
    inlay.write("ansible.cfg", saved("; Why.\n[defaults]\nvault_password_file = password\nforks = 1\n"))
    assert "CR alone" in inlay("secret", "encrypt", stdin="a", status=1).err
