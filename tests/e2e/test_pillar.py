"""Salt's pillars. Salt itself is not run: the answers follow its source."""

import json

import pytest

from support.programs import ROOT

GRAINS = """
os: Debian
roles: [web, {cache: redis}]
disks: {sda: {size: 10}}
url: 'http://a:80'
ipv4: [127.0.0.1, 10.1.2.3]
"""


def pillar(inlay, files, *arguments, status=0):
    for name, content in files.items():
        inlay.write(f"p/{name}", content)
    layers = [] if "-pillar" in arguments else ["-pillar", "p"]
    result = inlay("data", "-json", "-reveal", "-host", "web1", *layers, *arguments, status=status)
    return result.json if status == 0 else result.err


def test_files_merge_deeply_by_order_and_lists_are_replaced(inlay):
    files = {
        "top.sls": "base:\n  'web*': [last, {order: 2}]\n  '*': [a, b.c, a]\n  db1: [never]\n",
        "a.sls": "m: {x: a, y: a, l: [1, 2]}\nmode: 0644",
        "b/c/init.sls": "m: {y: c, z: c, l: [3]}",
        "last.sls": "m: {z: last}",
    }
    assert pillar(inlay, files) == {"m": {"x": "a", "y": "c", "z": "last", "l": [3]}, "mode": 644}


TARGETS = {
    "web?": True,
    "Web1": False,
    "E@web\\d": True,
    "E@eb1": False,
    "E@(?!db)w": True,
    "L@db1,web1": True,
    "L@web": False,
    "G@os:debian": True,
    "G@os:Arch": False,
    "G@roles:w*": True,
    "G@roles:cache:redis": True,
    "G@disks:sda": True,
    "G@disks:*:size:10": True,
    "G@url:http://a:80": True,
    "G@missing:*": False,
    "G@id:web1": True,
    "P@os:(Debian|Ubuntu)": True,
    "I@site:ams": True,
    "J@site:^b": False,
    "S@10.0.0.0/8": True,
    "S@10.1.2.4": False,
    "N@front": True,
    "N@back": False,
    "web* and not G@os:Arch": True,
    "web* not G@os:Debian": False,
    "web1 or db* and db1": True,
    "( web1 or db* ) and db1": False,
    "not db1": True,
}


def test_compound_targets_match_as_in_salt(inlay):
    inlay.write("grains.yml", GRAINS)
    inlay.write("site.yml", "site: ams")
    files = {f"t{n}.sls": json.dumps({"hit": {target: True}}) for n, target in enumerate(TARGETS)}
    files["top.sls"] = json.dumps({"base": {target: [f"t{n}"] for n, target in enumerate(TARGETS)}})
    seen = pillar(inlay, files, "-grains", "grains.yml", "-data", "site.yml", "-pillar", "p", "-group", "front")["hit"]
    assert {target: target in seen for target in TARGETS} == TARGETS


@pytest.mark.parametrize(
    ("matcher", "target"),
    [
        ("glob", "w*"),
        ("pcre", "w.b"),
        ("list", "a,web1"),
        ("grain", "os:Deb*"),
        ("grain_pcre", "os:D.b"),
        ("ipcidr", "10.1.0.0/16"),
    ],
)
def test_match_names_a_matcher_and_grains_may_be_salt_calls_output(inlay, matcher, target):
    inlay.write("g.json", json.dumps({"local": {"os": "Debian", "ipv4": ["10.1.2.3"]}}))
    files = {"top.sls": json.dumps({"base": {target: [{"match": matcher}, "a"]}}), "a.sls": "a: 1"}
    assert pillar(inlay, files, "-grains", "g.json") == {"a": 1}


@pytest.mark.parametrize(
    "grains",
    [
        {"web1": {"id": "web1", "os": "Debian"}},
        {"db1": {"id": "db1", "os": "Arch"}, "web1": {"id": "web1", "os": "Debian"}, "web2": "Minion did not return."},
    ],
)
def test_grains_may_be_what_a_master_prints(inlay, grains):
    files = {"top.sls": "base: {'G@os:Debian': [a]}", "a.sls": "a: 1"}
    inlay.write("g.json", json.dumps(grains))
    assert pillar(inlay, files, "-grains", "g.json") == {"a": 1}


