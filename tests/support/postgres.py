"""A real PostgreSQL on loopback, whose users a Vault can issue."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from support.programs import free_ports, running, skip, wait_until


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else shutil.which(name) or skip(f"{name} is missing: apt-get install postgresql")


class Postgres:
    def __init__(self, port):
        self.port = port

    def query(self, sql, user="admin"):
        """The rows, or None if it fails."""
        command = [_program("psql"), "-XAt", "-h", "127.0.0.1", "-p", str(self.port), "-U", user, "-c", sql, "postgres"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.stdout.splitlines() if result.returncode == 0 else None

    def users(self, role=""):
        """Those that Vault made for `role`, whose name it cuts to 8 characters."""
        return self.query(f"SELECT rolname FROM pg_roles WHERE rolname LIKE 'v-%-{role[:8]}%' ORDER BY 1")

    def serve(self, vault, role, ttl="1h", max_ttl="24h"):
        """Has `vault` issue users at database/creds/ROLE."""
        if "database/" not in vault.get("sys/mounts"):
            vault.mount("database", "database")
            url = f"postgresql://admin@127.0.0.1:{self.port}/postgres?sslmode=disable"
            settings = {"plugin_name": "postgresql-database-plugin", "connection_url": url, "allowed_roles": "*"}
            vault.post("database/config/postgres", settings)
        create = """CREATE ROLE "{{name}}" WITH LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}';"""
        settings = {"db_name": "postgres", "creation_statements": create, "default_ttl": ttl, "max_ttl": max_ttl}
        vault.post(f"database/roles/{role}", settings)


@contextlib.contextmanager
def postgres_server():
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder = Path(name)
        # PostgreSQL refuses to run as root.
        account = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if account:
            shutil.chown(folder, "nobody")
        initdb = [_program("initdb"), "-A", "trust", "-N", "-U", "admin", "--no-locale", folder / "data"]
        subprocess.run(initdb, check=True, capture_output=True, **account)
        command = [_program("postgres"), "-D", folder / "data", "-F", "-k", "", "-h", "127.0.0.1", "-p", str(port)]
        with running(command, folder / "postgres.log", **account) as process:
            server = Postgres(port)
            wait_until(lambda: server.query("SELECT 1"), "PostgreSQL")
            try:
                yield server
            finally:
                process.send_signal(signal.SIGINT)  # On SIGTERM it would wait for Vault's connections to close.


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def role(inlay, vault, postgres):
    """The name of a new database role, in a Vault that `inlay` may use."""
    inlay.env |= vault.env
    name = uuid.uuid4().hex[:8]
    postgres.serve(vault, name)
    return name
