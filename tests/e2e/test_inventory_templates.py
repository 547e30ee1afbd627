"""A role's template gives the bytes that it gives in a play."""

import pytest

from support.inventories import run_ansible, run_play, write_all

TOOLS = "collections/ansible_collections/acme/tools/roles"
REPOSITORY = {
    "ansible.cfg": """
[defaults]
inventory = inventory/hosts
roles_path = roles:shared
hash_behaviour = merge
ansible_managed = Managed: {file}
jinja2_extensions = jinja2.ext.do,jinja2.ext.loopcontrols
fact_caching = jsonfile
fact_caching_connection = facts
gathering = explicit
timeout = 7
private_key_file = /keys/deploy
""",
    "inventory/hosts": """
lone
[app]
w[1:2].example.com rack=1
10.0.0.5:2222
[db]
d1 ansible_host=10.0.0.9 ansible_ssh_timeout=8
[empty]
[zone:children]
app
db
[zone:vars]
tier=zone
""",
    "inventory/group_vars/zone.yml": "port: 1\nopts: {a: 1, deep: {x: 1}}\nurl: '{{ inventory_hostname }}:{{ port }}'",
    "group_vars/app.yml": "port: 2\nopts: {deep: {y: 2}}\nprimary: '{{ hostvars[groups.db[0]].url }}'",
    "host_vars/d1/main.yml": "port: 3",
    "keys/a.pub": "a",
    "shared/base/defaults/main.yml": "from_base: default\nname: base",
    "shared/base/vars/main.yml": "base_var: var",
    "shared/base/tasks/main.yml": "- template: src=b.j2 dest={{ playbook_dir }}/out/{{ inventory_hostname }}.b.j2",
    "shared/base/templates/b.j2": "{{ role_name }} {{ name }} {{ given }} {{ version }} {{ only_web }}\n",
    "roles/web/meta/main.yml": "dependencies: [{role: base, given: parameter, version: 2}, acme.tools.outer]",
    f"{TOOLS}/outer/meta/main.yml": "dependencies: [inner]",
    f"{TOOLS}/inner/defaults/main.yml": "inner: of the collection",
    f"{TOOLS}/inner/tasks/main.yml": "- template: src=c.j2 dest={{ playbook_dir }}/out/{{ inventory_hostname }}.c.j2",
    f"{TOOLS}/inner/templates/c.j2": "{{ inner }} {{ role_name }} {{ ansible_role_name }} {{ ansible_collection_name }}\n",
    "roles/inner/defaults/main.yml": "inner: of the playbook",
    "roles/web/defaults/main.yml": "name: web\nonly_web: 1\nport: 0",
    "roles/web/tasks/main.yml": "- template: src=t.j2 dest={{ playbook_dir }}/out/{{ inventory_hostname }}.t.j2",
    "roles/later/defaults/main.yml": "name: later\nfrom_later: 1",
    "roles/web/templates/t.j2": """\
{{ ansible_managed }} {{ template_path }} {{ role_name }} {{ role_path }} {{ playbook_dir }}
{{ name }} {{ from_base }} {{ base_var }} {{ from_later }} {{ port }} {{ opts | default('') }} {{ primary | default('') }}
{{ inventory_hostname_short }} {{ group_names }} {{ inventory_file }} {{ inventory_dir }} {{ ansible_host }}
{{ ansible_ssh_host | d('-') }} {{ ansible_ssh_port | d('-') }} {{ ansible_port | d('-') }} {{ template_mtime }}
{{ ansible_timeout }} {{ ansible_private_key_file }} {{ ansible_shell_executable }} {{ ansible_shell_type }}
{{ groups | dictsort }} {{ groups.nope | default('none') }} {{ hostvars | list }} {{ hostvars | length }}
{% for host in groups.zone %}
{{ hostvars[host].url }} {{ hostvars[host].ansible_host | default('-') }} {{ hostvars[host].group_names }}
{{ hostvars[host].only_web is defined }} {{ hostvars[host].ansible_port | default(22) }} {{ hostvars[host].opts }}
{% endfor %}
{{ groups.app | map('extract', hostvars, 'port') | list }} {{ hostvars.nope is defined }} {{ 'd1' in hostvars }}
{{ hostvars.values() | selectattr('rack', 'defined') | map(attribute='inventory_hostname') | join(',') }}
{{ hostvars.localhost.inventory_hostname }} {{ query('inventory_hostnames', 'zone:!db') }}
{{ query('fileglob', 'keys/*') }} {{ lookup('pipe', 'cat keys/a.pub') }}
{{ ansible_facts.system }} {{ hostvars.d1.ansible_system }} {{ hostvars.d1.ansible_facts.python.version.major }}
{% set seen = [] %}{% for n in range(5) %}{% if n == 2 %}{% break %}{% endif %}{% do seen.append(n) %}{% endfor %}{{ seen }}
""",
    "site.yml": """
- {hosts: 'lone:d1:10.0.0.5', tasks: [setup: {gather_subset: ['!all', '!min', platform, python]}]}
- {hosts: 'lone:d1:10.0.0.5', roles: [web, later]}
""",
    "out/.keep": "",
}


