"""A pipeline logs in to Nomad and Consul with a JWT, and the commands of the example pipelines work."""

import json
import re
import shutil
import subprocess
import uuid

import pytest

from support.fake_server import fake_server
from support.programs import INLAY, ROOT


def test_nomad_gives_one_token_for_a_run(repository, inlay, nomad, issuer):
    nomad.put_variable("nomad/jobs/shared", {"a": "b"})
    for name in "ab":
        repository.write(name, 'env { A = nomad_var("nomad/jobs/shared", "a") }')
    inlay.write("inlay.hcl", 'nomad {\n login "jwt" {\n role = "ci"\n jwt_file = "jwt"\n }\n }')
    inlay.write("jwt", issuer.jwt() + "\r\n")
    with fake_server(upstream=nomad.address) as proxy:
        inlay.env |= {"NOMAD_ADDR": proxy.address, "NOMAD_TOKEN": "not this one"}
        inlay("job", "run", "-detach", "jobs")
        assert "logging in to Nomad" in inlay("doctor").out
        assert proxy.count("acl/login") == 1 and repository.registered() == {"a", "b"}

        wrong = issuer.jwt("another")
        inlay.write("jwt", wrong)
        refused = inlay("job", "plan", "jobs", status=255)
    assert refused.summary == "the login with a JWT is refused" and wrong.split(".")[2] not in refused.err


@pytest.mark.parametrize("path", ["jobs", "jobs/a.nomad.hcl"])
def test_a_token_that_is_about_to_end_is_replaced_during_a_run(repository, inlay, nomad, path):
    """A fake grants tokens that are at their end, and takes each of them for one request."""
    unused = set()

    def answer(request):
        if request.path.startswith("/v1/acl/login"):
            unused.add(token := str(uuid.uuid4()))
            return 200, {"SecretID": token, "ExpirationTime": "2020-01-01T00:00:00Z"}
        if request.headers["X-Nomad-Token"] not in unused:
            return 403, b"ACL token expired"
        unused.remove(request.headers["X-Nomad-Token"])
        request.headers.replace_header("X-Nomad-Token", nomad.env["NOMAD_TOKEN"])
        return None

    repository.write("a")
    inlay.write("inlay.hcl", 'nomad {\n login "jwt" { jwt = "a.signed.token" }\n }')
    with fake_server(answer, nomad.address) as proxy:
        inlay("job", "run", "-address", proxy.address, path)
    assert repository.registered() == {"a"}


def test_consul_is_logged_in_to_and_out_of_as_its_documentation_says(inlay, consul):
    """The Consul of the tests has no JWT auth method, so a fake answers the two requests."""

    def answer(request):
        if request.path == "/v1/acl/login":
            fits = json.loads(request.body) == {"AuthMethod": "jwt", "BearerToken": "a.signed.token"}
            return (200, {"AccessorID": "accessor", "SecretID": "granted"}) if fits else (403, b"Permission denied")
        if request.headers["X-Consul-Token"] != "granted":
            return 403, b"ACL not found"
        return (200, True) if request.path == "/v1/acl/logout" else None

    consul.put("logins/a", "value")
    inlay.write("inlay.hcl", 'consul {\n login "jwt" { jwt = env("JWT") }\n }')
    with fake_server(answer, "http://" + consul.env["CONSUL_HTTP_ADDR"].removeprefix("http://")) as server:
        env = {"CONSUL_HTTP_ADDR": server.address, "JWT": "a.signed.token"}
        result = inlay("eval", "-json", '[consul_key("logins/a"), consul_tree("logins").a]', env=env)
    assert result.json == ["value", "value"]
    posts = [
        (request.path, request.headers["X-Consul-Token"]) for request in server.requests if request.method == "POST"
    ]
    assert posts == [("/v1/acl/login", None), ("/v1/acl/logout", "granted")]


@pytest.fixture(scope="module")
def vault_trusts_issuer(vault, issuer):
    vault.post("sys/auth/jwt", {"type": "jwt"})
    vault.post("auth/jwt/config", {"jwt_validation_pubkeys": [issuer.public_key]})
    policy = vault.policy('path "secret/data/shop/*" { capabilities = ["read"] }')
    role = {"role_type": "jwt", "user_claim": "sub", "bound_audiences": ["deploy"], "token_policies": [policy]}
    vault.post("auth/jwt/role/deploy", role)
    yield
    vault.request("DELETE", "sys/auth/jwt")


@pytest.mark.usefixtures("repository", "vault_trusts_issuer")
@pytest.mark.parametrize("pipeline", [".github/workflows/jobs.yml", ".gitlab-ci.yml"])
def test_the_commands_of_an_example_pipeline(inlay, nomad, vault, issuer, pipeline):
    folder = shutil.copytree(ROOT / "examples/jobs-repository", inlay.folder / "repository")
    env = inlay.environment({"CI_JWT": issuer.jwt(), "NOMAD_TOKEN": "", "VAULT_TOKEN": ""})
    env["PATH"] = f"{INLAY.parent}:{env['PATH']}"
    vault.put("secret/shop/db", {"password": "before"})
    vault.put("secret/shop/smtp", {"password": "stays"})
    for command in re.findall(r"(?:run:|-) (inlay .*)", (folder / pipeline).read_text()):
        if "-stale" in command:
            vault.put("secret/shop/db", {"password": "after"})
        result = subprocess.run(["bash", "-ec", command], cwd=folder, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
    assert "2 jobs: 2 new." in (folder / "plan.md").read_text()
    assert [nomad.get(f"job/{name}")["Version"] for name in ("shop", "mailer")] == [1, 0]
    assert "after" in nomad.variable("nomad/jobs/shop/app/server").values()
