"""-mock answers every source, with no server and no program."""

import json

import pytest

from support.fake_server import fake_server
from support.reading import failure, value

MOCK = """
version: 1
vault:
  secret/web: {password: new, port: 5432}
  secret/web?version=1: {password: old}
  pki:secret/web: {password: elsewhere}
  secret/gone: null
vault_issue:
  pki/issue/web: {certificate: any}
  pki/issue/web?common_name=a: {certificate: for-a}
consul_key:
  web/count: 3
  web/release: 1.10
  "*": anything
consul_tree:
  web/env: {DEBUG: true}
consul_service:
  db: [{address: 10.0.0.1, port: 5432}]
nomad_var:
  apps/web: {pin: 007}
nomad_service:
  cache: []
kubernetes_secret:
  ops/db: {password: kube}
aws_secretsmanager:
  prod/db: {password: aws, pin: 007}
  prod/db?region=us-west-2: far
aws_secretsmanager_raw:
  prod/db: {a: b}
aws_secretsmanager_all:
  prod/: {prod/db: all}
aws_parameter:
  /web/url: url
aws_parameters:
  /web: {a/b: 1}
gcp_secret:
  db: google
azure_secret:
  ops/db: azure
systemd_credential:
  token: systemd
command:
  touch ran: printed
decrypt_file:
  key.age: opened
decrypt:
  "*": inline
"""

ANSWERS = {
    'vault("secret/web")': {"password": "new", "port": 5432},
    'vault("secret/data/web", "password")': "new",
    'vault("secret/web", "password", { version = 1 })': "old",
    'vault("secret/web", "password", { cluster = "pki" })': "elsewhere",
    'try(vault("secret/gone"), "absent")': "absent",
    'vault_issue("pki/issue/web", { common_name = "a" }).certificate': "for-a",
    'vault_issue("pki/issue/web", { common_name = "b" }).certificate': "any",
    '[consul_key("web/count"), consul_key("web/release"), consul_key("other")]': ["3", "1.10", "anything"],
    'consul_tree("web/env")': {"DEBUG": "true"},
    '[for db in consul_service("db", { min = 1 }) : [db.name, db.address, db.tags]]': [["db", "10.0.0.1", []]],
    'nomad_var("apps/web", "pin")': "007",
    'nomad_service("cache")': [],
    'kubernetes_secret("ops/db", "password")': "kube",
    '[aws_secretsmanager("prod/db", "pin"), aws_secretsmanager("prod/db", { region = "us-west-2" })]': ["007", "far"],
    '[aws_secretsmanager_raw("prod/db"), aws_secretsmanager_all("prod/")]': ['{"a":"b"}', {"prod/db": "all"}],
    '[aws_parameter("/web/url"), aws_parameters("/web/")]': ["url", {"a/b": "1"}],
    '[gcp_secret("db"), azure_secret("ops", "db"), systemd_credential("token")]': ["google", "azure", "systemd"],
    'command(["touch", "ran"])': "printed",
    '[decrypt_file("key.age"), decrypt("ciphertext")]': ["opened", "inline"],
}


@pytest.mark.parametrize("saved", [MOCK, "\ufeff" + MOCK.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_every_source_is_answered_and_nothing_is_contacted(inlay, saved):
    inlay.write("mock.yaml", saved)
    with fake_server(lambda request: (500, b"")) as server:
        env = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], server.address)
        assert value(inlay, f"[{', '.join(ANSWERS)}]", "-mock", "mock.yaml", env=env) == list(ANSWERS.values())
    assert server.requests == []
    assert not (inlay.folder / "ran").exists()


def test_a_stand_in_for_a_secret_is_secret_and_json_works(inlay):
    inlay.write("mock.json", json.dumps({"vault": {"secret/web": {"k": "v"}}}, indent="\t"))
    assert inlay("eval", "-json", "-mock", "mock.json", 'vault("secret/web", "k")').json == "(sensitive)"


def test_all_that_the_file_lacks_is_named(inlay):
    inlay.write("mock.yaml", MOCK)
    message = failure(inlay, '[vault("secret/a"), nomad_var("b"), vault("secret/web", "c")]', "-mock", "mock.yaml")
    assert all(part in message for part in ('"secret/a" under vault', '"b" under nomad_var', 'no field "c"'))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("valut: {}", 'did you mean "vault"'),
        ("vault:\n  a/b: text", "mock.yaml:2:8"),
        ("consul_key:\n  a: [1]", "gives a string"),
        ("consul_service:\n  a: [1]", "write a list"),
        ("[]", "maps each source"),
        ("version: 2", "later release"),
    ],
)
def test_a_wrong_file_says_where(inlay, text, cause):
    inlay.write("mock.yaml", text)
    assert cause in failure(inlay, "1", "-mock", "mock.yaml")


def test_a_field_that_is_no_string_never_gives_the_whole_secret(inlay):
    mock = inlay.write("fields.yml", 'vault: {secret/a: {"0": zero, other: x}}')
    assert inlay("eval", "-json", "-reveal", "-mock", mock, 'vault("secret/a", 0)').json == "zero"
    for field, cause in [("1", "no such field"), ("true", "no such field"), ('["other"]', "not by a list")]:
        assert cause in inlay("eval", "-mock", mock, f'vault("secret/a", {field})', status=1).err


@pytest.mark.parametrize(("least", "count"), [("3", 3), ('consul_key("least")', 1)])
def test_a_template_has_the_instances_that_min_asks_for_if_that_is_known(inlay, least, count):
    inlay.write("a.tpl", f'${{length(consul_service("db", {{ min = {least} }}))}}')
    inlay.write("made.yml", inlay("refs", "-mock-template", "a.tpl").out)
    assert inlay("render", "-mock", "made.yml", "a.tpl").out == str(count)


def test_the_template_for_a_clouds_secret_has_its_keys_if_any_are_taken(inlay):
    calls = [
        'aws_secretsmanager("a", "k")',
        'aws_secretsmanager("b")',
        'aws_parameters("/c").d',
        'azure_secret("e", "f")',
    ]
    inlay.write("a.tpl", "|".join(f"${{{call}}}" for call in calls))
    inlay.write("made.yml", inlay("refs", "-mock-template", "a.tpl").out)
    assert inlay("render", "-mock", "made.yml", "a.tpl").out == "|".join(["stand-in"] * 4)
