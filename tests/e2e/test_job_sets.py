"""`job plan`, `job run` and `job stale` work on a repository of jobs, and `job stop`, `revert` and `prune` clean up."""

import json
import re
import signal
import subprocess

import pytest

from support.fake_server import fake_server
from support.jobs import file_template
from support.programs import INLAY


def test_thirty_jobs_go_through_a_week(repository, inlay, nomad):
    names = [f"j{number:02}" for number in range(30)]
    sharing = names[::6]
    shared = repository.secret("shared", "monday")

    def write(name, **options):
        call = shared if name in sharing else repository.secret(name, f"own-{name}")
        repository.write(name, f'env {{ DB = "db://app:${{{call}}}@db" }}', count=1, **options)

    def all_but(usual, result, chosen):
        return {name: result if name in chosen else usual for name in names}

    for name in names:
        write(name)
    repository.write("typo", f"env {{ DB = {repository.secret('absent')} }}")
    assert "jobs/typo.nomad.hcl" in inlay("job", "check", "-json-output", "jobs", status=1).out
    (inlay.folder / "jobs/typo.nomad.hcl").unlink()
    inlay("job", "check", "-strict", "jobs")
    assert repository.results("plan", status=1) == dict.fromkeys(names, "new")
    assert repository.results("run", "-parallel", "10") == dict.fromkeys(names, "deployed")
    assert repository.results("run") == dict.fromkeys(names, "unchanged")
    assert repository.results("stale") == dict.fromkeys(names, "fresh")

    repository.secret("shared", "tuesday")
    stale = repository.report("stale", status=2)
    assert [name for name, job in stale.items() if job["result"] == "stale"] == sharing
    assert all(repository.id("shared") in stale[name]["references"][0] for name in sharing)
    assert repository.results("run", "-stale", "-parallel", "5") == all_but("skipped", "deployed", sharing)
    assert repository.results("stale") == dict.fromkeys(names, "fresh")
    assert repository.stored("j00") == ["monday", "tuesday"]
    assert nomad.get(f"job/{repository.id('j01')}")["Version"] == 0

    write("j00", command="/no/such/program")
    assert repository.results("run", status=1) == all_but("unchanged", "failed", ["j00"])
    again = repository.report("run", status=1)["j00"]
    assert (again["result"], again["registered"]) == ("failed", False)

    reverted = inlay("job", "revert", repository.id("j00"), "0").out
    assert re.search(r"go back to their values in version 0:\n.*\n +app/server +DB\n", reverted)
    assert "Deployment completed successfully" in reverted
    assert repository.results("stale", status=2) == all_but("fresh", "stale", ["j00"])

    assert "Removed 2 items" in inlay("job", "stop", "-purge", "jobs/j00.nomad.hcl").out
    assert repository.stored("j00") == [] and repository.registered() == set(names[1:])
    assert repository.results("stale") == all_but("fresh", "not running", ["j00"])


def test_a_folder_gives_its_jobs_and_skips_other_files(repository, inlay):
    repository.write("a").rename(inlay.write("jobs/below/a.NOMAD", ""))
    as_json = inlay("job", "run", "-output", repository.write("b")).out
    (inlay.folder / "jobs/b.nomad.hcl").unlink()
    inlay.write("jobs/b.json", as_json)
    inlay.write("jobs/vars.hcl", 'job = "x"')
    inlay.write("jobs/vars.json", '{"job": {"name": "x"}, "id": "y"}')
    inlay.write("jobs/list.json", "[1]")
    inlay.write("jobs/agent.hcl", 'client { options { "driver.allowlist" = "exec" } }')
    inlay.write("jobs/.git/broken.json", "{")
    (inlay.folder / "jobs/loop").symlink_to(".")
    assert repository.results("plan", "jobs/b.json") == {"b": "new", "below/a": "new"}


