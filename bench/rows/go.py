"""Go templates against Vault Agent: a small one, and a loop over many instances. rows/vault.py has one of many secrets."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from measure import Row, Run, measure
from support.consul import Consul, consul_agent
from support.go_world import agent_command
from support.programs import INLAY
from support.vault import vault_server

INSTANCES = int(os.environ.get("BENCH_INSTANCES", "10000"))
# Consul takes at most 64 operations in a transaction.
NODES_IN_A_TRANSACTION = 20

SMALL = """port = {{ keyOrDefault "app/port" "8080" }}
{{ with secret "secret/data/app" }}dsn = {{ printf "postgres://app:%s@db/app" .Data.data.password }}{{ end }}
"""
LOOP = """{{ range service "web" -}}
server {{ .Node }} {{ .Address }}:{{ .Port }}{{ if .Tags | contains "canary" }} backup{{ end }}
{{ end }}"""


def register_instances(consul: Consul) -> None:
    for first in range(0, INSTANCES, NODES_IN_A_TRANSACTION):
        operations: list[dict[str, object]] = []
        for n in range(first, min(first + NODES_IN_A_TRANSACTION, INSTANCES)):
            node = {"Node": f"node-{n}", "Address": f"10.0.{n // 250}.{n % 250 + 1}"}
            service = {"ID": "web", "Service": "web", "Port": 8080, "Tags": ["http", "canary" if n % 9 else "main"]}
            check = {"Node": node["Node"], "CheckID": "web", "Name": "web", "ServiceID": "web", "Status": "passing"}
            operations += [
                {"Node": {"Verb": "set", "Node": node}},
                {"Service": {"Verb": "set", "Node": node["Node"], "Service": service}},
                {"Check": {"Verb": "set", "Check": check}},
            ]
        consul.request("PUT", "txn", operations)


def row(work: str, text: str, lines: int, times: int, folder: Path, env: Mapping[str, object]) -> Row:
    template = folder / f"{lines}.ctmpl"
    template.write_text(text)
    render = Run([INLAY, "render", "-out", f"{template}.ours", template], folder, env)
    ours, theirs = measure(render, Run(agent_command(folder, env, [template]), folder, env))
    rendered = Path(f"{template}.ours").read_text()
    if rendered != Path(f"{template}.out").read_text() or rendered.count("\n") != lines:
        raise RuntimeError("inlay and Vault Agent did not both render the whole file")
    return Row(work, "`vault agent`", ours, theirs, f"{times} times faster", theirs.seconds >= times * ours.seconds)


def rows(folder: Path) -> Iterator[Row]:
    with vault_server() as vault, consul_agent(dev=False) as consul:
        env = {"HOME": folder} | vault.env | consul.env
        vault.put("secret/app", {"password": "hunter2"})
        consul.put("app/port", "443")
        yield row("A small Go template: one key and one secret", SMALL, 2, 20, folder, env)
        register_instances(consul)
        yield row(f"A Go template's loop over {INSTANCES:,} service instances", LOOP, INSTANCES, 2, folder, env)
