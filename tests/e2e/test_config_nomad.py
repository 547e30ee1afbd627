"""`config show|explain|check|flatten -schema nomad`."""

import json
import random

import pytest

from support.agent_config import Schema, config_flags, leaves, lookup, nest
from support.cli import cases

CASES = cases("agent-config")


@pytest.fixture
def config(inlay):
    return lambda verb, *arguments, **options: inlay("config", verb, "-schema", "nomad", *arguments, **options)


@pytest.fixture
def split_vault(inlay):
    inlay.write("base.d/vault.hcl", 'vault {\n  address = "https://vault.example.com:8200"\n}\n')
    inlay.write("local.d/role.hcl", 'vault {\n  create_from_role = "servers"\n}\n')
    inlay.write("local.d/log.hcl", 'log_level = "WARN"\n')
    return config_flags(["base.d", "local.d"])


def findings(config, *arguments, status=1, env=None):
    return config("check", "-json", *arguments, status=status, env=env).json["findings"]


def places(found):
    return [(finding["key"], finding["file"], finding["line"]) for finding in found]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(inlay, config, case):
    for name, text in case["files"].items():
        inlay.write(name, text)
    flags = config_flags(case["config"])
    if "error" in case:
        for verb in ("show", "check", "flatten"):
            result = config(verb, *flags, status=1)
            assert result.summary == case["error"]
            assert case["mentions"] in result.err
        return

    intended = config("show", "-json", "-intended", *flags).json
    real = config("show", "-json", *flags).json
    faults = case.get("nomad", {})

    assert {key: lookup(intended, key) for key in case["expect"]} == case["expect"]
    assert {key: lookup(real, key) for key in case["expect"]} == case["expect"] | faults
    assert {finding["key"] for finding in findings(config, *flags, status=1 if faults else 0)} >= set(faults)


def test_check_fails_where_nomad_does_and_show_reads_all_that_nomad_reads(inlay, config):
    """A `flawed` file passes `nomad config validate`, and loses a value or stops the agent."""
    inlay.write("base.hcl", 'data_dir = "/var/lib/nomad"\nserver { enabled = true }\n')
    for case in cases("agent-files"):
        inlay.write("a.hcl", case["file"])
        result = config("check", "base.hcl", "a.hcl", status=None)
        assert result.status == (0 if case["valid"] and not case.get("flawed") else 1), case
        assert result.status == 0 or ("a.hcl:" in result.err and result.summary == case["error"]), case
        if case["valid"]:
            config("show", "base.hcl", "a.hcl")


SAMPLES = {
    "string": ["", "a", 'q"${x}\\\n', "é"],
    "bool": [True, False],
    "int": [0, 1, 500],
    "float": [0, 1.5],
    "duration": ["0s", "10s", "1h30m0s"],
    "late duration": ["0s", "10s"],
    "list(string)": [[], ["a"], ["b", "a"]],
    "map(string)": [{"a": "1"}, {"a": "", "B": "2"}],
}


def read_in_order(settings, row, key, value):
    earlier = settings.get(key)
    if row["merge"] == "append":
        value = (earlier or []) + value
    elif row["merge"] == "append-unique":
        value = (earlier or []) + [item for item in value if item not in (earlier or [])]
    elif row["merge"] == "by-key":
        value = (earlier or {}) | value
    settings[key] = value


@pytest.mark.parametrize("seed", range(25))
def test_however_settings_are_split_the_intended_result_is_that_of_reading_them_in_order(inlay, config, seed):
    chance = random.Random(seed)
    schema = Schema(config("keys", "-json").json["keys"])
    pool = chance.sample([key for key in schema.values if not key.endswith(("*", "*.name"))], 40)
    expected, files = {}, [{}]
    for _ in range(150):
        row = schema.values[chance.choice(pool)]
        key = row["key"].replace("*", chance.choice(["default", "west"]))
        value = chance.choice(SAMPLES[row["type"]])
        if key in files[-1] or chance.random() < 0.1:
            files.append({})
        files[-1][key] = value
        read_in_order(expected, row, key, value)
    flags = config_flags(schema.spread(inlay, chance, map(nest, files)))

    intended = config("show", "-json", "-intended", "-reveal", *flags).json
    assert {key: lookup(intended, key) for key in expected} == expected

    inlay.write("whole.hcl", schema.hcl(nest(expected)))
    assert config("show", "-json", "-intended", "-reveal", "whole.hcl").json == intended

    warnings = config("flatten", "-out", "flat.hcl", *flags).err
    flat = leaves(config("show", "-json", "-reveal", "flat.hcl").json)
    lost = [key for key, value in leaves(intended).items() if (flat.get(key) or None) != (value or None)]
    assert [key for key in lost if f"  {key} should be" not in warnings and leaves(intended)[key] != "0s"] == []


