"""Go templates over time: in plan, apply, watch and bundles, with issues, under -mock, and in the service mesh."""

import pytest

from support.bundles import host_block, signer
from support.consul import consul_agent
from support.fake_server import fake_server
from support.go_world import rendered_by_agent
from support.managed import file_block
from support.programs import wait_until


def go_block(name, text):
    return file_block(f"/{name}", content=text, pipe="consul-template")


def user_of(role):
    return f'{{{{ with secret "database/creds/{role}" }}}}{{{{ .Data.username }}}}{{{{ end }}}}'


@pytest.fixture(scope="module")
def pki(vault):
    vault.mount("go-pki", "pki")
    vault.post("go-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("go-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})


def test_a_plan_and_its_diff_hide_a_secret_by_the_byte(inlay, site, vault):
    inlay.env |= vault.env
    vault.put("secret/go/plan", {"pw": "hunter2"})
    text = '{{ with secret "secret/go/plan" }}{{ printf "a:%s@HOST" .Data.data.pw | toJSON }}{{ end }}\n'
    site.configure(go_block("a", text))
    site.apply()
    assert (site / "a").read_text() == '"a:hunter2@HOST"\n'
    site.configure(go_block("a", text.replace("HOST", "db")))
    assert '-"a:(sensitive)@HOST"\n+"a:(sensitive)@db"\n' in site.plan().out.replace(" ", "")


def test_watch_follows_each_kind_of_read(inlay, watch, vault, consul, nomad):
    inlay.env |= vault.env | consul.env | nomad.env

    def store(word):
        consul.put("gw/key", word)
        consul.put(f"gw-tree/{word}", word)
        consul.register("gw", f"gw-{word}", "192.0.2.1", 1, tags=[word])
        nomad.put_variable("gw/item", {"a": word})
        nomad.put_variable(f"gw-list/{word}", {"a": word})
        vault.put("secret/gw/item", {"a": word})
        vault.put(f"secret/gw-list/{word}", {"a": word})

    texts = {
        "key": '{{ key "gw/key" }}',
        "default": '{{ keyOrDefault "gw-tree/two" "one" }}',
        "tree": '{{ range tree "gw-tree/" }}{{ .Value }}{{ end }}',
        "service": '{{ range service "gw" }}{{ .Tags }}{{ end }}',
        "services": '{{ range services }}{{ if eq .Name "gw" }}{{ .Tags }}{{ end }}{{ end }}',
        "nodes": '{{ range nodes }}{{ if sprig_hasPrefix "gw-" .Node }}{{ .Node }}{{ end }}{{ end }}',
        "variable": '{{ (nomadVar "gw/item").a }}',
        "variables": '{{ range nomadVarList "gw-list" }}{{ .Path }}{{ end }}',
        "secret": '{{ (secret "secret/gw/item").Data.data.a }}',
        "secrets": '{{ secrets "secret/gw-list" }}',
    }
    polled = [name for name in texts if name.startswith("secret")]
    store("one")
    blocking = watch(*(go_block(name, text) for name, text in texts.items() if name not in polled))
    polling = watch(*(go_block(name, texts[name]) for name in polled), flags=["-poll", "200ms"], root="polled")
    watchers = {name: polling if name in polled else blocking for name in texts}
    first = {name: watcher.read(name) for name, watcher in watchers.items()}
    assert [name for name, text in first.items() if "one" not in text] == []
    store("two")
    assert [name for name, watcher in watchers.items() if "two" not in watcher.replaces(name, first[name])] == []


def test_watch_keeps_the_old_file_while_a_key_is_missing(inlay, watch, consul):
    inlay.env |= consul.env
    consul.put("gw-missing", "old")
    watcher = watch(go_block("a", '{{ key "gw-missing" }}'))
    consul.request("DELETE", "kv/gw-missing")
    watcher.logs("problem", "no such key")
    assert watcher.read("a") == "old"
    consul.put("gw-missing", "new")
    watcher.writes("a", "new")


def test_a_credential_follows_the_rules_of_an_issue(inlay, site, postgres, role):
    site.configure(go_block("a", user_of(role)), go_block("b", user_of(role)))
    assert "known after apply" in site.plan().out
    assert "-allow-expiring" in site.apply(status=1).err
    assert "-allow-expiring" in inlay("render", inlay.write("t.ctmpl", user_of(role)), status=1).err
    assert postgres.users(role) == []
    site.apply("-allow-expiring")
    assert "up to date" in site.apply().out
    assert postgres.users(role) * 2 == [(site / name).read_text() for name in "ab"]


def test_watch_renews_a_credential_and_then_replaces_it(vault, postgres, watch, role):
    postgres.serve(vault, role, ttl="6s", max_ttl="11s")
    watcher = watch(go_block("a", user_of(role)))
    first, first_end = watcher.read("a"), watcher.metric("next_expiry_timestamp_seconds")
    watcher.until(lambda: watcher.metric("next_expiry_timestamp_seconds") > first_end, "a renewal")
    assert postgres.users(role) == [first]
    assert watcher.replaces("a", first) in postgres.users(role)


def test_each_host_of_a_bundle_run_gets_one_credential(inlay, site, postgres, role):
    signer(inlay.folder)
    hosts = [host_block(inlay.folder, name) for name in "ab"]
    site.configure(*hosts, go_block("a", user_of(role)), go_block("b", user_of(role)))
    inlay("bundle", "make", "-all", "-signing-key", "deploy", "-allow-expiring", "-out", "out")
    assert len(postgres.users(role)) == 2


