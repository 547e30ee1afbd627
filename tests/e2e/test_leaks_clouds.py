"""No cloud's secret or credential leaks from a template, a key, a login or a fault. test_leaks.py has each command."""

import base64
import json
import re

from support.fake_server import fake_server
from support.google import KEY
from support.leak_cases import CLOUD_READS, FAILED_CLOUD_READS, SECRET, TAIL, WORD, S, drives, each
from support.reading import block

TRACED = {"INLAY_TRACE": "1"}
LOOKUPS = [
    "lookup('aws_secret', 'leaks/json.list', nested=true)",
    "lookup('aws_secret', 'leaks/', bypath=true)",
    "lookup('aws_secret', 'leaks/json', 'leaks/broken', join=true)",
    "lookup('aws_ssm', '/leaks', bypath=true, shortnames=true)",
    "lookup('gcp_secret_manager', key='leaks')",
    "lookup('azure_keyvault_secret', 'leaks', vault_url='VAULT')",
]
FAILED_LOOKUPS = [
    "lookup('aws_secret', 'leaks/broken.whole', nested=true)",
    f"lookup('aws_secret', 'leaks/json.' ~ {S}, nested=true)",
    f"lookup('aws_ssm', {S})",
    f"lookup('aws_ssm', '/leaks/whole', profile={S})",
    f"lookup('gcp_secret_manager', key={S})",
    f"lookup('azure_keyvault_secret', 'leaks/' ~ {S}, vault_url='VAULT')",
]
ACTIONS = [
    'aws_secretsmanager "leaks/json" "whole"',
    'aws_secretsmanager_raw "leaks/json" | parseJSON | toJSON',
    'aws_secretsmanager_all "leaks/" | toYAML',
    'aws_parameter "/leaks/whole"',
    'aws_parameters "/leaks"',
    'gcp_secret "leaks"',
    'azure_secret "VAULT" "leaks"',
    'systemd_credential "plain.txt"',
]
START = '{{ $word := (secret "secret/leaks").Data.data.word }}'
FAILED_ACTIONS = [
    *(f"{action.split()[0]} $word" for action in ACTIONS if "VAULT" not in action),
    'azure_secret "VAULT" $word',
    'aws_parameter "/leaks/whole" (sprig_dict "profile" $word)',
]


def as_template(expressions):
    return "\n".join(f"{{{{ {expression} }}}}" for expression in expressions)


@drives("render", "refs")
def test_templates(audit, clouds):
    for name, text in {"t.j2": as_template(CLOUD_READS + LOOKUPS), "t.ctmpl": as_template(ACTIONS)}.items():
        audit.inlay.write(name, clouds(text))
        audit("render", name, gives="stdout", env=TRACED)
        audit("render", "-redact", name)
        audit("refs", "-check", name)
    audit.inlay.write("t.ctmpl", clouds(START + as_template(FAILED_ACTIONS)))
    audit("render", "t.ctmpl", status=1, env=TRACED)
    for expression in FAILED_CLOUD_READS + FAILED_LOOKUPS:
        audit.inlay.write("t.j2", clouds(as_template([expression])))
        audit("render", "t.j2", status=1, env=TRACED)


@drives("secret encrypt", "secret decrypt", "doctor")
def test_keys(audit, clouds, aws):
    for key in (aws.key(), KEY, clouds("VAULT/keys/sops")):
        audit("secret", "encrypt", "-recipient", key, "-out", "sealed", "plain.txt", env=TRACED)
        audit("secret", "decrypt", "sealed", gives="stdout", env=TRACED)
    audit("doctor", status=None, env=TRACED)


def repeating(request):
    said = f"{SECRET} {request.headers} {request.body}"
    return {"__type": said, "message": f"User: {said}", "errors": [], "error": {"code": said, "status": said}}


@drives("eval", "doctor")
@each("status", [200, 400, 403, 500])
def test_a_server_that_repeats_the_request(audit, clouds, google, azure, status):
    def answer(request):
        return status, repeating(request)

    flags = [f"-set={cloud}.max_retries=0" for cloud in ("aws", "gcp", "azure")]
    azure.secret = lambda request, *name: answer(request)
    calls = clouds(f"[{', '.join(CLOUD_READS)}]")
    audit.inlay.write("token", WORD)
    with fake_server(answer) as server:
        stores = dict.fromkeys(["AWS_ENDPOINT_URL", "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER"], server.address)
        audit("eval", *flags, calls, status=1, env=stores | {"AWS_SESSION_TOKEN": WORD} | TRACED)

        user = {"type": "authorized_user", "client_id": "a", "client_secret": WORD, "refresh_token": TAIL}
        sources = stores | {
            "AWS_ACCESS_KEY_ID": "",
            "AWS_SECRET_ACCESS_KEY": "",
            "AWS_WEB_IDENTITY_TOKEN_FILE": "token",
            "AWS_ROLE_ARN": "arn",
            "GOOGLE_CREDENTIALS": json.dumps(user | {"token_uri": f"{server.address}/?key={WORD}"}),
            "IDENTITY_ENDPOINT": f"{server.address}/{WORD}",
        }
        audit("eval", *flags, calls, status=1, env=sources | TRACED)
        audit("doctor", *flags, status=1, env=sources)


@drives("eval")
@each(
    "text", [f'{{"private_key": "{WORD}', WORD, f"[default\naws_secret_access_key = {WORD}", f'{{"Version": "{WORD}"}}']
)
def test_a_broken_file_of_credentials(audit, clouds, text):
    audit.inlay.write("broken", text)
    audit.inlay.write("config", "[profile p]\ncredential_process = cat broken\n")
    for credentials in ("broken", text):
        audit("eval", 'gcp_secret("leaks")', status=1, env={"GOOGLE_CREDENTIALS": credentials})
    for variable, path in (("AWS_SHARED_CREDENTIALS_FILE", "broken"), ("AWS_CONFIG_FILE", "config")):
        audit("eval", 'aws_parameter("/leaks/whole", { profile = "p" })', status=1, env={variable: path})


@drives("eval", "config show")
def test_a_login_that_vault_refuses_with_what_it_was_sent(audit):
    def answer(request):
        encoded = json.loads(request.body)["iam_request_headers"]
        return 400, {"errors": [f"{json.loads(base64.b64decode(encoded))['X-Amz-Security-Token']} {encoded}"]}

    with fake_server(answer) as server:
        login = block('auth "aws"', access_key="id", secret_key=TAIL, session_token=WORD)
        others = block("aws", secret_key=WORD, session_token=WORD) + block("azure", client_secret=WORD)
        audit.inlay.write(
            "c.hcl",
            block("vault", login, address=server.address) + others + block("gcp", credentials=WORD, access_token=WORD),
        )
        assert "refuses the login" in audit("eval", "-config", "c.hcl", S, status=1).err
    audit("config", "show", "-config", "c.hcl")


@drives("eval")
def test_a_token_helper_that_fails(audit):
    audit.inlay.write("helper", "#!/bin/sh\ncat plain.txt; cat plain.txt >&2; exit 3\n").chmod(0o755)
    audit("eval", "-set=vault.token_helper=helper", S, status=1)


def test_every_function_that_inlay_adds_to_go_templates_has_a_case(inlay):
    section = inlay("functions", "-go", "-markdown").out.split("\n## Clouds")[1].split("\n## ")[0]
    assert set(re.findall(r"^### (\w+)", section, re.MULTILINE)) == {action.split()[0] for action in ACTIONS}
