"""A mock of Google's token services, metadata server, Secret Manager and Cloud KMS.

No emulator of them exists. tests/e2e/test_cloud_mocks.py has Google's own Python clients use this one.
"""

import base64
import json
import re
import time
import urllib.parse
import uuid

import pytest

from support.fake_server import fake_server

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
ACCOUNT = "app@shop.iam.gserviceaccount.com"
INSTANCE = "vm@shop.iam.gserviceaccount.com"
KEY = "projects/shop/locations/global/keyRings/ring/cryptoKeys/sops"
AUDIENCE = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci"
ID_TOKEN = "the-token-of-the-ci-job"


def crc32c(data):
    total = 0xFFFFFFFF
    for byte in data:
        total ^= byte
        for _ in range(8):
            total = total >> 1 ^ 0x82F63B78 * (total & 1)
    return str(total ^ 0xFFFFFFFF)


assert crc32c(b"123456789") == str(0xE3069283)


def google_error(code, status, message=""):
    return code, {"error": {"code": code, "status": status, "message": message}}


class Google:
    def __init__(self, signing_key):
        self.signing_key = signing_key
        self.server = None
        # Each secret's versions, from 1: bytes, or the state of one that cannot be read.
        self.secrets = {}
        self.owners = {}
        self.denied = set()
        # Who has called an API, in order.
        self.callers = []
        self.wrapped = {}
        self.lifetime = 3600

    @property
    def endpoints(self):
        apis = [f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{api}" for api in ("SECRETMANAGER", "CLOUDKMS", "IAMCREDENTIALS")]
        for_sops = {"SOPS_GCP_KMS_ENDPOINT": self.server.address, "SOPS_GCP_KMS_CLIENT_TYPE": "rest"}
        return dict.fromkeys(apis, f"{self.server.address}/") | for_sops

    @property
    def env(self):
        """The usual variables, with a token."""
        return self.endpoints | {"GOOGLE_OAUTH_ACCESS_TOKEN": self.token("given"), "GOOGLE_CLOUD_PROJECT": "shop"}

    @property
    def instance_env(self):
        return dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], self.server.address.removeprefix("http://"))

    def credential_files(self, folder):
        """The path of each kind of file, and whose token it gives."""
        address = self.server.address
        (folder / "id-token").write_text(ID_TOKEN)
        account = {"client_email": ACCOUNT, "private_key": self.signing_key.key.read_text(), "project_id": "shop"}
        user = {"client_id": "id", "client_secret": "of-gcloud", "refresh_token": "refresh", "quota_project_id": "pay"}
        external = {"type": "external_account", "audience": AUDIENCE, "token_url": f"{address}/token"}
        external["subject_token_type"] = "urn:ietf:params:oauth:token-type:jwt"
        by_url = {"url": f"{address}/id-token?audience=x", "headers": {"Authorization": "Bearer of-ci"}}
        by_url["format"] = {"type": "json", "subject_token_field_name": "value"}
        impersonation = f"{address}/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"
        files = {
            "account": ({"type": "service_account", "token_uri": f"{address}/token"} | account, ACCOUNT),
            "user": ({"type": "authorized_user", "token_uri": f"{address}/token"} | user, "user"),
            "external": (external | {"credential_source": {"file": str(folder / "id-token")}}, "federated"),
            "impersonating": (
                external | {"credential_source": by_url, "service_account_impersonation_url": impersonation},
                ACCOUNT,
            ),
        }
        for name, (content, _) in files.items():
            (folder / f"{name}.json").write_text(json.dumps(content))
        return {name: (str(folder / f"{name}.json"), owner) for name, (_, owner) in files.items()}

    def token(self, owner):
        token = f"ya29.{uuid.uuid4().hex}"
        self.owners[token] = owner
        return token

    def grant(self, owner):
        return 200, {"access_token": self.token(owner), "expires_in": self.lifetime, "token_type": "Bearer"}

    def answer(self, request):
        url = urllib.parse.urlsplit(request.path)
        path = urllib.parse.unquote(url.path)
        if path == "/token":
            return self.exchange(request)
        if path == "/id-token":
            return (200, {"value": ID_TOKEN}) if request.headers["Authorization"] == "Bearer of-ci" else (401, b"")
        if not path.startswith("/v1/"):
            status, body = self.metadata(request, path, dict(urllib.parse.parse_qsl(url.query)))
            kind = "application/text" if isinstance(body, bytes) else "application/json"
            return status, body, {"Metadata-Flavor": "Google", "Content-Type": kind}
        caller = self.owners.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not caller:
            return google_error(401, "UNAUTHENTICATED")
        self.callers.append(caller)
        if caller in self.denied:
            return google_error(403, "PERMISSION_DENIED")
        name, _, method = path.removeprefix("/v1/").rpartition(":")
        return getattr(self, method.lower())(name, json.loads(request.body or "{}"))

    def exchange(self, request):
        form = dict(urllib.parse.parse_qsl(request.body.decode()))
        assert request.headers["Content-Type"].startswith("application/x-www-form-urlencoded")
        if form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer":
            _, claims = self.signing_key.verified(form["assertion"])
            if (claims.get("aud"), claims.get("scope")) == ("https://oauth2.googleapis.com/token", SCOPE):
                return self.grant(claims["iss"])
        wanted = {
            "user": {"grant_type": "refresh_token", "client_id": "id", "client_secret": "of-gcloud"}
            | {"refresh_token": "refresh"},
            "federated": {"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange", "audience": AUDIENCE}
            | {"subject_token": ID_TOKEN, "subject_token_type": "urn:ietf:params:oauth:token-type:jwt"}
            | {"requested_token_type": "urn:ietf:params:oauth:token-type:access_token"},
        }
        owner = next((owner for owner, fields in wanted.items() if fields.items() <= form.items()), None)
        return self.grant(owner) if owner else (400, {"error": "invalid_grant", "error_description": str(form)})

    def metadata(self, request, path, query):
        if request.headers["Metadata-Flavor"] != "Google":
            return 403, b""
        place = re.sub(r"^/computeMetadata/v1/(instance/service-accounts/[^/]+)?", "", path)
        if place == "/token":
            return self.grant(INSTANCE)
        known = {
            "/": {"email": INSTANCE, "scopes": [SCOPE]},
            "/email": INSTANCE.encode(),
            "/identity": f"identity.{query.get('audience')}.{query.get('format')}".encode(),
            "project/project-id": b"shop",
        }
        return (200, known[place]) if place in known else (404, b"")

    def access(self, name, body):
        secret, _, version = name.partition("/versions/")
        versions = dict(enumerate(self.secrets.get(secret, []), 1))
        data = versions.get(len(versions) if version == "latest" else int(version))
        if data is None:
            return google_error(404, "NOT_FOUND", f"Secret [{secret}] not found or has no versions.")
        if isinstance(data, str):
            return google_error(400, "FAILED_PRECONDITION", f"Secret Version [{name}] is in {data} state.")
        return 200, {"name": name, "payload": {"data": base64.b64encode(data).decode(), "dataCrc32c": crc32c(data)}}

    def encrypt(self, name, body):
        plaintext, ciphertext = base64.b64decode(body["plaintext"]), uuid.uuid4().bytes * 3
        if name != KEY:
            return google_error(404, "NOT_FOUND")
        if body.get("plaintextCrc32c", crc32c(plaintext)) != crc32c(plaintext):
            return google_error(400, "INVALID_ARGUMENT")
        self.wrapped[name, ciphertext] = plaintext
        return 200, {"ciphertext": base64.b64encode(ciphertext).decode(), "ciphertextCrc32c": crc32c(ciphertext)}

    def decrypt(self, name, body):
        plaintext = self.wrapped.get((name, base64.b64decode(body["ciphertext"])))
        if plaintext is None:
            return google_error(400, "INVALID_ARGUMENT")
        return 200, {"plaintext": base64.b64encode(plaintext).decode(), "plaintextCrc32c": crc32c(plaintext)}

    def generateaccesstoken(self, name, body):
        assert body["scope"] == [SCOPE]
        ends = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + int(body["lifetime"][:-1])))
        return 200, {"accessToken": self.token(name.rpartition("/")[2]), "expireTime": ends}

    def signjwt(self, name, body):
        return 200, {"keyId": "1", "signedJwt": f"{name} {body['payload']}"}


@pytest.fixture
def google(signing_key):
    mock = Google(signing_key)
    with fake_server(mock.answer) as mock.server:
        yield mock
