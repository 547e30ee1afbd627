"""The marked secret, the servers and files that hold it, and what the cases of the leak audit share."""

import base64
import functools
import json
import shutil

import pytest

from support.bundles import host_block, signer
from support.cli import Inlay
from support.keys import FORMATS, age_key, secret_commands

# Each half is looked for alone too, so that a cut or an unforeseen escape hides nothing.
WORD, TAIL = "Zq7Kx9VwPd", "Jm4Tb8RnYc"
SECRET = f'{WORD}"&é/ {TAIL}'
S = 'vault("secret/leaks", "word")'
WHOLE = 'vault("secret/leaks", "whole")'

SENSITIVE_VARIABLE = 'variable "p" {{\n  {}\n  sensitive = true\n}}\n'
DECLARED = SENSITIVE_VARIABLE.format("")

DRIVEN = set()


def drives(*commands):
    """Declares the commands that a test covers, and checks that it ran each."""
    DRIVEN.update(commands)

    def decorate(test):
        @functools.wraps(test)
        def checked(audit, **others):
            test(audit, **others)
            assert [command for command in commands if not audit.ran(command)] == []

        return pytest.mark.usefixtures("seeded")(checked)

    return decorate


def each(name, values):
    """A case for each value of a list, or of a dict that names them."""
    named = values if isinstance(values, dict) else {str(value): value for value in values}
    return pytest.mark.parametrize(name, named.values(), ids=list(named))


@pytest.fixture(scope="session")
def seeded_folder(tmp_path_factory, age_keys, gpg, vault, consul, nomad, kubernetes):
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
    return inlay.folder


@pytest.fixture(scope="module")
def no_jobs_left(nomad):
    yield
    nomad.stop_jobs()


@pytest.fixture
def seeded(seeded_folder, no_jobs_left, audit, inlay, secret, age_keys, vault, consul, nomad, kubernetes):
    """Gives a test its own copy of the files, and has the servers' credentials looked for as well as the secret."""
    shutil.copytree(seeded_folder, inlay.folder, dirs_exist_ok=True)
    inlay.env |= vault.env | consul.env | nomad.env
    inlay.env |= {"KUBECONFIG": inlay.folder / "kubeconfig", "VAULT_MAX_RETRIES": 0, "LEAKS": SECRET}
    identity = age_keys[0].identity.read_text().split()[-1]
    credentials = [vault.token, consul.token, nomad.token, kubernetes.token, identity[16:]]
    audit.detector.add(SECRET, WORD, TAIL, "PRIVATE KEY-----", *credentials)


# Each is valid in HCL and in Jinja. `VAULT` stands for the address of the mock of Azure.
CLOUD_READS = [
    'aws_secretsmanager("leaks/json", "whole")',
    'aws_secretsmanager_raw("leaks/json")',
    'aws_secretsmanager_all("leaks/")["leaks/json"]',
    'aws_parameter("/leaks/whole")',
    'aws_parameters("/leaks").whole',
    'gcp_secret("leaks")',
    'azure_secret("VAULT", "leaks")',
    'systemd_credential("plain.txt")',
]
FAILED_CLOUD_READS = [
    'aws_secretsmanager("leaks/json")',
    'aws_secretsmanager("leaks/json", "list")',
    'aws_secretsmanager("leaks/broken", "whole")',
    f'aws_secretsmanager("leaks/json", {S})',
    f'aws_parameter("/leaks/whole", {{"profile": {S}}})',
    f'azure_secret("VAULT", {S})',
    f'azure_secret({WHOLE}, "leaks")',
    *(
        f"{name}({S})"
        for name in ("aws_secretsmanager_raw", "aws_secretsmanager_all", "aws_parameter", "aws_parameters")
    ),
    *(f"{name}({S})" for name in ("gcp_secret", "systemd_credential")),
]


@pytest.fixture(scope="session")
def seeded_aws(aws):
    aws.put_secret("leaks/json", json.dumps({"whole": SECRET, "list": [WORD]}))
    aws.put_secret("leaks/broken", json.dumps({"whole": SECRET})[:-1])
    aws.put_parameter("/leaks/whole", SECRET)
    return aws


@pytest.fixture
def clouds(audit, seeded_aws, google, azure):
    """Puts the secret in each cloud, and has their credentials looked for too. Gives what fills `VAULT` into a text."""
    google.secrets["projects/shop/secrets/leaks"] = [SECRET.encode()]
    azure.secrets["leaks"] = {"v1": SECRET}
    audit.inlay.env |= seeded_aws.env | google.env | azure.env | {"CREDENTIALS_DIRECTORY": audit.inlay.folder}
    credentials = ("AWS_SECRET_ACCESS_KEY", "GOOGLE_OAUTH_ACCESS_TOKEN", "IDENTITY_HEADER")
    audit.detector.add(*(audit.inlay.env[name] for name in credentials), "Bearer eyJ.", "Signature=")
    return lambda text: text.replace("VAULT", azure.vault.address)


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
JOB = ["-allow-command", "-set", "allow_env=LEAKS", "web.nomad.hcl"]


WRONG_KEYS = {"ANSIBLE_VAULT_PASSWORD_FILE": "wrong-password", "SOPS_AGE_KEY_FILE": "stranger", "GNUPGHOME": "no-keys"}


def configure(inlay, text, *lines):
    inlay.write("files.hcl", "\n".join(['file "/a" {', f'content = "{text}\\n"', *lines, "}"]))
