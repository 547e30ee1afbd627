"""`inlay envconsul`. No package offers the tool, so the cases follow its manual and source."""

import pytest


@pytest.fixture(autouse=True)
def servers(inlay, vault, consul):
    inlay.env |= vault.env | consul.env


@pytest.fixture
def variables(inlay):
    """What the program gets beyond an empty environment."""

    def run(*flags, config="", env=None):
        inlay.write("env.hcl", config)
        printed = inlay(
            "envconsul", "-once", "-pristine", "-mask=false", "-config=env.hcl", *flags, "/usr/bin/env", env=env
        ).out
        return dict(line.split("=", 1) for line in printed.splitlines())

    return run


@pytest.fixture
def app(vault, consul, own):
    consul.put(f"{own}/db/host", "h")
    consul.put(f"{own}/port", "80")
    consul.put(f"{own}/folder/", "")
    vault.put(f"secret/{own}", {"user": "u", "pass-word": "p"})
    return own


def test_names_of_keys(variables, app):
    assert variables("-prefix", f"/{app}") == {"db/host": "h", "port": "80"}
    assert variables("-prefix", app, "-sanitize", "-upcase") == {"DB_HOST": "h", "PORT": "80"}
    assert variables("-no-prefix=false", "-prefix", f"{app}/db") == {f"{app}_db_host": "h"}
    assert variables("-prefix", f"{app}/none") == {}
    renaming = f'prefix {{ path = "{app}", format = "a$_{{{{ key | replaceKey `port` `at` }}}}" }}'
    assert variables(config=renaming) == {"a$_db/host": "h", "a$_at": "80"}


def test_names_of_secrets(variables, app):
    assert variables("-secret", f"secret/data/{app}") == {
        f"secret_data_{app}_user": "u",
        f"secret_data_{app}_pass-word": "p",
    }
    assert variables("-secret", f"secret/{app}", "-no-prefix", "-sanitize") == {"user": "u", "pass_word": "p"}
    chosen = """
secret {
  path = "secret/{{ env \\"APP\\" }}"
  key { name = "user", format = "db_{{ key }}" }
  key { name = "user" }
}"""
    assert variables(config=chosen, env={"APP": app}) == {f"secret_{app}_db_user": "u", f"secret_{app}_user": "u"}


def test_a_field_that_is_no_string_is_json_and_a_listed_one_must_exist(inlay, variables, vault, own):
    vault.put(f"kv/{own}", {"n": 1, "on": True, "list": ["a"], "none": None})
    assert variables("-secret", f"kv/{own}", "-no-prefix") == {"n": "1", "on": "true", "list": '["a"]'}
    inlay.write("env.hcl", f'secret {{ path = "kv/{own}", key {{ name = "typo" }} }}')
    inlay("envconsul", "-once", "-config=env.hcl", "true", status=14)


def test_a_service_gives_its_last_healthy_instance(inlay, variables, consul, own):
    for node, status in [("a", "passing"), ("b", "passing"), ("c", "critical")]:
        consul.register(own, f"{own}{node}", f"10.0.0.{ord(node)}", 5432, ["x", "y"], status)
    assert variables("-service-query", own, "-service-format-port", "{{ service }}_{{ key }}") == {
        f"{own}/id": f"{own}-{own}b",
        f"{own}/name": own,
        f"{own}/address": "10.0.0.98",
        f"{own}/tag": "x,y",
        f"{own}_port": "5432",
    }
    assert "no healthy instance" in inlay("envconsul", "-once", "-service-query", f"z.{own}", "true", status=14).summary


def test_secrets_beat_keys_and_the_env_block_chooses_among_all(variables, consul, app):
    consul.put(f"{app}/user", "from Consul")
    flags = ["-secret", f"secret/{app}", "-prefix", app, "-no-prefix"]
    assert variables(*flags)["user"] == "u"
    chosen = 'exec { env { allowlist = ["p*", "KEPT"], denylist = ["pass*"], custom = ["own=1"] } }'
    assert variables(*flags, "-pristine=false", config=chosen, env={"KEPT": "k"}) == {
        "port": "80",
        "own": "1",
        "KEPT": "k",
    }


def test_a_key_cannot_choose_what_the_program_runs(inlay, variables, consul, own):
    consul.put(f"{own}/path", "/elsewhere")
    assert (
        "chooses what the program runs"
        in inlay("envconsul", "-once", "-upcase", "-prefix", own, "true", status=14).summary
    )
    allowed = 'exec { env { allowlist = ["*", "PATH"] } }'
    assert variables("-upcase", "-prefix", own, config=allowed) == {"PATH": "/elsewhere"}


def test_the_words_after_the_flags_go_to_a_shell_that_gets_no_token_and_prints_no_secret(inlay, vault, consul, own):
    vault.put(f"secret/{own}", {"word": "hunter2"})
    consul.put(f"{own}/port", "8080")
    flags = ["-once", "-no-prefix", "-secret", f"secret/{own}", "-prefix", own]
    script = ["echo", "-n", "$word", "$port", "[$VAULT_TOKEN$CONSUL_TOKEN];", "exit", "3"]
    assert (
        inlay("envconsul", *flags, *script, status=3, env={"CONSUL_TOKEN": consul.token}).out == "(sensitive) 8080 []"
    )


def test_the_older_spellings(variables, consul, app):
    older = f'consul = "{consul.host_port}"\ntoken = "{consul.token}"\ntimeout = "5s"\nprefix {{ path = "{app}/db" }}'
    assert variables(config=older, env={"CONSUL_HTTP_ADDR": "127.0.0.1:1"}) == {"host": "h"}


def test_once_leaves_a_lease_valid(variables, postgres, role):
    user = variables("-secret", f"database/creds/{role}", "-no-prefix")["username"]
    assert postgres.users(role) == [user]


def test_a_change_restarts_the_program(daemon, consul, own):
    consul.put(f"{own}/n", "1")
    tool = daemon("envconsul", "-prefix", own, "echo $n >> seen; exec sleep 600")
    tool.writes("seen", "1\n")
    consul.put(f"{own}/n", "2")
    tool.writes("seen", "1\n2\n")


def test_a_converted_configuration_gives_the_same_variables(inlay, variables, app):
    config = f'pristine = true\nupcase = true\nprefix {{ path = "{app}" }}\nsecret {{ path = "secret/{app}" }}'
    expected = variables(config=config)
    inlay.write("inlay.hcl", inlay("config", "convert", "-from", "envconsul", "env.hcl").out)
    printed = inlay("exec", "-mask=false", "--", "/usr/bin/env").out
    assert dict(line.split("=", 1) for line in printed.splitlines()) == expected
    assert f"secret/{app}" in inlay("refs", "inlay.hcl").out
