"""A git repository in the folder of a test."""

import subprocess

import pytest


@pytest.fixture
def git(inlay, secret):
    def call(*arguments, status=0, env=None):
        result = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=inlay.folder,
            env=inlay.environment(env),
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def commit(message="Change"):
        call("add", "-A")
        call("commit", "-m", message)

    inlay.env |= {"GIT_CONFIG_NOSYSTEM": "1", "ANSIBLE_VAULT_PASSWORD_FILE": inlay.folder / "password"}
    inlay.write("home/.gitconfig", "[user]\nname = t\nemail = t@example.com\n")
    inlay.write(".gitignore", "/home\n/password\n")
    call("init", "--initial-branch=main")
    call.commit = commit
    return call
