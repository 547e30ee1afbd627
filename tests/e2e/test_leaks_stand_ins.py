"""No stand-in leaks what it reads, nor a credential in the other tool's files or flags."""

import json

import pytest

from support.leak_cases import SECRET, WORD, drives, each

pytestmark = pytest.mark.usefixtures("seeded")

READ = '{{ $s := (secret "secret/leaks").Data.data }}{{ $s.whole }}'
CREDENTIALS = f"""
consul {{
  token = "{WORD}"
  auth {{ username = "me", password = {json.dumps(SECRET)} }}
}}
nomad {{ address = "http://me:{WORD}@127.0.0.1:1" }}
"""
MISTAKES = [
    f'tokn = "{WORD}"',
    f"token = {WORD}",
    f'token = "{WORD}',
    f'wait = "{WORD}"',
    f'vault {{ token = ["{WORD}"] }}',
]


def template(contents, more=""):
    return f'template {{\ncontents = {json.dumps(contents)}\ndestination = "made"\n{more}\n}}\n'


@drives("consul-template", "config convert")
def test_consul_template(audit):
    command = f'exec {{ command = "cat made; exit $FAILS", env {{ custom = ["DB_PASSWORD={WORD}"] }} }}'
    audit.inlay.write("ct.hcl", CREDENTIALS + template(READ, command))
    flags = ["consul-template", "-config", "ct.hcl"]
    audit("config", "convert", "-from", "consul-template", "ct.hcl")
    audit(*flags, "-dry")
    audit(*flags, "-once", gives="made", status=14, env={"FAILS": "1", "INLAY_TRACE": "1"})
    audit.inlay.write("ct.hcl", CREDENTIALS + template(READ + "{{ parseInt $s.word }}"))
    audit(*flags, "-once", status=14)


@drives("consul-template")
@each("mistake", MISTAKES)
def test_a_mistake_beside_a_token(audit, mistake):
    audit.inlay.write("ct.hcl", f'vault {{ token = "{WORD}" }} {mistake}')
    audit("consul-template", "-config", "ct.hcl", f"-consul-token={WORD}", status=15)


@drives("envconsul")
def test_envconsul(audit):
    audit.inlay.write("env.hcl", f'exec {{ env {{ custom = ["DB_PASSWORD={WORD}"] }} }}')
    result = audit(
        "envconsul",
        "-once",
        "-config",
        "env.hcl",
        "-secret",
        "secret/leaks",
        "-secret",
        "kv/leaks",
        "env | grep -e leaks -e DB_ -e VAULT_TOKEN",
    )
    assert "secret_leaks_word=(sensitive)" in result.out


@drives("vault-agent")
def test_vault_agent(audit, vault):
    audit.inlay.write("given", vault.token)
    audit.detector.add(vault.token)
    login = 'auto_auth {\nmethod "token_file" { config { token_file_path = "given" } }\nSINK\n}\n'
    for text, gives in [
        (login.replace("SINK", 'sink "file" { config { path = "sunk" } }'), "sunk"),
        (login.replace("SINK", "") + template(READ), "made"),
    ]:
        audit.inlay.write("agent.hcl", text)
        audit("vault-agent", "-config", "agent.hcl", "-exit-after-auth", gives=gives, env={"INLAY_TRACE": "1"})
