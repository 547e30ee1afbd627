"""inlay's own configuration: its layers, its expressions, and where tokens may go."""

import json
import random

import pytest

from support.agent_config import Schema, config_flags, lookup, nest
from support.consul import consul_agent
from support.vault import vault_server


def show(inlay, *flags, env=None):
    return inlay("config", "show", "-json", *flags, env=env).json


def evaluate(inlay, expression, *flags, **options):
    return inlay("eval", "-json", "-reveal", expression, *flags, **options)


def test_layers_are_defaults_environment_paths_and_flags(inlay):
    inlay.write("a.hcl", 'nomad {\n  region = "a"\n  namespace = "a"\n}')
    inlay.write("b.d/b.json", '{"nomad": {"region": "b"}}')
    flags = ["-config", "a.hcl", "-config", "b.d", "-set", "nomad.region=flag"]

    (account,) = inlay("config", "explain", "nomad.region", "-json", *flags, env={"NOMAD_REGION": "env"}).json["keys"]

    assert [(layer["origin"], layer["value"], layer["outcome"]) for layer in account["layers"]] == [
        ("NOMAD_REGION", "env", "replaced"),
        ("a.hcl:2", "a", "replaced"),
        ("b.d/b.json:1", "b", "replaced"),
        ("-set", "flag", "used"),
    ]
    assert show(inlay, *flags)["nomad"] == {"address": "http://127.0.0.1:4646", "namespace": "a", "region": "flag"}


def test_inlay_hcl_is_read_unless_config_names_another(inlay):
    inlay.write("inlay.hcl", "allow_command = true")
    inlay.write("other.hcl", "")

    assert show(inlay)["allow_command"] is True
    assert show(inlay, "-config", "other.hcl")["allow_command"] is False


def test_false_zero_and_empty_win_and_null_does_not(inlay):
    inlay.write("inlay.hcl", 'vault {\n tls_skip_verify = false\n max_retries = 0\n namespace = ""\n timeout = null\n}')
    env = {"VAULT_SKIP_VERIFY": "1", "VAULT_MAX_RETRIES": "3", "VAULT_NAMESPACE": "n", "VAULT_CLIENT_TIMEOUT": "90s"}

    vault = show(inlay, env=env)["vault"]["default"]

    assert [vault[key] for key in ("tls_skip_verify", "max_retries", "namespace", "timeout")] == [False, 0, "", "1m30s"]


def test_a_named_cluster_takes_nothing_from_the_environment_or_the_default_block(inlay):
    inlay.write("inlay.hcl", 'vault { timeout = "5s" }\nvault {\n  name = "pki"\n  address = "https://pki"\n}')

    shown = show(inlay, env={"VAULT_TOKEN": "t", "VAULT_CACERT": "ca.pem", "VAULT_NAMESPACE": "n"})

    assert shown["vault"]["pki"] == {"name": "pki", "address": "https://pki"}


@pytest.mark.parametrize("seed", range(10))
def test_however_settings_are_split_the_result_is_that_of_reading_them_in_order(inlay, seed):
    chance = random.Random(seed)
    schema = Schema(inlay("config", "keys", "-json").json["keys"])
    samples = {"string": ["", "a", "b"], "bool": [True, False], "int": [0, 2], "duration": ["0s", "1m30s"]}
    pool = [key for key, row in schema.values.items() if row["type"] in samples and not key.endswith(".name")]
    pool = [key for key in pool if key.startswith(("vault", "consul", "nomad", "key", "allow_command"))]
    files = [
        {
            key.replace("*", chance.choice(["default", "west"])): chance.choice(samples[schema.values[key]["type"]])
            for key in chance.sample(pool, 12)
        }
        for _ in range(8)
    ]
    expected = {key: value for settings in files for key, value in settings.items()}
    flags = config_flags(schema.spread(inlay, chance, map(nest, files)))

    shown = show(inlay, "-reveal", *flags)

    assert {key: lookup(shown, key) for key in expected} == expected
    inlay("config", "flatten", "-out", "flat.hcl", *flags)
    assert show(inlay, "-reveal", "-config", "flat.hcl") == shown


def test_variables_and_locals_reach_across_files(inlay):
    inlay.write("d/a.hcl", 'variable "env" { default = "dev" }\nvault { address = local.address }')
    inlay.write("d/b.hcl", 'locals { address = "https://vault.${lower(var.env)}" }')

    assert show(inlay, "d")["vault"]["default"]["address"] == "https://vault.dev"
    assert (
        show(inlay, "d", "-var", "env=PROD", "-var", "other=1")["vault"]["default"]["address"] == "https://vault.prod"
    )


