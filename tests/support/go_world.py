"""The servers and files that the cases of Go templates read."""

import contextlib
import dataclasses
import json
import subprocess

import pytest

from support.consul import consul_agent
from support.nomad import nomad_agent
from support.programs import ROOT, clean_environment, program, wait_until
from support.vault import vault_server

WORLD = json.loads((ROOT / "tests/cases/go-templates-world.json").read_text())


@dataclasses.dataclass
class World:
    vault: object
    consul: object
    nomad: object

    @property
    def env(self):
        return WORLD["env"] | self.vault.env | self.consul.env | self.nomad.env

    def enter(self, inlay):
        inlay.env |= self.env
        for name, text in WORLD["files"].items():
            inlay.write(name, text)


def _fill_vault(vault):
    present = vault.get("sys/mounts")
    for path, body in WORLD["vault"]["mounts"].items():
        if f"{path}/" not in present:
            vault.post(f"sys/mounts/{path}", body)
    wait_until(lambda: vault.get("team/ops/config"), "the KV mount")
    for path, body in WORLD["vault"]["writes"]:
        vault.post(path, body)


def _fill_nomad(nomad):
    for path, items in WORLD["nomad"]["variables"].items():
        nomad.put_variable(path, items)
    services = [service | {"Provider": "nomad", "AddressMode": "auto"} for service in WORLD["nomad"]["services"]]
    task = {"Name": "idle", "Driver": "raw_exec", "Config": {"command": "/bin/sleep", "args": ["3600"]}}
    group = {"Name": "world", "Services": services, "Tasks": [task]}
    nomad.request("POST", "jobs", {"Job": {"ID": "world", "TaskGroups": [group]}})
    wait_until(lambda: len(nomad.get("service/api") + nomad.get("service/queue")) == len(services), "the services")


@contextlib.contextmanager
def go_world():
    with vault_server() as vault, consul_agent() as consul, nomad_agent() as nomad:
        _fill_vault(vault)
        for key, value in WORLD["consul"]["keys"].items():
            consul.put(key, value)
        for entry in WORLD["consul"]["catalog"]:
            consul.request("PUT", "catalog/register", entry)
        _fill_nomad(nomad)
        yield World(vault, consul, nomad)


@pytest.fixture(scope="module")
def world():
    with go_world() as made:
        yield made


def agent_command(folder, env, templates):
    """A `vault agent` that renders the files `templates` once, each to its name with `.out` added."""
    (folder / "agent.token").write_text(env["VAULT_TOKEN"])
    config = {
        "exit_after_auth": True,
        "vault": {"address": env["VAULT_ADDR"], "retry": {"num_retries": -1}},
        "auto_auth": {"method": [{"type": "token_file", "config": {"token_file_path": str(folder / "agent.token")}}]},
        "template_config": {"exit_on_retry_failure": True},
        "template": [{"source": str(path), "destination": f"{path}.out"} for path in templates],
    }
    (folder / "agent.json").write_text(json.dumps(config))
    return [program("vault"), "agent", "-log-level=error", f"-config={folder / 'agent.json'}"]


def rendered_by_agent(folder, env, texts, timeout=60):
    """What Vault Agent makes of each template. It raises if one of them fails."""
    paths = [folder / f"agent-{number}.ctmpl" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    environment = clean_environment(HOME=folder) | {name: str(value) for name, value in env.items()}
    command = agent_command(folder, env, paths)
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=timeout, check=True)
    return [path.with_name(f"{path.name}.out").read_bytes().decode() for path in paths]
