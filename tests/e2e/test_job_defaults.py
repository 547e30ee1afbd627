"""What `job plan` and `job run` do when no flag says otherwise. The nomad program is the judge where it has a say."""

import base64
import json
import re
import uuid

import pytest

from support.fake_server import fake_server
from support.jobs import EXPOSED, QUICK_UPDATE, Job, file_template
from support.nomad import nomad_server
from support.programs import wait_until

FETCHED = '${NOMAD_JOB_ID} {{ env "NOMAD_JOB_ID" }} "q" @K@'
TOP = 'variable "password" {\ntype = string\nsensitive = true\n}'
ENV = "env { PASSWORD = var.password }"
IDLE = {"job": 'type = "batch"\nparameterized {}', "group": ""}


@pytest.mark.parametrize("source", ["variables", "inline", "consul"])
def test_the_authors_names_and_actions_work_through_functions_and_fetched_bytes_stay_data(job, vault, consul, source):
    vault.put(f"secret/{job.name}", {"v": FETCHED})
    consul.put(f"{job.name}/v", FETCHED)
    read = f'consul_key("{job.name}/v")' if source == "consul" else f'vault("secret/{job.name}", "v")'
    both = '"${local.v}:${NOMAD_TASK_NAME}'
    values = {
        'format("%s:${NOMAD_TASK_NAME}", local.v)': f"{FETCHED}:server",
        'format("%q %03d%% %v", "${NOMAD_TASK_NAME}", 7, local.v)': f'"server" 007% {FETCHED}',
        'join(":", [local.v, "${NOMAD_TASK_NAME}"])': f"{FETCHED}:server",
        'join("${NOMAD_TASK_NAME}", [local.v, local.v])': f"{FETCHED}server{FETCHED}",
        f'trimspace({both} ")': f"{FETCHED}:server",
        f'chomp({both}\\n")': f"{FETCHED}:server",
        f'trim(trimsuffix({both}/x", "x"), "/")': f"{FETCHED}:server",
        f'indent(2, {both}\\nb")': f"{FETCHED}:server\n  b",
        'replace("@K@ ${NOMAD_TASK_NAME} @K@", "@K@", local.v)': f"{FETCHED} server {FETCHED}",
        'replace(local.v, "@K@", "${NOMAD_TASK_NAME}")': FETCHED.replace("@K@", "server"),
        'jsonencode({ a = [local.v, 1], b = "${NOMAD_TASK_NAME}" })': json.dumps(
            {"a": [FETCHED, 1], "b": "server"}, separators=",:"
        ),
        'replace("${NOMAD_TASK_NAME}", "absent", local.v)': "server",
        'upper("x${local.v}")': f"X{FETCHED.upper()}",
    }
    job.inlay.write("a.tpl", '{{ if true -}}\n  @K@ {{ env "NOMAD_TASK_NAME" }} {{ "@K@" | len }}{{ end }} @L@')
    job.inlay.write("b.tpl", 'FROM_FILE=@K@\nNAME=[[ env "NOMAD_TASK_NAME" ]]')
    task = "env {\n" + "".join(f"V{i} = {value}\n" for i, value in enumerate(values)) + "}\n"
    task += file_template("a", '${replace(replace(file("a.tpl"), "@K@", local.v), "@L@", local.v)}')
    task += file_template(
        "b", '${replace(file("b.tpl"), "@K@", local.v)}', 'env = true\nleft_delimiter = "[["\nright_delimiter = "]]"'
    )
    job.write(task, args='format("%s:${NOMAD_TASK_NAME}", local.v)', top=f"locals {{ v = {read} }}")
    job.run(*EXPOSED, *([] if source == "consul" else ["-secrets", source]), env=vault.env | consul.env)

    start = job.start(1)
    assert {value: start.env[f"V{i}"] for i, value in enumerate(values)} == values
    assert start.args == [f"{FETCHED}:server"]
    assert start.files["a"].decode() == f"{FETCHED} server {len(FETCHED)} {FETCHED}\n"
    assert (start.env["FROM_FILE"], start.env["NAME"]) == (FETCHED, "server")
    assert source != "variables" or "NOMAD_JOB_ID" not in job.all_that_nomad_shows()


