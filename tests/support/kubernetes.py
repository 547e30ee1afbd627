"""A real Kubernetes API server with RBAC, and its etcd, on loopback."""

import base64
import contextlib
import json
import tempfile
from pathlib import Path

import pytest

from support.api import Certificates, call
from support.programs import free_ports, program, running, wait_until


class Kubernetes:
    def __init__(self, port, certificates):
        self.port = port
        self.address = f"https://127.0.0.1:{port}"
        self.certificates = certificates
        self.token = "admin-token"

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return call(method, self.address + path, body, headers, self.certificates.server_context())

    def create(self, collection, name, **fields):
        return self.request("POST", collection, {"metadata": {"name": name}, **fields})

    def put_secret(self, namespace, name, data):
        if namespace not in [item["metadata"]["name"] for item in self.request("GET", "/api/v1/namespaces")["items"]]:
            self.create("/api/v1/namespaces", namespace)
        encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
        self.create(f"/api/v1/namespaces/{namespace}/secrets", name, data=encoded)

    def account(self, namespace, name):
        """The token of a new service account."""
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.create(accounts, name)
        return self.request("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]

    def allow(self, namespace, secret, kind, name):
        """Lets a ServiceAccount or a User get that one Secret."""
        rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}"
        rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [secret], "verbs": ["get"]}
        self.create(f"{rbac}/roles", name, rules=[rule])
        subject = {"kind": kind, "name": name} | ({"namespace": namespace} if kind == "ServiceAccount" else {})
        self.create(f"{rbac}/rolebindings", name, subjects=[subject], roleRef={"kind": "Role", "name": name})

        user = f"system:serviceaccount:{namespace}:{name}" if kind == "ServiceAccount" else name
        asked = {"namespace": namespace, "verb": "get", "resource": "secrets", "name": secret}
        review = {"spec": {"user": user, "resourceAttributes": asked}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.request("POST", reviews, review)["status"]["allowed"], "the role to take effect")

    def kubeconfig(self, user, cluster=None, namespace=None):
        """The text of one whose current context has these fields."""
        cluster = {"server": self.address} | (cluster or {"certificate-authority": str(self.certificates.ca)})
        return json.dumps(
            {
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "c", "user": "u", "namespace": namespace}}],
                "clusters": [{"name": "c", "cluster": cluster}],
                "users": [{"name": "u", "user": user}],
            }
        )


@contextlib.contextmanager
def kubernetes_server():
    api, client, peer = free_ports(3)
    with tempfile.TemporaryDirectory(prefix="kubernetes-") as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        keys = Certificates(folder)
        server = Kubernetes(api, keys)
        (folder / "tokens.csv").write_text(f"{server.token},admin,1,system:masters\n")
        clients, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
        etcd = {
            "data-dir": folder / "etcd",
            "unsafe-no-fsync": "true",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
        }
        apiserver = {
            "etcd-servers": clients,
            "secure-port": api,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": keys.server,
            "tls-private-key-file": keys.server_key,
            "client-ca-file": keys.ca,
            "service-account-issuer": server.address,
            "service-account-key-file": keys.server,
            "service-account-signing-key-file": keys.server_key,
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
        }
        for command, flags in (("etcd", etcd), ("kube-apiserver", apiserver)):
            words = [program(command), *(f"--{flag}={value}" for flag, value in flags.items())]
            stack.enter_context(running(words, folder / f"{command}.log"))
        binding = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:basic-user"
        wait_until(lambda: server.request("GET", binding), "the Kubernetes API server", timeout=180)
        yield server


@pytest.fixture(scope="session")
def kubernetes():
    with kubernetes_server() as server:
        yield server
