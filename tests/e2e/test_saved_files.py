"""Every kind of input file, as editors and Windows save it.

Each gives what the clean file gives, or what the tool that owns the format gives, or a message that names the cause.
"""

import base64
import dataclasses
import re
import shlex

import pytest

from support.api import Certificates
from support.bundles import host_block, signer
from support.fake_server import fake_server
from support.keys import run_peer, ssh_key
from support.managed import file_block
from support.reading import block

CRLF, BOM, BARE = "CRLF", "byte-order mark", "no last newline"
SAVES = {
    "as it is": lambda text: text,
    CRLF: lambda text: text.replace(b"\n", b"\r\n"),
    BOM: lambda text: b"\xef\xbb\xbf" + text,
    BARE: lambda text: text.removesuffix(b"\n"),
}
FOLDER = "dépôt d'été"


@dataclasses.dataclass
class Refused:
    cause: str


def timeless(output):
    return re.sub(r"serial \d+, valid until \S+", "", output)


@pytest.fixture
def check(inlay):
    """Writes `text` to `name` in each way, in a folder with accents and spaces, and runs `command`.

    `@` in the command is that folder. The output is `expected`, but for the ways in `unless`. With no `expected`, it is
    that of the clean file at a plain path, which must hold `holds`.
    """

    def run(command, folder, env):
        words = [word.replace("@/", f"{folder}/") for word in shlex.split(command)]
        return inlay(*words, status=None, env={key: path.replace("@/", f"{folder}/") for key, path in env.items()})

    def call(name, text, command, expected=None, *, holds=None, unless=None, beside=None, env=None):
        text = text.encode() if isinstance(text, str) else text
        for folder in ("plain", FOLDER):
            for other, content in ((beside or {}) | {name: text}).items():
                inlay.write(f"{folder}/{other}", content).chmod(0o600)
        if expected is None:
            expected = run(command, "plain", env or {}).out.replace("plain/", f"{FOLDER}/")
            assert holds in expected
        for way, save in SAVES.items():
            inlay.write(f"{FOLDER}/{name}", save(text))
            result = run(command, FOLDER, env or {})
            wanted = (unless or {}).get(way, expected)
            if isinstance(wanted, Refused):
                assert result.status != 0 and wanted.cause in result.err, (way, result.err)
            else:
                assert (result.status, timeless(result.out)) == (0, timeless(wanted)), (way, result.err)

    return call


JOB = """\
variable "word" { default = "é" }
job "web" { # A comment.
  group "app" {
    task "server" {
      driver = "raw_exec"
      env { WORD = var.word }
    }
  }
}
"""


def test_a_job(check):
    check("web.nomad.hcl", JOB, "job render @/web.nomad.hcl", holds='WORD = "é"')


def test_a_job_in_json(check):
    text = '{"Job": {\n"ID": "web"\n}}\n'
    # It is printed as it stands.
    unless = {CRLF: text.replace("\n", "\r\n"), BARE: text.strip()}
    check("web.json", text, "job render @/web.json", text, unless=unless)


@pytest.mark.parametrize(("name", "text"), [("a.hcl", '# Why.\nword = "ü"\n'), ("a.json", '{\n"word": "ü"\n}\n')])
def test_a_var_file(check, name, text):
    check(name, text, f"job render -var-file @/{name} @/job", holds='WORD = "ü"', beside={"job": JOB})


@pytest.mark.parametrize("command", ["job render a.hcl", "eval -var-file a.hcl 1", "config show -config a.hcl"])
@pytest.mark.parametrize("text", ["# Why.\ra = true\r", "# Why.\ra = true\n", "a = 1\rb = 2\r"])
def test_hcl_whose_lines_end_in_cr_alone(inlay, command, text):
    inlay.write("a.hcl", text)
    assert "CR alone" in inlay(*command.split(), status=1).err


def test_csv_whose_lines_end_in_cr_alone(inlay):
    inlay.write("a.csv", "a,b\r1,2\r")
    assert "CR alone" in inlay("eval", 'csvdecode(file("a.csv"))', status=1).err


def test_a_heredoc_keeps_its_line_ends_as_in_nomad(check):
    text = "word = <<-END\n  a\n  END\n"
    command = "eval -json -var-file @/a.hcl var.word"
    check("a.hcl", text, command, '"a\\n"\n', unless={CRLF: '"a\\r\\n"\n'})


@pytest.mark.parametrize(
    ("pipe", "text", "unless"),
    [
        ("hcl", "a\n${1}\n", {CRLF: "a\r\n1\r\n"}),
        ("jinja", "a\n{% if true %}\n{{ 1 }}\n{% endif %}\n", {BARE: "a\n1\n"}),
        ("salt-jinja", "a\n{{ 1 }}\n", {CRLF: "a\r\n1\r\n"}),
    ],
)
def test_a_template(check, pipe, text, unless):
    check("t", text, f"render -pipe {pipe} @/t", "a\n1\n", unless={BARE: "a\n1"} | unless)


