"""Bundles as files: what is in one, and what a host refuses."""

import hashlib
import io
import json
import random
import subprocess
import tarfile

import pytest

from support.bundles import host_block, signer, ssh_key
from support.managed import file_block, mode_of, tree, with_secret
from support.programs import program

LONG_PATH = "/" + "é" * 60 + "/" + "n" * 120


class Fleet:
    """A repository with two hosts, of which the site is web1."""

    def __init__(self, inlay, site):
        self.inlay, self.site, self.folder = inlay, site, inlay.folder
        signer(self.folder)
        self.hosts = host_block(self.folder, "web1") + host_block(self.folder, "db1")
        self.configure()

    def configure(self, *blocks):
        usual = (
            file_block("/etc/web", with_secret("web-secret"), hosts="web*", on_change=self.site.reload),
            file_block("/etc/db", with_secret("db-secret"), hosts="db*"),
        )
        self.site.configure(self.hosts, *(blocks or usual))

    def make(self, *flags, host="web1", out="b", key="deploy", **options):
        return self.inlay("bundle", "make", "-host", host, "-signing-key", key, "-out", out, *flags, **options)

    def receive(self, command, *flags, bundle="b", identity="web1.key", **options):
        trust = ["-identity", identity, "-signers", "signers"]
        return self.inlay("bundle", command, bundle, *trust, *self.site.flags, *flags, **options)

    def refusal(self, *flags, **options):
        """What both commands say of a bundle that must change and run nothing."""
        before = (tree(self.site.root), self.site.reloads())
        shown, applied = (self.receive(command, *flags, status=1, **options) for command in ("show", "apply"))
        assert (shown.err, shown.out, applied.out) == (applied.err, "", "")
        assert (tree(self.site.root), self.site.reloads()) == before
        return applied.err

    def run(self, *command, stdin=b""):
        return subprocess.run(command, input=stdin, cwd=self.folder, check=True, capture_output=True).stdout

    def unpack(self, identity="web1.key"):
        with tarfile.open(fileobj=io.BytesIO(self.run(program("age"), "-d", "-i", identity, "b"))) as archive:
            return {member.name: archive.extractfile(member).read() for member in archive}

    def pack(self, members):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        self.encrypt(packed.getvalue())

    def encrypt(self, plain):
        self.inlay.write("b", self.run(program("age"), "-R", "web1.key.pub", stdin=plain))

    def sign(self, members, manifest, namespace="inlay-bundle"):
        """Packs a bundle that inlay would not make."""
        text = json.dumps(manifest).encode()
        signature = self.run("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", "deploy", stdin=text)
        self.pack(members | {"manifest.json": text, "manifest.json.sig": signature})


@pytest.fixture
def fleet(inlay, site):
    return Fleet(inlay, site)


def test_a_host_gets_its_own_files_with_no_configuration_at_hand(inlay, site, fleet):
    fleet.make()
    (inlay.folder / "inlay.hcl").unlink()
    shown = fleet.receive("show", "-detailed-exitcode", status=2).out
    assert shown.startswith("Bundle for web1, signed by deploy@example.com: 1 file, serial ")
    assert "+password=(sensitive)" in shown
    assert not site.root.exists()
    assert not site.state.exists()
    fleet.receive("apply")
    assert (tree(site.root), mode_of(site / "etc/web")) == ({"etc/web": b"password=web-secret\n"}, 0o600)
    assert "No changes" in fleet.receive("apply", bundle="-", stdin=(inlay.folder / "b").read_bytes()).out
    assert site.reloads() == 1
    assert b"web-secret" not in (inlay.folder / "b").read_bytes() + b"".join(tree(site.state).values())


def test_a_bundle_carries_all_that_a_plan_goes_by(inlay, site, fleet):
    inlay.write("blob", bytes(range(256))).chmod(0o755)
    fleet.configure(
        file_block("/a", with_secret("one"), mode="0640", owner="1234", group="4321", on_change=["true"]),
        file_block(LONG_PATH, source="blob"),
        file_block("/empty", content=""),
    )
    fleet.make()
    shown = fleet.receive("show", "-json").json
    assert shown.pop("bundle")["host"] == "web1"
    assert shown == site.plan("-json", "-host", "web1").json


def test_validate_backup_folders_and_prune_work_on_the_host(site, fleet):
    site.put("a", "old")
    fleet.configure(file_block("/a", content="new", validate=["false", "%s"]))
    fleet.make()
    assert "validate rejected" in fleet.receive("apply", status=1).err
    fleet.configure(file_block("/a", content="new", backup=True), file_block("/d/b", content="", folder_mode="0700"))
    fleet.make()
    fleet.receive("apply")
    assert (sorted(tree(site.root).values()), mode_of(site / "d")) == ([b"", b"new", b"old"], 0o700)
    fleet.configure(file_block("/a", content="new"))
    fleet.make()
    assert "1 removed" in fleet.receive("apply", "-prune").out


