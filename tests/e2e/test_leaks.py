"""Searches all that inlay prints, writes, starts and stores for marked secrets."""

import base64
import json
import re
import socket
import textwrap
import urllib.parse

import pytest

from support.bundles import host_block, signer
from support.fake_server import HANG_UP, fake_server
from support.keys import FORMATS, age_key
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


def in_jinja(expressions):
    return " ".join(f"{{{{ {expression} }}}}" for expression in expressions)


@pytest.fixture
def world(audit, inlay, secret, age_keys, vault, consul, nomad, kubernetes):
    """Puts the secret in every source and format, and has the credentials for them looked for as well."""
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

    kubeconfig = inlay.write("kubeconfig", kubernetes.kubeconfig({"token": kubernetes.token}))
    inlay.env |= vault.env | consul.env | nomad.env | {"KUBECONFIG": kubeconfig, "VAULT_MAX_RETRIES": 0}
    inlay.write("password", f"pass-{TAIL}\n")
    inlay.write("plain.txt", SECRET)
    for name in FORMATS:
        secret.make(f"{name}.yml", f"a: {json.dumps(SECRET)}\n", name)
    consul.put("leaks/armored", secret("encrypt", "-armor", *secret.keys["age"], "plain.txt").out)
    signer(inlay.folder)
    inlay.write("hosts.hcl", host_block(inlay.folder, "web"))

    identity = age_keys[0].identity.read_text().split()[-1]
    credentials = [vault.token, consul.token, nomad.token, kubernetes.token, identity[16:]]
    audit.detector.add(SECRET, WORD, TAIL, "PRIVATE KEY-----", *credentials)
    yield
    nomad.stop_jobs()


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


def use_in_every_command(audit, expression, works, env=None):
    """Hands one HCL expression to each command that evaluates. Those that issue nothing may pass where others fail."""
    inlay = audit.inlay
    inlay.write("t.tftpl", f"${{{expression}}}")
    inlay.write("files.hcl", f'file "/a" {{\n content = {expression}\n}}\n')
    inlay.write("data.hcl", f"data {{\n values = {{ a = {expression} }}\n}}\n")
    inlay.write("key.hcl", f'key "default" {{\n password = {expression}\n}}\n')
    write_job(inlay, f"env {{\n A = {expression}\n}}")

    def must(*arguments, gives=None):
        audit(*arguments, status=0 if works else 1, gives=gives if works else None, env=env)

    def may(*arguments):
        audit(*arguments, status=0 if works else None, env=env)

    audit("eval", "-allow-command", "-json", expression, status=0 if works else None, env=env)
    must("render", "-allow-command", "t.tftpl", "-out", "out", gives="out")
    must("exec", "-allow-command", "-export", f"A={expression}", "--", "printenv", "A")
    must("apply", *SITE, "-diff", gives="root/a")
    must("bundle", "make", *MAKING, "-out", "web.bundle")
    must("job", "run", "-verbose", *JOB)
    may("render", "-allow-command", "-redact", "t.tftpl")
    may("data", "-config", "data.hcl", "-explain")
    may("plan", *SITE, "-json")
    may("job", "render", *JOB)
    audit("job", "plan", "-verbose", *JOB, status=None, env=env)
    audit("refs", "-check", "-json", *JOB, status=None, env=env)
    audit("config", "show", "-config", "key.hcl", status=None, env=env)
    audit("secret", "decrypt", "-config", "key.hcl", "other.vault", status=1, env=env)
    must("ansible-client", "-config", "key.hcl", gives="stdout")
    (inlay.folder / "root/a").unlink(missing_ok=True)
    audit.watch(*SITE, until="every file" if works else "error", gives="root/a" if works else None, env=env)


