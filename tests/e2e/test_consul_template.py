"""`inlay consul-template` and `config convert`. No package offers the tool, so the cases follow its manual and source."""

import json
import os
import re
import signal
import stat
import subprocess

import pytest

from support.programs import INLAY


@pytest.fixture(autouse=True)
def servers(inlay, vault, consul):
    inlay.env |= vault.env | consul.env | {"NOMAD_ADDR": "http://127.0.0.1:1"}


def template(destination, contents, *lines):
    return "\n".join(
        ["template {", f'destination = "{destination}"', f"contents = {json.dumps(contents)}", *lines, "}\n"]
    )


def word_of(name):
    return f'{{{{ with secret "secret/{name}" }}}}{{{{ .Data.data.word }}}}{{{{ end }}}}'


@pytest.fixture
def once(inlay):
    def run(*blocks, flags=(), **options):
        inlay.write("ct.hcl", "".join(blocks))
        return inlay("consul-template", "-once", "-config", "ct.hcl", *flags, **options)

    return run


def text(inlay, name):
    return (inlay.folder / name).read_text()


def test_a_link_with_the_tools_name_takes_its_flags(inlay, consul, own):
    consul.put(f"{own}/a", "1")
    inlay.write("in.tpl", f'{{{{ key "{own}/a" }}}}')
    (inlay.folder / "consul-template").symlink_to(INLAY)
    flags = [f"-consul-addr={consul.host_port}", "--template", "in.tpl:etc/out:cp etc/out a:b", "-once"]
    env = inlay.environment({"CONSUL_HTTP_ADDR": "127.0.0.1:1"})
    done = subprocess.run(["./consul-template", *flags], cwd=inlay.folder, env=env, capture_output=True, check=True)
    assert (done.stdout, text(inlay, "a:b")) == (b"", "1")
    assert stat.S_IMODE((inlay.folder / "etc/out").stat().st_mode) == 0o644


def test_files_and_folders_merge_and_flags_win(inlay):
    inlay.write("conf/a.hcl", 'default_delimiters { left = "<" }\n' + template("one", "[[ 1 ]]"))
    inlay.write("conf/b/any-name", json.dumps({"default_delimiters": {"left": "[[", "right": ">"}}))
    inlay.write("last.json", json.dumps({"template": [{"destination": "two", "contents": "[[ 2 ]]", "perms": 416}]}))
    local = {"CT_LOCAL_CONFIG": template("three", "[[ 3 ]]")}
    inlay("consul-template", "-once", "-config=conf", "-config=last.json", "-default-right-delimiter=]]", env=local)
    assert [text(inlay, name) for name in ("one", "two", "three")] == ["1", "2", "3"]
    assert stat.S_IMODE((inlay.folder / "two").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "save",
    [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, str.upper],
    ids=["CRLF", "BOM", "capitals"],
)
def test_a_configuration_as_people_save_it(inlay, once, save):
    once(save('template = {\n  destination = "A"\n\n  contents = <<X\n1\n2\nX\n}\n'))
    assert (inlay.folder / "A").read_bytes() == b"1\n2\n"


def test_a_command_runs_once_for_all_its_files_and_only_after_a_change(inlay, once):
    blocks = [template(name, name, 'command = "echo ran >> log"') for name in ("a", "b")]
    once(*blocks)
    once(*blocks)
    assert text(inlay, "log") == "ran\n"


def test_a_command_that_fails_or_hangs_gives_the_tools_status(once):
    assert once(template("a", "1", 'command = "exit 3"'), status=14).summary == "an on_change command failed"
    assert (
        "did not end" in once(template("b", "1", 'exec { command = ["sleep", "60"], timeout = "50ms" }'), status=14).err
    )


def test_a_pristine_command_gets_only_what_is_named(inlay, once, consul):
    exec_block = 'exec { command = "/usr/bin/env > seen", env { pristine = true, custom = ["DB_PASSWORD=a=b"] } }'
    once(f'consul {{ address = "{consul.host_port}" }}\n', template("a", "1", exec_block))
    seen = dict(line.split("=", 1) for line in text(inlay, "seen").splitlines())
    assert (seen["DB_PASSWORD"], seen["CONSUL_HTTP_ADDR"]) == ("a=b", consul.host_port)
    assert {"VAULT_TOKEN", "HOME"}.isdisjoint(seen)
    once(
        template("b", "1", 'exec { command = "echo [$HOME] [$KEPT] > seen", env { denylist = ["HO*"] } }'),
        env={"KEPT": "k"},
    )
    assert text(inlay, "seen") == "[] [k]\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
def test_owners(inlay, once):
    once(template("a", "1", 'user = "nobody"', "gid = 123"))
    assert ((inlay.folder / "a").owner(), (inlay.folder / "a").stat().st_gid) == ("nobody", 123)


