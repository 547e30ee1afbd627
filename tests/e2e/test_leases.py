"""vault_issue against a real Vault, with PostgreSQL and PKI."""

import datetime
import re
import time

import pytest

from support.fake_server import HANG_UP, fake_server
from support.programs import wait_until
from support.reading import block, failure, value

ALLOW = "-allow-expiring"


@pytest.fixture(scope="module")
def pki(vault):
    vault.mount("leases-pki", "pki")
    vault.post("leases-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("leases-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})


def issue(role):
    return f'vault_issue("database/creds/{role}")'


def seconds_left(message):
    (end,) = set(re.findall(r"expires at (\S+Z)", message))
    return datetime.datetime.fromisoformat(end).timestamp() - time.time()


def reader(role):
    return f'path "database/creds/{role}" {{ capabilities = ["read"] }}\n'


def test_user_and_password_come_from_one_issue_that_outlives_the_run(inlay, postgres, role):
    result = inlay("eval", "-json", "-reveal", ALLOW, f"[{issue(role)}.username, {issue(role)}.password]")
    assert postgres.users(role) == [result.json[0]]
    assert 3400 < seconds_left(result.err) <= 3600
    assert result.json[1] not in result.err


def test_a_short_lease_does_end_at_the_time_that_is_printed(inlay, vault, postgres, role):
    postgres.serve(vault, role, ttl="4s", max_ttl="7s")
    result = inlay("eval", "-reveal", ALLOW, issue(role))
    assert seconds_left(result.err) <= 4
    wait_until(lambda: postgres.users(role) == [], "Vault to drop the user")
    assert seconds_left(result.err) <= 0.5


def test_a_value_that_nothing_renews_is_refused_before_it_is_issued(inlay, vault, role):
    with fake_server(upstream=vault.address) as proxy:
        message = failure(inlay, f"try({issue(role)}.password, 1)", env={"VAULT_ADDR": proxy.address})
    assert all(way in message for way in ("-secrets cluster", "inlay exec", ALLOW))
    assert proxy.requests == []


def test_an_end_that_only_the_answer_tells_is_refused_and_revoked(inlay, vault):
    before = vault.get("auth/token/accessors?list=true")["data"]["keys"]
    message = failure(inlay, 'vault_issue("auth/token/create", { ttl = "1h" })', env=vault.env)
    assert 3400 < seconds_left(message) <= 3600
    assert set(vault.get("auth/token/accessors?list=true")["data"]["keys"]) <= set(before)


def test_the_end_of_the_token_counts(inlay, vault, role):
    env = {"VAULT_TOKEN": vault.token_with(reader(role), ttl="5m")}
    message = inlay("eval", "-reveal", ALLOW, issue(role), env=env).err
    assert 100 < seconds_left(message) <= 301
    assert "with the Vault token" in message


def test_a_run_that_fails_after_issuing_revokes(inlay, vault, postgres, role):
    revoker = f'path "sys/leases/revoke/database/creds/{role}/*" {{ capabilities = ["update"] }}'
    general = 'path "sys/leases/revoke" { capabilities = ["update"] }'
    for rule in (revoker, general):
        env = {"VAULT_TOKEN": vault.token_with(reader(role) + rule)}
        assert "could not be revoked" not in failure(inlay, f"{issue(role)}.username + 1", ALLOW, env=env)
        assert postgres.users(role) == []
    assert "nowhere" in failure(inlay, f'[{issue(role)}, vault_issue("database/creds/nowhere")]', ALLOW)
    assert postgres.users(role) == []


def test_a_lease_that_the_token_may_not_revoke_is_named(inlay, vault, postgres, role):
    message = failure(inlay, f"{issue(role)} + 1", ALLOW, env={"VAULT_TOKEN": vault.token_with(reader(role))})
    (lease,) = vault.get(f"sys/leases/lookup/database/creds/{role}?list=true")["data"]["keys"]
    assert "could not be revoked" in message and f"database/creds/{role}/{lease}" in message


def test_a_login_of_our_own_ends_with_a_failed_run_and_outlives_a_good_one(inlay, vault, postgres, role):
    vault.post(f"sys/auth/{role}", {"type": "approle"})
    vault.post(f"auth/{role}/role/r", {"role_id": "id", "token_policies": [vault.policy(reader(role))]})
    secret_id = vault.post(f"auth/{role}/role/r/secret-id")["data"]["secret_id"]
    inlay.write("inlay.hcl", block("vault", block('auth "approle"', mount=role, role_id="id", secret_id=secret_id)))
    del inlay.env["VAULT_TOKEN"]

    assert "could not be revoked" not in failure(inlay, f"{issue(role)} + 1", ALLOW)
    wait_until(lambda: postgres.users(role) == [], "the lease to end with its token")

    with fake_server(upstream=vault.address) as proxy:
        user = value(inlay, f"{issue(role)}.username", ALLOW, env={"VAULT_ADDR": proxy.address})
    assert proxy.count("revoke") == 0
    assert postgres.users(role) == [user]


