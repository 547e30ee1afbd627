"""A server that is slow, cuts its answer short or sends nonsense, for each source and each request of a job."""

import itertools
import json
import re
import time

import pytest

from support.fake_server import HANG_UP, Raw, endless_reply, fake_server
from support.reading import block, failure

CALLS = [
    'vault("secret/a")',
    'vault_issue("database/creds/a")',
    'consul_key("a")',
    'consul_tree("a")',
    'consul_service("a")',
    'nomad_var("a")',
    'nomad_service("a")',
    'kubernetes_secret("ops/a")',
]
ONE_FOR_EACH_SERVICE = [call for call in CALLS if call.startswith(("vault(", "consul_key", "nomad_var", "kubernetes"))]
MOUNTS = {"data": {"secret": {"secret/": {"type": "kv", "options": {"version": "2"}}}}}
OK = b"HTTP/1.1 200 OK\r\n"

# Each is what the server does, and a pattern of what inlay says.
FAULTS = {
    "hang-up": (HANG_UP, "hung up"),
    "cut body": (Raw([OK, b'Content-Length: 99\r\n\r\n{"hunter2": 1}']), "cut short"),
    "cut chunks": (Raw([OK, b"Transfer-Encoding: chunked\r\n\r\n2\r\n[]\r\n"]), "cut short"),
    "cut with no length": (Raw([OK, b'\r\n[{"hunter2": ']), "makes no sense"),
    "not HTTP": (Raw([b"SSH-2.0-hunter2\r\n"]), "not HTTP"),
    "login page": ((200, b"<html>hunter2</html>"), "makes no sense"),
    "binary": ((200, bytes(range(256))), "makes no sense"),
    "empty": ((200, b""), "makes no sense"),
    "null": ((200, b"null"), "makes no sense"),
    "empty object": ((200, {}), "makes no sense"),
    "other objects": ((200, [{"hunter2": 1}]), "makes no sense"),
    "nested": ((200, b"[" * 100_000), "makes no sense.*nested too deeply"),
    "stray 404": ((404, b"404 page not found"), "answered 404|makes no sense"),
    "bad gateway": ((502, b"<html>hunter2</html>"), "answered 502"),
}


def aim(inlay, server, timeout="60s"):
    """Points all four services at `server`, with no retries."""
    patience = {"timeout": timeout, "max_retries": 0}
    cluster = {"name": "c", "cluster": {"server": server.address}}
    context = {"name": "c", "context": {"cluster": "c"}}
    inlay.write("kubeconfig", json.dumps({"current-context": "c", "clusters": [cluster], "contexts": [context]}))
    blocks = [block(service, address=server.address, **patience) for service in ("vault", "consul", "nomad")]
    inlay.write("inlay.hcl", "".join([*blocks, block("kubernetes", kubeconfig="kubeconfig", **patience)]))


def source_failure(inlay, expression, reply, **options):
    """`reply` makes the answer to each request but the one for Vault's mounts."""
    with fake_server(lambda request: (200, MOUNTS) if request.path.endswith("/mounts") else reply()) as server:
        aim(inlay, server, **options)
        message = failure(inlay, expression)
    assert server.address in message and "hunter2" not in message
    return message


def with_defaults(calls):
    return "[" + ", ".join(f'try({call}, "default")' for call in calls) + "]"


@pytest.mark.parametrize("call", CALLS)
def test_a_faulty_answer_is_neither_data_nor_an_absence(inlay, call):
    replies = []
    with fake_server(lambda request: (200, MOUNTS) if request.path.endswith("/mounts") else replies[-1]) as server:
        aim(inlay, server)
        for name, (reply, pattern) in FAULTS.items():
            replies.append(reply)
            message = failure(inlay, with_defaults([call]), "-allow-expiring")
            assert re.search(pattern, message, re.DOTALL), name
            assert server.address in message and "hunter2" not in message, name


def trickle():
    yield OK + b"\r\n"
    while True:
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize("call", ONE_FOR_EACH_SERVICE)
def test_an_answer_that_trickles_runs_out_of_time(inlay, call):
    assert "timed out" in source_failure(inlay, with_defaults([call]), lambda: Raw(trickle()), timeout="1s")


@pytest.mark.parametrize("call", ONE_FOR_EACH_SERVICE)
def test_an_endless_body_meets_the_limit(inlay, call):
    assert "128 MiB" in source_failure(inlay, with_defaults([call]), endless_reply)


def test_endless_headers_are_refused(inlay):
    headers = itertools.repeat(b"X-More: " + b"a" * 50_000 + b"\r\n")
    assert "no whole answer" in source_failure(inlay, CALLS[0], lambda: Raw(itertools.chain([OK], headers)))


def kind_of(request):
    """The method and the path, less the query and the ids."""
    return request.method + " " + re.sub(r"[-0-9a-f]{36}", "ID", request.path.partition("?")[0])


def faults_in_turn(job, *command):
    """Runs `command` against Nomad, then against a recording with one kind of request at a time gone wrong."""
    recorded = {}

    def record(request):
        recorded[kind_of(request)] = proxy.forward(request)
        return recorded[kind_of(request)]

    with fake_server(record, job.nomad.address) as proxy:
        job.inlay("job", *command, env={"NOMAD_ADDR": proxy.address}, status=None)

    broken = {}
    del job.inlay.env["NOMAD_ADDR"]
    with fake_server(lambda request: (recorded | broken)[kind_of(request)]) as replay:
        aim(job.inlay, replay)
        for kind, fault in itertools.product(recorded, ["cut body", "login page", "empty object", "stray 404"]):
            broken = {kind: FAULTS[fault][0]}
            replay.requests.clear()
            result = job.inlay("job", *command, status=None, timeout=30)
            if kind in map(kind_of, replay.requests):
                yield kind, fault, result, replay


@pytest.fixture
def with_secret(job):
    job.write('env { PASSWORD = sensitive("hunter2") }')
    return job


def test_no_request_of_a_plan_passes_a_fault_off_as_a_result(with_secret):
    seen = set()
    for kind, fault, result, server in faults_in_turn(with_secret, "plan", with_secret.file):
        seen.add(kind.rpartition("/")[2])
        assert (result.status, result.out) == (255, ""), (kind, fault)
        assert server.address in result.err and "hunter2" not in result.err, (kind, fault)
    assert seen >= {"versions", "server", "parse", "plan"}


def test_no_request_of_a_run_passes_a_fault_off_as_success(with_secret):
    seen = set()
    for kind, fault, result, server in faults_in_turn(with_secret, "run", with_secret.file):
        seen.add(kind)
        only_tidies = kind == "GET /v1/vars"
        assert result.status == (0 if only_tidies else 1), (kind, fault)
        assert only_tidies or server.address in result.err, (kind, fault)
        assert "hunter2" not in result.out + result.err
        if kind == "POST /v1/jobs" and fault != "stray 404":
            assert "may be registered" in result.err
    assert seen >= {"POST /v1/jobs", "GET /v1/evaluation/ID", "GET /v1/deployment/ID"}


@pytest.mark.parametrize("fault", ["empty object", "stray 404"])
def test_a_faulty_list_of_versions_makes_no_secret_look_unused(with_secret, fault):
    job = with_secret
    job.run("-detach")
    replies = {"/versions": FAULTS[fault][0], "/allocations": (200, [])}

    def answer(request):
        return next((reply for part, reply in replies.items() if part in request.path), None)

    with fake_server(answer, job.nomad.address) as proxy:
        job.inlay("job", "prune", job.name, env={"NOMAD_ADDR": proxy.address}, status=1)
    assert job.stored() == ["hunter2"]
