#!/usr/bin/python3
"""Fails if the summary of an error or a warning in src is pinned by no case in tests/cases/errors, or the reverse."""

import functools
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "src"
CASES = ROOT / "tests/cases/errors"
TOKEN = re.compile(
    r"""//.*|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\])*"(?:\s*"(?:\\.|[^"\\])*")*|\w[\w']*|'(?:\\.|[^'\\])*'|[=!]=|\S"""
)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
SUMMARY_PARAMETER = ["Literal", "summary"]

Tokens = list[str]


@functools.cache
def tokens_of(path: Path) -> Tokens:
    return [match[0] for match in TOKEN.finditer(path.read_text()) if not match[0].startswith("//")]


def arguments(tokens: Tokens, start: int) -> list[Tokens]:
    """The expressions from `start` to the end of their bracket or statement."""
    found: list[Tokens] = [[]]
    depth = 0
    for token in tokens[start:]:
        depth += (token in OPENING) - (token in CLOSING)
        if depth < 0 or (depth == 0 and token == ";"):
            break
        if depth == 0 and token == ",":
            found.append([])
        else:
            found[-1].append(token)
    return found


@functools.cache
def visible_from(path: Path) -> list[Path]:
    """The file and all the project's headers that it includes, nearest first."""
    files = [path]
    for file in files:
        included = (SOURCES / name for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE))
        files += [header for header in included if header not in files and header.exists()]
    return files


@functools.cache
def functions_in(path: Path) -> dict[str, set[int]]:
    """For each function or lambda that takes a Literal, the places of its parameter `Literal summary`."""
    tokens = tokens_of(path)
    functions: dict[str, set[int]] = {}
    for at, token in enumerate(tokens):
        if token == "(" and "Literal" in tokens[at : at + 60]:
            parameters = arguments(tokens, at + 1)
            name = tokens[at - 1]
            if name == "]" and "=" in tokens[at - 8 : at]:
                name = next(tokens[back - 1] for back in range(at, 0, -1) if tokens[back] == "=")
            if SUMMARY_PARAMETER in parameters:
                functions.setdefault(name, set()).add(parameters.index(SUMMARY_PARAMETER))
            elif any(parameter[:1] == ["Literal"] and len(parameter) == 2 for parameter in parameters):
                functions.setdefault(name, set())
    return functions


@functools.cache
def constants_in(path: Path) -> dict[str, Tokens]:
    tokens = tokens_of(path)
    starts = (at for at, token in enumerate(tokens) if token == "Literal" and tokens[at + 2] == "=")
    return {tokens[at + 1]: arguments(tokens, at + 3)[0] for at in starts}


def texts_of(expression: Tokens, path: Path) -> Iterator[str]:
    """The literals that an expression can give. Those in its conditions are left out."""
    for at, token in enumerate(expression):
        before = expression[max(at - 2, 0) : at]
        if before and before[-1] not in ("?", ":") and before != ["Literal", "("]:
            continue
        if token.startswith('"'):
            yield re.sub(r"\\(.)", r"\1", "".join(re.findall(r'"((?:\\.|[^"\\])*)"', token)))
        elif token.startswith('R"('):
            yield token[3:-2]
        elif owner := next((file for file in visible_from(path) if token in constants_in(file)), None):
            yield from texts_of(constants_in(owner)[token], owner)


def summaries_in(path: Path) -> Iterator[str]:
    """A summary is assigned to `summary`, or passed for a parameter `Literal summary`."""
    tokens = tokens_of(path)
    functions = {name: places for file in reversed(visible_from(path)) for name, places in functions_in(file).items()}
    for at, (token, following) in enumerate(zip(tokens, tokens[1:], strict=False)):
        # A diagnostic's summary is its first member, and a command's is not.
        if token == "summary" and following == "=" and tokens[at - 2] != ",":
            yield from texts_of(arguments(tokens, at + 2)[0], path)
        elif token in functions:
            # The name of a variable may stand between a type and its constructor's arguments.
            bracket = at + 1 + following.isidentifier()
            for place, argument in enumerate(arguments(tokens, bracket + 1) if tokens[bracket] in OPENING else []):
                if place in functions[token]:
                    yield from texts_of(argument, path)


def summaries() -> dict[str, Path]:
    return {summary: path for path in sorted(SOURCES.rglob("*.[ch]*")) for summary in summaries_in(path)}


def expected_texts() -> str:
    cases = "".join(path.read_text() for path in CASES.glob("*.txt"))
    return "\n".join(part.rpartition("\n$ ")[2].partition("\n")[2] for part in cases.split("\n==="))


def without_a_case(known: Iterable[str], expected: str) -> set[str]:
    """A summary stands after `error: `, or within a line of the log, of `doctor` or of another error."""
    fields = set(re.split(r": |  +| \| |\n", expected))
    return {summary for summary in known if not fields.issuperset(summary.split(": "))}


def main() -> int:
    known, expected = summaries(), expected_texts()
    lacking = without_a_case(known, expected)
    unknown = set(re.findall(r"^(?:error|warning): (.*)", expected, re.MULTILINE)) - set(known)
    table = (CASES / "README.md").read_text().split("## Summaries without a case")[1]
    excused = set(re.findall(r"^\| `(.+?)` \| \w", table, re.MULTILINE))
    for summary in sorted(lacking - excused, key=known.__getitem__):
        print(f'{known[summary].relative_to(ROOT)}: "{summary}" has no case in tests/cases/errors', file=sys.stderr)
    for summary in sorted(excused - lacking):
        print(f'tests/cases/errors/README.md: "{summary}" has a case, or is gone: remove its row', file=sys.stderr)
    for summary in sorted(unknown):
        print(f'tests/cases/errors: "{summary}" is gone from src, or this script cannot see it there', file=sys.stderr)
    return int(lacking != excused or bool(unknown))


if __name__ == "__main__":
    sys.exit(main())
