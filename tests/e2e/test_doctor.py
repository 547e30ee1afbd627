import shutil
import socket
import subprocess
import uuid

import pytest

from support.api import Certificates
from support.consul import consul_agent
from support.keys import ssh_key
from support.managed import tree
from support.programs import INLAY, wait_until
from support.sanitizers import UNDER_A_TRACER
from support.vault import vault_server


@pytest.fixture
def doctor(inlay):
    """Gives the checks by name. A server that a test does not set is at a socket that does not exist."""
    nowhere = f"unix://{inlay.folder}/no.sock"
    inlay.env |= dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], nowhere)

    def call(*flags, env=None, secrets=()):
        result = inlay("doctor", "-json", *flags, env=env, status=None)
        assert (result.status, result.err) == (0 if result.json["ok"] else 1, "")
        tokens = [value for name, value in (env or {}).items() if name.endswith("_TOKEN") and value]
        assert [secret for secret in [*tokens, *secrets] if secret in result.out] == []
        call.all = result.json["checks"]
        assert all(check["hint"] for check in call.all if check["status"] in ("warning", "error")), call.all
        return {check["name"]: check for check in call.all if check["kind"] != "program"} | {
            f"program {check['name']}": check for check in call.all if check["kind"] == "program"
        }

    return call


def expect(check, status, *words):
    assert check["status"] == status, check
    assert all(word in f"{check['detail']} {check['hint']}" for word in words), check


def private(inlay, name, content):
    path = inlay.write(name, content)
    path.chmod(0o600)
    return path


@pytest.fixture(scope="module")
def guarded_consul():
    with consul_agent(acls=True) as agent:
        yield agent


def test_a_sound_setup_passes_and_a_warning_fails_only_under_strict(inlay, vault, consul, nomad):
    inlay.env |= vault.env | consul.env | nomad.env
    shown = inlay("doctor", "-strict").out
    assert f"{vault.address}, from VAULT_ADDR" in shown
    assert "from VAULT_TOKEN; policies root; never expires" in shown
    assert "none is needed, since ACLs are off" in shown
    assert "from NOMAD_TOKEN; a management token" in shown
    assert shown.endswith("Found 0 errors and 0 warnings.\n")
    assert vault.token not in shown and nomad.token not in shown
    assert inlay("doctor", env={"NOMAD_TOKEN": ""}).out.endswith("Found 0 errors and 1 warning.\n")
    inlay("doctor", "-strict", env={"NOMAD_TOKEN": ""}, status=1)


def test_a_vault_token_is_judged(doctor, vault):
    def check(token):
        return doctor(env=vault.env | {"VAULT_TOKEN": token})["vault token"]

    rules = 'path "secret/*" { capabilities = ["read"] }'
    expect(check(vault.token_with(rules, ttl="2h")), "ok", "default", "expires at")
    expect(check(vault.token_with(rules, ttl="5m")), "warning", "expires at", "renew")
    expect(check(vault.token_with(rules, no_default_policy=True)), "unchecked", "lookup-self")
    expect(check("hvs.not-a-token-of-this-vault"), "error", "not valid", "VAULT_TOKEN")
    expect(check(""), "error", "no Vault token", "vault login")


def test_a_consul_token_is_judged(doctor, guarded_consul):
    def check(token):
        return doctor(env=guarded_consul.env | {"CONSUL_HTTP_TOKEN": token})["consul token"]

    expect(check(guarded_consul.token), "ok", "global-management", "never expires")
    expect(check(guarded_consul.request("PUT", "acl/token", {"ExpirationTTL": "5m"})["SecretID"]), "warning", "expires")
    expect(check(str(uuid.uuid4())), "error", "not valid", "CONSUL_HTTP_TOKEN")
    expect(check(""), "warning", "there is none")


def test_a_nomad_token_is_judged(doctor, nomad):
    def check(token):
        return doctor(env=nomad.env | {"NOMAD_TOKEN": token})["nomad token"]

    expect(check(nomad.token_with("doctor", 'node { policy = "read" }')), "ok", "policies doctor")
    brief = nomad.request("POST", "acl/token", {"Type": "management", "ExpirationTTL": "5m"})
    expect(check(brief["SecretID"]), "warning", "expires at")
    spent = nomad.request("POST", "acl/token", {"Type": "management", "ExpirationTTL": "1s"})["SecretID"]
    wait_until(lambda: check(spent)["status"] != "warning", "the token to expire")
    expect(check(spent), "error", "not valid", "NOMAD_TOKEN")
    expect(check(str(uuid.uuid4())), "error", "not valid", "NOMAD_TOKEN")
    expect(check("no-uuid-at-all"), "error", "not valid")


