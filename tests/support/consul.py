"""A real Consul agent on loopback, in memory."""

import contextlib
import json
import tempfile
import urllib.parse
import uuid
from pathlib import Path

import pytest

from support.api import Certificates, call
from support.programs import free_ports, program, running, wait_until


class Consul:
    def __init__(self, port, certificates):
        self.host_port = f"127.0.0.1:{port}"
        self.address = f"{'https' if certificates else 'http'}://{self.host_port}"
        self.certificates = certificates
        self.token = str(uuid.uuid4())

    @property
    def env(self):
        """The usual variables, with a management token."""
        env = {"CONSUL_HTTP_ADDR": self.address, "CONSUL_HTTP_TOKEN": self.token}
        if keys := self.certificates:
            env |= {"CONSUL_CACERT": keys.ca, "CONSUL_CLIENT_CERT": keys.client, "CONSUL_CLIENT_KEY": keys.client_key}
        return {name: str(value) for name, value in env.items()}

    def request(self, method, path, body=None):
        context = self.certificates and self.certificates.client_context()
        return call(method, f"{self.address}/v1/{path}", body, {"X-Consul-Token": self.token}, context)

    def get(self, path):
        return self.request("GET", path)

    def put(self, key, value):
        return self.request("PUT", f"kv/{urllib.parse.quote(key)}", value.encode() if isinstance(value, str) else value)

    def register(self, name, node, address, port, tags=(), status="passing"):
        """Adds an instance of a service, on a node that has `address`."""
        instance = f"{name}-{node}"
        service = {"ID": instance, "Service": name, "Port": port, "Tags": list(tags)}
        check = {"CheckID": instance, "Name": instance, "ServiceID": instance, "Status": status}
        self.request("PUT", "catalog/register", {"Node": node, "Address": address, "Service": service, "Check": check})

    def token_with(self, rules):
        """A token whose one policy is `rules`. It needs `acls`."""
        policy = self.request("PUT", "acl/policy", {"Name": uuid.uuid4().hex, "Rules": rules})
        return self.request("PUT", "acl/token", {"Policies": [{"ID": policy["ID"]}]})["SecretID"]


@contextlib.contextmanager
def consul_agent(acls=False, tls=False, port=None, connect=False, dev=True):
    """With `tls` it has a CA of its own, in `.certificates`, and demands a client certificate. `port` is the API's.

    Without `dev` it starts more slowly, and answers as in production, with JSON that is not indented.
    """
    api, serf, rpc = free_ports(3)
    api = port or api
    with tempfile.TemporaryDirectory(prefix="consul-") as name:
        folder = Path(name)
        keys = Certificates(folder) if tls else None
        agent = Consul(api, keys)
        ports = dict.fromkeys(["http", "https", "dns", "grpc", "serf_wan"], -1) | {"serf_lan": serf, "server": rpc}
        config = {
            "bind_addr": "127.0.0.1",
            "node_name": "agent",
            "log_level": "warn",
            "disable_update_check": True,
            "connect": {"enabled": connect},
            "ports": ports | {"https" if tls else "http": api},
        }
        if acls:
            config["primary_datacenter"] = "dc1"
            tokens = {"master": agent.token, "agent": agent.token}
            config["acl"] = {"enabled": True, "default_policy": "deny", "tokens": tokens}
        if tls:
            config |= {"ca_file": keys.ca, "cert_file": keys.server, "key_file": keys.server_key}
            config["verify_incoming_https"] = True
        (folder / "agent.json").write_text(json.dumps(config, default=str))
        mode = ["-dev"] if dev else ["-server", "-bootstrap", "-data-dir", folder / "data"]
        command = [program("consul"), "agent", *mode, "-config-file", folder / "agent.json"]
        with running(command, folder / "agent.log") as process:
            agent.process = process
            wait_until(lambda: agent.put("ready", "yes"), "Consul to elect a leader")
            agent.request("DELETE", "kv/ready")
            if acls:
                wait_until(lambda: agent.get("acl/policies"), "Consul's ACLs")
            yield agent


@pytest.fixture(scope="session")
def consul():
    with consul_agent() as agent:
        yield agent
