"""vault() against real servers."""

import shutil

import pytest

from support.api import Certificates
from support.fake_server import fake_server
from support.reading import block, failure, value
from support.vault import vault_server

PASSWORD = "hunter2-s3cret"


@pytest.fixture(scope="module")
def secure_vault():
    with vault_server(tls=True) as server:
        server.put("secret/web", {"password": "from-the-second"})
        yield server


@pytest.fixture(autouse=True)
def web(inlay, vault):
    inlay.env |= vault.env
    vault.put("secret/web", {"password": PASSWORD, "user": "app"})


@pytest.mark.parametrize("path", ["secret/web", "secret/data/web", "/secret/web/", "kv/web", "team/a/deep/web"])
def test_kv_of_either_version_is_read_with_or_without_data(inlay, vault, path):
    if "team/a/" not in vault.get("sys/mounts"):
        vault.mount("team/a", "kv", version="2")
    for other in ("kv/web", "team/a/deep/web"):
        vault.put(other, {"password": PASSWORD})
    result = inlay("eval", "-json", "-reveal", f'vault("{path}", "password")')
    assert (result.json, result.err) == (PASSWORD, "")


def test_values_are_hidden_and_field_names_are_not(inlay):
    assert inlay("eval", "-json", 'vault("secret/web")').json == {"password": "(sensitive)", "user": "(sensitive)"}
    assert inlay("eval", "-json", '"a:${vault("secret/web", "password")}@db"').json == "a:(sensitive)@db"


def test_odd_names_and_values_are_taken_literally(inlay, vault):
    fields = {"kerberos.keytab": "e\u0301 ${x} {{ y }}\n", "api-key": {"list": [1, True, None]}, "empty": ""}
    vault.put("secret/a b?c#d%2F+é", fields)
    assert value(inlay, 'vault("secret/a b?c#d%2F+é")') == fields
    assert value(inlay, 'vault("secret/a b?c#d%2F+é", "kerberos.keytab")') == fields["kerberos.keytab"]


def test_a_secret_named_data_is_reached_by_its_full_path(inlay, vault):
    vault.put("secret/data/x", {"k": "v"})
    assert value(inlay, 'vault("secret/data/data/x", "k")') == "v"


def test_a_version_can_be_chosen(inlay, vault):
    for text in ("one", "two"):
        vault.put("secret/versions", {"k": text})
    calls = ['"k", { version = 1 }', '{ version = "1" }', '"k", { version = 0 }', '"k", { version = null }']
    expression = ", ".join(f'vault("secret/versions", {call})' for call in calls)
    assert value(inlay, f"[{expression}]") == ["one", {"k": "one"}, "two", "two"]
    assert "version 9 of secret/data/versions" in failure(inlay, 'vault("secret/versions", { version = 9 })')
    assert "has no versions" in failure(inlay, 'vault("kv/web", { version = 1 })')


def test_one_run_names_every_failure_and_tells_them_apart(inlay, vault):
    for name in ("deleted", "destroyed"):
        vault.put(f"secret/ok/{name}", {"k": "v"})
    vault.request("DELETE", "secret/data/ok/deleted")
    vault.post("secret/destroy/ok/destroyed", {"versions": [1]})
    vault.put("secret/ok/there", {"password": PASSWORD})
    token = vault.token_with('path "secret/data/ok/*" { capabilities = ["read"] }', no_default_policy=True)
    paths = ["secret/ok/absent", "secret/ok/deleted", "secret/ok/destroyed", "secret/web", "nowhere/x"]
    calls = [f'vault("{path}")' for path in paths] + ['vault("secret/ok/there", "pasword")']

    message = failure(inlay, f"[{', '.join(calls)}]", env={"VAULT_TOKEN": token})

    assert "secret/data/ok/absent does not exist" in message
    assert "was deleted" in message and "version 1 of secret/data/ok/deleted" in message
    assert "was destroyed" in message
    assert "secret/data/web is forbidden" in message
    assert "nowhere/x is forbidden" in message and "nothing is mounted there" in message
    assert 'did you mean "password"' in message
    assert PASSWORD not in message and token not in message


def test_try_covers_an_absence_and_never_a_refusal(inlay, vault):
    assert value(inlay, 'try(vault("secret/absent", "k"), vault("secret/web", "absent"), "default")') == "default"
    for token, cause in ((vault.token_with(" "), "denies permission"), ("hvs.unknown", "token is not valid")):
        assert cause in failure(inlay, 'try(vault("secret/web", "password"), "default")', env={"VAULT_TOKEN": token})