def test_show_names_the_origin_of_each_value_and_what_was_intended(config, split_vault):
    lines = {line.split()[0]: line for line in config("show", *split_vault).out.splitlines()}

    assert lines["log_level"].endswith("# local.d/log.hcl:1")
    assert lines["region"].endswith("# default")
    assert lines["vault.default.address"].endswith('intended: "https://vault.example.com:8200"')


def test_not_set_differs_from_false_zero_and_empty(inlay, config):
    inlay.write("a.hcl", 'name = ""\nvault { enabled = false }\nserver { num_schedulers = 0 }\n')
    inlay.write("b.hcl", "")
    keys = ["name", "vault.default.enabled", "server.num_schedulers"]

    assert [lookup(config("show", "-json", "a.hcl").json, key) for key in keys] == ["", False, 0]
    assert [lookup(config("show", "-json", "b.hcl").json, key) for key in keys] == [None, None, None]


def test_explain_gives_every_layer_the_winner_and_the_reason(config, split_vault):
    (account,) = config("explain", "vault.address", "-json", *split_vault).json["keys"]
    text = config("explain", "vault.default.address", *split_vault).out

    assert [(layer["origin"], layer["outcome"], layer["written"]) for layer in account["layers"]] == [
        ("default", "replaced", True),
        ("base.d/vault.hcl:2", "replaced", True),
        ("local.d/role.hcl:1", "used", False),
    ]
    assert account["intended"] == "https://vault.example.com:8200"
    assert "base.d/vault.hcl:2" in text and "folder" in text and "one -config each" in text


def test_explain_takes_a_block_and_one_entry_of_a_map(inlay, config):
    inlay.write("a.hcl", 'client {\n  meta {\n    rack = "r1"\n    "a.b" = "1"\n  }\n}\n')
    inlay.write("b.hcl", 'client {\n  meta {\n    rack = "r2"\n  }\n}\n')

    def explain(key):
        return config("explain", key, "-json", "a.hcl", "b.hcl").json["keys"]

    assert [account["key"] for account in explain("client.meta")] == ["client.meta.a.b", "client.meta.rack"]
    assert [(layer["origin"], layer["outcome"]) for layer in explain("client.meta.rack")[0]["layers"]] == [
        ("a.hcl:3", "replaced"),
        ("b.hcl:3", "used"),
    ]
    assert len(explain("ports")) == 3
    assert "not set" in config("explain", "tls.ca_file", "a.hcl").out
    assert '"address"' in config("explain", "vault.adress", "a.hcl", status=1).err


def test_check_says_where_the_value_is_lost_and_how_to_keep_it(config, split_vault):
    (finding,) = findings(config, *split_vault)

    assert places([finding]) == [("vault.default.address", "base.d/vault.hcl", 2)]
    assert "local.d/role.hcl:1" in " ".join(finding["notes"])
    assert "one -config each" in finding["hint"]
    config("check", "base.d", "local.d/log.hcl", "local.d/role.hcl")


def test_a_key_that_nomad_drops_is_a_warning_unless_strict(inlay, config):
    inlay.write("a.hcl", 'vault {\n  adress = "x"\n}\nservers = ["a"]\n')

    found = findings(config, "a.hcl", status=0)

    assert [(f["severity"], f["line"], f["suggestion"]) for f in found] == [
        ("warning", 2, "address"),
        ("warning", 4, "client.servers"),
    ]
    assert {finding["severity"] for finding in findings(config, "-strict", "a.hcl")} == {"error"}


def test_one_run_reports_everything_under_the_right_names(inlay, config):
    inlay.write("d/a.hcl", 'acl {\n  role_ttl = "1d"\n  enabled = "yes"\n}\nclient {\n  reserved { cpus = 1 }\n}\n')
    inlay.write("d/b.hcl", "\nclient {\n")
    inlay.write("d/c.json", '{\n"server": {"job_gc_threshold": "1d"},\n"data_dir": "here"}')
    (inlay.folder / "d/e.hcl").symlink_to("gone")
    (inlay.folder / "d/f.hcl").symlink_to(".")

    found = findings(config, "d", "absent.d")

    assert places(found[3:]) == [
        ("acl.role_ttl", "d/a.hcl", 2),
        ("acl.enabled", "d/a.hcl", 3),
        ("client.reserved.cpus", "d/a.hcl", 6),
        (None, "d/b.hcl", 2),
        ("server.job_gc_threshold", "d/c.json", 2),
        ("data_dir", "d/c.json", 3),
    ]
    assert "dangling" in found[0]["summary"] and "d/e.hcl" in found[0]["detail"]
    assert "d/f.hcl" in found[1]["detail"]
    assert "absent.d" in found[2]["detail"]


