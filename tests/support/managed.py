"""A folder that stands for a host, for the tests of managed files."""

import json
import os
import stat

import pytest

from support.programs import skip


def file_block(label, *lines, **settings):
    """`lines` are HCL; `settings` are constants."""
    constants = [f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items()]
    return "\n".join([f"file {json.dumps(str(label))} {{", *constants, *lines, "}\n"])


def with_secret(secret, before="password=", after="\\n"):
    """A `content` line that holds a secret."""
    return f'content = "{before}${{sensitive({json.dumps(secret)})}}{after}"'


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def tree(folder):
    """Every file below `folder`, hidden ones too, with its bytes."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def need_root():
    if os.geteuid() != 0:
        skip("only root can give a file away")


class Site:
    def __init__(self, inlay):
        self.inlay = inlay
        self.root = inlay.folder / "root"
        self.state = inlay.folder / "state"
        self.flags = ["-root", self.root, "-state", self.state]
        # A command that leaves a line in `reloads` each time.
        self.reload = ["sh", "-c", "echo reloaded >> reloads"]

    def __truediv__(self, path):
        return self.root / path

    def configure(self, *blocks):
        self.inlay.write("inlay.hcl", "\n".join(blocks))

    def put(self, path, content, mode=0o644):
        written = self.inlay.write(f"root/{path}", content)
        written.chmod(mode)
        return written

    def plan(self, *flags, **options):
        return self.inlay("plan", *self.flags, *flags, **options)

    def apply(self, *flags, **options):
        return self.inlay("apply", *self.flags, *flags, **options)

    def reloads(self):
        log = self.inlay.folder / "reloads"
        return len(log.read_text().splitlines()) if log.exists() else 0


@pytest.fixture
def site(inlay):
    return Site(inlay)
