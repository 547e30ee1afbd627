"""inlay watch against real Consul, Nomad, Kubernetes and Vault, through their changes and outages."""

import base64
import json
import time
import uuid

import pytest

from support.consul import consul_agent
from support.fake_server import fake_server
from support.vault import vault_server
from support.watching import connections, file_block

POLL = ["-poll", "200ms"]


@pytest.fixture
def name(inlay, consul):
    inlay.env |= consul.env
    return f"w{uuid.uuid4().hex[:8]}"


def put_many(consul, values):
    operations = [
        {"KV": {"Verb": "set", "Key": key, "Value": base64.b64encode(value.encode()).decode()}}
        for key, value in values.items()
    ]
    for start in range(0, len(operations), 64):
        consul.request("PUT", "txn", operations[start : start + 64])


def test_keys_trees_and_services_are_followed_with_no_polling(consul, watch, name):
    consul.put(f"{name}/key", "one")
    consul.put(f"{name}/tree/a", "1")
    watcher = watch(
        file_block("key", f'consul_key("{name}/key", {{ watch = true }})'),
        file_block("later", f'try(consul_key("{name}/later"), "none")'),
        file_block("tree", f'jsonencode(consul_tree("{name}/tree"))'),
        file_block("service", f'join(",", consul_service("{name}")[*].address)'),
    )
    consul.put(f"{name}/key", "two")
    watcher.writes("key", "two")
    watcher.until(lambda: watcher.metric("renders_total") == 5, "that file alone to be rendered")
    consul.put(f"{name}/later", "here")
    watcher.writes("later", "here")
    consul.request("DELETE", f"kv/{name}/later")
    watcher.writes("later", "none")
    consul.put(f"{name}/tree/b", "2")
    watcher.writes("tree", '{"a":"1","b":"2"}')
    consul.register(name, name, "192.0.2.1", 80)
    watcher.writes("service", "192.0.2.1")


def test_a_key_that_another_names_is_followed_and_the_old_one_dropped(consul, watch, name):
    put_many(consul, {f"{name}/which": "a", f"{name}/a": "A", f"{name}/b": "B"})
    watcher = watch(file_block("f", f'consul_key("{name}/${{consul_key("{name}/which")}}")'))
    consul.put(f"{name}/which", "b")
    watcher.writes("f", "B")
    consul.put(f"{name}/b", "B2")
    watcher.writes("f", "B2")
    watcher.until(lambda: watcher.metric("references") == 2, "the old key to be dropped")


def test_for_each_follows_a_tree(consul, watch, name):
    consul.put(f"{name}/a", "1")
    lines = (f'for_each = consul_tree("{name}")', 'path = "/sites/${each.key}"')
    watcher = watch(file_block("sites", "each.value", *lines), flags=["-prune"])
    put_many(consul, {f"{name}/a": "2", f"{name}/b": "3"})
    watcher.writes("sites/a", "2")
    watcher.writes("sites/b", "3")
    consul.request("DELETE", f"kv/{name}/a")
    assert watcher.logs("removed")["path"] == "/sites/a"


def test_a_thousand_keys_take_one_connection(consul, watch, name):
    put_many(consul, {f"{name}/{i}": "." for i in range(1000)})
    watcher = watch(file_block("f", f'join("", [for i in range(1000) : consul_key("{name}/${{i}}")])'))
    consul.put(f"{name}/999", "!")
    watcher.writes("f", "." * 999 + "!")
    assert watcher.metric("queries") == 1
    port = int(consul.host_port.split(":")[1])
    watcher.until(lambda: connections(watcher.process.pid, port) == 1, "the query's connection to be the only one")


def test_what_max_queries_leaves_out_is_polled(consul, watch, name):
    put_many(consul, {f"{name}/{key}": "1" for key in "ab"})
    blocks = [file_block(key, f'consul_key("{name}/{key}")') for key in "ab"]
    watcher = watch(*blocks, "watch { max_queries = 1 }\n", flags=POLL)
    watcher.logs("warning", "max_queries")
    consul.put(f"{name}/b", "2")
    watcher.writes("b", "2")
    assert watcher.metric("queries") == 1


def test_a_missing_key_or_too_few_instances_leave_the_old_file(consul, watch, name):
    consul.put(name, "one")
    consul.register(name, name, "192.0.2.1", 80)
    service = file_block("service", f'consul_service("{name}", {{ min = 1 }})[0].address')
    watcher = watch(file_block("key", f'consul_key("{name}")'), service)
    consul.request("DELETE", f"kv/{name}")
    consul.register(name, name, "192.0.2.1", 80, status="critical")
    watcher.logs("problem", "no such key")
    watcher.logs("problem", times=2)
    assert (watcher.read("key"), watcher.read("service")) == ("one", "192.0.2.1")


def test_a_stopped_consul_is_reported_once_and_followed_when_it_returns_with_a_lower_index(inlay, watch):
    with consul_agent() as first:
        inlay.env |= first.env
        for _ in range(50):
            first.put("key", uuid.uuid4().hex)
        first.put("key", "one")
        inlay.write("local", "1")
        watcher = watch(file_block("f", '"${try(consul_key("key"), "fallback")} ${file("local")}"'))
    watcher.logs("problem")
    inlay.write("local", "2")
    watcher.writes("f", "one 2")
    assert watcher.get("/health")[0] == 503

    with consul_agent(port=int(first.host_port.split(":")[1])) as second:
        for value in ("two", "three"):
            second.put("key", value)
            watcher.writes("f", f"{value} 2")
        watcher.logs("recovered")
        assert len([event for event in watcher.events("problem") if "unreachable" in event["message"]]) == 1


