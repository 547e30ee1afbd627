"""A real Vault on loopback, in memory, with KV v2 at `secret/` and KV v1 at `kv/`."""

import contextlib
import tempfile
import urllib.parse
import uuid
from pathlib import Path

import pytest

from support.api import Certificates, call
from support.programs import free_ports, program, running, wait_until

SERVER = """
disable_mlock      = true
disable_clustering = true
api_addr           = "{address}"
storage "inmem" {{}}
listener "unix" {{ address = "{folder}/vault.sock" }}
listener "tcp" {{
  address = "127.0.0.1:{port}"
  {tls}
}}
"""


class Vault:
    def __init__(self, address, folder, certificates):
        self.address = address
        self.folder = folder
        self.socket = folder / "vault.sock"
        self.certificates = certificates
        self.token = ""
        self.unseal_key = ""

    @property
    def env(self):
        """The usual variables, with a root token."""
        tls = {"VAULT_CACERT": str(self.certificates.ca)} if self.certificates else {}
        return {"VAULT_ADDR": self.address, "VAULT_TOKEN": self.token} | tls

    def request(self, method, path, body=None, token=None, headers=None):
        context = self.certificates and self.certificates.client_context()
        headers = {"X-Vault-Token": token or self.token} | (headers or {})
        return call(method, f"{self.address}/v1/{path}", body, headers, context)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None):
        return self.request("POST", path, body or {})

    def put(self, path, fields):
        """Writes a secret, as `vault kv put` does."""
        mount = self.get(f"sys/internal/ui/mounts/{urllib.parse.quote(path)}")["data"]
        key = urllib.parse.quote(path.removeprefix(mount["path"]))
        if (mount["options"] or {}).get("version") == "2":
            # A new mount refuses writes for a moment.
            wait_until(lambda: self.post(f"{mount['path']}data/{key}", {"data": fields}), f"a write to {path}")
        else:
            self.post(mount["path"] + key, fields)

    def mount(self, path, kind, **options):
        self.post(f"sys/mounts/{path}", {"type": kind, "options": options})

    def policy(self, rules):
        """The name of a new policy."""
        name = uuid.uuid4().hex
        self.post(f"sys/policies/acl/{name}", {"policy": rules})
        return name

    def token_with(self, rules, **options):
        """A token with the policy `rules`. `options` are those of auth/token/create, such as `ttl`."""
        return self.post("auth/token/create", {"policies": [self.policy(rules)], **options})["auth"]["client_token"]

    def unseal(self):
        self.post("sys/unseal", {"key": self.unseal_key})
        wait_until(lambda: self.get("sys/mounts"), "Vault to be active")


@contextlib.contextmanager
def vault_server(tls=False):
    """With `tls` it has a CA of its own, in `.certificates`, and is also valid for the name `server.test`."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="vault-") as name:
        folder = Path(name)
        keys = Certificates(folder) if tls else None
        server = Vault(f"{'https' if tls else 'http'}://127.0.0.1:{port}", folder, keys)
        listener = (
            f'tls_cert_file = "{keys.server}"\ntls_key_file = "{keys.server_key}"' if tls else "tls_disable = true"
        )
        config = folder / "vault.hcl"
        config.write_text(SERVER.format(address=server.address, folder=folder, port=port, tls=listener))
        with running(
            [program("vault"), "server", "-config", config], folder / "vault.log", env={"HOME": folder}
        ) as process:
            server.process = process
            wait_until(lambda: server.get("sys/init"), "Vault to listen")
            made = server.request("PUT", "sys/init", {"secret_shares": 1, "secret_threshold": 1})
            server.token, server.unseal_key = made["root_token"], made["keys"][0]
            server.unseal()
            server.mount("secret", "kv", version="2")
            server.mount("kv", "kv", version="1")
            wait_until(lambda: server.get("secret/config"), "the KV mount")
            yield server


@pytest.fixture(scope="session")
def vault():
    with vault_server() as server:
        yield server
