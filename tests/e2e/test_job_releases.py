"""The main promises of `job run` on older releases of Nomad, and the relay of items on the newest."""

import base64
import contextlib
from pathlib import Path

import pytest

from support.jobs import EXPOSED, QUICK_UPDATE, file_template
from support.nomad import nomad_agent
from support.programs import program, wait_until

AWKWARD = "a#b \"c\" 'd' ${x} {{ y }}\\\nline=2 é"
TOP = 'variable "password" {\ntype = string\nsensitive = true\n}'
ENV = "env { PASSWORD = var.password }\n"
WATCHER = file_template("colour", '{{ keyOrDefault "releases/colour" "none" }}')
WATCHES = "Nomad kills it if the servers stay away"
RELEASES = ["nomad-1.7.7", "nomad-1.9.7", "nomad"]
newest_only = pytest.mark.parametrize("release", ["nomad"])


@pytest.fixture(scope="module")
def agents(consul):
    """Each starts when it is first asked for."""
    started = {}
    with contextlib.ExitStack() as stack:

        def agent(release):
            if release not in started:
                started[release] = stack.enter_context(nomad_agent(consul=consul.host_port, release=release))
            return started[release]

        yield agent


@pytest.fixture
def nomad(agents, release):
    return agents(release)


def run(job, password, *flags, **options):
    return job.run("-var", f"password={password}", *flags, **options)


def plan(job, password, *flags, status=1, **options):
    return job.plan("-var", f"password={password}", *flags, status=status, **options)


@pytest.mark.parametrize("release", RELEASES)
def test_a_secret_is_planned_deployed_changed_reverted_and_pruned(job):
    files = file_template("file", '${var.password}|{{ env "PASSWORD" }}') + file_template(
        "e", "OWN=${var.password}", "env = true"
    )
    job.write(ENV + files, args='"-p${var.password}"', top=TOP)
    policy = job.inlay("refs", "-policy", "nomad", "-var", "password=", job.file).out
    job.inlay.env["NOMAD_TOKEN"] = job.nomad.token_with(job.name, policy)
    job.inlay("refs", "-check", "-var", "password=", job.file)

    assert 'PASSWORD = "(sensitive)"' in plan(job, AWKWARD, *EXPOSED).out
    assert run(job, AWKWARD, *EXPOSED).err == ""
    start = job.start(1)
    assert [start.env["PASSWORD"], start.env["OWN"], start.args[0][2:]] == [AWKWARD] * 3
    assert start.files["file"].decode() == f"{AWKWARD}|{AWKWARD}\n"
    assert "line=2" not in job.all_that_nomad_shows()
    # A token that may ask for Nomad's version makes the same job as one that may not.
    plan(job, AWKWARD, *EXPOSED, status=0, env=job.nomad.env)

    assert "(new value)" in plan(job, "second", *EXPOSED).out
    run(job, "second", *EXPOSED)
    assert job.start(2).env["PASSWORD"] == "second"
    job.nomad.cli("job", "revert", job.name, "0")
    assert job.start(3).env["PASSWORD"] == AWKWARD
    job.purge()
    assert "Removed 2 items" in job.inlay("job", "prune", job.name).out


@pytest.mark.parametrize("release", RELEASES)
def test_output_is_what_the_nomad_program_on_path_can_parse(job):
    job.write(ENV + WATCHER, top=TOP)
    nowhere = {"PATH": Path(program(job.nomad.release)).parent, "NOMAD_ADDR": "unix://no.sock"}
    assert run(job, "hunter2", "-output", env=nowhere).json["Job"]["ID"] == job.name


@pytest.mark.parametrize(("release", "says"), zip(RELEASES, [False, True, False], strict=True))
def test_beside_a_watching_template_the_plan_says_where_an_outage_can_kill_the_task(job, says):
    job.write(ENV + WATCHER, top=TOP)
    assert (WATCHES in plan(job, AWKWARD).out) == says
    assert (WATCHES in run(job, AWKWARD).out) == says
    assert job.start(1).env["PASSWORD"] == AWKWARD


