"""Searches all that inlay prints, writes, starts and stores for marked secrets."""

import base64
import contextlib
import dataclasses
import functools
import json
import re
import shutil
import socket
import textwrap
import urllib.parse

import pytest

from support.bundles import host_block, signer
from support.cli import Inlay
from support.fake_server import HANG_UP, fake_server
from support.keys import FORMATS, age_key, secret_commands
from support.leaks import Detector
from support.programs import ROOT

# Each half is looked for alone too, so that a cut or an unforeseen escape hides nothing.
WORD, TAIL = "Zq7Kx9VwPd", "Jm4Tb8RnYc"
SECRET = f'{WORD}"&é/ {TAIL}'
S = 'vault("secret/leaks", "word")'
WHOLE = 'vault("secret/leaks", "whole")'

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
    'decrypt(consul_key("leaks/armored"))',
    *(f'decrypt_file("{name}.yml")' for name in FORMATS),
]
FAILED_READS = [
    f'vault("secret/leaks", {S})',
    f"vault({S})",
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

SENSITIVE_VARIABLE = 'variable "p" {{\n  {}\n  sensitive = true\n}}\n'
DECLARED = SENSITIVE_VARIABLE.format("")
BROKEN_DEFAULTS = [
    f'default = "{WORD}',
    f'default = "{WORD}",',
    f'default = "{WORD}\\q"',
    f"default = {WORD}",
    f'defualt = "{WORD}"',
    f'default "{WORD}"',
    f'default "{WORD}" {{}}',
    f'default: "{WORD}"',
    f'default = "a"\n  default = "{WORD}"',
    f'type = number\n  default = "{WORD}"',
    f"default = <<-EOT\n    {WORD}${{\n  EOT",
]


def in_hcl(expressions):
    return '"' + " ".join(f"${{{expression}}}" for expression in expressions) + '"'


DRIVEN = set()


def drives(*commands):
    """Declares the commands that a test covers, and checks that it ran each."""
    DRIVEN.update(commands)

    def decorate(test):
        @functools.wraps(test)
        def checked(audit, **others):
            test(audit, **others)
            assert [command for command in commands if not audit.ran(command)] == []

        return pytest.mark.usefixtures("world")(checked)

    return decorate


def each(name, values):
    """A case for each value of a list, or of a dict that names them."""
    named = values if isinstance(values, dict) else {str(value): value for value in values}
    return pytest.mark.parametrize(name, named.values(), ids=list(named))


@pytest.fixture(scope="module")
def seeded(tmp_path_factory, age_keys, gpg, vault, consul, nomad, kubernetes):
    """Puts the secret in every source, and gives a folder that has it in every format."""
    inlay = Inlay(tmp_path_factory.mktemp("seeded"))
    secret = secret_commands(inlay, age_keys, gpg)
    fields = {"word": WORD, "whole": SECRET}
    vault.put("secret/leaks", fields)
    vault.put("kv/leaks", fields)
    vault.mount("leaks-transit", "transit")
    sealed = vault.post("leaks-transit/encrypt/key", {"plaintext": base64.b64encode(SECRET.encode()).decode()})
    vault.mount("leaks-pki", "pki")
    vault.post("leaks-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("leaks-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})
    consul.put("leaks/ciphertext", sealed["data"]["ciphertext"])
    consul.register("leaks", "leaks-node", "127.0.0.1", 1)
    nomad.put_variable("leaks", fields)
    kubernetes.put_secret("leaks", "db", {"whole": SECRET.encode()})

    inlay.write("kubeconfig", kubernetes.kubeconfig({"token": kubernetes.token}))
    inlay.write("password", f"pass-{TAIL}\n")
    inlay.write("plain.txt", SECRET)
    for name in FORMATS:
        secret.make(f"{name}.yml", f"a: {json.dumps(SECRET)}\n", name)
    consul.put("leaks/armored", secret("encrypt", "-armor", *secret.keys["age"], "plain.txt").out)
    signer(inlay.folder)
    inlay.write("hosts.hcl", host_block(inlay.folder, "web"))
    inlay.write("other-password", "other")
    secret("encrypt", "-vault-password-file", "other-password", "-out", "other.vault", "plain.txt")
    inlay.write("wrong-password", f"wrong-{TAIL}")
    age_key(inlay.folder / "stranger")
    inlay.write("no-keys/gpg.conf", "no-autostart\n").parent.chmod(0o700)
    yield inlay.folder
    nomad.stop_jobs()


