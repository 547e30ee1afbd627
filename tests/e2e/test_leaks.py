"""No command leaks what a source or a setting gives it. Each command and source must have a case of the audit."""

import base64
import contextlib
import dataclasses
import json
import re
import runpy
import socket
import textwrap
import urllib.parse
from pathlib import Path

import pytest

from support.fake_server import HANG_UP, fake_server
from support.keys import FORMATS
from support.leak_cases import (
    CLOUD_READS,
    DECLARED,
    DRIVEN,
    FAILED_CLOUD_READS,
    JOB,
    MAKING,
    SECRET,
    SITE,
    TAIL,
    WHOLE,
    WORD,
    S,
    drives,
    each,
    write_job,
)
from support.leaks import Detector
from support.watching import file_block

# Each is valid in HCL and in Jinja.
READS = [
    WHOLE,
    'vault("kv/leaks", "whole")',
    'vault_issue("leaks-transit/decrypt/key", {"ciphertext": consul_key("leaks/ciphertext")}).plaintext',
    'consul_tree("leaks").ciphertext',
    'consul_service("leaks")[0].address',
    'nomad_var("leaks", "whole")',
    'kubernetes_secret("leaks/db", "whole")',
    'command(["cat", "plain.txt"])',
    'env("LEAKS")',
    'decrypt(consul_key("leaks/armored"))',
    *(f'decrypt_file("{name}.yml")' for name in FORMATS),
]
FAILED_READS = [
    f'vault("secret/leaks", {S})',
    f"vault({S})",
    f'vault_token({{"cluster": {S}}})',
    f'vault("secret/leaks", "word", {{"cluster": {S}}})',
    f"consul_key({WHOLE})",
    f"consul_tree({S})",
    f'consul_service({S}, {{"min": 1}})[0].address',
    f"nomad_var({S})",
    f'nomad_var("leaks", {S})',
    f'nomad_service({S}, {{"min": 1}})[0].address',
    f"kubernetes_secret({S})",
    f'kubernetes_secret("leaks/db", {S})',
    'command(["sh", "-c", "cat plain.txt; cat plain.txt >&2; exit 3"])',
    f"env({S})",
    f"decrypt({S})",
    f"decrypt_file({S})",
    'decrypt_file("plain.txt")',
]
HCL_FAULTS = [
    f"parseint({S}, 10)",
    f'jsondecode("[${{{WHOLE}}}")',
    f"{{ a = 1 }}[{S}]",
    f"{S} + 1",
    f"file({S})",
    f'vault_issue("leaks-pki/issue/web", {{ common_name = "a.test", ttl = {S} }}).private_key',
]
JINJA_FAULTS = [f"{{}}[{S}]", f"{WHOLE} | from_json", f"lookup('file', {S})", f"1 + {S}", f"{S} * 10 ** 10"]
EXPIRING = 'vault_issue("leaks-pki/issue/web", { common_name = "a.test" }).private_key'


def in_hcl(expressions):
    return '"' + " ".join(f"${{{expression}}}" for expression in expressions) + '"'


@dataclasses.dataclass
class Use:
    """A command that evaluates an expression. `{}` in an argument stands for it."""

    arguments: list
    # The exit status if the expression works, and if it fails. A command that issues nothing may pass where others fail.
    statuses: tuple = (0, 1)
    gives: str | None = None