def test_dry_shows_what_would_change_hides_secrets_and_issues_nothing(inlay, vault, own, postgres, role):
    vault.put(f"secret/{own}", {"word": "hunter2"})
    inlay.write("same", "same")
    inlay.write("in.tpl", "no destination\n")
    issue = f'{{{{ (secret "database/creds/{role}").Data.password }}}}'
    inlay.write("ct.hcl", template("a", f"word = {word_of(own)}\n") + template("same", "same") + template("b", issue))
    flags = ["consul-template", "-dry", "-config", "ct.hcl", "-template", "in.tpl"]
    lines = inlay(*flags).out.replace(f"{inlay.folder}/", "").splitlines()
    assert lines[:3] + lines[4:] == ["> a", "word = (sensitive)", "> b", "> ", "no destination"]
    assert "word = hunter2" in inlay(*flags, "-reveal").out
    assert (postgres.users(role), (inlay.folder / "a").exists()) == ([], False)


def test_parse_only_contacts_nothing_and_a_broken_template_stops_the_start(inlay):
    inlay.env["CONSUL_HTTP_ADDR"] = "127.0.0.1:1"
    inlay.write("good.tpl", '{{ key "a" }}')
    inlay.write("bad.tpl", "\n{{ if }}")
    assert inlay("consul-template", "-parse-only", "-template", "good.tpl:out").err == ""
    for flags in (["-parse-only"], []):
        assert "bad.tpl:2" in inlay("consul-template", *flags, "-template", "bad.tpl:out", status=14).err


@pytest.mark.parametrize(("heading", "status"), [("Flags that are accepted", 0), ("Flags that are refused", 15)])
def test_the_help_says_truly_which_flags_are_accepted(inlay, heading, status):
    inlay.write("good.tpl", "text")
    section = inlay("consul-template", "-help").out.partition(heading)[2].partition("\n\n")[0]
    samples = {"": "true", "TEXT": "info", "NUMBER": "1", "DURATION": "1s"}
    flags = re.findall(r"^  (-\S+) ?([A-Z]*)", section, re.MULTILINE)
    assert flags
    for flag, kind in flags:
        inlay("consul-template", "-parse-only", "-template", "good.tpl:out", f"{flag}={samples[kind]}", status=status)


@pytest.mark.parametrize("flags", [["-once"], ["-dry"], []])
def test_a_secret_for_a_file_that_all_may_read_stops_it_before_it_writes_anything(inlay, vault, own, flags):
    vault.put(f"secret/{own}", {"word": "hunter2"})
    inlay.write("open", "old").chmod(0o644)
    inlay.write("ct.hcl", template("first", "1") + template("open", word_of(own)))
    assert "perms" in inlay("consul-template", *flags, "-config", "ct.hcl", status=15).err
    assert (text(inlay, "open"), (inlay.folder / "first").exists()) == ("old", False)


@pytest.mark.parametrize("flags", [["-once"], []])
@pytest.mark.parametrize(
    ("contents", "status"), [('{{ key "OWN/password" }}', 15), ('{{ range ls "OWN" }}{{ .Value }}{{ end }}', 14)]
)
def test_so_does_a_key_that_is_named_like_a_secret(inlay, consul, own, flags, contents, status):
    consul.put(f"{own}/password", "hunter2")
    inlay.write("open", "old").chmod(0o644)
    size = f'{{{{ len (ls "{own}") }}}}'
    inlay.write("ct.hcl", template("first", size) + template("open", contents.replace("OWN", own)))
    assert "perms" in inlay("consul-template", *flags, "-config", "ct.hcl", status=status).err
    assert (text(inlay, "open"), (inlay.folder / "first").exists()) == ("old", False)


def test_the_restrictions_of_a_template_hold(inlay, once):
    inlay.write("box/in", "inside")
    inlay.write("boxed", "outside")
    (inlay.folder / "box/link").symlink_to("../boxed")
    once(template("a", '{{ file "box/in" }}', 'sandbox_path = "box"'))
    assert text(inlay, "a") == "inside"
    for path in ("boxed", "box/link", "box/../boxed", f"{inlay.folder}/boxed"):
        assert "sandbox" in once(template("a", f'{{{{ file "{path}" }}}}', 'sandbox_path = "box"'), status=14).summary
    assert "may not call" in once(template("a", "{{ toJSON 1 }}", 'function_denylist = ["to*"]'), status=14).summary
    tested = '{{ if (parseJSON "{}").a }}{{ end }}'
    once(template("a", tested))
    assert "does not exist" in once(template("a", tested, "error_on_missing_key = true"), status=14).summary
    assert "not to make it" in once(template("new/a", "1", "create_dest_dirs = false"), status=14).summary