def use_in_jinja(audit, template, works, env=None):
    audit.inlay.write("t.j2", template)
    audit.inlay.write("lazy.yml", f"a: {json.dumps(template)}")
    options = {"status": 0 if works else 1, "env": env}
    for pipe in ("jinja", "salt-jinja"):
        audit("render", "-allow-command", "-redact", "-pipe", pipe, "t.j2", **options)
    audit("data", "-allow-command", "-data", "lazy.yml", "-json", status=0 if works else None, env=env)
    audit("refs", "t.j2")


def drive_sources(audit, secret):
    inlay = audit.inlay
    inlay.write("other-password", "other")
    secret("encrypt", "-vault-password-file", "other-password", "-out", "other.vault", "plain.txt")
    sources = set(re.findall(r"^### (\w+)", inlay("functions", "-markdown").out.split("## Sources")[1], re.MULTILINE))
    assert {"vault", "decrypt"} <= sources <= set(re.findall(r"(\w+)\(", " ".join(READS + FAILED_READS)))

    use_in_every_command(audit, in_hcl(READS), works=True)
    use_in_jinja(audit, in_jinja(READS), works=True)
    for expression in [in_hcl(FAILED_READS), *HCL_FAULTS]:
        use_in_every_command(audit, expression, works=False)
    for expression in FAILED_READS:
        audit("eval", "-allow-command", expression, status=1)
    for expression in [*FAILED_READS, *JINJA_FAULTS]:
        use_in_jinja(audit, in_jinja([expression]), works=False)
    inlay.write("files.hcl", f'file "/a" {{\n content = {EXPIRING}\n}}\n')
    write_job(inlay, f"env {{ A = {EXPIRING} }}")
    for command in (["eval", EXPIRING], ["job", "run", *JOB], ["bundle", "publish", "consul://leak-leases", *MAKING]):
        audit(*command, status=1)
        audit(*command, "-allow-expiring")
    audit("apply", *SITE, "-diff", status=1)
    audit("apply", *SITE, "-diff", "-allow-expiring", gives="root/a")
    audit("eval", "-reveal", WHOLE, gives="stdout")
    audit("exec", "-export", f"A={EXPIRING}", "--", "printenv", "A")

    inlay.write("mock.yml", json.dumps({"version": 1, "vault": {"*": {"word": SECRET}}}))
    audit("eval", "-mock", "mock.yml", S)
    for flags in (["-policy", "vault"], ["-policy", "consul"], ["-policy", "nomad"], ["-mock-template"], ["-check"]):
        write_job(inlay, "env {\n A = vault(var.p)\n B = consul_key(var.p)\n C = nomad_var(var.p)\n}", DECLARED)
        audit("refs", *flags, *JOB, env={"NOMAD_VAR_p": WORD}, status=None)