def test_a_path_that_is_secret_is_not_shown(inlay):
    message = failure(inlay, 'vault("secret/${vault("secret/web", "password")}")')
    assert "no such secret" in message and PASSWORD not in message


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('vault("")', "empty, . or .. part"),
        ('vault("secret//web")', "empty, . or .. part"),
        ('vault("secret/../sys/mounts")', "empty, . or .. part"),
        ('vault("secret")', "names a mount"),
        ('vault("secret/web", { verison = 1 })', 'did you mean "version"'),
        ('vault("secret/web", { version = -1 })', "whole number"),
        ('vault("secret/web", { version = 1 }, { watch = true })', "one object"),
        ('vault("secret/web", { cluster = "nowhere" })', "nowhere"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(inlay, call, cause):
    assert cause in failure(inlay, call)


def test_n_secrets_cost_one_request_more(inlay, vault):
    for i in range(30):
        vault.put(f"secret/many/{i}", {"a": str(i), "b": "x"})
    pair = '[vault("secret/many/${i}", "a"), vault("secret/data/many/${i}").b]'
    with fake_server(upstream=vault.address) as proxy:
        pairs = value(inlay, f"[for i in range(30) : {pair}]", env={"VAULT_ADDR": proxy.address})
    assert pairs == [[str(i), "x"] for i in range(30)]
    assert len(proxy.requests) == 31


def test_a_watched_value_outside_a_job_is_read_once_with_a_warning(inlay):
    result = inlay("eval", "-json", "-reveal", 'vault("secret/web", "user", { watch = true })')
    assert result.json == "app"
    assert "read once, though it asks to be watched" in result.err


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_the_token_of_vault_login_is_used(inlay, vault, saved):
    del inlay.env["VAULT_TOKEN"]
    assert "there is no Vault token" in failure(inlay, 'vault("secret/web")')
    inlay.write("home/.vault-token", saved.format(vault.token))
    assert value(inlay, 'vault("secret/web", "user")') == "app"


def test_addresses_as_the_vault_program_takes_them(inlay, vault):
    for env in (
        {"VAULT_ADDR": vault.address + "/"},
        {"VAULT_ADDR": f"unix://{vault.socket}"},
        {"VAULT_ADDR": "wrong", "VAULT_AGENT_ADDR": vault.address},
    ):
        assert value(inlay, 'vault("secret/web", "user")', env=env) == "app"
    bare = vault.address.removeprefix("http://")
    assert "https://HOST:PORT" in failure(inlay, 'vault("secret/web")', env={"VAULT_ADDR": bare})


def test_a_wrong_variable_stops_only_what_uses_it(inlay):
    env = {"VAULT_SKIP_VERIFY": "maybe"}
    assert value(inlay, "1 + 1", env=env) == 2
    assert "VAULT_SKIP_VERIFY" in failure(inlay, 'vault("secret/web")', env=env)


def test_certificates_are_verified(inlay, secure_vault, tmp_path):
    inlay.env |= {"VAULT_ADDR": secure_vault.address, "VAULT_TOKEN": secure_vault.token}
    ca = secure_vault.certificates.ca
    (tmp_path / "cas").mkdir()
    shutil.copy(ca, tmp_path / "cas/any-name.crt")
    call = 'vault("secret/web", "password")'
    for env in (
        {"VAULT_CACERT": ca},
        {"VAULT_CACERT_BYTES": ca.read_text()},
        {"VAULT_CAPATH": tmp_path / "cas"},
        {"SSL_CERT_FILE": ca},
        {"VAULT_CACERT": ca, "VAULT_TLS_SERVER_NAME": "server.test"},
        {"VAULT_SKIP_VERIFY": "1"},
    ):
        assert value(inlay, call, env=env) == "from-the-second"
    for env in (
        {},
        {"VAULT_SKIP_VERIFY": "false"},
        {"VAULT_CACERT": Certificates(tmp_path).ca},
        {"VAULT_CACERT": ca, "VAULT_TLS_SERVER_NAME": "other.test"},
    ):
        assert "certificate" in failure(inlay, call, env=env)
    assert "expects TLS" in failure(inlay, call, env={"VAULT_ADDR": secure_vault.address.replace("https", "http")})


def test_tls_to_a_server_that_has_none_is_named(inlay, vault):
    env = vault.env | {"VAULT_ADDR": vault.address.replace("http", "https"), "VAULT_MAX_RETRIES": 0}
    assert "does not speak TLS" in failure(inlay, 'vault("secret/web")', env=env)


def test_a_named_cluster_has_its_own_token_and_ca(inlay, secure_vault):
    settings = {"address": secure_vault.address, "token": secure_vault.token, "ca_file": secure_vault.certificates.ca}
    inlay.write("inlay.hcl", block("vault", name="pki", **settings))
    both = '[vault("secret/web", "password"), vault("secret/web", "password", { cluster = "pki" })]'
    assert value(inlay, both) == [PASSWORD, "from-the-second"]


def test_the_default_token_never_goes_to_a_named_cluster(inlay, vault):
    inlay.write("home/.vault-token", vault.token)
    with fake_server(upstream=vault.address) as other:
        inlay.write("inlay.hcl", block("vault", name="pki", address=other.address))
        env = {"VAULT_NAMESPACE": "ours", "VAULT_HEADERS": '{"X-Gateway": "ours"}'}
        assert "no Vault token" in failure(inlay, 'vault("secret/web", { cluster = "pki" })', env=env)
    assert other.requests
    for request in other.requests:
        assert not {"X-Vault-Token", "X-Vault-Namespace", "X-Gateway"} & set(request.headers)


def test_a_sealed_vault_is_called_sealed(inlay, secure_vault):
    inlay.env |= secure_vault.env
    secure_vault.post("sys/seal")
    try:
        assert "Vault is sealed" in failure(inlay, 'try(vault("secret/web"), 1)', env={"VAULT_MAX_RETRIES": "1"})
    finally:
        secure_vault.unseal()


def test_a_real_rate_limit_is_waited_out(inlay, vault):
    vault.mount("limited", "kv", version="1")
    for i in range(25):
        vault.put(f"limited/{i}", {"k": i})
    vault.post("sys/quotas/rate-limit/limited", {"path": "limited/", "rate": 10, "interval": "1s"})
    assert value(inlay, '[for i in range(25) : vault("limited/${i}", "k")]') == list(range(25))