def test_nothing_is_issued_while_a_plain_read_fails(inlay, vault, role):
    with fake_server(upstream=vault.address) as proxy:
        failure(inlay, f'[{issue(role)}, vault("secret/absent")]', ALLOW, env={"VAULT_ADDR": proxy.address})
        assert value(inlay, f'false ? {issue(role)}.username : "no"', env={"VAULT_ADDR": proxy.address}) == "no"
    assert proxy.count("database") == 0


@pytest.mark.parametrize("fault", [HANG_UP, (500, {"errors": ["oops"]}), (502, b"")], ids=["hang-up", "500", "502"])
def test_an_issue_is_not_repeated_by_a_retry(inlay, vault, role, fault):
    vault.put("secret/first", {"role": role})
    after_a_read = 'vault_issue("database/creds/${vault("secret/first", "role")}")'
    with fake_server(lambda request: fault if "creds" in request.path else None, vault.address) as proxy:
        failure(inlay, after_a_read, ALLOW, env={"VAULT_ADDR": proxy.address})
    assert proxy.count("creds") == 1


def test_vault_refuses_a_path_that_would_issue(inlay, postgres, role):
    assert "use vault_issue" in failure(inlay, f'vault("database/creds/{role}", "password")')
    assert postgres.users(role) == []


def test_a_static_role_expires_at_its_next_rotation(inlay, vault, postgres, role):
    postgres.query(f'CREATE ROLE "{role}" WITH LOGIN')
    vault.post(f"database/static-roles/s{role}", {"db_name": "postgres", "username": role, "rotation_period": "30m"})
    assert 1600 < seconds_left(failure(inlay, f'vault("database/static-creds/s{role}", "password")')) <= 1800


def test_a_kv_secret_never_expires(inlay, vault):
    inlay.env |= vault.env
    vault.put("kv/hinted", {"k": "v", "ttl": "5s", "expiration": 1})
    vault.post("secret/metadata/doomed", {"delete_version_after": "1h"})
    vault.put("secret/doomed", {"k": "v"})
    result = inlay("eval", "-json", "-reveal", '[vault("kv/hinted", "k"), vault("secret/doomed", "k")]')
    assert (result.json, result.err) == (["v", "v"], "")


def test_an_end_centuries_away_is_not_taken_for_one_in_the_past(inlay):
    with fake_server(lambda request: (200, {"data": {"expiration": 253402300799}})) as server:
        message = failure(inlay, 'vault_issue("plugin/thing")', env={"VAULT_ADDR": server.address})
    assert seconds_left(message) > 100 * 365 * 86400


def test_equal_calls_share_a_certificate_and_others_get_their_own(inlay, vault, pki):
    calls = ['common_name = "a", ttl = 600', 'ttl = 600, common_name = "a"', 'common_name = "b", ttl = 600']
    serials = ", ".join(f'vault_issue("leases-pki/issue/web", {{ {call} }}).serial_number' for call in calls)
    a, same, b = value(inlay, f"[{serials}]", ALLOW, env=vault.env)
    assert a == same != b
    assert vault.get(f"leases-pki/cert/{a}")["data"]["revocation_time"] == 0


def test_a_certificate_expires_and_that_of_a_failed_run_is_revoked(inlay, vault, pki):
    inlay.env |= vault.env
    message = failure(
        inlay, 'vault_issue("leases-pki/issue/web", { common_name = "a", cluster = "default" }).private_key + 1', ALLOW
    )
    assert "could not be revoked" not in message
    good = inlay("eval", "-reveal", ALLOW, 'vault_issue("leases-pki/issue/web", { common_name = "a" })')
    assert 7000 < seconds_left(good.err) <= 7200
    assert len(vault.get("leases-pki/certs/revoked?list=true")["data"]["keys"]) == 1
    assert "give vault_issue its parameters" in failure(inlay, 'vault_issue("leases-pki/issue/web")', ALLOW)
    assert "common_name" in failure(inlay, 'vault_issue("leases-pki/issue/web", { ttl = "1h" })', ALLOW)
    assert value(inlay, 'vault("leases-pki/cert/ca", "certificate")').startswith("-----BEGIN CERTIFICATE")