def test_a_template_that_names_its_pipe(check):
    check("t", "#!jinja|yaml\na: {{ 1 }}\n", "render @/t", "a: 1\n")


def test_an_included_template(check):
    beside = {"t.j2": "{% from 'macros.j2' import one %}{{ one() }}"}
    check("macros.j2", "{% macro one() %}\n1{% endmacro %}\n", "render @/t.j2", "1", beside=beside)


DATA = '{\n  "a": "é",\n  "b": "x\\ny"\n}\n'
YAML = "---\n# Why.\na: é\nb: |-\n  x\n  y\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.yml", YAML), ("a.json", DATA), ("a.env", 'a=é\nb="x\ny"\n'), ("a.yml.j2", YAML.replace("é", "{{ 'é' }}"))],
)
def test_a_data_file(check, name, text):
    check(name, text, f"data -json -data @/{name}", DATA)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("role/defaults/main.yml", "-role @/role"),
        ("group_vars/all", "-data @/ -host web1"),
        ("host_vars/web1.yml", "-data @/ -host web1"),
    ],
)
def test_ansibles_variables(check, name, flags):
    check(name, YAML, f"data -json {flags}", DATA)


@pytest.mark.parametrize(
    ("call", "text", "expected"),
    [
        ("csvdecode", 'a,b\n1,"x\ny"\n', '[{"a":"1","b":"x\\ny"}]\n'),
        ("yamldecode", YAML, '{"a":"é","b":"x\\ny"}\n'),
        ("jsondecode", DATA, '{"a":"é","b":"x\\ny"}\n'),
    ],
)
def test_a_file_that_a_function_decodes(check, call, text, expected):
    check("f", text, f"""eval -json '{call}(file("@/f"))'""", expected)


PILLAR = {"top.sls": "base:\n  '*':\n    - common\n", "common.sls": "#!jinja|yaml\n{% set e = 'é' %}\n" + YAML[4:]}


@pytest.mark.parametrize("name", PILLAR)
def test_a_pillar(check, name):
    check(name, PILLAR[name], "data -json -pillar @/ -host web1", DATA, beside=PILLAR)


@pytest.mark.parametrize("text", ["os: Debian\n", '{\n"local": {"os": "Debian"}\n}\n'])
def test_grains(check, text):
    beside = PILLAR | {"common.sls": "os: {{ grains.os }}\n"}
    check("grains", text, "data -pillar @/ -host web1 -grains @/grains", "os: Debian\n", beside=beside)


def test_a_mock(check):
    check("mock.yaml", "consul_key:\n  a: é\n", """eval -mock @/mock.yaml 'consul_key("a")'""", '"é"\n')


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.hcl", 'data {\n  values = {\n    a = "é"\n    b = chomp(<<-END\n    x\n    y\n    END\n    )\n  }\n}\n'),
        ("a.json", f'{{"data": {{"values": {DATA}}}}}\n'),
    ],
)
def test_inlays_configuration(check, name, text):
    check(name, text, f"data -json -config @/{name}", DATA)


@pytest.mark.parametrize(("name", "text"), [("a.hcl", '# Why.\nregion = "é"\n'), ("a.json", '{\n"region": "é"\n}\n')])
def test_a_nomad_agents_configuration(check, name, text):
    unless = {BOM: Refused("byte-order mark")}
    check(name, text, f"config show -schema nomad @/{name}", holds="é", unless=unless)


def test_a_file_of_variables_for_exec(check):
    check("a.env", "# Why.\nA=é\n", """exec -env-from @/a.env -- sh -c 'test "$A" = é && echo same'""", "same\n")


PLAINTEXT = "password: hunter2\n"


@pytest.fixture
def sealed(inlay, secret):
    """The bytes of PLAINTEXT, or of another text, encrypted. No password or age key stays in the environment."""

    def call(*flags, name="x.yaml", text=PLAINTEXT):
        inlay.write(name, text)
        return secret("encrypt", *flags, name, env={"ANSIBLE_VAULT_PASSWORD_FILE": "password"}).stdout

    del inlay.env["ANSIBLE_VAULT_PASSWORD_FILE"], inlay.env["SOPS_AGE_KEY_FILE"]
    return call


def test_a_password_file(check, sealed):
    beside = {"x": sealed("-format", "ansible-vault")}
    check("pass", "correct horse\n", "secret decrypt -vault-password-file @/pass @/x", PLAINTEXT, beside=beside)


