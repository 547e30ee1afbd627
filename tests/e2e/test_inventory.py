"""Inventories give each host what Ansible gives it."""

import json
import os
import random
import shlex
import tomllib

import pytest

from support.bundles import signer, ssh_key
from support.cli import Inlay
from support.inventories import GROUPS, run_ansible, some_repository, verdicts, write_all

SEEDS = int(os.environ.get("INVENTORY_SEEDS", "40"))
# `hostvars` finds its values by another road than a host's own variables do.
EVERY_HOST = """
{% set seen = namespace(hosts={}) %}
{% for host in hostvars %}
{% set its = hostvars[host] %}
{% set names = ['a', 'b', 'c', 'd', 'e', 'f', 'ansible_port'] | select('in', its) | list %}
{% set seen.hosts = seen.hosts | combine({host: dict(names | zip(names | map('extract', its)))}) %}
{% endfor %}
{{ {'hosts': seen.hosts, 'groups': groups} | to_json }}
"""


def flags_of(sources):
    return [word for source in sources for word in ("-i", source)]


def raw(inlay, sources, host, **options):
    return inlay("data", *flags_of(sources), "-host", host, "-raw", "-json", "-reveal", **options)


def in_order(groups):
    """Ansible visits a group's grandchildren in the order of a Python set."""
    return {name: sorted(hosts) for name, hosts in groups.items()}


def repositories(inlay, seeds):
    for seed in seeds:
        (inlay.folder / str(seed)).mkdir()
        own = Inlay(inlay.folder / str(seed))
        files, sources = some_repository(random.Random(seed))
        write_all(own, files | {"t.j2": EVERY_HOST})
        yield own, sources


@pytest.mark.parametrize("behaviour", ["replace", "merge"])
def test_every_host_of_seeded_inventories_has_ansibles_variables(inlay, behaviour):
    env = {"ANSIBLE_HASH_BEHAVIOUR": behaviour}
    made = list(repositories(inlay, range(behaviour == "merge", SEEDS, 2)))
    judged = verdicts(inlay, [{"folder": str(own.folder), "sources": sources} for own, sources in made], env)
    for (own, sources), theirs in zip(made, judged, strict=True):
        listed = own("hosts", *flags_of(sources), "-json").json["hosts"]
        assert {host["name"]: host["groups"] for host in listed} == theirs["group_names"], own.folder
        for host, variables in theirs["hosts"].items():
            assert raw(own, sources, host, env=env).json == variables, (own.folder, host)
        seen = own("render", "t.j2", *flags_of(sources), env=env).json
        assert seen["hosts"] == theirs["hosts"], own.folder
        assert in_order(seen["groups"]) == in_order(theirs["groups"]), own.folder


def test_raw_data_has_the_bytes_of_ansible_inventory_and_its_listing_is_a_source(inlay):
    ((own, sources),) = repositories(inlay, [1])
    own.env["ANSIBLE_VAULT_PASSWORD_FILE"] = own.write("pw", "password\n")
    sealed = run_ansible(own, "ansible-vault", "encrypt_string", "-n", "sealed", "hunter2")
    own.write("last/hosts", "")
    sources.append("last/hosts")
    own.write(
        "last/group_vars/all.yml", f"{sealed}\nt: '{{{{ nope }}}}'\nu: !unsafe '{{{{'\nday: 2020-01-02\nx: é 😀\n"
    )
    own.write("ansible.cfg", "[defaults]\ninject_facts_as_vars = false")
    host = own("hosts", *flags_of(sources)).out.split()[0]
    assert raw(own, sources, host).out == run_ansible(own, "ansible-inventory", *flags_of(sources), "--host", host)

    own.write("saved/all.json", run_ansible(own, "ansible-inventory", *flags_of(sources), "--list"))
    saved = own("data", "-i", "saved/all.json", "-playbook-dir", "saved", "-host", host, "-raw", "-json", "-reveal")
    assert saved.json == raw(own, sources, host).json
    assert own("data", "-i", "saved/all.json", "-host", host, "-reveal", "sealed").out == "hunter2"