def drive_outages(audit):
    inlay = audit.inlay
    reads = [WHOLE, 'consul_key("leaks/ciphertext")', 'nomad_var("leaks", "whole")']
    tokens = {"VAULT_TOKEN": WORD, "CONSUL_HTTP_TOKEN": WORD, "NOMAD_TOKEN": WORD, "NOMAD_HTTP_AUTH": f"me:{TAIL}"}
    use_in_every_command(audit, in_hcl(reads), works=False, env=tokens)
    for env in ({}, tokens):
        audit("doctor", "-json", status=None, env=env)
    for name in ("VAULT_TOKEN", "CONSUL_HTTP_TOKEN", "NOMAD_TOKEN", "VAULT_HEADERS"):
        audit("eval", in_hcl(reads), status=None, env={name: f"{WORD}\n:{TAIL}"})

    def ask_all(address, *settings):
        addresses = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], address)
        flags = [
            f"-set={service}.{setting}"
            for service in ("vault", "consul", "nomad")
            for setting in (*settings, "max_retries=0")
        ]
        write_job(inlay, 'env { A = decrypt_file("age.yml") }')
        audit("eval", *flags, in_hcl(reads), status=1, env=addresses)
        audit("job", "run", *flags, *JOB, status=None, env=addresses)
        audit("job", "prune", *flags, "leaks", status=None, env=addresses)
        audit("config", "show", env=addresses)
        audit("doctor", *flags, status=None, env=addresses)

    body = json.dumps({"data": {"data": {"whole": SECRET}}, "Items": {"whole": SECRET}}).encode()
    for reply in [(200, body[:-9]), (200, [SECRET]), (200, SECRET.encode())]:
        with fake_server(lambda request, reply=reply: reply) as server:
            ask_all(server.address)
    with fake_server(lambda request: (502, f"<pre>{request.headers}{request.body}</pre>".encode())) as server:
        ask_all(server.address)
    with fake_server(lambda request: (500, {"errors": ["sealed"]})) as server:
        ask_all(server.address.replace("//", f"//me:{WORD}@"))
    with fake_server(lambda request: HANG_UP) as server:
        ask_all(server.address)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ask_all(f"http://127.0.0.1:{silent.getsockname()[1]}", "timeout=50ms")
    ask_all(f"unix://{inlay.folder}/no.sock")

    for login in (f'"approle" {{\n role_id = "a"\n secret_id = "{WORD}"\n}}', f'"jwt" {{ jwt = "{WORD}" }}'):
        inlay.write("login.hcl", f"vault {{\n auth {login}\n}}")
        audit("eval", "-config", "login.hcl", S, status=1)


def drive_pipes(audit, secret):
    """Each stage gets the plaintext of an encrypted file: one that it takes, and one that it refuses."""
    inlay = audit.inlay
    inlay.write("stages.hcl", 'stage "own" { command = ["sh", "-c", "tee /dev/stderr | grep -v bad"] }')
    quoted = json.dumps(SECRET)
    texts = {
        "hcl": (f"{SECRET} ${{1}}", f"${{{WORD}}}"),
        "jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{{{ {WORD} }}}}"),
        "salt-jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{% {WORD} %}}"),
        "yaml": (f"a: {quoted}", f"a: *{WORD}"),
        "json": (f"[{quoted}]", f"[{WORD}]"),
        "dotenv": (f"A={WORD}", f'A="{WORD}'),
        "base64": (base64.b64encode(SECRET.encode()), SECRET),
        "to-base64": (SECRET, None),
        "raw": (SECRET, None),
        "own": (SECRET, f"bad {SECRET}"),
    }
    ciphers = {name: name for name in FORMATS} | {"decrypt": "age"}
    table = (ROOT / "docs/pipes.md").read_text().split("## Stages")[1].split("##")[0]
    assert set(re.findall(r"`([\w-]+)`", "".join(re.findall(r"^\|.*?\|", table, re.M)))) == {*texts, *ciphers} - {"own"}

    for stage, (good, bad) in texts.items():
        flags = ["-config", "stages.hcl", "-pipe", f"age | {stage}", "piped"]
        secret.make("piped", good, "age")
        audit("render", *flags, gives="stdout")
        audit("render", "-redact", *flags)
        if bad:
            secret.make("piped", bad, "age")
            audit("render", *flags, status=1)
    for stage, name in ciphers.items():
        audit("render", "-redact", "-pipe", f"{stage} | yaml", f"{name}.yml")
        audit("render", "-pipe", stage, "plain.txt", status=1)


