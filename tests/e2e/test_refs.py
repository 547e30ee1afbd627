"""inlay refs: the list, the policies, the check and the mock skeleton."""

import re

import pytest

from support.consul import consul_agent
from support.fake_server import fake_server
from support.reading import block

JOB = """
variable "env" { default = "prod" }
locals { db = vault("secret/${var.env}/db") }

job "refs" {
  type = "batch"
  group "app" {
    count = consul_key("refs/count")
    meta  = consul_tree("refs/meta")
    task "server" {
      driver = "raw_exec"
      config { command = "/bin/true" }
      env {
        DB_URL = "postgres://${local.db.user}:${local.db.password}@${consul_service("db")[0].address}/app"
        OLD    = vault("kv/legacy", "key")
        SHARED = nomad_var("shared/api", "key")
      }
    }
  }
}
"""


@pytest.fixture(scope="module")
def guarded():
    with consul_agent(acls=True) as agent:
        agent.put("refs/count", "1")
        agent.put("refs/meta/team", "web")
        agent.register("db", "n1", "10.0.0.1", 5432)
        yield agent


def references(inlay, text, *flags, name="a.tpl", **options):
    inlay.write(name, text)
    return inlay("refs", "-json", *flags, name, **options).json["references"]


def paths(inlay, text, *flags, **options):
    return [reference["path"] for reference in references(inlay, text, *flags, **options)]


def policy(inlay, text, service, *flags, name="a.tpl"):
    inlay.write(name, text)
    return inlay("refs", "-policy", service, *flags, name)


def test_a_job_is_listed_with_places_and_nothing_is_contacted(inlay):
    inlay.write("web.nomad.hcl", JOB)
    with fake_server(lambda request: (500, b"")) as server:
        env = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], server.address)
        listing = inlay("refs", "-var", "env=test", "web.nomad.hcl", env=env).out
    assert [re.split("  +", line) for line in listing.splitlines()] == [
        ["web.nomad.hcl:3:15", 'vault("secret/test/db")', "password, user"],
        ["web.nomad.hcl:8:13", 'consul_key("refs/count")'],
        ["web.nomad.hcl:9:13", 'consul_tree("refs/meta")'],
        ["web.nomad.hcl:14:70", 'consul_service("db")'],
        ["web.nomad.hcl:15:18", 'vault("kv/legacy")', "key"],
        ["web.nomad.hcl:16:18", 'nomad_var("shared/api")', "key"],
    ]
    assert server.requests == []


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('${consul_key("c") == "" ? vault("s/a", "k") : vault("s/b", "k")}', ["c", "s/a", "s/b"]),
        (
            '%{ if consul_key("c") == "" }${vault("s/a", "k")}%{ else }${vault("s/b", "k")}%{ endif }',
            ["c", "s/a", "s/b"],
        ),
        ('${true ? vault("s/a", "k") : vault("s/b", "k")}', ["s/a"]),
        ('${try(vault("s/a", "k"), vault("s/b", "k"))}', ["s/a", "s/b"]),
        (
            '%{ for k, v in consul_tree("t") }${vault("s/${k}/x", "k")}${consul_key("c")}%{ endfor }',
            ["t", "s/*/x", "c"],
        ),
        ('%{ for k in ["a", "b"] }${vault("s/${k}", "k")}%{ endfor }', ["s/a", "s/b"]),
        ('${vault("s/${upper(consul_key("c"))}/${lower("A/${upper(consul_key("c"))}")}", "k")}', ["s/*/*", "c", "c"]),
        ("no references", []),
    ],
)
def test_every_branch_that_an_answer_decides_is_listed(inlay, template, expected):
    assert paths(inlay, template) == expected


def test_blocks_that_an_answer_makes_are_entered(inlay):
    job = """job "j" {
      dynamic "group" {
        for_each = consul_tree("groups")
        labels   = [group.key]
        content { count = consul_key("counts/${group.key}") }
      }
    }"""
    assert paths(inlay, job, name="j.hcl") == ["groups", "counts/*"]


def test_a_path_that_depends_on_an_answer_is_marked(inlay):
    outer, inner = references(inlay, '${vault("secret/${consul_key("env")}/db", "k", { cluster = "pki" })}')
    assert (outer["path"], outer["dependent"], outer["cluster"], outer["fields"]) == ("secret/*/db", True, "pki", ["k"])
    assert (inner["path"], inner["dependent"], inner["line"], inner["column"]) == ("env", False, 1, 19)
    assert "(depends on another answer)" in inlay("refs", "a.tpl").out