def test_an_index_that_falls_starts_again_from_nothing(consul, watch, name):
    def answer(request):
        if "index=" in request.path and not server.count("index=999999999"):
            return 200, [{"Key": name, "Value": "b25l"}], {"X-Consul-Index": "999999999"}
        if "index=999999999" in request.path:
            return 200, [{"Key": name, "Value": "b25l"}], {"X-Consul-Index": "1"}
        return None

    consul.put(name, "one")
    with fake_server(answer, consul.address) as server:
        watcher = watch(file_block("f", f'consul_key("{name}")'), env={"CONSUL_HTTP_ADDR": server.address})
        watcher.until(lambda: server.count("index=") >= 3, "the query after the fall")
        fall = next(i for i, request in enumerate(server.requests) if "index=999999999" in request.path)
        assert "index=" not in server.requests[fall + 1].path
        consul.put(name, "two")
        watcher.writes("f", "two")


def test_a_run_of_500s_is_met_with_growing_waits_and_one_message(consul, watch, name):
    failing = True
    consul.put(name, "one")
    with fake_server(lambda request: (500, b"") if failing else None, consul.address) as server:
        started = time.monotonic()
        env = {"CONSUL_HTTP_ADDR": server.address}
        watcher = watch(file_block("f", f'try(consul_key("{name}"), "fallback")'), env=env, ready=False)
        watcher.until(lambda: len(server.requests) >= 12, "several tries")
        assert time.monotonic() - started > 1.5
        assert not (watcher.root / "f").exists()
        failing = False
        watcher.logs("ready")
    assert watcher.read("f") == "one"
    assert len([event for event in watcher.events("problem") if "500" in event["detail"]]) == 1


def test_a_rotated_consul_token_file_is_read_again(inlay, watch):
    with consul_agent(acls=True) as consul:
        rules = 'key "key" { policy = "read" }'
        consul.put("key", "one")
        inlay.write("token", consul.token_with(rules))
        env = {"CONSUL_HTTP_ADDR": consul.address, "CONSUL_HTTP_TOKEN_FILE": "token"}
        watcher = watch(file_block("f", 'consul_key("key")'), env=env)
        (old,) = (t for t in consul.get("acl/tokens") if any(len(p["Name"]) == 32 for p in t.get("Policies") or []))
        inlay.write("token", consul.token_with(rules))
        consul.request("DELETE", f"acl/token/{old['AccessorID']}")
        for value in ("two", "three"):
            consul.put("key", value)
            watcher.writes("f", value)


def test_a_nomad_variable_is_followed(inlay, nomad, watch):
    nomad.put_variable("watched", {"k": "one"})
    watcher = watch(file_block("f", 'nomad_var("watched", "k")'), env=nomad.env)
    for value in ("two", "three"):
        nomad.put_variable("watched", {"k": value})
        watcher.writes("f", value)


def test_a_kubernetes_secret_is_watched_or_else_polled(inlay, kubernetes, watch):
    kubernetes.put_secret("watched", "db", {"k": b"one"})
    getter = kubernetes.account("watched", "getter")
    kubernetes.allow("watched", "db", "ServiceAccount", "getter")
    inlay.write("inlay.hcl", file_block("f", 'kubernetes_secret("watched/db", "k")'))
    watchers = [
        watch(root=root, env={"KUBECONFIG": inlay.write(f"{root}.json", kubernetes.kubeconfig({"token": token}))})
        for root, token in {"admin": kubernetes.token, "getter": getter}.items()
    ]
    for value in ("two", "three"):
        secret = {"metadata": {"name": "db"}, "stringData": {"k": value}}
        kubernetes.request("PUT", "/api/v1/namespaces/watched/secrets/db", secret)
        for watcher in watchers:
            watcher.writes("f", value)
    assert watchers[0].events("warning") == []
    assert len(watchers[1].events("warning")) == 1


def test_vault_kv_is_polled_and_a_v1_lease_duration_is_no_lease(vault, watch):
    for mount in ("secret", "kv"):
        vault.put(f"{mount}/watched", {"k": "one"})
    blocks = [file_block(mount, f'vault("{mount}/watched", "k")') for mount in ("secret", "kv")]
    watcher = watch(*blocks, flags=POLL, env=vault.env)
    for mount in ("secret", "kv"):
        vault.put(f"{mount}/watched", {"k": "two"})
        watcher.writes(mount, "two")
    assert watcher.metric("next_expiry_timestamp_seconds") is None
    assert watcher.events("warning") == []


def test_a_sealed_vault_leaves_the_files_is_reported_once_and_shows_no_secret(consul, watch, name):
    with vault_server() as vault:
        vault.put("secret/pointer", {"to": "hidden-path"})
        vault.put("secret/hidden-path", {"k": "hunter2"})
        consul.put(name, "1")
        secret = 'try(vault("secret/${vault("secret/pointer", "to")}", "k"), "fallback")'
        watcher = watch(file_block("f", f'join(" ", [{secret}, consul_key("{name}")])'), flags=POLL, env=vault.env)
        vault.post("sys/seal")
        watcher.logs("problem", "sealed")
        consul.put(name, "2")
        watcher.writes("f", "hunter2 2")
        vault.unseal()
        vault.put("secret/hidden-path", {"k": "hunter3"})
        watcher.writes("f", "hunter3 2")
        watcher.logs("recovered")
        watcher.stop()
    assert len([event for event in watcher.events("problem") if "sealed" in event["message"]]) == 1
    assert not any(secret in json.dumps(watcher.events()) for secret in ("hunter", "hidden-path", vault.token))
