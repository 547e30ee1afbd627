"""Finds the real programs that inlay is tested against, and starts servers on loopback."""

import contextlib
import functools
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
INLAY = Path(os.environ.get("INLAY", ROOT / "build/inlay"))
CALLER_SETTINGS = (
    "VAULT_",
    "BAO_",
    "CONSUL_",
    "NOMAD_",
    "KUBE",
    "ANSIBLE_",
    "SOPS_",
    "INLAY_",
    "GNUPG",
    "XDG_CONFIG",
    "SSH_",
    "AWS_",
    "GOOGLE_",
    "GCE_",
    "GCP_",
    "GCLOUD_",
    "CLOUDSDK_",
    "AZURE_",
    "IDENTITY_",
    "IMDS_",
    "MSI_",
    "CREDENTIALS_DIRECTORY",
)


def skip(reason):
    """A test that cannot run here is skipped, but fails in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def refuse_internal_error(output):
    """No test passes on an exception that inlay did not expect, even one that asks for a failure."""
    assert b"error: internal error" not in output, output[-4000:].decode(errors="replace")


@functools.cache
def program(name):
    """The path of a program of scripts/program."""
    result = subprocess.run([ROOT / "scripts/program", name], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        skip(result.stderr.strip())
    return result.stdout.strip()


@functools.cache
def closed_port():
    """A socket on loopback that refuses every connection, and keeps its port for as long as the tests run."""
    reserved = socket.socket()
    reserved.bind(("127.0.0.1", 0))
    return reserved


def without_clouds():
    """Variables that lead every address of a cloud, its metadata service too, to a closed port on loopback.

    A Key Vault's name and Google's token service have no variable, so the proxy stops those.
    """
    host = f"127.0.0.1:{closed_port().getsockname()[1]}"
    apis = [f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{api}" for api in ("SECRETMANAGER", "CLOUDKMS", "IAMCREDENTIALS")]
    urls = ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "SOPS_GCP_KMS_ENDPOINT", *apis]
    urls += ["AZURE_AUTHORITY_HOST", "AZURE_POD_IDENTITY_AUTHORITY_HOST", "HTTPS_PROXY"]
    files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"]
    return (
        dict.fromkeys(urls, f"http://{host}")
        | dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], host)
        | dict.fromkeys(files, os.devnull)
    )


def clean_environment(**extra):
    """The caller's environment, less all that could point a program at the caller's servers, clouds, proxies or keys."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(CALLER_SETTINGS) and not name.lower().endswith("_proxy")
    }
    ours = without_clouds() | {"CHECKPOINT_DISABLE": "1", "LC_ALL": "C.UTF-8"}
    return kept | ours | {name: str(value) for name, value in extra.items()}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def wait_until(check, what, timeout=90):
    """Gives the first true result of `check`. A refused connection counts as false."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := check():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"gave up waiting for {what}")


@contextlib.contextmanager
def running(command, log, env=None, **options):
    """Runs a server, with its output in the file `log`, and ends it afterwards."""
    with open(log, "ab") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=clean_environment(**(env or {})),
            **options,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        if command[0] == INLAY:
            refuse_internal_error(Path(log).read_bytes())


@contextlib.contextmanager
def paused(process):
    """Stops a server with SIGSTOP for a while. The system still accepts its connections, and nothing answers them."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