def drive_formats(audit, secret, editor):
    inlay = audit.inlay
    stranger = age_key(inlay.folder / "stranger")
    (inlay.folder / "no-keys").mkdir(mode=0o700)
    inlay.write("wrong-password", f"wrong-{TAIL}")
    (inlay.folder / "no-keys/gpg.conf").write_text("no-autostart\n")
    wrong_keys = {
        "ANSIBLE_VAULT_PASSWORD_FILE": "wrong-password",
        "SOPS_AGE_KEY_FILE": "stranger",
        "GNUPGHOME": "no-keys",
    }
    text = f"a: {json.dumps(SECRET)}\n"

    def open_in_every_command(name, works, env=None):
        status = 0 if works else 1
        audit("secret", "get", name, "a", status=status, gives="stdout" if works else None, env=env)
        audit("data", "-data", name, "-explain", status=status if works else None, env=env)
        audit("exec", "-env-from", name, "--", "printenv", "a", status=status, env=env)
        audit("secret", "set", name, "b", stdin=SECRET, status=status, env=env)
        audit("secret", "edit", name, status=None, env=env)
        audit("secret", "check", name, status=None, env=env)
        audit("secret", "rekey", *secret.keys["sops"], "-input-type", "yaml", name, status=None, env=env)

    editor("sed -i 's/^b:/c:/' \"$1\"")
    for name in FORMATS:
        audit("secret", "encrypt", *secret.keys[name], "-out", "f.yml", stdin=text)
        whole = (inlay.folder / "f.yml").read_bytes()
        audit("secret", "decrypt", "f.yml", gives="stdout")
        audit("secret", "get", "f.yml", "a.b[1]", status=1)
        audit("secret", "set", "-json", "f.yml", "a", stdin=f"{{{SECRET}", status=1)
        audit("secret", "decrypt", "f.yml", "-out", "/dev/full", status=1)
        open_in_every_command("f.yml", works=False, env=wrong_keys)
        open_in_every_command("f.yml", works=True)
        inlay.write("f.yml", whole.replace(b"data:", b"data:AAAA") if name == "sops" else whole[:-9])
        open_in_every_command("f.yml", works=False)
        if name != "sops":
            inlay.write("f.yml", audit("secret", "encrypt", *secret.keys[name], "-name", "a", stdin=SECRET).stdout)
            open_in_every_command("f.yml", works=False, env=wrong_keys)
            open_in_every_command("f.yml", works=True)
    for broken in (f"a: *{WORD}", f"a: !{WORD} [", f"a: '{{{{ {WORD} }}}}'\n{WORD}"):
        secret.make("f.yml", broken, "age")
        open_in_every_command("f.yml", works=False)
        audit("secret", "encrypt", *secret.keys["sops"], "-input-type", "yaml", stdin=broken, status=1)

    for script in ('cat plain.txt >> "$1"; cp "$1" "$1.swp"; exit 1', "sed -i 's/^a: /a: [/' \"$1\""):
        editor(script)
        audit("secret", "edit", "sops.yml", status=1)
    for side, key in (("ours", "b"), ("theirs", "c"), ("rival", "b")):
        inlay.write(f"{side}.yml", (inlay.folder / "sops.yml").read_bytes())
        audit("secret", "set", f"{side}.yml", key, stdin=SECRET + side)
    audit("secret", "merge", "sops.yml", "ours.yml", "theirs.yml")
    audit("secret", "merge", "sops.yml", "ours.yml", "rival.yml", status=1)
    audit("secret", "check", "plain.txt", status=1)
    audit("secret", "unset", "ours.yml", "b")
    audit("secret", "readers", "ours.yml", "age.yml")
    audit("secret", "textconv", "ours.yml", gives="stdout")
    audit("secret", "textconv", "ours.yml", env=wrong_keys)
    audit("secret", "git-setup", "ours.yml", status=None, env={"GIT_CEILING_DIRECTORIES": inlay.folder.parent})

    audit("secret", "encrypt", "-format", "gpg", "-passphrase-file", "password", "-out", "f.gpg", "plain.txt")
    audit("secret", "decrypt", "-passphrase-file", "wrong-password", "f.gpg", status=1)
    private = stranger.identity.read_text().split()[-1]
    audit.detector.add(private[16:-8])
    inlay.write("damaged-key", private[:-1])
    likenesses = {
        "like-an-address": "Xq7vPw@ssw0rd.example",
        "like-a-fingerprint": "5f0c9e1b7a" * 4,
        "like-an-ssh-key": "sk-Zr8mQ2vLx9TbWc4N",
        "like-a-transit-key": "https://127.0.0.1:1/hooks/Jd5kYp3sHf7A",
    }
    for name, password in likenesses.items():
        audit.detector.add(password)
        inlay.write(name, password)
    for key_file in ("plain.txt", "stranger", "damaged-key", "deploy", *likenesses):
        for format_name in ("age", "gpg", "sops"):
            audit("secret", "encrypt", "-format", format_name, "-recipients-file", key_file, "plain.txt", status=1)
        audit("secret", "decrypt", "-identity", key_file, "age.yml", status=1, env=wrong_keys)
        audit("doctor", "-identity", key_file, "-vault-password-file", key_file, status=None)
        audit("bundle", "make", *MAKING, "-recipient", key_file, "-out", "web.bundle", status=1)


