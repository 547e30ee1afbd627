"""Proxies and CAs are chosen as the services' own clients choose them.

libcurl takes every name under `localhost` for loopback, which the rules of a proxy do not exempt.
"""

import contextlib
import shutil
import socketserver
import threading

import pytest

from support.api import Certificates
from support.fake_server import fake_server
from support.reading import failure, value

CALL = 'vault("secret/proxied", "k")'


@pytest.fixture(autouse=True)
def secret(inlay, vault):
    inlay.env |= vault.env | {"VAULT_MAX_RETRIES": 0}
    vault.put("secret/proxied", {"k": "hunter2"})


def named(address):
    return address.replace("127.0.0.1", "server.localhost")


@contextlib.contextmanager
def tunnel():
    """A proxy that notes what it is asked to connect to, by SOCKS 5 or by CONNECT, and hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            asked = self.request.recv(4096)
            if asked.startswith(b"\x05"):
                self.request.sendall(b"\x05\x00")
                asked = self.request.recv(4096)
            server.asked.append(asked)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host_port = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("variable", "used"),
    [("HTTP_PROXY", True), ("http_proxy", True), ("HTTPS_PROXY", False), ("ALL_PROXY", False), ("all_proxy", False)],
)
def test_only_the_variable_of_the_scheme_names_a_proxy(inlay, vault, variable, used):
    with fake_server(upstream=vault.address) as proxy:
        assert value(inlay, CALL, env={"VAULT_ADDR": named(vault.address), variable: proxy.address}) == "hunter2"
    assert bool(proxy.requests) == used


def test_no_proxy_takes_ports(inlay, vault):
    port = vault.address.rpartition(":")[2]
    for exempt, used in ((f"a.test, .localhost:{port}", False), ("server.localhost:1", True)):
        with fake_server(upstream=vault.address) as proxy:
            env = {"VAULT_ADDR": named(vault.address), "HTTP_PROXY": proxy.address, "NO_PROXY": exempt}
            assert value(inlay, CALL, env=env) == "hunter2"
        assert bool(proxy.requests) == used


def test_no_proxy_is_matched_against_the_address_and_not_the_server_name(inlay, vault, tmp_path):
    keys = Certificates(tmp_path)
    with fake_server(upstream=vault.address, certificates=keys) as server, tunnel() as proxy:
        inlay.env |= {"VAULT_ADDR": named(server.address), "VAULT_CACERT": keys.ca, "HTTPS_PROXY": proxy.host_port}
        inlay.env |= {"VAULT_TLS_SERVER_NAME": "server.test"}
        assert value(inlay, CALL, env={"NO_PROXY": "server.localhost"}) == "hunter2"
        assert proxy.asked == []
        failure(inlay, CALL, env={"NO_PROXY": "server.test"})
    assert proxy.asked[0].startswith(f"CONNECT server.localhost:{server.server_port} ".encode())


@pytest.mark.parametrize(
    ("call", "variable"),
    [(CALL, "VAULT_ADDR"), ('consul_key("a")', "CONSUL_HTTP_ADDR"), ('nomad_var("a")', "NOMAD_ADDR")],
)
def test_a_socks_proxy_resolves_the_name(inlay, vault, call, variable):
    inlay.write("inlay.hcl", "consul { max_retries = 0 }\nnomad { max_retries = 0 }\n")
    with tunnel() as proxy:
        failure(inlay, call, env={variable: named(vault.address), "HTTP_PROXY": f"socks5://{proxy.host_port}"})
    assert proxy.asked[0].startswith(b"\x05\x01\x00\x03\x10server.localhost")


@pytest.fixture
def secure(inlay, vault, tmp_path):
    """Puts TLS before Vault. `right/sub/ca.crt` is its CA, and `wrong/ca.pem` another."""
    for folder in ("keys", "wrong", "right/sub", "empty"):
        (tmp_path / folder).mkdir(parents=True)
    keys = Certificates(tmp_path / "keys")
    Certificates(tmp_path / "wrong")
    shutil.copy(keys.ca, tmp_path / "right/sub/ca.crt")
    inlay.write("right/sub/notes", "-----BEGIN NOTES-----\n?\n")
    with fake_server(upstream=vault.address, certificates=keys) as server:
        inlay.env["VAULT_ADDR"] = server.address
        yield


def test_a_ca_is_found_in_subfolders_and_under_any_name(inlay, secure):
    for env in (
        {"VAULT_CAPATH": "right"},
        {"SSL_CERT_DIR": "absent:wrong:right/sub"},
        {"SSL_CERT_DIR": "wrong", "SSL_CERT_FILE": "right/sub/ca.crt"},
    ):
        assert value(inlay, CALL, env=env) == "hunter2"
    for env in ({"SSL_CERT_DIR": "wrong"}, {"SSL_CERT_DIR": "right/sub", "VAULT_CAPATH": "wrong"}):
        assert "certificate" in failure(inlay, CALL, env=env)
    assert "holds none" in failure(inlay, CALL, env={"VAULT_CAPATH": "empty"})


def test_the_ca_file_beats_the_bytes_which_beat_the_folder(inlay, secure):
    right, wrong = ((inlay.folder / name).read_text() for name in ("right/sub/ca.crt", "wrong/ca.pem"))
    assert value(inlay, CALL, env={"VAULT_CACERT": "right/sub/ca.crt", "VAULT_CACERT_BYTES": wrong}) == "hunter2"
    assert "certificate" in failure(inlay, CALL, env={"VAULT_CACERT": "wrong/ca.pem", "VAULT_CACERT_BYTES": right})
    assert "certificate" in failure(inlay, CALL, env={"VAULT_CACERT_BYTES": wrong, "VAULT_CAPATH": "right"})
