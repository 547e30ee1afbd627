"""AWS's chain of credentials. moto checks each signature, so a read shows that the right keys were found."""

import json
import os
import pwd
import socket
import threading
import time
import urllib.parse

import pytest

from support.aws import ACCOUNT, REGION, policy_for
from support.fake_server import fake_server
from support.reading import block, failure, value
from support.watching import file_block

CALL = 'aws_parameter("/chain")'
BOTH = f'[{CALL}, aws_secretsmanager("chain")]'
WRONG_KEYS = {"AWS_ACCESS_KEY_ID": "AKIAUNKNOWN", "AWS_SECRET_ACCESS_KEY": "unknown"}


@pytest.fixture(scope="module")
def reader(aws):
    """A role that may read, for those who know its external id."""
    aws.put_parameter("/chain", "hunter2")
    aws.put_secret("chain", "hunter2")
    return aws.role(policy_for("ssm:*", "secretsmanager:*"), **{"sts:ExternalId": "agreed"})


@pytest.fixture(scope="module")
def outsider(aws):
    """The keys of a user who may only assume roles."""
    return aws.user(policy_for("sts:AssumeRole"))


@pytest.fixture(autouse=True)
def no_credentials(inlay, aws, reader):
    inlay.env |= aws.endpoint | {"PATH": inlay.folder, "AWS_CONFIG_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": ""}


def section(title, **keys):
    return f"[{title}]\n" + "".join(f"{key} = {text}\n" for key, text in keys.items())


def printed(keys, **more):
    return {"AccessKeyId": keys["AWS_ACCESS_KEY_ID"], "SecretAccessKey": keys["AWS_SECRET_ACCESS_KEY"]} | more


def logging_program(inlay, name, output):
    """Each run adds its arguments to the file `runs`."""
    inlay.write(name, f"#!/bin/sh\necho \"$*\" >> runs\necho '{json.dumps(output)}'\n").chmod(0o755)


def test_the_environment_beats_its_profile_and_loses_to_one_that_a_call_or_a_block_names(inlay, aws):
    saved = section("default", **WRONG_KEYS) + "\n# a comment\n" + section("prod", **aws.keys)
    inlay.write("home/.aws/credentials", "\ufeff" + saved.replace("\n", "\r\n"))
    inlay.write("home/.aws/config", section("profile prod", region=REGION, **WRONG_KEYS))
    assert value(inlay, CALL, env={"AWS_PROFILE": "prod", "AWS_REGION": ""}) == "hunter2"
    assert value(inlay, CALL, env=aws.keys | {"AWS_PROFILE": "default"}) == "hunter2"
    assert 'the caller is the profile "default"' in failure(inlay, CALL)
    inlay.env |= WRONG_KEYS
    assert value(inlay, 'aws_parameter("/chain", { profile = "prod" })') == "hunter2"
    assert value(inlay, CALL, "-set=aws.profile=prod") == "hunter2"
    assert 'did you mean "prod"' in failure(inlay, 'try(aws_parameter("/chain", { profile = "prd" }), 1)', env=aws.keys)


def test_a_profile_names_its_endpoints(inlay, aws):
    endpoints = f"[services own]\nssm =\n  endpoint_url = {aws.address}\n"
    inlay.write(
        "home/.aws/config",
        section("default", services="own", endpoint_url=inlay.environment()["HTTPS_PROXY"], **aws.keys) + endpoints,
    )
    assert value(inlay, CALL, env={"AWS_ENDPOINT_URL": ""}) == "hunter2"


def test_roles_are_assumed_along_a_chain_of_profiles(inlay, aws, reader, outsider):
    middle = aws.role(policy_for("sts:AssumeRole"))
    profiles = {
        "base": outsider,
        "middle": {"role_arn": middle, "source_profile": "base"},
        "reader": {"role_arn": reader, "source_profile": "middle", "external_id": "agreed"},
        "own": {"role_arn": reader, "source_profile": "own", "external_id": "agreed"} | outsider,
        "ambient": {"role_arn": reader, "credential_source": "Environment", "external_id": "agreed"},
        "refused": {"role_arn": reader, "source_profile": "base", "external_id": "other"},
        "loop": {"role_arn": reader, "source_profile": "loop"},
    }
    inlay.write("home/.aws/config", "".join(section(f"profile {name}", **keys) for name, keys in profiles.items()))
    inlay.env |= outsider
    assert (
        value(inlay, '[for p in ["reader", "own", "ambient"] : aws_parameter("/chain", { profile = p })]')
        == ["hunter2"] * 3
    )
    assert f'sts:AssumeRole of {reader} by the profile "base"' in failure(inlay, CALL, "-set=aws.profile=refused")
    assert "leads back to it" in failure(inlay, CALL, "-set=aws.profile=loop")


