"""examples/operator against a real Kubernetes API server, as an unprivileged user."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from support.programs import INLAY, ROOT, clean_environment, program, skip, wait_until

EXAMPLE = ROOT / "examples/operator"
PASSWORDS = {"solr-dev": "dev-example", "solr-prd": "prd-example"}
ADMINS = {"solr-dev": "dev-admin-4Rt9", "solr-prd": "prd-admin-7Hq2"}
ACCOUNT = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def apply(kubernetes, name, namespace=None):
    for manifest in yaml.safe_load_all((EXAMPLE / "manifests" / name).read_text()):
        version = manifest["apiVersion"]
        place = f"/namespaces/{namespace}" if namespace else ""
        kubernetes.request(
            "POST", f"/{'apis' if '/' in version else 'api'}/{version}{place}/{manifest['kind'].lower()}s", manifest
        )


def may(kubernetes, account, verb, namespace, name="ansible-vault"):
    asked = {"namespace": namespace, "verb": verb, "resource": "secrets", "name": name}
    review = {"spec": {"user": f"system:serviceaccount:{account}:solr-operator", "resourceAttributes": asked}}
    return kubernetes.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]


@pytest.fixture(scope="module")
def cluster(kubernetes):
    apply(kubernetes, "crd.yaml")
    apply(kubernetes, "namespaces.yaml")
    for namespace, password in PASSWORDS.items():
        kubernetes.put_secret(namespace, "ansible-vault", {"password": f"{password}\n".encode()})
        apply(kubernetes, "operator.yaml", namespace)
        wait_until(lambda own=namespace: may(kubernetes, own, "get", own), "the role to take effect")
    return kubernetes


class Pod:
    """A copy of the example that the unprivileged user owns, with one namespace's service account."""

    def __init__(self, folder, cluster, namespace):
        self.folder = folder
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        shutil.copy(INLAY, folder / "inlay")
        shutil.copy(cluster.certificates.ca, folder / "ca.pem")
        (folder / "inlay-client").symlink_to("inlay")
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/solr-operator/token"
        token = cluster.request("POST", path, {"spec": {}})["status"]["token"]
        (folder / "kubeconfig").write_text(cluster.kubeconfig({"token": token}, {"certificate-authority": "ca.pem"}))
        (folder / "env").mkdir()
        variables = {"ansible_operator_meta": {"namespace": namespace}, "solr_home": str(folder)}
        (folder / "env/extravars").write_text(yaml.safe_dump(variables))
        if ACCOUNT:
            subprocess.run(["chown", "-R", "nobody", folder], check=True)

    def run(self, *command, status=0):
        ansible = Path(program("ansible-playbook")).parent
        path = f"{self.folder}:{ansible}:{os.environ['PATH']}"
        env = clean_environment(
            HOME=self.folder,
            TMPDIR=self.folder,
            PATH=path,
            KUBECONFIG=self.folder / "kubeconfig",
            ANSIBLE_REMOTE_TMP=self.folder / "tmp",
        )
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=env,
            input="",
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **ACCOUNT,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def files_with(self, text):
        files = [path for path in self.folder.rglob("*") if path.is_file() and path.name != "README.md"]
        return [str(path.relative_to(self.folder)) for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def pod(cluster):
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="operator-") as folder:
        yield lambda namespace: Pod(Path(folder), cluster, namespace)


def test_the_operator_may_get_its_own_secret_and_no_more(cluster):
    assert not any(may(cluster, "solr-prd", verb, "solr-prd") for verb in ["create", "list", "watch", "update"])
    assert not may(cluster, "solr-prd", "get", "solr-prd", "another")
    assert not may(cluster, "solr-dev", "get", "solr-prd")


def test_ansible_playbook_gets_the_password_and_writes_what_inlay_renders(pod):
    pod = pod("solr-prd")
    pod.run("inlay", "exec", "-pass-key", "solr-prd", "--", "ansible-playbook", "site.yml", "-e", "@env/extravars")
    rendered = pod.run(
        "inlay", "render", "roles/solr/templates/realm.properties.j2", "-role", "roles/solr", "-env", "solr-prd"
    )
    assert ADMINS["solr-prd"] in rendered and (pod.folder / "realm.properties").read_text() == rendered
    assert pod.files_with(PASSWORDS["solr-prd"]) == []


def test_ansible_runner_gets_it_too_and_its_artifacts_hold_no_password(pod):
    runner = shutil.which("ansible-runner") or skip("ansible-runner is missing: apt-get install python3-ansible-runner")
    pod = pod("solr-dev")
    pod.run("inlay", "exec", "-pass-key", "solr-dev", "--", runner, "run", ".", "-p", "site.yml", "-i", "one")
    assert "ANSIBLE_VAULT_IDENTITY_LIST" in (pod.folder / "artifacts/one/command").read_text()
    assert pod.files_with(PASSWORDS["solr-dev"]) == []
    assert pod.files_with(ADMINS["solr-dev"]) == ["realm.properties"]


def test_another_namespaces_password_is_refused_and_nothing_runs(pod):
    output = pod("solr-dev").run("inlay", "exec", "-pass-key", "solr-prd", "--", "echo", "started", status=1)
    assert "solr-prd/ansible-vault" in output and "started" not in output


def test_the_password_is_in_no_variable_and_is_masked(pod):
    output = pod("solr-prd").run(
        "inlay",
        "exec",
        "-mask",
        "-pass-key",
        "solr-prd",
        "--",
        "sh",
        "-c",
        'env; cat "${ANSIBLE_VAULT_IDENTITY_LIST#*@}"',
    )
    assert output.count("(sensitive)") == 1 and output.endswith("\n(sensitive)")


def test_a_link_named_inlay_client_is_a_vault_password_client(pod):
    pod = pod("solr-prd")
    viewed = pod.run("ansible-vault", "view", "--vault-id", "solr-prd@inlay-client", "roles/solr/vars/solr-prd.yml")
    assert ADMINS["solr-prd"] in viewed
    pod.run("inlay-client", "--vault-id", "unknown", status=2)
    assert (
        pod.run("env", "-C", "/", f"INLAY_CONFIG={pod.folder}/inlay.hcl", "inlay-client", "--vault-id", "solr-prd")
        == "prd-example\n"
    )
