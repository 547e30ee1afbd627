"""Starts Vault, Consul and Nomad on loopback, deploys cluster.nomad.hcl, and looks for its password."""

import contextlib
import json
import secrets
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from support.consul import consul_agent
from support.nomad import nomad_agent
from support.programs import INLAY, ROOT, clean_environment, program, wait_until
from support.vault import vault_server

EXAMPLES = Path(__file__).resolve().parent


def explain(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(env: Mapping[str, str], tool: str | Path, *arguments: str) -> None:
    print(f"$ {Path(tool).name} {' '.join(arguments)}", flush=True)
    subprocess.run([tool, *arguments], cwd=EXAMPLES, env=env, check=False)


def main() -> int:
    for name in ("vault", "consul", "nomad"):
        if subprocess.run([ROOT / "scripts/program", name], stdout=subprocess.DEVNULL, check=False).returncode != 0:
            return 1

    with contextlib.ExitStack() as servers:
        explain("Starting Vault, Consul and Nomad on loopback. Nomad is given no access to Vault.")
        vault = servers.enter_context(vault_server())
        consul = servers.enter_context(consul_agent())
        nomad = servers.enter_context(nomad_agent())
        env = clean_environment(**(vault.env | consul.env | nomad.env))
        password = secrets.token_hex(8)
        vault.put("secret/web", {"password": password})
        consul.put("web/count", "2")
        print(f"Vault's secret/web holds the password {password}, and Consul's web/count is 2.")

        explain("The plan shows where the password goes, and hides it.")
        show(env, INLAY, "job", "plan", "cluster.nomad.hcl")
        explain("The run stores it in the task's own Nomad Variable, and deploys.")
        show(env, INLAY, "job", "run", "cluster.nomad.hcl")

        explain("The task prints its DB_URL: it has the password.")
        allocation = nomad.get("job/web/allocations")[0]["ID"]
        log = wait_until(lambda: nomad.cli("alloc", "logs", allocation).stdout.decode(), "the task's output")
        show(env, program("nomad"), "alloc", "logs", allocation[:8])

        explain("Whoever may read the job does not find it.")
        stored = {
            "the job": "job/web",
            "its source": "job/web/submission?version=0",
            "its history": "job/web/versions?diffs=true",
            "the allocation": f"allocation/{allocation}",
        }
        counts = {place: json.dumps(nomad.get(path)).count(password) for place, path in stored.items()}
        for place, count in counts.items():
            print(f"{place:15} holds the password {count} times")
        explain("Stopping the servers.")
    return 0 if password in log and not any(counts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
