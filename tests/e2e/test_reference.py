"""The pages of the manual that the program makes from its rows, and the commands that print one entry."""

import re

import pytest

from support.programs import ROOT

PAGES = {
    "commands.md": "help",
    "settings.md": "config keys",
    "functions.md": "functions",
    "go-functions.md": "functions -go",
    "jinja-functions.md": "functions -jinja",
}


def page_of(inlay, name):
    return inlay(*PAGES[name].split(), "-markdown").out


def without_fences(page):
    return re.sub(r"^```.*?^```$|<!--.*?-->", "", page, flags=re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_what_the_program_prints(inlay, request, name):
    path = ROOT / "docs" / name
    if request.config.getoption("--rewrite"):
        path.write_text(page_of(inlay, name))
    assert path.read_text() == page_of(inlay, name), "run this file with --rewrite"


@pytest.mark.parametrize("name", ["commands.md", "settings.md", "jinja-functions.md"])
def test_the_text_of_rows_stays_text(inlay, name):
    page = without_fences(page_of(inlay, name))
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table
    prose = re.sub(r"`[^`\n]+`|^\*\*.*\*\*$", "", page, flags=re.MULTILINE)
    assert re.findall(r".*[`<>*_\\~&$].*", re.sub(r"\]\(.*?\)", "", prose)) == []


def test_each_command_has_the_flags_of_its_help_in_its_section_or_behind_a_link(inlay):
    def flags_in(section):
        return set(re.findall(r"^\| `(-[\w-]+)", section, re.MULTILINE))

    sections = dict(re.findall(r"^### (.*)\n((?:(?!##).*\n)*)", page_of(inlay, "commands.md"), re.MULTILINE))
    names = re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", inlay("help").out, re.MULTILINE)
    assert "job run" in names
    for name in names:
        shared = [sections[f"{title} (shared flags)"] for title in re.findall(r"\[(.*?)\]\(#", sections[name])]
        listed = set(re.findall(r"^  (-[\w-]+)", inlay(*name.split(), "-help").out, re.MULTILINE))
        assert flags_in(sections[name] + "".join(shared)) == listed, name


def test_every_flag_that_a_setting_names_exists(inlay):
    named = set(re.findall(r"\| `(-[\w-]+)`[^|]*\|$", page_of(inlay, "settings.md"), re.MULTILINE))
    assert {"-poll", "-export"} <= named <= set(re.findall(r"`(-[\w-]+)", page_of(inlay, "commands.md")))


def test_every_setting_and_every_jinja_row_has_a_sentence(inlay):
    rows = inlay("config", "keys", "-json").json["keys"] + inlay("functions", "-jinja", "-json").json["functions"]
    assert [row for row in rows if not (row["description"] or "").endswith(".")] == []


@pytest.mark.parametrize("key", ["vault.timeout", "vault.*.timeout", "vault.pki.timeout"])
def test_one_setting_is_explained_with_its_default_and_its_variable(inlay, key):
    page = " ".join(inlay("config", "keys", key).out.split())
    assert page.startswith("vault.*.timeout (duration) A request fails after this long")
    assert 'The default is "60s". It is also set by VAULT_CLIENT_TIMEOUT' in page


def test_a_block_is_explained_with_all_its_keys(inlay):
    rows = inlay("config", "keys", "-json", "stage").json["keys"]
    assert [row["key"] for row in rows] == ["stage", "stage.*.command", "stage.*.timeout", "stage.*.sensitive"]


def test_a_jinja_name_gives_each_row_that_has_it(inlay):
    def rows(name):
        found = inlay("functions", "-jinja", "-json", name).json["functions"]
        return [(row["signature"], row["dialects"]) for row in found]

    assert rows("unique") == [
        ("list | unique(case_sensitive?, attribute?)", ["Ansible"]),
        ("list | unique", ["Salt"]),
    ]
    assert rows("file") == [
        ("path is file", ["Ansible", "Salt"]),
        ("lookup('file', ..., NAME=...)", ["Ansible", "Salt"]),
    ]
    assert rows("grains.items") == [("salt['grains.items']()", ["Salt"])]
    assert rows("d") == rows("ansible.builtin.default") == rows("default") != []


def test_the_help_of_the_vault_filter_points_to_the_source_too(inlay):
    page = inlay("functions", "-jinja", "vault").out
    assert page.startswith("data | vault(secret")
    assert "inlay functions vault" in page
