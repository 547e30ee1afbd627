"""Real Nomad agents on loopback, with ACLs on and the raw_exec driver."""

import collections
import contextlib
import os
import signal
import subprocess
import tempfile
import urllib.error
import urllib.parse
from pathlib import Path

import pytest

from support.api import call
from support.programs import clean_environment, free_ports, program, running, wait_until

AGENT = """
disable_update_check = true
bind_addr            = "127.0.0.1"
ports     {{ http = {http}, rpc = {rpc}, serf = {serf} }}
advertise {{ http = "127.0.0.1", rpc = "127.0.0.1", serf = "127.0.0.1" }}
acl       {{ enabled = true, token_min_expiration_ttl = "1s" }}
consul    {{ address = "{consul}", auto_advertise = false, server_auto_join = false, client_auto_join = false }}
plugin "raw_exec" {{ config {{ enabled = true }} }}
client {{
  network_interface        = "lo"
  cpu_total_compute        = 100000
  memory_total_mb          = 100000
  disk_total_mb            = 1000000
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
  gc_max_allocs            = 1000
  options = {{
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean{no_consul}"
    "driver.allowlist"     = "raw_exec"
  }}
}}
"""
SERVER = 'server { enabled = true, bootstrap_expect = 1, heartbeat_grace = "10m" }\n'


