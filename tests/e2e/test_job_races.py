"""Runs that overlap or are killed, at each of their requests to a real Nomad."""

import itertools
import re
import subprocess

import pytest

from support.fake_server import HANG_UP, fake_server
from support.programs import INLAY, wait_until

VARIABLE = 'variable "password" {\ntype = string\nsensitive = true\n}'
TASK = "env { PASSWORD = var.password }"
KEPT_VERSIONS = 6


@pytest.fixture
def idle(job):
    """A job that starts nothing, with a full history, so that each new version drops an old one."""
    job.write(TASK, top=VARIABLE, job='type = "batch"\nparameterized {}', group="")
    for number in range(KEPT_VERSIONS):
        run(job, f"old-{number}")
    return job


def run(job, password, **options):
    return job.run("-detach", "-var", f"password={password}", **options)


def values_by_version(job):
    """Newest first. An item that is named and not stored is a KeyError."""
    items = job.nomad.variable(job.path)
    return [items[re.search(r"inlay1_\w+", repr(version))[0]] for version in job.get("/versions")["Versions"]]


def interrupted(job, step, command, interruption):
    """Runs inlay, and calls `interruption` just before its request number `step`. Gives its status, or None if it
    made fewer requests."""
    process = None

    def answer(request):
        return interruption(process) if len(proxy.requests) == step else None

    with fake_server(answer, job.nomad.address) as proxy:
        env = job.inlay.environment({"NOMAD_ADDR": proxy.address})
        process = subprocess.Popen([INLAY, "job", *command], env=env, stdout=subprocess.DEVNULL)
        status = process.wait(120)
        return status if len(proxy.requests) >= step else None


def run_command(job, password):
    return ["run", "-detach", "-var", f"password={password}", job.file]


def test_a_run_killed_at_any_point_leaves_the_job_whole_and_the_next_run_correct(idle):
    def kill(process):
        process.kill()
        return HANG_UP

    for step in itertools.count(1):
        if interrupted(idle, step, run_command(idle, f"killed-{step}"), kill) is None:
            break
        assert len(values_by_version(idle)) == KEPT_VERSIONS
        password = f"killed-{step}" if step % 2 else f"next-{step}"
        run(idle, password)
        assert values_by_version(idle)[0] == password
        assert idle.stored() == sorted(set(values_by_version(idle)))
    assert step > 8


@pytest.mark.parametrize("first", ["new", "same", "oldest"])
def test_a_whole_run_may_come_between_any_two_requests_of_another(idle, first):
    for step in itertools.count(1):
        other = f"other-{step}"
        # The oldest version's item is the one that the other run removes.
        password = {"new": f"first-{step}", "same": other, "oldest": values_by_version(idle)[-1]}[first]
        status = interrupted(idle, step, run_command(idle, password), lambda _, other=other: run(idle, other) and None)
        if status is None:
            break
        assert status == 0
        assert set(values_by_version(idle)[:2]) >= {password, other}
        assert idle.stored() == sorted(set(values_by_version(idle)))
    assert step > 7


def test_a_prune_may_come_between_any_two_requests_of_a_run(idle):
    for step in itertools.count(1):
        command = run_command(idle, f"new-{step}")
        status = interrupted(idle, step, command, lambda _: idle.inlay("job", "prune", idle.name) and None)
        if status is None:
            break
        assert (status, values_by_version(idle)[0]) == (0, f"new-{step}")
    assert step > 8


def test_a_run_may_come_between_any_two_requests_of_a_prune(idle):
    for step in itertools.count(1):
        # What a killed run left, which the next run takes up while prune is removing it.
        left = {f"inlay1_{idle.get()['JobModifyIndex']}_{step:012}": f"left-{step}"}
        idle.nomad.put_variable(idle.path, idle.nomad.variable(idle.path) | left)
        status = interrupted(idle, step, ["prune", idle.name], lambda _, step=step: run(idle, f"left-{step}") and None)
        if status is None:
            break
        assert (status, values_by_version(idle)[0]) == (0, f"left-{step}")
    assert step > 5


def test_many_runs_at_once_all_succeed(job):
    job.write(TASK, top=VARIABLE)
    runs = [
        subprocess.Popen(
            [INLAY, "job", *run_command(job, f"p{n}")], env=job.inlay.environment(), stdout=subprocess.DEVNULL
        )
        for n in range(5)
    ]
    assert [process.wait(120) for process in runs] == [0] * 5
    assert sorted(values_by_version(job)) == [f"p{n}" for n in range(5)]
    run(job, "last")
    wait_until(lambda: job.started() and job.start(len(job.started())).env["PASSWORD"] == "last", "the last value")


def test_a_registration_whose_answer_is_lost_keeps_its_items(idle):
    def answer(request):
        return proxy.forward(request) and HANG_UP if request.path.startswith("/v1/jobs?") and request.body else None

    with fake_server(answer, idle.nomad.address) as proxy:
        run(idle, "unanswered", env={"NOMAD_ADDR": proxy.address}, status=1)
    assert values_by_version(idle)[0] == "unanswered"
