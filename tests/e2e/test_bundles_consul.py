"""Bundles in a real Consul, under ACLs."""

import concurrent.futures
import datetime
import json
import random
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from support.bundles import host_block, signer
from support.consul import consul_agent
from support.managed import file_block, tree, with_secret
from support.programs import running, wait_until


@pytest.fixture(scope="module")
def guarded():
    with consul_agent(acls=True) as agent:
        yield agent


class Shelf:
    def __init__(self, inlay, site, consul):
        self.inlay, self.site, self.consul = inlay, site, consul
        self.prefix = f"fleet/{uuid.uuid4().hex}"
        self.address = f"consul://{self.prefix}"
        inlay.env |= {"CONSUL_HTTP_ADDR": consul.address}
        signer(inlay.folder)
        self.hosts = host_block(inlay.folder, "web1") + host_block(inlay.folder, "web10")
        self.publisher = consul.token_with(f'key_prefix "{self.prefix}/" {{ policy = "write" }}')
        self.reader = consul.token_with(f'key_prefix "{self.prefix}/web1/" {{ policy = "read" }}')

    def configure(self, *blocks):
        self.site.configure(self.hosts, *blocks)

    def publish(self, *flags, hosts=("-all",), token=None, **options):
        env = {"CONSUL_HTTP_TOKEN": token or self.publisher}
        flags = [*hosts, "-signing-key", "deploy", *flags]
        return self.inlay("bundle", "publish", self.address, *flags, env=env, **options)

    def receive(self, command, host="web1", **options):
        flags = ["-host", host, "-identity", f"{host}.key", "-signers", "signers", *self.site.flags]
        return self.inlay("bundle", command, self.address, *flags, env={"CONSUL_HTTP_TOKEN": self.reader}, **options)

    def parts(self):
        return self.consul.get(f"kv/{self.prefix}/web1/parts/?keys")

    def head(self):
        return self.consul.get(f"kv/{self.prefix}/web1/current?raw")

    def change_head(self, **changes):
        self.consul.put(f"{self.prefix}/web1/current", json.dumps(self.head() | changes))


@pytest.fixture
def shelf(inlay, site, guarded):
    made = Shelf(inlay, site, guarded)
    made.configure(file_block("/a", with_secret("hunter2")))
    return made


def test_a_host_applies_its_bundle_with_a_token_for_its_own_keys_alone(site, shelf):
    assert "no bundle is published" in shelf.receive("apply", status=1).err
    shelf.publish()
    shelf.receive("apply")
    assert tree(site.root) == {"a": b"password=hunter2\n"}
    assert "needs read on" in shelf.receive("show", host="web10", status=1).err
    assert "denies permission" in shelf.publish(token=shelf.reader, status=1).err


def test_only_the_hosts_of_a_pattern_are_published(shelf):
    shelf.publish(hosts=("-limit", "web*:!web10"))
    assert shelf.consul.get(f"kv/{shelf.prefix}/?keys&separator=/") == [f"{shelf.prefix}/web1/"]


def test_a_large_bundle_is_never_half_visible_and_old_parts_go(inlay, site, shelf):
    chance = random.Random(1)
    shelf.configure(file_block("/large", source="large"))

    def publish_new():
        inlay.write("large", chance.randbytes(1_300_000))
        shelf.publish()

    publish_new()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        publishing = pool.submit(lambda: [publish_new() for _ in range(4)])
        while not publishing.done():
            shelf.receive("show")
        publishing.result()
    shelf.receive("apply")
    assert (site / "large").read_bytes() == (inlay.folder / "large").read_bytes()
    assert len(shelf.parts()) == shelf.head()["parts"] == 4


def test_only_a_host_whose_bundle_would_differ_is_published_again(shelf):
    shelf.publish()
    assert shelf.publish().out == "Published 0 bundles, 2 unchanged.\n"
    for changed in ({"content": "x"}, {"content": "y"}, {"content": "y", "mode": "0600"}):
        shelf.configure(file_block("/a", with_secret("hunter2")), file_block("/b", hosts="web10", **changed))
        assert shelf.publish().out.startswith("web10: 2 files")
        assert "2 unchanged" in shelf.publish().out
    assert "0 unchanged" in shelf.publish("-force").out
    assert "0 unchanged" in shelf.publish("-ttl", "1h").out


def test_an_unchanged_bundle_is_renewed_when_half_its_life_is_over(shelf):
    shelf.publish("-ttl", "100m")
    head = shelf.head()
    for minutes_old, published in ((40, 0), (51, 1)):
        shelf.change_head(created=head["created"] - minutes_old * 60, expires=head["expires"] - minutes_old * 60)
        assert f"Published {published} bundle" in shelf.publish("-ttl", "100m").out


def test_the_fingerprint_in_consul_depends_on_the_signing_key(inlay, shelf):
    shelf.publish()
    before = shelf.head()["fingerprint"]
    (inlay.folder / "deploy").unlink()
    signer(inlay.folder)
    assert "0 unchanged" in shelf.publish().out
    assert shelf.head()["fingerprint"] != before


@pytest.mark.parametrize("damage", ["part", "head"])
def test_a_damaged_entry_is_refused_and_the_next_publish_mends_it(shelf, guarded, damage):
    shelf.publish()
    if damage == "part":
        guarded.request("DELETE", f"kv/{shelf.parts()[0]}")
    else:
        guarded.put(f"{shelf.prefix}/web1/current", "{")
    guarded.put(f"{shelf.prefix}/web1/parts/1-of-a-killed-run/0", "x")
    assert "damaged" in shelf.receive("apply", status=1).err
    assert "Published 1 bundle," in shelf.publish().out
    shelf.receive("apply")
    assert len(shelf.parts()) == 1


def test_a_publisher_with_an_earlier_serial_is_told(shelf):
    shelf.publish("-serial", "5")
    shelf.configure(file_block("/a", content="other"))
    assert "later serial" in shelf.publish("-serial", "4", status=1).err
    assert shelf.head()["serial"] == 5


def test_an_entry_of_a_later_release_is_refused(shelf):
    shelf.publish()
    shelf.change_head(version=2)
    assert "later release" in shelf.receive("apply", status=1).err
    assert "later release" in shelf.publish(status=1).err


def test_a_certificate_ends_its_bundle_and_is_not_issued_for_a_host_that_is_skipped(inlay, shelf, vault):
    vault.mount("fleet-pki", "pki")
    vault.post("fleet-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("fleet-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})
    inlay.env |= vault.env
    issue = 'vault_issue("fleet-pki/issue/web", { common_name = host.name })'
    shelf.configure(file_block("/cert", f"content = {issue}.certificate"))
    shelf.publish("-allow-expiring")
    assert "2 unchanged" in shelf.publish("-allow-expiring").out
    assert len(vault.request("LIST", "fleet-pki/certs")["data"]["keys"]) == 3
    head = shelf.head()
    assert head["expires"] - head["created"] < datetime.timedelta(hours=3).total_seconds()


def test_a_key_in_the_agent_signs_and_still_lets_hosts_be_skipped(inlay, shelf):
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "agent"
        with running(["ssh-agent", "-D", "-a", socket], inlay.folder / "agent.log"):
            wait_until(socket.exists, "the agent")
            inlay.env |= {"SSH_AUTH_SOCK": socket}
            subprocess.run(["ssh-add", "-q", "deploy"], cwd=inlay.folder, env=inlay.environment(), check=True)
            (inlay.folder / "deploy").unlink()
            shelf.publish("-signing-key", "deploy.pub")
            assert "2 unchanged" in shelf.publish("-signing-key", "deploy.pub").out
    shelf.receive("apply")
