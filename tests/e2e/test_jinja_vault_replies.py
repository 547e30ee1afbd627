"""Ansible's Vault lookups give Vault's whole reply, with the metadata of KV v2."""

import json
import uuid

import pytest

from support.fake_server import fake_server


@pytest.fixture
def name(inlay, vault):
    """A secret that is at its second version in KV v2, and is in KV v1 too."""
    name = f"r{uuid.uuid4().hex[:8]}"
    for password in ("first", "hunter2"):
        vault.put(f"secret/{name}", {"pw": password})
    vault.put(f"kv/{name}", {"pw": "hunter2"})
    inlay.env |= vault.env
    return name


def reply_of(vault, path):
    return {key: value for key, value in vault.get(path).items() if key != "request_id"}


@pytest.mark.parametrize(
    "call",
    [
        "lookup('vault_read', 'PATH')",
        "lookup('hashi_vault', 'PATH', return_format='raw')",
        "lookup('hashi_vault', 'PATH:pw as=raw')",
    ],
)
@pytest.mark.parametrize("mount", ["secret/data", "kv"])
def test_a_raw_lookup_gives_what_vault_answers(render, vault, name, call, mount):
    path = f"{mount}/{name}"
    assert render(f"{{{{ {call.replace('PATH', path)} | to_json }}}}").json == reply_of(vault, path)


def test_the_kv_lookups_give_the_four_parts_that_ansible_gives(render, vault, name):
    raw = reply_of(vault, f"secret/data/{name}")
    expected = {"raw": raw, "data": raw["data"], "secret": {"pw": "hunter2"}, "metadata": raw["data"]["metadata"]}
    assert render(f"{{{{ lookup('vault_kv2_get', '{name}') | to_json }}}}").json == expected
    raw = reply_of(vault, f"kv/{name}")
    rest = {key: value for key, value in raw.items() if key != "data"}
    expected = {"raw": raw, "data": raw["data"], "secret": raw["data"], "metadata": rest}
    assert render(f"{{{{ lookup('vault_kv1_get', '{name}') | to_json }}}}").json == expected


def test_the_version_is_no_fallback_and_one_request_serves_every_view(render, vault, name):
    template = f"{{{{ lookup('vault_kv2_get', '{name}').metadata.version | default(0) }}}}"
    with fake_server(upstream=vault.address) as server:
        both = render(f"{template} {{{{ vault('secret/{name}', 'pw') }}}}", env={"VAULT_ADDR": server.address})
    assert both.out == "2 hunter2"
    assert len([request for request in server.requests if name in request.path]) == 1
    assert render(template.replace(name, "absent")).out == "0"


def test_the_reply_is_secret_and_the_names_of_the_fields_are_not(render, name):
    template = f"{{% set r = lookup('vault_kv2_get', '{name}') %}}"
    template += "{{ r.raw.data.data.pw }} {{ r.metadata.version }} {{ r.secret | first }} {{ r.raw.data.data | first }}"
    assert render(template, "{}", "-redact").out == "(sensitive) (sensitive) pw pw"


def test_a_mock_file_gives_a_reply_and_refs_lists_one_read(inlay, render):
    inlay.write("mock.yml", json.dumps({"vault": {"secret/app": {"pw": "stand-in"}}}))
    template = "{% set r = lookup('vault_kv2_get', 'app') %}{{ r.raw.data.data.pw }} {{ r.metadata.version }}"
    assert render(template, "{}", "-mock", "mock.yml").out == "stand-in 1"
    assert [row["path"] for row in inlay("refs", "-json", "t.j2").json["references"]] == ["secret/data/app"]
    assert inlay("refs", "-policy", "vault", "t.j2").out == 'path "secret/data/app" { capabilities = ["read"] }\n'


def test_watch_follows_the_metadata_only_for_a_file_that_reads_it(inlay, vault, watch, name):
    vault.put(f"secret/{name}-plain", {"pw": "same"})
    inlay.write("a.j2", f"{{{{ lookup('vault_kv2_get', '{name}').metadata.version }}}}")
    blocks = ['file "/a" { source = "a.j2" }\n', f'file "/b" {{ content = vault("secret/{name}-plain", "pw") }}\n']
    watcher = watch(*blocks, flags=["-poll", "100ms"])
    vault.put(f"secret/{name}-plain", {"pw": "same"})
    for version in "34":
        vault.put(f"secret/{name}", {"pw": "hunter2"})
        watcher.writes("a", version)
    watcher.until(lambda: watcher.metric("writes_total") == 4, "the figures")
    assert watcher.metric("renders_total") == 4
