"""inlay job check and job preview, beside what real tasks get."""

import json
import re
import subprocess

import pytest

from support.fake_server import fake_server
from support.jobs import NO_SECOND_TRY, QUICK_UPDATE, Job
from support.programs import INLAY, wait_until
from support.workloads import line_of, one_job, own_template, role_with

SERVERS = ["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"]
ENV = "env = true"


@pytest.fixture
def job(inlay, vault, cluster):
    nomad, consul = cluster
    inlay.env |= vault.env | consul.env
    yield Job(inlay, nomad)
    nomad.stop_jobs()


def report(inlay, text, *flags, **options):
    inlay.write("web.hcl", text)
    (only,) = inlay("job", "check", "-json-output", *flags, "web.hcl", **{"status": None} | options).json["jobs"]
    return only


def summaries(found):
    return [finding["summary"] for finding in found["findings"]]


def checked(job, **options):
    return report(job.inlay, job.file.read_text(), **options)


def test_a_task_with_exactly_the_printed_policies_starts_and_gets_what_the_preview_shows(job, vault, cluster):
    nomad, consul = cluster
    vault.put(f"secret/apps/{job.name}", {"password": "p#ss \"w'ord\\"})
    vault.put("kv/shared", {"token": "block"})
    consul.put("check/port", "8080")
    nomad.put_variable("shared/smtp", {"host": "mail"})
    nomad.put_variable("hidden/other", {"a": "b"})
    nomad.put_variable(f"nomad/jobs/{job.name}", {"own": "mine"})
    variables = """
      {{ with secret (printf "secret/apps/%s" (env "NOMAD_JOB_NAME")) }}PASSWORD={{ .Data.data.password | toJSON }}{{ end }}
      export PORT = {{ key "check/port" }} # a comment
      {{ with nomadVar (print "nomad/jobs/" (env "NOMAD_JOB_ID")) }}OWN='{{ .own }}'"\\u00e9"{{ end }}
      STORED="a ${vault("secret/apps/JOB", "password")}"
      {{ with nomadVar "shared/smtp" }}HOST={{ .host }}{{ end }}""".replace('JOB"', job.name + '"')
    task = 'vault { role = "exact" }\nenv { TOKEN = "${secret.s.token}-${NOMAD_TASK_NAME}" }\n'
    task += 'secret "s" {\nprovider = "vault"\npath = "kv/shared"\n}\n' + own_template(variables, "secrets/env", ENV)
    job.write(task + own_template('{{ secrets "secret/apps" }} {{ range nomadVarList "shared" }}{{ . }}{{ end }}'))

    role_with(vault, "exact", 'path "secret/*" { capabilities = ["deny"] }')
    assert summaries(checked(job)) == ["a task will not be allowed to read this"] * 4
    assert job.inlay("refs", "-check", job.file, status=1).out.count("denied") == 4
    role_with(vault, "exact", job.inlay("refs", "-policy", "vault", "-workload", job.file).out)
    rules = job.inlay("refs", "-policy", "nomad", "-workload", job.file).out
    assert "nomad/jobs" not in rules
    nomad.cli("acl", "policy", "apply", "-namespace", "default", "-job", job.name, job.name, "-", stdin=rules)
    assert checked(job)["status"] == "ok"

    job.run("-detach")
    start = job.start(1)
    preview = job.inlay("job", "preview", "-reveal", job.file).out
    shown = dict(re.findall(r"(?m)^    (\w+)=(.*)", preview.split("  File ")[0]))
    assert {"PASSWORD", "PORT", "OWN", "STORED", "HOST", "TOKEN", "NOMAD_JOB_NAME"} <= set(shown)
    assert shown == {name: start.env[name] for name in shown}
    assert preview.split("File secrets/out\n")[1].strip() == start.files["out"].decode().strip()
    assert "PASSWORD=(sensitive)" in job.inlay("job", "preview", job.file).out


