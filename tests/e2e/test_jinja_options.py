"""No option of a lookup or a filter is ignored, and no fallback hides an unknown name or a limit."""

import pytest

from support.fake_server import fake_server
from support.reading import block
from support.vault import vault_server

READ = "secret/data/options:pw"


@pytest.fixture(scope="module")
def other():
    with vault_server() as server:
        server.put("secret/options", {"pw": "other"})
        yield server


@pytest.fixture
def usual(inlay, vault):
    """The default Vault, behind a server that notes its requests."""
    vault.put("secret/options", {"pw": "usual"})
    with fake_server(upstream=vault.address) as server:
        inlay.env |= vault.env | {"VAULT_ADDR": server.address}
        yield server


def lookup(options=""):
    return f"{{{{ lookup('hashi_vault', '{READ}', {options}) }}}}"


@pytest.mark.parametrize(
    "call",
    [
        f"lookup('hashi_vault', '{READ}', url=url, token=token)",
        f"lookup('hashi_vault', 'secret={READ} url=' ~ url ~ ' token=' ~ token)",
        f"lookup('hashi_vault', '{READ}', url=url, token_path='.', token_file='token')",
        "lookup('vault_kv2_get', 'options', url=url, token=token).secret.pw",
        "lookup('vault_read', 'secret/data/options?version=1', url=url, token=token).data.data.pw",
    ],
)
def test_a_lookup_reads_the_vault_that_it_names_with_its_own_token(inlay, render, usual, other, call):
    inlay.write("token", other.token)
    assert render(f"{{{{ {call} }}}}", f"url: {other.address}\ntoken: {other.token}").out == "other"
    assert usual.requests == []


def test_two_vaults_in_one_template_stay_apart(render, usual, other):
    assert render(lookup() + lookup(f"url='{other.address}', token='{other.token}'")).out == "usualother"


def test_variables_the_environment_and_ansible_cfg_name_it_too(inlay, render, usual, other):
    variables = f"ansible_hashi_vault_url: {other.address}\nansible_hashi_vault_token: {other.token}"
    assert render(lookup(), variables).out == "other"
    token = {"ANSIBLE_HASHI_VAULT_TOKEN": other.token}
    assert render(lookup(), env=token | {"ANSIBLE_HASHI_VAULT_ADDR": other.address}).out == "other"
    inlay.write("ansible.cfg", f"[hashi_vault_collection]\nurl = {other.address}\n")
    assert render(lookup(), env=token).out == "other"
    assert usual.requests == []


def test_a_url_takes_the_token_of_the_cluster_that_has_it(inlay, render, usual, other):
    inlay.write("inlay.hcl", block("vault", name="other", address=other.address, token=other.token))
    assert render(lookup(f"url='{other.address}/'") + lookup(f"url='{usual.address}'")).out == "otherusual"


@pytest.mark.parametrize(
    ("options", "env"),
    [("url=url", {}), ("url=url", {"ANSIBLE_HASHI_VAULT_TOKEN": "hunter2"}), ("proxies=url", {})],
)
def test_no_other_token_goes_to_an_address_that_a_template_names(render, usual, other, options, env):
    with fake_server(upstream=other.address) as named:
        result = render(lookup(f"{options}, errors='ignore'"), f"url: {named.address}", env=env, status=1)
    assert named.requests == usual.requests == []
    assert "token" in result.err or "credentials" in result.err


def test_the_namespace_is_sent_and_the_login_stays_in_its_own(inlay, render, usual, vault):
    vault.post("sys/auth/options", {"type": "approle"})
    reader = vault.policy('path "secret/data/options" { capabilities = ["read"] }')
    vault.post("auth/options/role/r", {"role_id": "id", "token_policies": [reader]})
    secret_id = vault.post("auth/options/role/r/secret-id")["data"]["secret_id"]
    own = f"auth_method='approle', mount_point='options', role_id='id', secret_id='{secret_id}', namespace='team'"
    assert render(lookup(own)).out == "usual"
    assert {request.headers["X-Vault-Namespace"] for request in usual.requests} == {"team"}
    assert vault.token not in {request.headers["X-Vault-Token"] for request in usual.requests}
    assert usual.count("revoke-self") == 1

    usual.requests.clear()
    login = block('auth "approle"', mount="options", role_id="id", secret_id=secret_id)
    inlay.write("inlay.hcl", block("vault", login, namespace="ops"))
    assert render(lookup("namespace='ops/team'")).out == "usual"
    namespaces = {request.path: request.headers["X-Vault-Namespace"] for request in usual.requests}
    assert (namespaces["/v1/auth/options/login"], namespaces["/v1/secret/data/options"]) == ("ops", "ops/team")