def test_json_has_templates_variables_labels_and_comments(inlay):
    text = {
        "//": "a comment",
        "variable": {"retries": {"type": "number", "default": 2}},
        "locals": {"host": "v\U0001f600"},
        "vault": [{"address": "https://${local.host}", "max_retries": "${var.retries + 1}"}],
        "key": {"prod": {"password_file": "pw"}},
    }
    inlay.write("etc/a.json", "\ufeff" + json.dumps(text, indent=1).replace("\n", "\r\n"))

    shown = show(inlay, "etc")

    assert shown["vault"]["default"] == {"name": "default", "address": "https://v\U0001f600", "max_retries": 3}
    assert shown["key"] == {"prod": {"password_file": "etc/pw"}}


def test_paths_start_at_the_file_that_holds_them(inlay):
    inlay.write("etc/a.hcl", 'vault {\n  ca_file = "ca.pem"\n  key_file = "/k"\n  cert_file = "~/c"\n}')

    vault = show(inlay, "etc")["vault"]["default"]

    assert [vault["ca_file"], vault["key_file"], vault["cert_file"]] == ["etc/ca.pem", "/k", f"{inlay.home}/c"]


def test_one_run_reports_every_fault_with_its_line(inlay):
    inlay.write(
        "inlay.hcl",
        'vault {\n  adress = "x"\n  timeout = "1d"\n  max_retries = "many"\n  namespace = var.nope\n}\n'
        'consul "west" {}\nconsul { name = "east" }\nvault {\n  auth "aprole" {}\n}\n',
    )
    inlay.write("b.json", '{\n"nomad": {\n"region": "${nope(1)}"}}')
    inlay.write("c.hcl", "\nvault {")

    found = inlay("config", "check", "-json", "inlay.hcl", "b.json", "c.hcl", status=1).json["findings"]

    assert [(finding["file"], finding["line"]) for finding in found] == [
        *(("inlay.hcl", line) for line in (2, 3, 4, 5, 7, 8, 10)),
        ("b.json", 3),
        ("c.hcl", 2),
    ]
    assert [found[0]["suggestion"], found[6]["suggestion"]] == ["address", "approle"]


def test_check_finds_an_address_that_no_request_could_go_to(inlay):
    inlay.write(
        "inlay.hcl", 'vault { address = "v:8200" }\nconsul { address = "c:8500" }\nnomad { address = "htp://n" }'
    )

    found = inlay("config", "check", "-json", status=1).json["findings"]

    assert [(finding["key"], finding["line"]) for finding in found] == [
        ("vault.default.address", 1),
        ("nomad.address", 3),
    ]


def test_flatten_keeps_what_a_redefined_local_means(inlay):
    inlay.write("d/a.hcl", 'locals { path = "a" }\nnomad { region = file(local.path) }')
    inlay.write("d/b.hcl", 'locals { path = "${local.path}b" }\nnomad { namespace = local.path }')

    inlay("config", "flatten", "-out", "flat.hcl", "d")
    inlay.write("probe.hcl", "nomad { namespace = local.path }")

    assert show(inlay, "flat.hcl", "probe.hcl")["nomad"]["namespace"] == "ab"


def test_a_heredoc_has_the_same_line_ends_however_the_file_was_saved(inlay):
    inlay.write("inlay.hcl", 'file "/a" {\r\n  content = <<-T\r\n    one\r\n    two${"\\r"}\r\n  T\r\n}\r\n')

    assert show(inlay)["file"]["/a"]["content"] == "one\ntwo\r\n"


def test_a_broken_configuration_stops_other_commands_and_shows_no_secret(inlay):
    inlay.write("inlay.hcl", 'vault { tokn = "hunter2" }\nconsul { token = ["hunter2"] }\nnomad { token = hunter2 }')

    error = evaluate(inlay, "1", status=1).err

    assert "inlay.hcl:1" in error and "inlay.hcl:2" in error and "hunter2" not in error


def test_a_bad_variable_of_one_service_stops_only_its_use(inlay):
    env = {"VAULT_SKIP_VERIFY": "maybe"}

    assert evaluate(inlay, "1 + 1", env=env).json == 2
    assert "VAULT_SKIP_VERIFY" in inlay("config", "check", env=env, status=1).err