@pytest.mark.parametrize(
    ("value", "summary"),
    [
        ("ab#cd", "a value would not reach the task's environment whole"),
        ('a"b"c', "a value would not reach the task's environment whole"),
        ("it's", "Nomad cannot read this template's output as environment variables"),
        ("two\nlines", "Nomad cannot read this template's output as environment variables"),
        ("a=b \\ é", None),
    ],
)
def test_an_env_value_is_reported_if_the_real_task_would_not_get_it(job, cluster, value, summary):
    cluster[1].put("check/value", value)
    job.write(
        own_template('A=1\nVALUE={{ key "check/value" }}', settings=ENV), group=f"{QUICK_UPDATE}\n{NO_SECOND_TRY}"
    )
    found = checked(job)["findings"]
    assert [(one["summary"], one["line"]) for one in found] == [
        (summary, line_of(job.file.read_text(), "VALUE"))
    ] * bool(summary)
    job.run("-detach")
    if summary and "cannot read" in summary:
        wait_until(lambda: any(one["ClientStatus"] == "failed" for one in job.get("/allocations")), "the task to fail")
    else:
        assert (job.start(1).env["VALUE"] == value) == (summary is None)


def test_all_that_is_missing_is_named_with_its_line(job, vault, cluster):
    vault.put("secret/check/db", {"password": "p"})
    cluster[0].put_variable(f"nomad/jobs/{job.name}", {"item": "i"})
    role_with(vault, "wide", 'path "secret/*" { capabilities = ["read"] }')
    missing = [
        '{{ with secret "secret/check/none" }}{{ .Data.data.a }}{{ end }}',
        '{{ with secret "secret/check/db" }}{{ .Data.data.pasword }}{{ end }}',
        '{{ with secret "secret/check/db" }}{{ .Data.password }}{{ end }}',
        '{{ key "check/none" }}',
        '{{ with nomadVar "nomad/jobs" }}{{ .a }}{{ end }}',
        f'{{{{ with nomadVar "nomad/jobs/{job.name}" }}}}{{{{ .itm }}}}{{{{ end }}}}',
    ]
    harmless = '{{ keyOrDefault "check/none" "a" }}{{ if nomadVarExists "no/policy" }}{{ key "never" }}{{ end }}'
    job.write('vault { role = "wide" }\n' + own_template("\n".join([*missing, harmless])))
    found = checked(job, status=1)
    assert [one["line"] for one in found["findings"]] == [line_of(job.file.read_text(), line) for line in missing]
    assert found["findings"][1]["suggestion"] == "password"
    job.inlay("job", "preview", job.file, status=1)


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ('path "secret/+/roles/*" { capabilities = ["read"] }', "ok"),
        ('{"path": {"secret/data/roles/web": {"capabilities": ["read"]}}}', "ok"),
        ('path "secret/data/roles/{{identity.entity.aliases.a.metadata.job}}" { capabilities = ["read"] }', "ok"),
        ('path "secret/data/roles/{{identity.entity.name}}" { capabilities = ["read"] }', "unchecked"),
        ('path "secret/roles/web" { capabilities = ["read"] }', "error"),
        ('path "secret/*" { policy = "read" }\npath "secret/data/ro*" { capabilities = ["list"] }', "error"),
    ],
)
def test_a_roles_policies_are_read_as_vault_reads_them(job, vault, rules, status):
    vault.put("secret/roles/web", {"a": "b"})
    role_with(vault, "varied", rules)
    task = 'vault { role = "varied" }\n' + own_template('{{ (secret "secret/roles/web").Data.data.a }}')
    assert report(job.inlay, one_job(task))["status"] == status
    if "{{" not in rules:
        token = {"VAULT_TOKEN": vault.token_with(rules)}
        job.inlay("eval", 'vault("secret/roles/web", "a")', env=token, status=int(status == "error"))


def test_what_the_token_may_not_see_is_unchecked_and_an_outage_is_an_error(job, vault, cluster):
    data = '{{ (secret "secret/check/none").Data.data.a }}{{ with nomadVar "else/where" }}{{ .a }}{{ end }}'
    job.write("vault {}\n" + own_template(data + '{{ key (print "node/" (env "node.unique.name")) }}'))
    tokens = {"VAULT_TOKEN": vault.token_with('path "a" { capabilities = ["read"] }')}
    tokens |= {"NOMAD_TOKEN": cluster[0].token_with("nothing", 'node { policy = "read" }')}
    found = checked(job, env=tokens, status=0)
    assert (found["status"], len(found["unchecked"])) == ("unchecked", 6)
    with fake_server(lambda request: (500, b"")) as server:
        assert checked(job, env={"VAULT_ADDR": server.address, "VAULT_MAX_RETRIES": 0})["status"] == "error"


