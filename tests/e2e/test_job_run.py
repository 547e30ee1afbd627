"""`job plan`, `run` and `prune` with secrets in Nomad Variables, on a cluster that has no access to Vault."""

import base64
import json
import re

import pytest

from support.api import Certificates
from support.fake_server import fake_server
from support.jobs import EXPOSED, NO_SECOND_TRY, QUICK_UPDATE, file_template
from support.programs import wait_until

AWKWARD = [
    "ab#cd",
    "ab #cd",
    'a"b"c',
    "it's",
    "  ab  ",
    "",
    "-----BEGIN KEY-----\nMIIB=\r\nx=y\n-----END KEY-----\n",
    "${x} ${NOMAD_TASK_NAME} $${y} %{z} $",
    "{{ x }} {{- end }}",
    "back\\slash\\n",
    "<&> \u2028 \ufffd é 😀",
    "".join(map(chr, range(1, 33))) + "\x7f",
]
NOT_NORMALISED = "e\u0301"
DB_URL = 'env { DB_URL = "postgres://app:${local.password}@db/app" }'


@pytest.fixture
def secret(job, vault):
    """Sets the password, which the job has as `local.password`."""
    job.inlay.env |= vault.env
    write = job.write
    job.write = lambda *task, top="", **parts: write(
        *task, top=f'locals {{ password = vault("secret/{job.name}", "password") }}\n{top}', **parts
    )

    def put(password):
        vault.put(f"secret/{job.name}", {"password": password})

    put("hunter2")
    return put


def test_the_task_gets_the_secret_and_the_job_does_not(job, secret, consul):
    consul.put("web/count", "1")
    job.write(DB_URL, group=f'count = consul_key("web/count")\n{QUICK_UPDATE}')
    env = consul.env | {"NOMAD_VAR_unused": "hunter2"}

    plan = job.plan(status=1, env=env)
    assert 'DB_URL = "postgres://app:(sensitive)@db/app"' in plan.out
    assert job.stored() == []
    assert not job.exists()

    run = job.run(env=env)
    assert job.start(1).env["DB_URL"] == "postgres://app:hunter2@db/app"
    assert "completed successfully" in run.out
    for shown in [plan.out, plan.err, run.out, run.err, job.all_that_nomad_shows()]:
        assert "hunter2" not in shown
    assert "hunter2" not in (job.nomad.folder / "agent.log").read_text()
    for result in [plan, run]:
        assert re.search(
            r'vault\("secret/web-\w+"\) +you +at each job run +nothing until the next run +never', result.out
        )
        assert 'consul_key("web/count")' in result.out


@pytest.mark.parametrize("source", ["variables", "inline", "consul"])
def test_every_value_arrives_byte_for_byte(job, vault, consul, source):
    values = [*AWKWARD, NOT_NORMALISED]
    vault.put(f"secret/{job.name}", {str(i): value for i, value in enumerate(values)})
    for i, value in enumerate(values):
        consul.put(f"{job.name}/{i}", value)
    read = f'consul_key("{job.name}/${{i}}")' if source == "consul" else f'vault("secret/{job.name}", format("%d", i))'
    top = f"locals {{ v = [for i in range({len(values)}) : {read}] }}"
    each = "%{ for i, v in local.v }"
    job.write(
        'env = { for i, v in local.v : "ENV_${i}" => v }\n'
        + file_template("file", each + "{${v}}|%{ endfor }")
        + file_template("action", each + '{{ printf "%s|" "<${v}" }}{{ `${v}|` }}%{ endfor }')
        + file_template("other", each + "[${v}]|%{ endfor }", 'left_delimiter = "[["\nright_delimiter = "]]"')
        + file_template(
            "own.env", each + "BARE_${i}=${v}\nDOUBLE_${i}=\"a ${v}\"\nSINGLE_${i}='a ${v}'\n%{ endfor }", "env = true"
        ),
        args=", ".join(f'"${{"$"}}${{local.v[{i}]}}{{"' for i in range(len(AWKWARD))),
        top=top,
    )
    job.run("-detach", *EXPOSED, *([] if source == "consul" else ["-secrets", source]), env=vault.env | consul.env)

    start = job.start(1)
    for name, before in [("ENV", ""), ("BARE", ""), ("DOUBLE", "a "), ("SINGLE", "a ")]:
        assert [start.env[f"{name}_{i}"] for i in range(len(values))] == [before + value for value in values]
    assert start.args == [f"${value}{{" for value in AWKWARD]
    assert start.files["file"].decode() == "".join(f"{{{value}}}|" for value in values) + "\n"
    assert start.files["action"].decode() == "".join(f"<{value}|{value}|" for value in values) + "\n"
    assert start.files["other"].decode() == "".join(f"[{value}]|" for value in values) + "\n"


