#!/usr/bin/env python3
"""Finds `Outer{.a = {.b = x}, .c = f()}`, where GCC 12 destroys `a` twice if `f` throws. `.a = Inner{.b = x}` is safe."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEXT = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|//[^\n]*|\B\'(?:\\.|[^\'\\\n])+\'', re.DOTALL)
UNNAMED_MEMBER = re.compile(r"(?<=[{,])\s*(?:\.\w+ =\s*)?\{(?=\s*\.\w+ =)")


def end_of_brackets(code: str, inside: int) -> int:
    """Just past the bracket that closes the one around `inside`."""
    depth = 1
    for bracket in re.finditer(r"[{}()]", code[inside:]):
        depth += 1 if bracket.group() in "{(" else -1
        if depth == 0:
            return inside + bracket.end()
    return len(code)


def faulty_lines(path: Path) -> Iterator[int]:
    code = TEXT.sub(lambda text: re.sub(r"[^\n]", " ", text.group()), path.read_text())
    for member in UNNAMED_MEMBER.finditer(code):
        after = end_of_brackets(code, member.end())
        rest = code[after : end_of_brackets(code, after)]
        is_row_of_a_table = re.match(r",\s*\{", rest)
        if rest.startswith(",") and rest.endswith("}") and "(" in rest and not is_row_of_a_table:
            yield code.count("\n", 0, member.end()) + 1


def main() -> int:
    paths = sorted([*ROOT.glob("src/**/*.cpp"), *ROOT.glob("src/**/*.h")])
    found = [f"{path.relative_to(ROOT)}:{line}" for path in paths for line in faulty_lines(path)]
    for place in found:
        print(f"{place}: name the type of these braces; {Path(__file__).name} says why", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