def test_a_late_duration_that_a_later_file_replaces_is_only_a_warning(inlay, config):
    inlay.write("a.hcl", 'server { job_gc_threshold = "1d" }')
    inlay.write("b.hcl", 'server { job_gc_threshold = "24h" }')

    assert [finding["severity"] for finding in findings(config, "a.hcl", "b.hcl", status=0)] == ["warning"]


@pytest.mark.parametrize(
    ("first", "second", "key"),
    [
        ('keyring "aead" {}', 'keyring "aead" { key_id = "a" }', "keyring.aead"),
        ('client { host_network "a" {} }', 'client { host_network "a" {} }', "client.host_network.a"),
        ("", 'vault { token = "a" }', "vault.default.token"),
        ("", 'client { log_file = "a" }', "client.log_file"),
        ("", '{"region": "a" "datacenter": "b"}', None),
    ],
)
def test_check_fails_on_what_nomad_mishandles_in_silence(inlay, config, first, second, key):
    inlay.write("a.hcl", first)
    inlay.write("b.hcl", second)

    assert [finding["key"] for finding in findings(config, "a.hcl", "b.hcl")] == [key]


def test_what_stops_only_a_server_is_no_fault_in_a_client(inlay, config):
    inlay.write("a.hcl", "client { enabled = true }\nserver { raft_protocol = 2 }")

    config("check", "a.hcl")
    config("check", "a.hcl", "-set", "server.enabled=true", status=1)


def test_the_environment_is_a_layer_as_in_nomad(inlay, config):
    inlay.write("a.hcl", 'consul { name = "west", token = "from-file" }')
    inlay.write("b.hcl", 'consul { name = "west" }')
    env = {"CONSUL_HTTP_ADDR": "c:1", "VAULT_ADDR": "unused", "VAULT_NAMESPACE": "n", "CONSUL_HTTP_TOKEN_west": "env"}

    shown = config("show", "-json", "-reveal", "a.hcl", "b.hcl", env=env).json

    assert [shown["consul"][name]["address"] for name in ("default", "west")] == ["c:1", "c:1"]
    assert shown["consul"]["west"]["token"] == "env"
    assert shown["vault"]["default"]["namespace"] == "n"
    assert shown["vault"]["default"]["address"] == "https://vault.service.consul:8200"
    assert places(findings(config, "a.hcl", "b.hcl", env=env)) == [("consul.west.token", "a.hcl", 1)]


def test_set_stands_for_an_agents_flags_and_check_says_which_are_needed(inlay, config):
    inlay.write("a.hcl", 'region = "eu"')
    flags = ["-set", "server.enabled=true", "-set", "data_dir=/d", "-set", "region=us"]

    assert "-data-dir" in config("check", "a.hcl").out
    assert "note" not in config("check", "a.hcl", *flags).out
    assert config("show", "-json", "a.hcl", *flags).json["region"] == "us"


SECRETS = """
consul { token = "hunter2", auth = "u:hunter2", address = "https://u:hunter2@consul" timeout = "0s" }
vault { token = "hunter2" tokn = "hunter2" } # was hunter2
acl { replication_token = "hunter2" }
server { encrypt = "hunter2" }
keyring "transit" { anything = "hunter2" }
plugin "docker" { config { auth { password = "hunter2" } } }
client { options = { "consul.token" = "hunter2" } }
client { server_join { retry_join = ["provider=aws secret_access_key=hunter2 tag_key=a"], retry_interval = "0s" } }
plugin "other" { args = ["-api-key=\\"a hunter2\\""], config { tokens = ["hunter2"] } }
http_api_response_headers { Authorization = "hunter2" }
"""


def test_all_that_stands_under_a_secrets_name_is_hidden_but_switches(inlay, config):
    inlay.write("a.hcl", 'plugin "p" { config { password = 86420, use_token = true, secret { key = "hunter2" } } }')
    shown = config("show", "a.hcl").out
    assert "86420" not in shown and "hunter2" not in shown
    assert "use_token = true" in " ".join(shown.split())


