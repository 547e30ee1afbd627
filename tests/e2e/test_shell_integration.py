"""Completions in the real shells, and man pages through the real man."""

import shlex
import shutil
import subprocess

import pytest

from support.programs import skip


def run(inlay, *command):
    if not shutil.which(command[0]):
        skip(f"{command[0]} is missing: scripts/install-packages test")
    result = subprocess.run(command, cwd=inlay.folder, env=inlay.environment(), capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def in_bash(inlay, words):
    call = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _inlay"
    return run(inlay, "bash", "-c", f'source ./script; {call}; echo "${{COMPREPLY[*]}}"').split()


def in_zsh(inlay, words):
    """Outside an editing line zsh has no `_describe`, so one stands in that prints what it is offered."""
    describe = "_describe() { print -l -- ${(M)${choices%%:*}:#$word*} }; _files() { }; compdef() { }"
    call = f"words=({shlex.join(words)}); CURRENT={len(words)}; source ./script; _inlay"
    return run(inlay, "zsh", "-fc", f"{describe}; {call}").split()


def in_fish(inlay, words):
    script = f"source ./script; complete --do-complete {shlex.quote(' '.join(words))}"
    offered = [line.split("\t")[0] for line in run(inlay, "fish", "--no-config", "-c", script).splitlines()]
    return [word for word in offered if word.startswith(words[-1])]


@pytest.mark.parametrize(("shell", "complete"), [("bash", in_bash), ("zsh", in_zsh), ("fish", in_fish)])
def test_a_shell_completes_commands_and_flags(inlay, shell, complete):
    inlay.write("script", inlay("completion", shell).stdout)
    assert complete(inlay, ["inlay", "jo"]) == ["job"]
    assert sorted(complete(inlay, ["inlay", "job", "p"])) == ["plan", "preview", "prune"]
    assert complete(inlay, ["inlay", "job", "run", "web.hcl", "-check-i"]) == ["-check-index"]
    assert complete(inlay, ["inlay", "job", "run", "--check-i"]) == ["--check-index"]
    assert complete(inlay, ["inlay", "eval", "-check-i"]) == []
    assert complete(inlay, ["inlay", "job", "run", "web.hcl", "-secrets", "cl"]) == ["cluster"]
    assert complete(inlay, ["inlay", "help", "secret", "rek"]) == ["rekey"]
    assert complete(inlay, ["inlay", "completion", "z"]) == ["zsh"]


def test_every_man_page_formats_cleanly_and_keeps_its_examples(inlay):
    inlay("man", ".")
    pages = {page.name: run(inlay, "man", "--warnings", "-l", page) for page in inlay.folder.glob("*.1")}
    assert "inlay-job-plan(1)" in pages["inlay.1"]
    assert "-var-file FILE" in pages["inlay-eval.1"]
    assert "inlay eval -json -var net=10.0.0.0/16 'cidrsubnets(var.net, 8, 8)'" in pages["inlay-eval.1"]
