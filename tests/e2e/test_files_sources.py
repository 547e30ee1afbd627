"""Managed files that read Vault and Consul: failures, and what is issued."""

import json
import uuid

import pytest

from support.managed import file_block, tree
from support.programs import free_ports

ISSUE = 'locals { issued = vault_issue("files-pki/issue/web", { common_name = "%s" }) }\n'


@pytest.fixture(scope="module")
def issued(vault):
    """Counts the certificates that have been issued."""
    vault.mount("files-pki", "pki")
    vault.post("files-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("files-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})
    return lambda: len(vault.request("LIST", "files-pki/certs")["data"]["keys"])


@pytest.fixture
def served(inlay, site, vault, consul):
    inlay.env |= vault.env | consul.env
    return site


def configure_pair(site, name="web.example.com", certificate="local.issued.certificate", extra=""):
    site.configure(
        ISSUE % name,
        file_block("/cert", f"content = {certificate}", on_change=site.reload),
        file_block("/key", "content = local.issued.private_key", on_change=site.reload),
        extra,
    )


@pytest.mark.parametrize("fault", ["down", "refuses", "lacks the field"])
def test_a_failing_source_leaves_every_file_old(served, vault, fault):
    vault.put("secret/files/app", {"password": "hunter2"})
    served.put("a", "old")
    field = "other" if fault == "lacks the field" else "password"
    read = f'vault("secret/files/app", "{field}")'
    served.configure(
        "vault { max_retries = 0 }",
        file_block("/plain", content="new"),
        file_block("/a", f"content = {read}" if field == "other" else f'content = try({read}, "fallback")'),
    )
    env = {
        "down": {"VAULT_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}"},
        "refuses": {"VAULT_TOKEN": vault.token_with('path "nothing" { capabilities = ["read"] }')},
    }
    error = served.apply(status=1, env=env.get(fault)).err
    assert "inlay.hcl:" in error
    assert "hunter2" not in error
    assert tree(served.root) == {"a": b"old"}


def test_one_run_names_every_missing_key(served):
    served.configure(*(file_block(f"/{name}", f'content = consul_key("files/{name}")') for name in ("k1", "k2", "k3")))
    error = served.apply(status=1).err
    assert all(f"files/{name} does not exist" in error for name in ("k1", "k2", "k3"))


def test_too_few_instances_leave_the_old_file(served):
    served.put("upstreams", "old")
    served.configure(file_block("/upstreams", 'content = jsonencode(consul_service("nobody", { min = 1 }))'))
    assert "nobody" in served.apply(status=1).err
    assert tree(served.root) == {"upstreams": b"old"}


def test_ciphertext_that_cannot_be_opened_is_never_written(inlay, site):
    message = "-----BEGIN PGP MESSAGE-----\n\nhQEMAw==\n-----END PGP MESSAGE-----\n"
    site.put("a", "old")
    site.configure(file_block("/a", content=message, pipe="gpg"))
    site.apply(status=1)
    assert tree(site.root) == {"a": b"old"}


def test_a_consul_tree_gives_a_file_for_each_key_and_its_values_stay_text(served, consul):
    prefix = uuid.uuid4().hex
    consul.put(f"{prefix}/a", "${1 + 1}")
    consul.put(f"{prefix}/deep/b", b"\xff\x00")
    served.configure(file_block("/kv", f'for_each = consul_tree("{prefix}")', "content = each.value"))
    served.apply()
    assert tree(served / "kv") == {"a": b"${1 + 1}", "deep/b": b"\xff\x00"}


def test_a_plan_issues_nothing(served, issued):
    configure_pair(served)
    before = issued()
    assert served.plan("-detailed-exitcode", status=2).out.count("known after apply") == 2
    assert issued() == before


def test_what_will_expire_needs_a_flag(served, issued):
    configure_pair(served)
    assert "-allow-expiring" in served.apply(status=1).err
    assert not served.root.exists()


@pytest.mark.parametrize("certificate", ["local.issued.certificate", "trimspace(local.issued.certificate)"])
def test_two_files_share_one_issue_which_a_second_apply_keeps(served, issued, certificate):
    configure_pair(served, certificate=certificate)
    before = issued()
    served.apply("-allow-expiring")
    files = tree(served.root)
    served.plan("-detailed-exitcode", status=0)
    served.apply("-allow-expiring")
    assert (issued(), tree(served.root), served.reloads()) == (before + 1, files, 1)


def test_a_certificate_that_is_declared_public_stays_so_when_it_is_kept(served, issued):
    configure_pair(served, certificate="nonsensitive(local.issued.certificate)")
    served.apply("-allow-expiring")
    assert "No changes" in served.apply("-allow-expiring").out
    served.apply("-allow-expiring", "-reissue")


def test_a_change_to_another_file_keeps_the_certificate(served, issued):
    configure_pair(served)
    served.apply("-allow-expiring")
    configure_pair(served, extra=file_block("/other", content=""))
    assert "1 created, 0 updated" in served.apply().out


@pytest.mark.parametrize("cause", ["due", "drift", "arguments", "template", "function", "cut off", "flag"])
def test_a_certificate_and_its_key_are_replaced_together(served, issued, cause):
    configure_pair(served, certificate="trimspace(local.issued.certificate)")
    served.apply("-allow-expiring")
    before, old = issued(), tree(served.root)
    state = json.loads((served.state / "state.json").read_text())
    if cause == "due":
        for record in state["files"].values():
            record["term"] |= {moment: record["term"][moment] - 5000 for moment in ("begins", "ends")}
    if cause == "cut off":
        state["files"]["/key"]["term"]["begins"] -= 60
    (served.state / "state.json").write_text(json.dumps(state))
    if cause == "drift":
        served.put("key", "edited", 0o600)
    if cause == "arguments":
        configure_pair(served, "other.example.com", "trimspace(local.issued.certificate)")
    if cause == "template":
        configure_pair(served, certificate='"${local.issued.certificate}\\n"')
    if cause == "function":
        configure_pair(served, certificate="chomp(local.issued.certificate)")
    served.apply("-allow-expiring", *(["-reissue"] if cause == "flag" else []))
    assert (issued(), served.reloads()) == (before + 1, 2)
    assert all(content.strip() != old[name] for name, content in tree(served.root).items())


def test_two_names_give_two_certificates(served, issued):
    content = 'content = vault_issue("files-pki/issue/web", { common_name = each.key }).serial_number'
    served.configure(file_block("/certs", content, for_each=["a.example.com", "b.example.com"]))
    served.apply("-allow-expiring")
    assert len(set(tree(served.root).values())) == 2


def test_a_database_user_is_revoked_when_its_file_is_rejected_and_kept_when_it_is_written(served, vault, postgres):
    postgres.serve(vault, "files")
    content = 'content = vault_issue("database/creds/files").username'
    served.configure(file_block("/db", content, validate=["false", "%s"]))
    served.apply("-allow-expiring", status=1)
    assert postgres.users("files") == []
    served.configure(file_block("/db", content, on_change=["false"]))
    served.apply("-allow-expiring", status=1)
    assert postgres.users("files") == [(served / "db").read_text()]


def test_a_kv_v1_secret_is_no_lease(served, vault):
    vault.put("kv/files", {"password": "hunter2"})
    served.configure(file_block("/a", 'content = vault("kv/files", "password")'))
    assert served.apply().err == ""