def test_the_signature_has_the_bytes_that_ssh_keygen_gives(fleet):
    fleet.make()
    members = fleet.unpack()
    sign = ["ssh-keygen", "-Y", "sign", "-n", "inlay-bundle", "-f", "deploy"]
    assert members["manifest.json.sig"] == fleet.run(*sign, stdin=members["manifest.json"])


def test_age_tar_and_ssh_keygen_open_and_check_a_bundle(inlay, fleet):
    fleet.configure(file_block("/etc/a", with_secret("one")), file_block(LONG_PATH, content="long"))
    fleet.make()
    fleet.run("tar", "-x", stdin=fleet.run(program("age"), "-d", "-i", "web1.key", "b"))
    text = (inlay.folder / "manifest.json").read_bytes()
    verify = ["ssh-keygen", "-Y", "verify", "-n", "inlay-bundle", "-I", "deploy@example.com", "-f", "signers"]
    fleet.run(*verify, "-s", "manifest.json.sig", stdin=text)
    files = tree(inlay.folder / "files")
    assert files == {"etc/a": b"password=one\n", LONG_PATH[1:]: b"long"}
    assert {file["path"]: file["sha256"] for file in json.loads(text)["files"]} == {
        f"/{name}": hashlib.sha256(content).hexdigest() for name, content in files.items()
    }


@pytest.mark.parametrize("kind", ["age", "rsa", "file"])
def test_a_host_needs_no_block_when_a_flag_gives_its_key(inlay, site, fleet, kind):
    if kind == "age":
        fleet.run(program("age-keygen"), "-o", "own")
        recipient = fleet.run(program("age-keygen"), "-y", "own").decode()
    else:
        recipient = ssh_key(inlay.folder / "own", "rsa" if kind == "rsa" else "ed25519")
    fleet.make("-recipient", "own.pub" if kind == "file" else recipient, host="web9")
    fleet.receive("apply", identity="own")
    assert set(tree(site.root)) == {"etc/web"}


def test_all_gives_each_host_its_own_secrets_and_reads_each_once(inlay, fleet):
    read = 'command(["sh", "-c", "echo $0 >> reads; echo secret-of-$0", %s])'
    fleet.configure(
        file_block("/own", "content = " + read % "host.name"), file_block("/shared", "content = " + read % '"all"')
    )
    inlay("bundle", "make", "-all", "-signing-key", "deploy", "-out", "out")
    assert sorted((inlay.folder / "reads").read_text().split()) == ["all", "db1", "web1"]
    for host in ("web1", "db1"):
        (inlay.folder / f"out/{host}.bundle").rename(inlay.folder / "b")
        members = fleet.unpack(f"{host}.key")
        assert (members["files/own"], members["files/shared"]) == (f"secret-of-{host}".encode(), b"secret-of-all")


def test_a_fault_in_one_hosts_files_makes_no_bundle(inlay, fleet):
    fleet.configure(file_block("/a", "content = { web1 = 1 }[host.name]"))
    assert "/a of db1" in inlay("bundle", "make", "-all", "-signing-key", "deploy", "-out", "out", status=1).err
    assert not (inlay.folder / "out").exists()


def test_another_hosts_bundle_is_refused(fleet):
    fleet.make(host="db1")
    assert "for another host" in fleet.refusal()


def test_another_hosts_bundle_is_refused_when_that_host_encrypts_it_to_us(fleet):
    fleet.make(host="db1")
    fleet.pack(fleet.unpack("db1.key"))
    assert "signed for the key of db1" in fleet.refusal()


def test_a_bundle_for_another_name_is_refused_though_the_key_is_shared(fleet):
    fleet.make()
    assert "it is for web1, and this is web2" in fleet.refusal("-host", "web2")
    fleet.receive("apply")
    fleet.make("-recipient", "web1.key.pub", host="db1")
    assert "the last one here was for web1" in fleet.refusal()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda members: members | {"files/etc/web": b"other"}, "/etc/web has other content"),
        (lambda members: members | {"files/etc/extra": b""}, "manifest does not name"),
        (lambda members: {name: members[name] for name in members if "/" not in name}, "/etc/web is missing"),
        (lambda members: members | {"manifest.json": members["manifest.json"] + b" "}, "signature is not valid"),
        (lambda members: {name: members[name] for name in members if ".sig" not in name}, "not signed"),
        (lambda members: members | {"manifest.json.sig": b""}, "signature is not valid"),
    ],
)
def test_a_changed_or_unsigned_bundle_is_refused(fleet, change, words):
    fleet.make()
    fleet.pack(change(fleet.unpack()))
    assert words in fleet.refusal()


