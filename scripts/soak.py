#!/usr/bin/python3
"""Runs `inlay watch` for a long time while its Vault and its Consul are stopped, paused and restarted at random.

It fails if a file holds a dead credential or an old key while its server has been answering, if the plain binary
grows, or if TSan reports anything of the other. `make soak [MINUTES=60] [SEED=N]` builds both and runs it.
"""

import argparse
import contextlib
import dataclasses
import json
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
from collections.abc import Callable
from pathlib import Path

from support.consul import consul_agent
from support.postgres import Postgres, postgres_server
from support.programs import free_ports, program, running, wait_until
from support.vault import SERVER, Vault

STEP_SECONDS = 2.0
# A server counts as answering this long after a fault. A credential's next try is soon; a query's may be half a minute.
VAULT_GRACE_SECONDS = 12.0
CONSUL_GRACE_SECONDS = 45.0
# How long a change may take. It allows for TSan, on a machine that has other work.
CHANGE_SECONDS = 10.0
MOST_GROWTH = {"kilobytes": 1024, "threads": 2, "descriptors": 4}

RULES = """
path "database/creds/*" { capabilities = ["read"] }
path "pki/issue/*" { capabilities = ["update"] }
path "secret/data/*" { capabilities = ["read"] }
"""
CONFIGURATION = """
vault {
  auth "approle" {
    role_id        = "soak"
    secret_id_file = "../secret-id"
  }
}
locals {
  user        = vault_issue("database/creds/soak").username
  certificate = vault_issue("pki/issue/soak", { common_name = "soak", ttl = "30s" })
}
file "/user" {
  content   = local.user
  on_change = ["true"]
}
file "/mixed" {
  content = "${local.user} ${consul_key("soak/key")} ${vault("secret/soak", "k")}"
}
file "/expiration" {
  content  = "${local.certificate.expiration}"
  validate = ["test", "-s", "%s"]
}
file "/token" {
  content = vault_token()
}
file "/key" {
  content   = consul_key("soak/key")
  on_change = ["sleep", "20"]
  mend      = true
}
file "/tree" {
  content = jsonencode(consul_tree("soak"))
}
exec {
  command = ["sleep", "infinity"]
  env     = { DATABASE_USER = local.user }
  splay   = "2s"
}
watch {
  poll       = "5s"
  log_format = "json"
  listen     = "0"
}
"""


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, flush=True)


class Server:
    """A real server that can be paused, or stopped and started again."""

    def __init__(self, name: str, start: Callable[[contextlib.ExitStack], subprocess.Popen[bytes]]) -> None:
        self.name = name
        self.start = start
        self.stack = contextlib.ExitStack()
        self.process = start(self.stack)
        self.fault: str | None = None
        self.answers_from = time.time()
        self.next_turn = time.time() + 30

    def has_answered_for(self, seconds: float) -> bool:
        return self.fault is None and time.time() - self.answers_from > seconds

    def take_turn(self, chance: random.Random) -> None:
        """Begins or ends a fault, if that is due."""
        if time.time() < self.next_turn:
            return
        if self.fault is not None:
            self.recover()
            self.next_turn = time.time() + chance.uniform(30, 150)
            return
        self.fault = chance.choice(["paused", "paused", "stopped", "restarted"])
        seconds = 0 if self.fault == "restarted" else chance.choice([3, 8, 20, 70])
        say(f"{self.name} is {self.fault}" + (f" for {seconds} s" if seconds else ""))
        if self.fault == "paused":
            self.process.send_signal(signal.SIGSTOP)
        else:
            self.stack.close()
        self.next_turn = time.time() + seconds

    def recover(self) -> None:
        if self.fault == "paused":
            self.process.send_signal(signal.SIGCONT)
        else:
            self.process = self.start(self.stack)
        self.fault = None
        self.answers_from = time.time()

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.stack.close()


