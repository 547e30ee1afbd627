#!/usr/bin/env python3
"""Runs the fuzz targets in turn: scripts/fuzz.py BUILD_FOLDER SECONDS_EACH [TARGET...]

An input that finds a fault is saved in tests/fuzz/kept/TARGET, where the unit tests replay it. The first lines of each
target's source say what the parts of its input are.
"""

import ast
import base64
import dataclasses
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "tests/fuzz/kept"
LONGEST_INPUT = 4096
# Less bookkeeping, for speed. Running an input alone gives the whole stack of each allocation.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "quarantine_size_mb=16:malloc_context_size=2:max_uar_stack_size_log=16",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def parts(*texts: str) -> bytes:
    return "\f".join(texts).encode(errors="replace")


def files(*patterns: str) -> Iterator[Path]:
    return (path for pattern in patterns for path in sorted(ROOT.glob(pattern)) if path.is_file())


def cases(pattern: str) -> Iterator[Any]:
    return (json.loads(line) for path in files(f"tests/cases/{pattern}") for line in path.read_bytes().splitlines())


def literals(pattern: str, holding: str) -> Iterator[str]:
    """The strings in the tests' own source in which `holding` is found."""
    for path in files(f"tests/e2e/{pattern}"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and re.search(holding, node.value):
                yield node.value


def hcl2_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in files("tests/**/*.hcl", "examples/**/*.hcl", "examples/**/*.tpl"))
    yield from (parts(case["expr"]) for case in cases("*.jsonl") if "expr" in case)
    yield from map(parts, literals("test_hcl_*.py", r"[{(]"))


def hcl1_seeds() -> Iterator[bytes]:
    yield from (parts(case["file"]) for case in cases("agent-files.jsonl"))
    yield from (parts(*list(case["files"].values())[:2]) for case in cases("agent-config.jsonl"))
    yield from map(parts, literals("test_config_nomad*.py", r"[={]"))


def jinja_seeds() -> Iterator[bytes]:
    yield from (parts(case["template"], case["data"]) for case in cases("jinja*.jsonl"))
    yield from map(parts, literals("test_jinja_*.py", r"{[{%]"))


def inventory_seeds() -> Iterator[bytes]:
    return (parts(text, "", "all") for text in literals("test_inventory*.py", r"[\[=:]"))


def jmespath_seeds() -> Iterator[bytes]:
    subject = '{"a": [{"b": 1, "c": "x"}, {"b": [2.5, null]}], "d": {"e": true}}'
    for text in literals("test_json_query.py", r"[\[(]"):
        yield from (parts(query, subject) for query in text.splitlines())


def gotpl_seeds() -> Iterator[bytes]:
    secret = {"data": {"data": {"user": "app", "port": 5432}, "metadata": {"created_time": ""}}, "Items": {"a": "b"}}
    listed = {"Key": "app/a", "Value": "YQ==", "Node": {"Node": "n"}, "Service": {"Tags": ["a"]}, "Checks": [{}]}
    judged = (ROOT / "tests/cases/go-templates-judged.txt").read_text().splitlines()
    for text in [*(case["template"] for case in cases("go-templates.jsonl")), *judged, *literals("test_go_*.py", "{{")]:
        yield parts(text, json.dumps(secret if re.search(r"secret |nomadVar ", text) else [listed]), "a: 1")


def documents() -> Iterator[tuple[str, str, str]]:
    """Each plaintext of the tests, with the ending of its name and its first key."""
    for text in literals("test_secret_*.py", r"[:=].*\n"):
        starts = {r"\s*{": "json", r"(?m)^\[\w+\]": "ini", r"(?m)^\w+=": "env"}
        ending = next((ending for start, ending in starts.items() if re.match(start, text)), "yaml")
        yield text, ending, "".join(re.findall(r"\w+", text)[:1])


def sops_seeds() -> Iterator[bytes]:
    return (parts(text, ending, key, text) for text, ending, key in documents())


def message_seeds() -> Iterator[bytes]:
    return (parts(f"<<{text}>>", ending, key) for text, ending, key in documents())