def test_a_command_is_listed_and_not_run(inlay):
    assert paths(inlay, '${command(["touch", "ran"])}${command(["cat", consul_key("k")])}') == [
        '["touch","ran"]',
        '["cat","*"]',
        "k",
    ]
    assert not (inlay.folder / "ran").exists()


def test_secret_arguments_and_ciphertext_are_not_shown(inlay):
    calls = ['vault("s/${sensitive(var.p)}", "k")', 'vault("s/a", sensitive(var.p))', "decrypt(var.p)"]
    calls += ['vault_issue("p/i", { a = sensitive(var.p), b = consul_key("k") }).c', 'command(["a", sensitive(var.p)])']
    calls += ['consul_key(sensitive("${var.p}/${upper(consul_key("k"))}"))']
    inlay.write("a.tpl", "".join(f"${{{call}}}\n" for call in calls))
    for flags in ([], ["-json"], ["-mock-template"], ["-policy", "vault"]):
        result = inlay("refs", "-var", "p=hunter2", *flags, "a.tpl")
        assert "hunter2" not in result.out + result.err


def without_each_rule(text, service):
    if service == "nomad":
        for grant in re.finditer(r'"(read|write|read-job|submit-job)",? ?', text):
            yield text[: grant.start()] + text[grant.end() :]
    else:
        lines = text.splitlines(keepends=True)
        yield from ("".join(lines[:i] + lines[i + 1 :]) for i in range(len(lines)))


def test_exactly_the_printed_policies_run_the_job(inlay, vault, guarded, nomad):
    vault.put("secret/prod/db", {"user": "u", "password": "p"})
    vault.put("kv/legacy", {"key": "k"})
    nomad.put_variable("shared/api", {"key": "k"})
    inlay.env |= vault.env | guarded.env | nomad.env
    names = (f"refs-{i}" for i in range(100))
    tokens = {
        "vault": lambda rules: {"VAULT_TOKEN": vault.token_with(rules, no_default_policy=True)},
        "consul": lambda rules: {"CONSUL_HTTP_TOKEN": guarded.token_with(rules)},
        "nomad": lambda rules: {"NOMAD_TOKEN": nomad.token_with(next(names), rules)},
    }
    policies = {service: policy(inlay, JOB, service, name="web.hcl").out for service in tokens}
    for service, rules in policies.items():
        inlay.env |= tokens[service](rules)

    for service, rules in policies.items():
        for fewer in without_each_rule(rules, service):
            # A rule with no capability is not valid.
            fewer = re.sub(r"path \S+ \{ capabilities = \[\] \}", "", fewer)
            vault.put("kv/legacy", {"key": fewer})
            result = inlay("job", "run", "web.hcl", env=tokens[service](fewer), status=None)
            assert result.status == 1 and "permission" in result.err.lower(), fewer
    inlay("job", "run", "web.hcl")
    inlay("refs", "-check", "web.hcl")


WITH_VOLUMES = """
job "refs-volumes" {
  group "app" {
    count = 0
    volume "certs" {
      type      = "host"
      source    = "ca_certs"
      read_only = true
    }
    volume "data" {
      type   = "host"
      source = "data"
    }
    volume "disk" {
      type            = "csi"
      source          = "disk"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
    }
    task "plugin" {
      driver = "raw_exec"
      config { command = "/bin/true" }
      csi_plugin {
        id   = "disks"
        type = "node"
      }
    }
  }
}
"""


def test_the_policy_lets_a_job_have_its_volumes(inlay, nomad):
    rules = policy(inlay, WITH_VOLUMES, "nomad", name="web.hcl").out

    def run(name, rules, status):
        env = nomad.env | {"NOMAD_TOKEN": nomad.token_with(f"volumes-{name}", rules)}
        inlay("refs", "-check", "web.hcl", env=env, status=status)
        return inlay("job", "run", "-detach", "web.hcl", env=env, status=status)

    grants = list(re.finditer(r'"csi-[a-z-]+", |^(plugin|host_volume) .*', rules, re.MULTILINE))
    assert len(grants) == 5
    for i, grant in enumerate(grants):
        assert "permission" in run(i, rules[: grant.start()] + rules[grant.end() :], 1).err.lower()
    assert 'host_volume "ca*certs" { capabilities = ["mount-readonly"] }' in rules
    run("all", rules, 0)
    in_json = inlay("job", "run", "-output", "web.hcl", env=nomad.env).out
    assert policy(inlay, in_json, "nomad", name="web.json").out == rules