def drive_files(audit, consul):
    inlay = audit.inlay

    def configure(text, *lines):
        inlay.write("files.hcl", "\n".join(['file "/a" {', f'content = "{text}\\n"', *lines, "}"]))

    def plan_and_apply(status=0, gives="root/a"):
        for flags in ([], ["-json"]):
            audit("plan", *SITE, *flags)
        audit("apply", *SITE, "-diff", "-json", status=status, gives=gives)

    configure(f"1 ${{{WHOLE}}}")
    plan_and_apply()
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

    configure(f"2 ${{{S}}}", 'validate = ["sh", "-c", "cat $0; exit 1", "%s"]')
    plan_and_apply(status=1, gives=None)
    configure(f"3 ${{{S}}}", 'on_change = ["sh", "-c", "cat root/a; exit 1"]')
    plan_and_apply(status=1)
    audit.watch(*SITE, "-log-format", "json", until="on_change")
    for attribute in ("mode", "owner", "path", "pipe", "hosts", "source", "timeout", "for_each"):
        configure("a", f"{attribute} = {S}")
        audit("apply", *SITE, status=1)
    for attribute in ("on_change", "validate", "for_each"):
        configure("a", f"{attribute} = [{S}]")
        audit("apply", *SITE, status=1)

    # The old side of a diff: as it was left, after drift, and with the state lost.
    configure("public")
    audit("plan", *SITE)
    inlay.write("root/a", f"drifted {SECRET}\n")
    audit("plan", *SITE)
    (inlay.folder / "state/state.json").unlink()
    plan_and_apply(gives=None)


def drive_jobs(audit, nomad):
    inlay = audit.inlay
    template = f'template {{\n destination = "secrets/a"\n data = "a=${{{WHOLE}}}"\n}}'
    for task in (template, f'env {{ A = "url:${{{S}}}" }}', ""):
        write_job(inlay, task)
        audit("job", "plan", "-verbose", *JOB, status=None)
        audit("job", "run", "-output", *JOB)
        audit("job", "run", "-verbose", *JOB)
        for mode in ("cluster", "inline"):
            audit("job", "render", "-secrets", mode, *JOB)
    # Before the plans under -secrets inline, whose faults Nomad logs with the job's text.
    audit.search("Nomad's log", (nomad.folder / "agent.log").read_bytes())
    for mode in ("variables", "cluster", "inline"):
        for wrong in (f"kill_timeout = {S}", f"resources {{ cpu = {S} }}", f"constraint {{ operator = {S} }}"):
            write_job(inlay, wrong)
            audit("job", "plan", "-secrets", mode, *JOB, status=None)
    write_job(inlay, "", meta=f"a = {S}")
    audit("job", "run", *JOB, status=1)
    audit("job", "plan", "-verbose", "-secrets", "inline", *JOB, status=None)
    write_job(inlay, "env { A = var.p }", DECLARED)
    inlay.write("p.hcl", f"p = {json.dumps(SECRET, ensure_ascii=False)}")
    audit("job", "run", "-var-file", "p.hcl", *JOB)
    audit("job", "run", *JOB, env={"NOMAD_VAR_p": WORD})
    write_job(inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(f'default = "{TAIL}"'))
    audit("job", "run", *JOB)

    versions = nomad.get("job/leaks/versions?diffs=true")
    sources = [nomad.get(f"job/leaks/submission?version={version['Version']}") for version in versions["Versions"]]
    allocations = [nomad.get(f"allocation/{stub['ID']}") for stub in nomad.get("job/leaks/allocations?all=true")]
    stored = [versions, sources, allocations, nomad.get("job/leaks/evaluations"), nomad.get("vars")]
    audit.search("what Nomad stored", json.dumps(stored))
    assert SECRET in nomad.variable("nomad/jobs/leaks/t/t").values()
    audit("job", "prune", "-dry-run", "-old-versions", "leaks")
    audit("job", "prune", "-old-versions", "leaks")