def test_damage_on_the_way_is_refused(inlay, fleet):
    fleet.make()
    whole = (inlay.folder / "b").read_bytes()
    for damaged in (whole[:-1], whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:]):
        inlay.write("b", damaged)
        assert "changed or cut short" in fleet.refusal()
    inlay.write("b", "hello")
    assert "not a bundle" in fleet.refusal()


def test_a_damaged_archive_is_never_taken_for_other_files(fleet):
    fleet.make()
    archive = fleet.run(program("age"), "-d", "-i", "web1.key", "b")
    chance = random.Random(3)
    for damaged in (b"", archive[:700], archive[:124] + b"7" * 11 + archive[135:], chance.randbytes(2000)):
        fleet.encrypt(damaged)
        assert "not a bundle" in fleet.refusal()


def test_a_link_that_was_added_to_the_archive_is_refused(fleet):
    fleet.make()
    link = tarfile.TarInfo("files/etc/link")
    link.type, link.linkname = tarfile.SYMTYPE, "web"
    fleet.encrypt(link.tobuf() + fleet.run(program("age"), "-d", "-i", "web1.key", "b"))
    assert "not a bundle" in fleet.refusal()


def test_an_untrusted_signer_is_refused(inlay, fleet):
    ssh_key(inlay.folder / "stranger")
    fleet.make(key="stranger")
    assert "signer is not trusted" in fleet.refusal()


def test_a_signature_for_another_purpose_is_refused(fleet):
    fleet.make()
    members = fleet.unpack()
    fleet.sign(members, json.loads(members["manifest.json"]), namespace="git")
    assert "signature is not valid" in fleet.refusal()


def test_the_signers_file_is_read_as_people_save_it(inlay, fleet):
    key = (inlay.folder / "deploy.pub").read_text().removesuffix(" test\n")
    inlay.write("signers", f'\ufeff# who deploys\r\n\r\n*@example.com namespaces="inlay-bundle" {key}\r\n')
    fleet.make()
    fleet.receive("show")


def test_an_older_bundle_is_refused(fleet):
    fleet.make(out="older")
    fleet.make()
    fleet.receive("apply")
    assert "older than the last one applied" in fleet.refusal(bundle="older")


def test_a_bundle_that_was_rejected_does_not_count_as_applied(fleet):
    fleet.make(out="older")
    fleet.configure(file_block("/a", content="", validate=["false", "%s"]))
    fleet.make()
    fleet.receive("apply", status=1)
    fleet.receive("apply", bundle="older")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"expires": "2020-01-01T00:00:00Z"}, "has expired"),
        ({"version": 2, "files": "anything"}, "later release"),
        ({"files": [{"path": "/../escaped"}]}, "not plain and absolute"),
        ({"files": [{"path": "relative"}]}, "not plain and absolute"),
    ],
)
def test_a_signed_bundle_is_still_checked(fleet, changes, words):
    fleet.make()
    members = fleet.unpack()
    fleet.sign(members, json.loads(members["manifest.json"]) | changes)
    assert words in fleet.refusal()


def test_a_link_on_the_host_cannot_lead_a_bundle_out_of_the_root(inlay, site, fleet):
    (inlay.folder / "outside").mkdir()
    site.root.mkdir()
    (site / "etc").symlink_to(inlay.folder / "outside")
    fleet.make()
    assert "leads nowhere" in fleet.refusal()
    assert tree(inlay.folder / "outside") == {}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-host", "nobody"], "no age or SSH public key"),
        (["-host", "../up", "-recipient", "web1.key.pub"], "cannot go by this host name"),
        (["-host", "web1", "-recipient", "ssh-ed25519 AAAA"], "for the host web1"),
        (["-host", "web1", "-all"], "one host, or all"),
        ([], "one host, or all"),
        (["-all", "-recipient", "web1.key.pub"], "describe one host"),
        (["-host", "web1", "-ttl", "7d"], "takes a duration"),
        (["-host", "web1", "-signing-key", "signers"], "cannot sign"),
    ],
)
def test_make_refuses_with_the_cause(inlay, fleet, flags, words):
    assert words in inlay("bundle", "make", "-signing-key", "deploy", "-out", "b", *flags, status=1).err
    assert not (inlay.folder / "b").exists()


def test_a_bundle_takes_no_relative_destination(fleet):
    fleet.configure(file_block("a", content=""))
    assert "must be absolute" in fleet.make(status=1).err
