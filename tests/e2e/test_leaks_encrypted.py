"""No stage and no `secret` command leaks a plaintext or a key."""

import base64
import json
import re

from support.keys import FORMATS
from support.leak_cases import (
    DRIVEN,
    MAKING,
    SECRET,
    WORD,
    WRONG_KEYS,
    configure,
    drives,
    each,
)
from support.programs import ROOT

# For each stage, a plaintext that it takes and one that it refuses.
STAGE_INPUTS = {
    "hcl": (f"{SECRET} ${{1}}", f"${{{WORD}}}"),
    "jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{{{ {WORD} }}}}"),
    "salt-jinja": (f"{SECRET} {{{{ 1 }}}}", f"{{% {WORD} %}}"),
    "consul-template": (f"{SECRET} {{{{ 1 }}}}", f"{{{{ {WORD} }}}}"),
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
    "like-a-transit-key": "https://{vault}/hooks/Jd5kYp3sHf7A",
}


@drives("secret encrypt", "secret decrypt", "doctor", "bundle make")
@each("key_file", ["plain.txt", "stranger", "damaged-key", "deploy", *PASSWORDS_LIKE_KEYS])
def test_a_secret_file_in_place_of_a_key(audit, vault, key_file):
    inlay = audit.inlay
    private = (inlay.folder / "stranger").read_text().split()[-1]
    host = vault.env["VAULT_ADDR"].split("//")[1]
    passwords = {name: text.format(vault=host) for name, text in PASSWORDS_LIKE_KEYS.items()}
    audit.detector.add(private[16:-8], *passwords.values())
    for name, text in (passwords | {"damaged-key": private[:-1]}).items():
        inlay.write(name, text)
    configure(inlay, "public")
    for format_name in ("age", "gpg", "sops"):
        audit("secret", "encrypt", "-format", format_name, "-recipients-file", key_file, "plain.txt", status=1)
    audit("secret", "decrypt", "-identity", key_file, "age.yml", status=1, env=WRONG_KEYS)
    audit("doctor", "-identity", key_file, "-vault-password-file", key_file, status=None)
    audit("bundle", "make", *MAKING, "-recipient", key_file, "-out", "web.bundle", status=1)


def test_every_stage_has_a_case():
    table = (ROOT / "docs/pipes.md").read_text().split("## Stages")[1].split("##")[0]
    stages = set(re.findall(r"`([\w-]+)`", "".join(re.findall(r"^\|.*?\|", table, re.MULTILINE))))
    assert stages == {*STAGE_INPUTS, *CIPHER_STAGES} - {"own"}
