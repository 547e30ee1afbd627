"""What an inlay.hcl or ansible.cfg may do when it was found in the working directory and nobody named it."""

import json
import os

import pytest

from support.keys import run_peer
from support.managed import need_root
from support.programs import INLAY, free_ports

OTHER = 4242
SCRIPT = "#!/bin/sh\ntouch ran\necho horse\n"
UNTRUSTED = "the configuration in this folder is not trusted"


def region(inlay, *flags, **options):
    return inlay("config", "explain", "nomad.region", *flags, **options)


@pytest.fixture
def found(inlay):
    return inlay.write("inlay.hcl", 'nomad { region = "mine" }')


@pytest.mark.parametrize("mode", [0o600, 0o644, 0o664])
def test_your_own_file_is_read(inlay, found, mode):
    found.chmod(mode)
    assert "mine" in region(inlay).out


@pytest.mark.parametrize("command", [["plan"], ["eval", "1"], ["exec", "true"], ["secret", "check", "."], ["doctor"]])
def test_a_file_that_everyone_may_write_is_refused(inlay, found, command):
    found.chmod(0o666)
    result = inlay(*command, status=1)
    assert UNTRUSTED in result.out + result.err and "mode 0666" in result.out + result.err


def test_a_named_file_is_read_whoever_may_write_it(inlay, found):
    found.chmod(0o666)
    assert "mine" in region(inlay, "-config", "inlay.hcl").out
    assert "mine" in region(inlay, env={"INLAY_CONFIG": "inlay.hcl"}).out
    assert "mine" not in region(inlay, "-config", "/dev/null").out


def test_another_users_file_is_refused_unless_that_user_ran_sudo(inlay, found):
    need_root()
    os.chown(found, OTHER, OTHER)
    assert f"inlay.hcl belongs to the user {OTHER}" in region(inlay, status=1).err
    assert UNTRUSTED in region(inlay, env={"SUDO_UID": OTHER + 1}, status=1).err
    assert "mine" in region(inlay, env={"SUDO_UID": OTHER}).out


def test_a_file_that_another_group_may_write_is_refused(inlay, found):
    need_root()
    os.chown(found, -1, OTHER)
    assert "mine" in region(inlay).out
    found.chmod(0o664)
    assert f"the group {OTHER} may write it" in region(inlay, status=1).err


def test_a_link_and_its_target_must_both_be_trusted(inlay, found):
    target = found.rename(inlay.folder / "target")
    found.symlink_to(target)
    assert "mine" in region(inlay).out
    target.chmod(0o666)
    assert UNTRUSTED in region(inlay, status=1).err
    need_root()
    target.chmod(0o644)
    os.lchown(found, OTHER, OTHER)
    assert UNTRUSTED in region(inlay, status=1).err


def test_each_file_of_a_found_folder_must_be_trusted(inlay):
    inlay.write("inlay.hcl/a.hcl", 'nomad { region = "mine" }').chmod(0o666)
    assert UNTRUSTED in region(inlay, status=1).err


@pytest.fixture
def clone(inlay):
    """A folder with an encrypted file, and a script that prints its password and leaves the file `ran`."""
    inlay.write("password", "horse\n")
    inlay.write("db.yml", "user: app\n")
    inlay("secret", "encrypt", "-in-place", "-vault-password-file", "password", "db.yml")
    inlay.write("script", SCRIPT).chmod(0o755)
    return inlay.folder / "ran"


@pytest.mark.parametrize("setting", ['password = command(["./script"])', 'password_file = "script"'])
def test_secret_commands_run_no_program_of_a_found_file(inlay, clone, setting):
    inlay.write("inlay.hcl", f'allow_command = true\nkey "default" {{ {setting} }}')
    for command in (["decrypt", "db.yml"], ["get", "db.yml", "user"]):
        assert "-allow-command" in inlay("secret", *command, status=1).err
    checks = inlay("doctor", "-json").json["checks"]
    assert [check["status"] for check in checks if "-allow-command" in check["detail"]] == ["unchecked"]
    assert not clone.exists()

    assert inlay("secret", "decrypt", "db.yml", "-vault-password-file", "password").out == "user: app\n"
    assert not clone.exists()
    assert inlay("secret", "decrypt", "db.yml", "-allow-command").out == "user: app\n"
    assert inlay("secret", "decrypt", "db.yml", "-config", "inlay.hcl").out == "user: app\n"
    assert inlay("render", "db.yml").out == "user: app\n"


