"""A large inventory, against Ansible's own commands."""

import os
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure
from support.programs import INLAY, program

HOSTS = int(os.environ.get("BENCH_HOSTS", "10000"))
GROUPS = 50
TEMPLATE = """\
{% for host in groups['all'] %}
{{ hostvars[host].ansible_host }} {{ host }} {{ hostvars[host].rack }} {{ hostvars[host].url }}
{% endfor %}
"""


def write_repository(folder: Path, hosts: int) -> None:
    lines = []
    for group in range(GROUPS):
        lines.append(f"[g{group}]")
        lines += [f"h{n} ansible_host=10.0.{n // 250}.{n % 250} rack={n % 40}" for n in range(group, hosts, GROUPS)]
    lines += ["[site:children]", *(f"g{group}" for group in range(GROUPS))]
    files = {
        "hosts": "\n".join(lines) + "\n",
        "group_vars/all.yml": "domain: example.com\nurl: 'https://{{ inventory_hostname }}.{{ domain }}:{{ port }}'\n",
        **{f"group_vars/g{group}.yml": f"port: {8000 + group}\n" for group in range(GROUPS)},
        **{f"host_vars/h{n}.yml": "port: 443\n" for n in range(0, hosts, 100)},
        "t.j2": TEMPLATE,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def loop_in(folder: Path) -> Run:
    return Run([INLAY, "render", "t.j2", "-i", "hosts", "-host", "h1", "-out", "ours"], folder, {"HOME": folder})


def rows(folder: Path) -> Iterator[Row]:
    whole, quarter = folder / "whole", folder / "quarter"
    write_repository(whole, HOSTS)
    write_repository(quarter, HOSTS // 4)
    env = {"HOME": whole}

    ours, theirs = measure(
        Run([INLAY, "data", "-i", "hosts", "-host", "h1", "-raw", "-json", "-reveal"], whole, env),
        Run([Path(program("ansible")).with_name("ansible-inventory"), "-i", "hosts", "--host", "h1"], whole, env),
    )
    work = f"One host's variables, of {HOSTS:,} hosts"
    yield Row(work, "`ansible-inventory --host`", ours, theirs, "20x", theirs.seconds >= 20 * ours.seconds)

    python = "ansible_python_interpreter={{ansible_playbook_python}}"
    module = ["-c", "local", "-e", python, "-m", "template", "-a", f"src=t.j2 dest={whole}/theirs"]
    ours, fewer, theirs = measure(
        loop_in(whole), loop_in(quarter), Run([program("ansible"), "h1", "-i", "hosts", *module], whole, env), turns=3
    )
    if (whole / "ours").read_bytes() != (whole / "theirs").read_bytes():
        raise RuntimeError("inlay and Ansible rendered different files")
    reached = theirs.seconds >= 20 * ours.seconds and ours.seconds <= 5 * fewer.seconds
    work = f"A loop over the `hostvars` of {HOSTS:,} hosts"
    yield Row(work, "`ansible HOST -m template`", ours, theirs, "20x, growing linearly", reached)
