"""What a Go template's writeToFile asks for is a managed file."""

import json
import ssl

import pytest

from support.bundles import host_block, signer
from support.fake_server import fake_server
from support.managed import file_block, mode_of, need_root, tree

ISSUE = 'pkiCert "written-pki/issue/web" "common_name=web"'
PAIR = "{{ with " + ISSUE + ' }}{{ .Key | writeToFile "/tls/key" "" "" "" }}'
PAIR += '{{ .Cert | writeToFile "/tls/cert" "" "" "0644" }}{{ .CA | writeToFile "/tls/cert" "" "" "0644" "append" }}'
PAIR += "{{ end }}done"
BRANCHES = "{{ with " + ISSUE + ' }}{{ if .Key }}{{ .Key | writeToFile "/key" "" "" "" }}'
BRANCHES += '{{ else }}{{ writeToFile "/never" "" "" "" "x" }}{{ end }}{{ end }}'


@pytest.fixture(scope="module")
def pki(vault):
    vault.mount("written-pki", "pki")
    vault.post("written-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("written-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})


@pytest.fixture
def issues(inlay, vault, pki):
    """Gives a function that counts the certificates which inlay has asked for."""
    with fake_server(upstream=vault.address) as proxy:
        inlay.env |= vault.env | {"VAULT_ADDR": proxy.address}
        yield lambda: proxy.count("/v1/written-pki/issue")


def configure(site, text, *blocks, **settings):
    site.inlay.write("t.ctmpl", text)
    site.configure(file_block("/main", source="t.ctmpl", **settings), *blocks)


def assert_is_pair(key, certificate):
    """OpenSSL raises for a key that is not the certificate's."""
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)


def test_it_is_planned_applied_reloaded_and_pruned_like_any_file(inlay, site):
    inlay.env["DB_PASSWORD"] = "hunter2"
    text = '{{ env "DB_PASSWORD" | printf "pw=%s" | writeToFile "/d/secret" "" "" "" "newline" }}'
    configure(site, text + '{{ writeToFile "relative" "" "" "" "a" }}', on_change=site.reload, mode="0640")
    planned = site.plan().out
    assert "+pw=(sensitive)" in planned and "3 to create" in planned
    assert not site.root.exists()
    site.apply()
    assert tree(site.root) == {"main": b"", "d/secret": b"pw=hunter2\n", "relative": b"a"}
    assert [mode_of(site / name) for name in ("main", "d/secret", "relative")] == [0o640, 0o600, 0o644]
    assert "3 files are up to date" in site.apply().out
    site.apply(env={"DB_PASSWORD": "other"})
    assert site.reloads() == 2
    inlay.write("t.ctmpl", text)
    site.apply("-prune")
    assert set(tree(site.root)) == {"main", "d/secret"}


def test_it_takes_a_user_a_group_and_a_mode(site):
    need_root()
    configure(site, '{{ writeToFile "/a" "nobody" "12" "0440" "x" }}')
    site.apply()
    assert ((site / "a").owner(), (site / "a").stat().st_gid, mode_of(site / "a")) == ("nobody", 12, 0o440)


def test_it_is_not_written_when_another_file_is_rejected(site):
    configure(site, '{{ writeToFile "/a" "" "" "" "x" }}', validate=["false", "%s"])
    site.apply(status=1)
    assert tree(site.root) == {}


@pytest.mark.parametrize("path", ["/main", "/other", "/other/inside", "/folder", "/./twice"])
def test_a_clash_with_another_file_is_refused(site, path):
    text = f'{{{{ writeToFile "/twice" "" "" "" "x" }}}}{{{{ writeToFile "{path}" "" "" "" "x" }}}}'
    configure(site, text, file_block("/other", content=""), file_block("/folder/a", content=""))
    assert site.apply(status=1).summary == "two files need the same place"
    assert tree(site.root) == {}