class World:
    """Vault, which keeps its data through a restart, the database of which it issues users, and Consul."""

    def __init__(self, folder: Path, postgres: Postgres) -> None:
        self.folder = folder
        self.postgres = postgres
        self.vault_port, self.consul_port = free_ports(2)
        self.vault_api = Vault(f"http://127.0.0.1:{self.vault_port}", folder, None)
        # The time at which each value of the Consul key was written. The value is its place in this list.
        self.writes: list[float] = []
        self.vault = Server("Vault", self.start_vault)
        self.consul = Server("Consul", self.start_consul)

    @property
    def env(self) -> dict[str, str]:
        return {"VAULT_ADDR": self.vault_api.address, "CONSUL_HTTP_ADDR": f"127.0.0.1:{self.consul_port}"}

    def start_vault(self, stack: contextlib.ExitStack) -> subprocess.Popen[bytes]:
        api = self.vault_api
        settings = SERVER.format(
            address=api.address, folder=self.folder, port=self.vault_port, tls="tls_disable = true"
        )
        (self.folder / "vault.hcl").write_text(
            settings.replace('"inmem" {}', f'"file" {{ path = "{self.folder}/vault" }}')
        )
        command = [program("vault"), "server", "-config", self.folder / "vault.hcl"]
        process: subprocess.Popen[bytes] = stack.enter_context(
            running(command, self.folder / "vault.log", {"HOME": self.folder})
        )
        is_new = not wait_until(lambda: api.get("sys/init"), "Vault to listen")["initialized"]
        if is_new:
            made = api.request("PUT", "sys/init", {"secret_shares": 1, "secret_threshold": 1})
            api.token, api.unseal_key = made["root_token"], made["keys"][0]
        api.unseal()
        if is_new:
            self.fill_vault()
        return process

    def fill_vault(self) -> None:
        api = self.vault_api
        api.mount("secret", "kv", version="2")
        api.put("secret/soak", {"k": "stored"})
        self.postgres.serve(api, "soak", ttl="16s", max_ttl="50s")
        api.mount("pki", "pki")
        api.post("pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "720h"})
        api.post("pki/roles/soak", {"allow_any_name": True, "key_type": "ec", "no_store": True})
        api.post("sys/auth/approle", {"type": "approle"})
        role = {"role_id": "soak", "token_policies": [api.policy(RULES)], "token_ttl": "24s", "token_max_ttl": "130s"}
        api.post("auth/approle/role/soak", role)
        (self.folder / "secret-id").write_text(api.post("auth/approle/role/soak/secret-id")["data"]["secret_id"])

    def start_consul(self, stack: contextlib.ExitStack) -> subprocess.Popen[bytes]:
        self.consul_api = stack.enter_context(consul_agent(port=self.consul_port))
        self.write_key()
        process: subprocess.Popen[bytes] = self.consul_api.process
        return process

    def write_key(self) -> None:
        self.consul_api.put("soak/key", str(len(self.writes)))
        self.writes.append(time.time())

    def is_valid_token(self, token: str) -> bool:
        try:
            return bool(self.vault_api.request("GET", "auth/token/lookup-self", token=token))
        except urllib.error.HTTPError as error:
            return error.code != 403


@dataclasses.dataclass
class Watcher:
    name: str
    folder: Path
    process: subprocess.Popen[bytes]
    # What it used each time that both servers had long been answering.
    samples: list[dict[str, int]] = dataclasses.field(default_factory=list)

    def read(self, name: str) -> str:
        return (self.folder / "root" / name).read_text()

    def holds_bad(self, name: str, is_good: Callable[[str], bool]) -> bool:
        """A file may be replaced while its old content is judged, and then the verdict does not count."""
        content = self.read(name)
        return not is_good(content) and self.read(name) == content

    def sample(self) -> None:
        process = Path(f"/proc/{self.process.pid}")
        figures = dict(re.findall(r"^(VmRSS|Threads):\s+(\d+)", (process / "status").read_text(), re.MULTILINE))
        # inlay closes its descriptors to all but root.
        descriptors = 0
        with contextlib.suppress(PermissionError):
            descriptors = len(list((process / "fd").iterdir()))
        self.samples.append(
            {"kilobytes": int(figures["VmRSS"]), "threads": int(figures["Threads"]), "descriptors": descriptors}
        )

    def events(self) -> dict[str, int]:
        lines = (self.folder / "log").read_text().splitlines()
        names = [json.loads(line)["event"] if line.startswith("{") else "other" for line in lines]
        return {name: names.count(name) for name in sorted(set(names))}


def start_watcher(name: str, binary: Path, world: World, stack: contextlib.ExitStack) -> Watcher:
    folder = world.folder / name
    folder.mkdir()
    (folder / "inlay.hcl").write_text(CONFIGURATION)
    command = [binary.resolve(), "watch", "-root", "root", "-state", "state"]
    env = world.env | {"HOME": str(folder), "TSAN_OPTIONS": f"log_path={folder}/report"}
    watcher = Watcher(name, folder, stack.enter_context(running(command, folder / "log", env, cwd=folder)))
    wait_until(lambda: '"started"' in (folder / "log").read_text(), f"the {name} watcher to start")
    return watcher


def breaches(watcher: Watcher, world: World) -> list[str]:
    if watcher.process.poll() is not None:
        return [f"it ended with {watcher.process.returncode}"]
    checks: dict[str, Callable[[str], bool]] = {}
    if world.vault.has_answered_for(VAULT_GRACE_SECONDS):

        def is_user(content: str) -> bool:
            return content.split()[0] in world.postgres.users()

        checks |= {"user": is_user, "token": world.is_valid_token, "expiration": lambda end: time.time() < int(end)}
        # A Consul that has just started lacks the key, and a file cannot be made without it.
        if world.consul.fault is not None or world.consul.has_answered_for(CONSUL_GRACE_SECONDS):
            checks["mixed"] = is_user
    if world.consul.has_answered_for(CONSUL_GRACE_SECONDS):
        due = sum(moment < time.time() - CHANGE_SECONDS for moment in world.writes) - 1
        checks["key"] = lambda content: content.isdigit() and int(content) >= due
    return [f"/{name} holds what is dead or old" for name, check in checks.items() if watcher.holds_bad(name, check)]


def disturb(watcher: Watcher, chance: random.Random) -> None:
    draw = chance.random()
    if draw < 0.01:
        watcher.process.send_signal(signal.SIGHUP)
    elif draw < 0.02:
        (watcher.folder / "root/tree").unlink(missing_ok=True)
    elif draw < 0.03:
        (watcher.folder / "root/key").write_text("edited")


def growth(watcher: Watcher) -> list[str]:
    """Compares the second quarter of the samples with the last. The first is for warming up."""
    quarter = len(watcher.samples) // 4
    if quarter == 0:
        return ["the servers were never calm for long enough to judge growth"]
    found = []
    for figure, most in MOST_GROWTH.items():
        early, late = (
            statistics.median(one[figure] for one in part)
            for part in (watcher.samples[quarter : 2 * quarter], watcher.samples[-quarter:])
        )
        say(f"{watcher.name}: {figure} went from {early:.0f} to {late:.0f}")
        if late - early > most:
            found.append(f"its {figure} grew by {late - early:.0f}")
    return found


def soak(world: World, watchers: list[Watcher], seconds: float, seed: int) -> list[str]:
    # The faults have random numbers of their own, so that a seed gives the same ones however the steps fall.
    chance, faults = random.Random(seed), [random.Random(seed + 1), random.Random(seed + 2)]
    found: list[str] = []
    end = time.time() + seconds
    while time.time() < end and all(watcher.process.poll() is None for watcher in watchers):
        time.sleep(STEP_SECONDS)
        for watcher in watchers:
            for breach in breaches(watcher, world):
                say(f"BREACH: {watcher.name}: {breach}")
                found.append(f"{watcher.name}: {breach}")
            if (
                watcher.process.poll() is None
                and world.vault.has_answered_for(VAULT_GRACE_SECONDS)
                and world.consul.fault is None
            ):
                watcher.sample()
            disturb(watcher, chance)
        if world.consul.fault is None and chance.random() < 0.3:
            world.write_key()
        for server, own in zip((world.vault, world.consul), faults, strict=True):
            server.take_turn(own)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plain", type=Path, help="inlay as it is released")
    parser.add_argument("sanitized", type=Path, help="inlay built with TSan")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="inlay-soak-"))
    say(f"the seed is {options.seed}, and the logs are in {folder}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as stack:
        world = World(folder, stack.enter_context(postgres_server()))
        stack.callback(world.vault.close)
        stack.callback(world.consul.close)
        watchers = [
            start_watcher("plain", options.plain, world, stack),
            start_watcher("tsan", options.sanitized, world, stack),
        ]
        found = soak(world, watchers, options.minutes * 60, options.seed)
        found += [f"{watcher.name}: it has ended" for watcher in watchers if watcher.process.poll() is not None]
        found += [f"plain: {breach}" for breach in growth(watchers[0])]
    for watcher in watchers:
        say(f"{watcher.name} logged {watcher.events()}")
        found += [f"TSan has reported in {report}" for report in watcher.folder.glob("report.*")]
    say("FAILED:\n  " + "\n  ".join(dict.fromkeys(found)) if found else "passed")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