def test_bytes_that_are_not_text_reach_a_file_and_60_kib_reach_the_environment(job, inlay):
    inlay.write("key.bin", bytes(range(256)))
    job.write(
        'template {\ndestination = "secrets/key"\ndata = command(["cat", "key.bin"], { trim = false })\n}\n'
        'env { LARGE = sensitive(format("%61440s", "x")) }'
    )
    job.run("-detach", "-allow-command")
    assert job.start(1).files["key"] == bytes(range(256))
    assert job.start(1).env["LARGE"] == "x".rjust(61440)
    assert base64.b64encode(bytes(range(256))).decode() in job.stored()


def test_run_time_names_in_a_moved_value_mean_what_they_meant(job, secret):
    job.nomad.put_variable(f"nomad/jobs/{job.name}", {"k": "from-secret-block"})
    names = (
        "${NOMAD_PORT_my-port} ${attr.kernel.name} ${node.unique.id} ${NOMAD_META_a-b} ${secret.s.k} ${nope} $${a b}"
    )
    job.write(
        f'env {{\nPLAIN = "{names}"\nMOVED = "${{local.password}}{names}"\nBUILT = "<${{MOVED}}>"\n}}\n'
        f'meta {{ a-b = "c" }}\nsecret "s" {{\nprovider = "nomad"\npath = "nomad/jobs/{job.name}"\n}}',
        group='network {\nport "my-port" {}\n}',
    )
    job.run("-detach")
    env = job.start(1).env
    assert re.fullmatch(r"\d+ linux [-\w]{36} c from-secret-block \$\{nope\} \$\{a b\}", env["PLAIN"])
    assert env["MOVED"] == "hunter2" + env["PLAIN"]
    assert env["BUILT"] == f"<{env['MOVED']}>"


def test_the_users_templates_work_beside_ours_and_across_restarts(job, secret):
    own = f"nomad/jobs/{job.name}/app"
    job.nomad.put_variable(own, {"colour": "red"})
    reads = """  {{ env "DB_URL" }} {{ "DB_URL" | env }} {{ mustEnv `DB_URL` | toUpper }} {{ envOrDefault "DB_URL" "d" }}
{{ range $n := sprig_list "DB_URL" "NOMAD_TASK_NAME" }}{{ env $n }} {{ env (print $n) }} {{ end }}
{{- define "t" -}}
  {{ env "DB_URL" }}{{ end }}{{ template "t" }} {{/* env "DB_URL" ${local.password} */}}env "DB_URL" """
    job.write(
        DB_URL
        + "\n"
        + file_template("reads", reads)
        + file_template(
            "own.env",
            f'COLOUR={{{{ with nomadVar "{own}" }}}}{{{{ .colour }}}}{{{{ end }}}}',
            'env = true\nsplay = "0s"',
        )
    )
    job.run()
    url = "postgres://app:hunter2@db/app"
    expected = f'  {url} {url} {url.upper()} {url}\n{url} {url} server server {url} env "DB_URL" \n'

    job.nomad.put_variable(own, {"colour": "blue"})
    job.start(2)
    job.nomad.cli("alloc", "restart", job.running_allocation())
    for number, colour in enumerate(["red", "blue", "blue"], 1):
        start = job.start(number)
        assert (start.env["DB_URL"], start.env["COLOUR"], start.files["reads"].decode()) == (url, colour, expected)