def test_templates_see_the_inventory_the_roles_and_the_facts_of_a_play(inlay):
    write_all(inlay, REPOSITORY)
    run_play(inlay, "site.yml")
    for host in ("lone", "d1", "10.0.0.5"):
        flags = ["-host", host, "-role", "web", "-role", "later", "-facts", "facts", "-allow-command"]
        for path in ("roles/web/templates/t.j2", "shared/base/templates/b.j2", f"{TOOLS}/inner/templates/c.j2"):
            assert inlay("render", path, *flags).out == (inlay.folder / f"out/{host}.{path[-4:]}").read_text()


@pytest.mark.parametrize(
    "fact",
    [
        "ansible_facts.os_family",
        "ansible_default_ipv4.address",
        "own",
        "lookup('vars', 'ansible_eth1', default='none')",
        "hostvars.d1.ansible_fqdn",
        "hostvars.d1.own",
    ],
)
def test_a_fact_that_nobody_gave_has_a_default_only_if_plays_gather_none(inlay, fact):
    inlay.write("group_vars/all.yml", "own: \"{{ ansible_distribution | default('none') }}\"")
    inlay.write("t.j2", f"{{{{ {fact} | default('none') }}}} {{{{ ansible_become_user | default('root') }}}}")
    command = ["render", "t.j2", "-i", "w1,d1", "-host", "w1"]
    assert "no facts are given" in inlay(*command, status=1).err
    assert inlay(*command, env={"ANSIBLE_GATHERING": "explicit"}).out == "none root"


def test_data_stands_in_for_facts_and_may_use_an_older_spelling(inlay):
    inlay.write("play.yml", "ansible_os_family: Debian\nansible_ssh_port: 2222")
    inlay.write("t.j2", "{{ ansible_os_family }} {{ ansible_port | default(22) }}")
    assert inlay("render", "t.j2", "-i", "w1,", "-host", "w1", "-data", "play.yml").out == "Debian 2222"


def test_another_hosts_secrets_are_opened_only_if_they_are_used(inlay):
    key = {"ANSIBLE_VAULT_PASSWORD_FILE": inlay.write("pw", "password\n")}
    sealed = run_ansible(inlay, "ansible-vault", "encrypt_string", "-n", "token", "hunter2", env=key)
    files = {"host_vars/d1.yml": f"port: 1\n{sealed}", "group_vars/db.yml": "whole: hunter3"}
    write_all(inlay, files | {"hosts": "w1\n[db]\nd1\n"})
    run_ansible(inlay, "ansible-vault", "encrypt", "group_vars/db.yml", env=key)

    def render(template, *flags, **options):
        inlay.write("t.j2", template)
        return inlay("render", "t.j2", "-i", "hosts", "-host", "w1", *flags, **options).out

    assert (
        render("{{ hostvars | list }} {{ hostvars.d1.port }} {{ hostvars.d1.group_names }}") == "['w1', 'd1'] 1 ['db']"
    )
    for name, secret in {"token": "hunter2", "whole": "hunter3"}.items():
        template = f"{{{{ hostvars.d1.{name} | default('') }}}}"
        render(template, status=1)
        assert render(template, env=key) == secret
        assert secret not in render(template, "-redact", env=key)


