#!/usr/bin/env python3
"""Checks the shape of src/.

A folder includes only the folders below it and has a way in, a library has one home, and a type's name is its own.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

SOURCE = Path(__file__).resolve().parent.parent / "src"

# Top to bottom, as in docs/architecture.md. A `*` stands for any one folder.
ROWS = [
    ["cli/commands"],
    ["cli"],
    ["doctor", "inspect"],
    ["project"],
    ["job", "watch"],
    ["exec", "watch/planner"],
    ["bundle"],
    ["files"],
    ["config", "nomad_agent", "ct_config", "data/*"],
    ["data"],
    ["layers", "render"],
    ["gotpl/functions"],
    ["gotpl"],
    ["sources/vault"],
    ["hcl/functions", "jinja/builtins", "sources/*"],
    ["hcl", "jinja", "sources"],
    ["call", "vars", "resolve"],
    ["secrets"],
    ["secrets/inline"],
    ["secrets/sops"],
    ["secrets/encrypted_file"],
    ["secrets/age", "secrets/openpgp", "secrets/ansible_vault", "secrets/document"],
    ["secrets/cipher"],
    ["secrets/keys"],
    ["formats/*", "net"],
    ["formats", "crypto"],
    ["typing"],
    ["value"],
    ["base"],
]

HOMES = {
    "curl/": "net",
    "openssl/": "crypto",
    "nettle/": "crypto",
    "crypt.h": "crypto",
    "yaml.h": "formats",
    "nlohmann/": "formats",
    "dtl/": "formats",
    "re2/": "formats",
    "toml++/": "formats",
    "pcre2.h": "formats",
    "utf8proc.h": "formats",
    "mpfr.h": "typing",
    "gmp.h": "typing",
}


def depth_of(folder: PurePath) -> int | None:
    return next((depth for depth, row in enumerate(ROWS) if any(("/" / folder).match(f"/{one}") for one in row)), None)


def faults(path: Path) -> Iterator[str]:
    folder = path.relative_to(SOURCE).parent
    depth = depth_of(folder)
    if depth is None:
        yield f"{folder}/ has no row in {Path(__file__).name}"
        return
    for quote, header in re.findall(r'^#include (["<])(.+?)[">]', path.read_text(), re.MULTILINE):
        included = PurePath(header).parent
        if quote == '"' and included != folder and (depth_of(included) or 0) <= depth:
            yield f"includes {header}, which is not below {folder}/"
        for prefix, home in HOMES.items():
            if quote == "<" and header.startswith(prefix) and str(folder) != home:
                yield f"includes <{header}>, which belongs to {home}/"


def lacks_way_in(folder: Path) -> bool:
    header = folder / f"{folder.name}.h"
    return not header.exists() or not re.search(r"^///.*\n+namespace inlay", header.read_text(), re.MULTILINE)


def repeated_type_names(paths: list[Path]) -> Iterator[str]:
    first_seen: dict[str, tuple[str, Path]] = {}
    for path in paths:
        text = path.read_text()
        namespace = "".join(re.findall(r"^namespace (inlay[\w:]*)", text, re.MULTILINE)[-1:])
        for name in re.findall(r"^(?:class|struct|enum class) (\w+)(?: final)?(?: :[^;{]*)? \{", text, re.MULTILINE):
            other_namespace, other = first_seen.setdefault(name, (namespace, path))
            if other_namespace != namespace:
                yield f"{path.relative_to(SOURCE.parent)}: {name} also names a type in {other.relative_to(SOURCE.parent)}"


def main() -> int:
    paths = sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")])
    found = [f"{path.relative_to(SOURCE.parent)}: {fault}" for path in paths for fault in faults(path)]
    for folder in filter(lacks_way_in, sorted({path.parent for path in paths})):
        found.append(f"{folder.relative_to(SOURCE.parent)}: needs {folder.name}.h, with a /// comment on its namespace")
    found += repeated_type_names(paths)
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
