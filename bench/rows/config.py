"""`config check` on a folder of agent files, against `nomad config validate`."""

from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Row, Run, measure
from support.programs import INLAY, program

FILE = """
data_dir  = "/var/lib/nomad"
log_level = "INFO"

client {{
  enabled = true
  servers = ["10.0.{high}.{low}:4647"]
  meta {{
    "service.{number}" = "yes"
  }}
  host_volume "volume-{number}" {{
    path      = "/srv/{number}"
    read_only = true
  }}
  reserved {{
    memory = 256
  }}
}}

vault {{
  address = "https://vault.example.com:8200"
  default_identity {{
    aud = ["vault.io"]
    ttl = "1h"
  }}
}}
"""


def costs(folder: Path, count: int) -> list[Cost]:
    files = folder / f"{count}.d"
    files.mkdir()
    for number in range(count):
        (files / f"{number:04}.hcl").write_text(FILE.format(number=number, high=number // 256, low=number % 256))
    return measure(
        Run([INLAY, "config", "check", "-schema", "nomad", "-strict", files], folder),
        Run([program("nomad"), "config", "validate", files], folder),
    )


def rows(folder: Path) -> Iterator[Row]:
    peer = "`nomad config validate`"
    ours, theirs = costs(folder, 10)
    yield Row("Check 10 agent files", peer, ours, theirs, "5 times faster", theirs.seconds >= 5 * ours.seconds)

    hundred, _ = costs(folder, 100)
    ours, theirs = costs(folder, 1000)
    growth = ours.seconds / hundred.seconds
    reach = f"at most 12 times the cost of 100 files (it is {growth:.1f})"
    yield Row("Check 1,000 agent files", peer, ours, theirs, reach, growth <= 12)
