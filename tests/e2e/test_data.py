"""Layers of data, roles, and inlay data."""

import json
import subprocess

import pytest
import yaml

from support.inventories import write_all
from support.programs import ROOT, program

OPERATOR = ROOT / "examples/operator"


def data(inlay, *arguments):
    return inlay("data", "-json", "-reveal", *arguments).json


def test_a_later_layer_replaces_a_whole_top_level_key_and_var_is_on_top(inlay):
    write_all(inlay, {"a.yml": "db: {host: a, port: 1}\nx: a\ny: a", "b.json": '{"db": {"host": "b"}, "x": 1e3}'})
    seen = data(inlay, "-var", "y=5", "-data", "a.yml", "-data", "b.json")
    assert seen == {"db": {"host": "b"}, "x": 1000.0, "y": "5"}


def test_layers_take_the_order_that_ansible_gives_them(inlay):
    places = [
        "roles/r/defaults/main/b/x.yml",
        "inventory/group_vars/all.yml",
        "group_vars/all/x",
        "inventory/group_vars/app.json",
        "inventory/group_vars/web",
        "group_vars/app.yaml",
        "inventory/host_vars/web1.example.com.yml",
        "host_vars/web1.example.com/x.yml",
        "roles/r/vars/main.yml",
        "roles/r/vars/prod.yml",
    ]
    for level, place in enumerate(places):
        inlay.write(place, json.dumps({f"v{n}": place for n in range(level, len(places))}))
    ignored = [
        "group_vars/all.yml",
        "group_vars/all/y.md",
        "group_vars/all/y.yml~",
        "group_vars/all/.y.yml",
        "group_vars/db",
    ]
    write_all(inlay, dict.fromkeys(ignored, "v0: ignored"))
    write_all(
        inlay,
        {
            "inventory/hosts": "[web]\nweb1.example.com\n[app]\nweb1.example.com\n",
            "roles/r/templates/t.j2": "".join(f"{{{{ v{n} }}}}\n" for n in range(len(places)))
            + "{{ inventory_hostname }} {{ inventory_hostname_short }} {{ group_names }} {{ role_name }} {{ role_path }}\n"
            + "{% include 'part.j2' %}{{ lookup('file', 'f') }}\n",
            "roles/r/templates/part.j2": "{{ ansible_role_name }}\n",
            "roles/r/files/f": "file\n",
            "roles/r/tasks/main.yml": f"- include_vars: prod.yml\n- template: src=t.j2 dest={inlay.folder}/out\n",
            "site.yml": "- {hosts: all, connection: local, gather_facts: false, roles: [r]}",
        },
    )
    command = [
        program("ansible-playbook"),
        "-i",
        "inventory/hosts",
        "-e",
        "ansible_python_interpreter={{ansible_playbook_python}}",
        "site.yml",
    ]
    subprocess.run(command, cwd=inlay.folder, env=inlay.environment(), input=b"", capture_output=True, check=True)

    flags = "-role roles/r -i inventory/hosts -host web1.example.com -env prod"
    ours = inlay("render", "roles/r/templates/t.j2", *flags.split()).out
    assert ours == (inlay.folder / "out").read_text()
    assert ours.splitlines()[: len(places)] == places

    (inlay.folder / "inventory/hosts").unlink()
    (inlay.folder / "inventory").rename(inlay.folder / "prod")
    flags = "-role roles/r -data prod -data . -host web1.example.com -group web -group app -env prod"
    assert inlay("render", "roles/r/templates/t.j2", *flags.split()).out == ours


