"""`apply` against ansible-playbook, and how `apply` and `bundle make` grow."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure
from support.programs import INLAY, program

TEMPLATES = int(os.environ.get("BENCH_TEMPLATES", "30"))
FILES = int(os.environ.get("BENCH_FILES", "5000"))
HOSTS = int(os.environ.get("BENCH_HOSTS", "1000"))
FILES_OF_A_HOST = 10

TEMPLATE = """\
# {{ service | upper }}
listen {{ port }};
{% for upstream in upstreams %}
server {{ upstream.name }}:{{ upstream.port | default(80) }};
{% endfor %}
"""
VARIABLES = {"service": "shop", "port": 8080, "upstreams": [{"name": f"app{i}", "port": 9000 + i} for i in range(20)]}
APPLY: list[str | Path] = [INLAY, "apply", "-root", "ours", "-state", "state"]


def prepare(folder: Path, count: int) -> list[str]:
    """Writes `count` templates, each with a block of its own, and gives their names."""
    names = [f"{i}.conf" for i in range(count)]
    (folder / "templates").mkdir(parents=True)
    (folder / "vars.yml").write_text(json.dumps(VARIABLES))
    for name in names:
        (folder / f"templates/{name}.j2").write_text(f"# {name}\n{TEMPLATE}")
    blocks = "".join(f'file "/{name}" {{\n  source = "templates/{name}.j2"\n  mode = "0640"\n}}\n' for name in names)
    (folder / "inlay.hcl").write_text(f'data {{ paths = ["vars.yml"] }}\n{blocks}')
    return names


def empty(*folders: Path) -> None:
    """Moves the content aside: ext4 without a journal searches past each inode freed in the last seconds."""
    for folder in folders:
        if folder.exists():
            folder.rename(tempfile.mkdtemp(dir=folder.parent))
        folder.mkdir()


def apply_anew(folder: Path) -> Run:
    return Run(APPLY, folder, before_each=lambda: empty(folder / "ours", folder / "state"))


def against_ansible(folder: Path) -> Iterator[Row]:
    names = prepare(folder, TEMPLATES)
    tasks = [{"template": {"src": f"{name}.j2", "dest": f"{folder}/theirs/{name}", "mode": "0640"}} for name in names]
    play = {"hosts": "localhost", "gather_facts": False, "vars_files": ["vars.yml"], "tasks": tasks}
    (folder / "play.yml").write_text(json.dumps([play]))
    playbook = [program("ansible-playbook"), "play.yml"]
    env = {"HOME": folder, "ANSIBLE_PIPELINING": "true"}
    costs = {
        "new": measure(apply_anew(folder), Run(playbook, folder, env, lambda: empty(folder / "theirs")), turns=1),
        "unchanged": measure(Run(APPLY, folder), Run(playbook, folder, env), turns=1),
    }
    if any((folder / "ours" / name).read_bytes() != (folder / "theirs" / name).read_bytes() for name in names):
        raise RuntimeError("inlay and Ansible wrote different files")
    for condition, (ours, theirs) in costs.items():
        work = f"`apply` of {TEMPLATES} templates, {condition}"
        yield Row(work, "`ansible-playbook`", ours, theirs, "200x", theirs.seconds >= 200 * ours.seconds)


def many_files(folder: Path, count: int) -> Run:
    prepare(folder, count)
    return apply_anew(folder)


def many_hosts(folder: Path, count: int) -> Run:
    """The secrets are the same few for any number of hosts. Each read of one adds a line to the file `reads`."""
    folder.mkdir()
    for key in ("deploy", "host"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    recipient = (folder / "host.pub").read_text().strip()
    (folder / "vars.yml").write_text(json.dumps(VARIABLES))
    (folder / "app.j2").write_text(TEMPLATE + "{{ name }} {{ password }}\n")
    blocks = ['data { paths = ["vars.yml"] }']
    blocks += [f'host "web{i}" {{ recipient = "{recipient}" }}' for i in range(count)]
    for i in range(FILES_OF_A_HOST):
        secret = f'command(["sh", "-c", "echo {i} | tee -a reads"])'
        blocks.append(
            f'file "/etc/{i}" {{\n source = "app.j2"\n vars = {{ name = host.name, password = {secret} }}\n}}'
        )
    (folder / "inlay.hcl").write_text("\n".join(blocks) + "\n")

    def start_anew() -> None:
        (folder / "reads").write_text("")
        empty(folder / "out")

    command: list[str | Path] = [INLAY, "bundle", "make", "-all", "-signing-key", "deploy", "-out", "out"]
    return Run(command, folder, before_each=start_anew)


def rows(folder: Path) -> Iterator[Row]:
    yield from against_ansible(folder / "ansible")

    large, small = measure(many_files(folder / "many-files", FILES), many_files(folder / "few-files", FILES // 10))
    yield Row(
        work=f"`apply` of {FILES:,} new files",
        peer=f"itself at {FILES // 10:,}",
        ours=large,
        theirs=small,
        reach="at most 12 times the time",
        reached=large.seconds <= 12 * small.seconds,
    )

    large, small = measure(many_hosts(folder / "many-hosts", HOSTS), many_hosts(folder / "few-hosts", HOSTS // 10))
    read_once = len((folder / "many-hosts/reads").read_text().split()) == FILES_OF_A_HOST
    yield Row(
        work=f"`bundle make -all`, {HOSTS:,} hosts of {FILES_OF_A_HOST} files",
        peer=f"itself at {HOSTS // 10:,}",
        ours=large,
        theirs=small,
        reach="at most 12 times the time, each secret read once",
        reached=large.seconds <= 12 * small.seconds and read_once,
    )
