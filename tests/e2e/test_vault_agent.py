"""`inlay vault-agent` does what the real Vault Agent does with the same configuration, but for the listed differences."""

import json
import signal
import stat

import pytest

from support.programs import INLAY, program

pytestmark = pytest.mark.usefixtures("approles")

LOGIN = """
vault { address = "ADDRESS" }
template_config { static_secret_render_interval = "1s" }
auto_auth {
  method "approle" {
    mount_path = "auth/agents"
    config = {
      role_id_file_path   = "role-id"
      secret_id_file_path = "secret-id"
    }
  }
  SINKS
}
"""
SINK = 'sink "file" { config = { path = "token", mode = 0640 } }'
TEMPLATES = """
template {
  source      = "db.ctmpl"
  destination = "out/etc/db.conf"
  perms       = "0640"
  backup      = true
  command     = "cat out/etc/db.conf >> out/db.log"
}
template {
  contents        = <<-EOT
    [[ range ls "OWN/pool" ]][[ .Key ]] = [[ .Value ]] ${not} %{hcl}
    [[ end ]]
    EOT
  left_delimiter  = "[["
  right_delimiter = "]]"
  destination     = "out/pool.conf"
  wait { min = "100ms" }
  exec {
    command = ["sh", "-c", "echo $VAULT_ADDR $(wc -l < out/pool.conf) >> out/pool.log"]
  }
}
template {
  contents    = "{{ with secret \\"kv/OWN\\" }}{{ .Data | toJSON }}{{ end }}"
  destination = "out/kept-mode"
}
"""


@pytest.fixture(scope="module")
def approles(vault):
    vault.post("sys/auth/agents", {"type": "approle"})
    rules = 'path "*" { capabilities = ["read", "list", "update"] }'
    vault.post("auth/agents/role/app", {"token_policies": [vault.policy(rules)], "token_ttl": "1h"})
    vault.post(
        "auth/agents/role/brief", {"token_policies": [vault.policy(rules)], "token_ttl": "3s", "token_max_ttl": "3s"}
    )
    yield
    vault.request("DELETE", "sys/auth/agents")


@pytest.fixture
def prepare(inlay, vault, own):
    """Fills a folder with a configuration and the files of its login."""

    def fill(name, text, sinks="", role="app"):
        whole = (LOGIN + text).replace("ADDRESS", vault.address).replace("SINKS", sinks).replace("OWN", own)
        inlay.write(f"{name}/role-id", vault.get(f"auth/agents/role/{role}/role-id")["data"]["role_id"])
        inlay.write(f"{name}/secret-id", vault.post(f"auth/agents/role/{role}/secret-id")["data"]["secret_id"] + "\n")
        return inlay.write(f"{name}/agent.hcl", whole).parent

    return fill


@pytest.fixture
def both(prepare, daemon, consul):
    """Starts the real agent and inlay, each in a folder that `add` may add to."""

    def start(text, sinks="", add=lambda folder: None):
        started = []
        for name, command in {"theirs": [program("vault"), "agent"], "ours": [INLAY, "vault-agent"]}.items():
            folder = prepare(name, text, sinks)
            add(folder)
            env = consul.env | {"NOMAD_ADDR": "http://127.0.0.1:1"}
            started.append(daemon(*command[1:], "-config=agent.hcl", program=command[0], folder=folder, env=env))
        return started

    return start


def test_files_modes_and_commands_are_those_of_vault_agent_through_a_series_of_changes(both, vault, consul, own):
    def add(folder):
        (folder / "db.ctmpl").write_text(
            f'{{{{ with secret "secret/{own}" }}}}{{{{ .Data.data.word }}}}{{{{ end }}}}\n'
        )
        (folder / "out").mkdir()
        (folder / "out/kept-mode").write_text("old")
        (folder / "out/kept-mode").chmod(0o660)

    vault.put(f"secret/{own}", {"word": "one"})
    vault.put(f"kv/{own}", {"a": "b"})
    consul.put(f"{own}/pool/a", "1")
    theirs, ours = agents = both(TEMPLATES, SINK, add)
    steps = [
        (lambda: None, "one\n", [2]),
        (lambda: vault.put(f"secret/{own}", {"word": "two"}), "one\ntwo\n", [2]),
        (lambda: consul.put(f"{own}/pool/b", "2"), "one\ntwo\n", [2, 3]),
        (lambda: vault.put(f"secret/{own}", {"word": "three"}), "one\ntwo\nthree\n", [2, 3]),
        (lambda: consul.request("DELETE", f"kv/{own}/pool?recurse"), "one\ntwo\nthree\n", [2, 3, 1]),
    ]
    for change, db_log, line_counts in steps:
        change()
        for agent in agents:
            agent.writes("out/db.log", db_log)
            agent.writes("out/pool.log", "".join(f"{vault.address} {count}\n" for count in line_counts))
            agent.writes("out/kept-mode", '{"a":"b"}')
        assert ours.files("out") == theirs.files("out")
    assert ours.read("out/etc/db.conf.bak") == "two\n"

    for agent in agents:
        assert agent.read("secret-id") is None
        assert stat.S_IMODE((agent.folder / "token").stat().st_mode) == 0o640
        assert (
            vault.request("GET", "auth/token/lookup-self", token=agent.read("token"))["data"]["path"]
            == "auth/agents/login"
        )
        agent.process.send_signal(signal.SIGINT)
        assert agent.process.wait(60) == 0
    assert "three" not in ours.log.read_text()


