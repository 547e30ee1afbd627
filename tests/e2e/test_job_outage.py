"""A task with stored secrets outlives its Nomad servers, as the same task with plain values does."""

import os
import signal

import pytest

from support.cli import Inlay
from support.jobs import NO_SECOND_TRY, QUICK_UPDATE, Job, file_template
from support.nomad import WORKLOAD_IDENTITY, nomad_pair, trusted_by
from support.programs import wait_until

PASSWORD = "a\"b'c #d\ne"
TOP = 'variable "password" {\ntype = string\nsensitive = true\n}'
ENV = 'env {\nPASSWORD = "<${var.password}>"\nEMPTY = sensitive("")\n}\n'
QUICK_RESTART = 'restart {\nattempts = 9\ndelay = "100ms"\nrender_templates = %s\n}\n' + QUICK_UPDATE
FEW_RETRIES = "client {\ntemplate {\nnomad_retry { attempts = 2 }\n}\n}\n"
CONSUL = '{{ key "outage/colour" }}'
AT_ONCE = 'splay = "0s"'
IN_FILE = file_template("password", "${var.password}")

WATCHING_NOTHING = {
    "no other template": ENV,
    "a static template": ENV + file_template("static", "text"),
    "an env template": ENV + file_template("own.env", "OWN=${var.password}", "env = true"),
    "a file alone": IN_FILE,
}
WATCHING = {
    "Consul beside a file": IN_FILE + file_template("colour", CONSUL, AT_ONCE),
    "Consul beside env": ENV + IN_FILE + file_template("colour", CONSUL, AT_ONCE),
    "Consul in the same file": file_template("colour", CONSUL + '{{ if eq "${var.password}" "" }}!{{ end }}', AT_ONCE),
    "Consul in env": ENV
    + file_template("own.env", f"OWN=${{var.password}}\nCOLOUR={CONSUL}", f"env = true\n{AT_ONCE}"),
    "Vault beside env": ENV
    + "vault {}\n"
    + file_template("a", '{{ with secret "secret/outage" }}{{ .Data.data.a }}{{ end }}'),
}


def deploy(tmp_path, nomad, name, task, group=QUICK_RESTART % "false"):
    (tmp_path / name.replace(" ", "-")).mkdir()
    job = Job(Inlay(tmp_path / name.replace(" ", "-")), nomad)
    job.write(task, top=TOP, group=group)
    assert "nomad_retry" not in job.run("-detach", "-var", f"password={PASSWORD}").out
    return job


def check_last_start(job):
    start = job.start(len(job.started()))
    task = job.file.read_text()
    assert start.is_running(), task
    assert "PASSWORD =" not in task or (start.env["PASSWORD"], start.env["EMPTY"]) == (f"<{PASSWORD}>", ""), task
    assert "OWN=" not in task or start.env["OWN"] == PASSWORD, task
    assert "secrets/password" not in task or start.files["password"].decode() == PASSWORD + "\n", task
    assert "secrets/colour" not in task or b"!" not in start.files["colour"], task
    assert not any(value for name, value in start.env.items() if name.startswith("INLAY_")), task
    return start


def restart_each(jobs):
    counts = [len(job.started()) for job in jobs]
    for job in jobs:
        os.kill(check_last_start(job).pid, signal.SIGTERM)
    for job, count in zip(jobs, counts, strict=True):
        job.start(count + 1)
        check_last_start(job)


def outlive_the_server(tmp_path, nomad, server, jobs, during=lambda: None):
    """A task that watches a Nomad Variable by itself shows when the client has given up."""
    nomad.put_variable("nomad/jobs", {"a": "b"})
    watcher = deploy(tmp_path, nomad, "watcher", file_template("a", '{{ nomadVar "nomad/jobs" }}'), NO_SECOND_TRY)
    for job in [*jobs, watcher]:
        job.start(1)
    server.stop()
    try:
        wait_until(lambda: not watcher.start(1).is_running(), "the client to give up on its server", timeout=180)
        for job in jobs:
            assert len(job.started()) == 1
        restart_each(jobs)
        during()
        restart_each(jobs)
    finally:
        server.start()
        wait_until(lambda: nomad.variable("nomad/jobs"), "the server")


def test_tasks_outlive_an_outage_restart_during_it_and_restart_after_their_agent(tmp_path, consul, vault):
    consul.put("outage/colour", "red")
    vault.put("secret/outage", {"a": "b"})
    config = FEW_RETRIES + WORKLOAD_IDENTITY.format(address=vault.address)
    policy = 'path "secret/data/outage" { capabilities = ["read"] }'
    with nomad_pair(config, consul.host_port) as (nomad, server, client), trusted_by(vault, nomad, policy):
        jobs = {name: deploy(tmp_path, nomad, name, task) for name, task in (WATCHING_NOTHING | WATCHING).items()}
        jobs["renders again"] = deploy(tmp_path, nomad, "renders again", ENV, QUICK_RESTART % "true")

        def change_consul():
            counts = {name: len(job.started()) for name, job in jobs.items() if name.startswith("Consul")}
            consul.put("outage/colour", "blue")
            for name, count in counts.items():
                start = jobs[name].start(count + 1)
                assert start.env.get("COLOUR") == "blue" or start.files["colour"] == b"blue\n"

        outlive_the_server(tmp_path, nomad, server, list(jobs.values()), change_consul)

        log = client.folder / "agent.log"
        registrations = log.read_text().count("node registration complete")
        client.start()
        wait_until(lambda: log.read_text().count("node registration complete") > registrations, "the client")
        restart_each(list(jobs.values()))


@pytest.mark.parametrize("release", ["nomad-1.7.7", "nomad-1.9.7"])
def test_on_a_nomad_without_once_tasks_that_watch_nothing_outlive_an_outage(tmp_path, release):
    with nomad_pair(FEW_RETRIES, release=release) as (nomad, server, _):
        jobs = [deploy(tmp_path, nomad, name, task) for name, task in WATCHING_NOTHING.items()]
        outlive_the_server(tmp_path, nomad, server, jobs)