def test_a_name_is_data_wherever_fetched_bytes_open_it(job, consul):
    for key, value in {"open": "${NOMAD_TASK_NAME", "sign": "$", "rest": "{NOMAD_TASK_NAME}", "low": "${low}"}.items():
        consul.put(f"{job.name}/{key}", value)
    top = f'locals {{ k = consul_tree("{job.name}") }}\n{TOP}'
    values = {
        '"${local.k.open}}"': "${NOMAD_TASK_NAME}",
        '"${local.k.sign}${local.k.rest}"': "${NOMAD_TASK_NAME}",
        'format("{${NOMAD_GROUP_NAME}:%s}", local.k.open)': "{app:${NOMAD_TASK_NAME}",
        "local.k.low": "${low}",
    }
    for value in [*values, 'split(",", "${local.k.open}},${NOMAD_DC}")[0]']:
        job.write(f'env {{ low = "x" }}\nservice {{ tags = [{value}] }}', top=top)
        assert "fetched data" in job.run("-var", "password=", env=consul.env, status=1).err

    values['chomp("${NOMAD_TASK_NAME}:${var.password}")'] = "server:"
    values['nonsensitive("${var.password}${sensitive("a")}:${NOMAD_TASK_NAME}")'] = "a:server"
    job.write('env {\nlow = "x"\n' + "".join(f"V{i} = {value}\n" for i, value in enumerate(values)) + "}", top=top)
    job.run("-var", "password=", env=consul.env)
    assert {value: job.start(1).env[f"V{i}"] for i, value in enumerate(values)} == values


def test_the_authors_names_work_in_a_map_that_has_fetched_keys(job, consul):
    consul.put(f"{job.name}/A", FETCHED)
    tree = f'consul_tree("{job.name}")'
    job.write(
        f'env = merge({tree}, {{ for k, v in {tree} : "${{k}}2" => "${{NOMAD_TASK_NAME}}${{v}}" }}, {{ B = "${{NOMAD_TASK_NAME}}" }})'
    )
    job.run(env=consul.env)
    assert [job.start(1).env[name] for name in ["A", "A2", "B"]] == [FETCHED, f"server{FETCHED}", "server"]


def test_the_plan_shows_that_the_environment_holds_a_registrys_password(job):
    job.write(top=TOP)
    job.file.write_text(job.file.read_text().replace("args ", "auth { password = var.password }\nargs "))
    plan = job.plan("-var", "password=hunter2", status=1)
    assert "registry's auth in its environment, as INLAY_CONFIG_1" in plan.out
    assert plan.err == ""


def run(job, password, **options):
    return job.run("-detach", "-var", f"password={password}", **options)


def first_letters_by_version(job):
    items = job.nomad.variable(job.path)
    names = [re.search(r"inlay1_\w+", repr(version))[0] for version in job.get("/versions")["Versions"]]
    return "".join(items.get(name, "?")[0] for name in names)


def test_the_version_that_nomad_is_about_to_drop_makes_room(job):
    job.write(ENV, top=TOP, **IDLE)
    for letter in "abcdefgh":
        job.plan("-var", f"password={letter * 10240}", status=1)
        assert run(job, letter * 10240).err == ""
        if letter == "c":
            job.nomad.request("POST", f"job/{job.name}/stable", {"JobID": job.name, "JobVersion": 2, "Stable": True})
    assert first_letters_by_version(job) == "hgfedc"

    # Nomad spares the latest stable version, and drops the next.
    run(job, "i" * 10240)
    assert first_letters_by_version(job) == "ihgfec"

    job.write(f'{ENV}\ntemplate {{ data = "no destination" }}', top=TOP, **IDLE)
    assert "Must specify a destination" in run(job, "j" * 10240, status=1).err
    job.write(ENV, top=TOP, **IDLE)
    assert "do not fit" in job.plan("-var", f"password={'k' * 20000}", status=255).err
    assert "do not fit" in run(job, "k" * 20000, status=1).err
    assert first_letters_by_version(job) == "ihgfec"


