"""A Nomad agent whose tasks log in to Vault and read Consul, and jobs with templates of their own."""

import pytest

from support.consul import consul_agent
from support.nomad import WORKLOAD_IDENTITY, nomad_agent, trusted_by


def own_template(data, destination="secrets/out", settings=""):
    return f'template {{\ndestination = "{destination}"\n{settings}\ndata = <<-T\n{data}\nT\n}}\n'


def one_job(task, name="web", job="", top=""):
    """The task's own lines start on line 6, unless `job` or `top` have several."""
    return f"""{top}
job "{name}" {{
  {job}
  group "app" {{
    task "server" {{
      {task}
      driver = "raw_exec"
      config {{ command = "/bin/true" }}
    }}
  }}
}}
"""


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.fixture(scope="module")
def cluster(vault):
    """Gives Nomad and Consul. Tasks that name no role get no policy of use from Vault."""
    config = WORKLOAD_IDENTITY.format(address=vault.address).replace(
        "enabled", 'jwt_auth_backend_path = "jwt-tasks"\nenabled'
    )
    with (
        consul_agent() as consul,
        nomad_agent(config, consul=consul.host_port) as nomad,
        trusted_by(vault, nomad, 'path "nothing" { capabilities = ["read"] }', mount="jwt-tasks"),
    ):
        yield nomad, consul


def role_with(vault, name, rules):
    claims = {"user_claim": "/nomad_job_id", "user_claim_json_pointer": True, "claim_mappings": {"nomad_job_id": "job"}}
    role = {"role_type": "jwt", "bound_audiences": "vault.io", "token_period": "30m"}
    vault.post(f"auth/jwt-tasks/role/{name}", role | claims | {"token_policies": [vault.policy(rules)]})
