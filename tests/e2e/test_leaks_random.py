"""Evaluates seeded random HCL, Jinja and Go templates with two different secrets, and looks for any sign of which it was."""

import json
import random
import re

import pytest

from support.expressions import random_go, random_hcl, random_jinja
from support.leaks import Detector

# `guess` is public and is the same in both: a comparison with it comes out differently.
TWINS = [
    {"word": "qzjkxvwq", "number": 7391, "flag": True, "json": '{"a": "qzjkxvwq"}'},
    {"word": "wkvkjzxqjj", "number": 8462, "flag": False, "json": '{"wkvkjzxqjj": [8462], "b": 1}'},
]


def run_hcl(inlay, expression, twin):
    return inlay("eval", "-var-file", f"{twin}.json", expression, status=None)


def run_jinja(inlay, template, twin):
    flags = ["-redact", "-pipe", "jinja", "-data", f"{twin}.json", "-data", "lazy.yml"]
    return inlay("render", "-", *flags, stdin=template, status=None)


def run_go(inlay, template, twin):
    inlay.write("mock.yml", json.dumps({"vault": {"twin": TWINS[twin]}}))
    flags = ["-redact", "-pipe", "consul-template", "-mock", "mock.yml"]
    return inlay("render", "-", *flags, stdin=template, env={"GUESS": TWINS[0]["word"]}, status=None)


def look_alike(program, first, second):
    """A change under a secret condition hides what it changed only in the run that makes it."""
    if not re.search(r"set _|set n\.|append|pop|sprig_(un)?set|mergeMap", program):
        return first == second
    fields = zip(first.split("¦"), second.split("¦"), strict=True)
    return all(one == other or "(sensitive)" in one + other for one, other in fields)


def faults_of_random_programs(inlay, make, run, seed, count):
    """The second secret must not show, and a result must be the same for both, so not even a length or a choice does."""
    for number, twin in enumerate(TWINS):
        inlay.write(f"{number}.json", json.dumps(twin | {"guess": TWINS[0]["word"]}))
    inlay.write("lazy.yml", "db: {a: app, pw: '{{ sensitive(word) }}'}\nurl: 'db://{{ db.pw }}'")
    word = TWINS[1]["word"]
    detector = Detector(word, word[::-1], word[:6], word[-6:], str(TWINS[1]["number"]))
    chance, faults, results = random.Random(seed), [], 0
    for program in (make(chance) for _ in range(count)):
        second = run(inlay, program, 1)
        if second.status not in (0, 1) or detector.find(second.out + second.err):
            faults.append(f"{program}\n{second.out}{second.err}")
        elif second.status == 0 and (first := run(inlay, program, 0)).status == 0:
            results += 1
            if not look_alike(program, first.out, second.out):
                faults.append(f"{program}\n{first.out}\n{second.out}")
    assert count / 4 < results < count * 0.9, "too few programs work, or too few fail"
    return faults


@pytest.mark.parametrize(
    ("make", "run"), [(random_hcl, run_hcl), (random_jinja, run_jinja), (random_go, run_go)], ids=["hcl", "jinja", "go"]
)
def test_no_random_expression_shows_anything_of_a_secret(inlay, make, run):
    faults = faults_of_random_programs(inlay, make, run, seed=1, count=400)
    assert not faults, "\n\n".join(sorted(faults, key=len))