@pytest.mark.parametrize(
    "grains", [{"web1": {"role": "cache"}}, {"id": "web1", "web1": {"role": "cache"}, "docker": {"id": "docker"}}]
)
def test_a_grain_that_is_a_map_is_not_taken_for_a_minion(inlay, grains):
    files = {"top.sls": "base: {'G@web1:role:cache': [a]}", "a.sls": "a: 1"}
    inlay.write("g.json", json.dumps(grains))
    assert pillar(inlay, files, "-grains", "g.json") == {"a": 1}


TWO_TREES = {
    "base/top.sls": "base: {'*': [a]}",
    "base/a.sls": "a: {base: 1, env: {{ saltenv }} }",
    "prod/top.sls": "prod: {'*': [a]}",
    "prod/a.sls": "a: {env: {{ saltenv }} }",
}


@pytest.mark.parametrize("layers", ["-pillar prod=p/prod -pillar base=p/base", "-pillar p"])
def test_all_environments_merge_unless_env_picks_one(inlay, layers):
    assert pillar(inlay, TWO_TREES, *layers.split()) == {"a": {"base": 1, "env": "prod"}}
    assert pillar(inlay, TWO_TREES, *layers.split(), "-env", "prod") == {"a": {"env": "prod"}}
    assert "-env matches nothing" in pillar(inlay, TWO_TREES, *layers.split(), "-env", "prdo", status=1)


def test_one_folder_serves_whichever_environment_is_chosen(inlay):
    files = {
        "top.sls": "base: {'*': [a]}\nprod: {'*': [b]}\ndev: {'*': [c]}",
        "a.sls": "a: 1",
        "b.sls": "b: 1",
        "dev/c.sls": "c: 1",
    }
    assert [pillar(inlay, files, *env) for env in ([], ["-env", "prod"], ["-env", "dev"])] == [
        {"a": 1},
        {"b": 1},
        {"c": 1},
    ]


def test_a_host_whose_environment_the_pillar_lacks_gets_base_alone(inlay):
    inlay.write("inlay.hcl", 'host "web1" { env = "qa" }\ndata { pillar = "p" }')
    assert pillar(inlay, TWO_TREES, "-pillar", "p") == {"a": {"base": 1, "env": "base"}}


def test_includes_go_below_their_file_and_take_defaults_a_key_and_relative_names(inlay):
    files = {
        "top.sls": "include: [more]\nbase: {'*': [app]}",
        "more.sls": "base: {'web*': ['extra.*', absent, {ignore_missing: true}]}",
        "app/init.sls": "include:\n- .low\n- user: {defaults: {name: ann}, key: 'users:ann'}\nx: own",
        "app/low.sls": "include: [..root]\nx: low\nplace: {{ sls }} {{ tpldir }}",
        "root.sls": "root: 1",
        "user.sls": "home: /home/{{ name }}",
        "extra/one.sls": "{% from 'map.jinja' import n %}one: {{ n }}",
        "extra/empty.sls": "",
        "map.jinja": "{% set n = 1 %}",
    }
    assert pillar(inlay, files) == {
        "root": 1,
        "x": "own",
        "place": "app.low app",
        "users": {"ann": {"home": "/home/ann"}},
        "one": 1,
    }


def test_a_first_line_chooses_the_pipe_and_jinja_in_a_value_stays_text(inlay):
    files = {
        "top.sls": "base: {'*': [a, b]}",
        "a.sls": "#!yaml\na: '{{ x }}'",
        "b.sls": '#!jinja|json\n{"b": "{{ none }}"}',
    }
    assert pillar(inlay, files) == {"a": "{{ x }}", "b": "None"}


def test_armored_text_loses_its_last_newlines_and_binary_stays_exact(keyed, locks):
    text, binary = locks.armored("{{ abc }}\n\n", 2), locks.armored(b"\xff\n", 2)
    files = {"top.sls": "base: {'*': [a]}", "a.sls": f"#!jinja|yaml|gpg\ntext: |\n{text}binary: |\n{binary}"}
    assert pillar(keyed, files) == {"text": "{{ abc }}", "binary": {"base64": "/wo="}}


def test_pillar_pipe_is_the_default_for_files_with_no_first_line(keyed, locks):
    files = {"top.sls": "base: {'*': [a]}", "a.sls": "a: |\n" + locks.armored("abc", 2)}
    assert pillar(keyed, files, "-pillar-pipe", "jinja | yaml | gpg") == {"a": "abc"}


def test_a_wholly_encrypted_pillar_file_is_rendered(keyed, locks):
    files = {"top.sls": "base: {'*': [a, b]}", "a.sls": "#!gpg|jinja|yaml\n" + locks.armored("a: {{ 1 + 1 }}")}
    assert pillar(keyed, files | {"b.sls.age": locks.age("b: {{ grains.id }}")}) == {"a": 2, "b": "web1"}


