"""inlay watch against Vault Agent, on one Consul key and on 1,000."""

import base64
import contextlib
import dataclasses
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Cost, Row
from support.consul import Consul, consul_agent
from support.programs import INLAY, program, running
from support.vault import vault_server
from support.watching import connections

KEYS = int(os.environ.get("BENCH_KEYS", "1000"))
CHANGES = int(os.environ.get("BENCH_CHANGES", "10000"))
SAMPLES = 101
PATIENCE_SECONDS = 20.0
# Both programs pause between two queries that follow each other closely.
QUIET_SECONDS = 0.25

AGENT = """
auto_auth {
  method "token_file" {
    config = { token_file_path = "token" }
  }
}
template {
  source      = "in.ctmpl"
  destination = "out"
}
"""


@dataclasses.dataclass
class Subject:
    """A program that keeps the values of some keys in the file `out`, a line each."""

    consul: Consul
    pid: int
    out: Path

    def wait_for(self, first_line: str) -> bool:
        deadline = time.perf_counter() + PATIENCE_SECONDS
        while time.perf_counter() < deadline:
            with contextlib.suppress(FileNotFoundError), self.out.open() as lines:
                if lines.readline() == first_line + "\n":
                    return True
            time.sleep(0.0002)
        return False

    def change(self, value: str) -> float:
        start = time.perf_counter()
        self.consul.put("bench/0", value)
        if not self.wait_for(value):
            raise RuntimeError(f"a change did not reach {self.out}")
        return time.perf_counter() - start

    def megabytes(self, field: str = "VmHWM") -> float:
        (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kilobytes) / 1024

    def connections(self) -> int:
        return int(connections(self.pid, int(self.consul.host_port.split(":")[1])))


Start = Callable[[Path, list[str]], contextlib.AbstractContextManager[tuple[list[str | Path], dict[str, str]]]]


@contextlib.contextmanager
def inlay(folder: Path, keys: list[str]) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    (folder / "in.tpl").write_text("".join(f'${{consul_key("{key}")}}\n' for key in keys))
    (folder / "inlay.hcl").write_text('file "out" { source = "in.tpl" }\n')
    yield [INLAY, "watch", "-gather", "0s", "-state", "state"], {}


@contextlib.contextmanager
def vault_agent(folder: Path, keys: list[str]) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    (folder / "in.ctmpl").write_text("".join('{{ key "' + key + '" }}\n' for key in keys))
    (folder / "agent.hcl").write_text(AGENT)
    with vault_server() as vault:
        (folder / "token").write_text(vault.token)
        yield [program("vault"), "agent", "-config", "agent.hcl"], {"VAULT_ADDR": vault.address}


@contextlib.contextmanager
def watching(start: Start, parent: Path, count: int) -> Iterator[Subject]:
    """Each gets a Consul of its own, whose connections it may use up."""
    folder = parent / f"{start.__name__}-{count}"
    folder.mkdir()
    keys = [f"bench/{i}" for i in range(count)]
    with consul_agent() as consul, start(folder, keys) as (command, env):
        writes = [{"KV": {"Verb": "set", "Key": key, "Value": base64.b64encode(b"first").decode()}} for key in keys]
        for i in range(0, count, 64):
            consul.request("PUT", "txn", writes[i : i + 64])
        with running(command, folder / "log", env | consul.env | {"HOME": folder}, cwd=folder) as process:
            yield Subject(consul, process.pid, folder / "out")


def latencies(folder: Path) -> list[Cost]:
    """Of inlay and of Vault Agent, which take turns."""
    with watching(inlay, folder, 1) as ours, watching(vault_agent, folder, 1) as theirs:
        subjects = (ours, theirs)
        for subject in subjects:
            subject.wait_for("first")
        times: tuple[list[float], ...] = ([], [])
        for i in range(SAMPLES):
            for subject, seconds in zip(subjects, times, strict=True):
                time.sleep(QUIET_SECONDS)
                seconds.append(subject.change(str(i)))
        return [
            Cost(statistics.median(seconds), subject.megabytes())
            for subject, seconds in zip(subjects, times, strict=True)
        ]


def many_keys(folder: Path) -> Row:
    with watching(inlay, folder, KEYS) as subject:
        start = time.perf_counter()
        subject.wait_for("first")
        ready = time.perf_counter() - start
        most_connections, early = 0, 0.0
        for i in range(CHANGES):
            subject.change(str(i))
            if i % 50 == 0:
                most_connections = max(most_connections, subject.connections())
            if i == CHANGES // 10:
                early = subject.megabytes("VmRSS")
        growth = subject.megabytes("VmRSS") - early
        ours = Cost(ready, subject.megabytes())
    with watching(vault_agent, folder, KEYS) as subject:
        start = time.perf_counter()
        finished = subject.wait_for("first")
        theirs = Cost(time.perf_counter() - start, subject.megabytes())
        peer = f"`vault agent` ({subject.connections()} connections{'' if finished else '; given up on, with no file'})"
    return Row(
        work=f"`watch` on {KEYS:,} Consul keys, until ready ({most_connections} connections; "
        f"{growth:+.1f} MB over the last nine tenths of {CHANGES:,} changes)",
        peer=peer,
        ours=ours,
        theirs=theirs,
        reach="ready in 1 s, under 20 connections, memory within 1 MB",
        reached=ready <= 1 and most_connections < 20 and growth <= 1,
    )


def rows(folder: Path) -> Iterator[Row]:
    ours, theirs = latencies(folder)
    yield Row(
        work="From a Consul write to the changed file, no gathering",
        peer="`vault agent`",
        ours=ours,
        theirs=theirs,
        reach="as fast, a tenth of the memory",
        reached=ours.seconds <= theirs.seconds and theirs.megabytes >= 10 * ours.megabytes,
    )
    yield many_keys(folder)