@pytest.fixture
def world(seeded, audit, inlay, secret, age_keys, vault, consul, nomad, kubernetes):
    """Gives a test its own copy of the files, and has the servers' credentials looked for as well as the secret."""
    shutil.copytree(seeded, inlay.folder, dirs_exist_ok=True)
    inlay.env |= vault.env | consul.env | nomad.env
    inlay.env |= {"KUBECONFIG": inlay.folder / "kubeconfig", "VAULT_MAX_RETRIES": 0}
    identity = age_keys[0].identity.read_text().split()[-1]
    credentials = [vault.token, consul.token, nomad.token, kubernetes.token, identity[16:]]
    audit.detector.add(SECRET, WORD, TAIL, "PRIVATE KEY-----", *credentials)


def write_job(inlay, task, top="", meta=""):
    inlay.write(
        "web.nomad.hcl",
        f"""{top}
        job "leaks" {{
          type = "batch"
          meta {{ {meta} }}
          task "t" {{
            driver = "raw_exec"
            config {{ command = "/bin/true" }}
            {task}
          }}
        }}""",
    )


SITE = ["-config", "files.hcl", "-root", "root", "-state", "state"]
MAKING = ["-config", "files.hcl", "-config", "hosts.hcl", "-host", "web", "-signing-key", "deploy"]
OPENING = ["-identity", "web.key", "-signers", "signers", "-root", "host", "-state", "host-state"]
JOB = ["-allow-command", "web.nomad.hcl"]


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


# For each stage, a plaintext that it takes and one that it refuses.
STAGE_INPUTS = {
    "hcl": (f"{SECRET} ${{1}}", f"${{{WORD}}}"),
    "jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{{{ {WORD} }}}}"),
    "salt-jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{% {WORD} %}}"),
    "yaml": (f"a: {json.dumps(SECRET)}", f"a: *{WORD}"),
    "json": (f"[{json.dumps(SECRET)}]", f"[{WORD}]"),
    "dotenv": (f"A={WORD}", f'A="{WORD}'),
    "base64": (base64.b64encode(SECRET.encode()), SECRET),
    "to-base64": (SECRET, None),
    "raw": (SECRET, None),
    "own": (SECRET, f"bad {SECRET}"),
}
CIPHER_STAGES = {name: name for name in FORMATS} | {"decrypt": "age"}


@drives("render")
@each("stage", list(STAGE_INPUTS))
def test_a_stage_that_gets_a_plaintext(audit, secret, stage):
    good, bad = STAGE_INPUTS[stage]
    audit.inlay.write("stages.hcl", 'stage "own" { command = ["sh", "-c", "tee /dev/stderr | grep -v bad"] }')
    flags = ["-config", "stages.hcl", "-pipe", f"age | {stage}", "piped"]
    secret.make("piped", good, "age")
    audit("render", *flags, gives="stdout")
    audit("render", "-redact", *flags)
    if bad:
        secret.make("piped", bad, "age")
        audit("render", *flags, status=1)
    assert stage != "own" or "sh" in audit.programs


@drives("render")
@each("stage", list(CIPHER_STAGES))
def test_a_stage_that_decrypts(audit, stage):
    audit("render", "-redact", "-pipe", f"{stage} | yaml", f"{CIPHER_STAGES[stage]}.yml")
    audit("render", "-pipe", stage, "plain.txt", status=1)


WRONG_KEYS = {"ANSIBLE_VAULT_PASSWORD_FILE": "wrong-password", "SOPS_AGE_KEY_FILE": "stranger", "GNUPGHOME": "no-keys"}
TEXT = f"a: {json.dumps(SECRET)}\n"
OPENERS = ["secret get", "data", "exec", "secret set", "secret edit", "secret check", "secret rekey"]
DRIVEN.update(OPENERS)


def open_with(command, audit, secret, editor, works, env=None):
    """Opens `f.yml`."""
    status = 0 if works else 1
    arguments, options = {
        "secret get": (["f.yml", "a"], {"status": status, "gives": "stdout" if works else None}),
        "data": (["-data", "f.yml", "-explain"], {"status": status if works else None}),
        "exec": (["-env-from", "f.yml", "--", "printenv", "a"], {"status": status}),
        "secret set": (["f.yml", "b"], {"status": status, "stdin": SECRET}),
        "secret edit": (["f.yml"], {"status": None}),
        "secret check": (["f.yml"], {"status": None}),
        "secret rekey": ([*secret.keys["sops"], "-input-type", "yaml", "f.yml"], {"status": None}),
    }[command]
    editor("sed -i 's/^a:/c:/' \"$1\"")
    audit(*command.split(), *arguments, **options, env=env)