@pytest.mark.parametrize(("status", "letters"), [(500, "fedcba"), (502, "fedcb?")])
def test_a_failed_registration_gives_back_the_room_that_it_took_or_names_the_version(job, status, letters):
    job.write(ENV, top=TOP, **IDLE)
    for letter in "abcdef":
        run(job, letter * 10240)

    def answer(request):
        return (status, b"No cluster leader") if request.path.startswith("/v1/jobs?") and request.body else None

    with fake_server(answer, job.nomad.address) as proxy:
        error = run(job, "g" * 10240, env={"NOMAD_ADDR": proxy.address}, status=1).err
    assert first_letters_by_version(job) == letters
    assert ("version 0 gave up its secrets" in error) == (status == 502)


def test_a_server_that_keeps_more_versions_loses_none_of_their_items(inlay):
    with nomad_server("server { job_tracked_versions = 8 }") as nomad:
        job = Job(inlay, nomad)
        job.write(ENV, top=TOP, **IDLE)
        for letter in "abcdef":
            run(job, letter * 10240)
        assert "do not fit" in run(job, "g" * 10240, status=1).err
        assert first_letters_by_version(job) == "fedcba"


@pytest.mark.parametrize("release", ["first", "this"])
def test_a_job_keeps_the_cluster_mode_until_a_flag_names_another(job, release):
    path = f"nomad/jobs/{job.name}"
    job.nomad.put_variable(path, {"a": "hunter2", "b": "hunter3"})
    job.write(f'env {{ A = nomad_var("{path}", "a") }}', **IDLE)
    job.run("-secrets", "cluster")
    if release == "first":
        job.nomad.request("POST", "jobs", {"Job": job.get() | {"Meta": None}})
        job.run()
    version = job.get()["Version"]
    assert "keeps -secrets cluster" in job.plan(status=0).out
    job.run()
    assert job.get()["Version"] == version

    watched = f'A = nomad_var("{path}", "a", {{ watch = true }})'
    for task in [f'env {{\n{watched}\nB = nomad_var("{path}", "b")\n}}', "", f'env {{ B = nomad_var("{path}", "b") }}']:
        job.write(task, **IDLE)
        job.run()
        assert job.stored() == []
    assert (
        "inlay1_standin"
        in job.inlay(
            "job",
            "render",
            "-mock",
            job.inlay.write("m.json", json.dumps({"nomad_var": {path: {"b": "x"}}})),
            job.file,
            env={"NOMAD_ADDR": "unix://no.sock"},
        ).out
    )

    for flags in [["-secrets", "variables"], []]:
        job.run(*flags)
        assert job.stored() == ["hunter3"]
    job.run("-secrets", "inline")
    job.run()
    assert "hunter3" not in repr(job.get())


@pytest.mark.parametrize("release", ["first", "this"])
def test_a_watched_call_does_not_pass_for_the_cluster_mode(job, release):
    path = f"nomad/jobs/{job.name}"
    job.nomad.put_variable(path, {"a": "hunter2"})
    job.nomad.put_variable(f"{path}/app", {"b": "hunter3"})
    watched = f'A = nomad_var("{path}", "a", {{ watch = true }})'
    job.write(f"env {{ {watched} }}", **IDLE)
    job.run()
    if release == "first":
        job.nomad.request("POST", "jobs", {"Job": job.get() | {"Meta": None}})
    kept = watched if release == "first" else ""
    job.write(f'env {{\n{kept}\nB = nomad_var("{path}/app", "b")\n}}', **IDLE)
    job.run()
    assert job.stored() == ["hunter3"]


def test_a_token_without_read_job_still_submits_a_job_with_no_secret(job):
    job.write(group="count = 0")
    job.run(
        "-detach",
        env={"NOMAD_TOKEN": job.nomad.token_with(job.name, 'namespace "default" { capabilities = ["submit-job"] }')},
    )
    assert job.exists()


@pytest.mark.parametrize("mode", ["variables", "cluster"])
def test_a_job_reads_nomad_in_its_own_namespace(job, mode):
    path = f"nomad/jobs/{job.name}"
    job.nomad.request("POST", "namespace/prod", {"Name": "prod"})
    for namespace in ["default", "prod"]:
        job.nomad.put_variable(path, {"k": f"of {namespace}"}, namespace)
    job.write(f'env {{ A = nomad_var("{path}", "k") }}', job='namespace = "prod"')
    job.run("-secrets", mode, env={"NOMAD_NAMESPACE": "*"})
    assert job.start(1).env["A"] == "of prod"
    assert '"default"' not in job.inlay("refs", "-policy", "nomad", job.file).out


