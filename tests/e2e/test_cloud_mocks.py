"""The vendors' own clients sign in to the mocks of Google and Azure in each way that inlay does, and read from them."""

import json

from support.google import INSTANCE
from support.keys import run_peer
from support.programs import ROOT, without_clouds


def read_with_vendor_client(cloud, reads, env):
    env = env | {"HTTP_PROXY": without_clouds()["HTTPS_PROXY"]}
    script = ROOT / "tests/cases/vendor_clients.py"
    return json.loads(
        run_peer("cloud-python", script, cloud, stdin=json.dumps(reads), env=env | {"NO_PROXY": "127.0.0.1"})
    )


def test_googles_clients_accept_the_mock(google, tmp_path):
    google.secrets["projects/shop/secrets/db"] = ["DESTROYED", b"hunter2"]
    files = google.credential_files(tmp_path).values()
    latest = "projects/shop/secrets/db/versions/latest"
    reads = [({"GOOGLE_APPLICATION_CREDENTIALS": path}, latest) for path, _ in files]
    reads += [({}, name) for name in (latest, latest.replace("latest", "1"), latest.replace("db", "none"))]
    env = google.endpoints | google.instance_env | {"HOME": tmp_path, "GOOGLE_CLOUD_PROJECT": "shop"}
    assert read_with_vendor_client("google", reads, env) == ["hunter2"] * 5 + [400, 404]
    assert {owner for _, owner in files} | {INSTANCE} == set(google.callers)


def test_microsofts_clients_accept_the_mock(azure, tmp_path):
    azure.secrets |= {"db": {"v1": "hunter2"}, "off": {"v1": None}}
    ways = azure.ways_to_sign_in(tmp_path).values()
    reads = [(variables, "db") for variables, _ in ways] + [(azure.env, "none"), (azure.env, "off")]
    env = azure.endpoints | {"HOME": tmp_path, "AZURE_TOKEN_CREDENTIALS": "prod"}
    assert read_with_vendor_client("azure", reads, env) == ["hunter2"] * 6 + ["404 SecretNotFound", "403 Forbidden"]
    assert azure.callers[:6] == [owner for _, owner in ways]