def test_a_file_tree_gives_groups_then_the_host_byte_for_byte(inlay):
    files = {
        "nodegroups/web/a/x": "group\n",
        "nodegroups/web/a/y": "group\n",
        "hosts/web1/a/y": "{{ own }}\n\n",
        "hosts/db1/z": "",
    }
    assert pillar(inlay, files, "-group", "web") == {"a": {"x": "group\n", "y": "{{ own }}\n\n"}}


def test_with_a_pillar_jinja_is_salts_and_without_one_salt_jinja_is(inlay):
    pillar(inlay, {"top.sls": "base: {'*': [a]}", "a.sls": "salt: {x: 1}"})
    template = "{% if true %}\n{{ salt['pillar.get']('salt:x') }} {{ grains.id }} {{ none }}{% endif %}"
    assert inlay("render", "-", "-pipe", "jinja", "-pillar", "p", "-host", "h", stdin=template).out == "\n1 h None"
    inlay.write("d.yml", "x: 2")
    template = "{{ pillar.x }} {{ none }}"
    assert inlay("render", "-", "-pipe", "salt-jinja", "-data", "d.yml", stdin=template).out == "2 None"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"top.sls": "base:\n  '*':\n    - commn", "common.sls": ""}, ["top.sls:3", 'did you mean "common"']),
        ({"top.sls": "base:\n  '(a or b)': [a]"}, ["top.sls:2", "malformed"]),
        ({"top.sls": "base:\n  a: [{match: grian}]"}, ["top.sls:2", 'did you mean "grain"']),
        ({"top.sls": "base:\n  '*': [/../outside]", "../outside": ""}, ["does not exist"]),
        ({"a.sls": "include: [b]", "b.sls": "\ninclude: [a]"}, ["b.sls:2", "a -> b -> a"]),
        ({"a.sls": "include: [b]", "b.sls": "\n{{ nope }}"}, ["b.sls:2", "from p/a.sls:1", "from p/top.sls:1"]),
        ({"a.sls": "#!py\n"}, ["a.sls:1", 'no stage is named "py"']),
        ({"a.sls": "#!yaml|jinja\n"}, ["a.sls:1", "yaml gives data"]),
        ({"a.sls": "- 1"}, ["does not hold a map"]),
    ],
)
def test_a_fault_names_its_file_its_line_and_the_way_there(inlay, files, said):
    error = pillar(inlay, {"top.sls": "base: {'*': [a]}"} | files, status=1)
    assert [part for part in said if part not in error] == [], error


