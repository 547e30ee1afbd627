"""An RSA key with a certificate, and the check of what it signed, for the mocks of Google and Azure."""

import base64
import json
import subprocess
import time

import pytest


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


class SigningKey:
    def __init__(self, folder):
        self.folder = folder
        self.key, self.certificate = folder / "key.pem", folder / "certificate.pem"
        files = ["-keyout", self.key, "-out", self.certificate]
        self.openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=app", *files)

    @staticmethod
    def openssl(*arguments, stdin=b"", check=True):
        return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=check)

    def verified(self, jwt):
        """The header and the claims of a JWT that this key signed and that has not expired, or else two empty dicts."""
        signed, _, signature = jwt.rpartition(".")
        (self.folder / "signature").write_bytes(from_base64url(signature))
        command = ["dgst", "-sha256", "-prverify", self.key, "-signature", self.folder / "signature"]
        if self.openssl(*command, stdin=signed.encode(), check=False).returncode != 0:
            return {}, {}
        header, claims = (json.loads(from_base64url(part)) for part in signed.split("."))
        return (header, claims) if header["alg"] == "RS256" and 0 < claims["exp"] - time.time() <= 3600 else ({}, {})


@pytest.fixture(scope="session")
def signing_key(tmp_path_factory):
    return SigningKey(tmp_path_factory.mktemp("signing"))