@pytest.mark.parametrize("others", ["", file_template("b", "b")], ids=["alone", "mixed"])
def test_a_once_template_does_not_clear_our_variables(job, secret, others):
    job.write(DB_URL + "\n" + file_template("a", "a", "once = true") + others)
    job.run()
    job.nomad.cli("alloc", "restart", job.running_allocation())
    assert [job.start(number).env["DB_URL"] for number in (1, 2)] == ["postgres://app:hunter2@db/app"] * 2


def test_a_changed_secret_is_planned_rolled_out_and_reverted(job, secret):
    job.write(DB_URL)
    job.run()
    assert "DB_URL" not in job.plan(status=0).out
    job.run()
    assert job.get()["Version"] == 0

    secret("changed-1")
    plan = job.plan(status=1)
    assert '~ DB_URL = "postgres://app:(sensitive)@db/app" (new value)' in plan.out
    assert "create/destroy update" in plan.out
    assert "hunter2" not in plan.out
    assert job.stored() == ["hunter2"]

    job.run()
    assert job.start(2).env["DB_URL"] == "postgres://app:changed-1@db/app"
    assert job.get("/deployment")["JobVersion"] == 1
    job.nomad.cli("job", "revert", job.name, "0")
    assert job.start(3).env["DB_URL"] == "postgres://app:hunter2@db/app"
    job.run()
    assert job.start(4).env["DB_URL"] == "postgres://app:changed-1@db/app"
    assert job.stored() == ["changed-1", "hunter2"]


def test_items_go_when_no_version_or_allocation_names_them_and_others_stay(job, secret):
    job.nomad.put_variable(job.path, {"mine": "kept", "inlay1_mine": "kept too"})
    job.write(DB_URL, group="update { max_parallel = 0 }")
    job.run()
    job.running_allocation()
    # With a canary that is never promoted, the first allocation outlives its version.
    job.write(DB_URL, group='update {\ncanary = 1\n}\nconstraint {\nattribute = "${node.class}"\nvalue = "none"\n}')
    for number in range(8):
        secret(f"value-{number}")
        job.run("-detach")
    assert job.stored() == ["hunter2", "kept", "kept too", *(f"value-{number}" for number in range(2, 8))]

    job.purge()
    assert "Would remove 7 items" in job.inlay("job", "prune", "-dry-run", job.name).out
    assert "Removed 7 items" in job.inlay("job", "prune", job.name).out
    assert job.stored() == ["kept", "kept too"]


def test_prune_clears_a_renamed_task_and_leaves_other_jobs_alone(job, secret):
    neighbour = f"nomad/jobs/{job.name}/admin/app/server"
    job.nomad.put_variable(neighbour, {"inlay1_5_0123456789ab": "theirs"})
    for name in ["server", "renamed"]:
        job.write(DB_URL, job='type = "batch"\nparameterized {}', group="", task_name=name)
        job.run()
    assert "Nothing to remove" in job.inlay("job", "prune", job.file).out
    job.inlay("job", "prune", "-old-versions", job.file, env={"VAULT_TOKEN": "not-needed"})
    assert job.nomad.variable(job.path) is None
    assert job.nomad.variable(job.path.replace("server", "renamed"))
    job.purge()
    job.inlay("job", "prune", job.file)
    assert [variable["Path"] for variable in job.nomad.get(f"vars?prefix=nomad/jobs/{job.name}")] == [neighbour]


