"""Jobs whose one task records what it was started with."""

import dataclasses
import uuid
from pathlib import Path

import pytest

from support.programs import wait_until

RECORDER = r"""
record=$(mktemp -d {starts}/.XXXXXX)
cat /proc/$$/environ > "$record/env"
for argument; do printf '%s\0' "$argument"; done > "$record/args"
cp -r secrets "$record/secrets"
echo $$ > "$record/pid"
trap 'cp -r secrets {starts}/.signalled && mv {starts}/.signalled {starts}/../signalled' HUP
mv "$record" {starts}/$(date +%s%N)
while [ -z "$EXIT" ]; do sleep 3600 & wait; done
exit "$EXIT"
"""

JOB = """
{top}
job "{name}" {{
  {job}
  group "app" {{
    {group}
    task "{task_name}" {{
      driver = "raw_exec"
      config {{
        command = "/bin/sh"
        args    = ["{script}", {args}]
      }}
      {task}
    }}
  }}
}}
"""

EXPOSED = ["-allow-exposed", "server"]
QUICK_UPDATE = 'update { min_healthy_time = "10ms" }'
NO_SECOND_TRY = 'restart {\n attempts = 0\n mode = "fail"\n }\n reschedule {\n attempts = 0\n unlimited = false\n }'


def file_template(name, data, settings=""):
    return f'template {{\ndestination = "secrets/{name}"\n{settings}\ndata = <<-T\n{data}\nT\n}}\n'


@dataclasses.dataclass
class Start:
    env: dict
    args: list
    files: dict
    pid: int

    def is_running(self):
        return Path(f"/proc/{self.pid}").exists()


def _words(path):
    return [word.decode() for word in path.read_bytes().split(b"\0")[:-1]]


class Job:
    def __init__(self, inlay, nomad):
        self.inlay = inlay
        self.nomad = nomad
        self.name = f"web-{uuid.uuid4().hex[:8]}"
        self.path = f"nomad/jobs/{self.name}/app/server"
        self.file = inlay.folder / "web.nomad.hcl"
        self.starts = inlay.folder / "starts"
        self.starts.mkdir()
        self.script = inlay.write("record.sh", RECORDER.format(starts=self.starts))
        inlay.env |= nomad.env

    def write(self, task="", args="", group=QUICK_UPDATE, job="", top="", task_name="server"):
        parts = {"task": task, "args": args, "group": group, "job": job, "top": top, "task_name": task_name}
        self.file.write_text(JOB.format(name=self.name, script=self.script, **parts))

    def run(self, *flags, **options):
        return self.inlay("job", "run", *flags, self.file, **options)

    def plan(self, *flags, **options):
        return self.inlay("job", "plan", *flags, self.file, **options)

    def start(self, number):
        """The task's `number`th start, counted from 1, once it has happened."""
        wait_until(lambda: len(self.started()) >= number, f"start {number} of the task")
        record = self.started()[number - 1]
        files = {path.name: path.read_bytes() for path in (record / "secrets").iterdir() if path.is_file()}
        env = dict(entry.split("=", 1) for entry in _words(record / "env"))
        return Start(env, _words(record / "args"), files, int((record / "pid").read_text()))

    def started(self):
        return sorted(self.starts.glob("[0-9]*"))

    def get(self, rest=""):
        return self.nomad.get(f"job/{self.name}{rest}")

    def exists(self):
        return bool(self.nomad.get(f"jobs?prefix={self.name}"))

    def stored(self):
        """The values in the task's Nomad Variable."""
        return sorted((self.nomad.variable(self.path) or {}).values())

    def running_allocation(self):
        def find():
            return [
                a["ID"]
                for a in self.get("/allocations")
                if (a["DesiredStatus"], a["ClientStatus"]) == ("run", "running")
            ]

        return wait_until(find, "a running allocation")[0]

    def all_that_nomad_shows(self):
        """What a token with read-job can see."""
        versions = self.get("/versions?diffs=true")
        sources = [self.get(f"/submission?version={version['Version']}") for version in versions["Versions"]]
        allocations = [self.nomad.get(f"allocation/{stub['ID']}") for stub in self.get("/allocations")]
        return repr([versions, sources, allocations])

    def purge(self):
        self.nomad.request("DELETE", f"job/{self.name}?purge=true")
        live = ("pending", "running")
        wait_until(lambda: all(a["ClientStatus"] not in live for a in self.get("/allocations?all=true")), "its end")


@pytest.fixture
def job(inlay, nomad):
    made = Job(inlay, nomad)
    yield made
    nomad.stop_jobs()
