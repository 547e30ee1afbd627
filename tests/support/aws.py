"""moto on loopback, which checks the signature, the session token and the policy of every request but the tests' own."""

import contextlib
import json
import re
import tempfile
import urllib.parse
import urllib.request
import uuid
from pathlib import Path

import pytest

from support.programs import free_ports, program, running, wait_until

REGION = "eu-west-1"
ACCOUNT = "123456789012"
TARGETS = {"secretsmanager": "secretsmanager", "ssm": "AmazonSSM", "kms": "TrentService"}


def policy_for(*actions):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}


def aws_error(name, message="", status=400):
    """A reply for a fake server."""
    return status, {"__type": name, "message": message}


def action_of(request):
    return request.headers.get("X-Amz-Target", "").rpartition(".")[2]


class Aws:
    def __init__(self, address):
        self.address = address
        self.keys = {}

    @property
    def env(self):
        """The usual variables, with the keys of a user who may do everything."""
        return self.endpoint | self.keys

    @property
    def endpoint(self):
        return {"AWS_ENDPOINT_URL": self.address, "AWS_REGION": REGION}

    def send(self, path, body, headers):
        request = urllib.request.Request(self.address + path, body.encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return answer.read().decode()

    def let_through(self, count):
        """moto checks no request until it has had `count` more."""
        return self.send("/moto-api/reset-auth", str(count), {"Content-Type": "text/plain"})

    def unchecked(self, service, region, body, headers):
        scope = f"AWS4-HMAC-SHA256 Credential=setup/20200101/{region}/{service}/aws4_request, Signature=none"
        self.let_through("inf")
        try:
            return self.send("/", body, headers | {"Authorization": scope})
        finally:
            self.let_through(0)

    def call(self, service, action, region=REGION, **body):
        headers = {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": f"{TARGETS[service]}.{action}"}
        return json.loads(self.unchecked(service, region, json.dumps(body), headers) or "{}")

    def iam(self, action, **form):
        """The texts of the reply's elements."""
        body = urllib.parse.urlencode({"Action": action, "Version": "2010-05-08"} | form)
        reply = self.unchecked("iam", "us-east-1", body, {"Content-Type": "application/x-www-form-urlencoded"})
        return dict(re.findall(r"<(\w+)>([^<]*)</", reply))

    def user(self, policy, name=None):
        """The variables with the keys of a new user."""
        name = name or uuid.uuid4().hex
        self.iam("CreateUser", UserName=name)
        self.iam("PutUserPolicy", UserName=name, PolicyName="own", PolicyDocument=json.dumps(policy))
        made = self.iam("CreateAccessKey", UserName=name)
        return {"AWS_ACCESS_KEY_ID": made["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": made["SecretAccessKey"]}

    def role(self, policy, **conditions):
        """The ARN of a new role, which everyone may assume who meets the conditions."""
        name = uuid.uuid4().hex
        trust = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
        trust |= {"Condition": {"StringEquals": conditions}} if conditions else {}
        document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
        arn = self.iam("CreateRole", RoleName=name, AssumeRolePolicyDocument=document)["Arn"]
        self.iam("PutRolePolicy", RoleName=name, PolicyName="own", PolicyDocument=json.dumps(policy))
        return arn

    def put_secret(self, name, text, region=REGION):
        return self.call("secretsmanager", "CreateSecret", region, Name=name, SecretString=text)

    def put_parameter(self, name, value, region=REGION):
        self.call("ssm", "PutParameter", region, Name=name, Value=value, Type="SecureString", Overwrite=True)

    def key(self, region=REGION):
        """The ARN of a new KMS key."""
        return self.call("kms", "CreateKey", region)["KeyMetadata"]["Arn"]


@contextlib.contextmanager
def moto_server():
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="moto-") as name:
        command = [program("cloud-python"), "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        with running(command, Path(name) / "moto.log", env={"HOME": name}):
            server = Aws(f"http://127.0.0.1:{port}")
            wait_until(lambda: server.let_through(0), "moto to listen")
            server.keys = server.user(policy_for("*"), "admin")
            yield server


@pytest.fixture(scope="session")
def aws():
    with moto_server() as server:
        yield server
