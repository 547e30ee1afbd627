"""`-secrets cluster`, `{ watch = true }` and leases, on Nomad and Vault joined by workload identity."""

import base64
import re
import ssl

import pytest

from support.jobs import EXPOSED, NO_SECOND_TRY
from support.nomad import WORKLOAD_IDENTITY, nomad_agent, trusted_by
from support.programs import free_ports, wait_until

WORKLOAD_POLICY = """
path "secret/data/*"    { capabilities = ["read"] }
path "kv/*"             { capabilities = ["read"] }
path "database/creds/*" { capabilities = ["read"] }
path "pki/issue/*"      { capabilities = ["update"] }
"""
AWKWARD = "a#b \"c\" 'd' ${x} {{ y }}\\\nline=2 é"
CREDENTIALS = 'locals {{ db = vault_issue("database/creds/{role}") }}'
DB_ENV = 'env {\nDB_USER = local.db.username\nDB_URL = "postgres://${local.db.username}:${local.db.password}@db"\n}'


@pytest.fixture(scope="module")
def nomad(vault, consul):
    config = WORKLOAD_IDENTITY.format(address=vault.address)
    with nomad_agent(config, consul=consul.host_port) as agent, trusted_by(vault, agent, WORKLOAD_POLICY):
        yield agent


@pytest.fixture
def in_cluster(job):
    """Runs the job with no Vault token and no route to Vault."""
    no_route = {"VAULT_ADDR": f"http://127.0.0.1:{free_ports(1)[0]}"}
    return lambda *flags, **options: job.run("-secrets", "cluster", *flags, env=no_route, **options)


def test_the_cluster_reads_both_kv_versions_and_the_task_gets_no_token(job, vault, in_cluster):
    vault.put("secret/both", {"password": "first"})
    vault.put("secret/both", {"password": AWKWARD, "api-key.x": "k", "port": 5432, "on": True})
    vault.put("kv/both", {"password": AWKWARD, "data": {"password": "no"}, "metadata": {"version": 1}})
    job.write(
        """env {
          V2      = "<${local.v2.password}>${NOMAD_TASK_NAME}"
          V1      = vault("kv/both", "password")
          OLD     = vault("secret/data/both", "password", { version = 1 })
          SCALARS = "${local.v2["api-key.x"]} ${local.v2.port} ${local.v2.on}"
          LOCAL   = sensitive("from the submitter")
        }
        template {
          destination = "secrets/file"
          data        = "${local.v2.password}|{{ env \\"V1\\" }}"
        }""",
        args='"--key=${local.v2["api-key.x"]}"',
        top='locals { v2 = vault("secret/both") }',
    )
    result = in_cluster(*EXPOSED)

    start = job.start(1)
    assert [start.env[name] for name in ["V2", "V1", "OLD"]] == [f"<{AWKWARD}>server", AWKWARD, "first"]
    assert (start.env["SCALARS"], start.env["LOCAL"], start.args) == ("k 5432 true", "from the submitter", ["--key=k"])
    assert start.files["file"].decode() == f"{AWKWARD}|{AWKWARD}"
    assert "VAULT_TOKEN" not in start.env
    assert "vault_token" not in start.files
    assert job.stored() == [base64.b64encode(b"from the submitter").decode()]
    assert re.search(r'vault\("kv/both"\) +the Nomad client +while the task runs +restarts the task +never', result.out)
    job.plan("-secrets", "cluster", *EXPOSED, status=0)


@pytest.mark.parametrize("field", ["absent", "nothing", "nested"])
@pytest.mark.parametrize("mount", ["secret", "kv"])
def test_a_field_that_is_no_string_fails_the_task(job, vault, in_cluster, mount, field):
    vault.put(f"{mount}/odd", {"nothing": None, "nested": {"a": "b"}})
    template = f'template {{\ndestination = "secrets/a"\ndata = vault("{mount}/odd", "{field}")\n}}'
    job.write(template, group=NO_SECOND_TRY)
    assert f"{mount}/odd has no string, number or bool named {field}" in in_cluster(status=1).out
    assert job.started() == []


@pytest.mark.parametrize(
    ("command", "task"),
    [
        ("${local.password}", ""),
        ("${A}", "env { A = local.password }"),
        ("/bin/true", 'template {\ndestination = "secrets/a"\ndata = "{{ parseInt \\"${local.password}\\" }}"\n}'),
    ],
    ids=["config", "env-in-config", "template"],
)
def test_events_that_may_quote_what_the_cluster_read_are_withheld(job, vault, in_cluster, command, task):
    vault.put("secret/quoted", {"password": "hunter2"})
    job.write(task, group=NO_SECOND_TRY, top='locals { password = vault("secret/quoted", "password") }')
    job.file.write_text(job.file.read_text().replace("/bin/sh", command))
    result = in_cluster(*EXPOSED, status=1)
    assert "hunter2" in repr(job.get("/allocations"))
    assert "withheld" in result.out
    assert "hunter2" not in result.out + result.err