@drives("secret encrypt")
@each("command", OPENERS)
@each("name", FORMATS)
def test_an_encrypted_file(audit, secret, editor, name, command):
    audit("secret", "encrypt", *secret.keys[name], "-out", "f.yml", stdin=TEXT)
    whole = (audit.inlay.folder / "f.yml").read_bytes()
    open_with(command, audit, secret, editor, works=False, env=WRONG_KEYS)
    open_with(command, audit, secret, editor, works=True)
    audit.inlay.write("f.yml", whole.replace(b"data:", b"data:AAAA") if name == "sops" else whole[:-9])
    open_with(command, audit, secret, editor, works=False)
    assert name != "gpg" or "gpg" in audit.programs


@drives("secret encrypt")
@each("command", OPENERS)
@each("name", [name for name in FORMATS if name != "sops"])
def test_an_inline_value(audit, secret, editor, name, command):
    audit.inlay.write("f.yml", audit("secret", "encrypt", *secret.keys[name], "-name", "a", stdin=SECRET).stdout)
    open_with(command, audit, secret, editor, works=False, env=WRONG_KEYS)
    open_with(command, audit, secret, editor, works=True)


@drives("secret decrypt", "secret get", "secret set")
@each("name", FORMATS)
def test_a_failure_after_decrypting(audit, name):
    audit("secret", "decrypt", f"{name}.yml", gives="stdout")
    audit("secret", "get", f"{name}.yml", "a.b[1]", status=1)
    audit("secret", "set", "-json", f"{name}.yml", "a", stdin=f"{{{SECRET}", status=1)
    audit("secret", "decrypt", f"{name}.yml", "-out", "/dev/full", status=1)


@drives("secret encrypt")
@each("command", OPENERS)
@each("broken", [f"a: *{WORD}", f"a: !{WORD} [", f"a: '{{{{ {WORD} }}}}'\n{WORD}"])
def test_a_broken_plaintext(audit, secret, editor, broken, command):
    secret.make("f.yml", broken, "age")
    open_with(command, audit, secret, editor, works=False)
    audit("secret", "encrypt", *secret.keys["sops"], "-input-type", "yaml", stdin=broken, status=1)


@drives("secret edit")
@each("script", ['cat plain.txt >> "$1"; cp "$1" "$1.swp"; exit 1', "sed -i 's/^a: /a: [/' \"$1\""])
def test_a_failed_edit(audit, editor, script):
    editor(script)
    audit("secret", "edit", "sops.yml", status=1)
    assert "editor" in audit.programs


@drives("secret merge")
def test_a_merge(audit):
    for side, key in (("ours", "b"), ("theirs", "c"), ("rival", "b")):
        audit.inlay.write(f"{side}.yml", (audit.inlay.folder / "sops.yml").read_bytes())
        audit("secret", "set", f"{side}.yml", key, stdin=SECRET + side)
    audit("secret", "merge", "sops.yml", "ours.yml", "theirs.yml")
    audit("secret", "merge", "sops.yml", "ours.yml", "rival.yml", status=1)


@drives("secret check")
def test_a_file_that_was_left_plain(audit):
    audit("secret", "check", "plain.txt", status=1)


@drives("secret unset", "secret readers", "secret textconv", "secret git-setup")
def test_the_commands_for_a_repository(audit):
    audit("secret", "set", "sops.yml", "b", stdin=SECRET)
    audit("secret", "unset", "sops.yml", "b")
    audit("secret", "readers", "sops.yml", "age.yml")
    audit("secret", "textconv", "sops.yml", gives="stdout")
    audit("secret", "textconv", "sops.yml", env=WRONG_KEYS)
    audit("secret", "git-setup", "sops.yml", status=None, env={"GIT_CEILING_DIRECTORIES": audit.inlay.folder.parent})


@drives("secret encrypt", "secret decrypt")
def test_a_passphrase(audit):
    audit("secret", "encrypt", "-format", "gpg", "-passphrase-file", "password", "-out", "f.gpg", "plain.txt")
    audit("secret", "decrypt", "-passphrase-file", "wrong-password", "f.gpg", status=1)


PASSWORDS_LIKE_KEYS = {
    "like-an-address": "Xq7vPw@ssw0rd.example",
    "like-a-fingerprint": "5f0c9e1b7a" * 4,
    "like-an-ssh-key": "sk-Zr8mQ2vLx9TbWc4N",
    "like-a-transit-key": "https://127.0.0.1:1/hooks/Jd5kYp3sHf7A",
}


