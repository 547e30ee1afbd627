"""A name in consul-template's spelling, or an option that a source lacks, never becomes a fallback."""

import pytest

from support.reading import failure, value


@pytest.fixture(autouse=True)
def environment(inlay, vault, consul):
    inlay.env |= vault.env | consul.env


@pytest.mark.parametrize(
    ("call", "ours"),
    [
        ('vault("secret/a?version=1")', 'vault("secret/a", { version = 1 })'),
        ('vault("kv/a?version=1", "k")', 'vault("kv/a", { version = 1 })'),
        ('consul_key("a@dc2")', 'consul_key("a", { datacenter = "dc2" })'),
        ('consul_key("a?ns=team")', "no option for ns=team"),
        ('consul_tree("a/b@dc2")', 'consul_tree("a/b", { datacenter = "dc2" })'),
        ('consul_service("http.web")', 'consul_service("web", { tag = "http" })'),
        ('consul_service("web|passing")', 'write consul_service("web")'),
        ('consul_service("web.service.consul")', 'write consul_service("web")'),
        ('consul_service("v1.2.web@dc2~_agent|any")', 'consul_service("web", { datacenter = "dc2", tag = "v1.2" })'),
        ('nomad_var("a/b@prod", "k")', 'nomad_var("a/b", { namespace = "prod" })'),
        ('nomad_var("a/b@prod.eu", "k")', "no option for a region"),
    ],
)
def test_try_does_not_catch_it_and_the_error_shows_our_spelling(inlay, call, ours):
    assert ours in failure(inlay, f'try({call}, "fallback")')


def test_a_nomad_service_too(inlay, nomad):
    assert 'nomad_service("web", { tag = "http" })' in failure(inlay, 'nomad_service("http.web")', env=nomad.env)


def test_jinja_and_a_mock_too(inlay, render):
    template = "{{ consul_key('a@dc2') | default('fallback') }}"
    inlay.write("mock.yaml", "consul_key: {a: b}")
    for flags in ([], ["-mock", "mock.yaml"]):
        assert 'datacenter = "dc2"' in render(template, "{}", *flags, status=1).err


def test_what_has_the_exact_name_is_read(inlay, vault, consul):
    vault.put("secret/odd?version=1", {"k": "v"})
    consul.put("odd@dc2", "v")
    consul.register("odd.name", "n1", "10.0.0.1", 80, status="critical")
    calls = '[vault("secret/odd?version=1", "k"), consul_key("odd@dc2"), consul_service("odd.name")]'
    assert value(inlay, calls) == ["v", "v", []]
    assert value(inlay, 'try(consul_key("users/ada@example.com"), "absent")') == "absent"


def test_a_secret_name_is_not_respelt_in_the_open(inlay):
    assert "hunter2" not in failure(inlay, 'try(consul_key(sensitive(lower("HUNTER2@dc2"))), 1)')


@pytest.mark.parametrize(
    "call",
    [
        'vault("secret/a", { verison = 1 })',
        'vault("secret/a", { version = "last" })',
        'vault("secret/a", { connection = { adress = "x" } })',
        'consul_key("a", { tag = "x" })',
    ],
)
def test_try_does_not_hide_an_option_that_is_not_served(inlay, call):
    assert "error:" in failure(inlay, f'try({call}, "fallback")')