def test_a_run_says_what_a_task_waits_for(job, in_cluster):
    group = (
        f'update {{\nmin_healthy_time = "1s"\nhealthy_deadline = "12s"\nprogress_deadline = "0s"\n}}\n{NO_SECOND_TRY}'
    )
    job.write('env { A = vault("secret/not-there", "a") }', group=group)
    assert "may not read. Missing: vault.read(secret/not-there)" in in_cluster(status=1).out


def test_the_users_vault_block_and_templates_work_beside_ours(job, vault, in_cluster):
    vault.put("secret/beside", {"a": "ours", "b": "theirs"})
    own = '{{ with secret \\"secret/beside\\" }}B={{ .Data.data.b }}{{ end }}'
    job.write(
        f'env {{ A = vault("secret/beside", "a") }}\ntemplate {{\ndestination = "secrets/e"\nenv = true\ndata = "{own}"\n}}',
        job="vault {}",
    )
    in_cluster()
    env = job.start(1).env
    assert (env["A"], env["B"]) == ("ours", "theirs")
    assert env["VAULT_TOKEN"]


def test_a_poststop_task_is_refused_stored_secrets_and_reads_vault_even_after_a_purge(job, vault, in_cluster):
    def write(value):
        main = 'task "main" {\ndriver = "raw_exec"\nconfig {\ncommand = "/bin/sleep"\nargs = ["3600"]\n}\n}'
        job.write(f'lifecycle {{ hook = "poststop" }}\nenv {{\nA = {value}\nEXIT = 0\n}}', group=main)

    for value in ['sensitive("a")', 'nomad_var("nomad/jobs", "a")']:
        write(value)
        assert "poststop task cannot" in in_cluster(status=1).err
    vault.put("secret/poststop", {"a": AWKWARD})
    write('vault("secret/poststop", "a")')
    in_cluster("-detach")
    job.running_allocation()
    job.nomad.cli("job", "stop", "-purge", "-detach", job.name)
    assert job.start(1).env["A"] == AWKWARD


def test_a_changed_nomad_variable_restarts_the_task_without_a_new_version(job, in_cluster):
    path = f"nomad/jobs/{job.name}"
    job.nomad.put_variable(path, {"api-key": AWKWARD})
    job.write(f'env {{ KEY = nomad_var("{path}", "api-key") }}')
    in_cluster()
    assert job.start(1).env["KEY"] == AWKWARD
    job.nomad.put_variable(path, {"api-key": "second"})
    assert job.start(2).env["KEY"] == "second"
    assert job.get()["Version"] == 0


def test_only_a_watched_consul_key_follows_changes(job, consul):
    for key in ["watched", "fixed", "tree/leaf"]:
        consul.put(f"{job.name}/{key}", "1")
    watch = "{ watch = true }"
    data = f'${{consul_key("{job.name}/watched", {watch})}} ${{consul_key("{job.name}/fixed")}}'
    data += f' ${{consul_tree("{job.name}/tree", {watch}).leaf}}'
    settings = 'destination = "secrets/a"\nchange_mode = "signal"\nchange_signal = "SIGHUP"\nsplay = "0s"'
    job.write(f'template {{\n{settings}\ndata = "{data}"\n}}')
    assert "+ (watched) 1 (watched)" in job.plan(env=consul.env, status=1).out
    assert "signals the task" in job.run(env=consul.env).out
    assert job.start(1).files["a"] == b"1 1 1"

    for key in ["fixed", "watched"]:
        consul.put(f"{job.name}/{key}", "2")
    signalled = job.inlay.folder / "signalled"
    wait_until(signalled.exists, "the signal")
    assert (signalled / "a").read_text() == "2 1 1"
    assert len(job.started()) == 1


def test_a_watched_service_holds_the_task_back_until_it_has_an_instance(job, consul):
    top = f'locals {{ db = consul_service("{job.name}", {{ watch = true, tag = "main" }})[0] }}'
    job.write('env { DB = "${local.db.address}:${local.db.port}" }', top=top)
    consul.register(job.name, "node-a", "10.0.0.1", 1111)
    job.run("-detach")
    wait_until(lambda: "Missing:" in repr(job.get("/allocations")), "the task to wait")
    consul.register(job.name, "node-b", "10.0.0.2", 2222, tags=["main"])
    assert job.start(1).env["DB"] == "10.0.0.2:2222"


