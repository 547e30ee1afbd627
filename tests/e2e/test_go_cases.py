"""Go templates give what Vault Agent gives, and refuse what it would wait for or render wrongly."""

import pytest

from support.cli import cases
from support.go_world import rendered_by_agent, world  # noqa: F401
from support.programs import ROOT

CASES = cases("go-templates")
# One template on each line. Vault Agent is their judge.
JUDGED = [line for line in (ROOT / "tests/cases/go-templates-judged.txt").read_text().splitlines() if line]


@pytest.fixture
def render(inlay, world):  # noqa: F811
    world.enter(inlay)

    def call(template, status=0):
        path = inlay.write("case.txt", template.encode())
        return inlay("render", path, "-pipe", "consul-template", "-allow-expiring", status=status)

    return call


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_recorded_answer_or_is_refused(render, case):
    if "output" in case and not case.get("no_value") and not case.get("unsafe"):
        assert render(case["template"]).out == case["output"]
    else:
        result = render(case["template"], status=1)
        assert (result.summary, result.out) == (case["summary"], "")


def test_more_templates_give_what_vault_agent_gives_now(render, inlay):
    theirs = rendered_by_agent(inlay.folder, inlay.env, JUDGED)
    ours = [render(template, status=None) for template in JUDGED]
    differing = {
        text: (got.out or got.err, want)
        for text, got, want in zip(JUDGED, ours, theirs, strict=True)
        if got.out != want
    }
    assert differing == {}


def test_each_example_of_the_reference_is_true_of_inlay_and_of_vault_agent(render, inlay):
    rows = [row for row in inlay("functions", "-go", "-json").json["functions"] if row["example_result"] is not None]
    examples = {f"{{{{ {row['example']} }}}}": row["example_result"] for row in rows}
    assert len(examples) > 150
    assert dict(zip(examples, rendered_by_agent(inlay.folder, inlay.env, list(examples)), strict=True)) == examples
    assert {example: render(example).out for example in examples} == examples