def test_a_computed_path_cannot_climb(site):
    configure(site, '{{ writeToFile (print "/a/" (env "NAME")) "" "" "" "x" }}')
    assert site.apply(env={"NAME": "../b"}, status=1).summary == "a computed destination has .. in it"


def test_a_certificate_and_its_key_are_kept_or_replaced_together(site, issues):
    configure(site, PAIR)
    assert site.plan().out.count("known after apply") == 2
    site.apply(status=1)
    assert issues() == 0
    site.apply("-allow-expiring")
    first = tree(site.root)
    assert first["tls/cert"].count(b"BEGIN CERTIFICATE") == 2
    assert [mode_of(site / "tls" / name) for name in ("key", "cert")] == [0o600, 0o644]
    assert "3 files are up to date" in site.apply().out
    (site / "tls/key").unlink()
    site.apply("-allow-expiring")
    assert issues() == 2 and tree(site.root)["tls/cert"] != first["tls/cert"]
    assert_is_pair(site / "tls/key", site / "tls/cert")


def test_a_known_text_can_be_appended_to_an_issued_one(site, issues):
    text = '{{ $c := ISSUE }}{{ $c.Key | writeToFile "/a" "" "" "" }}{{ writeToFile "/a" "" "" "" "append" "end" }}'
    configure(site, text.replace("ISSUE", ISSUE))
    site.apply("-allow-expiring")
    assert (site / "a").read_text().endswith("KEY-----\nend")


def test_a_file_behind_an_issued_condition_is_foreseen_and_then_kept(site, issues):
    configure(site, BRANCHES)
    assert site.plan().out.count("if its template comes to write it") == 2
    site.apply("-allow-expiring")
    assert "2 files are up to date" in site.apply("-prune").out
    assert (set(tree(site.root)), issues()) == ({"main", "key"}, 1)


def test_a_path_that_a_plan_cannot_foresee_is_refused_before_the_issue(site, issues):
    configure(site, BRANCHES.replace('"/key"', '(print "/" "key")'))
    assert "a plan cannot tell" in site.apply("-allow-expiring", status=1).summary
    assert issues() == 0


def test_each_host_gets_its_own_pair_in_its_bundle(inlay, site, issues):
    signer(inlay.folder)
    configure(site, PAIR, host_block(inlay.folder, "a"), host_block(inlay.folder, "b"))
    inlay("bundle", "make", "-all", "-signing-key", "deploy", "-allow-expiring", "-out", "out")
    for host in "ab":
        flags = ["-identity", f"{host}.key", "-signers", "signers", "-root", host, "-state", f"{host}.state"]
        inlay("bundle", "apply", f"out/{host}.bundle", *flags)
        assert_is_pair(inlay.folder / host / "tls/key", inlay.folder / host / "tls/cert")
    assert issues() == 2 and tree(inlay.folder / "a") != tree(inlay.folder / "b")
    assert mode_of(inlay.folder / "a/tls/key") == 0o600


def test_watch_replaces_a_pair_before_it_ends(site, watch, issues):
    configure(site, PAIR.replace('"common_name=web"', '"common_name=web" "ttl=6s"'))
    watcher = watch()
    watcher.replaces("tls/key", watcher.read("tls/key"))
    watcher.stop()
    assert_is_pair(site / "tls/key", site / "tls/cert")


def test_watch_follows_the_list_of_written_files_and_refuses_a_clash(inlay, site, watch, consul):
    inlay.env |= consul.env
    consul.put("written/name", "a")
    text = '{{ key "written/name" | writeToFile (print "/" (key "written/name")) "" "" "" }}'
    configure(site, text, file_block("/other", content="mine"))
    watcher = watch(flags=["-prune"])
    assert watcher.read("a") == "a"
    consul.put("written/name", "other")
    assert "two files need the same place" in json.dumps(watcher.logs("problem"))
    assert tree(site.root) == {"main": b"", "a": b"a", "other": b"mine"}
    consul.put("written/name", "b")
    watcher.logs("removed")
    assert tree(site.root) == {"main": b"", "b": b"b", "other": b"mine"}
