"""Keys for the tests of bundles."""

import subprocess
from pathlib import Path


def ssh_key(path, kind="ed25519"):
    """Makes a key pair, and gives the public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "test", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


def signer(folder):
    """Makes the key `deploy` and the allowed-signers file `signers` in `folder`."""
    (folder / "signers").write_text(f"deploy@example.com {ssh_key(folder / 'deploy')}\n")


def host_block(folder, name, *lines):
    """Makes the key `NAME.key` in `folder`, and gives the host's block."""
    return "\n".join([f'host "{name}" {{', f'recipient = "{ssh_key(folder / f"{name}.key")}"', *lines, "}\n"])