class TestWithNoHost:
    REFUSAL = "nothing in the pillar applies, since no host is named"

    @pytest.fixture(autouse=True)
    def project(self, inlay):
        inlay.write("p/top.sls", "base: {'web*': [web]}")
        inlay.write("p/web.sls", "{own: web, low: web, high: web, merged: {own: web}}")
        inlay.write("low.yml", "low: below")
        inlay.write("high.yml", "high: above\nlazy: \"{{ salt['pillar.get']('own', 'fallback') }}\"")
        inlay.write("merged.sls", "merged: {other: 1}")
        layers = ['paths = ["low.yml"]', 'pillar = "p"', 'pillar = "merged.sls"', 'paths = ["high.yml"]']
        inlay.write("inlay.hcl", "".join(f"data {{ {layer} }}\n" for layer in layers))

    @pytest.mark.parametrize(
        ("name", "text", "expected"),
        [
            ("t.j2", "{{ low }} {{ high }} {{ given }} {{ own | default('none') }}", "below above 1 none"),
            ("t.j2", "{{ pillar.high }} {{ pillar.get('given') }} {{ salt['pillar.get']('high') }}", "above 1 above"),
            ("t.j2", "{{ salt['config.get']('saltenv') }}{% if false %}{{ pillar.own }}{% endif %}", "base"),
            ("t.tftpl", '${low} ${data.high} ${pillar.given} ${true ? "a" : data.own}', "below above 1 a"),
            ("t.ctmpl", '{{ define "a" }}{{ .given }}{{ end }}{{ .high }} {{ template "a" . }}', "above 1"),
        ],
    )
    def test_a_template_that_does_not_depend_on_the_pillar_renders(self, inlay, name, text, expected):
        assert inlay("render", "-var", "given=1", inlay.write(name, text)).out == expected

    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("t.j2", "{{ pillar.own | default('fallback') }}"),
            ("t.j2", "{{ pillar.get('own', 'fallback') }}"),
            ("t.j2", "{{ pillar['low'] }}"),
            ("t.j2", "{{ 'web' if 'own' in pillar }}"),
            ("t.j2", "{{ pillar | json }}"),
            ("t.j2", "{% for key, value in salt['pillar.items']().items() %}{{ value }}{% endfor %}"),
            ("t.j2", "{{ salt['pillar.get']('merged:own', 'fallback') }}"),
            ("t.j2", "{{ salt['config.get']('own', 'fallback') }}"),
            ("t.j2", "{{ salt['pillar.filter_by']({'web': 'web', 'default': 'fallback'}, 'own') }}"),
            ("t.j2", "{{ lazy }}"),
            ("t.tftpl", '${try(own, "fallback")}'),
            ("t.tftpl", '${try(var.own, "fallback")}'),
            ("t.tftpl", '${try(pillar.merged.own, "fallback")}'),
            ("t.tftpl", "${data.low}"),
            ("t.tftpl", '${lookup(data, "own", "fallback")}'),
            ("t.ctmpl", '{{ or .own "fallback" }}'),
            ("t.ctmpl", "{{ .low }}"),
            ("t.ctmpl", '{{ index . "own" }}'),
        ],
    )
    def test_a_template_that_depends_on_the_pillar_fails(self, inlay, name, text):
        inlay.write(name, text)
        assert "web" in inlay("render", "-host", "web1", name).out
        error = inlay("render", name, status=1).err
        assert self.REFUSAL in error and f"{name}:1" in error

    @pytest.mark.parametrize("layer", ["low.yml", "high.yml"])
    @pytest.mark.parametrize(("name", "text"), [("t.j2", "{{ pillar.own }}"), ("t.tftpl", "${pillar.own}")])
    def test_a_key_that_is_named_pillar_does_not_stand_in_for_it(self, inlay, layer, name, text):
        inlay.write(layer, "pillar: {own: other}")
        assert inlay("render", "-host", "web1", inlay.write(name, text)).out == "web"
        assert self.REFUSAL in inlay("render", name, status=1).err

    def test_a_go_template_with_no_other_data_is_no_exception(self, inlay):
        inlay.write("inlay.hcl", 'data { pillar = "p" }')
        assert inlay("render", inlay.write("t.ctmpl", "{{ 1 }}")).out == "1"
        assert self.REFUSAL in inlay("render", inlay.write("t.ctmpl", "{{ .own }}"), status=1).err

    def test_data_shows_only_what_the_pillar_could_not_change(self, inlay):
        assert inlay("data", "-json", "high").json == "above"
        for path in ([], ["own"], ["low"], ["merged.other"]):
            assert self.REFUSAL in inlay("data", *path, status=1).err

    def test_a_target_for_all_hosts_gives_what_they_share(self, inlay):
        inlay.write("p/top.sls", "base: {'*': [all], 'web*': [web]}")
        inlay.write("p/all.sls", "shared: all")
        inlay.write("t.j2", "{{ pillar.shared }} {{ pillar.low }} {{ pillar.get('own', 'fallback') }}")
        assert inlay("render", "t.j2").out == "all below fallback"


def test_includes_that_multiply_meet_a_limit(inlay):
    files = {f"f{n}.sls": f"#!yaml\ninclude: [f{n + 1}, f{n + 1}]" for n in range(40)}
    assert "too many files" in pillar(inlay, files | {"f40.sls": "", "top.sls": "base: {'*': [f0]}"}, status=1)


def test_the_example_renders_and_gives_one_host_alone_its_key(keyed, locks):
    example = ROOT / "examples/pillar"
    locks.gpg("--import", example / "example-key.asc")
    flags = ["-pillar", example / "pillar", "-env", "prod"]
    rendered = keyed("render", example / "foo.conf.gpg", "-pipe", "gpg | jinja", "-host", "web1", *flags).out
    assert "prod-db-Zw81" in rendered and f"```\n{rendered}```" in (example / "README.md").read_text()

    key = keyed("data", "-reveal", "-host", "web1", *flags, "ssh:ssh_host_rsa_key.gpg").stdout
    assert key == (example / "pillar/prod/ssh/ssh_host_rsa_key.gpg").read_bytes()
    assert keyed("render", "-", "-pipe", "gpg", stdin=key).stdout == b"not a real host key\n\x00\xff\xfe\n"
    assert "ssh" not in keyed("data", "-json", "-host", "web2", *flags).json