def test_a_watched_nomad_service_is_found(job):
    group = f'network {{\nport "p" {{}}\n}}\nservice {{\nprovider = "nomad"\nname = "{job.name}"\nport = "p"\n}}'
    job.write(f'env {{ PORT = nomad_service("{job.name}", {{ watch = true }})[0].port }}', group=group)
    job.run("-detach")
    assert job.start(1).env["PORT"] == job.start(1).env["NOMAD_PORT_p"]


def test_nomad_renews_a_lease_and_replaces_the_credential_at_its_end(job, vault, postgres, in_cluster):
    postgres.serve(vault, "renewed", ttl="4s", max_ttl="20s")
    file = 'template {\ndestination = "secrets/user"\nsplay = "0s"\ndata = local.db.username\n}'
    job.write(f"{DB_ENV}\n{file}", top=CREDENTIALS.format(role="renewed"))
    assert "renewed by Nomad" in in_cluster("-detach").out

    first = job.start(1)
    assert postgres.users("renewed") == [first.env["DB_USER"]] == [first.files["user"].decode()]
    assert first.env["DB_URL"].startswith(f"postgres://{first.env['DB_USER']}:")
    lease = (
        "database/creds/renewed/" + vault.request("LIST", "sys/leases/lookup/database/creds/renewed")["data"]["keys"][0]
    )
    wait_until(lambda: vault.post("sys/leases/lookup", {"lease_id": lease})["data"]["last_renewal"], "a renewal")
    wait_until(lambda: job.start(len(job.started())).env["DB_USER"] != first.env["DB_USER"], "a new credential")


def test_a_certificate_and_its_key_come_from_one_issue(job, vault, in_cluster):
    if "pki/" not in vault.get("sys/mounts"):
        vault.mount("pki", "pki")
        vault.post("pki/root/generate/internal", {"common_name": "ca", "key_type": "ec", "ttl": "24h"})
    vault.post("pki/roles/job", {"allow_any_name": True, "key_type": "ec", "ttl": "1h"})
    files = {"cert": "certificate", "key": "private_key", "ca": "ca_chain[0]"}
    job.write(
        "".join(f'template {{\ndestination = "secrets/{n}"\ndata = local.tls.{f}\n}}\n' for n, f in files.items()),
        top='locals { tls = vault_issue("pki/issue/job", { common_name = "web.test", alt_names = ["a.test", "b.test"] }) }',
    )
    in_cluster()
    paths = {name: job.inlay.write(name, job.start(1).files[name]) for name in files}
    context = ssl.create_default_context(cafile=paths["ca"])
    context.load_cert_chain(paths["cert"], paths["key"])
    assert b"b.test" in ssl.PEM_cert_to_DER_cert(paths["cert"].read_text())


def test_a_lease_that_nothing_renews_is_refused_and_leaves_no_user(job, vault, postgres):
    postgres.serve(vault, "refused")
    job.write(DB_ENV, top=CREDENTIALS.format(role="refused"))
    assert "needs -allow-expiring" in job.plan(env=vault.env, status=1).out
    result = job.run(env=vault.env, status=1)
    assert "nothing will renew it" in result.err
    assert "-secrets cluster" in result.err
    assert postgres.users("refused") == []
    assert not job.exists()


def test_allow_expiring_deploys_one_credential_and_prints_its_end(job, vault, postgres):
    postgres.serve(vault, "allowed")
    job.write(DB_ENV, top=CREDENTIALS.format(role="allowed"))
    job.plan("-allow-expiring", env=vault.env, status=1)
    job.run("-output", env=vault.env)
    assert postgres.users("allowed") == []
    result = job.run("-allow-expiring", env=vault.env)
    assert re.search(r"database/creds/allowed.* you .* \d{4}-\S+ \(in (59m|1h)", result.out)
    assert postgres.users("allowed") == [job.start(1).env["DB_USER"]]


@pytest.mark.parametrize("fault", ["meta { a = local.db.username }", "no_such_field = 1", "template {}"])
def test_a_run_that_fails_after_issuing_revokes_what_it_took(job, vault, postgres, fault):
    postgres.serve(vault, "failing")
    job.write(f"{DB_ENV}\n{fault}", top=CREDENTIALS.format(role="failing"))
    assert "expires at" in job.run("-allow-expiring", env=vault.env, status=1).err
    assert postgres.users("failing") == []
    assert job.stored() == []