def test_every_key_that_has_no_effect_is_named_and_one_that_is_not_served_is_an_error(once):
    tuned = once(
        'log_level = "debug"\nsyslog { enabled = true }\ndeduplicate { enabled = false }\n',
        template("a", "1"),
        flags=["-max-stale=1s"],
    )
    assert "log_level (ct.hcl:1:1), syslog (ct.hcl:2:1), max_stale (-max-stale)" in tuned.err
    refused = once('deduplicate { prefix = "a" }\nvault { tokn = "hunter2" }\n', template("a", "1"), status=15)
    assert ("deduplicate" in refused.err, 'did you mean "token"' in refused.err, "hunter2" in refused.err) == (
        True,
        True,
        False,
    )
    once(flags=["-no-such-flag"], status=13)


def test_each_way_to_give_the_vault_token(inlay, once, vault, own):
    vault.put(f"secret/{own}", {"word": "one"})
    del inlay.env["VAULT_TOKEN"]

    def wrapped():
        return vault.request("POST", "auth/token/create", {}, headers={"X-Vault-Wrap-TTL": "5m"})["wrap_info"]

    inlay.write("plain", vault.token + "\n")
    inlay.write("sink", json.dumps(wrapped()))
    ways = [
        (f'vault {{ token = "{vault.token}" }}\n', [], {}),
        ("", ["-vault-agent-token-file", "plain"], {}),
        ('vault { vault_agent_token_file = "sink", unwrap_token = true }\n', [], {}),
        ("", [], {"VAULT_TOKEN": wrapped()["token"], "VAULT_UNWRAP_TOKEN": "1"}),
    ]
    for number, (block, flags, env) in enumerate(ways):
        once(block, template(f"out{number}", word_of(own)), flags=flags, env=env)
        assert text(inlay, f"out{number}") == "one"


def test_it_needs_no_home_to_write_to(inlay, once):
    once(template("a", "1"), env={"HOME": "/proc/none"})
    assert text(inlay, "a") == "1"


def test_once_runs_the_program_after_the_files_and_without_our_token(inlay, once, vault, own):
    vault.put(f"secret/{own}", {"word": "hunter2"})
    result = once(template("a", word_of(own)), flags=["-exec", "wc -c < a; echo [$VAULT_TOKEN]; exit 5"], status=5)
    assert result.out == "7\n[]\n"


def test_it_follows_changes_reloads_its_configuration_and_stops_with_the_tools_status(inlay, daemon, consul, own):
    consul.put(own, "1")
    first = 'pid_file = "pid"\nreload_signal = "sigusr2"\nwait = "10ms:1s"\n' + template("a", f'{{{{ key "{own}" }}}}')
    inlay.write("ct.hcl", first)
    tool = daemon("consul-template", "-config", "ct.hcl")
    tool.writes("a", "1")
    consul.put(own, "2")
    tool.writes("a", "2")
    inlay.write("ct.hcl", first + template("b", "new"))
    os.kill(int(tool.read("pid")), signal.SIGUSR2)
    tool.writes("b", "new")
    tool.process.send_signal(signal.SIGINT)
    assert (tool.process.wait(60), tool.read("pid")) == (12, None)


@pytest.mark.parametrize(("flags", "seen"), [([], "1\n2\n"), (["-exec-reload-signal", "SIGUSR1"], "1\nsignal 2\n")])
def test_the_program_is_restarted_or_signalled(inlay, daemon, consul, own, flags, seen):
    consul.put(own, "1")
    inlay.write("in.tpl", f'{{{{ key "{own}" }}}}\n')
    inlay.write("app", "trap 'echo signal $(cat a) >> seen' USR1; cat a >> seen; while :; do sleep 0.1 & wait; done")
    tool = daemon("consul-template", "-template", "in.tpl:a", "-exec", "trap : USR1; sh app; true", *flags)
    tool.writes("seen", "1\n")
    consul.put(own, "2")
    tool.writes("seen", seen)


def test_a_converted_configuration_has_no_token_and_does_the_same(inlay, once, vault, own):
    vault.put(f"secret/{own}", {"word": "one"})
    servers = f"""
vault {{ token = "{vault.token}" }}
consul {{ auth {{ username = "me", password = "hunter2" }} }}
nomad {{ address = "http://me:hunter2@127.0.0.1:1" }}
"""
    custom = 'exec { command = "echo \\"${HOME:+home}\\" >> out/log", env { custom = ["API_TOKEN=hunter2"] } }'
    once(servers, template("out/a", f'${{a}} %{{b}} \\ "{word_of(own)}"\nEOT\n', "perms = 0640", custom))
    converted = inlay("config", "convert", "-from", "consul-template", "ct.hcl").out
    assert (vault.token in converted, "hunter2" in converted, converted.count("is left out")) == (False, False, 4)
    first = {path.name: (path.read_text(), path.stat().st_mode) for path in (inlay.folder / "out").iterdir()}
    (inlay.folder / "out").rename(inlay.folder / "first")
    inlay.write("inlay.hcl", converted)
    inlay("apply")
    assert {path.name: (path.read_text(), path.stat().st_mode) for path in (inlay.folder / "out").iterdir()} == first
