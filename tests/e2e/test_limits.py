"""Input past a limit is refused in words that name the limit, and input of a real size is not."""

import json

import pytest

from support import excess

# One for each limit, of those that take long to reach. `make bench ROWS=limits` checks the words of them all.
CHOSEN = {
    "HCL lists of lists", "HCL string", "HCL number", "Jinja string", "Jinja number", "a regex that backtracks",
    "HCL loops", "HCL strings copied", "Jinja loops", "Jinja strings kept", "Jinja strings copied", "HCL lines",
    "HCL1 items", "JSON values", "Jinja tokens", "an endless file",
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
    path = inlay.write("large", bytes(101 << 20))
    result = inlay("secret", "encrypt", "-vault-password-file", "password", "-in-place", "large", status=1)
    assert "too large to read again" in result.err and "-format age" in result.err
    assert path.stat().st_size == 101 << 20
    path.unlink()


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
    for template in ("t.j2", "t.tftpl"):
        lines = inlay("render", template, "-data", "a.json").out.splitlines()
        assert sorted(lines) == sorted(f"WEB-{n} ab" for n in range(100_000))