USES = {
    "eval": Use(["-allow-command", "-json", "{}"], (0, None)),
    "render": Use(["-allow-command", "t.tftpl", "-out", "out"], gives="out"),
    "render -redact": Use(["-allow-command", "t.tftpl"], (0, None)),
    "exec": Use(["-allow-command", "-export", "A={}", "--", "printenv", "A"]),
    "data": Use(["-config", "data.hcl", "-explain"], (0, None)),
    "plan": Use([*SITE, "-json"], (0, None)),
    "apply": Use([*SITE, "-diff"], gives="root/a"),
    "watch": Use(SITE, gives="root/a"),
    "bundle make": Use([*MAKING, "-out", "web.bundle"]),
    "job render": Use(JOB, (0, None)),
    "job plan": Use(["-verbose", *JOB], (None, None)),
    "job run": Use(["-verbose", *JOB]),
    "job stale": Use(["-json-output", *JOB], (None, None)),
    "refs": Use(["-check", "-json", *JOB], (None, None)),
    "config show": Use(["-config", "key.hcl"], (None, None)),
    "secret decrypt": Use(["-config", "key.hcl", "other.vault"], (1, 1)),
    "ansible-client": Use(["-config", "key.hcl"], gives="stdout"),
}
DRIVEN.update(USES)


def use_in(command, audit, expression, works, env=None):
    inlay = audit.inlay
    inlay.write("t.tftpl", f"${{{expression}}}")
    inlay.write("files.hcl", f'file "/a" {{\n content = {expression}\n}}\n')
    inlay.write("data.hcl", f"data {{\n values = {{ a = {expression} }}\n}}\n")
    inlay.write("key.hcl", f'key "default" {{\n password = {expression}\n}}\n')
    write_job(inlay, f"env {{\n A = {expression}\n}}")

    use = USES[command]
    arguments = [argument.replace("{}", expression) for argument in use.arguments]
    options = {"gives": use.gives if works else None, "env": env}
    if command == "watch":
        audit.watch(*arguments, until="every file" if works else "error", **options)
    else:
        audit(*command.split(), *arguments, status=use.statuses[0 if works else 1], **options)


@drives()
@each("command", list(USES))
@each("read", READS)
def test_a_read(audit, read, command):
    use_in(command, audit, in_hcl([S, read]), works=True)


@drives()
@each("command", list(USES))
@each("expression", {read: read for read in FAILED_READS + HCL_FAULTS} | {"all reads": in_hcl(FAILED_READS)})
def test_a_failure(audit, expression, command):
    use_in(command, audit, expression, works=False)


TRACED = {"INLAY_TRACE": "1"}
# Each puts the secret in the path or the query of a request, and does not fail for it.
SECRET_REQUESTS = [
    f'try(vault("secret/${{{S}}}", "a"), "")',
    f'try(consul_key({S}), "")',
    f'try(consul_tree({S}).a, "")',
    f'length(consul_service("leaks", {{ tag = {S} }}))',
    f'try(nomad_var({S}, "a"), "")',
    f'try(nomad_var("leaks", "a", {{ namespace = {S} }}), "")',
    f"length(nomad_service({S}))",
    f'try(kubernetes_secret("leaks/${{{S}}}", "a"), "")',
]


@drives()
@each("command", list(USES))
@each("works", [True, False])
def test_the_trace(audit, works, command):
    use_in(command, audit, in_hcl(READS + SECRET_REQUESTS if works else FAILED_READS), works=works, env=TRACED)


@drives()
@each("command", list(USES))
@each("works", [True, False])
def test_the_clouds(audit, clouds, works, command):
    use_in(command, audit, clouds(in_hcl(CLOUD_READS if works else FAILED_CLOUD_READS)), works=works, env=TRACED)


@drives("eval")
def test_the_trace_of_a_secret_setting(audit):
    audit.inlay.write("c.hcl", f"nomad {{ namespace = {S} }}")
    result = audit("eval", "-config", "c.hcl", 'try(nomad_var("leaks"), "")', env=TRACED)
    assert "trace: GET (sensitive)" in result.err


@drives("render")
def test_the_trace_of_a_path_in_an_encrypted_template(audit, secret):
    audit.inlay.write("plain.tftpl", f'${{try(consul_key("{WORD}"), "")}}')
    secret("encrypt", *secret.keys["age"], "-out", "t.tftpl.age", "plain.tftpl")
    assert "trace: GET (sensitive)" in audit("render", "t.tftpl.age", env=TRACED).err