def test_the_namespace_that_stands_for_all_is_an_error_where_one_is_needed(job, inlay):
    job.write(group="count = 0")
    everywhere = {"NOMAD_NAMESPACE": "*"}
    assert job.nomad.cli("job", "run", job.file, env=everywhere, check=False).returncode != 0
    for command in [
        ["eval", 'try(nomad_var("a", "k"), "fallback")'],
        ["eval", 'nomad_service("a")'],
        ["job", "prune", job.name],
        ["job", "run", job.file],
        ["refs", "-policy", "nomad", job.file],
    ]:
        assert "needs one Nomad namespace" in inlay(*command, env=everywhere, status=1).err
    assert not job.exists()


def test_a_jobs_region_beats_the_clients_as_in_nomad(job):
    job.nomad.put_variable("regional", {"k": "v"})
    elsewhere = {"NOMAD_REGION": "other"}
    job.write(job='region = "global"', group="count = 0")
    job.nomad.cli("job", "run", "-detach", job.file, env=elsewhere)
    job.write('env { A = nomad_var("regional", "k") }', job='region = "global"', group="count = 0")
    job.plan(env=elsewhere, status=0)
    job.run(env=elsewhere)
    assert (job.get()["Version"], job.stored()) == (1, ["v"])
    job.write(group="count = 0")
    assert "No path to region" in job.run(env=elsewhere, status=1).err


@pytest.mark.parametrize("kind", ["parameterized {}", 'periodic { crons = ["0 0 1 1 *"] }', ""])
def test_the_plan_of_an_unchanged_batch_job_exits_as_nomads_does(job, kind):
    job.write("env { EXIT = 0 }", job=f'type = "batch"\n{kind}', group="")
    job.run()
    wait_until(lambda: kind or job.get()["Status"] == "dead", "the job to finish")
    assert job.nomad.cli("job", "plan", job.file, check=False).returncode == 0
    job.plan(status=0)


@pytest.mark.parametrize(("old", "new"), [("hunter2", "hunter3"), ("§", "¶")])
def test_a_plan_hides_variables_and_entries_that_are_named_as_credentials(job, old, new):
    def write(literal):
        task = 'env {\nURL = "db://app:${var.db_password}@db"\nBASIC = base64encode(var.db.apiKey)\nLEVEL = var.token_ttl\n'
        task += f'API_TOKEN = "{literal}"\n}}\n' + file_template(
            "a", f"one\nlogin app ${{var.db_password}}\nSMTP_PASSWORD={literal}"
        )
        top = 'variable "db_password" {}\nvariable "token_ttl" {}\nvariable "db" { type = map(string) }'
        job.write(task, args='"-p${var.db_password}"', top=top, **IDLE)
        return [
            "-var",
            f"db_password={literal}",
            "-var",
            f'db={{ apiKey = "{literal}" }}',
            "-var",
            f"token_ttl={len(old) + (literal == new)}m",
        ]

    flags = write(old)
    shown = job.plan(*flags, "-verbose", status=1).out
    job.run(*flags)
    assert job.nomad.cli("job", "plan", *flags, job.file, check=False).returncode == 0
    flags = write(new)
    shown += job.plan(*flags, status=1).out + job.plan(*flags, "-verbose", status=1).out
    for value in [old, new]:
        assert value not in shown
        assert base64.b64encode(value.encode()).decode() not in shown
    for part in ['"db://app:(sensitive)@db"', "login app (sensitive)", f'"{len(old)}m" => "{len(old) + 1}m"']:
        assert part in shown
    hidden = [line for line in shown.splitlines() if "(sensitive)" in line and line.lstrip()[0] in "+~"]
    assert hidden
    assert [line for line in hidden if "in the clear in the job" not in line] == []
    assert new in job.plan(*flags, "-reveal", status=1).out


