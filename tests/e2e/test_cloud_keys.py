"""SOPS files under the keys of AWS, Google and Azure pass both ways between inlay and sops. inlay has nothing on PATH."""

import json

import pytest
import yaml

from support.aws import ACCOUNT, policy_for
from support.fake_server import fake_server
from support.google import KEY
from support.keys import run_peer

FILES = {"a.yaml": "a: one\n", "a.json": '{"a": "one"}\n', "a.env": "a=one\n", "a.ini": "[s]\na = one\n"}


@pytest.fixture(scope="module")
def arn(aws):
    """The key is not in the environment's region."""
    return aws.key("us-west-2")


@pytest.fixture
def keys(inlay, aws, google, azure, arn):
    """A key of each cloud, by its flag."""
    inlay.env |= aws.env | google.env | azure.env | {"PATH": inlay.folder, "AZURE_TOKEN_CREDENTIALS": "prod"}
    return {"kms": arn, "gcp-kms": KEY, "azure-kv": f"{azure.vault.address}/keys/sops"}


@pytest.fixture
def sops(inlay):
    return lambda *arguments: run_peer("sops", *arguments, env=inlay.env, cwd=inlay.folder).decode()


def metadata(inlay, name):
    """Without what differs from one encryption to the next."""

    def steady(node):
        if isinstance(node, dict):
            return {
                key: steady(part)
                for key, part in node.items()
                if key not in ("enc", "created_at", "mac", "lastmodified") and part != []
            }
        return [steady(part) for part in node] if isinstance(node, list) else node

    return steady(yaml.safe_load((inlay.folder / name).read_text())["sops"])


def test_each_kind_of_key_both_ways(inlay, keys, sops):
    for flag, key in keys.items():
        inlay.write("plain.yaml", "a: one\n")
        inlay.write("theirs.yaml", sops("encrypt", f"--{flag}", key, "plain.yaml"))
        inlay.write("ours.yaml", inlay("secret", "encrypt", f"-{flag}", key, "plain.yaml").out)
        assert metadata(inlay, "ours.yaml") == metadata(inlay, "theirs.yaml")
        inlay("secret", "set", "theirs.yaml", "b", stdin="two")
        assert (sops("decrypt", "ours.yaml"), sops("decrypt", "theirs.yaml")) == ("a: one\n", "a: one\nb: two\n")


def test_each_syntax_keeps_the_context_and_a_changed_one_does_not_open(inlay, keys, sops):
    for name, text in FILES.items():
        inlay.write(name, text)
        inlay("secret", "encrypt", "-in-place", "-recipient", keys["kms"], "-encryption-context", "app:web,n:1", name)
        assert "one" in sops("decrypt", name) and inlay("secret", "decrypt", name).out == text
    assert "sops_kms__list_0__map_context__map_app=web\n" in (inlay.folder / "a.env").read_text()
    inlay.write("a.yaml", (inlay.folder / "a.yaml").read_text().replace("app: web", "app: other"))
    assert "InvalidCiphertextException" in inlay("eval", 'try(decrypt_file("a.yaml"), 1)', status=1).err


def test_a_keys_profile_beats_the_environment_and_its_role_is_assumed(inlay, aws, keys, sops):
    role = aws.role(policy_for("kms:Encrypt", "kms:Decrypt"))
    user = aws.user(policy_for("sts:AssumeRole"), "assumes-roles")
    inlay.write("config", "[profile ops]\n" + "".join(f"{key.lower()} = {text}\n" for key, text in user.items()))
    inlay.env |= {"AWS_CONFIG_FILE": "config", "AWS_SECRET_ACCESS_KEY": "wrong"}
    inlay.write("a.yaml", "a: one\n")
    inlay.write(".sops.yaml", json.dumps({"creation_rules": [{"kms": f"{keys['kms']}+{role}", "aws_profile": "ops"}]}))
    inlay.write("theirs.yaml", sops("encrypt", "a.yaml"))
    inlay.write("ours.yaml", inlay("secret", "encrypt", "a.yaml").out)
    assert metadata(inlay, "ours.yaml") == metadata(inlay, "theirs.yaml")
    assert sops("decrypt", "ours.yaml") == inlay("secret", "decrypt", "theirs.yaml").out == "a: one\n"
    message = inlay("secret", "encrypt", "-kms", keys["kms"], "-aws-profile", "ops", "a.yaml", status=1).err
    assert "kms:Encrypt is needed" in message and f"arn:aws:iam::{ACCOUNT}:user/assumes-roles" in message


def test_a_region_that_is_down_does_not_stop_the_key_of_another(inlay, aws, keys):
    role = aws.role(policy_for("kms:*"))
    inlay.write("a.yaml", "a: one\n")
    inlay("secret", "encrypt", "-in-place", "-kms", f"{keys['kms']}+{role},{aws.key()}+{role}", "a.yaml")

    def outage(request):
        return (503, b"") if "/us-west-2/" in request.headers["Authorization"] else None

    inlay.write("inlay.hcl", "aws { max_retries = 0 }\n")
    with fake_server(outage, aws.address) as server:
        assert inlay("secret", "decrypt", "a.yaml", env={"AWS_ENDPOINT_URL": server.address}).out == "a: one\n"
    assert outage(server.requests[0])


