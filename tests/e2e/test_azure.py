"""azure_secret and Azure's credentials, against the mock of tests/support/azure.py."""

import json

import pytest

from support.azure import PASSWORD, azure_error
from support.fake_server import fake_server
from support.reading import block, failure, value


@pytest.fixture(autouse=True)
def call(inlay, azure):
    """There are no credentials yet, and nothing is on PATH."""
    azure.secrets |= {"db": {"v1": "old", "v2": "hunter2"}, "off": {"v1": None}}
    inlay.env |= azure.endpoints | {"PATH": inlay.folder}
    return lambda arguments='"db"': f'azure_secret("{azure.vault.address}/", {arguments})'


def test_a_secret_its_version_and_its_absence(inlay, azure, call):
    calls = [call(), call('"db", { version = "v1" }'), "try(" + call('"none"') + ", 1)"]
    assert value(inlay, f"[{', '.join(calls)}]", env=azure.env) == ["hunter2", "old", 1]
    assert len(azure.host.requests) == 1
    for arguments, cause in {
        '"off"': "is disabled",
        '"db/v1"': "its version goes in",
        '""': "cannot have this name",
    }.items():
        assert cause in failure(inlay, f"try({call(arguments)}, 1)", env=azure.env)


def test_each_way_to_sign_in(inlay, azure, call):
    for variables, owner in azure.ways_to_sign_in(inlay.folder).values():
        assert (value(inlay, call(), env=variables), azure.callers[-1]) == ("hunter2", owner)


def test_a_wrong_password_ends_the_chain_unless_the_chain_is_narrowed(inlay, azure, call):
    inlay.env |= azure.env | azure.ways_to_sign_in(inlay.folder)["password"][0] | {"AZURE_CLIENT_SECRET": "wrong"}
    assert "answered 401 (invalid_client)" in failure(inlay, f"try({call()}, 1)")
    assert value(inlay, call(), env={"AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential"}) == "hunter2"
    assert "AZURE_TOKEN_CREDENTIALS is dev" in failure(inlay, call(), env={"AZURE_TOKEN_CREDENTIALS": "dev"})


def test_a_block_names_another_client_which_never_gets_the_environments_password(inlay, azure, call):
    inlay.env |= azure.env | azure.ways_to_sign_in(inlay.folder)["password"][0]
    blocks = [
        block("azure", name="own", client_id="b", client_secret=PASSWORD),
        block("azure", name="managed", client_id="c"),
    ]
    inlay.write("inlay.hcl", "".join(blocks))
    for name, owner in {"own": "b by password", "managed": "host c"}.items():
        assert (value(inlay, call(f'"db", {{ cluster = "{name}" }}')), azure.callers[-1]) == ("hunter2", owner)
    assert "the application b gets a token" in inlay("doctor").out


@pytest.mark.parametrize("status", [400, 404], ids=["a machine without an identity", "another cloud"])
def test_az_is_the_last_resort_and_runs_once(inlay, azure, call, status):
    token = json.dumps({"accessToken": azure.token("user", azure.resource)})
    inlay.write("az", f"#!/bin/sh\necho \"$*\" >> runs\necho '{token}'\n").chmod(0o755)
    with fake_server(lambda request: (status, b"")) as service:
        both = f"[{call()}, " + call('"db", { version = "v1" }') + "]"
        assert value(inlay, both, env={"AZURE_POD_IDENTITY_AUTHORITY_HOST": service.address}) == ["hunter2", "old"]
    assert (
        inlay.folder / "runs"
    ).read_text() == f"account get-access-token --output json --resource {azure.resource}\n"


def test_a_certificate_as_windows_saves_it(inlay, azure, call):
    variables, _ = azure.ways_to_sign_in(inlay.folder)["certificate"]
    inlay.write("app.pem", (inlay.folder / "app.pem").read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert value(inlay, call(), env=variables) == "hunter2"


def test_the_identity_of_azure_arc_does_not_give_way_to_another(inlay, azure, call):
    env = azure.env | azure.ways_to_sign_in(inlay.folder)["instance"][0] | {"IDENTITY_HEADER": ""}
    assert "Azure Arc" in failure(inlay, f"try({call()}, 1)", env=env) and azure.host.requests == []


def test_a_metadata_service_that_is_being_updated_is_asked_again(inlay, azure, call):
    faults = [410, 404]

    def answer(request):
        return (faults.pop(), b"") if faults and request.headers["Metadata"] else azure.answer_host(request)

    with fake_server(answer) as service:
        assert value(inlay, call(), env={"AZURE_POD_IDENTITY_AUTHORITY_HOST": service.address}) == "hunter2"


def test_a_refusal_names_the_caller_and_the_permission(inlay, azure, call):
    azure.denied.add("app by password")
    message = failure(inlay, f"try({call()}, 1)", env=azure.ways_to_sign_in(inlay.folder)["password"][0])
    assert "secrets/get is needed" in message and "the caller is the application app" in message


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, b"<html>"), "answered 404"),
        (azure_error(404, "VaultNotFound"), "refuses the request"),
        (azure_error(429, "Throttled"), "rate limit"),
        ((200, {"id": "no value"}), "makes no sense"),
    ],
)
def test_no_other_failure_becomes_a_fallback(inlay, azure, call, reply, cause):
    azure.secret = lambda *arguments: reply
    assert cause in failure(inlay, f"try({call()}, 1)", "-set=azure.max_retries=0", env=azure.env)


def test_ansibles_lookup_and_a_go_template(inlay, azure):
    lookup = f"lookup('azure.azcollection.azure_keyvault_secret', 'db', 'db/v1', vault_url='{azure.vault.address}')"
    inlay.write("a.j2", f"{{{{ {lookup} }}}} {{{{ azure_secret is defined }}}}")
    assert inlay("render", "a.j2", env=azure.env).out == "hunter2,old False"
    inlay.write("a.ctmpl", f'{{{{ azure_secret "{azure.vault.address}" "db" }}}}')
    assert inlay("render", "a.ctmpl", env=azure.env).out == "hunter2"


def test_refs_shows_both_arguments_and_grants_each_secret(inlay):
    inlay.write("a.tpl", '${azure_secret("ops", "db")}${azure_secret("ops", "key-${env("A")}")}')
    assert 'azure_secret("ops", "key-*")' in inlay("refs", "a.tpl").out
    lines = inlay("refs", "-policy", "azure", "a.tpl").out.splitlines()
    assert lines[1].endswith('--scope "$(az keyvault show --name=ops --query id --output tsv)/secrets/db"')
    assert lines[2].startswith("# Not covered")
