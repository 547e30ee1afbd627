#!/usr/bin/env python3
"""Checks that a folder of src/ includes only the folders below it, and that each library has one home."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# Top to bottom, as in docs/architecture.md.
ROWS = [
    ["cli"],
    ["job", "exec", "watch"],
    ["bundle"],
    ["files"],
    ["config", "data"],
    ["render"],
    ["hcl", "jinja", "sources"],
    ["functions", "resolve", "secrets"],
    ["formats", "net", "crypto"],
    ["typing"],
    ["value"],
    ["base"],
]
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}

HOMES = {
    "curl/": "net",
    "openssl/": "crypto",
    "nettle/": "crypto",
    "crypt.h": "crypto",
    "yaml.h": "formats",
    "nlohmann/": "formats",
    "dtl/": "formats",
    "re2/": "formats",
    "pcre2.h": "formats",
    "utf8proc.h": "formats",
    "mpfr.h": "typing",
    "gmp.h": "typing",
}


def faults(path: Path) -> Iterator[str]:
    folder = path.relative_to(SOURCE).parts[0]
    if folder not in DEPTH:
        yield f"{folder}/ has no row in {Path(__file__).name}"
        return
    for quote, header in re.findall(r'^#include (["<])(.+?)[">]', path.read_text(), re.MULTILINE):
        if quote == '"':
            included = header.split("/")[0]
            if included != folder and DEPTH.get(included, -1) <= DEPTH[folder]:
                yield f"includes {header}, which is not below {folder}/"
            continue
        for prefix, home in HOMES.items():
            if header.startswith(prefix) and folder != home:
                yield f"includes <{header}>, which belongs to {home}/"


def main() -> int:
    paths = sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")])
    found = [f"{path.relative_to(SOURCE.parent)}: {fault}" for path in paths for fault in faults(path)]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