LITERALS = [
    *[
        "1",
        "-1",
        "+1",
        "1.10",
        "1e3",
        "1_000",
        "0x1F",
        "0o17",
        "0b11",
        "0644",
        "00",
        "1.",
        ".5",
        "1__0",
        "True",
        "None",
        "true",
        "yes",
        "FALSE",
        "1,2",
        "1,",
        "(1,2)",
        "(1)",
        "()",
        "[]",
        "{}",
    ],
    *["'5'", '"5"', "\"'5'\"", "[1,'a']", "\"[1,'a']\"", '{"a": true}', '{"a": [1, None]}', "5 # c", "abc # c", "a#b"],
    *["", "a=b", "a b", "'a' 'b'", r"'a\n\x41\u00e9'", r"r'a\n'", r"a\ b", "b'a'", "- 1", "--1", "1 + 2", "[1,,]", "é"],
    *["'''a'''", "u'a'", "f'a'", "1.2.3", "10.0.0.1/8", "[a]", "'{{ x }}'", "{{ x }}", "'open", "1 ; c", "{1: 2}"],
]
INI_FILES = [
    *(f"h v={text}\n" for text in LITERALS),
    *(f"h\n[all:vars]\nv={text}\n" for text in LITERALS),
    *(
        f"{host}\n"
        for host in [
            "w[08:11]",
            "w[01:100]",
            "z[:2]",
            "q[y:B]",
            "q[c:a]",
            "e[3:1]",
            "r[1:2]-[a:b]",
            "p:22",
            "p:",
            "::1",
            "a[1:2]:5",
        ]
    ),
    "[g:vars]\na=1\n",
    "[g:children]\nnope\n",
    "[a:children]\nb\n[b:children]\na\n",
    "[g]\nh word\n",
    "[g:hosts]\nh\n",
    "[g:what]\nh\n",
    "[g] junk\nh\n",
    "[ungrouped]\nh\n[g]\nh\n",
    "; note\r\n[g]\r\n  h  a=1\r\n\r\nh a=2\r\n",
    "[all:children]\ng\n[g]\nh\n[g:children]\nall\n",
    "---\nh\n",
]


def test_ini_files_are_read_or_refused_as_by_ansible(inlay):
    write_all(inlay, {f"{number}.ini": text for number, text in enumerate(INI_FILES)})
    cases = [{"folder": str(inlay.folder), "sources": [f"{number}.ini"]} for number in range(len(INI_FILES))]
    for text, case, theirs in zip(INI_FILES, cases, verdicts(inlay, cases), strict=True):
        hosts = inlay("hosts", *flags_of(case["sources"]), status=0 if theirs else 1).out.split()
        assert {host: raw(inlay, case["sources"], host).json for host in hosts} == (theirs or {}).get("hosts", {}), text


@pytest.mark.parametrize("first", ["; Our hosts:\n[web]", "[web] # these two:", "[web]\r", "\ufeff[web]"])
def test_an_ini_file_with_no_ending_is_not_taken_for_yaml(inlay, first):
    inlay.write("hosts", first + "\nw1\nw2\n")
    assert inlay("hosts", "-i", "hosts", "web").out == "w1\nw2\n"


def test_a_listing_whose_meta_lacks_the_variables_is_refused(inlay):
    inlay.write("cloud", """#!/bin/sh\necho '{"web": ["w1"], "_meta": {}}'\n""").chmod(0o755)
    assert "leave _meta out" in inlay("hosts", "-i", "cloud", "-allow-command", status=1).err


def test_patterns_choose_ansibles_hosts_in_its_order(inlay):
    chance = random.Random(1)
    lines = [f"[{name}]\n" + "".join(f"h{n}.x\n" for n in chance.sample(range(12), 5)) for name in GROUPS]
    inlay.write("hosts", "h[0:11].x\n" + "".join(lines) + "[top:children]\nweb\ndb\n")
    terms = [
        *GROUPS,
        *[
            "all",
            "*",
            "top",
            "h3.x",
            "h1*",
            "a*",
            "h?.x",
            "~h1\\d",
            "~(web|db)$",
            "web[0]",
            "db[-1]",
            "eu[1:3]",
            "app[2:]",
            "ungrouped",
        ],
    ]
    patterns = [
        chance.choice(",:").join(chance.choice(["", "", "&", "!"]) + term for term in chance.sample(terms, count))
        for count in [1, 2, 3, 4] * 20
    ]
    (theirs,) = verdicts(inlay, [{"folder": str(inlay.folder), "sources": ["hosts"], "patterns": patterns}])
    for pattern, hosts in zip(patterns, theirs["patterns"], strict=True):
        assert inlay("hosts", "-i", "hosts", pattern).out.split() == hosts, pattern
    inlay.write("site.retry", "h2.x\nh1.x\n")
    assert inlay("hosts", "-i", "hosts", "@site.retry").out == "h2.x\nh1.x\n"


@pytest.mark.parametrize("has_meta", [True, False])
def test_a_script_runs_only_if_allowed_and_its_values_are_secret(inlay, has_meta):
    listing = {"web": {"hosts": ["w1"], "vars": {"a": 1}, "children": ["db"]}, "db": ["d1"]}
    meta = {"_meta": {"hostvars": {"d1": {"token": "hunter2"}}}} if has_meta else {}
    answers = shlex.quote(json.dumps(listing | meta)), shlex.quote('{"token": "hunter2"}')
    script = '#!/bin/sh\ntouch ran\nif [ "$1" = --list ]; then echo {}; else echo {}; fi\n'.format(*answers)
    inlay.write("cloud", script).chmod(0o755)
    assert "-allow-command" in inlay("hosts", "-i", "cloud", status=1).err
    assert not (inlay.folder / "ran").exists()
    flags = ["-i", "cloud", "-allow-command", "-host", "d1"]
    assert inlay("data", *flags, "-json", "-reveal").json == {"a": 1, "token": "hunter2"}
    assert "hunter2" not in inlay("data", *flags).out


