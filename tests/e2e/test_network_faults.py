"""Outages, delays and redirects, from a fake server in front of a real Vault."""

import threading

import pytest

from support.api import Certificates
from support.fake_server import HANG_UP, fake_server
from support.programs import free_ports
from support.reading import failure, value

CALL = 'vault("secret/faults", "k")'
READ = "/secret/data/faults"


@pytest.fixture(autouse=True)
def secret(inlay, vault):
    inlay.env |= vault.env
    vault.put("secret/faults", {"k": "hunter2"})


def at(server, **more):
    return {"VAULT_ADDR": server.address, **more}


def on_read(reply):
    return lambda request: reply if READ in request.path else None


@pytest.mark.parametrize(
    "fault",
    [
        HANG_UP,
        (412, {"errors": ["required index state not present"]}),
        (429, {"errors": ["rate limit quota exceeded"]}, {"Retry-After": "1"}),
        (500, {"errors": ["local node not active but active cluster node not found"]}),
        (502, b"<html>Bad Gateway</html>"),
        (503, {"errors": ["Vault is sealed"]}),
    ],
    ids=["hang-up", "412", "429", "500", "502", "503"],
)
def test_a_passing_fault_is_retried(inlay, vault, fault):
    faults = [fault, fault]
    with fake_server(lambda r: faults.pop() if faults and READ in r.path else None, vault.address) as server:
        assert value(inlay, CALL, env=at(server)) == "hunter2"
    assert server.count(READ) == 3


@pytest.mark.parametrize(("status", "tries"), [(500, 3), (429, 3), (403, 1), (400, 1)])
def test_retries_are_bounded_and_a_refusal_gets_none(inlay, vault, status, tries):
    with fake_server(on_read((status, {"errors": ["no"]})), vault.address) as server:
        failure(inlay, f'try({CALL}, "default")', env=at(server, VAULT_MAX_RETRIES=2))
    assert server.count(READ) == tries


def test_a_wait_longer_than_the_timeout_is_not_sat_out(inlay, vault):
    with fake_server(on_read((429, b"", {"Retry-After": "3600"})), vault.address) as server:
        assert "rate limit" in failure(inlay, CALL, env=at(server))


def test_a_server_that_is_down_is_one_error_with_its_address(inlay):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    env = {"VAULT_ADDR": f"http://me:pa55word@{address}", "VAULT_MAX_RETRIES": 1}
    message = failure(inlay, '[for i in range(500) : try(vault("secret/${i}"), 1)]', env=env)
    assert message.count("error:") == 1
    assert "unreachable" in message and address in message and "pa55word" not in message


def test_a_silent_server_times_out_and_is_not_sent_the_rest(inlay, vault):
    over = threading.Event()
    with fake_server(lambda r: over.wait() and HANG_UP if "/data/" in r.path else None, vault.address) as server:
        message = failure(inlay, '[for i in range(500) : vault("secret/${i}")]', env=at(server, VAULT_CLIENT_TIMEOUT=3))
        over.set()
    assert "timed out" in message
    assert message.count("error:") == 1
    assert server.count("/data/") <= 100


def test_requests_are_in_flight_together(inlay, vault):
    together = threading.Barrier(50, timeout=60)

    def answer(request):
        if "/data/" not in request.path:
            return None
        together.wait()
        return 200, {"data": {"data": {"k": request.path.rpartition("/")[2]}}}

    with fake_server(answer, vault.address) as server:
        found = value(inlay, '[for i in range(50) : vault("secret/${i}", "k")]', env=at(server))
    assert found == [str(i) for i in range(50)]


@pytest.mark.parametrize(
    "reply",
    [
        (200, b"<html>hunter2</html>"),
        (200, b'{"data": {"data": {"k": "hunter2"'),
        (200, {"data": "hunter2"}),
        (200, b""),
        (404, b"hunter2 not found"),
        (404, {"message": "hunter2"}),
        (500, {"data": {"k": "hunter2"}}),
    ],
)
def test_a_strange_answer_is_neither_data_nor_an_absence_and_is_not_quoted(inlay, vault, reply):
    with fake_server(on_read(reply), vault.address) as server:
        message = failure(inlay, f'try({CALL}, "default")', env=at(server, VAULT_MAX_RETRIES=0))
    assert server.address in message and "hunter2" not in message