@drives("secret encrypt", "secret decrypt", "doctor", "bundle make")
@each("key_file", ["plain.txt", "stranger", "damaged-key", "deploy", *PASSWORDS_LIKE_KEYS])
def test_a_secret_file_in_place_of_a_key(audit, key_file):
    inlay = audit.inlay
    private = (inlay.folder / "stranger").read_text().split()[-1]
    audit.detector.add(private[16:-8], *PASSWORDS_LIKE_KEYS.values())
    for name, text in (PASSWORDS_LIKE_KEYS | {"damaged-key": private[:-1]}).items():
        inlay.write(name, text)
    configure(inlay, "public")
    for format_name in ("age", "gpg", "sops"):
        audit("secret", "encrypt", "-format", format_name, "-recipients-file", key_file, "plain.txt", status=1)
    audit("secret", "decrypt", "-identity", key_file, "age.yml", status=1, env=WRONG_KEYS)
    audit("doctor", "-identity", key_file, "-vault-password-file", key_file, status=None)
    audit("bundle", "make", *MAKING, "-recipient", key_file, "-out", "web.bundle", status=1)


def configure(inlay, text, *lines):
    inlay.write("files.hcl", "\n".join(['file "/a" {', f'content = "{text}\\n"', *lines, "}"]))


def plan_and_apply(audit, status=0, gives="root/a"):
    for flags in ([], ["-json"]):
        audit("plan", *SITE, *flags)
    audit("apply", *SITE, "-diff", "-json", status=status, gives=gives)


@drives("bundle make", "bundle publish", "bundle show", "bundle apply", "watch")
def test_a_bundle(audit, consul):
    inlay = audit.inlay
    configure(inlay, f"1 ${{{WHOLE}}}")
    audit("bundle", "make", *MAKING, "-out", "web.bundle")
    audit("bundle", "publish", "consul://leak-bundles", *MAKING)
    audit.search("Consul", json.dumps(consul.get("kv/leak-bundles?recurse")))
    audit("bundle", "show", "web.bundle", *OPENING)
    audit("bundle", "apply", "web.bundle", *OPENING, "-diff", gives="host/a")
    audit("bundle", "apply", "web.bundle", *OPENING, "-host", "other", status=1)
    inlay.write("host/a", f"drifted {SECRET}")
    audit("bundle", "show", "consul://leak-bundles", "-host", "web", *OPENING, "-json")
    audit.watch("-bundle", "consul://leak-bundles", "-host", "web", *OPENING, until="every file", gives="host/a")
    inlay.write("web.bundle", (inlay.folder / "web.bundle").read_bytes()[:-1])
    audit("bundle", "show", "web.bundle", *OPENING, status=1)
    assert "ssh-keygen" in audit.programs


@pytest.fixture
def applied(world, audit):
    """A secret is in place, as the old side of each later diff."""
    configure(audit.inlay, f"1 ${{{WHOLE}}}")
    plan_and_apply(audit)


@drives("plan", "apply")
def test_what_validate_prints(audit, applied):
    configure(audit.inlay, f"2 ${{{S}}}", 'validate = ["sh", "-c", "cat $0; exit 1", "%s"]')
    plan_and_apply(audit, status=1, gives=None)


@drives("plan", "apply", "watch")
def test_what_on_change_prints(audit, applied):
    configure(audit.inlay, f"3 ${{{S}}}", 'on_change = ["sh", "-c", "cat root/a; exit 1"]')
    plan_and_apply(audit, status=1)
    audit.watch(*SITE, "-log-format", "json", until="on_change")


@drives("apply")
@each(
    "attribute",
    [f"{name} = {S}" for name in ("mode", "owner", "path", "pipe", "hosts", "source", "timeout", "for_each")]
    + [f"{name} = [{S}]" for name in ("on_change", "validate", "for_each")],
)
def test_a_secret_attribute_of_a_file(audit, attribute):
    configure(audit.inlay, "a", attribute)
    audit("apply", *SITE, status=1)


@drives("plan", "apply")
def test_the_old_side_of_a_diff(audit, applied):
    """As it was left, after drift, and with the state lost."""
    configure(audit.inlay, "public")
    audit("plan", *SITE)
    audit.inlay.write("root/a", f"drifted {SECRET}\n")
    audit("plan", *SITE)
    (audit.inlay.folder / "state/state.json").unlink()
    plan_and_apply(audit, gives=None)