def test_a_wrong_ca_an_unchecked_certificate_and_a_seal_are_told_apart(inlay, doctor):
    with vault_server(tls=True) as vault:
        expect(doctor(env=vault.env)["vault"], "ok")
        other = vault.env | {"VAULT_CACERT": Certificates(inlay.folder).ca}
        expect(doctor(env=other)["vault"], "error", "certificate", "ca_file")
        expect(doctor(env=other | {"VAULT_SKIP_VERIFY": "1"})["vault"], "warning", "not checked")
        vault.post("sys/seal")
        checks = doctor(env=vault.env)
    expect(checks["vault"], "error", "sealed")
    assert "vault token" not in checks


def test_a_closed_port_is_named_without_the_password_of_its_address(doctor):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{reserved.getsockname()[1]}"
        env = dict.fromkeys(["VAULT_ADDR", "CONSUL_HTTP_ADDR", "NOMAD_ADDR"], f"http://me:hunter2@{place}")
        checks = doctor(env=env, secrets=["hunter2"])
    for name in ("vault", "consul", "nomad"):
        expect(checks[name], "error", "unreachable", place)


def test_another_service_at_the_address_is_an_error(doctor, vault, consul):
    checks = doctor(env={"VAULT_ADDR": consul.address, "CONSUL_HTTP_ADDR": vault.address})
    expect(checks["vault"], "error", "check the address")
    expect(checks["consul"], "error", "check the address")


def test_no_socket_is_opened_for_a_server_that_nothing_names(inlay):
    """strace refuses every socket, so that not even a faulty inlay could reach a default address."""
    sources = ['vault("secret/a", "b")', 'consul_key("a")', 'nomad_var("a", "b")', 'kubernetes_secret("a/b", "c")']
    sources += ['aws_parameter("a")', 'gcp_secret("a")', 'azure_secret("a", "b")']
    inlay.write("inlay.hcl", "".join(f'key "k{n}" {{ password = {call} }}\n' for n, call in enumerate(sources)))
    strace = ["strace", "-f", "-o", "trace", "-e", "trace=socket", "-e", "inject=socket:error=EACCES"]
    env = inlay.environment(UNDER_A_TRACER)
    shown = subprocess.check_output([*strace, INLAY, "doctor"], cwd=inlay.folder, env=env, text=True)
    assert (shown.count("not configured"), shown.count("unchecked")) == (7, 7), shown
    assert "AF_INET" not in (inlay.folder / "trace").read_text()


def test_it_neither_logs_in_nor_issues(inlay, doctor, vault):
    vault.post("sys/auth/doctor", {"type": "approle"})
    vault.post("auth/doctor/role/once", {"secret_id_num_uses": 1})
    role_id = vault.get("auth/doctor/role/once/role-id")["data"]["role_id"]
    secret_id = vault.post("auth/doctor/role/once/secret-id")["data"]["secret_id"]
    private(inlay, "secret-id", secret_id)
    inlay.write(
        "inlay.hcl",
        f"""vault {{
              name    = "login"
              address = "{vault.address}"
              auth "approle" {{
                mount          = "doctor"
                role_id        = "{role_id}"
                secret_id_file = "secret-id"
              }}
            }}
            key "read" {{ password = vault("secret/a", "b", {{ cluster = "login" }}) }}
            key "issued" {{ password = vault_issue("auth/doctor/role/once/secret-id", {{ ttl = "1h" }}).secret_id }}""",
    )
    before = vault.request("LIST", "auth/doctor/role/once/secret-id")["data"]
    checks = doctor(env=vault.env, secrets=[secret_id])
    expect(checks['vault "login"'], "ok", "inlay.hcl:3")
    expect(checks['vault "login" token'], "unchecked", "approle")
    expect(checks['ansible-vault "read"'], "unchecked", "logging in")
    expect(checks['ansible-vault "issued"'], "unchecked", "issuing")
    assert vault.request("LIST", "auth/doctor/role/once/secret-id")["data"] == before

    (inlay.folder / "secret-id").unlink()
    expect(doctor(env=vault.env)['vault "login" token'], "error", "secret-id")