def test_a_password_script(inlay, sealed):
    inlay.write("x", sealed("-format", "ansible-vault"))
    causes = {CRLF: "CRLF", BOM: "byte-order mark"}
    for way, save in SAVES.items():
        script = inlay.write(f"{FOLDER}/pass.sh", save(b"#!/bin/sh\necho correct horse\n"))
        script.chmod(0o755)
        result = inlay("secret", "decrypt", "-vault-password-file", script, "x", status=int(way in causes))
        assert causes[way] in result.err if way in causes else result.out == PLAINTEXT, way


def test_a_passphrase_file(check, sealed):
    beside = {"x": sealed("-format", "gpg", "-passphrase-file", "password")}
    check("pass", "correct horse\n", "secret decrypt -passphrase-file @/pass @/x", PLAINTEXT, beside=beside)


def test_ansible_cfg(check, sealed):
    beside = {"x": sealed("-format", "ansible-vault"), "mot de passe": "correct horse\n"}
    text = "[defaults]\nvault_password_file = mot de passe\n"
    check("ansible.cfg", text, "secret decrypt @/x", PLAINTEXT, beside=beside, env={"ANSIBLE_CONFIG": "@/ansible.cfg"})


@pytest.fixture(params=["age", "ed25519", "rsa", "rsa in PEM"])
def key(request, age_keys, tmp_path):
    options = {"ed25519": ["-t", "ed25519"], "rsa": ["-t", "rsa", "-b", "2048"]}
    options["rsa in PEM"] = [*options["rsa"], "-m", "PEM"]
    return age_keys[0] if request.param == "age" else ssh_key(tmp_path / "id", *options[request.param])


def test_an_identity_and_a_file_of_recipients(inlay, check, key):
    beside = {"x": run_peer("age", "-r", key.recipient, stdin=PLAINTEXT)}
    check("key", key.identity.read_bytes(), "secret decrypt -identity @/key @/x", PLAINTEXT, beside=beside)
    for save in SAVES.values():
        recipients = inlay.write(f"{FOLDER}/recipients", save(f"# Who.\n{key.recipient}\n".encode()))
        encrypted = inlay("secret", "encrypt", "-recipients-file", recipients, stdin=PLAINTEXT).stdout
        assert run_peer("age", "-d", "-i", key.identity, stdin=encrypted).decode() == PLAINTEXT


def test_sops_yaml(inlay, age_keys):
    key = age_keys[0]
    rules = f"creation_rules:\n  - path_regex: é\\.yaml$\n    age: >-\n      {key.recipient}\n"
    for save in SAVES.values():
        inlay.write(f"{FOLDER}/.sops.yaml", save(rules.encode()))
        path = inlay.write(f"{FOLDER}/clé.yaml", PLAINTEXT)
        inlay("secret", "encrypt", "-format", "sops", "-in-place", path)
        opened = run_peer("sops", "-d", path, env={"SOPS_AGE_KEY_FILE": key.identity}, cwd=inlay.home)
        assert opened.decode() == PLAINTEXT


@pytest.fixture
def get(age_keys):
    return f"secret get -vault-password-file password -identity {age_keys[0].identity}"


@pytest.mark.parametrize("format_name", ["ansible-vault", "gpg", "age"])
def test_an_armored_file_and_an_inline_value(check, secret, sealed, get, format_name):
    flags = [*secret.keys[format_name], "-armor"]
    check("x.yaml", sealed(*flags), f"{get} @/x.yaml password", "hunter2")
    check("y.yaml", sealed(*flags, "-name", "password", text="hunter2"), f"{get} @/y.yaml password", "hunter2")


@pytest.mark.parametrize("format_name", ["ansible-vault", "age", "sops"])
def test_an_encrypted_file_whose_lines_end_in_cr_alone(inlay, secret, sealed, get, format_name):
    inlay.write("x.yaml", sealed(*secret.keys[format_name], "-armor").replace(b"\n", b"\r"))
    assert "CR alone" in inlay(*get.split(), "x.yaml", "password", status=1).err


def test_an_identity_and_ansible_cfg_whose_lines_end_in_cr_alone(inlay, secret, sealed, age_keys):
    inlay.write("key", age_keys[0].identity.read_bytes().replace(b"\n", b"\r"))
    encrypted = sealed(*secret.keys["age"])
    assert "CR alone" in inlay("secret", "decrypt", "-identity", "key", stdin=encrypted, status=1).err
    encrypted = sealed("-format", "ansible-vault")
    inlay.write("a.cfg", "[defaults]\rvault_password_file = password\r")
    assert "CR alone" in inlay("secret", "decrypt", stdin=encrypted, env={"ANSIBLE_CONFIG": "a.cfg"}, status=1).err


