"""Opens what earlier releases wrote. tests/released/README.md says what each file is."""

import base64
import json
import re
import shutil
from pathlib import Path

import pytest

from support.bundles import signer
from support.keys import gpg_home
from support.managed import mode_of, tree
from support.programs import ROOT, wait_until

SECRET = "released secret"
PROJECT = ["-config", "project", "-host", "web1"]
RECEIVER = ["-identity", "keys/age.key", "-signers", "bundle/signers", "-root", "new"]
FILES = {
    "etc/app/app.conf": f"port = 8080\npassword = {SECRET}\nhost = front 4 app 1024 Debian-r1\n".encode(),
    "etc/sites/blog.conf": b"LISTEN 8002\n",
    "etc/sites/shop.conf": b"LISTEN 8001\n",
}
VARIABLE = "nomad/jobs/released/app/server"


@pytest.fixture(autouse=True)
def released(inlay):
    """A copy in the test's folder, with the modes that git does not keep."""
    shutil.copytree(ROOT / "tests/released/0.1.0", inlay.folder, dirs_exist_ok=True)
    (inlay.folder / "root/etc/app/app.conf").chmod(0o640)
    (inlay.folder / "root/etc/app/tls.pem").chmod(0o600)


def stored(inlay, name):
    return json.loads((inlay.folder / name).read_text())


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {place: leaf for key, inner in value.items() for place, leaf in leaves(inner, (*path, key)).items()}


def test_each_encrypted_file_opens(inlay):
    whole = ["whole.vault", "labelled.vault", "whole.gpg", "armored.asc", "whole.age", "armored.age", "sops.bin"]
    expected = dict.fromkeys(whole, SECRET.encode()) | {
        "binary.age": bytes(range(256)),
        "sops.yaml": f"# a comment\npassword: {SECRET}\nport: 5432\n".encode(),
        "sops.json": f'{{"password": "{SECRET}"}}\n'.encode(),
        "sops.env": f"PASSWORD={SECRET}\n".encode(),
        "sops.ini": f"[db]\npassword = {SECRET}\n".encode(),
        "inline.yml": f"user: app\nvault: {SECRET}\ngpg: {SECRET}\nage: {SECRET}\n".encode(),
    }
    with gpg_home() as gpg:
        gpg("--import", inlay.folder / "keys/gpg.asc")
        opened = {
            path.name: inlay("secret", "decrypt", "-config", "project", path, env=gpg.env).stdout
            for path in (inlay.folder / "encrypted").iterdir()
        }
    assert opened == expected


def test_the_configuration_means_what_it_meant(inlay):
    assert inlay("config", "check", "-strict", "-json", "project").json["findings"] == []
    now = leaves(inlay("config", "show", "-json", "-reveal", "project").json)
    then = leaves(stored(inlay, "config.json"))
    assert {place: now.get(place) for place in then} == then


def test_the_configuration_sets_every_key_of_the_schema(inlay):
    """A release that adds a key needs a fixture that has it."""
    rows = inlay("config", "keys", "-json").json["keys"]
    paths = ["project", *sorted(ROOT.glob("tests/released/*/inlay.hcl"))]
    written = [
        key["key"]
        for block in {row["key"].split(".")[0] for row in rows}
        for key in inlay("config", "explain", "-json", block, *paths).json["keys"]
        if any(layer["layer"] == "file" for layer in key["layers"])
    ]
    patterns = {row["key"]: re.escape(row["key"]).replace(r"\*", ".+") + r"(\.|$)" for row in rows}
    assert len(patterns) > 100
    assert [key for key, pattern in patterns.items() if not any(re.match(pattern, each) for each in written)] == []


def test_the_configuration_gives_its_files_and_its_environment(inlay):
    inlay.write("may-reload", "")
    inlay("apply", *PROJECT, "-root", "new", "-state", "new-state")
    assert tree(inlay.folder / "new") == FILES
    script = 'echo "$API_KEY/$PASSWORD/$(cat "$PASSWORD_FILE")"'
    assert inlay("exec", *PROJECT, "--", "sh", "-c", script).out == f"released-api-key/{SECRET}/{SECRET}\n"


def test_the_state_knows_its_files_its_certificate_and_what_is_owed(inlay):
    flags = [*PROJECT, "-group", "tls", "-root", "root", "-state", "state", "-json"]
    plan = inlay("plan", *flags)
    assert plan.err == ""
    assert [(file["action"], file["drifted"]) for file in plan.json["files"]] == [("none", False)] * 4
    assert [(owed["command"], owed["owed"]) for owed in plan.json["on_change"]] == [
        (["test", "-e", "may-reload"], True)
    ]

    inlay.write("root/etc/sites/blog.conf", "edited\n")
    files = {file["path"]: file for file in inlay("plan", *flags, "-var", "port=9090").json["files"]}
    assert "-port = 8080\n+port = 9090\n password = (sensitive)\n" in files["/etc/app/app.conf"]["diff"]
    assert files["/etc/sites/blog.conf"]["drifted"]


