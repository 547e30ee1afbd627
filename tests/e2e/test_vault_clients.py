"""Vault is spoken to as its own client does, also through a caching Vault Proxy, and so is OpenBao."""

import datetime
import re
import subprocess
import time

import pytest

from support.fake_server import fake_server
from support.programs import free_ports, program, running, wait_until
from support.reading import block, failure, value
from support.watching import file_block

ALLOW = "-allow-expiring"
CALL = 'vault("secret/clients", "k")'
RULES = """
path "database/creds/*" { capabilities = ["read"] }
path "secret/data/clients" { capabilities = ["read"] }
path "sys/leases/revoke/*" { capabilities = ["update"] }
path "auth/token/create" { capabilities = ["update"] }
"""


@pytest.fixture(autouse=True)
def secret(vault):
    vault.put("secret/clients", {"k": "one"})


@pytest.fixture
def login(inlay, vault, role):
    """Makes an AppRole, and gives the vault block that logs in with it."""

    def make(address=vault.address, **settings):
        del inlay.env["VAULT_TOKEN"], inlay.env["VAULT_ADDR"]
        vault.post(f"sys/auth/{role}", {"type": "approle"})
        vault.post(f"auth/{role}/role/r", {"role_id": "id", "token_policies": [vault.policy(RULES)], **settings})
        secret_id = vault.post(f"auth/{role}/role/r/secret-id")["data"]["secret_id"]
        return block("vault", block('auth "approle"', mount=role, role_id="id", secret_id=secret_id), address=address)

    return make