def test_a_dispatched_child_gets_its_secret_and_keeps_it_stored(job, secret):
    job.write(DB_URL, job='type = "batch"\nparameterized {}', group="")
    job.run()
    job.nomad.request("POST", f"job/{job.name}/dispatch", {})
    assert job.start(1).env["DB_URL"] == "postgres://app:hunter2@db/app"
    for number in range(7):
        secret(f"value-{number}")
        job.run()
    assert job.stored() == ["hunter2", *(f"value-{number}" for number in range(1, 7))]


def test_a_periodic_job_gets_its_secret(job, secret):
    job.write(DB_URL, job='type = "batch"\nperiodic { crons = ["0 0 1 1 *"] }', group="")
    assert "next periodic launch" in job.plan(status=None).out
    job.run()
    job.nomad.request("POST", f"job/{job.name}/periodic/force", {})
    assert job.start(1).env["DB_URL"] == "postgres://app:hunter2@db/app"


def test_a_full_variable_is_refused_and_prune_makes_room(job, secret):
    job.write(DB_URL, job='type = "batch"\nparameterized {}', group="")
    for letter in "ab":
        secret(letter * 30000)
        job.run()
    secret("c" * 30000)
    assert "job prune -old-versions" in job.plan(status=255).err
    assert "job prune -old-versions" in job.run(status=1).err
    assert job.get()["Version"] == 1
    job.inlay("job", "prune", "-old-versions", job.name)
    job.run()
    assert [value[0] for value in job.stored()] == ["b", "c"]


def test_a_missing_item_fails_the_task_and_never_renders_empty(job, secret):
    job.write(file_template("a", "${local.password}"), job='type = "batch"\nparameterized {}', group=NO_SECOND_TRY)
    job.run()
    job.nomad.put_variable(job.path, {"replaced": "by hand"})
    child = job.nomad.request("POST", f"job/{job.name}/dispatch", {})["DispatchedJobID"]
    wait_until(lambda: "lacks the item" in repr(job.nomad.get(f"job/{child}/allocations")), "the task to fail")
    assert job.started() == []


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("meta { a = local.password }", "cannot protect"),
        ("\n\nkill_timout = 1", "web.nomad.hcl:17:"),
        ('template { data = "no destination" }', "Must specify a destination"),
    ],
)
def test_a_job_that_is_refused_leaves_nothing_behind(job, secret, task, message):
    job.write(f"{DB_URL}\n{task}")
    assert message in job.plan(status=255).err
    assert message in job.run(status=1).err
    assert job.stored() == []
    assert not job.exists()


def test_check_index_guards_the_job_and_its_secrets(job, secret):
    job.write(DB_URL, group="count = 0")
    job.run("-check-index", "0", "-detach")
    index = re.search(r"Job Modify Index: (\d+)", job.plan(status=0).out)[1]
    secret("changed-1")
    for stale in ["0", "1"]:
        assert "-check-index" in job.run("-check-index", stale, status=1).err
    assert job.stored() == ["hunter2"]
    job.run("-check-index", index, "-detach")
    job.write(group="count = 0")
    assert "-check-index" in job.run("-check-index", index, status=1).err


def test_nomads_flags_reach_nomad(job, secret, inlay):
    nomad = job.nomad
    for name in ["flag", "own"]:
        nomad.request("POST", f"namespace/{name}", {"Name": name})
    inlay.env |= {"NOMAD_ADDR": "", "NOMAD_TOKEN": ""}
    flags = ["-address", nomad.address, "-token", nomad.token, "-region=global", "-namespace", "flag", "-detach"]
    job.write(DB_URL, group="count = 0")
    text = job.file.read_text()
    result = inlay("job", "run", *flags, "-eval-priority", "77", "-ui", "-", stdin=text)
    assert f"/ui/jobs/{job.name}@flag" in result.out
    evaluation = re.search(r"Evaluation ID: (\S+)", result.out)[1]
    assert nomad.get(f"evaluation/{evaluation}?namespace=flag")["Priority"] == 77
    assert list(nomad.variable(job.path, "flag").values()) == ["hunter2"]

    inlay("job", "run", *flags, "-preserve-counts", "-", stdin=text.replace("count = 0", "count = 3"))
    assert job.get("?namespace=flag")["TaskGroups"][0]["Count"] == 0

    job.write(DB_URL, job='namespace = "own"')
    job.run(*flags)
    assert job.start(1).env["DB_URL"] == "postgres://app:hunter2@db/app"
    assert job.start(1).env["NOMAD_NAMESPACE"] == "own"