def test_a_block_has_its_own_keys_and_role_and_exec_hands_on_only_the_callers(inlay, reader, outsider):
    keys = {"access_key": outsider["AWS_ACCESS_KEY_ID"], "secret_key": outsider["AWS_SECRET_ACCESS_KEY"]}
    inlay.write("inlay.hcl", block("aws", role_arn=reader, external_id="agreed", **keys))
    shown = inlay("exec", "-mask=false", "-export", f"A={CALL}", "--", "/usr/bin/env", env=WRONG_KEYS).out
    given = dict(line.split("=", 1) for line in shown.splitlines() if line.startswith(("A=", "AWS_")))
    assert given == {k: v for k, v in inlay.environment(WRONG_KEYS).items() if k.startswith("AWS_")} | {"A": "hunter2"}
    assert keys["secret_key"] not in inlay("config", "show").out
    assert "both a profile and an access_key" in failure(inlay, CALL, "-set=aws.profile=other")


def test_a_web_identity_is_traded_once_and_unsigned(inlay, aws, reader):
    def unsigned_goes_through(request):
        if "Authorization" not in request.headers:
            aws.let_through(1)

    inlay.write("token", "header.claims.signature\n")
    with fake_server(unsigned_goes_through, aws.address) as sts:
        env = {"AWS_ENDPOINT_URL_STS": sts.address, "AWS_ROLE_ARN": reader, "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
        assert value(inlay, BOTH, env=env) == ["hunter2"] * 2
    (form,) = (dict(urllib.parse.parse_qsl(request.body.decode())) for request in sts.requests)
    assert (form["Action"], form["WebIdentityToken"]) == ("AssumeRoleWithWebIdentity", "header.claims.signature")


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({"credential_process": "aws 'two words'"}, "two words"),
        ({"sso_session": "work"}, "configure export-credentials --profile=default"),
        ({"login_session": "arn"}, "configure export-credentials --profile=default"),
        ({"role_arn": "arn", "mfa_serial": "arn"}, "configure export-credentials --profile=default"),
    ],
)
def test_a_program_is_run_once_for_all_reads(inlay, aws, settings, arguments):
    logging_program(inlay, "aws", printed(aws.keys, Version=1, Expiration="2100-01-01T00:00:00+00:00"))
    inlay.write("home/.aws/config", section("default", **settings))
    assert value(inlay, BOTH) == ["hunter2"] * 2
    assert (inlay.folder / "runs").read_text() == f"{arguments}\n"


def test_roles_that_start_from_one_login_share_its_program(inlay, aws, reader, outsider):
    logging_program(inlay, "aws", printed(outsider, Version=1))
    roles = (section(f"profile {name}", role_arn=reader, source_profile="sso", external_id="agreed") for name in "ab")
    inlay.write("home/.aws/config", section("profile sso", sso_session="work") + "".join(roles))
    assert value(inlay, '[for p in ["a", "b"] : aws_parameter("/chain", { profile = p })]') == ["hunter2"] * 2
    assert (inlay.folder / "runs").read_text() == "configure export-credentials --profile=sso\n"


