"""inlay watch keeps tokens, leases and certificates alive, against real Vault and PostgreSQL."""

import time

import pytest

from support.fake_server import fake_server
from support.programs import wait_until
from support.reading import block
from support.watching import file_block

POLL = ["-poll", "200ms"]
REVOKE = ["-leases-on-exit", "revoke"]
RULES = """
path "database/creds/*" { capabilities = ["read"] }
path "secret/data/leases/*" { capabilities = ["read"] }
"""


@pytest.fixture(scope="module")
def pki(vault):
    vault.mount("watched-pki", "pki")
    vault.post("watched-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("watched-pki/roles/web", {"allow_any_name": True, "key_type": "ec"})


@pytest.fixture(scope="module")
def approles(vault):
    vault.post("sys/auth/watched", {"type": "approle"})


@pytest.fixture
def approle(inlay, vault, approles, role):
    """Makes a role with these settings, and gives the vault block that logs in with it."""

    def make(address=vault.address, wrapped=False, **settings):
        del inlay.env["VAULT_TOKEN"], inlay.env["VAULT_ADDR"]
        vault.post(f"auth/watched/role/{role}", {"role_id": role, "token_policies": [vault.policy(RULES)], **settings})
        headers = {"X-Vault-Wrap-TTL": "10m"} if wrapped else {}
        made = vault.request("POST", f"auth/watched/role/{role}/secret-id", {}, headers=headers)
        inlay.write("secret-id", made["wrap_info"]["token"] if wrapped else made["data"]["secret_id"])
        auth = {"mount": "watched", "role_id": role, "secret_id_file": "secret-id", "secret_id_wrapped": wrapped}
        return block("vault", block('auth "approle"', **auth), address=address)

    return make


def user_file(role, name="user"):
    return file_block(name, f'vault_issue("database/creds/{role}").username')


def certificate_files(ttl):
    issue = f'vault_issue("watched-pki/issue/web", {{ common_name = "web", ttl = "{ttl}" }})'
    reload = 'on_change = ["sh", "-c", "cat root/serial root/again >> reloads"]'
    return [file_block(name, f'"${{{issue}.serial_number}}\\n"', reload) for name in ("serial", "again")]


def test_a_lease_is_renewed_and_then_replaced_while_it_still_holds(vault, postgres, watch, role):
    postgres.serve(vault, role, ttl="10s", max_ttl="18s")
    watcher = watch(user_file(role), user_file(role, "same"))
    first, first_end = watcher.read("user"), watcher.metric("next_expiry_timestamp_seconds")
    watcher.until(lambda: watcher.metric("next_expiry_timestamp_seconds") > first_end, "a renewal")
    assert postgres.users(role) == [first]
    second = watcher.replaces("user", first)
    assert first_end < (watcher.root / "user").stat().st_mtime < first_end + 9
    watcher.writes("same", second)
    assert second in postgres.users(role)
    assert watcher.events("problem") == []


def test_a_revoked_lease_is_replaced(vault, postgres, watch, role):
    postgres.serve(vault, role, ttl="6s")
    watcher = watch(user_file(role))
    first = watcher.read("user")
    vault.post(f"sys/leases/revoke-prefix/database/creds/{role}")
    assert watcher.replaces("user", first) in postgres.users(role)


def test_leases_are_revoked_at_exit_if_asked_and_a_restart_takes_new_ones(postgres, watch, role):
    watch(user_file(role), flags=REVOKE).stop()
    assert postgres.users(role) == []
    assert [watch().read("user")] == postgres.users(role)


def test_leases_outlive_the_exit_with_their_login_and_serve_after_a_restart(postgres, watch, role, approle):
    watch(approle(), user_file(role)).stop()
    (user,) = postgres.users(role)
    assert watch().read("user") == user
    assert postgres.users(role) == [user]


def test_a_login_that_may_not_revoke_ends_its_leases_by_logging_out(postgres, watch, role, approle):
    watch(approle(), user_file(role), flags=REVOKE).stop()
    wait_until(lambda: postgres.users(role) == [], "the lease to end with its token")


def test_sighup_keeps_the_login_and_its_leases(inlay, postgres, watch, role, approle):
    blocks = [approle(wrapped=True), user_file(role)]
    watcher = watch(*blocks, flags=REVOKE)
    inlay.write("inlay.hcl", "".join(blocks) + file_block("bad", 'vault("secret/leases/absent", "k")'))
    watcher.reload()
    watcher.logs("reload_refused")
    inlay.write("inlay.hcl", "".join(blocks) + user_file(role, "same"))
    watcher.reload()
    watcher.writes("same", watcher.read("user"))
    assert postgres.users(role) == [watcher.read("user")]
    watcher.stop()
    wait_until(lambda: postgres.users(role) == [], "the lease to end with its token")


def test_a_file_that_a_reload_cannot_replace_keeps_its_lease(inlay, vault, postgres, watch, role):
    postgres.serve(vault, role, ttl="4s", max_ttl="1h")
    watcher = watch(file_block("a", f'vault_issue("database/creds/{role}").username'))
    inlay.write("inlay.hcl", file_block("a", f'vault_issue("database/creds/{role}-typo").username'))
    watcher.reload()
    watcher.logs("problem")
    watcher.renews()
    assert postgres.users(role) == [watcher.read("a")]


def test_a_token_is_renewed_with_no_lease_to_prompt_it(vault, watch):
    vault.put("secret/leases/renewed", {"k": "one"})
    env = vault.env | {"VAULT_TOKEN": (token := vault.token_with(RULES, period="10s"))}
    watcher = watch(file_block("f", 'vault("secret/leases/renewed", "k")'), env=env)
    first_end = watcher.metric("token_expiry_timestamp_seconds")
    watcher.until(lambda: time.time() > first_end + 2, "the end of the first term")
    assert vault.request("GET", "auth/token/lookup-self", token=token)["data"]["ttl"] > 0


def test_a_token_that_cannot_be_replaced_is_reported_before_it_ends(vault, watch):
    vault.put("secret/leases/doomed", {"k": "one"})
    env = vault.env | {"VAULT_TOKEN": vault.token_with(RULES, ttl="8s", renewable=False)}
    watcher = watch(file_block("f", 'vault("secret/leases/doomed", "k")'), env=env)
    assert "auth block" in watcher.logs("problem", "will expire")["hint"]
    assert watcher.read("f") == "one"


def test_a_token_near_its_end_gives_a_new_login_and_new_credentials(postgres, watch, role, approle):
    watcher = watch(approle(wrapped=True, token_ttl="8s", token_max_ttl="12s"), user_file(role))
    first = watcher.read("user")
    second = watcher.replaces("user", first)
    watcher.until(lambda: first not in postgres.users(role), "the old token to end")
    assert second != first
    assert watcher.read("user") in postgres.users(role)
    assert watcher.events("problem") == []


def test_a_revoked_token_gives_a_new_login(vault, watch, role, approle):
    vault.put(f"secret/leases/{role}", {"k": "one"})
    watcher = watch(approle(), file_block("f", f'vault("secret/leases/{role}", "k")'), flags=POLL)
    vault.post("sys/leases/revoke-prefix/auth/watched/login")
    vault.put(f"secret/leases/{role}", {"k": "two"})
    watcher.writes("f", "two")


def test_a_refused_approle_login_waits_for_a_new_secret_id(inlay, vault, watch, role, approle):
    vault.put(f"secret/leases/{role}", {"k": "one"})
    with fake_server(upstream=vault.address) as server:
        blocks = [approle(server.address), file_block("f", f'vault("secret/leases/{role}", "k")')]
        good = (inlay.folder / "secret-id").read_text()
        inlay.write("secret-id", "not-the-secret-id")
        clock = file_block("clock", '"x"', 'on_change = ["sh", "-c", "echo >> tries; test $(wc -l < tries) -gt 4"]')
        watcher = watch(*blocks, clock, ready=False)
        watcher.logs("ran")
        assert server.count("/login") == 1
        inlay.write("secret-id", good)
        watcher.writes("f", "one")
        watcher.stop()


def test_a_new_token_file_replaces_what_the_old_token_owned(inlay, vault, postgres, watch, role):
    del inlay.env["VAULT_TOKEN"]
    inlay.write("sink", old := vault.token_with(RULES))
    watcher = watch(block("vault", block('auth "token_file"', token_file="sink")), user_file(role))
    first = watcher.read("user")
    inlay.write("sink", vault.token_with(RULES))
    second = watcher.replaces("user", first)
    vault.post("auth/token/revoke", {"token": old})
    watcher.until(lambda: postgres.users(role) == [second], "the old token's user to go")


def test_a_restart_keeps_a_certificate_that_is_far_from_expiry(vault, watch, pki):
    first = watch(*certificate_files("1h"), env=vault.env)
    first.stop()
    second = watch(env=vault.env)
    assert [event["event"] for event in second.events()] == ["listening", "ready"]
    assert 3000 < second.metric("next_expiry_timestamp_seconds") - time.time() <= 3600
    assert vault.get(f"watched-pki/cert/{second.read('serial').strip()}")["data"]["revocation_time"] == 0


def test_a_certificate_is_replaced_before_its_end_in_all_its_files_at_once(inlay, vault, watch, pki):
    watch(*certificate_files("12s"), env=vault.env).stop()
    watcher = watch(env=vault.env)
    for turn in (1, 2):  # The one from before the restart, and then its own.
        end = watcher.metric("next_expiry_timestamp_seconds")
        watcher.logs("ran", times=turn)
        assert (watcher.root / "serial").stat().st_mtime < end
        watcher.until(lambda: watcher.metric("next_expiry_timestamp_seconds") > end, "a later end")  # noqa: B023
    watcher.stop()
    serials = (inlay.folder / "reloads").read_text().split()
    assert serials[0::2] == serials[1::2]
    assert len(set(serials)) == len(serials) // 2 >= 3


def test_a_static_role_is_read_again_when_its_ttl_runs_out(vault, postgres, watch, role):
    postgres.query(f'CREATE ROLE "{role}" WITH LOGIN')
    vault.post(f"database/static-roles/s{role}", {"db_name": "postgres", "username": role, "rotation_period": "5s"})
    watcher = watch(file_block("f", f'vault("database/static-creds/s{role}", "password")'))
    assert watcher.replaces("f", watcher.read("f"))
    vault.request("DELETE", f"database/static-roles/s{role}")
