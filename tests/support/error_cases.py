"""Reads, compares and rewrites the cases of tests/cases/errors. The README there gives their format."""

import dataclasses
import fcntl
import re
import time
from pathlib import Path

from support.programs import ROOT

FOLDER = ROOT / "tests/cases/errors"
ANYTHING = "<...>"
YEAR = time.gmtime().tm_year
# What differs between runs, in the order in which it is replaced.
PLACEHOLDERS = {
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r" port \d+ after \d+ ms": " port <port> after <n> ms",
    rf"({YEAR}|{YEAR + 1})-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z": "<time>",
    r"(?<=inlay-)(\w{12}-\w{12}|\w{6}(?=:))": "<random>",
    r"(?<=edited-)[0-9a-f]{6}\b|(?<=~)[0-9a-f]{16}\b": "<random>",
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "<uuid>",
    r"\bage1[0-9a-z]{58}\b": "<age key>",
    r"\b[0-9A-F]{16}([0-9A-F]{24})?\b": "<gpg key>",
    r"(?m)[ \t]+$": "",
}


@dataclasses.dataclass
class Case:
    path: Path
    # All of the case above the text that it expects.
    given: str
    expected: str

    @property
    def needs(self):
        return self.given.split("\n")[0].split()[1:]

    @property
    def files(self):
        _, *parts = re.split(r"(?m)^-- (.+) --\n", re.split(r"(?m)^\$ ", self.given)[0])
        return dict(zip(parts[::2], parts[1::2], strict=True))

    @property
    def script(self):
        return "\n".join(re.findall(r"(?m)^\$ (.*)", self.given))

    @property
    def name(self):
        summary = re.search(r"(?:error|warning): (.*)", self.expected)
        return f"{self.path.stem}: {summary[1] if summary else self.script}"

    def with_wildcards(self, text):
        """`text`, with each line that fits an expected line with a wildcard replaced by that line."""
        for line in self.expected.splitlines():
            if ANYTHING in line:
                pattern = ".*".join(map(re.escape, line.split(ANYTHING)))
                text = re.sub(f"(?m)^{pattern}$", lambda _, line=line: line, text)
        return text


def cases_in(path):
    cases = []
    for text in re.split(r"(?m)^(?====(?: |$))", path.read_text())[1:]:
        end = re.search(r"(?m)(^\$ .*\n)+", text).end()
        cases.append(Case(path, text[:end], text[end:].strip("\n")))
    return cases


def error_cases():
    return [case for path in sorted(FOLDER.glob("*.txt")) for case in cases_in(path)]


def transcript(result, folder):
    """A run, as a case expects it."""
    text = result.err.replace(str(folder), "<folder>")
    for pattern, placeholder in PLACEHOLDERS.items():
        text = re.sub(pattern, placeholder, text)
    return (text + ("" if result.status == 1 else f"[exit {result.status}]")).strip("\n")


def rewrite(case, expected):
    """Other workers may be rewriting other cases of the same file."""
    with case.path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        texts = [f"{old.given}{expected if old == case else old.expected}\n" for old in cases_in(case.path)]
        case.path.write_text("\n".join(texts))


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="make the cases of tests/cases/errors expect what they get")