def test_without_the_variable_the_home_is_the_accounts(inlay):
    env = {"HOME": "", "AWS_CONFIG_FILE": "~/no such file", "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    message = failure(inlay, CALL, "-set=aws.profile=prod", env=env)
    assert f"neither {pwd.getpwuid(os.geteuid()).pw_dir}/no such file nor" in message


def instance_service(keys):
    def answer(request):
        if request.method == "PUT":
            return (200, b"session") if request.headers["X-aws-ec2-metadata-token-ttl-seconds"] else (400, b"")
        places = {"iam/security-credentials/": b"web", "iam/security-credentials/web": printed(keys)}
        places["placement/region"] = REGION.encode()
        if request.headers["X-aws-ec2-metadata-token"] != "session":
            return 401, b""
        return 200, places[request.path.removeprefix("/latest/meta-data/")]

    return answer


def test_an_instance_gives_its_role_and_its_region_past_any_proxy(inlay, aws):
    with fake_server(instance_service(aws.keys)) as service, fake_server(lambda request: (502, b"")) as proxy:
        # libcurl takes this name for loopback, and the rules of a proxy do not.
        address = service.address.replace("127.0.0.1", "instance.localhost")
        inlay.env |= {"AWS_EC2_METADATA_SERVICE_ENDPOINT": address, "HTTP_PROXY": proxy.address, "AWS_REGION": ""}
        assert value(inlay, "1") == 1 and service.requests == []
        assert "turns it off" in failure(inlay, CALL, env={"AWS_EC2_METADATA_DISABLED": "true"})
        assert value(inlay, BOTH) == ["hunter2"] * 2
    assert (service.count("api/token"), proxy.requests) == (1, [])


def test_a_busy_instance_is_asked_again_and_its_role_is_assumed_in_its_region(inlay, aws, reader, outsider):
    faults = [(503, b"", {"Server": "EC2ws"})]
    answer = instance_service(outsider)
    inlay.write("inlay.hcl", block("aws", role_arn=reader, external_id="agreed"))
    with (
        fake_server(lambda request: faults.pop() if faults else answer(request)) as service,
        fake_server(upstream=aws.address) as sts,
    ):
        env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": service.address, "AWS_ENDPOINT_URL_STS": sts.address}
        assert value(inlay, CALL, env=env | {"AWS_REGION": ""}) == "hunter2"
    assert f"/{REGION}/sts/" in sts.requests[0].headers["Authorization"]


def test_a_source_that_is_set_up_and_fails_ends_the_chain(inlay, aws):
    with fake_server(instance_service(aws.keys)) as service, fake_server(lambda request: (403, b"")) as container:
        inlay.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = service.address
        for env in (
            {"AWS_ACCESS_KEY_ID": "half"},
            {"AWS_WEB_IDENTITY_TOKEN_FILE": "none", "AWS_ROLE_ARN": "arn"},
            {"AWS_CONTAINER_CREDENTIALS_FULL_URI": container.address},
        ):
            assert "cannot be obtained" in failure(inlay, f"try({CALL}, 1)", env=env)
    assert service.requests == []


def test_a_containers_keys_are_renewed_before_they_end(inlay, aws, watch):
    def answer(request):
        ends = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 2))
        return 200, printed(aws.keys, Expiration=ends)

    inlay.write("token", "first\n")
    with fake_server(answer) as agent:
        env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.address}/v1/credentials"}
        env["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = "token"
        watcher = watch(file_block("a", CALL), flags=["-poll", "100ms"], env=env)
        inlay.write("token", "second\n")
        watcher.until(lambda: agent.requests[-1].headers["Authorization"] == "second", "a renewal")
    assert (agent.requests[0].headers["Authorization"], watcher.read("a")) == ("first", "hunter2")


def test_a_renewal_that_hangs_holds_up_no_other_account(inlay, aws, watch):
    is_stuck, is_waiting, is_free = threading.Event(), threading.Event(), threading.Event()

    def answer(request):
        if is_stuck.is_set():
            is_waiting.set()
            is_free.wait()
        return 200, printed(aws.keys, Expiration=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 2)))

    aws.put_parameter("/other", "one")
    keys = {"access_key": aws.keys["AWS_ACCESS_KEY_ID"], "secret_key": aws.keys["AWS_SECRET_ACCESS_KEY"]}
    blocks = [block("aws", timeout="10m"), block("aws", name="other", **keys), file_block("a", CALL)]
    blocks.append(file_block("b", 'aws_parameter("/other", { cluster = "other" })'))
    with fake_server(answer) as agent:
        watcher = watch(*blocks, flags=["-poll", "100ms"], env={"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.address})
        try:
            is_stuck.set()
            watcher.until(is_waiting.is_set, "a renewal")
            aws.put_parameter("/other", "two")
            watcher.writes("b", "two")
        finally:
            is_free.set()


def test_a_silent_metadata_service_is_probed_once_and_each_cloud_names_all_that_it_tried(inlay, azure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        env = dict.fromkeys(
            ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_POD_IDENTITY_AUTHORITY_HOST"], f"http://{host}"
        )
        others = f'gcp_secret("a"), gcp_secret("b"), azure_secret("{azure.vault.address}", "a")'
        message = failure(inlay, f"try([{BOTH}, {others}], 1)", env=env | azure.endpoints | {"GCE_METADATA_HOST": host})
        silent.setblocking(False)
        silent.accept()[0].close()
        pytest.raises(BlockingIOError, silent.accept)
    assert message.count(f"tried the instance's metadata service at http://{host}: no answer") == 3
    assert all(f"tried {place}" in message for place in ("AWS_ACCESS_KEY_ID", "GOOGLE_CREDENTIALS", "the program az"))


def test_doctor_names_the_caller(inlay, aws):
    def check(env):
        return next(
            check for check in inlay("doctor", "-json", env=env, status=None).json["checks"] if check["name"] == "aws"
        )

    assert check({})["status"] == "absent"
    assert (
        check(aws.keys)["detail"]
        == f"arn:aws:iam::{ACCOUNT}:user/admin, from the key of AWS_ACCESS_KEY_ID; the region is {REGION}"
    )
    assert check(aws.keys | {"AWS_REGION": ""})["status"] == "warning"
    assert (check(WRONG_KEYS)["status"], "InvalidClientTokenId" in check(WRONG_KEYS)["detail"]) == ("error", True)