def search_nomad(audit, nomad):
    versions = nomad.get("job/leaks/versions?diffs=true")
    sources = [nomad.get(f"job/leaks/submission?version={version['Version']}") for version in versions["Versions"]]
    allocations = [nomad.get(f"allocation/{stub['ID']}") for stub in nomad.get("job/leaks/allocations?all=true")]
    stored = [versions, sources, allocations, nomad.get("job/leaks/evaluations"), nomad.get("vars")]
    audit.search("what Nomad stored", json.dumps(stored))


@drives("job plan", "job run", "job render")
@each(
    "task",
    {
        "template": f'template {{\n destination = "secrets/a"\n data = "a=${{{WHOLE}}}"\n}}',
        "env": f'env {{ A = "url:${{{S}}}" }}',
        "none any more": "",
    },
)
def test_a_job(audit, nomad, task):
    write_job(audit.inlay, f"env {{ OLD = {WHOLE} }}")
    audit("job", "run", *JOB)
    write_job(audit.inlay, task)
    audit("job", "plan", "-verbose", *JOB, status=None)
    audit("job", "run", "-output", *JOB)
    audit("job", "run", "-verbose", *JOB)
    for mode in ("cluster", "inline"):
        audit("job", "render", "-secrets", mode, *JOB)
    search_nomad(audit, nomad)
    # This stands before the plans under -secrets inline, whose faults Nomad logs with the job's text.
    audit.search("Nomad's log", (nomad.folder / "agent.log").read_bytes())


@drives("job plan")
@each("mode", ["variables", "cluster", "inline"])
@each("wrong", [f"kill_timeout = {S}", f"resources {{ cpu = {S} }}", f"constraint {{ operator = {S} }}"])
def test_a_secret_that_nomad_refuses(audit, wrong, mode):
    write_job(audit.inlay, wrong)
    audit("job", "plan", "-secrets", mode, *JOB, status=None)


@drives("job run", "job plan")
def test_a_secret_that_nomad_cannot_protect(audit):
    write_job(audit.inlay, "", meta=f"a = {S}")
    audit("job", "run", *JOB, status=1)
    audit("job", "plan", "-verbose", "-secrets", "inline", *JOB, status=None)


@drives("job run", "job prune")
def test_a_sensitive_variable(audit, nomad):
    inlay = audit.inlay
    write_job(inlay, "env { A = var.p }", DECLARED)
    inlay.write("p.hcl", f"p = {json.dumps(SECRET, ensure_ascii=False)}")
    audit("job", "run", "-var-file", "p.hcl", *JOB)
    audit("job", "run", *JOB, env={"NOMAD_VAR_p": WORD})
    write_job(inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(f'default = "{TAIL}"'))
    audit("job", "run", *JOB)

    search_nomad(audit, nomad)
    assert SECRET in nomad.variable("nomad/jobs/leaks/t/t").values()
    audit("job", "prune", "-dry-run", "-old-versions", "leaks")
    audit("job", "prune", "-old-versions", "leaks")


@drives("job render", "config check")
@each("default", BROKEN_DEFAULTS)
def test_a_broken_default(audit, default):
    write_job(audit.inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(default))
    audit.inlay.write("c.hcl", SENSITIVE_VARIABLE.format(default))
    audit("job", "render", *JOB, status=1)
    audit("config", "check", "-config", "c.hcl", status=1)


@drives("job render")
@each("text", [f'p = "{WORD}', f'p = ["{WORD}"]', f'{{"p": {WORD}}}', f'q = "{WORD}"'])
def test_a_broken_value_of_a_variable(audit, text):
    write_job(audit.inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format("type = list(number)"))
    audit.inlay.write("p.hcl", text)
    audit("job", "render", "-var-file", "p.hcl", *JOB, status=1)
    audit("job", "render", *JOB, status=1, env={"NOMAD_VAR_p": text})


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
    commands = set(re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", inlay("help").out, re.MULTILINE))
    assert {"eval", "ansible-client", "secret merge"} <= commands
    assert commands - DRIVEN == set()


def test_every_source_has_a_case(inlay):
    sources = set(re.findall(r"^### (\w+)", inlay("functions", "-markdown").out.split("## Sources")[1], re.MULTILINE))
    assert {"vault", "decrypt"} <= sources <= set(re.findall(r"(\w+)\(", " ".join(READS + FAILED_READS)))


def test_every_stage_has_a_case():
    table = (ROOT / "docs/pipes.md").read_text().split("## Stages")[1].split("##")[0]
    stages = set(re.findall(r"`([\w-]+)`", "".join(re.findall(r"^\|.*?\|", table, re.MULTILINE))))
    assert stages == {*STAGE_INPUTS, *CIPHER_STAGES} - {"own"}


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