def test_a_token_that_the_server_repeats_is_hidden(inlay, vault):
    with fake_server(on_read((400, {"errors": [f"bad token {vault.token}"]})), vault.address) as server:
        assert "bad token (sensitive)" in failure(inlay, CALL, env=at(server))


def test_a_token_cannot_add_a_header(inlay):
    with fake_server(lambda request: (500, b"")) as server:
        message = failure(inlay, CALL, env=at(server, VAULT_TOKEN="hunter2\r\nX-Added: 1"))
    assert "line break" in message and "hunter2" not in message
    assert server.requests == []


def test_a_standby_redirect_is_followed_with_the_token(inlay, vault):
    with fake_server(lambda request: (307, b"", {"Location": vault.address + request.path})) as standby:
        assert value(inlay, CALL, env=at(standby)) == "hunter2"
        assert "307" in failure(inlay, CALL, env=at(standby, VAULT_DISABLE_REDIRECTS="true"))


def test_a_redirect_never_takes_the_token_out_of_tls(inlay, vault, tmp_path):
    keys = Certificates(tmp_path)
    with (
        fake_server(upstream=vault.address) as plain,
        fake_server(lambda r: (307, b"", {"Location": plain.address + r.path}), certificates=keys) as secure,
    ):
        assert "without TLS" in failure(inlay, CALL, env=at(secure, VAULT_CACERT=keys.ca))
    assert plain.requests == []


def test_redirects_in_a_circle_are_bounded_then_tried_again(inlay, vault):
    def answer(request):
        return (307, b"", {"Location": request.path}) if len(server.requests) < 15 else None

    with fake_server(answer, vault.address) as server:
        assert "redirects without end" in failure(inlay, CALL, env=at(server, VAULT_MAX_RETRIES=0))
        assert value(inlay, CALL, env=at(server)) == "hunter2"


def test_the_namespace_and_more_headers_go_with_every_request(inlay, vault):
    with fake_server(upstream=vault.address) as server:
        value(inlay, CALL, env=at(server, VAULT_NAMESPACE="team/a", VAULT_HEADERS='{"X-Gateway": "pass"}'))
    assert [(r.headers["X-Vault-Namespace"], r.headers["X-Gateway"]) for r in server.requests] == [
        ("team/a", "pass")
    ] * 2


def test_a_path_may_begin_with_its_namespace(inlay):
    replies = {
        "/v1/sys/internal/ui/mounts": {"secret": {}},
        "/v1/sys/internal/ui/mounts/team/secret/web": {"path": "secret/", "type": "kv", "options": {"version": "2"}},
        "/v1/team/secret/data/web": {"data": {"k": "v"}},
    }
    with fake_server(lambda request: (200, {"data": replies[request.path]})) as server:
        assert value(inlay, 'vault("team/secret/web", "k")', env=at(server)) == "v"


def test_a_configured_proxy_is_used_and_the_general_one_spares_loopback(inlay, vault):
    with fake_server(upstream=vault.address) as proxy:
        assert value(inlay, CALL, env={"http_proxy": proxy.address}) == "hunter2"
        assert proxy.requests == []
        assert value(inlay, CALL, env={"VAULT_PROXY_ADDR": proxy.address}) == "hunter2"
    assert proxy.count(vault.address) == 2


def test_a_command_with_no_source_does_not_load_libcurl(inlay):
    assert "libcurl" not in inlay("eval", "1", env={"LD_DEBUG": "files"}).err
    assert "libcurl" in inlay("eval", CALL, env={"LD_DEBUG": "files"}).err


def test_only_a_command_that_needs_openssl_loads_it(inlay):
    assert "libcrypto" not in inlay("eval", 'sha256("a")', env={"LD_DEBUG": "files"}).err
    assert "libcrypto" in inlay("eval", 'rsadecrypt("", "")', status=1, env={"LD_DEBUG": "files"}).err