def drive_broken_inputs(audit):
    inlay = audit.inlay
    for default in BROKEN_DEFAULTS:
        write_job(inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(default))
        inlay.write("c.hcl", SENSITIVE_VARIABLE.format(default))
        audit("job", "render", *JOB, status=1)
        audit("config", "check", "-config", "c.hcl", status=1)
    write_job(inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format("type = list(number)"))
    for text in (f'p = "{WORD}', f'p = ["{WORD}"]', f'{{"p": {WORD}}}', f'q = "{WORD}"'):
        inlay.write("p.hcl", text)
        audit("job", "render", "-var-file", "p.hcl", *JOB, status=1)
        audit("job", "render", *JOB, status=1, env={"NOMAD_VAR_p": text})

    for schema in ("inlay", "nomad"):
        for line in (
            'token = "S"',
            'token = "S',
            'tokn = "S"',
            "token = S",
            'token = ["S"]',
            'token "S"',
            'token: "S"',
        ):
            inlay.write("c.hcl", "consul {\n " + line.replace("S", WORD) + "\n}\n")
            flags = ["-schema", schema, "-config", "c.hcl"]
            for command in (["show"], ["show", "-json"], ["check"], ["check", "-json"], ["explain", "consul.token"]):
                audit("config", *command, *flags, status=None)
        inlay.write("c.hcl", f'consul {{ token = "{WORD}" }}')
        audit("config", "flatten", *flags, "-out", "flat.hcl", gives="flat.hcl")
    for text in (f'{{"users": [{{"user": {{"token": "{WORD}}}', f"users: *{WORD}"):
        audit("eval", 'kubernetes_secret("a/b")', status=1, env={"KUBECONFIG": inlay.write("broken-kubeconfig", text)})
    for name, text in (("a.env", f'A="{WORD}'), ("a.yml", f"A: [{WORD}]"), ("a.json", f'{{"A": "{WORD}}}')):
        audit("exec", "-env-from", inlay.write(name, text), "--", "true", status=1)


def command_names(inlay):
    return re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", inlay("help").out, re.MULTILINE)


def drive_the_rest(audit):
    (audit.inlay.folder / "man").mkdir()
    for command in ("version", "functions", "config keys", "completion bash", "man man"):
        audit(*command.split())


@pytest.mark.usefixtures("world")
def test_no_command_shows_or_leaves_a_secret(audit, secret, editor, consul, nomad):
    drive_sources(audit, secret)
    drive_outages(audit)
    drive_pipes(audit, secret)
    drive_files(audit, consul)
    drive_formats(audit, secret, editor)
    drive_jobs(audit, nomad)
    drive_broken_inputs(audit)
    drive_the_rest(audit)

    assert not audit.leaks, "\n\n".join(audit.leaks)
    names = command_names(audit.inlay)
    assert {"eval", "ansible-client", "secret merge"} <= set(names)
    assert [name for name in names if not any(f"{run} ".startswith(f"{name} ") for run in audit.commands)] == []
    assert {"gpg", "ssh-keygen", "editor", "sh"} <= audit.programs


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