@drives("job plan")
def test_the_trace_of_a_job_whose_id_is_secret(audit):
    write_job(audit.inlay, "")
    job = audit.inlay.folder / "web.nomad.hcl"
    job.write_text(job.read_text().replace('type = "batch"', f"id = {S}"))
    result = audit("job", "plan", "-secrets", "inline", *JOB, status=None, env=TRACED)
    assert "trace: POST (sensitive)" in result.err


def test_the_trace_of_a_watcher_that_follows_a_secret_key(seeded, audit, consul, watch):
    consul.put(f"leak-trace/{WORD}", "one")
    watcher = watch(file_block("a", f'consul_key("leak-trace/${{{S}}}")'), ready=False, env=TRACED)
    watcher.until(lambda: '"ready"' in watcher.log.read_text(), "it to be ready")
    consul.put(f"leak-trace/{WORD}", "two")
    watcher.writes("a", "two")
    assert "rendering /a again: consul_key(...) has changed" in watcher.log.read_text()
    audit.search("the trace of watch", watcher.log.read_text())


@drives("eval")
@each("read", FAILED_READS)
def test_eval_fails_with_a_read(audit, read):
    audit("eval", "-allow-command", read, status=1)


@drives("render", "data", "refs")
@each("expression", READS + FAILED_READS + JINJA_FAULTS)
def test_jinja(audit, expression):
    template, works = f"{{{{ {expression} }}}}", expression in READS
    audit.inlay.write("t.j2", template)
    audit.inlay.write("lazy.yml", f"a: {json.dumps(template)}")
    for pipe in ("jinja", "salt-jinja"):
        audit("render", "-allow-command", "-redact", "-pipe", pipe, "t.j2", status=0 if works else 1)
    audit("data", "-allow-command", "-data", "lazy.yml", "-json", status=0 if works else None)
    audit("refs", "t.j2")


@drives("hosts")
@each("ending", {"whole": "", "malformed": f"[web:{WORD}]", "undefined": f"[web:children]\n{WORD} x"})
def test_inventory(audit, ending):
    script = "#!/bin/sh\ncat listing.json\n"
    audit.inlay.write("script", script).chmod(0o755)
    audit.inlay.write("listing.json", json.dumps({"db": {"hosts": ["d1"], "vars": {"b": SECRET}}}))
    audit.inlay.write("hosts", f"[web]\nw1 a={WORD}\n{ending}\n")
    audit.inlay("secret", "encrypt", "-in-place", "-format", "ansible-vault", "hosts")
    audit.inlay.write("t.j2", "{{ hostvars.w1.a }} {{ hostvars.d1 | json_query('b') }} {{ a | json_query(a ~ '[') }}")
    flags, status = ["-i", "hosts", "-i", "script", "-allow-command"], 1 if ending else 0
    audit("hosts", *flags, "-json", status=status)
    audit("render", "t.j2", *flags, "-host", "w1", status=1)
    for host in ("w1", "d1"):
        for view in ("-raw", "-explain"):
            audit("data", *flags, "-host", host, view, status=status)


@drives()
@each(
    "command",
    {
        "eval": ["eval", EXPIRING],
        "job run": ["job", "run", *JOB],
        "bundle publish": ["bundle", "publish", "consul://leak-leases", *MAKING],
        "apply": ["apply", *SITE, "-diff"],
    },
)
def test_a_value_that_expires(audit, command):
    audit.inlay.write("files.hcl", f'file "/a" {{\n content = {EXPIRING}\n}}\n')
    write_job(audit.inlay, f"env {{ A = {EXPIRING} }}")
    audit(*command, status=1)
    audit(*command, "-allow-expiring", gives="root/a" if command[0] == "apply" else None)


@drives("exec")
def test_a_value_that_exec_renews(audit):
    audit("exec", "-export", f"A={EXPIRING}", "--", "printenv", "A")