def test_tokens_and_passwords_are_hidden_unless_revealed(inlay):
    inlay.write(
        "inlay.hcl",
        'variable "s" {\n  default = "hunter2"\n  sensitive = true\n}\n'
        'key "a" { password = "hunter2" }\nkey "b" { password = "hunter2${file("x")}" }\n'
        'nomad { region = var.s }\nconsul { address = "http://u:hunter2@c" }',
    )
    env = {"VAULT_TOKEN": "hunter2"}

    for command in (["show"], ["show", "-json"], ["explain", "key"], ["explain", "vault", "-json"]):
        assert "hunter2" not in inlay("config", *command, env=env).out
    assert inlay("config", "show", "-reveal", env=env).out.count("hunter2") == 5


def test_loading_showing_and_checking_read_no_source(inlay):
    inlay.write("inlay.hcl", 'key "a" { password = command(["touch", "ran"]) }\nnomad { region = file("absent") }')

    assert show(inlay)["nomad"]["region"] == '${file("absent")}'
    inlay("config", "check", "-strict")
    inlay("config", "flatten")
    evaluate(inlay, "1")

    assert not (inlay.folder / "ran").exists()


@pytest.fixture(scope="module")
def pki():
    with vault_server(tls=True) as server:
        server.put("secret/x", {"k": "from pki"})
        yield server


def cluster_block(service, **settings):
    return f"{service} {{\n" + "".join(f"  {key} = {json.dumps(str(v))}\n" for key, v in settings.items()) + "}\n"


def shared_token(first, second):
    """A token that both Vaults honour, so that a read succeeds if it is sent to the wrong one."""
    token = f"shared-{random.SystemRandom().random()}".replace(".", "")
    for server in (first, second):
        server.post("auth/token/create", {"id": token})
    return token


def test_a_named_vault_has_its_own_token_and_ca(inlay, vault, pki):
    vault.put("secret/x", {"k": "from default"})
    inlay.write("etc/ca.pem", pki.certificates.ca.read_text())
    inlay.write("etc/a.hcl", cluster_block("vault", name="pki", address=pki.address, token=pki.token, ca_file="ca.pem"))
    both = '[vault("secret/x", "k"), vault("secret/x", "k", { cluster = "pki" })]'

    assert evaluate(inlay, both, "-config", "etc", env=vault.env).json == ["from default", "from pki"]


def test_the_default_vaults_token_never_goes_to_a_named_one(inlay, vault, pki):
    token = shared_token(vault, pki)
    settings = {"name": "pki", "address": pki.address, "ca_file": pki.certificates.ca}
    read = 'vault("secret/x", "k", { cluster = "pki" })'
    (inlay.home / ".vault-token").write_text(token)

    inlay.write("inlay.hcl", cluster_block("vault", token=token) + cluster_block("vault", **settings))
    evaluate(inlay, read, env=vault.env | {"VAULT_TOKEN": token}, status=1)

    inlay.write("inlay.hcl", cluster_block("vault", token=token, **settings))
    assert evaluate(inlay, read, env=vault.env).json == "from pki"


@pytest.mark.parametrize("origin", ["VAULT_TOKEN", "~/.vault-token"])
def test_the_environments_token_does_not_follow_a_file_to_another_vault(inlay, vault, pki, origin):
    token = shared_token(vault, pki)
    (inlay.home / ".vault-token").write_text(token)
    inlay.write("inlay.hcl", cluster_block("vault", address=pki.address, ca_file=pki.certificates.ca))
    with_token = {"VAULT_TOKEN": token} if origin == "VAULT_TOKEN" else {}
    read = 'vault("secret/x", "k")'

    for command in (["eval", read], ["config", "check"], ["config", "show"]):
        error = inlay(*command, env=with_token | {"VAULT_ADDR": vault.address}, status=1).err
        assert all(part in error for part in (origin, vault.address, pki.address, "inlay.hcl:2"))
        assert token not in error

    assert evaluate(inlay, read, env=with_token).json == "from pki"
    assert evaluate(inlay, read, env=with_token | {"VAULT_ADDR": pki.address.upper() + "/"}).json == "from pki"


def test_a_file_with_its_own_credentials_may_name_another_address(inlay, vault, pki):
    inlay.write("token", pki.token)
    block = cluster_block("vault", address=pki.address, ca_file=pki.certificates.ca)
    inlay.write("inlay.hcl", block + 'vault {\n  auth "token_file" { token_file = "token" }\n}')

    assert evaluate(inlay, 'vault("secret/x", "k")', env=vault.env).json == "from pki"