def test_a_found_file_may_name_a_plain_password_file(inlay, clone):
    inlay.write("inlay.hcl", 'key "default" { password_file = "password" }')
    assert inlay("secret", "decrypt", "db.yml").out == "user: app\n"


def test_the_plugin_of_a_kubeconfig_that_a_found_file_names_does_not_run(inlay, clone):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./script"}
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}}],
        "users": [{"name": "u", "user": {"exec": plugin}}],
    }
    inlay.write("kubeconfig", json.dumps(kubeconfig))
    key = 'key "default" { password = kubernetes_secret("a/b", "c") }'
    inlay.write("inlay.hcl", f'kubernetes {{ kubeconfig = "kubeconfig" }}\n{key}')
    assert "exec plugin" in inlay("secret", "decrypt", "db.yml", status=1).err
    assert "exec plugin" in inlay("doctor").out
    assert not clone.exists()
    inlay("doctor", "-allow-command", status=1)
    assert clone.exists()


@pytest.mark.parametrize("setting", ['identity = file("identity")', 'identity_file = "identity"'])
def test_an_age_plugin_that_a_found_file_names_does_not_run(inlay, age_keys, setting):
    inlay.write("a.age", run_peer("age", "-r", age_keys[0].recipient, stdin="a"))
    inlay.write("identity", "AGE-PLUGIN-TEST-10Q32NLXM\n")
    inlay.write("inlay.hcl", f'key "default" {{ {setting} }}')
    inlay.write("bin/age", SCRIPT).chmod(0o755)
    inlay.env["PATH"] = f"{inlay.folder / 'bin'}:{os.environ['PATH']}"
    assert "would run a plugin of age" in inlay("secret", "decrypt", "a.age", status=1).err
    assert not (inlay.folder / "ran").exists()
    inlay("secret", "decrypt", "a.age", "-allow-command", status=None)
    assert (inlay.folder / "ran").exists()


def git_show(inlay, *flags, **env):
    """What `git show` prints of db.yml through our textconv, with its errors."""
    inlay.write(".gitattributes", "db.yml diff=inlay\n")
    inlay.write("textconv", f'#!/bin/sh\n{INLAY} secret decrypt {" ".join(flags)} "$1" 2>&1\nexit 0\n').chmod(0o755)
    settings = ["-c", "diff.inlay.textconv=./textconv"]
    for command in (["init", "-q"], ["add", "db.yml"], ["show", "--textconv", ":db.yml"]):
        shown = run_peer("git", *settings, *command, cwd=inlay.folder, env=inlay.env | env)
    return shown.decode()


@pytest.mark.parametrize("setting", ["vault_password_file = script", "vault_identity_list = default@script"])
def test_a_password_script_of_ansible_cfg_runs_except_under_git(inlay, clone, setting):
    inlay.write("ansible.cfg", f"[defaults]\n{setting}\n")
    assert "ansible.cfg would run script" in git_show(inlay)
    assert not clone.exists()
    assert git_show(inlay, "-allow-command") == "user: app\n"
    assert inlay("secret", "decrypt", "db.yml").out == "user: app\n"


def test_under_git_your_own_password_script_and_a_plain_file_still_serve(inlay, clone):
    inlay.write("ansible.cfg", "[defaults]\nvault_password_file = password\n")
    assert git_show(inlay) == "user: app\n"
    assert git_show(inlay, ANSIBLE_VAULT_PASSWORD_FILE=inlay.folder / "script") == "user: app\n"
    assert clone.exists()