@drives("eval")
def test_a_revealed_secret_goes_only_to_standard_output(audit):
    audit("eval", "-reveal", WHOLE, gives="stdout")


@drives("eval")
def test_a_mock_answer(audit):
    audit.inlay.write("mock.yml", json.dumps({"version": 1, "vault": {"*": {"word": SECRET}}}))
    audit("eval", "-mock", "mock.yml", S)


@drives("refs")
@each("flags", ["-policy vault", "-policy consul", "-policy nomad", "-mock-template", "-check"])
def test_a_secret_path(audit, flags):
    write_job(audit.inlay, "env {\n A = vault(var.p)\n B = consul_key(var.p)\n C = nomad_var(var.p)\n}", DECLARED)
    audit("refs", *flags.split(), *JOB, env={"NOMAD_VAR_p": WORD}, status=None)


SERVED = in_hcl([WHOLE, 'consul_key("leaks/ciphertext")', 'nomad_var("leaks", "whole")'])
WRONG_TOKENS = {"VAULT_TOKEN": WORD, "CONSUL_HTTP_TOKEN": WORD, "NOMAD_TOKEN": WORD, "NOMAD_HTTP_AUTH": f"me:{TAIL}"}


@drives()
@each("command", list(USES))
def test_refused_tokens(audit, command):
    use_in(command, audit, SERVED, works=False, env=WRONG_TOKENS)


@drives("doctor")
@each("tokens", {"right": {}, "wrong": WRONG_TOKENS})
def test_the_tokens_that_doctor_checks(audit, tokens):
    audit("doctor", "-json", status=None, env=tokens)


@drives("eval")
@each("name", ["VAULT_TOKEN", "CONSUL_HTTP_TOKEN", "NOMAD_TOKEN", "VAULT_HEADERS"])
def test_a_token_of_two_lines(audit, name):
    audit("eval", SERVED, status=None, env={name: f"{WORD}\n:{TAIL}"})


ANSWER = json.dumps({"data": {"data": {"whole": SECRET}}, "Items": {"whole": SECRET}}).encode()
BAD_ANSWERS = {
    "cut short": lambda request: (200, ANSWER[:-9]),
    "a list": lambda request: (200, [SECRET]),
    "no JSON": lambda request: (200, SECRET.encode()),
    "the request": lambda request: (502, f"<pre>{request.headers}{request.body}</pre>".encode()),
    "hung up": lambda request: HANG_UP,
}


@contextlib.contextmanager
def broken_server(outage, folder):
    """Gives its address."""
    if outage in BAD_ANSWERS:
        with fake_server(BAD_ANSWERS[outage]) as server:
            yield server.address
    elif outage == "a password in the address":
        with fake_server(lambda request: (500, {"errors": ["sealed"]})) as server:
            yield server.address.replace("//", f"//me:{WORD}@")
    elif outage == "silence":
        with socket.create_server(("127.0.0.1", 0)) as silent:
            yield f"http://127.0.0.1:{silent.getsockname()[1]}"
    else:
        yield f"unix://{folder}/no.sock"


@drives("eval", "job run", "job prune", "config show", "doctor")
@each("outage", [*BAD_ANSWERS, "a password in the address", "silence", "no socket"])
def test_an_outage(audit, outage):
    settings = ["max_retries=0", *(["timeout=50ms"] if outage == "silence" else [])]
    flags = [f"-set={service}.{setting}" for service in ("vault", "consul", "nomad") for setting in settings]
    write_job(audit.inlay, 'env { A = decrypt_file("age.yml") }')
    with broken_server(outage, audit.inlay.folder) as address:
        addresses = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], address)
        audit("eval", *flags, SERVED, status=1, env=addresses)
        audit("job", "run", *flags, *JOB, status=None, env=addresses)
        audit("job", "prune", *flags, "leaks", status=None, env=addresses)
        audit("config", "show", env=addresses)
        audit("doctor", *flags, status=None, env=addresses)