def test_a_jinja_template_is_listed_in_all_its_branches(inlay):
    text = """{% if consul_key("mode") == "a" %}{{ vault("secret/a", "x") | upper }}
{% else %}{{ nomad_var("b")["y"] }} {% endif %}
{% for one in consul_service("db") %}{{ one.address }} {{ vault("secret/c").z }}{% endfor %}"""
    found = [(each["path"], each["fields"], each["line"]) for each in references(inlay, text, name="a.j2")]
    assert found == [("mode", [], 1), ("secret/a", ["x"], 1), ("b", ["y"], 2), ("db", [], 3), ("secret/c", ["z"], 3)]
    inlay.write("mock.yml", inlay("refs", "-mock-template", "a.j2").out)
    assert inlay("render", "-mock", "mock.yml", "a.j2").out.split() == ["stand-in", "192.0.2.1", "stand-in"]


def test_a_jinja_path_keeps_its_known_parts_and_a_method_is_no_field(inlay):
    text = """{{ vault("secret/" ~ consul_key("env") ~ "/db").password }} {{ vault("secret/a").items() | list }}
{{ vault(("kv/" ~ consul_key("env")) | upper, "x") }} {{ (vault("secret/b") | to_json | from_json).no }}"""
    found = [
        (each["path"], each["fields"]) for each in references(inlay, text, name="a.j2") if each["source"] == "vault"
    ]
    assert [path for path, _ in found] == ["secret/*/db", "secret/a", "*", "secret/b"]
    assert (found[1][1], found[3][1]) == ([], [])


@pytest.mark.parametrize("name", ["web.json", "web.nomad"])
def test_a_job_in_json_gets_the_policy_that_submits_it(inlay, name):
    rules = policy(inlay, '{"Job": {"ID": "web", "Namespace": "apps"}}', "nomad", name=name).out
    assert rules == 'namespace "apps" {\n  capabilities = ["read-job", "submit-job"]\n}\n'


def test_the_kv_version_is_named_or_asked_and_else_both_get_a_rule(inlay, vault):
    vault.mount("refs/deep", "kv", version="2")
    template = '${vault("kv/a", "k")}${vault("refs/deep/b", "k")}${vault("secret/data/c", "k")}'

    def granted(result):
        return re.findall(r'path "(.*?)"', result.out)

    inlay.write("inlay.hcl", block("vault", max_retries=0))
    for env in [{}, {"VAULT_ADDR": "unix://no.sock", "VAULT_TOKEN": "unused"}]:
        inlay.env |= env
        both = policy(inlay, template, "vault")
        assert granted(both) == ["kv/a", "kv/data/a", "refs/data/deep/b", "refs/deep/b", "secret/data/c"]
        assert "kv/, refs/" in both.err
    inlay("refs", "-policy", "vault", "-ask-mounts", "a.tpl", status=1)
    inlay.env |= vault.env
    for flags in (["-kv1", "kv", "-kv2", "refs/deep/"], ["-ask-mounts"], []):
        result = policy(inlay, template, "vault", *flags)
        assert (granted(result), result.err) == (["kv/a", "refs/deep/data/b", "secret/data/c"], "")


def test_an_issue_needs_read_or_update(inlay):
    template = '${vault_issue("db/creds/a").u}${vault_issue("pki/issue/b", { common_name = consul_key("n") }).c}'
    assert policy(inlay, template, "vault").out == (
        'path "db/creds/a" { capabilities = ["read"] }\npath "pki/issue/b" { capabilities = ["update"] }\n'
    )


def test_a_path_that_is_not_known_gets_a_pattern_and_a_warning(inlay):
    unknown = '${consul_key("env")}'
    template = "".join(
        f'${{vault("{path}", "k")}}' for path in (f"s/{unknown}/db", f"s/app-{unknown}/x", unknown, "s/*")
    )
    result = policy(inlay, template, "vault", "-kv2", "s")
    assert re.findall(r'path "(.*?)"', result.out) == ["s/data/+/db", "s/data/app-*"]
    assert result.err.count("wider than needed") == 2 and result.err.count("has no rule") == 2


def test_a_path_stays_text_in_a_policy(inlay, vault):
    vault.put('secret/a"b${c', {"k": "v"})
    call = r'vault("secret/a\"b$${c", "k")'
    token = vault.token_with(policy(inlay, f"${{{call}}}", "vault").out)
    inlay("eval", call, env=vault.env | {"VAULT_TOKEN": token})


def test_a_key_below_a_tree_needs_no_rule_of_its_own(inlay):
    template = '${consul_key("a/b")}${consul_tree("a").c}${consul_tree("a/d").e}'
    assert policy(inlay, template, "consul").out == 'key_prefix "a/" { policy = "read" }\n'