def test_a_plan_does_not_call_a_reference_or_a_switch_a_secret_in_the_clear(job):
    task = 'env {\nDB_PASSWORD = "${NOMAD_META_pw}"\nVAULT_TOKEN = "/run/token"\nUSE_TOKEN = "true"\n}\n'
    job.write(task + file_template("a", "SMTP_PASSWORD=$SMTP\nDB_PASSWORD=kT9x2LmQ7vWp\n"))
    noted = [line for line in job.plan("-verbose", status=1).out.splitlines() if "in the clear in the job" in line]
    assert len(noted) == 1
    assert "DB_PASSWORD=(sensitive)" in noted[0]


def test_a_plan_hides_a_credential_in_a_list_that_changes_or_goes(job):
    lists = 'service {\nprovider = "nomad"\ntags = ["pw=${var.db_password}"]\n}\n'
    lists += 'action "a" {\ncommand = "/bin/echo"\nargs = ["-p${var.db_password}"]\n}'
    job.write(lists, top='variable "db_password" {}', group="count = 0")
    job.run("-detach", "-var", "db_password=hunter2")
    for task in [lists, ""]:
        job.write(task, top='variable "db_password" {}', group="count = 0")
        shown = job.plan("-var", "db_password=hunter3", "-verbose", status=None).out
        assert "(old value hidden)" in shown
        assert "hunter" not in shown


def test_a_mocked_plan_says_that_it_cannot_tell(job):
    path = f"nomad/jobs/{job.name}"
    job.nomad.put_variable(path, {"k": "real"})
    job.write(f'env {{ A = nomad_var("{path}", "k") }}', group=f"count = 0\n{QUICK_UPDATE}")
    job.run()
    mock = job.inlay.write("mock.json", json.dumps({"nomad_var": {path: {"k": "stand-in"}}}))
    shown = job.plan("-mock", mock, status=None).out
    assert "cannot tell whether it changes" in shown
    assert "new value" not in shown


@pytest.mark.parametrize(
    "kind", ["", 'type = "batch"\nparameterized {}', 'type = "batch"\nperiodic { crons = ["0 0 1 1 *"] }']
)
def test_the_printed_policy_runs_and_cleans_up_every_kind_of_job(job, kind):
    for name in ["before", *["server"] * 7]:
        job.write(ENV, top=TOP, job=kind, group="count = 0", task_name=name)
        policy = job.inlay("refs", "-policy", "nomad", "-var", "password=", job.file).out
        token = {"NOMAD_TOKEN": job.nomad.token_with(job.name, policy)}
        assert run(job, uuid.uuid4(), env=token).err == ""
    assert [variable["Path"] for variable in job.nomad.get(f"vars?prefix=nomad/jobs/{job.name}")] == [job.path]
    assert len(job.stored()) == 6
    job.purge()
    assert "Removed 6 items" in job.inlay("job", "prune", job.name, env=token).out


@pytest.mark.parametrize(
    ("capabilities", "on_variable", "lacking"),
    [
        (["submit-job", "read-job"], ["read", "write"], None),
        (["register-job", "parse-job", "read-job"], ["read", "write"], None),
        (["register-job", "read-job"], ["read", "write"], "parse-job"),
        (["parse-job", "read-job"], ["read", "write"], "submit-job"),
        (["submit-job"], ["read", "write"], "read-job"),
        (["submit-job", "read-job"], ["read"], "write on the variable"),
    ],
)
def test_refs_check_passes_exactly_the_tokens_that_run_the_job(job, capabilities, on_variable, lacking):
    rules = f'capabilities = {json.dumps(capabilities)}\nvariables {{\npath "{job.path}" {{ capabilities = {json.dumps(on_variable)} }}\n}}'
    env = {"NOMAD_TOKEN": job.nomad.token_with(job.name, f'namespace "default" {{\n{rules}\n}}')}
    job.write(ENV, top=TOP, group="count = 0")
    status = 1 if lacking else 0
    report = job.inlay("refs", "-check", "-json", "-var", "password=", job.file, env=env, status=status).json["job"]
    assert report["access"] == ("denied" if lacking else "allowed")
    assert not lacking or lacking in report["reason"]
    error = run(job, "hunter2", env=env, status=status).err
    assert ("parse-job" in error) == (lacking == "parse-job")
