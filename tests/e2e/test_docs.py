"""Runs the examples of the manual. CONTRIBUTING.md says how they are written."""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest

from support.programs import INLAY, ROOT, program

FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))] if "```console" in page.read_text()]


def commands(block):
    """Each `$` line, with its continuation lines, and the output under it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def matches(expected, output):
    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())

    pattern = r".*?".join(re.escape(part.strip("\n")) for part in tidy(expected).split("..."))
    return re.fullmatch(pattern, tidy(output), re.DOTALL) is not None


@contextlib.contextmanager
def servers_of(page_text, request, env):
    """Adds to `env` what the page's first line asks for: servers, or programs that need none."""
    wanted = re.match(r"<!-- (?:servers|programs): ([^>]*?) -->", page_text)
    for name in wanted.group(1).split() if wanted else []:
        env["PATH"] = f"{Path(program(name)).parent}:{env['PATH']}"
        if name in ("vault", "consul", "nomad") and page_text.startswith("<!-- servers"):
            env.update({key: str(value) for key, value in request.getfixturevalue(name).env.items()})
    yield
    if "NOMAD_ADDR" in env:
        request.getfixturevalue("nomad").stop_jobs()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_print_what_it_says(inlay, request, page):
    text = page.read_text()
    env = inlay.environment()
    env["PATH"] = f"{INLAY.parent}:{env['PATH']}"
    (inlay.folder / "examples").symlink_to(ROOT / "examples")
    with servers_of(text, request, env):
        for language, attributes, block in FENCE.findall(text):
            if named := re.search(r"file=(\S+)", attributes):
                inlay.write(named.group(1), block)
            for command, expected in commands(block) if language == "console" else []:
                output = subprocess.run(
                    ["bash", "-c", command],
                    cwd=inlay.folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=180,
                    check=False,
                ).stdout
                assert matches(expected, output), f"$ {command}\n{output}\nThe page says:\n{expected}"


def anchors_of(page):
    """The anchor that GitHub gives each heading."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_every_link_leads_to_a_file_and_its_anchor_to_one_heading():
    pages = [page for folder in (".", "docs/**", "examples/**", "tests/**") for page in ROOT.glob(f"{folder}/*.md")]
    anchors = {page: anchors_of(page) for page in pages}
    broken = []
    for page in pages:
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchors.get(target, []).count(anchor) != 1):
                broken.append(f"{page.relative_to(ROOT)} links to {link}")
    assert broken == []