def test_each_cluster_and_the_workload_get_their_own_policy(inlay):
    template = '${vault("s/data/a", "k")}${vault("s/data/b", "k", { cluster = "pki" })}'
    default = policy(inlay, template, "vault")
    assert "s/data/a" in default.out and "s/data/b" not in default.out and "pki" in default.err
    assert "s/data/b" in policy(inlay, template, "vault", "-cluster", "pki").out

    assert "path" not in policy(inlay, JOB, "vault", "-secrets", "cluster", name="j.hcl").out
    assert "secret/data/prod/db" in policy(inlay, JOB, "vault", "-secrets", "cluster", "-workload", name="j.hcl").out
    assert "variables" not in policy(inlay, JOB, "nomad", "-secrets", "cluster", name="j.hcl").out


def test_check_asks_and_reads_nothing(inlay, vault, guarded):
    rules = 'path "secret/data/yes" { capabilities = ["read"] }\npath "pki/issue/a" { capabilities = ["read"] }'
    calls = {
        'vault("secret/yes", "k")': "allowed",
        'vault("secret/no", "k")': "denied",
        'vault("nowhere/x", "k")': "denied",
        'vault_issue("pki/issue/a", { common_name = "a" }).c': "denied",
        'consul_key("refs/count")': "allowed",
        'consul_tree("refs").k': "denied",
        'consul_service("db")[0].port': "denied",
        'command(["touch", "ran"])': "unknown",
    }
    with fake_server(upstream=vault.address) as to_vault, fake_server(upstream=guarded.address) as to_consul:
        env = {"VAULT_ADDR": to_vault.address, "VAULT_TOKEN": vault.token_with(rules)}
        env |= {"CONSUL_HTTP_ADDR": to_consul.address}
        env |= {"CONSUL_HTTP_TOKEN": guarded.token_with('key "refs/count" { policy = "read" }')}
        found = references(inlay, "".join(f"${{{call}}}" for call in calls), "-check", env=env, status=1)
        assert "needs read on secret/data/no" in inlay("refs", "-check", "a.tpl", env=env, status=1).out
    assert [reference["access"] for reference in found] == list(calls.values())
    assert all(request.path.startswith("/v1/sys/") for request in to_vault.requests)
    assert to_consul.count("/kv/") == 0
    assert not (inlay.folder / "ran").exists()


def test_check_passes_without_acls_and_fails_without_an_answer(inlay, consul):
    assert references(inlay, '${consul_key("a")}', "-check", env=consul.env)[0]["access"] == "allowed"
    with fake_server(lambda request: (503, b"")) as server:
        inlay.write("inlay.hcl", block("consul", address=server.address, max_retries=0))
        assert "503" in inlay("refs", "-check", "a.tpl", status=1).err


def test_the_mock_skeleton_renders_the_job_as_it_is(inlay):
    inlay.write("web.hcl", JOB.replace('"kv/legacy"', '"kv/${consul_key("refs/name")}"'))
    inlay.write("mock.yaml", inlay("refs", "-mock-template", "web.hcl").out)
    assert "postgres://stand-in" not in inlay("job", "render", "-mock", "mock.yaml", "web.hcl").out
    assert "-mock" in inlay("job", "run", "-mock", "mock.yaml", "web.hcl", status=1).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-policy", "kubernetes"], "vault, consul, nomad"),
        (["-policy", "vault", "-check"], "only one"),
        (["-kv1", "a"], "-policy"),
        (["-check", "-mock", "a"], "no -mock"),
    ],
)
def test_wrong_flags_are_refused(inlay, flags, cause):
    inlay.write("a.tpl", "")
    assert cause in inlay("refs", *flags, "a.tpl", status=1).err


def test_standard_input_is_a_job_or_names_its_language(inlay):
    assert "refs/count" in inlay("refs", "-", stdin=JOB).out
    assert "-pipe" in inlay("refs", "-", stdin='${consul_key("a")}', status=1).err
    assert 'consul_key("a")' in inlay("refs", "-pipe", "hcl", "-", stdin='${consul_key("a")}').out


def test_an_encrypted_template_is_said_to_hide_its_references(inlay):
    inlay.write("password", "password")
    inlay.write("a.tpl", '${consul_key("inside")}')
    inlay("secret", "encrypt", "-format", "ansible-vault", "-vault-password-file", "password", "-in-place", "a.tpl")
    result = inlay("refs", "a.tpl")
    assert 'decrypt_file("a.tpl")' in result.out and "not listed" in result.err


def test_a_check_in_json_has_a_null_reason_where_it_has_none(inlay, vault):
    inlay.write("t.tftpl", '${vault("secret/a", "k")}')
    (allowed,) = inlay("refs", "-check", "-json", "t.tftpl", env=vault.env).json["references"]
    assert (allowed["access"], allowed["reason"]) == ("allowed", None)