def test_nomad_validates_each_job_and_a_secret_is_read_once_for_all(job, vault):
    vault.put("secret/check/once", {"a": "b"})
    inlay = job.inlay
    for number in range(3):
        inlay.write(f"jobs/{number}.hcl", one_job('env { A = vault("secret/check/once", "a") }', name=f"j{number}"))
    inlay.write("jobs/3.hcl", one_job("resources { memory = 1 }"))
    inlay.write("jobs/4.hcl", one_job("nope = 1", name="other"))
    inlay.write("jobs/5.hcl", 'job "broken" {')
    inlay.write("jobs/6.json", inlay("job", "run", "-output", "jobs/3.hcl").out.replace("web", "json"))
    with fake_server(upstream=vault.address) as proxy:
        jobs = inlay("job", "check", "-json-output", "jobs", env={"VAULT_ADDR": proxy.address}, status=1).json["jobs"]
    assert [one["status"] for one in jobs] == ["ok"] * 3 + ["error"] * 4
    assert [one["findings"][0]["line"] for one in jobs[3:5]] == [5, 6]
    assert proxy.count("/data/check/once") == 1
    assert not job.nomad.get("jobs")


def test_a_secret_block_lacks_a_key_or_cuts_a_value(job, cluster):
    cluster[0].put_variable("nomad/jobs/web", {"cut": "a#b", "unused": "c#d", "good": "e"})
    task = 'env { A = "${secret.s.cut}${secret.s.good}${secret.s.god}" }\n'
    found = report(job.inlay, one_job(task + 'secret "s" {\nprovider = "nomad"\npath = "nomad/jobs/web"\n}'))
    assert [one["detail"].split(":")[0] for one in found["findings"]] == ["secret.s.god", "secret.s.cut"]


def test_nothing_is_issued_and_run_time_names_stay_visible(job, vault):
    vault.mount("check-pki", "pki")
    data = """{{ with secret "check-pki/issue/web" "common_name=a" }}{{ .Data.private_key }}{{ end }}
      port {{ env "NOMAD_PORT_http" }}{{ if eq (env "NOMAD_ALLOC_INDEX") "0" }} leads{{ end }}"""
    job.write('vault {}\nenv { AT = "${attr.cpu.arch}" }\n' + own_template(data))
    with fake_server(upstream=vault.address) as proxy:
        preview = job.inlay("job", "preview", job.file, env={"VAULT_ADDR": proxy.address}).out
        assert "only an issue" in str(checked(job, env={"VAULT_ADDR": proxy.address})["unchecked"])
    assert proxy.count("/v1/check-pki/issue") == 0
    for shown in (
        "AT=${attr.cpu.arch}",
        "{{ .Data.private_key }}",
        'port ${NOMAD_PORT_http}{{ if eq (env "NOMAD_ALLOC',
    ):
        assert shown in preview


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ('env { A = vault("secret/a", "b") }\nkill_timeout = consul_key("t")', []),
        ('env = vault("secret/a")', []),
        ("config {\nport_map { ssh_pass = 22 }\n}", []),
        ('dynamic "template" {\nfor_each = consul_tree("t")\ncontent { data = template.value }\n}', []),
        ('meta { a = vault("secret/a", "b") }', ["a secret stands where Nomad cannot protect it"]),
        ('env { A = vault_issue("db/creds/a").password }', ["a value will expire, and nothing will renew it"]),
        (own_template('{{ (secret "kv/a").Data.b }}'), ["a task reads Vault, and has no vault block"]),
        (own_template("{{ if }}"), ["a Go template has a syntax error"]),
        (own_template("a line", settings=ENV), ["Nomad cannot read this template's output as environment variables"]),
        (own_template('{{ range ls "a" }}{{ .Key }}={{ .Value }}\n{{ end }}B="{{ env "C" }}"', settings=ENV), []),
        (own_template("{{ toUper `a` }}"), ["a template calls a function that inlay does not know"]),
        (
            own_template('{{ with nomadVar "nomad/jobs" }}{{ .a }}{{ end }}', "local/a"),
            ["a token with read-fs could read the secret in this template's file"],
        ),
    ],
)
def test_offline_contacts_nothing_and_finds_what_needs_no_server(inlay, task, expected):
    with fake_server(lambda request: (500, b"")) as server:
        found = report(inlay, one_job(task), "-offline", env=dict.fromkeys(SERVERS, server.address))
    assert (summaries(found), server.requests) == (expected, [])
    assert found["status"] != "ok"


KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "Hunter2A" * 8 + "\n-----END RSA PRIVATE KEY-----"
VARIABLE = 'variable "p" { default = "Hunter2" }'


@pytest.mark.parametrize(
    ("task", "at", "rewrite"),
    [
        ('env { DB_PASSWORD = "Hunter2" }', "DB_PASSWORD", 'DB_PASSWORD = vault("secret/web", "db_password")'),
        ('env = {\nA = 1\n"api.token" = "Hunter2"\n}', "api.token", "vault("),
        ("env { DB_PASSWORD = var.p }", "DB_PASSWORD", "-sensitive-var p"),
        ('env { URL = "pg://app:Hunter2@db/${NOMAD_JOB_NAME}" }', "URL", "${vault("),
        (own_template("a: 1\nsecret_key: ${var.p}\n"), "secret_key", "sensitive = true"),
        (own_template("a: 1\nsecret_key: Hunter2\n"), "secret_key", "${vault("),
        (own_template(KEY), "BEGIN", "private_key"),
    ],
)
def test_a_secret_in_the_clear_is_a_warning_that_never_shows_it(inlay, task, at, rewrite):
    text = one_job(task, top=VARIABLE)
    (finding,) = report(inlay, text, "-offline", status=0)["findings"]
    assert (finding["severity"], finding["line"]) == ("warning", line_of(text, at))
    assert rewrite in finding["notes"][0]
    for command in (["check"], ["check", "-markdown"], ["check", "-json-output"], ["preview"]):
        assert "Hunter2" not in inlay("job", *command, "-offline", "web.hcl").out
    assert "Hunter2" in inlay("job", "preview", "-offline", "-reveal", "web.hcl").out
    report(inlay, text, "-offline", "-strict", status=1)

    lines = text.splitlines()
    if "data = " in text:
        lines.insert(line_of(text, "data = ") - 1, "# inlay:accept a test's own")
    else:
        lines[finding["line"] - 1] += " # inlay:accept"
    assert report(inlay, "\n".join(lines), "-offline", "-strict", status=0)["accepted"] == 1


def test_a_file_that_job_run_would_refuse_unread_is_an_error(inlay):
    printed = inlay("job", "render", inlay.write("a.hcl", one_job("env { A = sensitive(1) }"))).out
    assert "printed by inlay" in summaries(report(inlay, printed, "-offline", status=1))[0]
    report(inlay, one_job(""), "-offline", "-json", status=1)


def test_a_sensitive_variable_is_not_in_the_clear(inlay):
    text = one_job("env { DB_PASSWORD = var.p }", top=VARIABLE)
    assert report(inlay, text, "-offline", "-sensitive-var", "p")["findings"] == []


def test_text_from_a_job_stays_text_in_markdown(inlay):
    name = "````\n@team <img src=x> [a](b)"
    inlay.write("a|`b.hcl", one_job("meta { a = sensitive(1) }", name=json.dumps(name)[1:-1]))
    text = inlay("job", "check", "-offline", "-markdown", status=1).out
    outside = re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", text)
    assert "@team" in text and not re.search(r"[`@|\[]|img", outside)


def test_a_check_shows_progress_on_a_terminal_and_warns_of_one_job_in_two_files(inlay):
    inlay.write("a.hcl", one_job(""))
    inlay.write("b.hcl", one_job(""))
    command = ["script", "--quiet", "--command", f"{INLAY} job check -offline", "/dev/null"]
    options = {"cwd": inlay.folder, "env": inlay.environment({"TERM": "xterm"}), "stdin": subprocess.DEVNULL}
    assert b"Checked 1 of 2 jobs" in subprocess.run(command, capture_output=True, check=True, **options).stdout
    result = inlay("job", "check", "-offline")
    assert result.err == "" and result.out.count("warning: two files hold the same job") == 1