def test_a_clusters_token_may_come_from_another_source_when_it_is_needed(inlay, vault, pki):
    vault.put("secret/pki", {"token": pki.token})
    inlay.write("etc/path", "secret/pki")
    block = cluster_block("vault", name="pki", address=pki.address, ca_file=pki.certificates.ca)
    inlay.write("etc/a.hcl", block + 'vault {\n  name = "pki"\n  token = vault(file("path"), "token")\n}')
    read = 'vault("secret/x", "k", { cluster = "pki" })'

    assert evaluate(inlay, read, "-config", "etc", env=vault.env).json == "from pki"

    assert "relative path" in inlay("config", "flatten", "etc", "-out", "etc/flat.conf").err
    assert evaluate(inlay, read, "-config", "etc/flat.conf", env=vault.env).json == "from pki"


def test_a_setting_that_needs_itself_is_an_error(inlay, vault):
    inlay.write("inlay.hcl", 'vault { token = vault("secret/x", "k") }')

    assert "needed to read itself" in evaluate(inlay, 'vault("secret/x")', env=vault.env, status=1).err


def test_an_unknown_cluster_is_an_error_that_try_does_not_catch(inlay, pki):
    inlay.write("inlay.hcl", cluster_block("vault", name="pki", address=pki.address))

    assert '"pki"' in evaluate(inlay, 'try(vault("a/b", "k", { cluster = "pky" }), 1)', status=1).err


def test_named_consuls_keep_their_tokens_apart(inlay):
    with consul_agent(acls=True) as home, consul_agent(acls=True, tls=True) as west:
        home.put("k", "home")
        west.put("k", "west")
        # West honours the environment's token, so a read would succeed if it were sent there.
        management = {"ID": "00000000-0000-0000-0000-000000000001"}
        west.request("PUT", "acl/token", {"SecretID": home.token, "Policies": [management]})
        keys = west.certificates
        settings = {"address": west.address, "ca_file": keys.ca, "cert_file": keys.client, "key_file": keys.client_key}
        both = '[consul_key("k"), consul_key("k", { cluster = "west" })]'

        inlay.write("inlay.hcl", cluster_block("consul", name="west", token=west.token, **settings))
        assert evaluate(inlay, both, env=home.env).json == ["home", "west"]

        inlay.write("inlay.hcl", cluster_block("consul", name="west", **settings))
        evaluate(inlay, both, env=home.env, status=1)

        inlay.write("inlay.hcl", cluster_block("consul", **settings))
        error = evaluate(inlay, 'consul_key("k")', env=home.env, status=1).err
        assert home.address in error and west.address in error
        assert evaluate(inlay, 'consul_key("k")', env={"CONSUL_HTTP_TOKEN": home.token}).json == "west"

        inlay.write("inlay.hcl", cluster_block("consul", address=home.host_port))
        assert evaluate(inlay, 'consul_key("k")', env=home.env).json == "home"


def test_nomads_token_does_not_follow_a_file_but_does_follow_a_flag(inlay):
    inlay.write("inlay.hcl", 'nomad { address = "https://b.example" }')
    env = {"NOMAD_ADDR": "https://a.example", "NOMAD_TOKEN": "t"}

    assert "NOMAD_TOKEN" in inlay("config", "check", env=env, status=1).err
    inlay("config", "check", "-set", "nomad.address=https://c.example", env=env)


def test_free_form_values_hide_what_is_named_like_a_secret(inlay):
    inlay.write("inlay.hcl", 'host "a" { vars = { a = sensitive("hunter2"), db_password = "hunter2", port = 1 } }')

    assert show(inlay)["host"]["a"]["vars"] == {"a": "(sensitive)", "db_password": "(sensitive)", "port": 1}


def test_repeated_blocks_keep_their_order_across_files_and_through_flatten(inlay):
    inlay.write("d/a.hcl", 'data { role = "/one" }\ndata { role = "/two" }')
    inlay.write("d/b.json", '{"data": [{"role": "/three", "hosts": "web*"}]}')
    expected = [{"role": "/one"}, {"role": "/two"}, {"role": "/three", "hosts": ["web*"]}]

    inlay("config", "flatten", "d", "-out", "flat.hcl")

    assert show(inlay, "d")["data"] == show(inlay, "flat.hcl")["data"] == expected
