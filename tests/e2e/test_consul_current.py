"""What current releases of Consul do. The packaged one is older, so a fake server in front of it adds that."""

import pytest

from support.api import Certificates
from support.fake_server import fake_server
from support.reading import block, failure, value
from support.watching import file_block

FILTERED = {"X-Consul-Results-Filtered-By-ACLs": "true"}


@pytest.fixture
def filtering(inlay, consul):
    """Says of every list that it was filtered, while `.filters` is true."""
    consul.put("current/a", "1")
    consul.register("current", "n1", "10.0.0.1", 80)

    def answer(request):
        status, body, headers = server.forward(request)
        is_list = "recurse" in request.path or "/health/" in request.path
        return status, body, headers | (FILTERED if is_list and server.filters else {})

    with fake_server(answer, consul.address) as server:
        server.filters = True
        inlay.env["CONSUL_HTTP_ADDR"] = server.address
        yield server


@pytest.mark.parametrize("function", ["consul_tree", "consul_service"])
def test_a_filtered_list_is_an_error_unless_a_part_is_accepted(inlay, filtering, function):
    for name in ("current", "all-hidden"):
        assert "partial = true" in failure(inlay, f'try({function}("{name}"), [])')
    assert value(inlay, f'length({function}("current", {{ partial = true }}))') == 1
    inlay.write("inlay.hcl", block("consul", partial=True))
    assert value(inlay, f'length({function}("current"))') == 1
    assert "left out" in failure(inlay, f'{function}("current", {{ partial = false }})')


def test_filtering_does_not_count_on_a_query_that_watch_widened(consul, filtering, watch):
    for i in range(10):
        consul.put(f"widened/{i}", "a")
    watcher = watch(file_block("f", 'join("", [for i in range(10) : consul_key("widened/${i}")])'))
    watcher.until(lambda: filtering.count("recurse=true&index"), "a query of the prefix")
    consul.put("widened/9", "b")
    watcher.writes("f", "aaaaaaaaab")
    assert watcher.events("problem") == []


def test_watch_keeps_the_whole_tree_when_a_part_becomes_hidden(consul, filtering, watch):
    filtering.filters = False
    consul.put("hiding/a", "1")
    watcher = watch(file_block("f", 'jsonencode(consul_tree("hiding"))'))
    filtering.filters = True
    consul.put("hiding/a", "2")
    watcher.logs("problem", "left out")
    assert watcher.read("f") == '{"a":"1"}'


def test_ssl_wins_over_an_http_address(inlay, consul, tmp_path):
    consul.put("current/a", "1")
    keys = Certificates(tmp_path)
    inlay.env |= {"CONSUL_HTTP_SSL": "true", "CONSUL_HTTP_TOKEN": "hunter2", "CONSUL_CACERT": keys.ca}
    with fake_server(upstream=consul.address) as plain:
        failure(inlay, 'consul_key("current/a")', env={"CONSUL_HTTP_ADDR": plain.address})
    assert plain.requests == []
    with fake_server(upstream=consul.address, certificates=keys) as secure:
        env = {
            "CONSUL_HTTP_ADDR": secure.address.replace("https", "http"),
            "CONSUL_TLS_SERVER_NAME": "server.test:8501",
        }
        assert value(inlay, 'consul_key("current/a")', env=env) == "1"


def test_the_partition_goes_with_every_request(inlay, filtering):
    filtering.filters = False
    calls = '[consul_key("current/a"), consul_tree("current"), consul_service("current")]'
    value(inlay, calls, env={"CONSUL_PARTITION": "team"})
    assert filtering.count("partition=team") == len(filtering.requests) == 3


def test_an_empty_token_file_leaves_the_token(inlay, filtering):
    env = {"CONSUL_HTTP_TOKEN": "hunter2", "CONSUL_HTTP_TOKEN_FILE": inlay.write("token", "\n")}
    value(inlay, 'consul_key("current/a")', env=env)
    assert filtering.requests[0].headers["X-Consul-Token"] == "hunter2"