@pytest.fixture(scope="module")
def caching_proxy(vault, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    host_port = f"127.0.0.1:{free_ports(1)[0]}"
    listener = block('listener "tcp"', address=host_port, tls_disable=True)
    (folder / "proxy.hcl").write_text("cache {}\n" + listener + block("vault", address=vault.address))
    with running([program("vault"), "proxy", "-config", folder / "proxy.hcl"], folder / "log", env={"HOME": folder}):
        proxy = type(vault)(f"http://{host_port}", folder, None)
        wait_until(lambda: proxy.get("sys/init"), "Vault Proxy")
        yield proxy


def user(role):
    return f'vault_issue("database/creds/{role}").username'


def test_no_lease_is_delivered_that_the_last_use_of_its_token_has_revoked(inlay, vault, postgres, role):
    for uses in (1, 2):
        assert "num_uses" in failure(
            inlay, user(role), ALLOW, env={"VAULT_TOKEN": vault.token_with(RULES, num_uses=uses)}
        )
    inlay.env["VAULT_TOKEN"] = token = vault.token_with(RULES, num_uses=3)
    assert [value(inlay, user(role), ALLOW)] == postgres.users(role)
    assert vault.post("auth/token/lookup", {"token": token})["data"]["num_uses"] == 1


def test_a_later_read_does_not_spend_the_last_use_either(inlay, vault, role):
    later = f'{user(role)} == "" ? "" : {CALL}'
    assert "num_uses" in failure(inlay, later, ALLOW, env={"VAULT_TOKEN": vault.token_with(RULES, num_uses=3)})


def test_a_login_tells_its_uses_without_a_lookup(inlay, postgres, role, login):
    inlay.write("inlay.hcl", login(token_num_uses=2))
    assert [value(inlay, user(role), ALLOW)] == postgres.users(role)


def test_a_lease_that_a_proxy_shares_survives_the_later_runs(inlay, postgres, role, login, caching_proxy):
    inlay.write("inlay.hcl", login(caching_proxy.address))
    first = value(inlay, user(role), ALLOW)
    failure(inlay, user(role))
    failure(inlay, f"{user(role)} + 1", ALLOW)
    assert value(inlay, CALL) == "one"
    assert value(inlay, user(role), ALLOW) == first
    assert postgres.users(role) == [first]


def test_an_issue_is_tried_again_after_412(inlay, vault, postgres, role):
    faults = [(412, {"errors": ["required index state not present"]})]
    with fake_server(lambda r: faults.pop() if faults and "creds" in r.path else None, vault.address) as server:
        assert [value(inlay, user(role), ALLOW, env={"VAULT_ADDR": server.address})] == postgres.users(role)
    assert server.count("creds") == 2


def test_a_bare_refusal_of_what_was_allowed_gives_one_new_login(vault, watch, role, login):
    def as_openbao(request):
        status, body, headers = server.forward(request)
        if status == 403 or (server.forbids and "/secret/data/" in request.path):
            return 403, {"errors": ["permission denied"]}
        return status, body, headers

    with fake_server(as_openbao, vault.address) as server:
        server.forbids = False
        watcher = watch(login(server.address), file_block("f", CALL), flags=["-poll", "200ms"])
        vault.post(f"sys/leases/revoke-prefix/auth/{role}/login")
        vault.put("secret/clients", {"k": "two"})
        watcher.writes("f", "two")
        assert server.count("/login") == 2

        server.forbids = True
        watcher.until(lambda: server.count("/login") == 3, "a login")
        refused = server.count("/secret/data/")
        watcher.until(lambda: server.count("/secret/data/") > refused + 12, "more refusals")
        assert server.count("/login") == 3
        watcher.stop()


def test_the_address_and_the_token_come_from_one_family(inlay, vault):
    with fake_server(upstream=vault.address) as bao:
        family = {"BAO_ADDR": bao.address, "BAO_TOKEN": vault.token}
        assert value(inlay, CALL, env=family | {"VAULT_TOKEN": "vaults", "VAULT_NAMESPACE": "team"}) == "one"
        assert {request.headers["X-Vault-Namespace"] for request in bao.requests} == {"team"}
        saved = {"BAO_ADDR": bao.address, "BAO_TOKEN_PATH": inlay.write("saved", vault.token)}
        assert value(inlay, CALL, env=saved) == "one"

        bao.requests.clear()
        assert value(inlay, CALL, env=family | vault.env) == "one"
        assert "no Vault token" in failure(inlay, CALL, env={"VAULT_ADDR": vault.address, "BAO_TOKEN": vault.token})
        assert bao.requests == []
        assert "BAO_TOKEN" in failure(inlay, CALL, env={"BAO_ADDR": bao.address, "VAULT_TOKEN": vault.token})
        assert {request.headers["X-Vault-Token"] for request in bao.requests} == {None}


def test_exec_does_not_hand_on_openbaos_token(inlay, vault):
    command = ["exec", "-export", f"K={CALL}", "--", "sh", "-c", "echo ${BAO_TOKEN-unset}"]
    assert inlay(*command, env={"BAO_ADDR": vault.address, "BAO_TOKEN": vault.token}).out == "unset\n"


def test_a_ca_certificate_needs_no_policy(inlay, vault):
    vault.mount("clients-pki", "pki")
    made = vault.post("clients-pki/root/generate/internal", {"common_name": "root", "key_type": "ec"})["data"]
    inlay.env |= vault.env | {"VAULT_TOKEN": vault.token_with(RULES)}
    for path in ("cert/ca", "issuer/default/json"):
        assert value(inlay, f'vault("clients-pki/{path}", "certificate")').strip() == made["certificate"]
    assert value(inlay, 'try(vault("clients-pki/cert/00:11"), "absent")') == "absent"
    assert "is forbidden" in failure(inlay, 'try(vault("kv/cert/ca"), "absent")')
    inlay.write("a.tpl", '${vault("clients-pki/cert/ca", "certificate")}')
    assert inlay("refs", "-check", "a.tpl").out.startswith("allowed")


@pytest.fixture(scope="module")
def signers(vault):
    vault.mount("clients-ssh", "ssh")
    vault.post("clients-ssh/config/ca", {"generate_signing_key": True, "key_type": "ed25519"})
    users = {"allow_user_certificates": True, "allowed_users": "*", "default_user": "ada"}
    vault.post("clients-ssh/roles/r", {"key_type": "ca", **users})
    vault.post("identity/oidc/key/clients", {"allowed_client_ids": ["*"], "algorithm": "EdDSA"})
    vault.post("identity/oidc/role/clients", {"key": "clients", "ttl": "6s"})


def signed_key(inlay, kind, ttl):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", inlay.folder / "id"], check=True)
    return f'vault_issue("clients-ssh/sign/r", {{ public_key = file("id.pub"), ttl = "{ttl}" }}).signed_key'


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_the_end_of_an_ssh_certificate_is_read_from_it(inlay, vault, signers, kind):
    call = signed_key(inlay, kind, "1h")
    assert ALLOW in failure(inlay, call, env=vault.env)
    (end,) = re.findall(r"expires at (\S+Z)", inlay("eval", "-reveal", ALLOW, call, env=vault.env).err)
    assert 3400 < datetime.datetime.fromisoformat(end).timestamp() - time.time() <= 3600


def test_watch_replaces_ssh_certificates_and_identity_tokens(inlay, vault, watch, role, login, signers):
    blocks = login()
    rules = 'path "clients-ssh/*" { capabilities = ["update"] }\npath "identity/oidc/*" { capabilities = ["read"] }'
    vault.post(f"auth/{role}/role/r", {"token_policies": [vault.policy(rules)]})
    token = file_block("jwt", 'vault_issue("identity/oidc/token/clients").token')
    watcher = watch(blocks, token, file_block("ssh", signed_key(inlay, "ed25519", "6s")))
    for name, first in {name: watcher.read(name) for name in ("jwt", "ssh")}.items():
        watcher.replaces(name, first)
    assert watcher.events("problem") == []


def test_a_child_token_is_replaced_with_its_parent(vault, watch, role, login):
    child = file_block("child", 'vault_issue("auth/token/create", { ttl = "1h" }).client_token')
    watcher = watch(login(), child, file_block("f", CALL), flags=["-poll", "200ms"])
    first = watcher.read("child")
    vault.post(f"sys/leases/revoke-prefix/auth/{role}/login")
    second = watcher.replaces("child", first)
    watcher.stop()
    assert vault.request("GET", "auth/token/lookup-self", token=second)["data"]["ttl"] > 0


def test_a_child_token_ends_with_its_parent_and_an_orphan_does_not(inlay, vault):
    rules = RULES + 'path "auth/token/create-orphan" { capabilities = ["update"] }'
    inlay.env |= vault.env | {"VAULT_TOKEN": vault.token_with(rules, ttl="5m")}
    for path, ends_with_it in (("create", True), ("create-orphan", False)):
        warning = inlay("eval", "-reveal", ALLOW, f'vault_issue("auth/token/{path}", {{ ttl = "1h" }})').err
        assert ("with the Vault token" in warning) == ends_with_it