def test_a_program_gets_the_same_variables_is_restarted_and_gives_its_status(both, vault, own):
    text = """
env_template "WORD" { contents = "{{ with secret \\"secret/OWN\\" }} {{ .Data.data.word }} {{ end }}" }
exec {
  command             = ["sh", "-c", "trap 'echo stopped >> seen; exit' USR1; echo \\"[$WORD]\\" >> seen; until [ -e end ]; do sleep 0.1; done; exit 7"]
  restart_stop_signal = "SIGUSR1"
}
"""
    vault.put(f"secret/{own}", {"word": "first"})
    agents = both(text)
    for agent in agents:
        agent.writes("seen", "[ first ]\n")
    vault.put(f"secret/{own}", {"word": "second"})
    for agent in agents:
        agent.writes("seen", "[ first ]\nstopped\n[ second ]\n")
        (agent.folder / "end").touch()
        assert agent.process.wait(60) == 7


def test_exit_after_auth_leaves_the_token_and_the_lease_valid_and_says_when_they_end(
    prepare, inlay, vault, postgres, role
):
    text = f"""
exit_after_auth = true
template {{
  contents    = "{{{{ with secret \\"database/creds/{role}\\" }}}}{{{{ .Data.username }}}}{{{{ end }}}}"
  destination = "user"
}}
"""
    prepare(".", text, 'sink "file" { config = { path = "token" } }')
    result = inlay("vault-agent", "-config", "agent.hcl")
    assert "expires at" in result.err
    assert result.out == ""
    assert postgres.users(role) == [(inlay.folder / "user").read_text()]
    assert vault.request("GET", "auth/token/lookup-self", token=(inlay.folder / "token").read_text())
    assert [stat.S_IMODE((inlay.folder / name).stat().st_mode) for name in ("user", "token")] == [0o600, 0o600]


def test_a_sink_follows_each_login_though_the_secret_id_is_gone(prepare, daemon):
    agent = daemon("vault-agent", "-config", "agent.hcl", folder=prepare("a", "", SINK, role="brief"))
    first = agent.until(lambda: agent.read("token"), "a token")
    assert agent.read("secret-id") is None
    agent.until(lambda: agent.read("token") != first, "another token")


def test_the_json_of_the_kubernetes_injector(inlay, vault, own):
    vault.put(f"secret/{own}", {"word": "one"})
    inlay.write("given", vault.token)
    settings = {
        "auto_auth": {
            "method": {"type": "token_file", "config": {"token_file_path": "given"}},
            "sink": [{"type": "file", "config": {"path": "token"}}],
        },
        "exit_after_auth": False,
        "pid_file": "pid",
        "vault": {"address": "http://127.0.0.1:1"},
        "template": [
            {
                "destination": "app",
                "contents": f'{{{{ with secret "secret/{own}" }}}}{{{{ .Data.data.word }}}}{{{{ end }}}}',
                "left_delimiter": "{{",
                "right_delimiter": "}}",
                "error_on_missing_key": False,
            }
        ],
        "template_config": {"exit_on_retry_failure": True},
    }
    inlay.write("agent.json", json.dumps(settings))
    # For Vault Agent a variable beats the file.
    inlay("vault-agent", "-config", "agent.json", "-exit-after-auth", env={"VAULT_ADDR": vault.address})
    assert [(inlay.folder / name).read_text() for name in ("app", "token", "given")] == [
        "one",
        vault.token,
        vault.token,
    ]


@pytest.mark.parametrize(("made_for", "status"), [("app", 0), ("brief", 1)])
def test_a_wrapped_secret_id_must_come_from_its_path(prepare, inlay, vault, made_for, status):
    config = prepare(".", "exit_after_auth = true", SINK) / "agent.hcl"
    expected = '"secret-id"\nsecret_id_response_wrapping_path = "auth/agents/role/app/secret-id"'
    config.write_text(config.read_text().replace('"secret-id"', expected))
    wrapped = vault.request("POST", f"auth/agents/role/{made_for}/secret-id", {}, headers={"X-Vault-Wrap-TTL": "5m"})
    inlay.write("secret-id", wrapped["wrap_info"]["token"])
    result = inlay("vault-agent", "-config", "agent.hcl", status=status)
    assert ("made at another path" in result.err, (inlay.folder / "secret-id").exists()) == (status == 1, status == 1)


def test_a_later_file_replaces_whole_blocks_as_in_vault_agent(prepare, daemon):
    earlier = """
exit_after_auth = true
vault { ca_cert = "absent.pem" }
auto_auth {
  method "token_file" { config = { token_file_path = "absent" } }
  sink "file" { config = { path = "replaced" } }
}
"""
    for name, command in {"theirs": [program("vault"), "agent"], "ours": [INLAY, "vault-agent"]}.items():
        folder = prepare(name, "exit_after_auth = false", SINK)
        (folder / "earlier.hcl").write_text(earlier)
        agent = daemon(*command[1:], "-config=earlier.hcl", "-config=agent.hcl", program=command[0], folder=folder)
        assert (agent.process.wait(60), bool(agent.read("token")), agent.read("replaced")) == (0, True, None)
    agent.logs("vault (earlier.hcl:3:1, which a later file replaces)")


def test_it_gives_up_when_it_is_told_to(prepare, inlay):
    text = """
vault { retry { num_retries = 1 } }
template_config { exit_on_retry_failure = true }
template {
  contents    = "{{ secret \\"secret/OWN\\" }}"
  destination = "app"
}
"""
    prepare(".", text)
    inlay("vault-agent", "-config", "agent.hcl", status=1)
    assert not (inlay.folder / "app").exists()