def test_certificates_are_shared_only_by_calls_with_the_same_arguments(inlay, vault, pki):
    calls = ['"common_name=a" "ttl=1h"', '"ttl=1h" "common_name=a"', '"common_name=b" "ttl=1h"']
    inlay.write("t.ctmpl", "|".join(f'{{{{ (pkiCert "go-pki/issue/web" {call}).Cert }}}}' for call in calls))
    first, same, other = inlay("render", "t.ctmpl", "-allow-expiring", env=vault.env).out.split("|")
    assert first == same != other


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.ctmpl", '{{ env "WORD" }} {{ (pkiCert "go-pki/issue/web" "common_name=a").Cert }}'),
        ("t.ctmpl", '{{ if (pkiCert "go-pki/issue/web" "common_name=a").Cert }}{{ env "WORD" }}{{ end }}'),
        (
            "t.j2",
            "{{ lookup('env', 'WORD') }} {{ vault_issue('go-pki/issue/web', {'common_name': 'a'}).certificate | upper }}",
        ),
    ],
)
def test_a_file_with_an_issue_follows_an_environment_variable(inlay, site, vault, pki, name, text):
    inlay.write(name, text)
    site.configure(file_block("/a", source=name))
    for word in ("first", "second"):
        site.apply("-allow-expiring", env=vault.env | {"WORD": word})
        assert (site / "a").read_text().startswith(word)


EVERY_READ = """
{{ key "a" }} {{ keyOrDefault "b" "" }} {{ keyExists "c" }} {{ range ls "d" }}{{ .Key }}{{ end }} {{ tree "e" | explode }}
{{ range service "web" }}{{ .Address }}{{ end }} {{ range connect "web" }}{{ .Port }}{{ end }}
{{ range services }}{{ .Name }}{{ end }} {{ range nodes }}{{ .Node }}{{ end }} {{ with node "n" }}{{ len .Services }}{{ end }}
{{ with node }}{{ .Node.Address }}{{ end }} {{ datacenters }} {{ range caRoots }}{{ .RootCertPEM }}{{ end }} {{ (caLeaf "web").CertPEM }}
{{ with secret "secret/data/a" }}{{ .Data.data.pw }}{{ end }} {{ with secret "kv/a" }}{{ .Data.pw }}{{ end }} {{ secrets "kv" }}
{{ with secret "database/creds/a" }}{{ .Data.username }}{{ end }} {{ with secret "transit/encrypt/a" "plaintext=" }}{{ .Data.ciphertext }}{{ end }}
{{ with pkiCert "pki/issue/a" "common_name=a" }}{{ .Cert }}{{ .Key }}{{ end }}
{{ with nomadVar "a" }}{{ .pw }}{{ end }} {{ nomadVarExists "b" }} {{ range nomadVarList "c" }}{{ .Path }}{{ end }}
{{ range nomadService "web" }}{{ .Address }}{{ end }} {{ range nomadServices }}{{ .Name }}{{ end }}
"""


@pytest.mark.parametrize("line", EVERY_READ.strip().splitlines())
def test_each_read_renders_from_the_mock_file_that_refs_writes(inlay, line):
    inlay.write("t.ctmpl", line)
    inlay.write("mock.yml", inlay("refs", "-mock-template", "t.ctmpl").out)
    assert inlay("render", "t.ctmpl", "-mock", "mock.yml").out.strip()


def test_the_service_mesh_reads_as_it_does_for_vault_agent(inlay, vault):
    texts = [
        '{{ range connect "web" }}{{ .Name }} {{ .Address }}:{{ .Port }}{{ end }}',
        "{{ range caRoots }}{{ .ID }} {{ .Name }} {{ .Active }} {{ .RootCertPEM }}{{ end }}",
        '{{ with caLeaf "web" }}{{ .CertPEM }}{{ .PrivateKeyPEM }}{{ .ServiceURI }} {{ .ValidBefore }}{{ end }}',
        '{{ with caLeaf "web" }}{{ .SerialNumber }} {{ .ValidAfter.Unix }} {{ .ValidBefore | toJSON }}{{ end }}',
    ]
    with consul_agent(connect=True) as consul:
        inlay.env |= vault.env | consul.env
        proxy = {"Kind": "connect-proxy", "Service": "web-proxy", "Port": 1, "Proxy": {"DestinationServiceName": "web"}}
        consul.request("PUT", "catalog/register", {"Node": "n", "Address": "192.0.2.1", "Service": proxy})
        wait_until(lambda: consul.get("agent/connect/ca/leaf/web"), "the mesh's CA")
        ours = [inlay("render", inlay.write("t.ctmpl", text), "-allow-expiring").out for text in texts]
        assert ours == rendered_by_agent(inlay.folder, inlay.env, texts)
        assert ours[0] == "web-proxy 192.0.2.1:1"
        hidden = inlay("render", inlay.write("t.ctmpl", texts[2]), "-redact", "-allow-expiring").out
        assert "END CERTIFICATE-----\n(sensitive)spiffe" in hidden


READS = ['ls "a"', 'service "a"', "services", "nodes", 'node "a"', "datacenters", "caRoots", 'caLeaf "a"']
READS += ['nomadVar "a"', "nomadVarList", 'nomadService "a"', "nomadServices"]


@pytest.mark.parametrize(
    "reply", ["null", "[null, null]", '[{"Checks": [null]}, 1]', '{"Services": {"a": null, "b": null}, "Node": {}}']
)
def test_an_odd_reply_is_no_crash(inlay, reply):
    with fake_server(lambda request: (200, reply.encode())) as server:
        inlay.env |= {"CONSUL_HTTP_ADDR": server.address, "NOMAD_ADDR": server.address}
        for read in READS:
            assert inlay("render", inlay.write("t.ctmpl", f"{{{{ {read} | toJSON }}}}"), status=None).status in (0, 1)
