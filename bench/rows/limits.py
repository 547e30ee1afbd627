"""What a refusal costs, and how cost grows below the limits. Times are CPU time; each row shows its worst case."""

import dataclasses
import json
import resource
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from measure import Cost, Row
from support import excess
from support.fake_server import endless_reply, fake_server
from support.keys import age_key, gpg_home
from support.programs import INLAY, clean_environment

BOUND = Cost(seconds=2, megabytes=500)
MOST_GROWTH = 12
# So that a limit that fails cannot take the machine with it.
FENCE = ["prlimit", "--as=4000000000", "timeout", "120"]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: str, folder: Path, env: Mapping[str, object], refusal: str | None = None) -> Cost:
    report = folder / "peak"
    before = children_seconds()
    result = subprocess.run(
        [*FENCE, "/usr/bin/time", "--quiet", "--format=%M", f"--output={report}", str(INLAY), *command.split()],
        cwd=folder,
        env=clean_environment(HOME=folder, **env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    said = result.stderr.decode(errors="replace")
    if not (result.returncode == 0 if refusal is None else result.returncode in (1, 2) and refusal in said):
        raise RuntimeError(f"inlay {command} exited with {result.returncode}: {said[:2000]}")
    return Cost(children_seconds() - before, int(report.read_text()) / 1024)


def refusal_row(what: str, costs: Mapping[str, Cost]) -> Row:
    worst = Cost(max(cost.seconds for cost in costs.values()), max(cost.megabytes for cost in costs.values()))
    reached = worst.seconds <= BOUND.seconds and worst.megabytes <= BOUND.megabytes
    return Row(f"Refuse {what} (worst of {len(costs)})", "the bound", worst, BOUND, "within the bound", reached)


def refusal_rows(folder: Path) -> Iterator[Row]:
    groups = {
        "100,000 levels of nesting": excess.NESTING,
        "an alias bomb": excess.ALIASES,
        "a value that doubles": excess.DOUBLING,
        "a regex that backtracks": excess.SEARCHES,
        "endless work": excess.WORK,
        "a file with too much in it": excess.SIZES,
    }
    for what, cases in groups.items():
        costs = {}
        for case in cases:
            path = folder / case.command.split()[-1]
            path.write_text(case.text())
            costs[case.name] = run(case.command, folder, {}, case.limit)
            path.unlink()
        yield refusal_row(what, costs)

    with fake_server(lambda request: endless_reply()) as server:
        env = {"CONSUL_HTTP_ADDR": server.address}
        calls = {count: ",".join(f'consul_key("{n}")' for n in range(count)) for count in (1, 32)}
        costs = {str(count): run(f"eval [{text}]", folder, env, "128 MiB") for count, text in calls.items()}
    yield refusal_row("endless HTTP bodies", costs)


@dataclasses.dataclass(frozen=True)
class Growth:
    name: str
    command: str
    items: int
    text: Callable[[int], str]
    # A command that is run on the file first, and not measured.
    prepare: str = ""

    @property
    def file(self) -> str:
        """What the command names last, which holds `text` of a number of items."""
        return self.command.split()[-1].removeprefix('csvdecode(file("').removesuffix('"))')


def each(line: str, before: str = "", after: str = "") -> Callable[[int], str]:
    """`line` for each item, with its number in place of `@`."""
    return lambda count: before + "".join(line.replace("@", str(n)) for n in range(count)) + after


def records(count: int) -> str:
    return json.dumps({f"host{n}": {"port": n, "tags": ["a", "b"]} for n in range(count)})


TASK = 'task "t@" {\n driver = "exec"\n env { A = upper("a@") }\n}\n'
YAML_VALUES = each("key@: password-@\n")
LOOP = "{% for i in range(COUNT) %}{{ i | string | upper }} {{ loop.index }}\n{% endfor %}"
LANGUAGES = {
    "HCL": [
        Growth("tasks", excess.JOB, 10_000, each(TASK, 'job "a" {\ngroup "g" {\n', "}\n}\n")),
        Growth("locals", excess.JOB, 50_000, each("v@ = @\n", "locals {\n", '}\njob "a" {}\n')),
        Growth("template", excess.HCL, 50_000, each("line ${@ + 1}\n")),
    ],
    "HCL1": [
        Growth("keys", excess.HCL1, 20_000, each('k@ = "v"\n', "client {\nmeta {\n", "}\n}\n")),
        Growth("JSON", excess.HCL1_JSON, 20_000, each('"k@": "v",', '{"client": {"meta": {', '"k": "v"}}}')),
    ],
    "Jinja": [
        Growth("loop", excess.JINJA, 100_000, lambda count: LOOP.replace("COUNT", str(count))),
        Growth("statements", excess.JINJA, 20_000, each("{% set v@ = @ %}{{ v@ + 1 }}\n")),
    ],
    "Go templates": [
        Growth(
            "loop", excess.GO, 100_000, lambda count: f'{{{{ range {count} }}}}{{{{ printf "%5d" . }}}}{{{{ end }}}}'
        ),
        Growth("actions", excess.GO, 20_000, each('{{ $v@ := @ }}{{ scratch.Set "@" $v@ }}{{ scratch.Get "@" }}\n')),
    ],
    "data": [
        Growth("JSON", excess.JSON, 10_000, records),
        Growth("YAML", excess.YAML, 10_000, each("host@:\n  port: @\n  tags: [a, b]\n")),
        Growth("dotenv", "data -data a.env", 20_000, each("KEY@=value\n")),
        Growth("CSV", 'eval csvdecode(file("a.csv"))', 50_000, each("@,web\n", "port,name\n")),
    ],
    "managed files": [
        Growth(
            "plan",
            excess.PLAN,
            5_000,
            each('file "/etc/@" { content = "@" }\n'),
        )
    ],
}


def encrypted(age: str, gpg: str) -> dict[str, list[Growth]]:
    def case(name: str, file: str, flags: str, items: int, text: Callable[[int], str]) -> Growth:
        return Growth(name, f"secret decrypt {file}", items, text, f"secret encrypt -in-place {flags} {file}")

    def kilobytes(count: int) -> str:
        return "a" * count * 1_000

    sops = f"-format sops -recipient {age}"
    return {
        "SOPS": [
            case("YAML", "a.yaml", sops, 10_000, YAML_VALUES),
            dataclasses.replace(case("as data", "a.yaml", sops, 10_000, YAML_VALUES), command="data -data a.yaml"),
            case("JSON", "a.json", sops, 3_000, records),
            case("dotenv", "a.env", sops, 10_000, each("KEY@=value\n")),
            case("INI", "a.ini", sops, 10_000, each("key@ = value\n", "[db]\n")),
        ],
        "whole encrypted files": [
            case("ansible-vault", "a", "-format ansible-vault", 5_000, kilobytes),
            case("age", "a", f"-format age -armor -recipient {age}", 10_000, kilobytes),
            case("OpenPGP", "a", f"-format gpg -recipient {gpg}", 20_000, kilobytes),
        ],
    }


def cost_at(case: Growth, items: int, folder: Path, env: Mapping[str, object]) -> Cost:
    path = folder / case.file
    path.write_text(case.text(items))
    if case.prepare:
        run(case.prepare, folder, env)
    return min((run(case.command, folder, env) for _ in range(3)), key=lambda cost: cost.seconds)


def growth_row(what: str, cases: list[Growth], folder: Path, env: Mapping[str, object]) -> Row:
    pairs = {case.name: [cost_at(case, case.items // part, folder, env) for part in (1, 10)] for case in cases}
    growth = {
        name: max(large.seconds / small.seconds, large.megabytes / small.megabytes)
        for name, (large, small) in pairs.items()
    }
    worst = max(growth, key=growth.__getitem__)
    large, small = pairs[worst]
    reach = f"at most {MOST_GROWTH} times (it is {growth[worst]:.1f})"
    work = f"Ten times the {what} (worst of {len(cases)}: {worst})"
    return Row(work, "inlay on a tenth", large, small, reach, growth[worst] <= MOST_GROWTH)


def rows(folder: Path) -> Iterator[Row]:
    yield from refusal_rows(folder)

    key = age_key(folder / "key")
    (folder / "password").write_text("correct horse\n")
    with gpg_home() as gpg:
        env = gpg.env | {"SOPS_AGE_KEY_FILE": key.identity, "ANSIBLE_VAULT_PASSWORD_FILE": "password"}
        for what, cases in (LANGUAGES | encrypted(key.recipient, gpg.fingerprint)).items():
            yield growth_row(what, cases, folder, env)