SOPS_FILES = {
    "x.yaml": ("# Why.\ndb:\n  password: hunter2\n", "db.password"),
    "x.json": ('{\n"password": "hunter2"\n}\n', "password"),
    "x.env": ("# Why.\npassword=hunter2\n", "password"),
    "x.ini": ("; Why.\n[db]\npassword = hunter2\n", "db.password"),
}


@pytest.mark.parametrize("name", SOPS_FILES)
def test_a_sops_file_and_its_plaintext(inlay, check, secret, sealed, get, name):
    text, path = SOPS_FILES[name]
    check(name, sealed(*secret.keys["sops"], name=name, text=text), f"{get} @/{name} {path}", "hunter2")
    for way, save in SAVES.items():
        inlay.write(name, sealed(*secret.keys["sops"], name=name, text=save(text.encode())))
        assert inlay(*get.split(), name, path).out == "hunter2", way


def test_a_binary_age_file_that_was_saved_as_text(check, secret, sealed, get):
    encrypted = sealed(*secret.keys["age"])
    unless = {CRLF: Refused("CRLF")}
    if encrypted.endswith(b"\n"):
        unless[BARE] = Refused("damaged")
    check("x.yaml", encrypted, f"{get} @/x.yaml password", "hunter2", unless=unless)


@pytest.fixture
def fleet(inlay):
    signer(inlay.folder)
    inlay.write("inlay.hcl", host_block(inlay.folder, "web1") + file_block("/etc/a", content="a"))
    inlay("bundle", "make", "-host", "web1", "-signing-key", "deploy", "-out", "b")


def test_allowed_signers(inlay, check, fleet):
    text = (inlay.folder / "signers").read_bytes()
    check("signers", text, "bundle show b -identity web1.key -signers @/signers -root root", holds="/etc/a")


def test_a_signing_key(inlay, check, fleet):
    command = "bundle make -host web1 -signing-key @/deploy -out c"
    check("deploy", (inlay.folder / "deploy").read_bytes(), command, holds="Made c for web1")


def test_a_signing_key_that_ssh_keygen_reads(inlay, check, fleet):
    ssh_key(inlay.folder / "ecdsa", "-t", "ecdsa")
    unless = {way: Refused(cause) for way, cause in {CRLF: CRLF, BOM: BOM, BARE: "last line"}.items()}
    command = "bundle make -host web1 -signing-key @/deploy -out c"
    check("deploy", (inlay.folder / "ecdsa").read_bytes(), command, holds="Made c for web1", unless=unless)


def test_a_vault_token_file(inlay, check, vault):
    vault.put("secret/saved", {"k": "v"})
    beside = {"a.hcl": block("vault", block('auth "token_file"', token_file="token"), address=vault.address)}
    command = """eval -reveal -config @/a.hcl 'vault("secret/saved", "k")'"""
    check("token", vault.token + "\n", command, '"v"\n', beside=beside)


@pytest.fixture
def echo(tmp_path):
    """A TLS server that answers as Consul and as Kubernetes, with the token that it was shown."""

    def answer(request):
        token = request.headers.get("X-Consul-Token") or request.headers["Authorization"].removeprefix("Bearer ")
        shown = base64.b64encode(token.encode()).decode()
        return 200, [{"Key": "a", "Value": shown}] if "/kv/" in request.path else {
            "kind": "Secret",
            "data": {"k": shown},
        }

    keys = Certificates(tmp_path)
    with fake_server(answer, certificates=keys) as server:
        server.files = {"token": "t0ken\n", "ca": keys.ca.read_bytes()}
        server.files |= {"cert": keys.client.read_bytes(), "key": keys.client_key.read_bytes()}
        yield server


@pytest.mark.parametrize("name", ["token", "ca", "cert", "key"])
def test_consuls_token_and_tls_files(check, echo, name):
    settings = {f"{file}_file": file for file in echo.files}
    beside = echo.files | {"a.hcl": block("consul", address=echo.address, **settings)}
    check(name, beside[name], """eval -config @/a.hcl 'consul_key("a")'""", '"t0ken"\n', beside=beside)


@pytest.mark.parametrize("name", ["kubeconfig", "token"])
def test_a_kubeconfig_and_its_token_file(check, echo, name):
    kubeconfig = (
        "current-context: c\ncontexts:\n- name: c\n  context: {cluster: c, user: u}\n"
        f"clusters:\n- name: c\n  cluster:\n    server: {echo.address}\n    certificate-authority: ca\n"
        "users:\n- name: u\n  user:\n    tokenFile: token\n"
    )
    beside = echo.files | {"kubeconfig": kubeconfig}
    command = """eval -reveal 'kubernetes_secret("ops/a", "k")'"""
    check(name, beside[name], command, '"t0ken"\n', beside=beside, env={"KUBECONFIG": "@/kubeconfig"})