@drives("eval")
@each(
    "login",
    {"approle": f'"approle" {{\n role_id = "a"\n secret_id = "{WORD}"\n}}', "jwt": f'"jwt" {{ jwt = "{WORD}" }}'},
)
def test_a_refused_login(audit, login):
    audit.inlay.write("login.hcl", f"vault {{\n auth {login}\n}}")
    audit("eval", "-config", "login.hcl", S, status=1)


@drives("config show", "config check", "config explain")
@each("schema", ["inlay", "nomad"])
@each("line", ['token = "S"', 'token = "S', 'tokn = "S"', "token = S", 'token = ["S"]', 'token "S"', 'token: "S"'])
def test_a_token_in_a_configuration(audit, line, schema):
    audit.inlay.write("c.hcl", "consul {\n " + line.replace("S", WORD) + "\n}\n")
    for command in (["show"], ["show", "-json"], ["check"], ["check", "-json"], ["explain", "consul.token"]):
        audit("config", *command, "-schema", schema, "-config", "c.hcl", status=None)


@drives("config flatten")
@each("schema", ["inlay", "nomad"])
def test_a_flattened_token(audit, schema):
    audit.inlay.write("c.hcl", f'consul {{ token = "{WORD}" }}')
    audit("config", "flatten", "-schema", schema, "-config", "c.hcl", "-out", "flat.hcl", gives="flat.hcl")


@drives("eval")
@each("text", [f'{{"users": [{{"user": {{"token": "{WORD}}}', f"users: *{WORD}"])
def test_a_broken_kubeconfig(audit, text):
    audit.inlay.write("kubeconfig", text)
    audit("eval", 'kubernetes_secret("a/b")', status=1)


@drives("exec")
@pytest.mark.parametrize(
    ("name", "text"), [("a.env", f'A="{WORD}'), ("a.yml", f"A: [{WORD}]"), ("a.json", f'{{"A": "{WORD}}}')]
)
def test_a_broken_file_of_variables(audit, name, text):
    audit("exec", "-env-from", audit.inlay.write(name, text), "--", "true", status=1)


@drives("version", "functions", "config keys", "completion", "man")
def test_the_commands_that_read_nothing(audit):
    (audit.inlay.folder / "man").mkdir()
    for command in ("version", "functions", "config keys", "completion bash", "man man"):
        audit(*command.split())


def test_every_command_has_a_case(inlay):
    for path in Path(__file__).parent.glob("test_leaks_*.py"):
        runpy.run_path(path)
    commands = set(re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", inlay("help").out, re.MULTILINE))
    assert {"eval", "ansible-client", "secret merge"} <= commands
    assert commands - DRIVEN == set()


def test_every_source_has_a_case(inlay):
    sources = set(re.findall(r"^### (\w+)", inlay("functions", "-markdown").out.split("## Sources")[1], re.MULTILINE))
    assert {"vault", "decrypt"} <= sources <= set(re.findall(r"(\w+)\(", " ".join(READS + FAILED_READS + CLOUD_READS)))


@pytest.mark.parametrize("prefix", ["", "a", "ab"])
@pytest.mark.parametrize(
    "encode",
    [
        str,
        json.dumps,
        urllib.parse.quote,
        urllib.parse.quote_plus,
        lambda text: text.encode().hex().upper(),
        lambda text: base64.urlsafe_b64encode(text.encode()),
        lambda text: textwrap.fill(base64.b64encode(text.encode()).decode(), 16),
    ],
)
def test_the_search_finds_each_encoding_and_nothing_else(encode, prefix):
    assert Detector(SECRET).find(encode(f"{prefix}{SECRET}z"))
    assert not Detector(SECRET).find(encode(f"{prefix}{SECRET[::-1]}z"))
