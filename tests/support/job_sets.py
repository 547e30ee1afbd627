"""Folders of small jobs, and an issuer of JWTs such as a CI system has."""

import base64
import json
import subprocess
import time
import uuid

import pytest

from support.jobs import NO_SECOND_TRY

SMALL_JOB = """
{top}
job "{name}" {{
  group "app" {{
    count = {count}
    update {{ min_healthy_time = "10ms" }}
    {no_second_try}
    task "server" {{
      driver = "raw_exec"
      config {{
        command = "{command}"
        args    = [{args}]
      }}
      logs {{ disabled = true }}
      {task}
    }}
  }}
}}
"""


class Repository:
    """Its jobs have no allocation unless a test gives a count."""

    def __init__(self, inlay, nomad, vault):
        self.inlay = inlay
        self.nomad = nomad
        self.vault = vault
        self.prefix = f"set-{uuid.uuid4().hex[:6]}"
        inlay.env |= nomad.env | vault.env

    def id(self, name):
        return f"{self.prefix}-{name}"

    def secret(self, name, value=None):
        """The call that reads it."""
        if value is not None:
            self.vault.put(f"secret/{self.id(name)}", {"password": value})
        return f'vault("secret/{self.id(name)}", "password")'

    def write(self, name, task="", count=0, command="/bin/sleep", args='"3600"', top=""):
        parts = {"task": task, "count": count, "command": command, "args": args, "top": top}
        text = SMALL_JOB.format(name=self.id(name), no_second_try=NO_SECOND_TRY, **parts)
        return self.inlay.write(f"jobs/{name}.nomad.hcl", text)

    def report(self, command, *flags, status=0):
        """Each job's object, by the name of its file."""
        report = self.inlay("job", command, "-json-output", *flags, "jobs", status=status).json
        assert report["version"] == 1
        return {job["file"].removeprefix("jobs/").split(".")[0]: job for job in report["jobs"]}

    def results(self, command, *flags, status=0):
        return {name: job["result"] for name, job in self.report(command, *flags, status=status).items()}

    def registered(self):
        return {job["ID"].removeprefix(self.id("")) for job in self.nomad.get(f"jobs?prefix={self.prefix}")}

    def stored(self, name, namespace="default"):
        return sorted((self.nomad.variable(f"nomad/jobs/{self.id(name)}/app/server", namespace) or {}).values())


@pytest.fixture
def repository(inlay, nomad, vault):
    yield Repository(inlay, nomad, vault)
    nomad.stop_jobs()


class Issuer:
    def __init__(self, folder):
        self.key = folder / "issuer.key"
        self.openssl("genrsa", "-out", self.key, "2048")
        self.public_key = self.openssl("rsa", "-in", self.key, "-pubout").decode()

    @staticmethod
    def openssl(*arguments, stdin=None):
        return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True).stdout

    def jwt(self, audience="deploy"):
        def encoded(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        claims = {"sub": "pipeline", "aud": audience, "iat": int(time.time()), "exp": int(time.time()) + 3600}
        signed = b".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
        return (signed + b"." + encoded(self.openssl("dgst", "-sha256", "-sign", self.key, stdin=signed))).decode()


DEPLOYER = """
namespace "default" {
  capabilities = ["list-jobs", "read-job", "submit-job"]
  variables {
    path "nomad/jobs/*" { capabilities = ["destroy", "read", "write"] }
  }
}
"""


@pytest.fixture(scope="session")
def issuer(tmp_path_factory, nomad):
    """Nomad trusts it, as the auth method `ci`."""
    made = Issuer(tmp_path_factory.mktemp("issuer"))
    config = {"JWTValidationPubKeys": [made.public_key], "BoundAudiences": ["deploy"]}
    method = {"Name": "ci", "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "10m", "Config": config}
    nomad.request("POST", "acl/auth-method", method)
    nomad.request("POST", "acl/policy/ci-deployer", {"Name": "ci-deployer", "Rules": DEPLOYER})
    nomad.request("POST", "acl/binding-rule", {"AuthMethod": "ci", "BindType": "policy", "BindName": "ci-deployer"})
    return made
