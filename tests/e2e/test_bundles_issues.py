"""Bundles that hold what Vault issues."""

import io
import tarfile
import uuid

import pytest

from support.bundles import host_block, signer
from support.fake_server import fake_server
from support.keys import run_peer
from support.managed import file_block

MAKE_ALL = ["bundle", "make", "-all", "-signing-key", "deploy", "-allow-expiring", "-out", "out"]
ISSUE = 'vault_issue("bundles-pki/issue/web", { common_name = "web.example.com" })'


@pytest.fixture(scope="module")
def pki(vault):
    vault.mount("bundles-pki", "pki")
    vault.post("bundles-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("bundles-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})
    return vault


@pytest.fixture
def hosts(inlay, pki):
    inlay.env |= pki.env
    signer(inlay.folder)
    return host_block(inlay.folder, "web1") + host_block(inlay.folder, "web2")


def files_for(inlay, host):
    opened = run_peer("age", "-d", "-i", f"{host}.key", f"out/{host}.bundle", cwd=inlay.folder)
    with tarfile.open(fileobj=io.BytesIO(opened)) as archive:
        names = [name for name in archive.getnames() if name.startswith("files/")]
        return {name.removeprefix("files/"): archive.extractfile(name).read() for name in names}


def test_each_host_gets_its_own_issue_which_its_files_share(inlay, site, pki, hosts):
    pki.put("secret/bundles", {"password": "hunter2"})
    inlay.write("key.j2", "{{ vault_issue('bundles-pki/issue/web', {'common_name': 'web.example.com'}).private_key }}")
    site.configure(
        hosts,
        f"locals {{ issued = {ISSUE} }}",
        file_block("/key", "content = local.issued.private_key"),
        file_block("/same-key", source="key.j2"),
        file_block("/password", 'content = vault("secret/bundles", "password")'),
    )
    with fake_server(upstream=pki.address) as server:
        inlay(*MAKE_ALL, env={"VAULT_ADDR": server.address})
    first, second = files_for(inlay, "web1"), files_for(inlay, "web2")
    assert first["key"] != second["key"]
    assert (first["same-key"], second["same-key"]) == (first["key"], second["key"])
    assert (server.count("bundles-pki/issue"), server.count("secret/data/bundles")) == (2, 1)


def test_one_lease_for_two_hosts_from_a_cache_is_refused(inlay, site, pki, hosts):
    reply = {"request_id": "r", "lease_id": "db/creds/a/1", "lease_duration": 3600, "data": {"password": "x"}}
    site.configure(hosts, file_block("/a", 'content = vault_issue("db/creds/a").password'))
    with fake_server(lambda request: (200, reply) if "/v1/db/" in request.path else None, pki.address) as server:
        assert "the same credential" in inlay(*MAKE_ALL, env={"VAULT_ADDR": server.address}, status=1).err
    assert list((inlay.folder / "out").iterdir()) == []


def test_publish_sends_a_secret_that_is_read_only_under_a_condition_on_an_issue(inlay, site, pki, hosts, consul):
    inlay.env |= consul.env
    shelf = f"consul://{uuid.uuid4().hex}"
    inlay.write("a.j2", "{% if c.serial_number %}{{ vault('secret/bundles-hidden', 'password') }}{% endif %}")
    site.configure(hosts, file_block("/a", f"vars = {{ c = {ISSUE} }}", source="a.j2"))
    for password in ("first", "second"):
        pki.put("secret/bundles-hidden", {"password": password})
        inlay("bundle", "publish", shelf, "-all", "-signing-key", "deploy", "-allow-expiring")
        inlay("bundle", "apply", shelf, "-host", "web1", "-identity", "web1.key", "-signers", "signers", *site.flags)
        assert (site / "a").read_text() == password