def test_each_password_is_loaded(inlay, doctor, vault):
    vault.put("secret/doctor", {"password": "from-the-vault"})
    inlay.write("inlay.hcl", 'key "stored" { password = vault("secret/doctor", "password") }')
    private(inlay, "good", "correct horse\n")
    private(inlay, "empty", "\n")
    inlay.write("open", "battery staple\n").chmod(0o644)
    flags = [f"-vault-id={name}@{name}" for name in ("good", "empty", "open", "missing", "prompt")]
    for must_match in ("false", "true"):
        env = vault.env | {"ANSIBLE_VAULT_ID_MATCH": must_match}
        checks = doctor(*flags, env=env, secrets=["from-the-vault", "horse", "staple"])
        expect(checks['ansible-vault "stored"'], "ok", "inlay.hcl:1")
        expect(checks['ansible-vault "good"'], "ok")
        expect(checks['ansible-vault "empty"'], "error", "empty")
        expect(checks['ansible-vault "open"'], "warning", "chmod 600")
        expect(checks['ansible-vault "missing"'], "error", "No such file")
        expect(checks['ansible-vault "prompt"'], "unchecked")


def test_each_identity_is_parsed(inlay, doctor, age_keys):
    key = age_keys[0]
    secret = key.identity.read_text().split()[-1]
    expect(doctor()["age"], "absent")
    expect(doctor("-identity", key.identity, secrets=[secret])["age"], "ok", key.recipient)
    expect(doctor("-identity", private(inlay, "public", key.recipient))["age"], "error", "a public key", "/public")
    expect(doctor(env={"SOPS_AGE_KEY": secret[:-1]}, secrets=[secret[:-1]])["age"], "error", "SOPS_AGE_KEY")
    expect(doctor(env={"SOPS_AGE_KEY_FILE": secret}, secrets=[secret])["age"], "error", "in place of its path")
    locked = ssh_key(inlay.folder / "locked", "-t", "ed25519", "-a", "1", passphrase="a passphrase")
    expect(doctor("-identity", locked.identity, env={"PATH": inlay.folder})["age"], "warning", "install the age")


def test_gpg_keys_are_listed_and_nothing_is_written(inlay, doctor, gpg):
    expect(doctor()["gpg"], "absent")
    assert list(inlay.home.iterdir()) == []
    home = shutil.copytree(gpg.home, inlay.folder / "gnupg", ignore=shutil.ignore_patterns("S.*"))
    before = (tree(home), sorted(home.iterdir()))
    doctor("-gpg-homedir", home)
    assert any(check["status"] == "ok" and gpg.fingerprint[-16:] in check["detail"] for check in doctor.all)
    assert (tree(home), sorted(home.iterdir())) == before
    expect(doctor("-gpg-homedir", home, env={"PATH": inlay.folder})["gpg"], "warning", "install gpg")


def test_a_missing_program_matters_only_if_the_configuration_runs_it(inlay, doctor):
    inlay.write("bin/sops", "").chmod(0o755)
    inlay.write(
        "conf/a.hcl",
        """stage "unpack" { command = ["unpack"] }
           file "/a" {
             content   = ""
             validate  = ["../bin/sops", "%s"]
             on_change = ["reload"]
           }""",
    )
    checks = doctor("-config", "conf", env={"PATH": inlay.folder / "bin"})
    expect(checks["program sops"], "ok", "bin/sops")
    expect(checks["program ssh-keygen"], "absent", "bundles")
    expect(checks["program unpack"], "error", "conf/a.hcl:1")
    expect(checks["program ../bin/sops"], "ok")
    expect(checks["program reload"], "warning", "conf/a.hcl:5")


def test_a_broken_configuration_is_a_check_and_no_server_is_tried(inlay, doctor):
    inlay.write("inlay.hcl", 'vault { tokn = "hunter2" }')
    checks = doctor(secrets=["hunter2"])
    expect(checks["file"], "error", "inlay.hcl:1", 'did you mean "token"?')
    assert "vault" not in checks
