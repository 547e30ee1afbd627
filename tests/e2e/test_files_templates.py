"""Managed files from what people already have: Jinja, YAML, roles, pillars, and encrypted sources."""

import base64

import pytest

from support.bundles import ssh_key
from support.keys import FORMATS
from support.managed import file_block, mode_of, tree

OLD, NEW = "0ld-hunter2", "n3w-hunter3"

USES = {
    "plain": "{{ password }}",
    "set": "{% set line %}is {{ password }}{% endset %}{{ line | upper | lower }}",
    "macro": "{% macro line(x) %}is {{ x }}{% endmacro %}{{ line(password) | indent(2) }}",
    "filter": "{% filter trim %} {{ password }} {% endfilter %}",
    "yaml": "{{ {'db': {'password': password} } | to_nice_yaml }}",
    "json": "{{ [password] | to_json }}",
    "key": "{% for name in {password: 1} %}{{ name }}{% endfor %}",
    "letters": "{% for letter in password %}{{ letter }}{% endfor %}",
    "format": "{{ 'is %s' | format(password) }} {{ 'is {}'.format(password) }}",
    "base64": "{{ password | b64encode }}",
    "indirect": "{{ url }}",
    "include": "{% include 'plain.j2' %}",
    "lookup": "{{ lookup('template', 'plain.j2') }}",
}


def assert_hidden(site, *results):
    texts = [result.out + result.err for result in results] + [(site.state / "state.json").read_text()]
    for password in (OLD, NEW):
        for form in (password, base64.b64encode(password.encode()).decode()):
            assert not [text for text in texts if form in text]


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_secret_of_a_role_shows_nowhere_however_a_template_uses_it(inlay, site, secret, format_name):
    inlay.write("roles/app/defaults/main.yml", "port: 80\nurl: 'db://app:{{ password }}@db'\n")
    for name, use in USES.items():
        inlay.write(f"roles/app/templates/{name}.j2", f"port={{{{ port }}}}\n{use}\n")
    site.configure(
        'data { role = "roles/app" }',
        'data { paths = ["secrets.yml"] }',
        file_block("/etc/app", source="roles/app/templates"),
    )
    secret.make("secrets.yml", f"password: {OLD}\n", format_name)
    shown = [site.plan(), site.apply("-diff", "-json")]
    assert (site / "etc/app/indirect").read_text() == f"port=80\ndb://app:{OLD}@db\n"
    assert {mode_of(site / "etc/app" / name) for name in USES} == {0o600}
    assert_hidden(site, *shown)

    secret.make("secrets.yml", f"password: {NEW}\n", format_name)
    assert site.plan().out.count("only a secret changed") == len(USES)
    shown = [site.plan("-var", "port=81"), site.plan("-json"), site.apply("-diff", "-var", "port=81")]
    assert "-port=80\n+port=81\n" in shown[0].out
    assert_hidden(site, *shown)


def test_a_broken_encrypted_template_is_not_quoted_and_changes_nothing(inlay, site, secret):
    site.configure(file_block("/a", source="a.j2"))
    secret.make("a.j2", f"{OLD} {{{{ 1 + 1 }}}}\n", "ansible-vault")
    shown = [site.apply("-diff")]
    for broken in (f"{NEW} {{{{ missing }}}}\n", f"{{{{ {NEW} }}}}\n", f"{{% {NEW} %}}\n", f"{{{{ '{NEW}' + 1 }}}}\n"):
        secret.make("a.j2", broken, "ansible-vault")
        shown.append(site.apply(status=1))
    assert tree(site.root) == {"a": f"{OLD} 2\n".encode()}
    assert_hidden(site, *shown)
    assert not [result for result in shown if "hunter3" in result.err or "n3w" in result.err]


def test_each_bundle_holds_its_own_hosts_pillar(inlay, site, secret, gpg):
    def pillar(password):
        armored = gpg.encrypt(password, "--armor").decode()
        return "#!yaml|gpg\ndb:\n  password: |\n" + "".join(f"    {line}\n" for line in armored.splitlines())

    inlay.write("pillar/top.sls", "base:\n  'web*': [web]\n  'db*': [db]\n")
    inlay.write("pillar/web.sls", pillar(OLD))
    inlay.write("pillar/db.sls", pillar(NEW))
    inlay.write("db.conf.jinja", "{{ grains['id'] }} {{ salt['pillar.get']('db:password') }}\n")
    inlay.write("signers", f"deploy {ssh_key(inlay.folder / 'deploy')}\n")
    hosts = [f'host "{name}" {{ recipient = "{ssh_key(inlay.folder / name)}" }}' for name in ("web1", "db1")]
    site.configure(*hosts, file_block("/db.conf", source="db.conf.jinja"))
    made = inlay("bundle", "make", "-all", "-pillar", "pillar", "-signing-key", "deploy", "-out", "out")
    for name, password in (("web1", OLD), ("db1", NEW)):
        flags = ["-identity", name, "-signers", "signers", "-root", f"root/{name}", "-state", site.state]
        applied = inlay("bundle", "apply", f"out/{name}.bundle", "-diff", *flags)
        assert tree(site / name) == {"db.conf": f"{name} {password}\n".encode()}
        assert f"+{name} (sensitive)\n" in applied.out
        assert_hidden(site, made, applied)
        (site.state / "state.json").unlink()


