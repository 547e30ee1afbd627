"""Logins to Vault with a cloud's identity, Vault's token helper, and systemd's credentials.

Vault's own `aws` method asks moto. Its `gcp` and `azure` methods would ask the real clouds, so a fake server takes
those logins, and a real Vault all else.
"""

import base64
import contextlib
import json
import time
from pathlib import Path

import pytest

from support.aws import ACCOUNT as AWS_ACCOUNT
from support.aws import policy_for
from support.azure import MACHINE
from support.fake_server import fake_server
from support.google import ACCOUNT, INSTANCE
from support.keys import run_peer
from support.reading import block, failure, value

CALL = 'vault("secret/cloud", "k")'
RULES = 'path "secret/data/cloud" { capabilities = ["read"] }'


@pytest.fixture(autouse=True)
def stored(inlay, vault):
    vault.put("secret/cloud", {"k": "hunter2"})
    inlay.env["PATH"] = inlay.folder


def log_in_by(inlay, address, method, **keys):
    inlay.write("inlay.hcl", block("vault", block(f'auth "{method}"', **keys), address=address))


@pytest.fixture(scope="module")
def web_role(vault, aws):
    """A role of AWS that Vault's role `web` is bound to."""
    arn = aws.role(policy_for("s3:*"))
    vault.post("sys/auth/aws", {"type": "aws"})
    client = dict.fromkeys(["endpoint", "iam_endpoint", "sts_endpoint"], aws.address) | {"sts_region": "us-east-1"}
    client |= {"access_key": aws.keys["AWS_ACCESS_KEY_ID"], "secret_key": aws.keys["AWS_SECRET_ACCESS_KEY"]}
    vault.post("auth/aws/config/client", client | {"iam_server_id_header_value": "vault.test", "max_retries": 0})
    role = {"auth_type": "iam", "resolve_aws_unique_ids": False, "token_policies": [vault.policy(RULES)]}
    vault.post("auth/aws/role/web", role | {"bound_iam_principal_arn": [arn, f"arn:aws:iam::{AWS_ACCOUNT}:user/admin"]})
    return arn


def test_vault_accepts_a_user_and_a_role_of_aws_and_no_wrong_signature(inlay, vault, aws, web_role):
    inlay.env |= aws.env | {"AWS_CONFIG_FILE": "config"}
    inlay.write("config", f"[profile web]\nrole_arn = {web_role}\ncredential_source = Environment\n")
    for keys in ({}, {"type": "iam", "profile": "web", "region": "us-east-1"}):
        log_in_by(inlay, vault.address, "aws", role="web", header_value="vault.test", **keys)
        assert value(inlay, CALL) == "hunter2"
    for keys in (
        {},
        {"header_value": "vault.test", "access_key": aws.keys["AWS_ACCESS_KEY_ID"], "secret_key": "wrong"},
    ):
        log_in_by(inlay, vault.address, "aws", role="web", **keys)
        assert "Vault refuses the login" in failure(inlay, f"try({CALL}, 1)")


@contextlib.contextmanager
def taking_logins(vault):
    """Gives the server, which has the body of each login under its path in `.logins`."""

    def answer(request):
        if not request.path.endswith("/login"):
            return None
        server.logins[request.path] = json.loads(request.body)
        return 200, {"auth": {"client_token": vault.token_with(RULES), "lease_duration": 60}}

    with fake_server(answer, vault.address) as server:
        server.logins = {}
        yield server


def test_the_login_of_aws_is_signed_for_the_global_endpoint_whatever_the_region(inlay, vault, aws):
    with taking_logins(vault) as server:
        log_in_by(inlay, server.address, "aws", mount="ec2")
        assert value(inlay, CALL, env=aws.env) == "hunter2"
    headers = json.loads(base64.b64decode(server.logins["/v1/auth/ec2/login"]["iam_request_headers"]))
    assert "/us-east-1/sts/aws4_request" in headers["Authorization"][0]


def test_the_logins_of_google(inlay, vault, google):
    inlay.env |= google.endpoints | google.instance_env
    account = Path(google.credential_files(inlay.folder)["account"][0]).read_text()
    with taking_logins(vault) as server:

        def jwt_of(**keys):
            log_in_by(inlay, server.address, "gcp", role="web", **keys)
            assert value(inlay, CALL) == "hunter2"
            assert server.logins["/v1/auth/gcp/login"]["role"] == "web"
            return server.logins["/v1/auth/gcp/login"]["jwt"]

        assert jwt_of(type="gce") == "identity.http://vault/web.full"
        for keys, signer in (({}, INSTANCE), ({"credentials": account}, ACCOUNT), ({"service_account": "x@y"}, "x@y")):
            name, payload = jwt_of(type="iam", **keys).split(" ", 1)
            claims = json.loads(payload)
            assert (name, claims["sub"], claims["aud"]) == (
                f"projects/-/serviceAccounts/{signer}",
                signer,
                "http://vault/web",
            )
            assert 0 < claims["exp"] - time.time() <= 15 * 60