def age_seeds() -> Iterator[bytes]:
    yield from message_seeds()
    for options in (
        ["-t", "ed25519", "-N", ""],
        ["-t", "ed25519", "-N", "secret"],
        ["-t", "rsa", "-b", "2048", "-N", ""],
    ):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["ssh-keygen", "-q", "-C", "seed", "-f", f"{folder}/key", *options], check=True)
            private, public = Path(folder, "key").read_bytes(), Path(folder, "key.pub").read_bytes()
        yield from (private, public, base64.b64decode(private.split(b"-----")[2]), base64.b64decode(public.split()[1]))


def bundle_seeds() -> Iterator[bytes]:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as writer:
        for name in ("manifest.json", "files/" + "long" * 30):
            member = tarfile.TarInfo(name)
            member.size = 2
            writer.addfile(member, io.BytesIO(b"{}"))
    yield archive.getvalue()


def state_seeds() -> Iterator[bytes]:
    return (path.read_bytes() for path in files("tests/**/state.json"))


@dataclasses.dataclass
class Start:
    """What a target starts from, beside its kept inputs."""

    seeds: Callable[[], Iterable[bytes]]
    # The short string literals of these sources are its dictionary.
    sources: list[str]


STARTS = {
    "age": Start(age_seeds, ["secrets/age/*", "formats/ssh*", "secrets/inline/*", "secrets/document/yaml*"]),
    "ansible-vault": Start(message_seeds, ["secrets/ansible_vault/*", "secrets/inline/*", "secrets/document/yaml*"]),
    "bundle": Start(bundle_seeds, ["bundle/bundle*", "bundle/tar*"]),
    "gotpl": Start(gotpl_seeds, ["gotpl/**/*"]),
    "hcl1": Start(hcl1_seeds, ["formats/hcl1/*", "nomad_agent/*", "ct_config/*"]),
    "hcl2": Start(hcl2_seeds, ["hcl/**/*"]),
    "inventory": Start(inventory_seeds, ["data/ansible/*", "formats/toml*"]),
    "jinja": Start(jinja_seeds, ["jinja/**/*"]),
    "jmespath": Start(jmespath_seeds, ["jinja/builtins/jmespath*"]),
    "sops": Start(sops_seeds, ["secrets/sops/*", "secrets/document/*"]),
    "state": Start(state_seeds, ["files/state*"]),
}


def dictionary(sources: list[str]) -> str:
    code = "".join(path.read_text() for path in files(*(f"src/{pattern}" for pattern in sources)))
    words = set(re.findall(r'[ ({]"([^\s"\\(]{2,30})["(]', code, re.ASCII))
    return "".join(f'"{word}"\n' for word in sorted(words) if word.isascii())


def survives(build: Path, seconds: str, target: str) -> bool:
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(STARTS[target].seeds()):
        (corpus / f"seed-{number}").write_bytes(seed[:LONGEST_INPUT])
    words, log = corpus.with_suffix(".dict"), corpus.with_suffix(".log")
    words.write_text(dictionary(STARTS[target].sources))
    options = [
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        "-len_control=100",
        "-mutate_depth=2",
        f"-dict={words}",
    ]
    # The limits allow seconds of work and hundreds of megabytes, and the sanitizers multiply both.
    patience = ["-timeout=120", "-report_slow_units=120", "-rss_limit_mb=4000", "-entropic_scale_per_exec_time=1"]
    print(f"Fuzzing {target} for {seconds} s", flush=True)
    with log.open("wb") as output:
        status = subprocess.run(
            [build / "fuzzer", *options, *patience, f"-artifact_prefix={KEPT / target}/", corpus, KEPT / target],
            env=os.environ | SANITIZER_OPTIONS | {"INLAY_FUZZ_TARGET": target},
            stdin=subprocess.DEVNULL,
            stderr=output,
            check=False,
        ).returncode
    text = log.read_text(errors="replace")
    for progress in list(re.finditer(r"(?m)^#(\d+)\s+\w+\s+cov: (\d+).*", text))[-1:]:
        print(f"  {progress[1]} executions reached {progress[2]} edges")
        text = text[progress.end() :]
    if status != 0:
        print(text)
    return status == 0


def main() -> int:
    build, seconds, *named = sys.argv[1:]
    failed = [target for target in named or STARTS if not survives(Path(build).resolve(), seconds, target)]
    print(f"Faults in: {', '.join(failed)}" if failed else "No faults")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