def test_an_inventory_under_ansible_vault_is_read_and_its_values_stay_secret(inlay):
    inlay.env["ANSIBLE_VAULT_PASSWORD_FILE"] = inlay.write("pw", "password\n")
    inlay.write("hosts", "[web]\nw1 token=hunter2\n")
    run_ansible(inlay, "ansible-vault", "encrypt", "hosts")
    assert raw(inlay, ["hosts"], "w1").json == {"token": "hunter2"}
    for flags in ([], ["-raw"], ["-explain"], ["-raw", "-json"]):
        assert "hunter2" not in inlay("data", "-i", "hosts", "-host", "w1", *flags).out


def test_explain_names_the_group_that_won_and_those_that_lost(inlay):
    files = {
        "hosts": "[app]\nw1\n[zone:children]\napp\n[zone:vars]\nport=1\n",
        "ansible.cfg": "[defaults]\ninventory=hosts",
    }
    write_all(inlay, files | {"group_vars/zone.yml": "port: 2", "group_vars/app.yml": "\nport: 3"})
    said = inlay("data", "-host", "w1", "-explain", "port").out
    places = ["group_vars/app.yml:2", "(group app)", "group_vars/zone.yml:1", "hosts:6", "No playbook is read"]
    assert sorted(places, key=said.index) == places, said


def test_a_folder_of_group_vars_gives_only_the_hosts_own_groups(inlay):
    write_all(inlay, {"group_vars/all.yml": "a: 1", "group_vars/prod.yml": "a: 2", "group_vars/staging.yml": "b: 3"})
    assert inlay("data", "-data", "group_vars", "-host", "s1", "-group", "staging", "-json").json == {"a": 1, "b": 3}


def test_blocks_name_the_inventory_and_choose_by_its_groups(inlay):
    config = 'data { inventory = "hosts" }\ndata {\n groups = "eu"\n values = { b = 2 }\n}\nhost "extra" { groups = ["web"] }'
    files = {"inlay.hcl": config, "hosts": "d1\n[web]\nw1\n[eu:children]\nweb\n", "group_vars/eu.yml": "a: 1"}
    write_all(inlay, {f"site/{name}": text for name, text in files.items()})
    assert inlay("hosts", "-config", "site/inlay.hcl", "eu").out == "w1\nextra\n"
    for host, variables in {"w1": {"a": 1, "b": 2}, "extra": {"a": 1, "b": 2}, "d1": {}}.items():
        assert inlay("data", "-config", "site/inlay.hcl", "-host", host, "-json").json == variables


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hosts", "h[0:999999999]"),
        ("hosts", "h" + "[0:9]" * 30),
        ("hosts", "".join(f"[g{n}:children]\ng{n + 1}\n" for n in range(5000)) + "[g5000]\n"),
        ("hosts.toml", "a" + ".a" * 100000 + " = 1"),
        ("hosts.toml", "a = " + "[" * 100000),
        (
            "hosts.yml",
            "".join(f"g{n}: &g{n} {{children: {{a{n}: *g{n - 1}, b{n}: *g{n - 1}}}}}\n" for n in range(1, 60)),
        ),
    ],
    ids=["range", "ranges", "depth", "key", "toml", "aliases"],
)
def test_an_inventory_past_a_limit_is_refused(inlay, name, text):
    inlay.write(name, ("g0: &g0 {}\n" if name.endswith("yml") else "") + text)
    assert name in inlay("hosts", "-i", name, status=1).err


def test_a_toml_string_goes_on_with_any_letter_after_a_backslash_ends_its_line(inlay):
    text = '[all.hosts.h]\nv = """a\\\n  \u00e9\\ \r\n\n\u00a0b\\\n\U0001f511"""\nw = 1\n'
    inlay.write("hosts.toml", text)
    assert raw(inlay, ["hosts.toml"], "h").json == tomllib.loads(text)["all"]["hosts"]["h"]


def test_a_value_with_more_brackets_than_python_reads_stays_text(inlay):
    inlay.write("hosts", "h\n[all:vars]\nv=" + "[" * 100000)
    assert raw(inlay, ["hosts"], "h").json == {"v": "[" * 100000}


def test_bundles_are_made_for_the_hosts_of_a_pattern_and_to_their_own_recipients(inlay):
    signer(inlay.folder)
    for host in ("w1", "w2", "d1"):
        inlay.write(f"host_vars/{host}.yml", f"inlay_recipient: {ssh_key(inlay.folder / host)}\nname: {host}!")
    inlay.write("inventory", "d1\n[web]\nw1\nw2\n")
    inlay.write("t.j2", "{{ name }} {{ groups.web | join }}")
    inlay.write("inlay.hcl", 'file "/a" {\n source = "t.j2"\n groups = "web"\n}')
    inlay("bundle", "make", "-i", "inventory", "-limit", "all:!w2:!d1", "-signing-key", "deploy", "-out", "out")
    assert [path.name for path in (inlay.folder / "out").iterdir()] == ["w1.bundle"]
    trust = ["-identity", "w1", "-signers", "signers", "-root", "root", "-state", "state"]
    inlay("bundle", "apply", "out/w1.bundle", *trust)
    assert (inlay.folder / "root/a").read_text() == "w1! w1w2"
