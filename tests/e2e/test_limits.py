"""Input past a limit is refused in words that name the limit, and input of a real size is not."""

import json
import os
import random
import shutil

import pytest

from support import excess
from support.keys import run_killed_at, run_peer
from support.managed import file_block

FILE_BYTES = 128 << 20

# One for each limit, of those that take long to reach. `make bench ROWS=limits` checks the words of them all.
CHOSEN = {
    "HCL lists of lists", "HCL string", "HCL number", "Jinja string", "Jinja number", "a regex that backtracks",
    "HCL loops", "HCL strings copied", "Jinja loops", "Jinja strings kept", "Jinja strings copied", "HCL lines",
    "HCL1 items", "JSON values", "Jinja tokens", "an endless file", "Go lists of lists", "Go output", "Go written files",
    "Go keys kept", "Go padding", "Go tokens",
}  # fmt: skip
LONGER = [*excess.ALIASES, *excess.DOUBLING, *excess.SEARCHES, *excess.WORK, *excess.SIZES]
QUICK = excess.NESTING + [case for case in LONGER if case.name in CHOSEN or "aliases" in case.name]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.name)
def test_the_refusal_names_the_limit(inlay, case):
    words = case.command.split()
    path = inlay.write(words[-1], case.text())
    result = inlay(*words, status=None)
    path.unlink()
    assert result.status in (1, 2)
    assert case.limit in result.err
    assert len(result.err) < 2000


def test_try_does_not_catch_a_refusal(inlay):
    inlay.write("t.tftpl", excess.hcl_loops('try("${i}${big}", 1)'))
    assert "too much in memory" in inlay("render", "t.tftpl", status=1).err


def test_nothing_is_encrypted_that_could_not_be_read_again(inlay):
    inlay.write("password", "correct horse")
    path = inlay.write("large", bytes(104_000_000))
    result = inlay("secret", "encrypt", "-vault-password-file", "password", "-in-place", "large", status=1)
    assert "too large to read again" in result.err and "-format age" in result.err
    assert path.stat().st_size == 104_000_000
    path.unlink()


def test_no_file_grows_by_a_rekey_past_what_could_be_read_again(inlay, secret):
    text = secret.inline("a", bytes(30 << 20), "age")
    path = inlay.write("a.yml", text)
    assert "too large to read again" in secret("rekey", "-format", "ansible-vault", path, status=1).err
    assert path.read_text() == text
    path.unlink()


def test_each_secret_command_opens_a_large_ansible_vault_file(inlay, secret, editor):
    inlay.write("new", "battery staple\n")
    path = secret.make("tree/a.yml", f"a: one\nlarge: {'x' * (33 << 20)}\n", "ansible-vault")
    assert path.stat().st_size > FILE_BYTES
    assert "Opened 1" in secret("check", "tree").out
    secret("set", path, "a", stdin="two")
    editor('sed -i s/two/three/ "$1"')
    secret("edit", path)
    secret("rekey", "-new-vault-password-file", "new", path)
    assert secret("get", path, "a", env={"ANSIBLE_VAULT_PASSWORD_FILE": "new"}).out == "three"
    path.unlink()


@pytest.mark.parametrize("armor", [False, True])
def test_an_age_file_of_any_size_is_rekeyed(inlay, secret, age_keys, armor):
    plaintext = random.Random(1).randbytes(1_000_003) * (100 if armor else 135)
    path = secret.make("tree/a", plaintext, "age", f"-armor={armor}".lower())
    assert path.stat().st_size > FILE_BYTES
    later = secret.make("tree/b", "small", "age")
    rekey = ["secret", "rekey", "-recipient", age_keys[1].recipient, "tree"]

    # The large file's lock is the first, so this is after its rename. No key of ours opens it then.
    assert run_killed_at(inlay, "flock", 3, *rekey)
    assert "Rekeyed 1 file; 1 file had" in inlay(*rekey).out
    assert run_peer("age", "-d", "-i", age_keys[1].identity, path) == plaintext
    assert path.read_bytes().startswith(b"-----BEGIN") == armor
    assert sorted(path.parent.iterdir()) == [path, later]
    assert "'rekey'" in secret("get", path, "a", status=1).err
    path.unlink()


def test_an_age_file_that_armor_takes_past_the_limit_is_rekeyed(secret, age_keys):
    plaintext = bytes(FILE_BYTES * 3 // 4)
    path = secret.make("a", plaintext, "age")
    secret("rekey", "-armor", "-recipient", age_keys[1].recipient, path)
    assert path.stat().st_size > FILE_BYTES
    assert run_peer("age", "-d", "-i", age_keys[1].identity, path) == plaintext
    path.unlink()


def test_a_large_age_file_that_is_cut_short_is_not_rekeyed(secret, age_keys):
    path = secret.make("tree/a", bytes(FILE_BYTES + (1 << 20)), "age")
    os.truncate(path, path.stat().st_size - 65536 - 16)
    before = path.stat()
    assert "damaged" in secret("rekey", "-recipient", age_keys[1].recipient, "tree", status=1).err
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert list(path.parent.iterdir()) == [path]
    path.unlink()


def test_the_state_of_many_large_files_is_read_again(inlay, site):
    inlay.write("pad", "\x01" * 1_000_000)  # Six bytes each in JSON.
    content = 'content = "${file("pad")}${sensitive("hunter2")}"'
    site.configure(file_block("f", "for_each = range(25)", 'path = "/${each.value}"', content))
    site.apply()
    assert "25 files are up to date" in site.apply().out
    shutil.rmtree(site.state)


def test_no_file_is_applied_that_could_not_be_read_again(inlay, site):
    source = inlay.write("large", bytes(97 << 20))
    site.configure(file_block("/a", source="large", pipe="to-base64"))
    assert "a managed file is too large" in site.apply(status=1).err
    assert not (site / "a").exists()
    source.unlink()


def test_a_job_of_ten_thousand_written_tasks_renders(inlay):
    env = "".join(f'V{n} = "${{local.name}}-{n}"\n' for n in range(10))
    tasks = "".join(f'task "t{n}" {{\ndriver = "exec"\nenv {{\n{env}}}\n}}\n' for n in range(10_000))
    inlay.write("job.hcl", f'locals {{ name = "web" }}\njob "a" {{\ngroup "g" {{\n{tasks}}}\n}}\n')
    assert inlay("job", "render", "job.hcl").out.count('"web-9"') == 10_000


def test_a_loop_over_a_hundred_thousand_records_renders(inlay):
    hosts = [{"name": f"web-{n}", "port": n, "tags": ["a", "b"]} for n in range(100_000)]
    inlay.write("a.json", json.dumps({"hosts": hosts}))
    inlay.write(
        "t.j2", "{% for h in hosts | sort(attribute='name') %}{{ h.name | upper }} {{ h.tags | join }}\n{% endfor %}"
    )
    inlay.write("t.tftpl", '%{for h in hosts}${upper(h.name)} ${join("", h.tags)}\n%{endfor}')
    inlay.write("t.ctmpl", '{{ range .hosts }}{{ toUpper .name }} {{ sprig_join "" .tags }}\n{{ end }}')
    for template in ("t.j2", "t.tftpl", "t.ctmpl"):
        lines = inlay("render", template, "-data", "a.json").out.splitlines()
        assert sorted(lines) == sorted(f"WEB-{n} ab" for n in range(100_000))
