"""A loop over many records with filters, against Jinja2 from Python on the same JSON."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure
from support.programs import INLAY

RECORDS = 100_000

TEMPLATE = """\
{% for host in hosts | sort(attribute='name') if host.enabled %}
server {{ host.name | upper }} {{ host.address }}:{{ host.port }} weight={{ (host.weight * 10) | round | int }}
  tags {{ host.tags | map('lower') | join(',') }}
  zone {{ host.zone | default('none') | replace('-', '_') }}{{ ' last' if loop.last else '' }}
{% endfor %}
"""

PEER = """
import json, sys, jinja2
environment = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined)
with open("hosts.j2") as template, open("hosts.json") as data:
    sys.stdout.write(environment.from_string(template.read()).render(json.load(data)))
"""


def record(number: int) -> dict[str, object]:
    zone = {"zone": f"eu-west-{number % 3}"} if number % 4 else {}
    return {
        "name": f"web-{number * 7919 % RECORDS}",
        "address": f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}",
        "port": 8000 + number % 100,
        "weight": number % 17 / 4,
        "enabled": number % 10 != 0,
        "tags": ["Web", f"Rack{number % 40}"],
    } | zone


def rows(folder: Path) -> Iterator[Row]:
    (folder / "hosts.j2").write_text(TEMPLATE)
    (folder / "hosts.json").write_text(json.dumps({"hosts": [record(number) for number in range(RECORDS)]}))
    commands = [[str(INLAY), "render", "hosts.j2", "-data", "hosts.json"], ["/usr/bin/python3", "-c", PEER]]
    if len({subprocess.check_output(command, cwd=folder) for command in commands}) != 1:
        raise RuntimeError("inlay and Jinja2 print different texts")
    ours, theirs = measure(*(Run(command, folder) for command in commands), turns=15)
    work = f"A loop over {RECORDS:,} records with filters"
    reached = theirs.seconds >= 4 * ours.seconds and ours.megabytes < theirs.megabytes
    yield Row(work, "Jinja2 from Python", ours, theirs, "4 times faster, in less memory", reached)