def test_the_login_of_azure_takes_the_environment_only_when_told_to(inlay, vault, azure):
    ways = azure.ways_to_sign_in(inlay.folder)
    inlay.env |= azure.endpoints | ways["instance"][0] | ways["password"][0]
    machine = dict(
        zip(["vm_name", "vmss_name", "subscription_id", "resource_group_name"], MACHINE.values(), strict=True)
    )
    with taking_logins(vault) as server:
        for keys, owner in (
            ({}, ("instance", "api://vault")),
            ({"object_id": "assigned"}, ("instance assigned", "api://vault")),
            ({"authenticate_from_environment": True, "scope": "api://b/.default"}, ("app by password", "api://b")),
        ):
            log_in_by(inlay, server.address, "azure", role="web", resource="api://vault", **keys)
            assert value(inlay, CALL) == "hunter2"
            login = server.logins["/v1/auth/azure/login"]
            assert (azure.owners[login.pop("jwt")], login) == (owner, machine | {"role": "web"})


def test_each_clouds_method_in_vault_agents_configuration(inlay, vault, aws, web_role, google, azure):
    def read_through(address, method, **keys):
        login = block(f'method "{method}"', block("config =", role="web", **keys))
        template = block("template", contents='{{ (secret "secret/cloud").Data.data.k }}', destination=method)
        inlay.write("agent.hcl", block("vault", address=address) + block("auto_auth", login) + template)
        inlay("vault-agent", "-config", "agent.hcl", "-exit-after-auth")
        return (inlay.folder / method).read_text()

    inlay.env |= aws.env | google.endpoints | google.instance_env | azure.ways_to_sign_in(inlay.folder)["instance"][0]
    keys = {"type": "iam", "header_value": "vault.test", "credential_poll_interval": 60}
    assert read_through(vault.address, "aws", **keys) == "hunter2"
    with taking_logins(vault) as server:
        assert read_through(server.address, "gcp", type="iam", project="shop", jwt_exp=5) == "hunter2"
        assert read_through(server.address, "azure", resource="api://vault") == "hunter2"
    assert INSTANCE in server.logins["/v1/auth/gcp/login"]["jwt"]
    assert azure.owners[server.logins["/v1/auth/azure/login"]["jwt"]] == ("instance", "api://vault")


@pytest.fixture
def helper(inlay, vault):
    """Gives the lines that the helper has logged."""
    path = inlay.write("helper", f'#!/bin/sh\necho "$* $VAULT_ADDR" >> {inlay.folder}/runs\nprintf {vault.token}\n')
    path.chmod(0o755)
    inlay.write("home/.vault", f'\ufeff# My keychain\r\ntoken_helper = "{path}"\r\n')
    inlay.write("home/.vault-token", "stale")
    inlay.env["VAULT_ADDR"] = vault.address
    runs = inlay.write("runs", "")
    return lambda: runs.read_text().splitlines()


def test_the_token_helper_is_run_as_vault_runs_it_once_and_only_when_needed(inlay, vault, helper):
    assert (value(inlay, "1"), value(inlay, CALL, env=vault.env), helper()) == (1, "hunter2", [])
    with_connection = 'vault("secret/cloud", "k", { connection = { timeout = "9s" } })'
    assert value(inlay, f"[{CALL}, {with_connection}]") == ["hunter2"] * 2
    inlay.write("elsewhere", f'token_helper = "{inlay.folder}/helper"')
    run_peer("vault", "read", "secret/data/cloud", env=inlay.env | {"VAULT_CONFIG_PATH": inlay.folder / "elsewhere"})
    assert helper()[:2] == [f"get {vault.address}"] * 2
    assert f"from {inlay.folder}/helper; policies root" in inlay("doctor").out


def test_the_helpers_token_goes_to_no_other_address_and_a_found_file_runs_no_helper(inlay, vault, helper):
    with fake_server(lambda request: (403, {"errors": ["denied"]})) as other:
        inlay.write("inlay.hcl", block("vault", address=other.address))
        assert "are for another address" in failure(inlay, CALL)
        inlay.write("inlay.hcl", block("vault", name="other", address=other.address))
        failure(inlay, 'vault("secret/cloud", "k", { cluster = "other" })')
    assert {request.headers["X-Vault-Token"] for request in other.requests} == {None}
    inlay.write("inlay.hcl", block("vault", token_helper="helper"))
    assert "runs no program" in inlay("doctor").out and helper() == []


def test_a_password_in_place_of_vaults_configuration_is_ignored_and_a_broken_configuration_is_not(inlay, vault):
    inlay.write("home/.vault", "correct horse {\n")
    inlay.write("home/.vault-token", vault.token)
    inlay.env["VAULT_ADDR"] = vault.address
    assert value(inlay, CALL) == "hunter2"
    inlay.write("home/.vault", 'token_helper = "/bin/helper\n')
    assert value(inlay, "1") == 1 and "is not valid HCL" in failure(inlay, CALL)


def test_systemd_gives_the_first_token_and_any_bytes(inlay, vault):
    inlay.write("credentials/token", vault.token + "\n")
    inlay.write("credentials/key", b"\xff\0\n")
    inlay.write("inlay.hcl", block("vault", 'token = systemd_credential("token")', address=vault.address))
    assert "no credentials" in failure(inlay, 'try(systemd_credential("key"), 1)')
    inlay.env["CREDENTIALS_DIRECTORY"] = inlay.folder / "credentials"
    calls = [CALL, 'base64encode(systemd_credential("key"))', 'try(systemd_credential("none"), 1)']
    assert value(inlay, f"[{', '.join(calls)}]") == ["hunter2", "/wAK", 1]
    for name, text in {"a.j2": "{{ systemd_credential('key') }}", "a.ctmpl": '{{ systemd_credential "key" }}'}.items():
        assert inlay("render", inlay.write(name, text)).stdout == b"\xff\0\n"
