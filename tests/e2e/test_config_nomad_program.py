"""`-schema nomad` held against the real program: `nomad config validate`, and running agents."""

import random

import pytest

from support.agent_config import (
    Agents,
    Schema,
    agent_settings,
    config_flags,
    leaves,
    lookup,
    nanoseconds,
    nest,
    self_paths,
    validate,
)
from support.cli import cases
from support.programs import wait_until

RUNNABLE = 'data_dir = "/var/lib/nomad"\nserver { enabled = true }\n'
# The agent works these out after the merge.
DERIVED = ("addresses.", "advertise.", "plugin_dir")


@pytest.fixture
def schema(inlay):
    return Schema(inlay("config", "keys", "-schema", "nomad", "-json").json["keys"])


@pytest.fixture
def agents(inlay):
    agents = Agents(inlay.folder)
    inlay.env |= agents.env
    return agents


def show(inlay, paths, *flags):
    return inlay("config", "show", "-schema", "nomad", "-json", "-reveal", *flags, *paths, "confined.hcl").json


def without_single_lists(value):
    """The agent shows each block of a plugin's settings as a list of one."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    return {k: without_single_lists(v) for k, v in value.items()} if isinstance(value, dict) else value


def disagreements(schema, shown, agents, paths):
    config = agents.config(paths)
    assert config, agents.log()
    real = agent_settings(config)
    for key in leaves(shown):
        if key in self_paths():
            real.setdefault(key, (key, None))
    found = {}
    for key, (row, theirs) in real.items():
        ours = lookup(shown, key)
        if schema.rows[row]["type"].endswith("duration"):
            ours, theirs = nanoseconds(ours), nanoseconds(theirs)
        if schema.rows[row]["secret"]:
            ours, theirs = bool(ours), bool(theirs)
        if (ours or None) != (without_single_lists(theirs) or None) and not key.startswith(DERIVED):
            found[key] = (ours, theirs)
    return found


def assert_agrees_before_and_after_flatten(inlay, schema, agents, paths):
    assert disagreements(schema, show(inlay, paths), agents, paths) == {}

    warnings = inlay("config", "flatten", "-schema", "nomad", "-out", "flat.hcl", *config_flags(paths)).err
    left = disagreements(schema, show(inlay, paths, "-intended"), agents, ["flat.hcl"])
    assert {key: pair for key, pair in left.items() if f"  {key} should be" not in warnings} == {}


def test_an_agent_loses_the_vault_address_to_a_later_folder_and_keeps_it_after_flatten(inlay, schema, agents):
    inlay.write("base.d/vault.hcl", 'vault {\n  address = "https://127.0.0.11:8200"\n}\n')
    inlay.write("local.d/role.hcl", 'vault {\n  create_from_role = "servers"\n}\n')
    inlay.write("local.d/log.hcl", 'log_level = "WARN"\n')
    paths = ["base.d", "local.d"]

    assert agents.config(paths)["Vaults"][0]["Addr"] == "https://vault.service.consul:8200"
    assert_agrees_before_and_after_flatten(inlay, schema, agents, paths)
    assert agents.config(["flat.hcl"])["Vaults"][0]["Addr"] == "https://127.0.0.11:8200"


def test_an_agent_agrees_on_each_of_its_merging_faults(inlay, schema, agents):
    inlay.write(
        "a.hcl",
        """
        enable_debug = true
        consul { name = "west", timeout = "20s", verify_ssl = false, tags = ["a"] }
        vault  { name = "west", jwt_auth_backend_path = "jwt-west" }
        vault  { name = "west", default_identity { aud = ["lost"], ttl = "1h" } }
        plugin "docker" { config { allow_privileged = true, volumes { enabled = true } } }
        reporting { export_interval = "1h" }
        client {
          reserved { cpu = 500 }
          host_volume "certs" { path = "/srv/certs", read_only = true }
          host_network "lan" { cidr = "10.0.0.0/8", reserved_ports = "22" }
          server_join { retry_join = ["a"] }
        }
        client { server_join { retry_join = ["b"] } }
        server {
          default_scheduler_config {
            scheduler_algorithm = "spread"
            preemption_config { batch_scheduler_enabled = true }
          }
        }
        """,
    )
    inlay.write(
        "b.d/1.hcl",
        """
        enable_debug = false
        consul { name = "west", tags = ["b"] }
        plugin "docker" { config { pids_limit = 100 } }
        reporting { export_interval = "2h" }
        ui { label { text = "staging" } }
        client {
          reserved { cpu = 0 }
          bind_wildcard_default_host_network = false
          host_volume "certs" { path = "/mnt/certs" }
          host_network "lan" { cidr = "10.1.0.0/16" }
          template { wait_bounds { min = "1s", max = "9s" } }
        }
        server {
          search { limit_query = 30 }
          default_scheduler_config { memory_oversubscription_enabled = true }
        }
        """,
    )
    inlay.write("b.d/2.hcl", 'consul { name = "east" }\nvault { name = "west" }\n')
    inlay.write("b.d/3.json", '{"vault": {"default_identity": {"ttl": "2h"}}}')

    assert_agrees_before_and_after_flatten(inlay, schema, agents, ["a.hcl", "b.d"])


def test_an_agent_agrees_on_syntax_and_weak_typing(inlay, schema, agents):
    inlay.write(
        "a.hcl",
        r"""
        "Region" = "eu", datacenter = 12 /* a comment */ leave_on_interrupt = "TRUE"
        client = {
          gc_max_allocs = 010  network_speed = "0x1_0"  gc_disk_usage_threshold = 85
          meta {
            a.b-c = "${f("q\n")} $${x} %{ if }"
            escapes = "\x41\101\u00e9\t\\ \x24{"
            number = 1.50
            plain = <<X
          one
          X
            indented = <<-X
              one
                two
              X
            ragged = <<-X
            one
              X
          }
          host_volume = { v = { path = "/v" } }
        }
        consul { name = "w", tags = "lone", share_ssl = 2, grpc_address = true, server_failures_before_warning = 2.7 }
        """.replace("\n", "\r\n"),
    )
    inlay.write(
        "b.json", '{"client": {"meta": {"j": "${x"}}, "name": null, "ui": [{"enabled": 1, "label": {"text": 7}}],'
    )

    assert_agrees_before_and_after_flatten(inlay, schema, agents, ["a.hcl", "b.json"])


# Keys that a server takes any plain value for, and that name nothing to contact.
INERT = ("client.", "ui.", "vault.", "consul.", "autopilot.", "audit.", "sentinel.", "reporting.", "plugin.", "acl.")
INERT += (
    "server.search.",
    "server.plan_rejection_tracker.",
    "server.raft_boltdb.",
    "telemetry.disable_",
    "enable_debug",
)
NOT_INERT = ("enabled", "name", "address", "_dir", "_file", "ca_path", "_ports", "_port", "_family", "_size", "_limit")
NOT_INERT += ("extra_paths", "host_volume.*.path", "node_pool", "auth", "_expiration_ttl", "min_quorum")
SAMPLES = {
    "string": ["", "a", "b"],
    "bool": [True, False],
    "int": [0, 3, 7],
    "float": [0, 12.5],
    "duration": ["0s", "10s", "90m"],
    "late duration": ["0s", "10s", "90m"],
    "list(string)": [[], ["a"], ["b", "a"]],
    "map(string)": [{"a": "1"}, {"a": "", "b": "2"}],
}


@pytest.mark.parametrize("seed", range(4))
def test_an_agent_agrees_on_random_layers(inlay, schema, agents, seed):
    chance = random.Random(seed)
    keys = [key for key in schema.values if key.startswith(INERT) and not key.endswith(NOT_INERT)]
    trees = []
    for _ in range(6):
        settings = {
            key.replace("*", chance.choice(["east", "west"])): chance.choice(SAMPLES[schema.values[key]["type"]])
            for key in chance.sample(keys, len(keys) // 3)
        }
        tree = nest(settings)
        for volume in (lookup(tree, "client.host_volume") or {}).values():
            volume["path"] = "/srv"
        trees.append(tree)

    assert_agrees_before_and_after_flatten(inlay, schema, agents, schema.spread(inlay, chance, trees))


@pytest.mark.parametrize(
    "text",
    [
        'server { job_gc_threshold = "1d" }',
        'limits { rpc_handshake_timeout = "30" }',
        'log_level = "loud"',
        'server { encrypt = "YWJj" }',
        "server { raft_multiplier = 100 }",
        'server { job_max_source_size = "big" }',
        'server { client_introduction { enforcement = "x" } }',
        'telemetry { prefix_filter = ["x"] }',
        "server { raft_protocol = 2 }",
        "server { job_default_priority = 101 }",
        "server { raft_snapshot_threshold = 0 }",
        'server { client_introduction { max_identity_ttl = "1m" } }',
        'server { retry_max = 3, server_join { retry_join = ["127.0.0.1:1"] } }',
        "limits { rpc_max_conns_per_client = 25 }",
        "tls { rpc = true }",
        'tls { tls_min_version = "1.2" }',
    ],
)
def test_check_catches_what_passes_validate_and_then_stops_the_agent(inlay, agents, text):
    inlay.write("a.hcl", f"\n{text}\n")

    assert validate(inlay.folder, "a.hcl", "confined.hcl").returncode == 0
    with agents.start(["a.hcl"]) as agent:
        wait_until(lambda: agent.poll() is not None, "the agent to stop")
    assert "a.hcl:2" in inlay("config", "check", "-schema", "nomad", "a.hcl", "confined.hcl", status=1).err


def test_nomad_still_judges_the_sample_files_as_recorded(inlay):
    inlay.write("base.hcl", RUNNABLE)
    changed = []
    for case in cases("agent-files"):
        inlay.write("a.hcl", case["file"])
        if (validate(inlay.folder, "base.hcl", "a.hcl").returncode == 0) != case["valid"]:
            changed.append(case["file"])

    assert changed == []


GOOD = {"string": "a", "bool": True, "int": 1, "float": 1.5, "list(string)": ["a"], "map(string)": {"a": "b"}}
BAD = {"string": ["a"], "bool": "maybe", "int": "x", "float": "x", "list(string)": [["a"]], "map(string)": "a"}


def placed(key):
    return key.replace("*", "aead")


def test_nomad_reads_every_key_of_the_table(inlay, schema):
    settings = {placed(key): GOOD.get(row["type"], "1s") for key, row in schema.values.items()}
    inlay.write("a.hcl", schema.hcl(nest(settings)))

    # These values are of the right types only, so the checks after the merge may still refuse them.
    result = validate(inlay.folder, "a.hcl")
    assert "Error loading" not in result.stderr + result.stdout
    assert "Configuration is invalid" in result.stderr + result.stdout
    inlay("config", "show", "-schema", "nomad", "a.hcl")


def test_nomad_refuses_a_value_of_the_wrong_type_for_every_key_of_the_table(inlay, schema):
    """Only a key that Nomad knows can fail so, even in a block that drops unknown ones."""
    files = {}
    for number, (key, row) in enumerate(schema.values.items()):
        value = "1d" if row["type"] == "duration" else BAD.get(row["type"], ["a"])
        files[f"{number}.hcl"] = key
        inlay.write(f"{number}.hcl", schema.hcl(nest({placed(key): value})))

    theirs = validate(inlay.folder, *files).stderr
    ours = inlay("config", "check", "-schema", "nomad", "-json", *files, status=1).json["findings"]

    assert [key for name, key in files.items() if f"/{name}" not in theirs and f" {name}" not in theirs] == []
    assert {finding["file"] for finding in ours if finding["severity"] == "error"} == set(files)


def test_an_agent_shows_no_setting_that_the_table_lacks(agents):
    def paths(node, prefix):
        for name, value in node.items():
            if isinstance(value, list) and value and isinstance(value[0], dict):
                yield from paths(value[0], f"{prefix}{name}[*].")
            elif isinstance(value, dict) and value:
                yield from paths(value, f"{prefix}{name}.")
            else:
                yield prefix + name

    known = self_paths().values()
    unknown = {path for path in paths(agents.config([]), "") if not any(k.startswith(path) for k in known)}

    # What the agent keeps for itself.
    internal = ("Version.", "DevMode", "Files", "ConfigPaths", "Client.IntroToken", "Server.LicenseEnv")
    internal += ("TLSConfig.KeyLoader", "TLSConfig.Checksum", "Vaults[*].ConnectionRetryIntv")
    assert {path for path in unknown if not path.endswith("HCL") and not path.startswith(internal)} == set()


def test_nomad_crashes_on_a_keyring_that_gains_its_keys_later_and_flatten_mends_it(inlay):
    inlay.write("a.hcl", RUNNABLE + 'keyring "awskms" { name = "k" }')
    inlay.write("b.hcl", 'keyring "awskms" { name = "k", kms_key_id = "id" }')

    inlay("config", "flatten", "-schema", "nomad", "-out", "flat.hcl", "a.hcl", "b.hcl")

    assert "panic" in validate(inlay.folder, "a.hcl", "b.hcl").stderr
    assert "crashes" in inlay("config", "check", "-schema", "nomad", "a.hcl", "b.hcl", status=1).err
    assert validate(inlay.folder, "flat.hcl").returncode == 0