def test_the_bundle_applies(inlay):
    inlay.write("may-reload", "")
    done = inlay("bundle", "apply", "bundle/web1.bundle", *RECEIVER, "-json", "-diff")
    assert [done.json["bundle"][key] for key in ("host", "signer", "serial")] == ["web1", "deploy@example.com", 7]
    assert [command["succeeded"] for command in done.json["on_change"]] == [True]
    assert SECRET not in done.out
    assert tree(inlay.folder / "new") == FILES
    assert (mode_of(inlay.folder / "new/etc/app"), mode_of(inlay.folder / "new/etc/app/app.conf")) == (0o750, 0o640)


def test_the_state_of_a_bundle_still_refuses_an_older_one(inlay):
    signer(inlay.folder)
    inlay("bundle", "make", *PROJECT, "-signing-key", "deploy", "-serial", "6", "-out", "older")
    flags = [*RECEIVER, "-signers", "signers", "-state", "bundle/state"]
    assert "this host has had 7" in inlay("bundle", "show", "older", *flags, status=1).err


def test_the_published_bundle_is_fetched(inlay, consul):
    for key, value in stored(inlay, "bundle/consul.json").items():
        consul.put(key, base64.b64decode(value))
    inlay.write("may-reload", "")
    inlay("bundle", "apply", "consul://released", "-host", "web1", *RECEIVER, env=consul.env)
    assert tree(inlay.folder / "new") == FILES


def test_the_stored_job_is_redeployed_pruned_and_reverted_and_keeps_the_items_of_others(inlay, nomad):
    items = stored(inlay, "nomad/variable.json") | {"inlay3_0_0123456789ab": "of a later release"}
    nomad.put_variable(VARIABLE, items)
    nomad.request("POST", "jobs", {"Job": stored(inlay, "nomad/stored-job.json")})
    inlay.env |= nomad.env
    run = ["job", "run", "-detach", "-allow-exposed", "server", "-identity", "keys/age.key", "nomad/released.nomad.hcl"]
    try:
        # One new version makes its templates stop watching, and reuses the items that are text.
        for _ in range(2):
            inlay(*run)
        inlay("job", "prune", "released")
        assert nomad.get("job/released")["Version"] == 1
        assert items.pop("inlay1_0_0123456789ab") == "named by nothing"
        now = nomad.variable(VARIABLE)
        (added,) = now.keys() - items.keys()
        assert added.startswith("inlay2_")
        assert now == items | {added: items["inlay1_0_48224d537c41"]}

        nomad.request("POST", "job/released/revert", {"JobID": "released", "JobVersion": 0})
        inlay("job", "prune", "-old-versions", "released")
        nomad.request("POST", "job/released/scale", {"Target": {"Group": "app"}, "Count": 1})
        wait_until(lambda: "Task started" in repr(nomad.get("job/released/allocations")), "the reverted task")
    finally:
        nomad.stop_jobs()


def test_the_job_with_an_item_in_base64_is_unchanged_and_its_task_gets_the_bytes(inlay, nomad):
    shutil.copytree(ROOT / "tests/released/0.2.0/nomad", inlay.folder / "nomad", dirs_exist_ok=True)
    items, path = stored(inlay, "nomad/variable.json"), "nomad/jobs/released-2/app/server"
    nomad.put_variable(path, items)
    nomad.request("POST", "jobs", {"Job": stored(inlay, "nomad/stored-job.json")})
    inlay.env |= nomad.env
    try:
        inlay("job", "run", "-detach", "-identity", "keys/age.key", "nomad/released.nomad.hcl")
        inlay("job", "prune", "released-2")
        assert (nomad.get("job/released-2")["Version"], nomad.variable(path)) == (0, items)

        nomad.request("POST", "job/released-2/scale", {"Target": {"Group": "app"}, "Count": 1})
        seen = f"postgres://app:{SECRET}@db/app\n".encode() + bytes(range(256))
        wait_until(lambda: seen in map(Path.read_bytes, nomad.folder.glob("**/alloc/seen")), "the task's secrets")
    finally:
        nomad.stop_jobs()


def test_the_mock_answers_and_a_later_one_is_refused(inlay):
    expression = '"${vault("secret/web", "password")} ${consul_key("web/count")}"'
    inlay.env |= dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR"], "unix://no.sock")
    assert inlay("eval", "-reveal", "-mock", "mock.yaml", expression).json == "stand-in 3"
    inlay.write("later.yaml", "version: 2\nnew_source: {}\n")
    assert "later release" in inlay("eval", "-mock", "later.yaml", expression, status=1).err