def test_a_broken_file_hides_no_result_and_stops_a_run_before_it_starts(repository, inlay):
    repository.write("a")
    inlay.write("jobs/b.hcl", 'job "b" {')
    repository.write("c", f"env {{ A = {repository.secret('absent')} }}")
    repository.write("d", "no_such_field = 1")
    broken = dict.fromkeys("bcd", "error")
    assert repository.results("plan", status=255) == {"a": "new"} | broken
    assert repository.results("plan", "-detailed-exitcode", status=1) == {"a": "new"} | broken
    assert repository.results("run", status=1) == {"a": "not registered"} | broken
    assert repository.registered() == set()
    assert repository.report("plan", status=255)["d"]["findings"][0]["file"] == "jobs/d.nomad.hcl"


def test_each_secret_is_read_once_and_a_flag_goes_to_the_jobs_that_declare_it(repository, inlay, vault):
    call = repository.secret("shared", "one")
    for name in "abc":
        repository.write(name, f"env {{ A = {call} }}")
    repository.write("d", "env { A = var.key }", top='variable "key" {}')
    with fake_server(upstream=vault.address) as proxy:
        inlay.env["VAULT_ADDR"] = proxy.address
        repository.results("run", "-detach", "-var", "key=two", "-sensitive-var", "key")
    assert proxy.count(repository.id("shared")) == 1
    assert [repository.stored(name) for name in "abcd"] == [["one"], ["one"], ["one"], ["two"]]
    assert inlay("job", "plan", "-var", "key=1", "-var", "kee=1", "jobs", status=255).err.count("not declared") == 1


def test_each_registered_job_gets_a_credential_of_its_own(repository, inlay, nomad, role, postgres):
    for name in "ab":
        repository.write(name, f'env {{ A = vault_issue("database/creds/{role}").username }}')
    assert "nothing was issued" in inlay("job", "run", "jobs", status=1).err
    broken = inlay.write("jobs/c.hcl", "job {")
    inlay("job", "run", "-allow-expiring", "jobs", status=1)
    broken.unlink()
    inlay("job", "run", "-allow-expiring", "-stale", "jobs")
    assert not postgres.users(role)

    def refuse_b(request):
        is_b = request.path.startswith("/v1/jobs?") and repository.id("b").encode() in request.body
        return (400, b"no") if is_b else None

    with fake_server(refuse_b, nomad.address) as proxy:
        results = repository.results("run", "-allow-expiring", "-detach", "-address", proxy.address, status=1)
    assert results == {"a": "registered", "b": "error"}
    assert list(postgres.users(role)) == repository.stored("a")
    repository.results("run", "-allow-expiring", "-detach", "-parallel", "2")
    assert sorted(postgres.users(role)) == sorted(repository.stored("a") + repository.stored("b"))


