"""Writes configurations for Nomad agents, and asks the real program what it makes of them."""

import contextlib
import json
import re
import subprocess

from support.api import call
from support.programs import ROOT, clean_environment, free_ports, program, running, wait_until

# Read last, so that no configuration under test can make the agent reach out. Only the server runs: it has no
# fingerprinters and does not call Vault.
CONFINED = """
disable_update_check = true
data_dir  = "{folder}/data"
bind_addr = "127.0.0.1"
ports     {{ http = {http}, rpc = {rpc}, serf = {serf} }}
advertise {{ http = "127.0.0.1", rpc = "127.0.0.1", serf = "127.0.0.1" }}
server    {{ enabled = true }}
consul    {{ auto_advertise = false, server_auto_join = false, client_auto_join = false }}
"""
UNITS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}


def config_flags(paths):
    return [word for path in paths for word in ("-config", path)]


def lookup(tree, dotted):
    """None for what is not set."""
    for name in dotted.split("."):
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


def leaves(tree, prefix=""):
    if not isinstance(tree, dict):
        return {prefix[:-1]: tree}
    return {key: value for name, inner in tree.items() for key, value in leaves(inner, f"{prefix}{name}.").items()}


def nest(settings):
    """From dotted keys to a tree."""
    tree = {}
    for key, value in settings.items():
        *outer, last = key.split(".")
        block = tree
        for name in outer:
            block = block.setdefault(name, {})
        block[last] = value
    return tree


class Schema:
    """The rows of `config keys`, and files in either syntax for a tree shaped like `config show -json`."""

    def __init__(self, rows):
        self.rows = {row["key"]: row for row in rows}
        self.values = {key: row for key, row in self.rows.items() if not row["type"].endswith("block")}

    def items(self, tree, prefix):
        """Each as name, label and value, with the row prefix of a block's contents."""
        for name, value in tree.items():
            kind = self.rows.get(prefix + name, {}).get("type")
            if kind == "named block":
                yield from ((name, None, {"name": n} | body, f"{prefix}{name}.*.") for n, body in value.items())
            elif kind == "labelled block":
                yield from ((name, label, body, f"{prefix}{name}.*.") for label, body in value.items())
            else:
                yield name, None, value, f"{prefix}{name}."

    def hcl(self, tree, prefix=""):
        text = ""
        for name, label, value, inner in self.items(tree, prefix):
            if isinstance(value, dict):
                text += f"{name} {json.dumps(label) if label else ''} {{\n{self.hcl(value, inner)}}}\n"
            else:
                text += f"{name} = {json.dumps(value)}\n"
        return text

    def json_tree(self, tree, prefix=""):
        """Every block is in an array, the one form that Nomad never misreads."""
        result = {}
        for name, label, value, inner in self.items(tree, prefix):
            if isinstance(value, dict):
                body = self.json_tree(value, inner)
                result.setdefault(name, []).append({label: [body]} if label else body)
            else:
                result[name] = value
        return result

    def spread(self, inlay, random, trees):
        """Writes a file for each tree, in folders or alone, and gives the -config paths that read them in order."""
        paths = []
        for number, tree in enumerate(trees):
            if not paths or not paths[-1].endswith(".d") or random.random() < 0.35:
                paths.append(f"{random.randrange(10**6)}.{'d' if random.random() < 0.8 else 'conf'}")
            as_json = random.random() < 0.4
            name = f"{paths[-1]}/{number:03}.{'json' if as_json else 'hcl'}" if paths[-1].endswith(".d") else paths[-1]
            inlay.write(name, json.dumps(self.json_tree(tree), indent=1) if as_json else self.hcl(tree))
        return paths


def validate(folder, *paths):
    """Runs `nomad config validate`."""
    command = [program("nomad"), "config", "validate", *paths]
    return subprocess.run(command, cwd=folder, env=clean_environment(), capture_output=True, text=True, check=False)


class Agents:
    """Starts agents, one at a time, on the paths under test and then `confined.hcl`."""

    def __init__(self, folder):
        self.folder = folder
        self.http, rpc, serf, unused = free_ports(4)
        (folder / "confined.hcl").write_text(CONFINED.format(folder=folder, http=self.http, rpc=rpc, serf=serf))
        # The default of every Consul cluster is a port of the test's own.
        self.env = {"CONSUL_HTTP_ADDR": f"127.0.0.1:{unused}"}

    @contextlib.contextmanager
    def start(self, paths):
        command = [program("nomad"), "agent", *config_flags([*paths, "confined.hcl"])]
        with running(command, self.folder / "agent.log", env=self.env, cwd=self.folder) as process:
            yield process
            process.kill()

    def ask(self):
        return call("GET", f"http://127.0.0.1:{self.http}/v1/agent/self")["config"]

    def config(self, paths):
        """What the agent says that it uses, or None if it does not start."""
        with self.start(paths) as process:
            answer = wait_until(lambda: process.poll() is not None or self.ask(), "the agent")
        return None if answer is True else answer

    def log(self):
        return (self.folder / "agent.log").read_text()[-3000:]


def self_paths():
    """Where `/v1/agent/self` shows each key."""
    lines = (ROOT / "tests/cases/agent-self.tsv").read_text().splitlines()
    return dict(line.split("\t") for line in lines[1:])


def agent_settings(config):
    """The agent's answer by dotted key, each with the key's row. Of two blocks with one label the last counts."""
    found = {}

    def walk(node, steps, key, row):
        if not steps:
            found[key] = (row, node)
        elif node is None:
            return
        elif steps[0].endswith("[*]"):
            for block in node.get(steps[0][:-3]) or []:
                label = ".".join(filter(None, [block.get("Provider"), block["Name"]]))
                walk(block, steps[1:], key.replace("*", label, 1), row)
        else:
            walk(node.get(steps[0]), steps[1:], key, row)

    for key, path in self_paths().items():
        walk(config, path.split("."), key, key)
    return found


def nanoseconds(duration):
    if not isinstance(duration, str):
        return duration
    amount = sum(float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+)([a-zµ]+)", duration))
    return round(-amount if duration.startswith("-") else amount)
