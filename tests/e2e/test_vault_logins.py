"""The auth block against a real Vault."""

import base64
import json
import subprocess
import time

import pytest

from support.fake_server import fake_server
from support.reading import block, failure, value
from support.vault import vault_server

CALL = 'vault("secret/login", "k")'
RULE = 'path "secret/data/login" { capabilities = ["read"] }'


@pytest.fixture(scope="module")
def policy(vault):
    vault.put("secret/login", {"k": "in"})
    return vault.policy(RULE)


@pytest.fixture(scope="module")
def approle(vault, policy):
    vault.post("sys/auth/approle", {"type": "approle"})
    vault.post("auth/approle/role/deploy", {"role_id": "deploy", "token_policies": [policy]})
    return lambda **headers: vault.request("POST", "auth/approle/role/deploy/secret-id", {}, headers=headers)


def configure(inlay, server, method, **settings):
    inlay.write("inlay.hcl", block("vault", block(f'auth "{method}"', **settings), address=server.address))


def test_a_token_file_is_read_and_its_token_left_alive(inlay, vault, policy):
    configure(inlay, vault, "token_file", token_file="sink")
    assert "sink: No such file" in failure(inlay, f"try({CALL}, 1)")
    inlay.write("sink", vault.token_with(RULE) + "\n")
    assert [value(inlay, CALL), value(inlay, CALL)] == ["in", "in"]


def test_approle_logs_in_once_and_out_again(inlay, vault, approle):
    inlay.write("role-id", "deploy\r\n")
    inlay.write("secret-id", approle()["data"]["secret_id"] + "\n")
    tokens = vault.get("auth/token/accessors?list=true")["data"]["keys"]
    with fake_server(upstream=vault.address) as proxy:
        configure(inlay, proxy, "approle", role_id_file="role-id", secret_id_file="secret-id")
        assert value(inlay, f'vault("secret/log${{{CALL}}}", "k", {{ version = 1 }})') == "in"
    assert proxy.count("approle/login") == 1
    assert vault.get("auth/token/accessors?list=true")["data"]["keys"] == tokens


def test_a_wrapped_secret_id_works_once(inlay, vault, approle):
    wrapped = approle(**{"X-Vault-Wrap-TTL": "5m"})["wrap_info"]["token"]
    configure(inlay, vault, "approle", role_id="deploy", secret_id=wrapped, secret_id_wrapped=True)
    assert value(inlay, CALL) == "in"
    message = failure(inlay, CALL)
    assert "wrapping token is not valid" in message and wrapped not in message


@pytest.mark.parametrize("reply", [None, (500, {"errors": ["cannot look up wrong-secret-id"]})])
def test_a_refused_login_is_never_retried(inlay, vault, approle, consul, reply):
    consul.put("login/next", "login")
    over_two_rounds = f'[{CALL}, vault("secret/${{consul_key("login/next")}}2")]'
    with fake_server(lambda request: reply, vault.address) as proxy:
        configure(inlay, proxy, "approle", role_id="deploy", secret_id="wrong-secret-id")
        message = failure(inlay, over_two_rounds, env=consul.env)
    assert len(proxy.requests) == 1
    assert "refuses the login" in message and "wrong-secret-id" not in message


def test_nothing_logs_in_when_vault_is_not_used(inlay, vault):
    with fake_server(upstream=vault.address) as proxy:
        configure(inlay, proxy, "approle", role_id="deploy", secret_id="any")
        assert value(inlay, f'true ? "no" : {CALL}') == "no"
    assert proxy.requests == []


def test_jwt(inlay, vault, policy, tmp_path):
    def openssl(*words, stdin=b""):
        return subprocess.run(["openssl", *words], input=stdin, cwd=tmp_path, capture_output=True, check=True).stdout

    def encode(part):
        return base64.urlsafe_b64encode(part if isinstance(part, bytes) else json.dumps(part).encode()).rstrip(b"=")

    def jwt(audience):
        now = int(time.time())
        signed = encode({"alg": "RS256"}) + b"." + encode({"sub": "ci", "aud": audience, "iat": now, "exp": now + 600})
        return signed + b"." + encode(openssl("dgst", "-sha256", "-sign", "key", stdin=signed))

    openssl("genrsa", "-out", "key", "2048")
    vault.post("sys/auth/ci", {"type": "jwt"})
    vault.post("auth/ci/config", {"jwt_validation_pubkeys": [openssl("rsa", "-in", "key", "-pubout").decode()]})
    role = {"role_type": "jwt", "user_claim": "sub", "bound_audiences": ["vault"], "token_policies": [policy]}
    vault.post("auth/ci/role/deploy", role)
    configure(inlay, vault, "jwt", mount="ci", role="deploy", jwt_file="jwt")

    inlay.write("jwt", jwt("vault"))
    assert value(inlay, CALL) == "in"
    inlay.write("jwt", jwt("another"))
    assert "audience" in failure(inlay, CALL)


def test_a_client_certificate(inlay):
    with vault_server(tls=True) as server:
        keys = server.certificates
        server.put("secret/login", {"k": "in"})
        server.post("sys/auth/cert", {"type": "cert"})
        server.post(
            "auth/cert/certs/web", {"certificate": keys.ca.read_text(), "token_policies": [server.policy(RULE)]}
        )
        configure(inlay, server, "cert", role="web")
        inlay.env["VAULT_CACERT"] = keys.ca
        assert "cert_file" in failure(inlay, CALL)
        assert value(inlay, CALL, env={"VAULT_CLIENT_CERT": keys.client, "VAULT_CLIENT_KEY": keys.client_key}) == "in"


@pytest.mark.parametrize(("method", "key"), [("approle", "role_id"), ("jwt", "jwt_file"), ("kubernetes", "role")])
def test_an_auth_block_that_lacks_a_key_names_it(inlay, vault, method, key):
    configure(inlay, vault, method)
    assert key in failure(inlay, CALL)


def test_a_login_that_needs_a_second_factor_says_so(inlay, vault):
    vault.post("sys/auth/guarded", {"type": "approle"})
    vault.post("auth/guarded/role/a", {"role_id": "a"})
    secret_id = vault.post("auth/guarded/role/a/secret-id", {})["data"]["secret_id"]
    method = vault.post("identity/mfa/method/totp", {"issuer": "inlay"})["data"]["method_id"]
    accessor = vault.get("sys/auth")["data"]["guarded/"]["accessor"]
    vault.post("identity/mfa/login-enforcement/a", {"mfa_method_ids": [method], "auth_method_accessors": [accessor]})
    login = block('auth "approle"', mount="guarded", role_id="a", secret_id=secret_id)
    inlay.write("inlay.hcl", block("vault", login, address=vault.address))
    error = failure(inlay, CALL)
    assert "error: the login needs a second factor" in error and "vault login" in error