class Nomad:
    def __init__(self, address, folder, release="nomad"):
        self.release = release
        self.address = address
        self.folder = folder
        self.token = ""

    @property
    def env(self):
        """The usual variables, with a management token."""
        return {"NOMAD_ADDR": self.address, "NOMAD_TOKEN": self.token}

    def request(self, method, path, body=None):
        """The answer's JSON. A refusal raises HTTPError, which `wait_until` takes for "not yet"."""
        return call(method, f"{self.address}/v1/{path}", body, {"X-Nomad-Token": self.token})

    def get(self, path):
        return self.request("GET", path)

    def cli(self, *arguments, stdin=b"", cwd=None, env=None, check=True):
        """Runs the `nomad` program against this agent."""
        result = subprocess.run(
            [program(self.release), *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=cwd,
            env=clean_environment(**(self.env | (env or {}))),
            timeout=180,
            check=False,
        )
        assert not check or result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
        return result

    def put_variable(self, path, items, namespace="default"):
        self.request("PUT", f"var/{path}?namespace={namespace}", {"Items": items})

    def variable(self, path, namespace="default"):
        """Its items, or None when there is no such variable."""
        try:
            return self.get(f"var/{path}?namespace={namespace}")["Items"]
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    def token_with(self, name, rules):
        """A token whose one policy is `rules`."""
        self.request("POST", f"acl/policy/{name}", {"Name": name, "Rules": rules})
        return self.request("POST", "acl/token", {"Type": "client", "Policies": [name]})["SecretID"]

    def stop_jobs(self):
        """Purges every job and waits for its tasks to end, since they would outlive the agent."""
        for job in self.get("jobs?namespace=*"):
            job_id = urllib.parse.quote(job["ID"], safe="")
            self.request("DELETE", f"job/{job_id}?namespace={job['Namespace']}&purge=true&no_shutdown_delay=true")
        wait_until(
            lambda: all(a["ClientStatus"] not in ("pending", "running") for a in self.get("allocations?namespace=*")),
            "Nomad's tasks to end",
        )


def _unmount_below(folder):
    """As root, Nomad mounts a tmpfs for each task's secrets, and leaves it."""
    mounts = Path("/proc/self/mounts")
    for line in reversed(mounts.read_text().splitlines() if mounts.exists() else []):
        if (target := line.split()[1]).startswith(f"{folder}/"):
            subprocess.run(["umount", "-l", target], capture_output=True, check=False)


def _descendants(pid):
    children = collections.defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            children[int(stat.read_bytes().rpartition(b")")[2].split()[1])].append(int(stat.parent.name))
    found = list(children[pid])
    for each in found:
        found.extend(children[each])
    return found


def _kill(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


class Agent:
    """A process that a test may stop, and start again on the same state. Its tasks run on until the test is over."""

    def __init__(self, stack, folder, config, consul, release):
        self.http, self.rpc, serf, unused = free_ports(4)
        self.folder = folder
        folder.mkdir(exist_ok=True)
        settings = {"consul": consul or f"127.0.0.1:{unused}", "no_consul": "" if consul else ",consul"}
        (folder / "agent.hcl").write_text(AGENT.format(http=self.http, rpc=self.rpc, serf=serf, **settings) + config)
        self.command = [program(release), "agent", "-config", folder / "agent.hcl", "-data-dir", folder / "data"]
        self.tasks = stack.enter_context(contextlib.ExitStack())
        self.process = stack.enter_context(contextlib.ExitStack())

    def start(self, *flags):
        self.stop()
        process = self.process.enter_context(running([*self.command, *flags], self.folder / "agent.log"))
        self.process.callback(self._remember_tasks, process.pid)

    def _remember_tasks(self, pid):
        for each in _descendants(pid):
            with contextlib.suppress(ProcessLookupError):
                self.tasks.callback(_kill, os.pidfd_open(each))

    def stop(self):
        self.process.close()


@contextlib.contextmanager
def _server(config, consul, release):
    with (
        tempfile.TemporaryDirectory(prefix="nomad-", ignore_cleanup_errors=True) as name,
        contextlib.ExitStack() as stack,
    ):
        folder = Path(name)
        folder.chmod(0o755)
        stack.callback(_unmount_below, folder)
        server = Agent(stack, folder, SERVER + config, consul, release)
        api = Nomad(f"http://127.0.0.1:{server.http}", folder, release)
        server.start()
        wait_until(lambda: api.get("status/leader"), "Nomad to elect a leader")
        api.token = wait_until(lambda: api.request("POST", "acl/bootstrap"), "Nomad's ACLs")["SecretID"]
        # A client that registers before the server has made its keyring waits up to 30 s to try again.
        wait_until(lambda: api.request("PUT", "var/ready", {"Items": {"a": "b"}}), "Nomad's keyring")
        api.request("DELETE", "var/ready")
        yield stack, server, api


def _wait_for_client(api):
    wait_until(lambda: any(node["Status"] == "ready" for node in api.get("nodes")), "a Nomad client")


@contextlib.contextmanager
def nomad_server(config=""):
    """With no client."""
    with _server(config, None, "nomad") as (_, _, api):
        yield api


@contextlib.contextmanager
def nomad_agent(config="", consul=None, release="nomad"):
    """Server and client in one. `config` is more of its HCL, and `consul` the `host:port` of a Consul agent."""
    with _server(config, consul, release) as (stack, server, api):
        server.start("-client")
        _wait_for_client(api)
        stack.callback(api.stop_jobs)
        yield api


@contextlib.contextmanager
def nomad_pair(config="", consul=None, release="nomad"):
    """A server and a client as two agents. Gives the API and both."""
    with _server(config, consul, release) as (stack, server, api):
        joins = f'client {{ enabled = true, servers = ["127.0.0.1:{server.rpc}"] }}\n'
        client = Agent(stack, api.folder / "client", joins + config, consul, release)
        client.start()
        _wait_for_client(api)
        stack.callback(api.stop_jobs)
        yield api, server, client


@pytest.fixture(scope="session")
def nomad():
    with nomad_agent() as agent:
        yield agent


WORKLOAD_IDENTITY = """
vault {{
  enabled = true
  address = "{address}"
  default_identity {{
    aud = ["vault.io"]
    ttl = "1h"
  }}
}}
"""


@contextlib.contextmanager
def trusted_by(vault, nomad, policy, mount="jwt-nomad"):
    """Lets the tasks of an agent that has `WORKLOAD_IDENTITY` log in to Vault."""
    vault.post(f"sys/auth/{mount}", {"type": "jwt"})
    keys = f"{nomad.address}/.well-known/jwks.json"
    vault.post(f"auth/{mount}/config", {"jwks_url": keys, "default_role": "workloads"})
    role = {"role_type": "jwt", "bound_audiences": "vault.io", "token_period": "30m"}
    claim = {"user_claim": "/nomad_job_id", "user_claim_json_pointer": True}
    vault.post(f"auth/{mount}/role/workloads", role | claim | {"token_policies": [vault.policy(policy)]})
    try:
        yield
    finally:
        vault.request("DELETE", f"sys/auth/{mount}")
