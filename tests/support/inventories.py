"""Seeded Ansible repositories, and the real Ansible as their judge."""

import json
import subprocess
from pathlib import Path

import yaml

from support.programs import program

GROUPS = ["web", "db", "app", "Zone", "eu", "prod", "a1", "a10", "a2", "_edge"]
HOSTS = ["w1", "w2.example.com", "db[08:10]", "n[a:b]-[1:2]", "x[1:7:3]", "10.0.0.5", "p:2222", "[2001:db8::1]:23"]
NAMED_HOSTS = ["w1", "w2.example.com", "db09", "nb-1", "x4", "10.0.0.5", "p"]

# One process judges many inventories, since Ansible takes a second to start.
JUDGE = """
import json, os, sys
from ansible import constants
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.vars.manager import VariableManager

def judge(folder, sources, patterns=()):
    loader = DataLoader()
    loader.set_basedir(folder)
    inventory = InventoryManager(loader, [os.path.join(folder, source) for source in sources])
    manager = VariableManager(loader, inventory)
    hosts = {host.name: manager.get_vars(host=host, include_hostvars=False, stage="all") for host in inventory.get_hosts()}
    return {
        "hosts": {name: {k: v for k, v in its.items() if k not in constants.INTERNAL_STATIC_VARS} for name, its in hosts.items()},
        "group_names": {name: its["group_names"] for name, its in hosts.items()},
        "groups": inventory.get_groups_dict(),
        "patterns": [[host.name for host in inventory.get_hosts(pattern)] for pattern in patterns],
    }

def verdict(case):
    try:
        return judge(**case)
    except Exception:
        return None

init_plugin_loader()
json.dump([verdict(case) for case in json.load(sys.stdin)], sys.stdout, default=str)
"""


def write_all(inlay, files):
    for name, content in files.items():
        inlay.write(name, content)


def run_ansible(inlay, name, *arguments, stdin=b"", env=None):
    command = Path(program("ansible")).with_name(name)
    environment = inlay.environment({"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1"} | (env or {}))
    done = subprocess.run(
        [command, *arguments], cwd=inlay.folder, env=environment, input=stdin, capture_output=True, check=False
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def verdicts(inlay, cases, env=None):
    """What Ansible makes of each case, or None if it refuses it."""
    return json.loads(run_ansible(inlay, "python", "-c", JUDGE, stdin=json.dumps(cases).encode(), env=env))


def run_play(inlay, *arguments):
    interpreter = "ansible_python_interpreter={{ansible_playbook_python}}"
    run_ansible(inlay, "ansible-playbook", "-c", "local", "-e", interpreter, *arguments)


def some_variables(random, label):
    """Few names, so that most are set at many places. Each value says where it comes from."""
    shapes = [label, [label], {random.choice("pq"): label, "deep": {random.choice("rs"): [label]}}, len(label)]
    return {name: random.choice(shapes) for name in random.sample(["a", "b", "c", "d", "e", "f"], random.randint(0, 4))}


def some_groups(random, label):
    names = random.sample(GROUPS, random.randint(1, 6))
    groups = {}
    for name in ["all", *names]:
        # A child comes later in GROUPS, so that no two sources together make a loop.
        later = [each for each in names if name == "all" or GROUPS.index(each) > GROUPS.index(name)]
        priority = {"ansible_group_priority": random.randint(0, 3)} if random.random() < 0.3 else {}
        groups[name] = {
            "hosts": {
                host: some_variables(random, f"{label}.{name}.host") if random.random() < 0.3 else {}
                for host in random.sample(HOSTS, random.randint(0, 3))
            },
            "children": [each for each in later if random.random() < 0.3],
            "vars": some_variables(random, f"{label}.{name}") | priority,
        }
    return groups


def as_ini(groups):
    lines = []
    for name, group in groups.items():
        hosts = [" ".join([host, *(f'{k}="{v!r}"' for k, v in its.items())]) for host, its in group["hosts"].items()]
        settings = [f"{key} = {value!r}" for key, value in group["vars"].items()]
        lines += [f"[{name}:vars]", *settings, f"[{name}] # hosts", *hosts, f"[{name}:children]", *group["children"]]
    return "\n".join(lines) + "\n"


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(part)}" for key, part in value.items()) + "}"
    return json.dumps(value)


def as_toml(groups):
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {toml_value(part)}\n" for key, part in group.items())
        for name, group in groups.items()
    )


def as_maps(groups):
    return {name: group | {"children": dict.fromkeys(group["children"])} for name, group in groups.items()}


WRITERS = {
    "": as_ini,
    ".ini": as_ini,
    ".toml": as_toml,
    ".yml": lambda groups: yaml.safe_dump(as_maps(groups), sort_keys=False),
    ".json": lambda groups: json.dumps(as_maps(groups)),
}


def some_repository(random):
    """Gives the files of a repository, and the sources of its inventory."""
    files, sources = {}, []
    for place in random.sample(["hosts", "one/hosts", "many/10-a", "many/2-b", "many/sub/c"], random.randint(1, 3)):
        ending = random.choice(list(WRITERS))
        files[place + ending] = WRITERS[ending](some_groups(random, place))
        sources.append("many" if place.startswith("many") else place + ending)
    owners = [f"group_vars/{name}" for name in ["all", "ungrouped", *GROUPS]] + [f"host_vars/{n}" for n in NAMED_HOSTS]
    for folder in sorted({"", "one/", "many/", *(path[: path.rfind("/") + 1] for path in files)}):
        for owner in random.sample(owners, 6):
            ends = random.choice([["", ".yml", ".yaml", ".json"], [".yml", "/b.yml", "/a", "/c/d.json", "/e.d/f.yml"]])
            for path in (folder + owner + end for end in random.sample(ends, 2)):
                files[path] = json.dumps(some_variables(random, path))
    return files, list(dict.fromkeys(sources))