def test_an_interrupted_run_names_what_it_registered_and_the_next_finishes(repository, inlay, nomad):
    gate = f"nomad/jobs/{repository.id('a')}"
    repository.write("a", file_template("a", f'{{{{ with nomadVar "{gate}" }}}}{{{{ .a }}}}{{{{ end }}}}'), count=1)
    repository.write("b")
    options = {"cwd": inlay.folder, "env": inlay.environment(), "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([INLAY, "job", "run", "jobs"], stderr=subprocess.PIPE, **options) as run:
        next(line for line in run.stdout if "Deployment" in line)
        run.send_signal(signal.SIGTERM)
        out, err = run.communicate()
    assert run.returncode == 128 + signal.SIGTERM
    assert f"it registered {repository.id('a')}\n" in err and re.search("jobs/b.nomad.hcl +not registered", out)
    assert repository.registered() == {"a"}

    nomad.put_variable(gate, {"a": "open"})
    report = repository.report("run")
    assert (report["a"]["registered"], report["b"]["registered"]) == (False, True)
    assert nomad.get(f"job/{repository.id('a')}/deployment")["Status"] == "successful"


def test_detailed_statuses_count_a_change_in_place(repository, inlay):
    file = repository.write("a")
    inlay("job", "run", "-detach", file)
    inlay("job", "plan", "-detailed-exitcode", file)
    file.write_text(file.read_text().replace("10ms", "20ms"))
    inlay("job", "plan", file)
    inlay("job", "plan", "-detailed-exitcode", file, status=2)
    inlay("job", "plan", "-detailed-exitcode", "jobs", status=2)
    inlay("job", "plan", "-detailed-exitcode", "absent.hcl", status=1)


def test_a_change_that_nomads_diff_leaves_out_is_not_skipped(repository, inlay, nomad):
    file = repository.write("a", "env {\n B = 1\n A = 2\n }")
    nomad.cli("job", "run", "-detach", file)
    assert repository.results("plan") == {"a": "unchanged"}
    file.write_text(file.read_text().replace('group "app"', 'spread { attribute = "${node.class}" }\n group "app"'))
    assert "Nomad's diff leaves out" in repository.report("plan")["a"]["diff"]
    assert repository.report("run", "-detach")["a"]["registered"]
    assert repository.results("plan") == {"a": "unchanged"}


@pytest.mark.parametrize("form", ["json", "inline", "variables"])
def test_such_a_change_is_found_where_nomad_has_no_source_to_compare(repository, inlay, nomad, form):
    flags = {"json": [], "inline": ["-secrets", "inline"], "variables": ["-var", "a=1"]}[form]
    value = repository.secret("a", "value") if form == "inline" else "var.a"

    def write(in_job="", in_group=""):
        file = repository.write("a", f"env {{ A = {value} }}", top='variable "a" { default = 1 }')
        file.write_text(file.read_text().replace('group "app" {', f'{in_job}\n group "app" {{\n{in_group}'))
        if form == "json":
            inlay.write("jobs/a.json", inlay("job", "run", "-output", file).out)
            file.unlink()
        return file

    spread = 'spread {\n attribute = "${node.class}"\n target "a" { percent = 10 }\n }'
    inherited = 'update { stagger = "5s" }\n migrate { max_parallel = 2 }'
    for before, after in [((), (spread,)), (("", spread), ()), ((inherited,), (inherited.replace("5s", "6s"),))]:
        file = write(*before)
        if form == "variables":
            nomad.cli("job", "run", "-detach", *flags, file)
        else:
            repository.results("run", "-detach", *flags)
        assert repository.results("plan", *flags) == {"a": "unchanged"}
        write(*after)
        assert repository.report("run", "-detach", *flags)["a"]["registered"]


def test_stale_does_not_call_a_job_fresh_whose_secrets_it_could_not_compare(repository):
    file = repository.write("web", f"env {{ A = {repository.secret('a', 'old')} }}", count=1)
    repository.results("run")
    repository.secret("a", "new")
    file.write_text(file.read_text().replace('task "server"', 'task "renamed"'))
    assert repository.results("stale") == {"web": "unchecked"}
    assert repository.report("run", "-stale")["web"]["detail"].startswith("unchecked")
    repository.write("web", count=1)
    assert repository.results("stale") == {"web": "unchecked"}


def test_stale_does_not_blame_the_first_secret_of_a_computed_value_alone(repository):
    a, b = repository.secret("a", "stays"), repository.secret("b", "old")
    repository.write("computed", f'env {{ A = sha256("${{{a}}}${{{b}}}") }}', count=1)
    repository.write("joined", f'env {{ A = "${{{a}}}${{{b}}}" }}', count=1)
    repository.results("run", "-parallel", "2")
    repository.secret("b", "new")
    report = repository.report("stale", status=2)
    assert report["computed"]["detail"].endswith("or what a function combines with that")
    assert [report["joined"]["detail"]] == report["joined"]["references"] and b in report["joined"]["detail"]


def test_a_job_that_may_not_change_its_kind_keeps_no_credential(repository, inlay, role, postgres):
    repository.write("a")
    repository.results("run", "-detach")
    file = repository.write("a", f'env = vault_issue("database/creds/{role}")')
    text = file.read_text().replace('group "app"', 'type = "batch"\n group "app"')
    file.write_text(re.sub(r"update \{.*\}", "", text))
    refused = inlay("job", "run", "-allow-expiring", "jobs", status=1).err
    assert "cannot update job from type" in refused and "all the same" not in refused
    assert not postgres.users(role) and repository.stored("a") == []


def test_no_read_takes_the_names_of_a_whole_env_from_the_running_job(repository, inlay, vault):
    vault.put(f"secret/{repository.id('web')}", {"A": "one", "B": "two", "C": "two", "EMPTY": "", "PORT": 5})
    file = repository.write("web", f'env = vault("secret/{repository.id("web")}")')
    assert "NAMES_NOT_READ" in repository.report("plan", "-no-read")["web"]["diff"]
    repository.results("run", "-detach")
    inlay.env["VAULT_TOKEN"] = "wrong"
    job = repository.report("plan", "-no-read")["web"]
    assert (job["diff"], job["not_compared"]) == (None, [f'vault("secret/{repository.id("web")}")'])
    file.write_text(file.read_text().replace("3600", "60"))
    assert repository.results("plan", "-no-read") == {"web": "changed"}


def test_no_read_reads_only_the_public_keys_of_a_tree(repository, inlay, consul):
    tree = repository.id("tree")
    consul.put(f"{tree}/LEVEL", "info")
    consul.put(f"{tree}/DB_PASSWORD", "hunter22")
    inlay.env |= consul.env
    repository.write("web", f'env = consul_tree("{tree}")')
    repository.results("run", "-detach")
    with fake_server(upstream="http://" + consul.env["CONSUL_HTTP_ADDR"].removeprefix("http://")) as proxy:
        inlay.env["CONSUL_HTTP_ADDR"] = proxy.address
        job = repository.report("plan", "-no-read")["web"]
        assert (job["diff"], job["not_compared"]) == (None, [f'consul_key("{tree}/DB_PASSWORD")'])
        consul.put(f"{tree}/LEVEL", "debug")
        assert '"info" => "debug"' in inlay("job", "plan", "-no-read", "jobs/web.nomad.hcl").out
    assert proxy.count("recurse") == proxy.count("DB_PASSWORD") == 0


def test_stale_tells_which_secret_differs_though_values_trade_places(repository):
    a, b, c = (repository.secret(name, name * 8) for name in "abc")
    task = f"env {{\n A = {a}\n B = {b}\n }}\n" + file_template("c", f"c=${{{c}}}")
    repository.write("web", count=1)
    repository.results("run")
    repository.write("web", task, count=1)
    assert repository.results("stale") == {"web": "unchecked"}
    repository.results("run")
    repository.write("web", task + file_template("new", f"${{{repository.secret('new', 'added')}}}"), count=1)
    assert repository.results("stale") == {"web": "fresh"}
    repository.secret("a", "b" * 8)
    repository.secret("b", "a" * 8)
    references = repository.report("stale", status=2)["web"]["references"]
    assert [re.search(r'-(\w)"', reference)[1] for reference in references] == ["a", "b"]


@pytest.mark.parametrize("watching", ["", file_template("w", '{{ key "a" }}')], ids=["once", "relayed"])
def test_no_read_plans_with_no_right_to_a_secret(repository, inlay, nomad, watching):
    a, b = repository.secret("a", "same"), repository.secret("b", "same")
    task = (
        f'env {{\n A = "u:${{{a}}}@h"\n B = upper({b})\n C = {b}\n }}\n' + file_template("c", f"c=${{{a}}}") + watching
    )
    repository.write("web", task)
    repository.results("run", "-detach")
    rules = 'namespace "default" { capabilities = ["read-job", "submit-job"] }'
    inlay.env |= {"NOMAD_TOKEN": nomad.token_with("planner", rules), "VAULT_TOKEN": "wrong"}
    job = repository.report("plan", "-no-read", "-detailed-exitcode")["web"]
    assert job["not_compared"] == [f'vault("secret/{repository.id(name)}")' for name in "ab"]

    repository.write("web", task.replace("@h", "@other"))
    plan = inlay("job", "plan", "-no-read", "-detailed-exitcode", "jobs/web.nomad.hcl", status=2).out
    assert '+ A = "u:(sensitive)@other"' in plan and "new value" not in plan and "Not compared" in plan


def test_markdown_keeps_the_text_of_a_job_inside_code(repository, inlay):
    file = repository.write("a")
    inlay("job", "run", "-detach", file)
    repository.write("a", file_template("a", "````\n@everyone <b>")).rename(inlay.folder / "jobs/`a|[x](y).hcl")
    comment = inlay("job", "plan", "-markdown", "-force-color", "jobs").out
    assert "| `` jobs/`a\\|[x](y).hcl `` | changed |" in comment and "\x1b" not in comment
    _, inside, after = re.split(r"(?m)^`````(?:text)?$", comment)
    assert "@everyone <b>" in inside and not after.strip()


def test_a_terminal_shows_progress(repository, inlay):
    for name in "ab":
        repository.write(name)
    command = ["script", "--quiet", "--return", "--command", f"{INLAY} job plan jobs", "/dev/null"]
    options = {"cwd": inlay.folder, "env": inlay.environment({"TERM": "xterm"}), "stdin": subprocess.DEVNULL}
    assert b"Planning 1 of 2 jobs" in subprocess.run(command, capture_output=True, check=True, **options).stdout
    assert "Planning" not in inlay("job", "plan", "jobs").err


def test_revert_refuses_a_version_whose_secrets_are_gone(repository, inlay, nomad):
    repository.write("a", f"env {{ A = {repository.secret('a')} }}")
    for value in ("one", "two", "three"):
        repository.secret("a", value)
        repository.results("run")
    nomad.request("PUT", f"job/{repository.id('a')}/versions/good/tag", {"Version": 1})
    assert "to version 1" in inlay("job", "revert", "jobs/a.nomad.hcl", "good").out
    inlay("job", "prune", "-old-versions", repository.id("a"))
    assert "lacks those for A of app/server" in inlay("job", "revert", repository.id("a"), "0", status=1).err
    assert nomad.get(f"job/{repository.id('a')}")["Version"] == 3


def test_blocks_choose_namespaces_and_prune_takes_them_all(repository, inlay, nomad):
    space = repository.prefix
    nomad.request("POST", f"namespace/{space}", {"Name": space})
    for name in "abc":
        repository.write(name, f"env {{ A = {repository.secret(name, name)} }}")
    inlay.write("inlay.hcl", f'jobs "jobs/b.*" {{ namespace = "{space}" }}')
    assert repository.report("plan", "-namespace", "default")["b"]["namespace"] == "default"
    assert [job["namespace"] for job in repository.report("run", "-detach").values()] == ["default", space, "default"]

    inlay("job", "stop", "jobs/c.nomad.hcl")
    assert repository.results("plan")["c"] == "changed"
    for name, namespace in (("a", "default"), ("b", space)):
        nomad.request("DELETE", f"job/{repository.id(name)}?purge=true&namespace={namespace}")
    inlay("job", "prune", "-all")
    assert (repository.stored("a"), repository.stored("b", space)) == ([], ["b"])
    assert f"in the namespace {space}" in inlay("job", "prune", "-all", "-namespace", "*").out
    assert (repository.stored("b", space), repository.stored("c")) == ([], ["c"])


def test_a_job_reads_only_the_environment_that_is_allowed(repository, inlay):
    repository.write("a", 'env {\n A = env("ONE")\n B = try(env("TWO"), "none")\n }')
    inlay.env |= {"ONE": "first", "TWO": "second"}
    assert "may not read" in inlay("job", "run", "-allow-env", "ONE", "jobs", status=1).err
    inlay.write("inlay.hcl", 'allow_env = ["TWO"]')
    inlay("job", "run", "-detach", "-allow-env", "ONE", "jobs")
    assert repository.stored("a") == ["first", "second"]
    assert json.loads(inlay("eval", "-json", '[env("HOME"), try(env("NONE"), 1)]').out) == ["(sensitive)", 1]