def test_a_roles_defaults_are_below_data_that_was_named_earlier(inlay):
    write_all(inlay, {"r/defaults/main.yml": "a: default\nb: '{{ a }}!'", "facts.yml": "a: fact"})
    assert data(inlay, "-data", "facts.yml", "-role", "r") == {"a": "fact", "b": "fact!"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("-role r -env prdo", "-env matches nothing"),
        ("-env prod", "-env matches nothing"),
        ("-role nowhere", "does not exist"),
        ("-role r/vars", "not a role"),
        ("-data nowhere.yml", "nowhere.yml"),
        ("-data list.yml", "does not hold a map"),
        ("-data bad.yml", "bad.yml:2"),
        ("-data loop", "leads to a folder that holds it"),
        ("-role r -env prod nope", "nothing at this path"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inlay, arguments, said):
    write_all(inlay, {"r/vars/prod.yml": "a: 1", "list.yml": "- a", "bad.yml": "a: 1\nb: c: d", "loop/a.yml": ""})
    (inlay.folder / "loop/again").symlink_to(".")
    assert said in inlay("data", *arguments.split(), status=1).err


CONFIG = """
host "web1" {
  groups = ["web"]
  env    = "prod"
  vars   = { cores = 4 }
}
host "db1" { env = "dev" }

data { values = { tier = "any", cores = 1 } }
data {
  paths  = ["web.yml"]
  groups = "web"
}
data {
  paths = ["ssh/host_key.gpg", "ssh/id"]
  hosts = "web*"
  env   = "prod"
}
"""


def test_blocks_choose_by_host_group_and_environment_and_raw_files_keep_their_bytes(inlay):
    files = {"inlay.hcl": CONFIG, "web.yml": "tier: web", "ssh/host_key.gpg": b"\x85\xff\n", "ssh/id": "a key\n"}
    write_all(inlay, {f"site/{name}": content for name, content in files.items()})
    seen = data(inlay, "-config", "site/inlay.hcl", "-host", "web1")
    assert seen == {"tier": "web", "cores": 4, "ssh": {"host_key.gpg": {"base64": "hf8K"}, "id": "a key\n"}}
    assert data(inlay, "-config", "site/inlay.hcl", "-host", "db1") == {"tier": "any", "cores": 1}
    assert "ssh" not in data(inlay, "-config", "site/inlay.hcl", "-host", "web1", "-env", "dev")


def test_dotenv_is_read_as_people_write_it(inlay):
    lines = [
        "\ufeff# note",
        "",
        "export A=1 # one",
        "B = 'it \"is\" #1'",
        'C="x\\ny\\"',
        'z"',
        "D=a#b",
        "E=",
        "F={{ $A }}",
    ]
    inlay.write(".env", "\r\n".join(lines))
    assert data(inlay, "-data", ".env") == {
        "A": "1",
        "B": 'it "is" #1',
        "C": 'x\ny"\nz',
        "D": "a#b",
        "E": "",
        "F": "{{ $A }}",
    }


def test_a_wholly_encrypted_file_is_read_as_a_plain_one_and_its_values_are_hidden(keyed, locks):
    files = {
        "a.yml": locks.vault("a: '{{ b }}!'"),
        "b.json.gpg": locks.gpg.encrypt('{"b": 2}'),
        "c.env.age": locks.age("c=hunter2"),
    }
    write_all(keyed, files)
    flags = [word for name in files for word in ("-data", name)]
    assert data(keyed, *flags) == {"a": "2!", "b": 2, "c": "hunter2"}
    assert keyed("data", "-json", *flags).json == dict.fromkeys("abc", "(sensitive)")


def test_sops_values_are_secret_and_literal_and_those_in_the_clear_are_neither(keyed, locks):
    keyed.write("s.yaml", locks.sops("db: {password: '{{ x', port: 5}\nurl_unencrypted: '{{ 1 + 1 }}a'\n", "yaml"))
    assert data(keyed, "-data", "s.yaml") == {"db": {"password": "{{ x", "port": 5}, "url_unencrypted": "2a"}
    hidden = {"db": {"password": "(sensitive)", "port": "(sensitive)"}, "url_unencrypted": "2a"}
    assert keyed("data", "-json", "-data", "s.yaml").json == hidden


def test_inline_values_open_when_used_and_need_no_key_otherwise(inlay, locks):
    text = f"a: !vault |\n{locks.vault('{{ one }}', 2)}b: |\n{locks.armored('abc', 2)}url: 'x:{{{{ b }}}}'\nplain: 1\n"
    inlay.write("d.yml", text)
    assert inlay("render", "-", "-pipe", "jinja", "-data", "d.yml", stdin="{{ plain }}").out == "1"
    assert inlay("data", "-data", "d.yml").out == "a: (sensitive)\nb: (sensitive)\nurl: x:(sensitive)\nplain: 1\n"
    assert "no key opens" in inlay("data", "-data", "d.yml", "-reveal", status=1).err
    inlay.env |= locks.env
    assert data(inlay, "-data", "d.yml") == {"a": "{{ one }}", "b": "abc", "url": "x:abc", "plain": 1}


def test_the_keys_of_a_secret_map_stay_hidden(inlay):
    inlay.write("d.yml", "m: \"{{ sensitive(lookup('env', 'M')) | from_json }}\"")
    for arguments in (["m"], ["m.hunter3"], ["-explain"]):
        result = inlay("data", "-data", "d.yml", *arguments, env={"M": '{"hunter2": 1}'}, status=None)
        assert "sensitive" in result.out + result.err and "hunter2" not in result.out + result.err


@pytest.mark.parametrize("path", ["a.list[1].k.v", "a:list:1:k.v", 'a["list"][1]["k.v"]', "alias[1].k.v"])
def test_a_path_is_written_as_in_hcl_or_in_salt(inlay, path):
    inlay.write("d.yml", "a: {list: [0, {k.v: found}]}\nalias: '{{ a.list }}'")
    assert inlay("data", "-data", "d.yml", path).out == "found\n"


def test_the_yaml_that_is_printed_reads_back_the_same(inlay):
    values = [
        "no",
        "0644",
        "1e3",
        "22:22",
        "2024-03-09",
        "",
        "~",
        "a: b",
        " x",
        "a\nb\n\n",
        1e20,
        0.5,
        None,
        True,
        {},
        [],
    ]
    inlay.write("d.json", json.dumps({"v": values, "on": 1}))
    assert yaml.safe_load(inlay("data", "-data", "d.json").out) == {"v": values, "on": 1}


def test_a_broken_value_is_reported_and_the_rest_is_still_shown(inlay):
    inlay.write("d.yml", "good: 1\nbad: '{{ missing }}'")
    result = inlay("data", "-data", "d.yml", status=1)
    assert result.out == "good: 1\nbad: (error)\n" and "d.yml:2" in result.err
    assert inlay("data", "-data", "d.yml", "good").out == "1\n"
    assert inlay("data", "-data", "d.yml", "bad", status=1).out == ""


def test_explain_gives_each_values_line_what_it_replaced_and_what_was_dropped(keyed, locks):
    write_all(
        keyed,
        {"a.yml.age": locks.age("db:\n  password: old-secret\n  port: 1\n"), "b.yml": "x: 1\ndb:\n  password: new\n"},
    )
    flags = ["-data", "a.yml.age", "-data", "b.yml", "-var", "x=2", "-explain"]
    assert keyed("data", "-json", *flags).json["keys"] == [
        {
            "key": "db.password",
            "value": "new",
            "origin": "b.yml:3",
            "replaced": [{"value": "(sensitive)", "origin": "a.yml.age:2"}],
        },
        {"key": "db.port", "origin": "b.yml:2", "replaced": [{"value": "(sensitive)", "origin": "a.yml.age:3"}]},
        {"key": "x", "value": "2", "origin": "-var", "replaced": [{"value": 1, "origin": "b.yml:1"}]},
    ]
    assert "old-secret" not in keyed("data", *flags).out


def test_data_may_come_from_a_pipe_though_it_is_needed_in_several_rounds(keyed, locks):
    keyed.write("a.j2", "{{ a }}")
    assert keyed("render", "a.j2", "-data", "-", stdin=locks.age("a: x")).out == "x"


@pytest.mark.parametrize(
    ("env", "password", "users"),
    [
        ("solr-dev", "dev-example", "admin: dev-admin-4Rt9, admin, search\n"),
        ("solr-prd", "prd-example", "admin: prd-admin-7Hq2, admin, search\nshop: prd-shop-k3Vx, search\n"),
    ],
)
def test_the_operator_examples_role_renders_for_each_environment(inlay, env, password, users):
    role = OPERATOR / "roles/solr"
    inlay.write("pw", password)
    result = inlay(
        "render", role / "templates/realm.properties.j2", "-role", role, "-env", env, "-vault-password-file", "pw"
    )
    assert result.out == "# Ansible managed\n" + users


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_dotenv_takes_any_line_end(inlay, line_end):
    inlay.write("a.env", line_end.join(["# note", "A=1", 'B="x y"', "C=", "D=4", ""]))
    assert data(inlay, "-data", "a.env") == {"A": "1", "B": "x y", "C": "", "D": "4"}


def test_a_relative_path_starts_at_the_file_that_holds_the_call(keyed, locks):
    call = "{{ decrypt_file('p.age') }}"
    files = {"vars/a.yml": f'p: "{call}"', "t/a.j2": "{{ p }} {% include 'in/b.j2' %} " + call, "t/in/b.j2": call}
    write_all(keyed, files | {f"{folder}/p.age": locks.age(folder) for folder in ("vars", "t", "t/in")})
    assert data(keyed, "-data", "vars/a.yml") == {"p": "vars"}
    assert keyed("render", "t/a.j2", "-data", "vars/a.yml").out == "vars t/in t"


@pytest.mark.parametrize("is_encrypted", [False, True])
@pytest.mark.parametrize("entry", ["{ SECRET: admin }", "{ a-SECRET: 1, b: ARMORED }", "[{ SECRET: 1 }]"])
def test_a_secret_that_is_written_into_a_key_stays_hidden(keyed, locks, entry, is_encrypted):
    text = "#!jinja|yaml|gpg\npublic: {a: 1}\ntokens: " + entry.replace("SECRET", "{{ decrypt_file('p.age') }}")
    text = text.replace("ARMORED", json.dumps(locks.armored("b")))
    files = {"p.age": locks.age("hunter2"), "t.j2": "{{ tokens | first }}", "top.yml": "tokens: {}"}
    write_all(keyed, files | {"a.yml": locks.age(text) if is_encrypted else text})
    assert "hunter2" in json.dumps(data(keyed, "-data", "a.yml"))
    assert "public:\n  a:" in keyed("data", "-data", "a.yml").out
    for command in (["data"], ["data", "tokens.hunter"], ["data", "-explain"], ["render", "t.j2", "-redact"]):
        for more in ([], ["-data", "top.yml"]):
            result = keyed(*command, "-data", "a.yml", *more, status=None)
            assert "hunter2" not in result.out + result.err


def test_explain_hides_a_secret_top_level_key_and_no_other(keyed, locks):
    write_all(keyed, {"p.age": locks.age("hunter2"), "a.env.j2": "{{ decrypt_file('p.age') }}=1\nB=2\n"})
    rows = keyed("data", "-data", "a.env.j2", "-explain").out.splitlines()
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [("B", "a.env.j2:2"), ("(sensitive)", "a.env.j2:1")]


@pytest.mark.parametrize("command", [["data", "-data"], ["exec", "true", "-env-from"]])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.yml", "A: ENC[AES256_GCM,data:abc,iv:a,tag:b,type:str]\n", "not the metadata"),
        ("a.env", "A=ENC[AES256_GCM,data:abc,iv:a,tag:b,type:str]\n", "not the metadata"),
        ("a.env", "A=1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_would_give_wrong_values_is_refused_with_the_cause(inlay, command, name, content, cause):
    inlay.write(name, content)
    assert cause in inlay(*command, name, status=1).err


def test_only_the_secret_part_of_a_value_is_hidden_and_that_needs_no_key(inlay, secret):
    templates = {
        "url": "user:{{ secret }}@{{ 'db' }}",
        "chosen": "{{ 'a' if secret == 'hunter2' else 'b' }}",
        "size": "{{ secret | length }} bytes",
        "parsed": "port {{ (secret | from_json).port }}",
    }
    inlay.write("a.yml", secret.inline("secret", "hunter2") + yaml.safe_dump(templates))
    del inlay.env["ANSIBLE_VAULT_PASSWORD_FILE"]
    hidden = dict.fromkeys(["secret", "chosen", "parsed"], "(sensitive)")
    shown = hidden | {"url": "user:(sensitive)@db", "size": "(sensitive) bytes"}
    assert inlay("data", "-json", "-data", "a.yml").json == shown
    assert 'url = "user:(sensitive)@db"' in inlay("data", "-explain", "-data", "a.yml").out
