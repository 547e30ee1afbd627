"""INLAY_TRACE=1 tells of each round, each request, and why a file is rendered again."""

import re
import uuid

import pytest

from support.fake_server import HANG_UP, fake_server
from support.watching import file_block

TRACED = {"INLAY_TRACE": "1"}


@pytest.fixture
def name(inlay, vault, consul):
    inlay.env |= vault.env | consul.env
    return f"t{uuid.uuid4().hex[:8]}"


def trace_of(text):
    return [re.sub(r" in \d+ ms$", "", line) for line in re.findall(r"^trace: (.*)", text, re.MULTILINE)]


def test_each_round_and_request_is_told_and_the_result_stays_the_same(inlay, vault, consul, name):
    consul.put(f"{name}/which", name)
    vault.put(f"secret/{name}", {"pw": "hunter2"})
    call = f'vault("secret/${{consul_key("{name}/which")}}", "pw", {{ version = 1 }})'
    traced = inlay("eval", "-reveal", call, env=TRACED)
    assert trace_of(traced.err) == [
        "round 1: 1 reference for consul_key",
        f"GET /v1/kv/{name}/which: 200",
        "round 2: 1 reference for vault",
        "GET /v1/sys/internal/ui/mounts: 200",
        f"GET /v1/secret/data/{name}?version=1: 200",
    ]
    assert len(re.findall(r": 200 in \d+ ms$", traced.err, re.MULTILINE)) == 3
    for env in ({}, {"INLAY_TRACE": "0"}):
        plain = inlay("eval", "-reveal", call, env=env)
        assert (plain.out, plain.err) == (traced.out, "")


def test_each_try_of_a_request_is_told(inlay):
    answers = iter([HANG_UP, (503, b""), (404, b"")])
    with fake_server(lambda request: next(answers)) as server:
        result = inlay("eval", 'consul_key("a")', status=1, env=TRACED | {"CONSUL_HTTP_ADDR": server.address})
    assert trace_of(result.err)[1:] == ["GET /v1/kv/a: no answer", "GET /v1/kv/a: 503", "GET /v1/kv/a: 404"]


def test_only_the_path_that_is_made_from_a_secret_is_withheld(inlay, vault, name):
    vault.put(f"secret/{name}", {"key": "chosen"})
    result = inlay("eval", f'try(consul_key(vault("secret/{name}", "key")), "")', env=TRACED)
    assert trace_of(result.err)[2:] == [
        f"GET /v1/secret/data/{name}: 200",
        "round 2: 1 reference for consul_key",
        "GET (sensitive): 404",
    ]


def test_watch_says_why_it_renders_a_file_again(inlay, consul, watch, name):
    consul.put(name, "one")
    inlay.write("b.txt", "one")
    inlay.write("c.txt", "one")
    blocks = [file_block("a", f'consul_key("{name}")'), 'file "/b" { source = "b.txt" }\n']
    watcher = watch(*blocks, file_block("c", 'file("c.txt")'), ready=False, env=TRACED)
    watcher.until(lambda: '"ready"' in watcher.log.read_text(), "it to be ready")
    consul.put(name, "two")
    watcher.writes("a", "two")
    for file in "bc":
        inlay.write(f"{file}.txt", "two")
        watcher.writes(file, "two")
    assert list(dict.fromkeys(line for line in trace_of(watcher.log.read_text()) if "again" in line)) == [
        f'rendering /a again: consul_key("{name}") has changed',
        "rendering /b again: its source has changed",
        "rendering /c again: a local file that it reads has changed",
    ]
