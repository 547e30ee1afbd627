"""inlay refs sees into a job's own templates, Go templates, configurations and folders."""

import json
import re

import pytest

from support.consul import consul_agent
from support.workloads import line_of, one_job, own_template


def listed(inlay, text, *flags, name="web.hcl"):
    inlay.write(name, text)
    return inlay("refs", "-json", *flags, name).json


def paths(inlay, text, *flags, **options):
    return [reference["path"] for reference in listed(inlay, text, *flags, **options)["references"]]


PLACES = """
variable "zone" { default = "a\\nb" }
locals {
  shared = <<-T
    one
    {{ key "in/local" }}
  T
}
job "web" {
  task "server" {
    template {
      data = <<-T
        ${var.zone} {{ key "same" }}
          {{ key "same" }} $${A} {{ key "after/escape" }}
        %{ for n in [1] }
        {{ key "in/loop" }}
        %{ endfor }
      T
    }
    template { data = "a\\n\\"b\\" {{ key \\"in/quotes\\" }}" }
    template { data = local.shared }
    template { data = file("app.tpl") }
    template {
      left_delimiter  = "[["
      right_delimiter = "]]"
      data            = "{{ key `not/ours` }} [[ key `delimited` ]]"
    }
  }
}
"""


def test_a_reference_has_its_place_in_the_job_file(inlay):
    inlay.write("app.tpl", '\n{{ key "in/file" }}')
    found = listed(inlay, PLACES)["references"]
    assert {one["read_by"] for one in found} == {"cluster"}
    written = [PLACES.splitlines()[one["line"] - 1][one["column"] - 1 :].split(" }")[0] for one in found]
    assert written == [
        *(f'key "{path}"' for path in ("in/local", "same", "same", "after/escape", "in/loop")),
        r"key \"in/quotes\"",
        'file("app.tpl")',
        'key `delimited` ]]"',
    ]
    assert found[1]["line"] + 1 == found[2]["line"]


@pytest.mark.parametrize("command", ["plan", "run"])
@pytest.mark.parametrize("path", ["in/local", "after/escape", "in/loop", "delimited"])
def test_a_syntax_error_stops_the_job_at_its_line(inlay, nomad, command, path):
    inlay.write("app.tpl", "{{ newFunction 1 }}")
    inlay.write("web.hcl", re.sub(f"key (.{path}.)", r"key \1 ) ", PLACES))
    result = inlay("job", command, "web.hcl", env=nomad.env, status=255 if command == "plan" else 1)
    assert result.summary == "a Go template has a syntax error"
    assert f"at web.hcl:{line_of(PLACES, path)}:" in result.err


def test_a_syntax_error_is_found_in_a_file_and_in_json_and_a_new_function_is_none(inlay, nomad):
    inlay.env |= nomad.env
    inlay.write("web.hcl", PLACES)
    inlay.write("app.tpl", "{{ newFunction 1 }}")
    inlay("job", "run", "-output", "web.hcl")
    inlay.write("app.tpl", "\n{{ if 1 }}")
    error = inlay("job", "run", "web.hcl", status=1).err
    assert f"web.hcl:{line_of(PLACES, 'app.tpl')}:" in error and "app.tpl:2:4" in error
    job = {
        "Job": {"ID": "web", "TaskGroups": [{"Name": "g", "Tasks": [{"Templates": [{"EmbeddedTmpl": "{{ end }}"}]}]}]}
    }
    text = json.dumps(job, indent=1)
    assert f"web.json:{line_of(text, 'end')}:" in inlay("job", "run", inlay.write("web.json", text), status=1).err


@pytest.mark.parametrize(
    ("name", "job", "expected"),
    [
        ("NOMAD_JOB_NAME", 'id = "other"', "web"),
        ("NOMAD_JOB_ID", 'id = "other"', "other"),
        ("NOMAD_JOB_NAME", 'periodic { crons = ["@daily"] }', "web/periodic-*"),
        ("NOMAD_JOB_PARENT_ID", "parameterized {}", "web"),
        ("NOMAD_GROUP_NAME", "", "app"),
        ("NOMAD_NAMESPACE", "", "default"),
        ("NOMAD_DC", 'datacenters = ["east"]', "east"),
        ("NOMAD_DC", 'datacenters = ["east", "west"]', "*"),
        ("NOMAD_META_TIER", 'meta { tier = "gold" }', "gold"),
        ("NOMAD_META_tier", 'meta { tier = "gold" }\nparameterized { meta_optional = ["tier"] }', "*"),
        ("OWN", "", "server-*"),
        ("NOMAD_ALLOC_INDEX", "", "*"),
    ],
)
def test_a_path_is_worked_out_from_the_names_that_the_job_fixes(inlay, name, job, expected):
    task = 'env { OWN = "${NOMAD_TASK_NAME}-${node.class}" }\n'
    task += own_template(f'{{{{ key (printf "a/%s/b" (env "{name}")) }}}}')
    assert paths(inlay, one_job(task, job=job)) == [f"a/{expected}/b"]