def test_no_secret_shows_unless_asked_for(inlay, config):
    inlay.write("a.hcl", SECRETS)
    inlay.write("b.hcl", 'consul { token = "" }\nplugin "docker" { config { a = 1 } }')
    commands = [
        ["show"],
        ["show", "-intended"],
        ["check"],
        *(["explain", key] for key in ("consul", "vault", "plugin")),
    ]

    for command in commands:
        for form in ([], ["-json"]):
            result = config(*command, *form, "a.hcl", "b.hcl", status=None)
            assert result.out and "hunter2" not in result.out + result.err
    assert "hunter2" not in config("flatten", "-out", "flat.hcl", "a.hcl").err
    assert config("show", "-reveal", "-intended", "a.hcl").out.count("hunter2") == 13
    assert "provider=aws secret_access_key=(sensitive) tag_key=a" in config("show", "a.hcl").out


@pytest.mark.parametrize(
    "text",
    [
        "consul { token = hunter2 }",
        'consul { token = "hunter2 }',
        'consul { token: "hunter2" }',
        'consul { token "hunter2" }',
        "consul { token hunter2 }",
        "consul { token: hunter2 }",
        'server { token = 1, retry_join = "provider=digitalocean api_token=hunter2" }',
        "consul { token = 'hunter2' }",
        'consul { token = "hunter2\\d" }',
        'consul { token = ["hunter2"] }',
        'acl { replication_token = "hunter2", replication_token = "hunter2" }',
        '{"consul": {"token": "hunter2" "a": 1}}',
        '{"consul": {"token": hunter2}}',
        '\ufeffconsul { token = "hunter2" }',
    ],
)
def test_a_broken_line_is_shown_without_its_values(inlay, config, text):
    inlay.write("a.hcl", text)

    error = config("check", "a.hcl", status=1).err

    assert "a.hcl:1" in error and "token" in error and "hunter2" not in error


def test_flatten_writes_plaintext_that_only_its_owner_can_read(inlay, config, split_vault):
    inlay.write("base.d/consul.hcl", 'consul { token = "hunter2" }')
    out = inlay.write("flat.hcl", "old")
    out.chmod(0o644)

    config("flatten", "-out", "flat.hcl", *split_vault)

    assert out.stat().st_mode & 0o777 == 0o600
    assert out.read_text() == config("flatten", *split_vault).out
    assert "hunter2" in out.read_text()
    config("check", "-strict", "flat.hcl")


def test_flatten_says_when_no_file_can_give_a_value(inlay, config):
    inlay.write("a.hcl", "client {\n  bind_wildcard_default_host_network = false\n}\n")
    out = inlay.write("flat.hcl", "old")

    assert "no file can give" in config("flatten", "a.hcl").err
    assert "a.hcl:2" in config("flatten", "-strict", "-out", "flat.hcl", "a.hcl", status=1).err
    assert out.read_text() == "old"


def test_a_linked_folder_is_followed_and_an_empty_one_is_a_warning(inlay, config):
    inlay.write("real.hcl", 'region = "eu"')
    (inlay.folder / "d/sub.hcl").mkdir(parents=True)
    (inlay.folder / "d/a.hcl").symlink_to("../real.hcl")
    (inlay.folder / "link").symlink_to("d")
    (inlay.folder / "empty").mkdir()

    assert config("show", "-json", "link/", "empty").json["region"] == "eu"
    assert [finding["detail"] for finding in findings(config, "link", "empty", status=0)] == ["empty"]


@pytest.mark.parametrize("text", ["a {" * 10**5, "a = " + "[" * 10**5, "a " * 10**5, '{"a":' * 10**5], ids=range(4))
def test_deep_nesting_is_refused(inlay, config, text):
    inlay.write("a.hcl", text)

    assert "nested too deeply" in config("check", "a.hcl", status=1).err


def test_a_file_cut_anywhere_gives_a_finding_or_a_result(inlay, config):
    texts = [
        SECRETS + 'name = <<-X\n a\n X\nregion = "${a}\\u00e9"',
        json.dumps({"client": [{"servers": ["a\n", 1.5]}]}),
    ]
    for number, text in enumerate(texts):
        for end in range(len(text)):
            inlay.write(f"d/{number}-{end}.hcl", text[:end])

    result = config("check", "d", status=1)

    assert f"{sum(map(len, texts))} files checked" in result.out
    assert "hunter" not in result.err
