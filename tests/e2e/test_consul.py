"""consul_key, consul_tree and consul_service against real agents."""

import base64

import pytest

from support.consul import consul_agent
from support.fake_server import fake_server
from support.reading import block, failure, value


@pytest.fixture(scope="module")
def guarded():
    with consul_agent(acls=True, tls=True) as agent:
        for key in ("open/a", "closed/a"):
            agent.put(key, "guarded")
        agent.register("db", "n1", "10.0.0.1", 5432)
        yield agent


@pytest.fixture(autouse=True)
def environment(inlay, consul):
    inlay.env |= consul.env


def test_a_key_is_public_and_keeps_its_bytes(inlay, consul):
    consul.put("keys/a b?#%", "e\u0301 ${x}\n")
    consul.put("keys/empty", "")
    consul.put("keys/binary", bytes(range(256)))
    keys = '[consul_key("keys/a b?#%"), consul_key("/keys/empty"), base64encode(consul_key("keys/binary"))]'
    assert inlay("eval", "-json", keys).json == ["e\u0301 ${x}\n", "", base64.b64encode(bytes(range(256))).decode()]


def test_a_key_may_name_the_next(inlay, consul):
    consul.put("chain/first", "chain/second")
    consul.put("chain/second", "2")
    assert value(inlay, 'consul_key(consul_key("chain/first")) + 1') == 3


def test_three_missing_keys_are_named_at_once(inlay):
    message = failure(inlay, '[consul_key("no/a"), consul_key("no/b"), consul_tree("no/c")]')
    assert all(name in message for name in ("no/a does not exist", "no/b does not exist", "begins with no/c/"))
    assert value(inlay, '[try(consul_key("no/a"), "default"), try(consul_tree("no/c"), {})]') == ["default", {}]


def test_a_tree_holds_what_is_below_its_folder(inlay, consul):
    for key in ("tree/a", "tree/dir/", "tree/dir/b", "tree-beside/c", "tree"):
        consul.put(key, key)
    expected = {"a": "tree/a", "dir/b": "tree/dir/b"}
    assert value(inlay, '[consul_tree("tree"), consul_tree("tree/")]') == [expected, expected]


def test_many_keys_stay_within_the_connection_limit(inlay, consul):
    for i in range(500):
        consul.put(f"many/{i}", str(i))
    keys = '[for i in range(500) : consul_key("many/${i}")]'
    assert value(inlay, keys) == [str(i) for i in range(500)]


def test_a_service_gives_its_healthy_instances_in_order(inlay, consul):
    consul.register("api", "n3", "10.0.0.3", 83)
    consul.register("api", "n1", "10.0.0.1", 81, tags=["a b"])
    consul.register("api", "n2", "10.0.0.2", 82, status="warning")
    first, second = inlay("eval", "-json", 'consul_service("api")').json
    assert first == {
        "id": "api-n1",
        "name": "api",
        "address": "10.0.0.1",
        "port": 81,
        "tags": ["a b"],
        "node": "n1",
        "datacenter": "dc1",
        "meta": {},
    }
    assert second["port"] == 83
    assert value(inlay, 'consul_service("api", { tag = "a b", min = 1 })[*].port') == [81]
    assert "api has 2, and min is 3" in failure(inlay, 'try(consul_service("api", { min = 3 }), [])')
    assert value(inlay, 'consul_service("unknown")') == []


def test_an_unknown_datacenter_is_named_as_the_cause(inlay):
    inlay.write("inlay.hcl", block("consul", max_retries=0))
    assert "cannot reach that datacenter" in failure(inlay, 'try(consul_key("a", { datacenter = "mars" }), 1)')


def test_a_404_from_something_else_is_no_absence(inlay):
    with fake_server(lambda request: (404, b"")) as server:
        assert "404" in failure(inlay, 'try(consul_key("a"), 1)', env={"CONSUL_HTTP_ADDR": server.address})


@pytest.mark.parametrize("call", ['consul_key("closed/a")', 'consul_tree("closed")', 'consul_service("db")'])
def test_what_consul_hides_is_forbidden_and_not_absent(inlay, guarded, call):
    inlay.env |= guarded.env | {"CONSUL_HTTP_TOKEN": guarded.token_with('key_prefix "open/" { policy = "read" }')}
    assert value(inlay, 'consul_tree("open")') == {"a": "guarded"}
    assert "is forbidden" in failure(inlay, f"try({call}, 1)")


def test_a_service_whose_nodes_are_hidden_is_forbidden(inlay, guarded):
    inlay.env |= guarded.env | {"CONSUL_HTTP_TOKEN": guarded.token_with('service "db" { policy = "read" }')}
    assert "node_prefix" in failure(inlay, 'consul_service("db")')


def test_the_usual_variables_work(inlay, consul, guarded):
    consul.put("open/a", "plain")
    call = 'consul_key("open/a")'
    assert value(inlay, call, env={"CONSUL_HTTP_ADDR": consul.host_port}) == "plain"
    inlay.env |= guarded.env
    for env in (
        {"CONSUL_HTTP_ADDR": guarded.host_port, "CONSUL_HTTP_SSL": "true"},
        {"CONSUL_HTTP_TOKEN": "", "CONSUL_HTTP_TOKEN_FILE": inlay.write("token", guarded.token + "\r\n")},
        {"CONSUL_CACERT": "", "CONSUL_HTTP_SSL_VERIFY": "false"},
        {"CONSUL_TLS_SERVER_NAME": "server.test"},
    ):
        assert value(inlay, call, env=env) == "guarded"
    assert "token is not valid" in failure(inlay, call, env={"CONSUL_HTTP_TOKEN": "unknown"})
    assert "certificate" in failure(inlay, call, env={"CONSUL_CACERT": ""})
    assert "unreachable" in failure(inlay, call, env={"CONSUL_CLIENT_CERT": "", "CONSUL_CLIENT_KEY": ""})


def test_basic_auth_is_sent(inlay, consul):
    consul.put("open/a", "plain")
    with fake_server(upstream=consul.address) as proxy:
        value(inlay, 'consul_key("open/a")', env={"CONSUL_HTTP_ADDR": proxy.address, "CONSUL_HTTP_AUTH": "me:pass"})
    assert proxy.requests[0].headers["Authorization"] == "Basic bWU6cGFzcw=="


def test_a_named_cluster_has_its_own_token_and_ca(inlay, consul, guarded):
    consul.put("open/a", "plain")
    keys = guarded.certificates
    tls = {"ca_file": keys.ca, "cert_file": keys.client, "key_file": keys.client_key}
    with fake_server(upstream=consul.address) as third:
        second = block("consul", name="second", address=guarded.address, token=guarded.token, **tls)
        inlay.write("inlay.hcl", second + block("consul", name="third", address=third.address))
        each = '[for name in ["default", "second", "third"] : consul_key("open/a", { cluster = name })]'
        assert value(inlay, each) == ["plain", "guarded", "plain"]
    assert [request.headers["X-Consul-Token"] for request in third.requests] == [None]