def test_a_lookups_token_shows_nowhere(inlay, render, usual, other):
    inlay.env["OTHER"] = other.token
    template = f"{{{{ lookup('hashi_vault', 'secret/none:pw', url='{other.address}', token=lookup('env', 'OTHER')) }}}}"
    error = render(template, status=1).err
    assert "secret/data/none does not exist" in error
    listings = [inlay("refs", *flags, "t.j2").out for flags in ([], ["-json"], ["-mock-template"], ["-check"])]
    assert all("secret/none" in listing for listing in listings)
    assert other.token not in error + "".join(listings)
    assert "secret/" not in inlay("refs", "-policy", "vault", "t.j2").out


def test_an_empty_token_is_not_replaced_by_the_clusters(render, usual):
    assert "no Vault token" in render(lookup("token=lookup('env', 'UNSET')"), status=1).err


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        (f"lookup('hashi_vault', '{READ}', auth_method='ldap', username='u')", "auth_method is ldap"),
        (f"lookup('hashi_vault', '{READ}', role_id='r')", "role_id"),
        (f"lookup('hashi_vault', '{READ}', auth_method='approle')", "needs `role_id`"),
        (f"lookup('hashi_vault', '{READ} nmespace=a')", "nmespace"),
        (f"lookup('hashi_vault', '{READ}', return_format='values')", "return_format"),
        ("lookup('vault_kv1_get', 'a', version=1)", "version"),
        ("lookup('vault_read', 'a', engine_mount_point='kv')", "engine_mount_point"),
        ("lookup('env', 'A', defualt='x')", "defualt"),
        ("lookup('vars', 'a', fallback='x')", "fallback"),
        ("lookup('env', 'A', errors='ignored')", "errors"),
        ("lookup('template', 'vars.yml', lstrip_blocks=true)", "lstrip_blocks"),
        ("lookup('first_found', {'files': 'vars.yml', 'path': 'x'})", "path"),
        ("lookup('file', 'vars.yml', rstrip='never')", "rstrip"),
        ("lookup('subelements', [], 'a', {'skip': true})", "skip"),
        ("'a' | comment(decorations='; ')", "decorations"),
        ("{} | to_yaml(4)", "too many"),
        ("{} | to_yaml(allow_unicode=false)", "allow_unicode"),
        ("{} | to_yaml(default_style='x')", "default_style"),
        ("{} | to_nice_json(separators=[',', ':'])", "separators"),
        ("[1] | random(step=2)", "step"),
        ("[1] | select(value=1)", "test"),
        ("'a' | password_hash('md5', rounds=5000)", "rounds"),
        ("'a' | password_hash('sha512', ident='2a')", "ident"),
        ("'a' | password_hash('sha512', salt_size=40)", "salt_size"),
        ("'a' | password_hash('bcrypt', rounds=25)", "rounds is from"),
        ("range(10 ** 9) | list", "limit"),
        ("vualt('a')", 'did you mean "vault"'),
        ("'a'.uper()", "`uper`"),
        ("'a' | uper", "`uper`"),
        ("vault('a', verison=1)", "verison"),
    ],
)
def test_no_fallback_hides_an_unserved_option_an_unknown_name_or_a_limit(inlay, render, usual, expression, named):
    inlay.write("inner.j2", f"{{{{ {expression} }}}}")
    for template in (
        f"{{{{ ({expression}) | default('x') }}}}",
        "{{ indirect is defined }}",
        "{{ lookup('template', 'inner.j2', errors='ignore') }}",
    ):
        error = render(template, f"indirect: |-\n  {{{{ {expression} }}}}\n", status=1).err
        assert named in "".join(line for line in error.splitlines() if " | " not in line[:8])
    assert usual.requests == []


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("missing.get('a') | default('x')", "x"),
        ("none.get('a') | default('x')", "x"),
        ("lookup('file', 'vars.yml', rstrip='no')", "{}\n"),
        ("[1, 2] | to_nice_yaml(line_break=('DQo=' | b64decode)) | b64encode", "LSAxDQotIDINCg=="),
        ("{(1, 2): 1, 'a': 2} | to_json(skipkeys=true)", '{"a": 2}'),
    ],
)
def test_options_that_are_followed(render, expression, expected):
    assert render(f"{{{{ {expression} }}}}", "{}\n").out == expected


def test_allow_nan_is_followed(render):
    assert "allow_nan" in render("{{ 'nan' | float | to_json(allow_nan=false) }}", status=1).err


def test_salt_joins_nested_lists_when_asked(inlay):
    inlay.write("t.j2", "{{ salt['pillar.get']('a', {'b': [1]}, merge=true, merge_nested_lists=true) }}")
    inlay.write("vars.yml", "pillar: {a: {b: [2]}}")
    assert inlay("render", "t.j2", "-pipe", "salt-jinja", "-data", "vars.yml").out == "{'b': [1, 2]}"