def test_sops_files_are_variables_and_the_lookup_reads_them(inlay, secret):
    secret.make("group_vars/web.sops.yml", "token: hunter2\n", "sops")
    secret.make("files/db.sops.yml", "db:\n    password: hunter3\n", "sops")
    inlay.write("hosts", "[web]\nw1\n")
    call = "lookup('community.sops.sops', 'db.sops.yml'"
    parts = ["token", f"({call}) | from_yaml).db.password", f"""{call}, extract='["db"]["password"]')"""]
    inlay.write("t.j2", " ".join(f"{{{{ {part} }}}}" for part in parts))
    assert inlay("render", "t.j2", "-i", "hosts", "-host", "w1").out == "hunter2 hunter3 hunter3"
    assert "hunter" not in inlay("render", "t.j2", "-i", "hosts", "-host", "w1", "-redact").out


@pytest.mark.parametrize(
    "expression", ["groups['db'] | default([])", "hostvars is defined", "ansible_play_hosts | d([])"]
)
def test_what_only_ansible_knows_has_no_default(inlay, expression):
    inlay.write("t.j2", f"{{{{ {expression} }}}}")
    inlay("render", "t.j2", status=1)
    inlay.write("own.yml", "groups: {}\nhostvars: {}\nansible_play_hosts: []")
    inlay("render", "t.j2", "-data", "own.yml")


def test_a_list_or_a_text_in_a_namespace_may_grow_for_long(inlay):
    loop = "{% for i in range(20000) %}{% set ns.l = ns.l + [i] %}{% set ns.s = ns.s ~ i %}{% endfor %}"
    start = "{% set ns = namespace(l=[], s='') %}{% set ns.l = ns.l + [0] %}{% set early = ns.l %}"
    inlay.write("t.j2", start + loop + "{{ early }} {{ ns.l | length }} {{ ns.l[-1] }} {{ ns.s[-10:] }}")
    assert inlay("render", "t.j2").out == "[0] 20001 19999 1999819999"


def test_a_dict_in_a_namespace_may_grow_for_long(inlay):
    start = "{% set ns = namespace(d={}) %}{% set ns.d = ns.d | combine({'a': 0}) %}{% set early = ns.d %}"
    loop = "{% for i in range(20000) %}{% set ns.d = ns.d | combine({i: i, 'a': i}) %}{% endfor %}"
    end = "{% set ns.d = ns.d | combine([{'b': 1}]) %}{{ [early, ns.d | length, (ns.d | list)[:2], ns.d.a] | to_json }}"
    inlay.write("t.j2", start + loop + end)
    assert inlay("render", "t.j2").json == [{"a": 0}, 20002, ["a", 0], 19999]
    inlay.write("t.j2", "{% set ns = namespace(d={}) %}{% set ns.d = ns.d + {'a': 0} %}")
    inlay("render", "t.j2", status=1)


@pytest.mark.parametrize("added", ["{token: 1}", "{'a': token}", "{'hunter2': 1} if token else {}"])
def test_a_secret_that_joins_a_dict_in_a_namespace_stays_secret(inlay, secret, added):
    secret.make("a.sops.yml", "token: hunter2\n", "sops")
    inlay.write("t.j2", f"{{% set ns = namespace(d={{}}) %}}{{% set ns.d = ns.d | combine({added}) %}}{{{{ ns.d }}}}")
    assert "hunter2" in inlay("render", "t.j2", "-data", "a.sops.yml").out
    assert "hunter2" not in inlay("render", "t.j2", "-data", "a.sops.yml", "-redact").out
