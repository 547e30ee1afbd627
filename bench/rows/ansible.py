"""Templates of a role, against Ansible's template module."""

import os
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Row, Run, measure
from support.programs import INLAY, clean_environment, program

VALUES = int(os.environ.get("BENCH_VALUES", "200"))
PEER = "`ansible localhost -m template`"

DEFAULTS = """
web_user: www-data
web_root: /var/www
web_log: "{{ web_root }}/log"
web_options: {sendfile: true, keepalive_timeout: 65, gzip: false}
web_sites:
""" + "".join(f"  - {{names: [s{n}.example.com, s{n}.example.org], port: {8000 + n}}}\n" for n in range(20))

TEMPLATE = """\
{{ ansible_managed | comment }}
user {{ web_user }};
{% for name, value in web_options | dictsort %}
{{ name }} {{ value | ternary('on', 'off') if value is boolean else value }};
{% endfor %}
{% for site in web_sites %}
server {
  listen {{ site.port }}{{ ' ssl' if site.tls | default(false) | bool else '' }};
  server_name {{ site.names | join(' ') }};
  access_log {{ web_log }}/{{ site.names | first | regex_replace('\\\\W', '_') }}.log;
}
{% endfor %}
"""

# Ansible's own library, in one process: its command would take minutes for all the values.
ENCRYPT = """
import sys
from ansible.parsing.vault import VaultLib, VaultSecret
for n in range(int(sys.argv[1])):
    print(VaultLib().encrypt(f"password-{n}", VaultSecret(b"bench")).decode())
"""


def compare(role: Path, defaults: str, template: str) -> tuple[Cost, Cost]:
    for name, text in {"defaults/main.yml": defaults, "templates/t.j2": template, "pw": "bench\n"}.items():
        (role / name).parent.mkdir(parents=True, exist_ok=True)
        (role / name).write_text(text)
    env = {"HOME": role, "ANSIBLE_VAULT_PASSWORD_FILE": role / "pw"}
    module = ["-m", "template", "-a", f"src=templates/t.j2 dest={role}/theirs", "-e", "@defaults/main.yml"]
    ours, theirs = measure(
        Run([INLAY, "render", "templates/t.j2", "-role", ".", "-out", "ours"], role, env),
        Run([program("ansible"), "localhost", *module], role, env),
    )
    if (role / "ours").read_bytes() != (role / "theirs").read_bytes():
        raise RuntimeError("inlay and Ansible rendered different files")
    return ours, theirs


def inline_values(home: Path) -> str:
    python = Path(program("ansible")).with_name("python")
    command: list[str | Path] = [python, "-c", ENCRYPT, str(VALUES)]
    messages = subprocess.run(
        command, env=clean_environment(HOME=home), input="", capture_output=True, text=True, check=True
    )
    return "".join(
        f"secret_{n}: !vault |\n{textwrap.indent(message, '  ')}\n"
        for n, message in enumerate(messages.stdout.strip().split("\n\n"))
    )


def rows(folder: Path) -> Iterator[Row]:
    ours, theirs = compare(folder / "plain", DEFAULTS, TEMPLATE)
    reached = theirs.seconds >= 100 * ours.seconds and theirs.megabytes >= 4 * ours.megabytes
    yield Row("One role template", PEER, ours, theirs, "100x, a quarter of the memory", reached)

    template = "".join(f"user{n}: {{{{ secret_{n} }}}}\n" for n in range(VALUES))
    ours, theirs = compare(folder / "vault", inline_values(folder), template)
    work = f"A template that uses {VALUES} inline `!vault` values"
    yield Row(work, PEER, ours, theirs, "8x", theirs.seconds >= 8 * ours.seconds)