@newest_only
def test_relayed_items_are_in_base64_and_the_plan_shows_only_the_secret(job):
    job.write(ENV + WATCHER, top=TOP)
    run(job, AWKWARD)
    ((name, value),) = job.nomad.variable(job.path).items()
    assert (name[:7], base64.b64decode(value).decode()) == ("inlay2_", AWKWARD)
    plan(job, AWKWARD, status=0)
    shown = plan(job, "second", "-verbose").out
    assert 'PASSWORD = "(sensitive)" (new value)' in shown
    assert "inlay_items" not in shown and "INLAY_ITEM" not in shown


@newest_only
def test_a_plain_item_with_a_quote_holds_the_relay_back_until_it_is_pruned(job):
    job.write(ENV, top=TOP)
    run(job, AWKWARD)
    job.write(ENV + WATCHER, top=TOP)
    assert WATCHES in plan(job, AWKWARD).out
    assert "job prune -old-versions" in run(job, AWKWARD).out
    assert job.start(2).env["PASSWORD"] == AWKWARD

    wait_until(lambda: "Removed" in job.inlay("job", "prune", "-old-versions", job.name).out, "the old item to go")
    assert WATCHES not in run(job, AWKWARD).out
    assert job.start(3).env["PASSWORD"] == AWKWARD
    assert job.get()["TaskGroups"][0]["Tasks"][0]["Secrets"]


@newest_only
def test_a_task_that_relays_does_not_change_the_items_of_its_neighbour(job):
    neighbour = f'task "other" {{\ndriver = "raw_exec"\nconfig {{ command = "/bin/true" }}\n{ENV}}}'
    job.write(ENV + WATCHER, top=TOP, group=f"count = 0\n{neighbour}")
    for _ in range(2):
        run(job, "first", "-detach")
    assert job.get()["Version"] == 0
    assert list(job.nomad.variable(f"nomad/jobs/{job.name}/app/other").values()) == ["first"]


@newest_only
def test_a_version_that_relays_can_be_reverted_to_after_one_that_does_not(job):
    job.write(ENV + WATCHER, top=TOP)
    run(job, "first")
    job.write(ENV, top=TOP)
    run(job, AWKWARD)
    assert job.start(2).env["PASSWORD"] == AWKWARD
    job.nomad.cli("job", "revert", job.name, "0")
    assert job.start(3).env["PASSWORD"] == "first"


@newest_only
@pytest.mark.parametrize(("items", "password"), [({"api-key": "a"}, "short"), ({}, "x" * 60000)], ids=["own", "large"])
def test_what_a_secret_block_cannot_read_is_deployed_without_one(job, items, password):
    if items:
        job.nomad.put_variable(job.path, items)
    job.write(ENV + WATCHER, top=TOP)
    assert WATCHES in run(job, password).out
    assert job.start(1).env["PASSWORD"] == password


@newest_only
@pytest.mark.parametrize("level", ["job", "group", "task"])
def test_the_relay_works_beside_the_jobs_own_secret_blocks(job, level):
    job.nomad.put_variable(f"nomad/jobs/{job.name}", {"k": "theirs"})
    parts = {
        "job": "",
        "group": QUICK_UPDATE,
        "task": 'env {\nPASSWORD = var.password\nOWN = "${secret.s.k}"\n}\n' + WATCHER,
    }
    parts[level] += f'\nsecret "s" {{\nprovider = "nomad"\npath = "nomad/jobs/{job.name}"\n}}'
    job.write(top=TOP, **parts)
    run(job, AWKWARD)
    assert (job.start(1).env["PASSWORD"], job.start(1).env["OWN"]) == (AWKWARD, "theirs")


@newest_only
def test_the_plan_says_that_render_templates_needs_the_servers(job):
    job.write(file_template("a", "${var.password}"), top=TOP, group="restart { render_templates = true }")
    assert "cannot restart while the servers are away" in plan(job, "hunter2").out
