"""nomad_var and nomad_service against a real agent."""

import pytest

from support.programs import wait_until
from support.reading import failure, value

SERVICES = """
job "services" {
  group "g" {
    network {
      port "open" {}
      port "closed" {}
    }
    service {
      name     = "cache"
      provider = "nomad"
      port     = "open"
      tags     = ["primary"]
    }
    service {
      name     = "broken"
      provider = "nomad"
      port     = "closed"
      check {
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }
    task "t" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["600"]
      }
    }
  }
}
"""


@pytest.fixture(autouse=True)
def variable(inlay, nomad):
    inlay.env |= nomad.env
    nomad.put_variable("apps/web", {"api-key": "hunter2", "user": "app"})


def test_an_item_or_all_items_are_read_and_hidden(inlay):
    assert value(inlay, 'nomad_var("apps/web", "api-key")') == "hunter2"
    assert inlay("eval", "-json", 'nomad_var("apps/web")').json == {"api-key": "(sensitive)", "user": "(sensitive)"}


def test_the_namespace_comes_from_the_call_or_the_environment(inlay, nomad):
    nomad.request("POST", "namespace/team", {"Name": "team"})
    nomad.put_variable("apps/web", {"user": "team"}, namespace="team")
    assert value(inlay, 'nomad_var("apps/web", "user", { namespace = "team" })') == "team"
    assert value(inlay, 'nomad_var("apps/web", "user")', env={"NOMAD_NAMESPACE": "team"}) == "team"


def test_absent_and_forbidden_are_told_apart(inlay):
    assert "no such variable" in failure(inlay, 'nomad_var("apps/absent")')
    assert value(inlay, 'try(nomad_var("apps/absent"), nomad_var("apps/web", "absent"), 1)') == 1
    for call in ('nomad_var("apps/web")', 'nomad_service("cache")'):
        assert "set NOMAD_TOKEN" in failure(inlay, f"try({call}, 1)", env={"NOMAD_TOKEN": ""})
    assert "no dot" in failure(inlay, 'nomad_var("apps/web.prod")')


def test_a_service_gives_the_instances_whose_checks_pass(inlay, nomad):
    nomad.cli("job", "run", "-detach", "-", stdin=SERVICES)
    (cache,) = wait_until(lambda: nomad.get("service/broken") and nomad.get("service/cache"), "the services")
    wait_until(lambda: nomad.get(f"client/allocation/{cache['AllocID']}/checks"), "the check")

    (instance,) = inlay("eval", "-json", 'nomad_service("cache", { tag = "primary", min = 1 })').json

    assert (instance["address"], instance["port"], instance["tags"]) == (cache["Address"], cache["Port"], ["primary"])
    none = '[nomad_service("cache", { tag = "other" }), nomad_service("broken"), nomad_service("unknown")]'
    assert value(inlay, none) == [[], [], []]
    assert "too few" in failure(inlay, 'nomad_service("broken", { min = 1 })')


VARIABLE_POLICIES = {
    "exact": 'namespace "default" { variables { path "apps/web" { capabilities = ["read"] } } }',
    "star": 'namespace "*" { variables { path "apps/*" { capabilities = ["read"] } } }',
    "list": 'namespace "default" { variables { path "*" { capabilities = ["list"] } } }',
    "coarse-read": 'namespace "default" { policy = "read" }',
    "coarse-write": 'namespace "default" { policy = "write" }',
    "elsewhere": 'namespace "other" { variables { path "*" { capabilities = ["read"] } } }',
    "closer-deny": """namespace "default" { variables {
        path "*" { capabilities = ["read"] }
        path "apps/w*" { capabilities = ["deny"] } } }""",
    "closer-read": """namespace "default" { variables {
        path "*" { capabilities = ["deny"] }
        path "*/web" { capabilities = ["read"] } } }""",
}


@pytest.mark.parametrize("name", VARIABLE_POLICIES)
def test_refs_check_agrees_with_nomad(inlay, nomad, name):
    inlay.env["NOMAD_TOKEN"] = nomad.token_with(name, VARIABLE_POLICIES[name])
    for call in ('nomad_var("apps/web", "user")', 'length(nomad_service("any"))'):
        inlay.write("a.tpl", f"${{{call}}}")
        allowed = inlay("eval", call, status=None).status == 0
        (reference,) = inlay("refs", "-check", "-json", "a.tpl", status=0 if allowed else 1).json["references"]
        assert reference["access"] == ("allowed" if allowed else "denied")
