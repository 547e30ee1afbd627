"""A Consul key is secret when its name says so, or the configuration does."""

import pytest

from support.reading import block
from support.watching import file_block

HIDDEN = "(sensitive)"
KEYS = {"db_password": "hunter2", "token_ttl": "1h", "db/apiKey": "swordfish", "dsn": "postgres://u:letmein@db"}
JOB = """
job "j" {
  group "g" {
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
      %s
    }
  }
}
"""


@pytest.fixture(autouse=True)
def stored(inlay, consul):
    inlay.env |= consul.env
    for key, text in KEYS.items():
        consul.put(f"marked/{key}", text)


@pytest.mark.parametrize("mocked", [False, True])
def test_keys_and_the_keys_of_a_tree_are_secret_by_name_or_by_glob(inlay, mocked):
    keys = {f"marked/{key}": text for key, text in KEYS.items()}
    inlay.write("mock.json", str({"consul_key": keys, "consul_tree": {"marked": KEYS}}).replace("'", '"'))
    flags = ["-mock", "mock.json"] if mocked else []
    both = '[consul_tree("marked"), {for k, v in consul_tree("marked") : k => consul_key("marked/${k}")}]'
    shown = KEYS | {"db_password": HIDDEN, "db/apiKey": HIDDEN}
    assert inlay("eval", "-json", *flags, both).json == [shown, shown]
    assert inlay("eval", "-json", "-reveal", *flags, both).json == [KEYS, KEYS]
    inlay.write("inlay.hcl", block("consul", secret_keys=["*/dsn"]))
    assert inlay("eval", "-json", *flags, both).json == [shown | {"dsn": HIDDEN}] * 2


def test_globs_belong_to_their_cluster_and_nonsensitive_lifts_the_mark(inlay, consul):
    inlay.write("inlay.hcl", block("consul", name="b", address=consul.address, secret_keys=["marked/*"]))
    calls = 'consul_key("marked/token_ttl"), consul_key("marked/token_ttl", { cluster = "b" })'
    found = inlay("eval", "-json", f'[{calls}, nonsensitive(consul_key("marked/db_password"))]').json
    assert found == ["1h", HIDDEN, "hunter2"]


def test_jinja_hides_them(render):
    template = "{{ consul_key('marked/db_password') }} {{ consul_tree('marked').token_ttl }}"
    assert render(template, "{}", "-redact").out == f"{HIDDEN} 1h"


def test_a_job_does_not_hold_them(inlay):
    inlay.write("j.hcl", JOB % 'env {\nA = consul_key("marked/db_password")\nB = consul_tree("marked").token_ttl\n}')
    job = inlay("job", "render", "j.hcl").out
    assert "hunter2" not in job and '"1h"' in job


@pytest.mark.parametrize(
    "read",
    ['consul_key("marked/%s", { watch = true })', 'consul_tree("marked", { watch = true }).%s'],
    ids=["key", "tree"],
)
def test_one_that_the_cluster_reads_is_secret_too(inlay, read):
    template = 'template {\ndestination = "local/a"\ndata = "${%s}"\n}'
    inlay.write("j.hcl", JOB % (template % (read % "token_ttl")))
    inlay("job", "render", "j.hcl")
    inlay.write("j.hcl", JOB % (template % (read % "db_password")))
    assert "secrets/a" in inlay("job", "render", "j.hcl", status=1).err


def test_refs_lists_their_paths_and_no_value(inlay):
    inlay.write("a.tpl", '${consul_key("marked/db_password")}${consul_tree("marked").db_password}')
    listed = inlay("refs", "-json", "a.tpl").json["references"]
    assert [(one["path"], one["fields"]) for one in listed] == [("marked/db_password", []), ("marked", ["db_password"])]


def test_watch_writes_them_for_their_owner_alone_after_a_change_too(consul, watch):
    consul.put("marked-watch/dsn", "one")
    watcher = watch(block("consul", secret_keys=["*/dsn"]), file_block("f", 'consul_key("marked-watch/dsn")'))
    (watcher.root / "f").unlink()
    consul.put("marked-watch/dsn", "two")
    watcher.writes("f", "two")
    assert (watcher.root / "f").stat().st_mode & 0o777 == 0o600
