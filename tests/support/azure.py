"""A mock of Azure's token service, managed identities and Key Vault.

No emulator of them exists. tests/e2e/test_cloud_mocks.py has Microsoft's own Python clients use this one.
"""

import hashlib
import json
import ssl
import time
import urllib.parse
import uuid

import pytest

from support.api import Certificates
from support.fake_server import fake_server
from support.jwts import base64url, from_base64url

PASSWORD = "the+client/password&"
FEDERATED = "the-token-of-the-pod"
HOST_PASSWORD = "the-identity-header"
MACHINE = {"name": "web-1", "vmScaleSetName": "web", "subscriptionId": "sub", "resourceGroupName": "group"}


def azure_error(status, code, inner=None):
    return status, {"error": {"code": code, "message": code} | ({"innererror": {"code": inner}} if inner else {})}


class Azure:
    """`vault` speaks TLS, and is the token service too. `host` has the managed identities."""

    def __init__(self, signing_key, certificates):
        self.signing_key = signing_key
        self.certificates = certificates
        self.vault = self.host = None
        # Each secret's versions by their names, the current one last. None is a version that is disabled.
        self.secrets = {}
        self.key_versions = ["v1"]
        self.owners = {}
        self.denied = set()
        self.callers = []
        self.wrapped = {}

    @property
    def resource(self):
        """The host 127.0.0.1 lies in the domain 0.0.1, so this fits the rule for challenges. Nothing contacts it."""
        return self.vault.address.replace("127.", "")

    @property
    def endpoints(self):
        return {"SSL_CERT_FILE": str(self.certificates.ca), "AZURE_AUTHORITY_HOST": self.vault.address}

    @property
    def env(self):
        """The usual variables, with a managed identity as App Service has one."""
        return self.endpoints | {
            "IDENTITY_ENDPOINT": f"{self.host.address}/msi/token",
            "IDENTITY_HEADER": HOST_PASSWORD,
        }

    def ways_to_sign_in(self, folder):
        """The variables of each way, and whose token it gives."""
        (folder / "federated").write_text(FEDERATED)
        (folder / "app.pem").write_text(self.signing_key.key.read_text() + self.signing_key.certificate.read_text())
        application = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app"}
        instance = {"AZURE_POD_IDENTITY_AUTHORITY_HOST": self.host.address}
        return {
            "password": (application | {"AZURE_CLIENT_SECRET": PASSWORD}, "app by password"),
            "certificate": (
                application | {"AZURE_CLIENT_CERTIFICATE_PATH": str(folder / "app.pem")},
                "app by certificate",
            ),
            "federated": (application | {"AZURE_FEDERATED_TOKEN_FILE": str(folder / "federated")}, "app by federation"),
            "host": (self.env, "host"),
            "instance": (instance, "instance"),
            "assigned": (instance | {"AZURE_CLIENT_ID": "assigned"}, "instance assigned"),
        }

    def token(self, owner, resource):
        token = f"eyJ.{uuid.uuid4().hex}"
        self.owners[token] = owner, resource
        return token

    def answer_host(self, request):
        url = urllib.parse.urlsplit(request.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        if url.path == "/msi/token":
            kind, fits = "host", request.headers["X-IDENTITY-HEADER"] == HOST_PASSWORD
        else:
            kind, fits = "instance", request.headers["Metadata"] == "true"
        if not fits or "api-version" not in query:
            return 400, {"error": "invalid_request"}
        if url.path == "/metadata/instance":
            return 200, {"compute": MACHINE}
        owner = " ".join([kind, *(query[key] for key in ("client_id", "object_id") if key in query)])
        token = {"access_token": self.token(owner, query["resource"]), "expires_on": str(int(time.time()) + 3600)}
        token |= {"expires_in": "3600"} if kind == "instance" else {}
        return (
            200,
            token | {"resource": query["resource"], "token_type": "Bearer"},
            {"Content-Type": "application/json"},
        )

    def answer(self, request):
        url = urllib.parse.urlsplit(request.path)
        parts = url.path.strip("/").split("/")
        status, body, *headers = self.sign_in(request, url.path) if parts[0] == "tenant" else self.serve(request, parts)
        return status, body, {"Content-Type": "application/json"} | dict(*headers)

    def sign_in(self, request, path):
        endpoint = f"{self.vault.address}/tenant/oauth2/v2.0"
        if path.endswith("openid-configuration"):
            known = {"token_endpoint": f"{endpoint}/token", "authorization_endpoint": f"{endpoint}/authorize"}
            return 200, known | {"issuer": f"{self.vault.address}/tenant/v2.0"}
        form = dict(urllib.parse.parse_qsl(request.body.decode()))
        proof = self.proof_in(form, f"{endpoint}/token")
        if not proof or form["grant_type"] != "client_credentials" or path != "/tenant/oauth2/v2.0/token":
            return 401, {"error": "invalid_client", "error_description": str(form)}
        token = self.token(f"{form['client_id']} by {proof}", form["scope"].removesuffix("/.default"))
        return 200, {"access_token": token, "expires_in": 3600, "token_type": "Bearer"}

    def proof_in(self, form, audience):
        if form.get("client_assertion_type") != "urn:ietf:params:oauth:client-assertion-type:jwt-bearer":
            return form.get("client_secret") == PASSWORD and "password"
        if form["client_assertion"] == FEDERATED:
            return "federation"
        header, claims = self.signing_key.verified(form["client_assertion"])
        thumbprint = hashlib.sha1(ssl.PEM_cert_to_DER_cert(self.signing_key.certificate.read_text())).digest()
        wanted = {"aud": audience, "iss": form["client_id"], "sub": form["client_id"]}
        fits = wanted.items() <= claims.items() and "jti" in claims and from_base64url(header["x5t"]) == thumbprint
        return fits and "certificate"

    def serve(self, request, parts):
        caller, resource = self.owners.get(request.headers.get("Authorization", "").removeprefix("Bearer "), ("", ""))
        if resource != self.resource:
            challenge = f'Bearer authorization="{self.vault.address}/tenant", resource="{self.resource}"'
            return *azure_error(401, "Unauthorized"), {"WWW-Authenticate": challenge}
        self.callers.append(caller)
        if caller in self.denied:
            return azure_error(403, "Forbidden", "ForbiddenByRbac")
        if "api-version=" not in request.path:
            return azure_error(400, "BadParameter")
        return (self.secret if parts[0] == "secrets" else self.key)(request, *parts[1:])

    def secret(self, request, name, version=None):
        versions = self.secrets.get(name, {})
        version = version or next(reversed(versions), None)
        if version not in versions:
            return azure_error(404, "SecretNotFound")
        if versions[version] is None:
            return azure_error(403, "Forbidden", "SecretDisabled")
        identifier = f"{self.vault.address}/secrets/{name}/{version}"
        return 200, {"value": versions[version], "id": identifier, "attributes": {"enabled": True}}

    def key(self, request, name, version=None, operation=None):
        if name != "sops" or version not in (None, *self.key_versions):
            return azure_error(404, "KeyNotFound")
        identifier = f"{self.vault.address}/keys/{name}/{version or self.key_versions[-1]}"
        if not operation:
            return 200, {"key": {"kid": identifier, "kty": "RSA"}}
        body = json.loads(request.body)
        assert body["alg"] == "RSA-OAEP-256" and not set(body["value"]) & set("+/=")
        if operation == "encrypt":
            result = base64url(b"\xfb\xff" + uuid.uuid4().bytes * 2)
            self.wrapped[version, result] = body["value"]
        else:
            result = self.wrapped.get((version, body["value"]))
        return (200, {"kid": identifier, "value": result}) if result else azure_error(400, "BadParameter")


@pytest.fixture(scope="session")
def azure_certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("azure"))


@pytest.fixture
def azure(signing_key, azure_certificates):
    mock = Azure(signing_key, azure_certificates)
    with (
        fake_server(mock.answer, certificates=azure_certificates) as mock.vault,
        fake_server(mock.answer_host) as mock.host,
    ):
        yield mock