def test_a_value_of_hcl_is_data_in_a_template(inlay):
    data = '{{ key "a/${consul_key("env")}" }} ${sensitive("{{ key `no` }}")} {{ key "b/${sensitive("hunter2")}" }}'
    assert paths(inlay, one_job(own_template(data))) == ["a/*", "env", "*"]


def test_an_error_in_a_branch_hides_no_reference(inlay):
    data = """{{ if keyExists "a" }}{{ with secret "kv/b" }}{{ $n := parseInt "x" }}{{ key (print "c/" $n) }}
      {{ if parseBool "x" }}{{ key "d" }}{{ end }}{{ end }}{{ end }}{{ key "e" }}"""
    assert (
        paths(inlay, data, name="a.ctmpl")
        == paths(inlay, one_job(own_template(data)))
        == ["a", "kv/b", "c/*", "d", "e"]
    )


def test_a_job_in_json_is_listed_in_both_forms(inlay, nomad):
    data = '{{ with secret (print "kv/" (env "NOMAD_JOB_NAME")) }}{{ .Data.password }}{{ end }}'
    block = 'secret "s" {\nprovider = "nomad"\npath = "shared"\n}\n'
    inlay.write("web.hcl", one_job(own_template(data) + block))
    for_api = inlay("job", "run", "-output", "web.hcl", env=nomad.env).out
    task = {"template": [{"data": data}], "secret": {"s": {"provider": "nomad", "path": "${var.p}"}}}
    in_hcl = {"variable": {"p": {"default": "shared"}}, "job": {"web": {"group": {"g": {"task": {"t": task}}}}}}
    for text in (for_api, json.dumps(in_hcl, indent=1)):
        found = {one["path"]: one for one in listed(inlay, text, name="web.json")["references"]}
        assert set(found) == {"kv/web", "shared"}
        assert (found["kv/web"]["line"], found["kv/web"]["fields"]) == (line_of(text, "with secret"), ["password"])


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ('template { source = "local/app.tpl" }', "only the task has"),
        (own_template("{{ newFunction 1 }}"), "newFunction"),
        ('secret "s" {\nprovider = "aws"\npath = "a"\n}', "plugin"),
        ('template { data = consul_key("a") == "" ? "{{ key `b` }}" : "" }', "not known"),
    ],
)
def test_what_cannot_be_seen_is_listed_in_every_form(inlay, task, reason):
    (unseen,) = listed(inlay, one_job(task))["unseen"]
    assert reason in unseen["reason"] and unseen["read_by"] == "cluster"
    assert "not seen" in inlay("refs", "web.hcl").out
    assert reason in inlay("refs", "-policy", "vault", "-workload", "web.hcl").out
    assert "-workload" in inlay("refs", "-policy", "vault", "web.hcl").out


def test_no_rule_is_needed_only_when_that_is_so(inlay):
    def policy(task, *flags):
        return inlay("refs", "-policy", *flags, inlay.write("web.hcl", one_job(task))).out

    own = own_template('{{ with nomadVar "nomad/jobs/web" }}{{ .a }}{{ end }}{{ nomadService "db" }}{{ sockaddr "x" }}')
    assert policy(own, "vault") == policy(own, "vault", "-workload") == "# No rule is needed.\n"
    assert "namespace" not in policy(own, "nomad", "-workload")
    assert "-workload" in policy(own_template('{{ secret "kv/a" }}'), "vault")
    assert policy(own_template('{{ secret (env "P") }}'), "vault", "-workload").startswith("# Not covered: ")


CONFIGURATION = """
consul { token = vault("kv/consul", "token") }
key "ops" { password = vault("kv/ops", "password") }
host "web" {
  groups = ["front"]
  vars   = { zone = "east" }
}
data { paths = ["data.yml"] }
file "/etc/a" {
  source = "templates"
  groups = ["front"]
}
file "/etc/b" {
  for_each = consul_tree("sites")
  content  = vault("kv/sites/${each.key}", "key")
  hosts    = ["other"]
}
file "/etc/c" { source = "c.j2" }
exec { env = { A = nomad_var("app", "a") } }
"""


