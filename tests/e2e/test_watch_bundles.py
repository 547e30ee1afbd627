"""inlay watch -bundle, against real Consul under ACLs."""

import re
import uuid

import pytest

from support.bundles import host_block, signer, ssh_key
from support.consul import consul_agent
from support.programs import INLAY, ROOT, wait_until
from support.watching import connections, file_block


@pytest.fixture(scope="module")
def guarded():
    with consul_agent(acls=True) as agent:
        yield agent


class Fleet:
    def __init__(self, inlay, consul, watch, size):
        self.inlay, self.consul, self.watch = inlay, consul, watch
        self.prefix = uuid.uuid4().hex
        self.hosts = [f"web{i}" for i in range(size)]
        self.blocks = "".join(host_block(inlay.folder, host) for host in self.hosts)
        signer(inlay.folder)

    def publish(self, version, *flags, key="deploy", more=""):
        secret = file_block("secret", f'sensitive("hunter {version} of ${{host.name}}")')
        self.inlay.write("repository.hcl", self.blocks + secret + more)
        command = ["bundle", "publish", "-all", "-config", "repository.hcl", "-signing-key", key, *flags]
        self.inlay(*command, f"consul://{self.prefix}", env=self.consul.env)

    def start(self, host, token_of=None):
        token = self.consul.token_with(f'key_prefix "{self.prefix}/{token_of or host}/" {{ policy = "read" }}')
        flags = ["-bundle", f"consul://{self.prefix}", "-host", host, "-identity", f"{host}.key", "-signers", "signers"]
        return self.watch(flags=flags, root=host, ready=False, env=self.consul.env | {"CONSUL_HTTP_TOKEN": token})

    def keys(self, host):
        return self.consul.get(f"kv/{self.prefix}/{host}/?recurse")

    def restore(self, keys):
        """Puts keys back, the head last."""
        for key in sorted(keys, key=lambda key: key["Key"].endswith("/current")):
            self.consul.request("PUT", "txn", [{"KV": {"Verb": "set", "Key": key["Key"], "Value": key["Value"]}}])


def test_twenty_watchers_each_get_their_own_files_from_every_bundle(inlay, guarded, watch):
    fleet = Fleet(inlay, guarded, watch, 20)
    watchers = {host: fleet.start(host) for host in fleet.hosts}
    for watcher in watchers.values():
        watcher.logs("problem", "no bundle is published")
    for version in (1, 2):
        fleet.publish(version)
        for host, watcher in watchers.items():
            watcher.writes("secret", f"hunter {version} of {host}")
    port = int(guarded.host_port.split(":")[1])
    for watcher in watchers.values():
        assert watcher.logs("bundle", times=2)["signer"] == "deploy@example.com"
        assert watcher.get("/health")[0] == 200
        assert connections(watcher.process.pid, port) <= 3
        assert "hunter" not in watcher.log.read_text()


def test_an_older_or_untrusted_bundle_is_refused_and_the_next_good_one_applied(inlay, guarded, watch):
    fleet = Fleet(inlay, guarded, watch, 1)
    fleet.publish(1)
    first = fleet.keys("web0")
    fleet.publish(2)
    watcher = fleet.start("web0")
    watcher.logs("ready")
    fleet.restore(first)
    watcher.logs("problem", "older than the last")
    ssh_key(inlay.folder / "stranger")
    fleet.publish(3, key="stranger")
    watcher.logs("problem", "sign")
    assert watcher.read("secret") == "hunter 2 of web0"

    fleet.publish(4, more=file_block("large", 'format("%01000000d", 7)'))
    watcher.logs("recovered")
    assert (watcher.read("secret"), len(watcher.read("large"))) == ("hunter 4 of web0", 1_000_000)


def test_another_hosts_token_is_told_what_it_needs(inlay, guarded, watch):
    fleet = Fleet(inlay, guarded, watch, 2)
    fleet.publish(1)
    watcher = fleet.start("web0", token_of="web1")
    assert "key_prefix" in watcher.logs("problem", "denies permission")["hint"]
    assert not watcher.root.exists()


def test_a_bundle_that_runs_out_keeps_its_files_and_fails_the_health_check(inlay, guarded, watch):
    fleet = Fleet(inlay, guarded, watch, 1)
    watcher = fleet.start("web0")
    watcher.logs("problem")
    fleet.publish(1, "-ttl", "10s")
    watcher.logs("problem", "expired")
    watcher.until(lambda: watcher.get("/health")[0] == 503, "the health check to fail")
    assert watcher.read("secret") == "hunter 1 of web0"


def test_the_example_job_applies_a_nodes_bundle(inlay, guarded, nomad, watch):
    fleet = Fleet(inlay, guarded, watch, 0)
    node = wait_until(lambda: nomad.get("nodes"), "the node")[0]["Name"]
    fleet.prefix, fleet.blocks = "inlay/bundles", host_block(inlay.folder, node)
    fleet.publish(1)
    inlay.write("consul-token", guarded.token_with(f'key_prefix "inlay/bundles/{node}/" {{ policy = "read" }}'))
    variables = {"inlay": INLAY, "consul": guarded.address, "folder": inlay.folder}
    variables |= {
        key: inlay.folder / name for key, name in [("identity", f"{node}.key"), ("root", "r"), ("state", "s")]
    }
    flags = [f"-var={key}={value}" for key, value in variables.items()]
    try:
        nomad.cli("job", "run", "-detach", *flags, ROOT / "examples/fleet/watch.nomad.hcl")
        (service,) = wait_until(lambda: nomad.get("service/inlay-watch"), "the service")
        checks = f"client/allocation/{service['AllocID']}/checks"
        wait_until(lambda: [check["Status"] for check in (nomad.get(checks) or {}).values()] == ["success"], "health")
        assert (inlay.folder / "r/secret").read_text() == f"hunter 1 of {node}"
    finally:
        nomad.stop_jobs()


def test_the_command_of_the_example_unit_applies_a_bundle(inlay, guarded, watch):
    fleet = Fleet(inlay, guarded, watch, 1)
    fleet.publish(1)
    command = re.search(
        r"^ExecStart=(.*[^\\\n])$", (ROOT / "examples/fleet/inlay-watch.service").read_text().replace("\\\n", ""), re.M
    )
    ours = {"consul://inlay/bundles": f"consul://{fleet.prefix}", "/etc/ssh/ssh_host_ed25519_key": "web0.key"}
    ours |= {"/etc/inlay/signers": "signers", "/var/lib/inlay": "state", "9464": "0"}
    flags = [ours.get(word, word) for word in command.group(1).split()[2:]]
    assert set(ours.values()) <= set(flags)
    assert watch(flags=[*flags, "-host", "web0"], env=guarded.env).read("secret") == "hunter 1 of web0"
