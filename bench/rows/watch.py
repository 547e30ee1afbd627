"""inlay watch against Vault Agent, on one Consul key and on 1,000, and a fleet of watchers on one Consul."""

import base64
import bisect
import contextlib
import dataclasses
import os
import re
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Cost, Row
from support.consul import Consul, consul_agent
from support.programs import INLAY, free_ports, program, running, wait_until
from support.vault import vault_server
from support.watching import connections

KEYS = int(os.environ.get("BENCH_KEYS", "1000"))
CHANGES = int(os.environ.get("BENCH_CHANGES", "10000"))
SAMPLES = int(os.environ.get("BENCH_SAMPLES", "101"))
WATCHERS = int(os.environ.get("BENCH_WATCHERS", "100"))
PATIENCE_SECONDS = 20.0
# How long Consul is away when it restarts.
DOWN_SECONDS = 3.0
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

    def cpu_seconds(self) -> float:
        """Its own, and that of the children that have ended."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def connections(self) -> int:
        return int(connections(self.pid, int(self.consul.host_port.split(":")[1])))


Start = Callable[[Path, list[str]], contextlib.AbstractContextManager[tuple[list[str | Path], dict[str, str]]]]


@contextlib.contextmanager
def inlay(folder: Path, keys: list[str]) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    (folder / "in.tpl").write_text("".join(f'${{consul_key("{key}")}}\n' for key in keys))
    (folder / "inlay.hcl").write_text('file "out" { source = "in.tpl" }\n')
    yield [INLAY, "watch", "-gather", "0s", "-state", "state"], {}


@contextlib.contextmanager
def inlay_with_a_file_each(folder: Path, keys: list[str]) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    names = ["out", *(f"out-{i}" for i in range(1, len(keys)))]
    blocks = (
        f'file "{name}" {{ content = "${{consul_key("{key}")}}\\n" }}\n' for name, key in zip(names, keys, strict=True)
    )
    (folder / "inlay.hcl").write_text("".join(blocks))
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
    folder = Path(tempfile.mkdtemp(dir=parent))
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
        peer = (
            f"`vault agent` (connections: {subject.connections()}{'' if finished else '; given up on, with no file'})"
        )
    return Row(
        work=f"`watch` on {KEYS:,} Consul keys, until ready (connections: {most_connections}; "
        f"{growth:+.1f} MB over the last nine tenths of {CHANGES:,} changes)",
        peer=peer,
        ours=ours,
        theirs=theirs,
        reach="ready in 1 s, under 20 connections, memory within 1 MB",
        reached=ready <= 1 and most_connections < 20 and growth <= 1,
    )


def cpu_of_a_change(start: Start, folder: Path, count: int) -> Cost:
    changes = 10 * SAMPLES
    with watching(start, folder, count) as subject:
        subject.wait_for("first")
        subject.change("warm")
        before = subject.cpu_seconds()
        for i in range(changes):
            subject.change(str(i))
        return Cost((subject.cpu_seconds() - before) / changes, subject.megabytes())


def costs_of_a_change(folder: Path) -> Iterator[Row]:
    alone = cpu_of_a_change(inlay, folder, 1)
    for start, layout in ((inlay_with_a_file_each, "a file for each"), (inlay, "all in one file")):
        ours = cpu_of_a_change(start, folder, KEYS)
        work = f"The CPU time of one change among {KEYS:,} watched keys, {layout}"
        yield Row(work, "itself at 1 key", ours, alone, "under 3 ms", ours.seconds < 0.003)


def arrivals(consul: Consul, files: list[Path], value: str) -> list[float]:
    """Writes the key, and gives the seconds after which each file had it, in order."""
    start = time.time()
    consul.put("bench/0", value)
    wait_until(lambda: all(file.read_text() == value for file in files), "every watcher")
    # A file's status changes when it is renamed into place.
    return sorted(file.stat().st_ctime - start for file in files)


@contextlib.contextmanager
def new_connections(port: int) -> Iterator[list[float]]:
    """Notes the time at which each connection to `port` first shows. A closed one stays in the table for a while."""

    def clients() -> set[str]:
        ends = (line.split()[1:3] for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        pairs = (end for end in ends if any(side.endswith(f":{port:04X}") for side in end))
        return {side for pair in pairs for side in pair if not side.endswith((f":{port:04X}", ":0000"))}

    def look(known: set[str]) -> None:
        while not done.wait(0.02):
            new = clients() - known
            known |= new
            times.extend([time.time()] * len(new))

    times: list[float] = []
    done = threading.Event()
    looker = threading.Thread(target=look, args=[clients()])
    looker.start()
    try:
        yield times
    finally:
        done.set()
        looker.join()


def fleet(parent: Path, count: int) -> tuple[Cost, Cost, float]:
    """With the default settings: the time until all have a change, and until all have one after a restart of Consul.

    The last figure is the largest share of the connections after that restart that came within any tenth of a second.
    """
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "inlay.hcl").write_text('file "/out" { content = consul_key("bench/0") }\n')
    files = [folder / f"root-{i}/out" for i in range(count)]
    (port,) = free_ports(1)
    with contextlib.ExitStack() as stack:
        with consul_agent(port=port) as consul:
            consul.put("bench/0", "first")
            for file in files:
                command = [INLAY, "watch", "-root", file.parent, "-state", f"{file.parent}.state"]
                process = stack.enter_context(running(command, folder / "log", consul.env, cwd=folder))
            arrivals(consul, files, "warm")
            seconds = statistics.median(arrivals(consul, files, str(i))[-1] for i in range(5))
            megabytes = Subject(consul, process.pid, files[-1]).megabytes()
        time.sleep(DOWN_SECONDS)
        with new_connections(port) as connected, consul_agent(port=port) as consul:
            back = arrivals(consul, files, "restarted")
    crowd = max(bisect.bisect(connected, moment + 0.1) - i for i, moment in enumerate(connected))
    return Cost(seconds, megabytes), Cost(back[-1], megabytes), crowd / len(connected)


def fleet_rows(folder: Path) -> Iterator[Row]:
    change, restart, crowd = fleet(folder, WATCHERS)
    change_of_one, restart_of_one, _ = fleet(folder, 1)
    work = f"From a Consul write until {WATCHERS} watchers have it"
    yield Row(work, "one watcher", change, change_of_one, "2 s", change.seconds <= 2)
    work = f"The same after Consul was away for {DOWN_SECONDS:.0f} s (at most {crowd:.0%} of the connections in any 100 ms)"
    yield Row(work, "one watcher", restart, restart_of_one, "no more than 20% at once", crowd <= 0.2)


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
    yield from costs_of_a_change(folder)
    yield from fleet_rows(folder)
