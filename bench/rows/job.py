"""Rendering and checking jobs, beside `nomad job run -output`, and planning many on a real server."""

from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Row, Run, measure
from support.nomad import nomad_server
from support.programs import INLAY, free_ports, program

JOB = """
variable "groups" { type = number }
variable "tasks" { type = number }

locals {
  image = "registry.example.com/web:1.4"
}

job "web" {
  dynamic "group" {
    for_each = range(var.groups)
    labels   = ["group-${group.value}"]
    content {
      network {
        port "http" {}
      }
      dynamic "task" {
        for_each = range(var.tasks)
        labels   = ["task-${task.value}"]
        content {
          driver = "docker"
          config {
            image = local.image
            args  = ["--shard", format("%03d-%03d", group.value, task.value), "--port", "${NOMAD_PORT_http}"]
          }
          env {
            NAME  = upper("web-${task.value}")
            SHARD = group.value * var.tasks + task.value
          }
          resources {
            cpu    = 100
            memory = 128
          }
        }
      }
    }
  }
}
"""
WITH_TEMPLATES = """
variable "image" { default = "registry.example.com/web:1.4" }

job "web-NUMBER" {
  group "app" {
    count = 2
    network {
      port "http" {}
    }
    task "server" {
      driver = "docker"
      config {
        image = var.image
        args  = ["--port", "${NOMAD_PORT_http}"]
      }
      vault {}
      env { MODE = "production" }
      template {
        destination = "secrets/app.env"
        env         = true
        data        = <<-EOT
          {{ with secret (printf "secret/data/%s" (env "NOMAD_JOB_NAME")) }}
          DB_PASSWORD={{ .Data.data.password | toJSON }}
          {{ end }}
        EOT
      }
      template {
        destination = "local/app.conf"
        data        = <<-EOT
          workers = {{ keyOrDefault "web/workers" "4" }}
          {{ range service "db" }}
          database = {{ .Address }}:{{ .Port }}
          {{ end }}
        EOT
      }
    }
  }
}
"""
PEER = "`nomad job run -output`"


def costs(job: Path, groups: int, tasks: int, turns: int) -> list[Cost]:
    arguments: list[str | Path] = ["-var", f"groups={groups}", "-var", f"tasks={tasks}", job]
    # Without this, nomad asks a server for the address of its web interface.
    env = {"NOMAD_CLI_SHOW_HINTS": "false", "NOMAD_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}"}
    return measure(
        Run([INLAY, "job", "render", *arguments], job.parent, env),
        Run([program("nomad"), "job", "run", "-output", *arguments], job.parent, env),
        turns=turns,
    )


def planning_row(folder: Path) -> Row:
    """All jobs are registered and unchanged, as most are in a pull request."""
    (folder / "planned").mkdir()
    for number in range(100):
        (folder / f"planned/web-{number}.nomad.hcl").write_text(JOB.replace('job "web"', f'job "web-{number}"'))
    variables = ["-var", "groups=1", "-var", "tasks=2"]
    # The server has no client, so nomad exits 1 for the allocations that it would place.
    loop = 'for job in planned/*; do "$0" job plan "$@" "$job" || test $? = 1 || exit; done'
    with nomad_server() as nomad:
        env = nomad.env | {"NOMAD_CLI_SHOW_HINTS": "false"}
        Run([INLAY, "job", "run", "-detach", *variables, "planned"], folder, env).seconds()
        ours, theirs = measure(
            Run([INLAY, "job", "plan", *variables, "planned"], folder, env),
            Run(["sh", "-c", loop, program("nomad"), *variables], folder, env),
            turns=2,
        )
    reached = theirs.seconds >= 10 * ours.seconds
    return Row("Plan 100 jobs", "a loop of `nomad job plan`", ours, theirs, "10 times faster", reached)


def check_row(folder: Path) -> Row:
    jobs = folder / "jobs"
    jobs.mkdir()
    for number in range(300):
        (jobs / f"web-{number}.nomad.hcl").write_text(WITH_TEMPLATES.replace("NUMBER", str(number)))
    env = {"NOMAD_CLI_SHOW_HINTS": "false", "NOMAD_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}"}
    (ours,) = measure(Run([INLAY, "job", "check", "-offline", "-strict"], jobs, env))
    # The loop takes half a minute, so it runs once. Its memory is that of one turn.
    loop = Run(["sh", "-ec", 'for job in *.hcl; do "$0" job run -output "$job"; done', program("nomad")], jobs, env)
    turn = Run([program("nomad"), "job", "run", "-output", "web-0.nomad.hcl"], jobs, env)
    theirs = Cost(megabytes=turn.megabytes(), seconds=loop.seconds())
    reached = theirs.seconds >= 50 * ours.seconds
    return Row("`job check -offline` of 300 jobs", f"a loop of {PEER}", ours, theirs, "50 times faster", reached)


def rows(folder: Path) -> Iterator[Row]:
    job = folder / "web.nomad.hcl"
    job.write_text(JOB)

    ours, theirs = costs(job, groups=1, tasks=1, turns=21)
    yield Row("Render a job of one task", PEER, ours, theirs, "25 times faster", theirs.seconds >= 25 * ours.seconds)

    ours, theirs = costs(job, groups=100, tasks=100, turns=5)
    reached = theirs.seconds >= 40 * ours.seconds and theirs.megabytes >= 2 * ours.megabytes
    yield Row("Render a job of 10,000 tasks", PEER, ours, theirs, "40 times faster, half the memory", reached)

    yield planning_row(folder)
    yield check_row(folder)