def test_key_groups_of_all_three_clouds_need_their_threshold(inlay, keys, sops, google, azure):
    groups = [
        {"kms": [{"arn": keys["kms"], "context": {"app": "web"}}]},
        {"gcp_kms": [{"resource_id": KEY}]},
        {"azure_keyvault": [{"vaultUrl": azure.vault.address, "key": "sops"}]},
    ]
    inlay.write(".sops.yaml", json.dumps({"creation_rules": [{"key_groups": groups, "shamir_threshold": 2}]}))
    inlay.write("a.yaml", "a: one\n")
    inlay.write("theirs.yaml", sops("encrypt", "a.yaml"))
    inlay.write("ours.yaml", inlay("secret", "encrypt", "a.yaml").out)
    assert sops("decrypt", "ours.yaml") == "a: one\n"
    assert "differs" not in inlay("secret", "readers", "ours.yaml", "theirs.yaml").out
    google.denied.add("given")
    assert inlay("secret", "decrypt", "theirs.yaml").out == "a: one\n"
    azure.denied.add("host")
    message = inlay("secret", "decrypt", "theirs.yaml", status=1).err
    assert "cloudkms.cryptoKeyVersions.useToDecrypt is needed" in message and "keys/decrypt is needed" in message


def test_edit_and_rekey_move_a_file_between_the_clouds(inlay, keys, sops, azure, editor):
    editor('echo "a: one" > "$1"')
    inlay("secret", "edit", "-kms", keys["kms"], "a.yaml")
    inlay("secret", "rekey", "-add-recipient", keys["gcp-kms"], "-add-recipient", keys["azure-kv"], "a.yaml")
    inlay("secret", "rekey", "-remove-recipient", keys["kms"], "a.yaml")
    assert {"kms", "gcp_kms", "azure_kv"} & metadata(inlay, "a.yaml").keys() == {"gcp_kms", "azure_kv"}

    azure.key_versions.append("v2")
    inlay.write(".sops.yaml", json.dumps({"creation_rules": [{"azure_keyvault": keys["azure-kv"]}]}))
    inlay("secret", "rekey", "a.yaml")
    assert [key["version"] for key in metadata(inlay, "a.yaml")["azure_kv"]] == ["v2"]
    editor('echo "b: two" >> "$1"')
    inlay("secret", "edit", "a.yaml")
    assert sops("decrypt", "a.yaml") == "a: one\nb: two\n"


def test_a_rule_that_changes_the_context_as_it_adds_a_key_is_followed(inlay, keys, sops):
    inlay.write("a.yaml", "a: one\n")
    inlay("secret", "encrypt", "-in-place", "-kms", keys["kms"], "a.yaml")
    group = {"kms": [{"arn": keys["kms"], "context": {"app": "web"}}], "gcp_kms": [{"resource_id": KEY}]}
    inlay.write(".sops.yaml", json.dumps({"creation_rules": [{"key_groups": [group]}]}))
    inlay("secret", "rekey", "a.yaml")
    assert metadata(inlay, "a.yaml")["kms"][0]["context"] == {"app": "web"}
    assert sops("decrypt", "a.yaml") == "a: one\n"


def test_a_file_with_a_key_at_hand_asks_no_cloud(inlay, keys, google, age_keys):
    inlay.write("a.yaml", "a: one\n")
    inlay("secret", "encrypt", "-in-place", "-gcp-kms", KEY, "-age", age_keys[0].recipient, "a.yaml")
    google.server.requests.clear()
    assert inlay("secret", "decrypt", "-identity", age_keys[0].identity, "a.yaml").out == "a: one\n"
    assert google.server.requests == []


def test_a_file_cannot_send_a_token_to_a_host_of_its_choice(inlay, keys, google, azure):
    inlay.write("a.yaml", "a: one\n")
    flags = [f"-{flag}={keys[flag]}" for flag in ("gcp-kms", "azure-kv")]
    text = inlay("secret", "encrypt", *flags, "a.yaml").out.replace(KEY, f"{KEY}/../../../../../../secrets/db")
    challenge = {"WWW-Authenticate": f'Bearer authorization="{azure.vault.address}", resource="{azure.resource}"'}
    for server in (google.server, azure.host):
        server.requests.clear()
    with fake_server(lambda request: (401, {}, challenge), certificates=azure.certificates) as other:
        inlay.write("a.yaml", text.replace(azure.vault.address, other.address))
        message = inlay("secret", "decrypt", "a.yaml", status=1).err
    assert "a token that is not meant for it" in message and "cannot have this name" in message
    assert [(request.headers["Authorization"], request.body) for request in other.requests] == [(None, b"")]
    assert google.server.requests == azure.host.requests == []


def test_the_policies_let_a_file_be_decrypted(inlay, aws, keys):
    inlay.write("a.yaml", "a: one\n")
    inlay("secret", "encrypt", "-in-place", *(f"-{flag}={key}" for flag, key in keys.items()), "a.yaml")
    inlay.write("a.tpl", '${decrypt_file("a.yaml")}')
    (statement,) = inlay("refs", "-policy", "aws", "a.tpl").json["Statement"]
    assert (statement["Action"], statement["Resource"]) == (["kms:Decrypt"], [keys["kms"]])
    assert f"kms keys add-iam-policy-binding {KEY} " in inlay("refs", "-policy", "gcp", "a.tpl").out
    assert inlay("refs", "-policy", "azure", "a.tpl").out.endswith('/keys/sops"\n')

    alias = keys["kms"].split(":key/")[0] + ":alias/sops"
    inlay.write("a.yaml", (inlay.folder / "a.yaml").read_text().replace(keys["kms"], alias))
    (statement,) = inlay("refs", "-policy", "aws", "a.tpl").json["Statement"]
    assert statement["Condition"] == {"StringEquals": {"kms:RequestAlias": "alias/sops"}}