@pytest.mark.parametrize("attribute", ["mode", "folder_mode"])
@pytest.mark.parametrize("written", ["0644", "0640", "0400", "0755", "01777"])
def test_a_mode_that_yaml_turned_into_a_number_is_refused(inlay, site, attribute, written):
    inlay.write("data.yml", f"mode: {written}\n")
    site.configure(file_block("/etc/a", f"{attribute} = data.mode", content=""))
    assert "put it in quotes" in site.apply("-data", "data.yml", status=1).err


@pytest.mark.parametrize(
    ("written", "expected"), [("data.quoted", 0o440), ("data.bare", 0o644), ("0440", 0o440), ("local.mode", 0o400)]
)
def test_a_mode_that_has_one_reading_is_taken(inlay, site, written, expected):
    inlay.write("data.yml", "quoted: '440'\nbare: 644\n")
    site.configure("locals { mode = 0400 }", file_block("/a", f"mode = {written}", content=""))
    site.apply("-data", "data.yml")
    assert mode_of(site / "a") == expected


def test_a_diff_does_not_claim_that_a_decrypted_file_lacks_its_last_line_end(site, secret):
    secret.make("key.age", f"{OLD}\n", "age")
    site.configure(file_block("/key", source="key.age"))
    assert "+(sensitive)\n\n" in site.plan().out


def test_no_value_worked_out_for_one_host_reaches_another_hosts_bundle(inlay, site, secret):
    names = {"web1": OLD, "web2": NEW}
    inlay.write("role/defaults/main.yml", "login: '{{ inventory_hostname }}:{{ password }}'\n")
    inlay.write("macros.j2", "{% set shared = login %}")
    inlay.write("a.j2", "{% import 'macros.j2' as m with context %}{{ login }} {{ m.shared }} {{ passed }}")
    inlay.write("signers", f"deploy {ssh_key(inlay.folder / 'deploy')}\n")
    blocks = ['data { role = "role" }', file_block("/a", "vars = { passed = data.login }", source="a.j2")]
    for name, password in names.items():
        inlay.write(f"{name}.yml", secret.inline("password", password))
        blocks.append(f'host "{name}" {{ recipient = "{ssh_key(inlay.folder / name)}" }}')
        blocks.append(f'data {{\n paths = ["{name}.yml"]\n hosts = "{name}"\n}}')
    site.configure(*blocks)
    inlay("bundle", "make", "-all", "-signing-key", "deploy", "-out", "out")
    for name, password in names.items():
        inlay("bundle", "apply", f"out/{name}.bundle", "-identity", name, "-signers", "signers", "-root", site / name)
        assert (site / name / "a").read_text().split() == [f"{name}:{password}"] * 3


@pytest.fixture(scope="module")
def authority(vault):
    vault.mount("jinja-pki", "pki")
    vault.post("jinja-pki/root/generate/internal", {"common_name": "root", "key_type": "ec", "ttl": "48h"})
    vault.post("jinja-pki/roles/web", {"allow_any_name": True, "key_type": "ec", "ttl": "2h"})
    return "vault_issue('jinja-pki/issue/web', {'common_name': 'web'})"


@pytest.mark.parametrize(
    "use",
    [
        "{{ CALL.private_key }}",
        "{% set tls = CALL %}{{ tls['private_key'] | trim | indent(2) }}",
        "{% if CALL.private_key is defined %}{{ CALL.private_key }}{% endif %}",
        "{% for name, part in CALL.items() %}{{ part }}{% endfor %}",
        "{{ key }}",
    ],
)
def test_a_jinja_template_issues_at_apply_only_and_keeps_what_it_got(inlay, site, vault, authority, use):
    inlay.env |= vault.env
    inlay.write("data.yml", f'key: "{{{{ {authority}.private_key }}}}"\n')
    inlay.write("key.j2", "# first\n" + use.replace("CALL", authority))
    site.configure('data { paths = ["data.yml"] }', file_block("/key", source="key.j2"))
    assert "known after apply" in site.plan().out
    assert "PRIVATE KEY" not in site.apply("-allow-expiring", "-diff").out
    assert "PRIVATE KEY" in (site / "key").read_text()
    assert "No changes" in site.apply().out
    inlay.write("key.j2", "# second\n" + use.replace("CALL", authority))
    site.apply("-allow-expiring")
    assert (site / "key").read_text().startswith("# second\n")


@pytest.mark.parametrize("read", ["{% include 'part.j2' %}", "{{ vault('secret/behind-an-issue', 'part') }}"])
def test_what_is_read_only_behind_an_issued_value_does_not_go_stale(inlay, site, vault, authority, read):
    inlay.env |= vault.env
    inlay.write("chain.j2", f"{{% for link in {authority}.ca_chain %}}{read}{{% endfor %}}")
    site.configure(file_block("/chain", source="chain.j2"))
    for part in ("first", "second"):
        inlay.write("part.j2", part)
        vault.post("secret/data/behind-an-issue", {"data": {"part": part}})
        site.apply("-allow-expiring")
        assert (site / "chain").read_text() == part


def test_a_secret_among_vars_hides_only_itself(inlay, site):
    inlay.write("a.j2", "{{ port }} {{ db.user }} {{ db.key }}\n")
    site.configure(file_block("/a", 'vars = { port = 80, db = { user = "app", key = sensitive("x") } }', source="a.j2"))
    assert "+80 app (sensitive)\n" in site.plan().out