def test_a_configuration_is_the_whole_of_its_files_data_keys_and_exec(inlay):
    inlay.write("site/data.yml", "unused: \"{{ consul_key('from/data') }}\"")
    inlay.write("site/templates/a.ctmpl", '{{ key (print "zones/" .zone) }}')
    inlay.write("site/c.j2", "{{ consul_key('hidden') }}")
    inlay.write("password", "password")
    inlay("secret", "encrypt", "-format", "ansible-vault", "-vault-password-file", "password", "-in-place", "site/c.j2")
    found = listed(inlay, CONFIGURATION, name="site/inlay.hcl")
    expected = {"kv/consul", "kv/ops", "from/data", "zones/east", "sites", "kv/sites/*", "app", "site/c.j2"}
    assert {one["path"] for one in found["references"]} == expected
    assert [one["file"] for one in found["unseen"]] == ["site/c.j2"]
    assert inlay("refs", "-json", "site").json == found
    assert "kv/sites/*" not in paths(inlay, CONFIGURATION, "-host", "web", name="site/inlay.hcl")


def test_a_folder_lists_each_file_once_and_a_broken_one_hides_no_other(inlay):
    inlay.write("a/web.hcl", one_job('template { data = file("a/own.tpl") }', job='namespace = "apps"'))
    inlay.write("a/own.tpl", '{{ nomadVar "shared" }}')
    inlay.write("a/broken.nomad", 'job "b" {')
    inlay.write("a/deep/loose.ctmpl", '{{ key "loose" }}')
    inlay.write("a/agent.hcl", "server { enabled = true }")
    result = inlay("refs", "-json", "a", status=1)
    assert [(one["file"], one["path"]) for one in result.json["references"]] == [
        ("a/web.hcl", "shared"),
        ("a/deep/loose.ctmpl", "loose"),
    ]
    assert {one["file"] for one in result.json["unseen"]} == {"a/broken.nomad"}
    assert inlay("refs", "-policy", "nomad", "-workload", "a", status=1).out.startswith('namespace "apps"')


LISTS = """
{{ range services }}{{ range service .Name }}{{ .Address }} {{ end }}{{ end }}
{{ range nodes }}{{ .Node }} {{ end }} {{ with node }}{{ .Node.Node }}{{ end }} {{ datacenters }}
{{ range safeLs "inside/" }}{{ .Key }}{{ end }}
{{ range secrets "secret/inside" }}{{ (secret (print "secret/data/inside/" .)).Data.data.k }}{{ end }}
{{ range nomadVarListSafe "inside/" }}{{ (nomadVar .Path).k }}{{ end }} {{ range nomadServices }}{{ .Name }}{{ end }}
{{ range nomadVarList "inside/deep/" }}{{ .Path }}{{ end }}
"""


def test_the_policies_of_a_go_templates_lists_give_the_same_text(inlay, vault, nomad):
    vault.put("secret/inside/a", {"k": "from-vault"})
    nomad.put_variable("inside/deep/a", {"k": "from-nomad"})
    inlay.write("a.ctmpl", LISTS)
    with consul_agent(acls=True) as consul:
        consul.put("inside/a", "1")
        consul.register("db", "n1", "10.0.0.1", 5432)
        inlay.env |= vault.env | consul.env | nomad.env
        whole = inlay("render", "a.ctmpl").out
        rules = {service: inlay("refs", "-policy", service, "a.ctmpl").out for service in ("vault", "consul", "nomad")}
        inlay.env |= {"VAULT_TOKEN": vault.token_with(rules["vault"], no_default_policy=True)}
        inlay.env |= {"CONSUL_HTTP_TOKEN": consul.token_with(rules["consul"])}
        inlay.env |= {"NOMAD_TOKEN": nomad.token_with("inside", rules["nomad"])}
        assert inlay("render", "a.ctmpl").out == whole
        inlay("refs", "-check", "a.ctmpl")
    assert all(part in whole for part in ("10.0.0.1", "from-vault", "from-nomad", "inside/deep/a"))


def test_the_mock_skeleton_renders_a_go_template_and_a_jobs_own(inlay):
    data = (
        LISTS
        + """{{ (secret "db/creds/a").Data.username }} {{ (pkiCert "pki/issue/a" "common_name=a").Key }}
      {{ range caRoots }}{{ .RootCertPEM }}{{ end }} {{ (caLeaf "a").CertPEM }} {{ (secret "kv/a").Data.data.k }}"""
    )
    inlay.write("mock.yml", inlay("refs", "-mock-template", inlay.write("a.ctmpl", data)).out)
    assert "192.0.2.1" in inlay("render", "-mock", "mock.yml", "a.ctmpl").out
    task = 'vault {}\nenv { A = "${secret.s.k}" }\nsecret "s" {\nprovider = "nomad"\npath = "a"\n}\n' + own_template(
        data
    )
    inlay.write("mock.yml", inlay("refs", "-mock-template", inlay.write("web.hcl", one_job(task))).out)
    preview = inlay("job", "preview", "-reveal", "-mock", "mock.yml", "web.hcl").out
    assert "A=stand-in" in preview and "192.0.2.1" in preview