def test_the_tls_flags_are_obeyed(job, inlay):
    keys = Certificates(inlay.folder, names="DNS:server.test")
    job.write()
    with fake_server(upstream=job.nomad.address, certificates=keys) as proxy:
        job.plan("-address", proxy.address, status=255)
        job.plan("-address", proxy.address, "-ca-cert", keys.ca, status=255)
        job.plan("-address", proxy.address, "-ca-cert", keys.ca, "-tls-server-name", "server.test", status=1)
        job.plan("-address", proxy.address, "-tls-skip-verify", status=1)


def test_plan_exits_as_nomads_does(job):
    other_update = 'update { min_healthy_time = "20ms" }'
    for value, group in [(1, QUICK_UPDATE), (1, QUICK_UPDATE), (1, other_update), (2, other_update)]:
        job.write(f"env {{ A = {value} }}", group=group)
        theirs = job.nomad.cli("job", "plan", job.file, check=False)
        ours = job.plan(status=theirs.returncode)
        assert re.findall(r"Task Group: .*", ours.out) == re.findall(r"Task Group: .*", theirs.stdout.decode())
        job.run()


def test_output_prints_nomads_json_and_writes_nothing(job, secret):
    job.write(DB_URL)
    assert "hunter2" not in job.run("-output").out + job.run("-output", "-secrets", "inline").out
    assert job.stored() == []
    assert not job.exists()
    job.write("env { A = 1 }")
    job.file.write_text(job.file.read_text().split("\n", 2)[2])
    theirs = job.nomad.cli("job", "run", "-output", job.file, env={"NOMAD_CLI_SHOW_HINTS": "false"})
    assert job.run("-output").json == json.loads(theirs.stdout)


def test_jobs_in_json_run(job, inlay):
    job.write('env { A = "1" }')
    inlay("job", "run", "-json", "-", stdin=job.run("-output").stdout)
    assert job.start(1).env["A"] == "1"
    task = {"driver": "raw_exec", "config": {"command": "/bin/sh", "args": [str(job.script)]}, "env": {"A": "2"}}
    in_hcl_json = json.dumps({"job": {job.name: {"group": {"app": {"task": {"server": task}}}}}})
    assert 'Env[A]: "1" => "2"' in inlay("job", "plan", "-", stdin=in_hcl_json, status=1).out
    inlay("job", "run", "-detach", "-", stdin=in_hcl_json)
    assert job.start(2).env["A"] == "2"


def test_allocations_that_cannot_be_placed_are_explained(job):
    job.write("resources { memory = 9999999 }", job='type = "batch"', group="count = 2")
    for result in [job.plan(status=1), job.run(status=2)]:
        assert "failed to place 2 allocations" in result.out
        assert '"memory" is exhausted on 1 node' in result.out


def test_a_failed_deployment_prints_its_events_without_secrets_and_follows_the_rollback(job, secret):
    group = f'update {{\nmin_healthy_time = "10ms"\nauto_revert = true\n}}\n{NO_SECOND_TRY}'
    job.write(DB_URL, group=group)
    job.run()
    job.file.write_text(job.file.read_text().replace('"/bin/sh"', '"/no/${local.password}"'))
    result = job.run(*EXPOSED, status=1)
    assert re.search(r"Driver Failure .*/no/\(sensitive\)", result.out)
    assert "hunter2" not in result.out + result.err
    assert re.search(r"Deployment \w+ of version 2: Deployment completed successfully", result.out)
    assert job.start(2).env["DB_URL"] == "postgres://app:hunter2@db/app"


