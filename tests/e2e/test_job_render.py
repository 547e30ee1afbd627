"""`job render`, which needs no server. The nomad program is the judge of what it prints."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from support.programs import ROOT, clean_environment, free_ports, program

CORPUS = sorted((ROOT / "tests/cases/jobs").glob("*.nomad.hcl"))
MOCK = {"vault": {"secret/web": {"password": "hunter2", "user": "alice"}}}
SECRET = 'sensitive("hunter2")'


def parsed_by_nomad(path, *flags, env=None):
    address = {"NOMAD_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}", "NOMAD_CLI_SHOW_HINTS": "false"}
    command = [program("nomad"), "job", "run", "-output", *flags, path]
    environment = clean_environment(**address, **(env or {}))
    result = subprocess.run(command, capture_output=True, cwd=path.parent, env=environment, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)["Job"]


def rendered_and_parsed(inlay, path, *flags, env=None):
    return parsed_by_nomad(inlay.write("static.hcl", inlay("job", "render", *flags, path, env=env).stdout))


def one_task(task="", group="", job="", name="web"):
    return f'job "{name}" {{\n{job}\ngroup "app" {{\n{group}\ntask "server" {{\ndriver = "exec"\n{task}\n}}\n}}\n}}\n'


def render(inlay, text, *flags, status=0):
    return inlay("job", "render", *flags, "-", stdin=text, status=status)


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.name)
def test_nomad_reads_the_rendered_job_as_it_reads_the_original(inlay, path):
    assert rendered_and_parsed(inlay, path) == parsed_by_nomad(path)


def test_a_job_saved_on_windows_renders_as_nomad_reads_it(inlay):
    text = "\ufeff" + (ROOT / "tests/cases/jobs/docker.nomad.hcl").read_text().replace("\n", "\r\n")
    path = inlay.write("windows.hcl", text)
    assert rendered_and_parsed(inlay, path) == parsed_by_nomad(path)


def test_variables_are_set_as_nomad_sets_them(inlay):
    path = ROOT / "tests/cases/jobs/docker.nomad.hcl"
    values = inlay.write("values.hcl", 'image = "from-file"\nports = { only = 1 }\nstray = 1\n')
    flags = ["-hcl2-strict=false", "-var-file", values, "-var", "image=from-flag"]
    env = {"NOMAD_VAR_replicas": "7"}
    assert rendered_and_parsed(inlay, path, *flags, env=env) == parsed_by_nomad(path, *flags, env=env)
    assert "stray" in inlay("job", "render", *flags[1:], path, status=1).err


def test_any_text_of_a_file_reaches_nomad_unchanged(inlay):
    generator = random.Random(1)
    parts = ["$", "%", "{", "}", "${", "%{", "~", '"', "\\", "\n", "\n", " ", "\t", "a", "x}", "é", "EOT", "#", "<<"]
    texts = ["".join(generator.choices(parts, k=generator.randint(1, 9))) + "\nb\n"[: i % 4] for i in range(3000)]
    inlay.write("texts.json", json.dumps(texts))
    template = 'dynamic "template" {\nfor_each = jsondecode(file("texts.json"))\ncontent { data = template.value }\n}'
    job = rendered_and_parsed(inlay, inlay.write("job.hcl", one_task(template)))
    assert [one["EmbeddedTmpl"] for one in job["TaskGroups"][0]["Tasks"][0]["Templates"]] == texts


@pytest.mark.parametrize("text", ['\n {"Job": {"ID": "a", "Meta": {"x": "${vault()}"}}}', '{"job": {"a": {}}}'])
def test_a_job_in_json_is_passed_through(inlay, text):
    assert render(inlay, text).out == text


def test_the_rendered_job_holds_no_secret_and_is_the_same_on_every_run(inlay):
    text = one_task('env { DB_URL = "postgres://app:${vault("secret/web", "password")}@db/app" }')
    first, second = (
        render(inlay, text, "-reveal", "-mock", inlay.write("mock.json", json.dumps(MOCK).replace("hunter2", value)))
        for value in ["hunter2", "another"]
    )
    assert first.out == second.out
    assert "hunter2" not in first.out + first.err
    assert first.out.startswith('# Deploy this job with "inlay job run"')
    task = parsed_by_nomad(inlay.write("static.hcl", first.out))["TaskGroups"][0]["Tasks"][0]
    assert not task["Env"]
    assert "nomad/jobs/web/app/server" in task["Templates"][0]["EmbeddedTmpl"]


@pytest.mark.parametrize(
    "text",
    [
        one_task(job=f"meta {{ password = {SECRET} }}"),
        one_task(f"meta = {{ password = upper({SECRET}) }}"),
        one_task(f'service {{ tags = ["a", "key=${{{SECRET}}}"] }}'),
        one_task(f"service {{\ncheck {{ path = {SECRET} }}\n}}"),
        one_task(f"artifact {{ source = {SECRET} }}"),
        one_task(f"template {{ destination = {SECRET} }}"),
        one_task(group=f"count = strlen({SECRET})"),
        one_task(group=f'dynamic "task" {{\nfor_each = [1]\nlabels = [{SECRET}]\ncontent {{}}\n}}'),
        one_task(group=f'dynamic "volume" {{\nfor_each = split("t", {SECRET})\nlabels = ["a"]\ncontent {{}}\n}}'),
        one_task(group=f"service {{\nconnect {{\nsidecar_task {{\nenv {{ A = {SECRET} }}\n}}\n}}\n}}"),
        one_task(f'env = {{ ({SECRET}) = "a" }}'),
        one_task(f'config {{ args = split("t", {SECRET}) }}'),
    ],
)
def test_a_secret_that_nomad_cannot_protect_is_refused_with_its_origin(inlay, text):
    path = inlay.write("job.hcl", text.replace(SECRET, 'vault("secret/web", "password")'))
    result = inlay("job", "render", "-mock", inlay.write("mock.json", json.dumps(MOCK)), path, status=1)
    assert 'it became secret through vault("secret/web"' in result.err
    assert "hint:" in result.err
    assert "hunter" not in result.err.lower()
    assert result.out == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (one_task(f'env = {{ "DB-URL" = {SECRET} }}'), "of this name"),
        (one_task(f"env {{ A = {SECRET} }}", name="web.prod"), "no Nomad Variable of its own"),
        (one_task('env { A = sensitive("a\\u0000") }'), "NUL"),
        (one_task('env { A = sensitive(replace(format("%20000s", ""), " ", "<")) }'), "64 KiB"),
        (one_task('template { data = sensitive(format("%66000s", "")) }'), "64 KiB"),
        (one_task('config { auth = [vault("secret/odd", "nfd")] }'), "NFC"),
        (one_task('config { args = ["e${vault("secret/odd", "accent")}"] }'), "NFC"),
        (one_task('meta { a = consul_key("nfd") }'), "NFC"),
        (one_task(f'template {{ data = "{{{{ key ${{{SECRET}}} }}}}" }}'), "inside a template's action"),
        (one_task(f'env {{ A = {SECRET} }}\ntemplate {{ source = "a.tpl" }}'), "would find it empty"),
        (one_task(f'env {{ A = {SECRET} }}\ntemplate {{ data = "{{{{ print 1 | env }}}}" }}'), "would find it empty"),
        (one_task(f'env {{ A = {SECRET} }}\nservice {{ tags = ["${{A}}"] }}'), "only the task itself may see"),
        (one_task(f'env {{ A = {SECRET} }}\nartifact {{ source = "${{A}}" }}'), "only the task itself may see"),
        (one_task(f'env {{\nA = {SECRET}\nB = "${{A}}"\nC = "${{B}}"\n}}'), "built from another"),
        (one_task(f"env {{ A = {SECRET} }}", job="multiregion {}"), "multiregion"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_nomad_would_alter_or_cannot_hold_is_refused(inlay, text, cause):
    mock = {"vault": {"secret/odd": {"nfd": "e\u0301", "accent": "\u0301"}}, "consul_key": {"nfd": "e\u0301"}}
    assert cause in render(inlay, text, "-mock", inlay.write("mock.json", json.dumps(mock)), status=1).err


@pytest.mark.parametrize("task", [f"env {{ A = {{ a = {SECRET} }} }}", f"template {{ data = [{SECRET}] }}"])
def test_a_whole_secret_in_place_of_a_field_is_told_to_take_one(inlay, task):
    assert "take one field" in render(inlay, one_task(task), status=1).err


def test_one_run_names_every_refusal_and_each_place_once(inlay):
    tasks = f'dynamic "task" {{\nfor_each = range(100)\nlabels = ["t${{task.key}}"]\ncontent {{ user = {SECRET} }}\n}}'
    result = render(inlay, one_task(f"meta {{ a = {SECRET} }}", group=tasks), status=1)
    assert result.err.count("error:") == 2


EXPOSING = [
    (f"config {{ args = [{SECRET}] }}", "process list"),
    (f"config {{\nlogging {{\nauth {{ a = {SECRET} }}\n}}\n}}", "process list"),
    (f'env {{ A = {SECRET} }}\nconfig {{ args = ["${{A}}"] }}', "process list"),
    (f'env {{ A = {SECRET} }}\nservice {{\ncheck {{ args = ["${{A}}"] }}\n}}', "process list"),
    (f'template {{\ndestination = "local/app.conf"\ndata = {SECRET}\n}}', '"secrets/app.conf"'),
    (f'template {{\ndestination = "secrets/../local/a"\ndata = {SECRET}\n}}', '"secrets/a"'),
    (f'template {{\ndestination = "${{NOMAD_ALLOC_DIR}}/secrets/a"\ndata = {SECRET}\n}}', '"secrets/a"'),
    (f'env {{ A = {SECRET} }}\ntemplate {{\ndestination = "a"\ndata = "{{{{ env `A` }}}}"\n}}', "read-fs"),
]


@pytest.mark.parametrize(("task", "message"), EXPOSING)
def test_a_secret_that_nomad_would_expose_is_refused_unless_its_task_is_named(inlay, task, message):
    text = one_task(task, group='task "other" {}')
    for flags in [[], ["-allow-exposed", "other"], ["-secrets", "cluster"]]:
        error = render(inlay, text, *flags, status=1).err
        assert message in error
        assert "-allow-exposed server" in error
    assert render(inlay, text, "-allow-exposed", "server").err == ""


def test_a_groups_check_may_not_put_a_tasks_secret_on_its_command_line(inlay):
    check = 'service {\ncheck {\ntask = "server"\nargs = ["${A}"]\n}\n}'
    assert "process list" in render(inlay, one_task(f"env {{ A = {SECRET} }}", group=check), status=1).err


def test_allow_exposed_takes_only_a_task_of_the_job(inlay):
    assert 'did you mean "server"' in render(inlay, one_task(), "-allow-exposed", "servre", status=1).err


@pytest.mark.parametrize(
    "task",
    [
        f"config {{\nauth {{ password = {SECRET} }}\n}}",
        f"config {{ auth = {{ password = {SECRET} }} }}",
        f'env {{ A = {SECRET} }}\nconfig {{\nargs = ["-c", "run $A"]\nauth {{ password = "${{A}}" }}\n}}',
        f'template {{\ndestination = "${{NOMAD_SECRETS_DIR}}/a"\ndata = {SECRET}\n}}',
        f'template {{\ndestination = "./local/../secrets/a"\ndata = {SECRET}\n}}',
        f'env {{ A = {SECRET} }}\ntemplate {{\ndestination = "local/a"\ndata = "{{{{ with secret `a` }}}}{{{{ end }}}}"\n}}',
    ],
)
def test_a_registrys_login_the_secrets_folder_and_the_jobs_own_reads_are_accepted(inlay, task):
    assert render(inlay, one_task(task)).err == ""


def secret_file(data):
    return f'template {{\ndestination = "secrets/a"\ndata = {data}\n}}'


@pytest.mark.parametrize(
    "task",
    [
        f'env {{ A = upper("${{{SECRET}}}:${{NOMAD_PORT_HTTP}}") }}',
        f'env {{ A = {SECRET} == "" ? "" : "${{attr.kernel.name}}" }}',
        f'env {{ A = {{ hunter2 = "${{NOMAD_JOB_ID}}" }}[{SECRET}] }}',
        f'env {{ A = trimprefix("hunter2${{NOMAD_JOB_ID}}", {SECRET}) }}',
        f'env {{ A = replace("hunter2 ${{NOMAD_JOB_ID}}", {SECRET}, "") }}',
        f'env {{ A = join("${{NOMAD_JOB_ID}}", split("t", {SECRET})) }}',
        f'env {{ A = format("%30s", "${{{SECRET}}}${{NOMAD_JOB_ID}}") }}',
        f'config {{ args = [yamlencode([{SECRET}, "${{NOMAD_PORT_http}}"])] }}',
        secret_file(f'regex_replace("@ {{{{ env `A` }}}}", "@", {SECRET})'),
        secret_file(f'"%{{ if {SECRET} != "" }}{{{{- range service `a` }}}}%{{ endif }}"'),
        secret_file(f'"%{{ for x in split("t", {SECRET}) }}{{{{ env `A` }}}}%{{ endfor }}"'),
    ],
)
def test_run_time_text_that_cannot_be_told_from_a_secret_is_refused(inlay, task):
    result = render(inlay, one_task(task), "-allow-exposed", "server", status=1)
    assert "cannot be told from fetched data" in result.err
    assert result.out == ""


@pytest.mark.parametrize(
    "value",
    [
        f'format("own-word:%s", {SECRET})',
        f'sensitive(format("own-word:${{NOMAD_JOB_ID}}%s", {SECRET}))',
        f'"${{NOMAD_JOB_ID}}${{replace({SECRET}, "t", "own-word")}}"',
        f'format("${{NOMAD_JOB_ID}}%s", replace({SECRET}, "t", "own-word"))',
        f'base64encode("own-word${{NOMAD_JOB_ID}}${{{SECRET}}}")',
    ],
)
def test_what_nomad_need_not_interpret_stays_part_of_the_secret(inlay, value):
    assert "own-word" not in render(inlay, one_task(f"env {{ A = {value} }}")).out


def test_fetched_text_never_becomes_a_name_that_nomad_fills(inlay):
    mock = inlay.write("mock.json", json.dumps({"consul_key": {"a": "${VAULT_TOKEN}", "b": "b"}}))
    tags = 'service {{ tags = [format("%s-${{NOMAD_DC}}", consul_key("{}"))] }}'
    assert "would fill a name" in render(inlay, one_task(tags.format("a")), "-mock", mock, status=1).err
    assert '"b-$${NOMAD_DC}"' in render(inlay, one_task(tags.format("b")), "-mock", mock).out


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ("{{ range $k, $v := nomadVar PATH }}{{ $v }}{{ end }}", 1),
        ("{{ with nomadVar PATH }}{{ range .Tuples }}{{ .V }}{{ end }}{{ end }}", 1),
        ("{{ with nomadVar PATH }}{{ range $k, $v := . }}{{ $v }}{{ end }}{{ end }}", 1),
        ("{{ $all := nomadVar PATH }}{{ range $all.Values }}{{ . }}{{ end }}", 1),
        ("{{ with nomadVar PATH }}{{ . | toJSON }}{{ end }}", 1),
        ("{{ with nomadVar PATH }}{{ .ItemsMap | toYAML }}{{ end }}", 1),
        ("{{ with $v := PATH | nomadVar }}{{ with .Parent }}{{ .Items }}{{ end }}{{ end }}", 1),
        (
            "{{ range nomadVar (printf `nomad/jobs/%s/app/%s` (env `NOMAD_JOB_ID`) (env `NOMAD_TASK_NAME`)) }}{{ end }}",
            1,
        ),
        (
            "{{ range nomadVarList `nomad/jobs` }}{{ with nomadVar .Path }}{{ range . }}{{ . }}{{ end }}{{ end }}{{ end }}",
            1,
        ),
        ("{{ define `all` }}{{ range . }}{{ . }}{{ end }}{{ end }}{{ template `all` nomadVar PATH }}", 1),
        (
            "{{ range nomadVarList `shared` }}{{ with nomadVar .Path }}{{ range . }}{{ . }}{{ end }}{{ end }}{{ end }}",
            0,
        ),
        (
            "{{ with nomadVar PATH }}{{ index .ItemsMap `a-b` | toJSON }}{{ range .list.Value | split `,` }}{{ . }}{{ end }}{{ end }}",
            0,
        ),
        ("{{ with nomadVar PATH }}{{ .own }}{{ end }}{{ range service `a` }}{{ range . }}{{ end }}{{ end }}", 0),
        ("{{ range $k, $v := nomadVar PATH }}{{ if not (sprig_hasPrefix `inlay` $k) }}{{ $v }}{{ end }}{{ end }}", 0),
        ("{{ range $k, $v := nomadVar `nomad/jobs/web/app` }}{{ $v }}{{ end }}", 0),
    ],
)
def test_a_template_that_would_write_every_item_of_the_task_is_refused(inlay, data, status):
    task = f"env {{ A = {SECRET} }}\n" + secret_file(json.dumps(data.replace("PATH", "`nomad/jobs/web/app/server`")))
    assert ("inlay's items too" in render(inlay, one_task(task), status=status).err) == bool(status)


def test_run_time_text_beside_a_secret_and_braces_in_one_get_no_warning(inlay):
    password = 'sensitive("a{{b}}$${c}")'
    task = f'env {{ A = "${{{password}}}:${{NOMAD_PORT_http}}" }}\n' + secret_file(
        f'"${{{password}}} {{{{ env `B` }}}}"'
    )
    assert render(inlay, one_task(task)).err == ""


def test_output_needs_no_server_beside_the_nomad_program(inlay):
    env = {"PATH": Path(program("nomad")).parent, "NOMAD_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}"}
    plain = inlay.write("plain.hcl", one_task("env { A = 1 }"))
    assert inlay("job", "run", "-output", plain, env=env).json["Job"] == parsed_by_nomad(plain)

    secret = inlay("job", "run", "-output", "-", stdin=one_task(f"env {{ A = {SECRET} }}"), env=env)
    assert "secrets/inlay.env" in secret.out
    assert "hunter2" not in secret.out

    wrong = inlay("job", "run", "-output", inlay.write("wrong.hcl", one_task("\n\nnope = 1")), env=env, status=1)
    assert "wrong.hcl:9:" in wrong.err
    assert "Unsupported argument" in wrong.err


def test_inline_secrets_are_printed_only_with_reveal(inlay):
    text = one_task('env { A = "a${vault("secret/web", "password")}" }\nmeta { b = vault("secret/web", "user") }')
    flags = ["-secrets", "inline", "-mock", inlay.write("mock.json", json.dumps(MOCK))]
    hidden = render(inlay, text, *flags)
    assert '"a(sensitive)"' in hidden.out
    assert "hunter2" not in hidden.out + hidden.err
    assert "read-job" in hidden.err
    assert '"ahunter2"' in render(inlay, text, *flags, "-reveal").out


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (one_task('env { A = upper(vault("secret/web", "password")) }'), ":7:11"),
        (one_task('env { A = vault("secret/web", "password") == "" ? "a" : "b" }'), ":7:11"),
        (one_task('env = vault("secret/web")'), ":7:7"),
        (one_task('meta { a = vault("secret/web", "password") }'), ":7:12"),
        (one_task(group='count = consul_key("count", { watch = true })'), ":4:9"),
        (one_task('dynamic "env" {\nfor_each = vault("secret/web")\ncontent {}\n}'), ":8:12"),
    ],
)
def test_a_value_that_only_the_cluster_knows_can_only_be_joined(inlay, text, place):
    result = render(inlay, text, "-secrets", "cluster", status=1)
    assert "only the cluster will know" in result.err
    assert place in result.err
    assert "-secrets variables" in result.err


@pytest.mark.parametrize(
    "task",
    [
        'env {\nA = vault("secret/a", "a")\nB = vault("secret/b", "b", { cluster = "other" })\n}',
        'env { A = vault("secret/a", "a") }\nvault { cluster = "other" }',
    ],
)
def test_two_vault_clusters_in_one_task_are_refused(inlay, task):
    assert "one Vault cluster only" in render(inlay, one_task(task), "-secrets", "cluster", status=1).err


def test_a_secret_path_is_not_handed_to_the_cluster(inlay):
    text = one_task(f'env {{ A = vault("secret/${{{SECRET}}}", "a") }}')
    assert "arguments of this call are secret" in render(inlay, text, "-secrets", "cluster", status=1).err


def test_a_credential_in_a_once_template_needs_allow_expiring(inlay):
    text = one_task('template {\nonce = true\ndata = vault_issue("database/creds/app").password\n}')
    assert "nothing will renew it" in render(inlay, text, "-secrets", "cluster", status=1).err
    render(inlay, text, "-secrets", "cluster", "-allow-expiring")


def test_a_rendered_job_with_stand_ins_is_not_taken_for_its_source(inlay):
    rendered = render(inlay, one_task(f"env {{ A = {SECRET} }}")).out
    assert "never stored" in render(inlay, rendered, status=1).err


def test_render_issues_nothing(inlay):
    text = one_task('env { A = base64encode(vault_issue("database/creds/app").password) }')
    closed = {"VAULT_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}", "VAULT_TOKEN": "unused"}
    assert "nomadVar" in inlay("job", "render", "-", stdin=text, env=closed).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no job block"),
        ('job "a" {}\njob "b" {}\n', "a second job"),
        ("job {}\n", "one label"),
        ('local {}\njob "a" {}\n', 'did you mean "locals"'),
        ('{"a": 1}', "not a job"),
    ],
)
def test_a_file_that_is_no_job_is_refused(inlay, text, message):
    assert message in render(inlay, text, status=1).err
