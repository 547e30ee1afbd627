"""kubernetes_secret, and Vault's Kubernetes login, against a real API server."""

import base64
import json
import subprocess

import pytest

from support.programs import INLAY, skip
from support.reading import block, failure, value

CALL = 'kubernetes_secret("ops/db", "password")'


@pytest.fixture(scope="module")
def token(kubernetes):
    """Of an account that may get ops/db, and nothing else."""
    kubernetes.put_secret("ops", "db", {"password": b"hunter2", "tls.key": bytes(range(256))})
    kubernetes.put_secret("ops", "other", {})
    account = kubernetes.account("ops", "reader")
    kubernetes.allow("ops", "db", "ServiceAccount", "reader")
    kubernetes.allow("ops", "db", "User", "client")
    return account


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def in_a_pod(inlay, kubernetes, token, *arguments):
    """Runs inlay in a mount namespace of its own, whose /var/run holds what Kubernetes gives a pod."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True, check=False).returncode != 0:
        skip("this system allows no user namespaces")
    for name, content in {"token": token, "namespace": "ops", "ca.crt": kubernetes.certificates.ca.read_text()}.items():
        inlay.write(f"run/secrets/kubernetes.io/serviceaccount/{name}", content)
    env = inlay.environment({"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": kubernetes.port})
    command = [*private, "sh", "-c", 'mount --no-mtab --bind run /var/run && exec "$@"', "sh", INLAY, *arguments]
    return subprocess.run(command, cwd=inlay.folder, env=env, stdout=subprocess.PIPE, check=True).stdout


def test_an_account_that_may_get_one_secret_reads_it_byte_for_byte(inlay, kubernetes, token):
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": token}, namespace="ops"))
    assert value(inlay, CALL) == "hunter2"
    assert (
        value(inlay, 'base64encode(kubernetes_secret("db", "tls.key"))') == base64.b64encode(bytes(range(256))).decode()
    )
    assert inlay("eval", "-json", CALL).json == "(sensitive)"
    assert "is forbidden" in failure(inlay, 'try(kubernetes_secret("ops/other"), 1)')


def test_absent_empty_and_unknown_are_told_apart(inlay, kubernetes, token):
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": kubernetes.token}))
    assert value(inlay, 'kubernetes_secret("ops/other")') == {}
    assert value(inlay, 'try(kubernetes_secret("ops/absent"), kubernetes_secret("absent/db"), 1)') == 1
    assert "no such Secret" in failure(inlay, 'kubernetes_secret("ops/absent")')
    assert "NAMESPACE/NAME" in failure(inlay, 'kubernetes_secret("ops/db/password")')
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": "unknown"}))
    assert "not valid" in failure(inlay, f"try({CALL}, 1)")


def test_each_way_to_sign_in(inlay, kubernetes, token):
    keys = kubernetes.certificates
    inlay.write("kube/token", token + "\n")
    plugin = '#!/bin/sh\ncase "$KUBERNETES_EXEC_INFO" in *ExecCredential*) printf %s "$1$REST";; esac\n'
    inlay.write("kube/plugin", plugin).chmod(0o755)

    def printing(**status):
        text = json.dumps({"status": status})
        rest = [{"name": "REST", "value": text[5:]}]
        return {"exec": {"apiVersion": "v1", "command": "./plugin", "args": [text[:5]], "env": rest}}

    for user in (
        {"tokenFile": "token"},
        {"client-certificate": str(keys.client), "client-key": str(keys.client_key)},
        {"client-certificate-data": encoded(keys.client), "client-key-data": encoded(keys.client_key)},
        {"token": kubernetes.token, "as": "client"},
        printing(token=token),
        printing(clientCertificateData=keys.client.read_text(), clientKeyData=keys.client_key.read_text()),
    ):
        inlay.write("kube/config", kubernetes.kubeconfig(user, {"certificate-authority-data": encoded(keys.ca)}))
        assert value(inlay, CALL, env={"KUBECONFIG": "kube/config"}) == "hunter2"
        assert "is forbidden" in failure(inlay, 'kubernetes_secret("ops/other")', env={"KUBECONFIG": "kube/config"})
    inlay.write("kube/config", kubernetes.kubeconfig(printing()))
    assert "gave no credential" in failure(inlay, CALL, env={"KUBECONFIG": "kube/config"})


def test_a_plugin_is_told_of_the_cluster_what_kubectl_tells_it(inlay, kubernetes, token):
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}}
    inlay.write("plugin", '#!/bin/sh\nprintf %s "$KUBERNETES_EXEC_INFO" > told; printf %s "$1"\n').chmod(0o755)
    plugin = {"apiVersion": reply["apiVersion"], "command": "../plugin", "args": [json.dumps(reply)]}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "ops"}}
    cluster = {"certificate-authority": str(kubernetes.certificates.ca), "extensions": [extension]}
    user = {"exec": plugin | {"provideClusterInfo": True, "interactiveMode": "Never"}}
    inlay.write("kube/config", kubernetes.kubeconfig(user, cluster))
    assert value(inlay, CALL, env={"KUBECONFIG": "kube/config"}) == "hunter2"
    assert json.loads((inlay.folder / "told").read_text())["spec"]["cluster"] == {
        "server": kubernetes.address,
        "certificate-authority-data": encoded(kubernetes.certificates.ca),
        "config": {"audience": "ops"},
    }


def test_the_server_is_verified(inlay, kubernetes, token):
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": token}, {"insecure-skip-tls-verify": False}))
    assert "certificate" in failure(inlay, CALL)


def test_the_first_file_to_define_a_name_wins(inlay, kubernetes, token):
    inlay.write("first", f"\ufeffusers:\r\n- name: u\r\n  user:\r\n    token: {token}\r\n")
    inlay.write("second", kubernetes.kubeconfig({"token": "unknown"}))
    assert value(inlay, CALL, env={"KUBECONFIG": "absent:first::second"}) == "hunter2"


def test_a_named_cluster_has_its_own_kubeconfig(inlay, kubernetes, token):
    inlay.write("prod", kubernetes.kubeconfig({"token": token}))
    inlay.write("inlay.hcl", block("kubernetes", name="prod", kubeconfig="prod", context="test"))
    assert value(inlay, 'kubernetes_secret("ops/db", "password", { cluster = "prod" })') == "hunter2"
    assert "there is no kubeconfig" in failure(inlay, CALL)


def test_a_broken_kubeconfig_is_not_quoted(inlay):
    inlay.write("home/.kube/config", 'users:\n- user: {token: "hunter2\n')
    message = failure(inlay, f"try({CALL}, 1)")
    assert ".kube/config" in message and "hunter2" not in message


def test_inside_a_pod(inlay, kubernetes, token):
    output = in_a_pod(inlay, kubernetes, token, "eval", "-json", "-reveal", 'kubernetes_secret("db", "password")')
    assert json.loads(output) == "hunter2"


def test_a_pod_logs_in_to_vault(inlay, kubernetes, token, vault):
    vault.put("secret/pod", {"k": "in"})
    vault.post("sys/auth/kubernetes", {"type": "kubernetes"})
    cluster = {"kubernetes_host": kubernetes.address, "kubernetes_ca_cert": kubernetes.certificates.ca.read_text()}
    vault.post("auth/kubernetes/config", cluster | {"token_reviewer_jwt": kubernetes.account("ops", "reviewer")})
    binding = {"roleRef": {"kind": "ClusterRole", "name": "system:auth-delegator"}}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "reviewer", "namespace": "ops"}]
    kubernetes.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", "reviewer", **binding)
    kubernetes.allow("ops", "none", "ServiceAccount", "reviewer")
    role = {"bound_service_account_names": "reader", "bound_service_account_namespaces": "ops"}
    role["token_policies"] = [vault.policy('path "secret/data/pod" { capabilities = ["read"] }')]
    vault.post("auth/kubernetes/role/web", role)
    inlay.write("inlay.hcl", block("vault", block('auth "kubernetes"', role="web"), address=vault.address))

    assert (
        json.loads(in_a_pod(inlay, kubernetes, token, "eval", "-json", "-reveal", 'vault("secret/pod", "k")')) == "in"
    )


def test_refs_check_asks_the_api_server(inlay, kubernetes, token):
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": token}))
    inlay.write("a.tpl", '${kubernetes_secret("ops/db", "k")}${kubernetes_secret("ops/other", "k")}')
    references = inlay("refs", "-check", "-json", "a.tpl", status=1).json["references"]
    assert [reference["access"] for reference in references] == ["allowed", "denied"]


def test_doctor_judges_the_credentials(inlay, kubernetes):
    nowhere = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], "unix://no.sock")
    for token, status in ((kubernetes.token, "ok"), ("a-wrong-token", "error")):
        path = inlay.write("kubeconfig", kubernetes.kubeconfig({"token": token}))
        result = inlay("doctor", "-json", env=nowhere | {"KUBECONFIG": path}, status=1)
        checks = {check["name"]: check["status"] for check in result.json["checks"]}
        assert (checks["kubernetes"], checks["kubernetes token"]) == ("ok", status)
        assert token not in result.out


def test_ansibles_lookup_gives_the_secret_as_the_server_has_it(inlay, kubernetes, token):
    inlay.write("home/.kube/config", kubernetes.kubeconfig({"token": kubernetes.token}))
    call = "query('kubernetes.core.k8s', kind='Secret', namespace='ops', resource_name='{}')".format
    inlay.write("t.j2", f"{{{{ {call('db')}[0].data.password | b64decode }}}} {{{{ {call('absent')} }}}}")
    assert inlay("render", "t.j2").out == "hunter2 []"
    assert "hunter2" not in inlay("render", "t.j2", "-redact").out