def test_a_plan_hides_secrets_that_were_pasted_into_the_running_job(job, secret):
    def write(password):
        task = f'env {{\nA = "{password}"\nLEVEL = "{len(password)}"\n}}\n' + file_template(
            "a", f"x\npassword={password}"
        )
        job.write(task, args=f'"-p{password}"', group="count = 0")

    write("pasted-long-ago")
    job.run("-detach")
    write("${local.password}")
    for flags in [[], ["-verbose"]]:
        plan = job.plan(*flags, *EXPOSED, status=0).out
        assert "pasted-long-ago" not in plan
        assert 'Env[LEVEL]: "15" => "17"' in plan
        assert "+ password=(sensitive)" in plan
        assert '"-p(sensitive)"' in plan


def test_a_plan_hides_what_gives_way_to_a_new_secret_and_shows_later_changes(job, secret):
    artifact = 'artifact { source = "http://127.0.0.1:1/?token=pasted-3" }'
    job.write(f'env {{ URL = "app:pasted-1@db" }}\n{artifact}', args='"--key=pasted-2"', group="count = 0")
    job.run("-detach")

    def write(version):
        env = f'env {{\nURL = "app@db{version}"\nPASSWORD = local.password\n}}'
        job.write(env, args=f'"--v{version}", local.password', group="count = 0")

    write(1)
    assert "pasted" not in job.plan(*EXPOSED).out
    job.run("-detach", *EXPOSED)
    write(2)
    plan = job.plan(*EXPOSED).out
    assert '"--v1" => "--v2"' in plan
    assert '"app@db1" => "app@db2"' in plan


def test_inline_secrets_reach_the_job_and_stay_out_of_our_output(job, secret):
    task = f"{DB_URL}\nmeta {{ token = local.password }}\n" + file_template("a", "a\npassword=${local.password}")
    job.write(task)
    results = [job.plan("-secrets=inline", "-verbose", status=1), job.run("-secrets=inline")]
    assert job.get()["TaskGroups"][0]["Tasks"][0]["Env"]["DB_URL"] == "postgres://app:hunter2@db/app"
    assert job.start(1).files["a"] == b"a\npassword=hunter2\n"
    assert job.stored() == []
    results.append(job.plan("-secrets=inline", "-verbose", status=0))
    secret("changed-1")
    results.append(job.plan("-secrets=inline", "-verbose", status=1))
    assert "changed-1" in job.plan("-secrets=inline", "-reveal", status=1).out
    assert all(
        "read-job" in result.err and "postgres://app:(sensitive)@db/app" in result.out for result in results[::3]
    )
    job.write()
    results.append(job.plan("-verbose", status=1))
    for result in results:
        assert not re.search("hunter2|changed-1", result.out + result.err)


def test_the_least_token_runs_a_job_and_a_lesser_one_is_told_what_it_lacks(job, secret):
    def token(variables):
        rules = f'namespace "default" {{\ncapabilities = ["submit-job", "read-job"]\n{variables}\n}}'
        return {"NOMAD_TOKEN": job.nomad.token_with(f"{job.name}-{len(variables)}", rules)}

    job.write(group="count = 0")
    assert job.run(env=token("")).err == ""
    job.write(DB_URL)
    assert "variables {" in job.run(env=token(""), status=1).err
    job.run(env=token(f'variables {{ path "{job.path}" {{ capabilities = ["read", "write"] }} }}'))
    assert job.start(1).env["DB_URL"] == "postgres://app:hunter2@db/app"


def test_run_refuses_mock(job, inlay):
    job.write()
    assert "refuses -mock" in job.run("-mock", inlay.write("mock.json", "{}"), status=1).err
    assert not job.exists()
