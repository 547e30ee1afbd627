"""Generated files go both ways between inlay and the real sops, and must keep their values and comments.

PROPERTY_FILES says how many, and PROPERTY_SEED where they start. sops takes one file for each run, so most of the time
is its start: inlay is given a batch at once, and sops runs on all cores.
"""

import concurrent.futures
import json
import os
import re
import subprocess

import pytest
import yaml

from support.programs import program
from support.typed_files import NOTE, SETTINGS, typed_file

FILES = int(os.environ.get("PROPERTY_FILES", "2000"))
FIRST_SEED = int(os.environ.get("PROPERTY_SEED", "0"))
BATCH = 250
# sops opens the comments around an item that is a list or a map, but drops some when it prints them, in its own files too.
NESTED_ITEM = re.compile(r"^ *-\s+([-#[{]|\w+:)", re.MULTILINE)
ADDED = "added: #1\nof two lines"


def notes_in(text):
    return set(re.findall(rf"{NOTE}\d+_", text))


class Batch:
    def __init__(self, inlay, secret, recipient, seeds):
        self.inlay, self.secret = inlay, secret
        self.files = [typed_file(seed) for seed in seeds]
        self.environment = inlay.environment({"SOPS_DISABLE_VERSION_CHECK": "1", "GOGC": "off", "GOMAXPROCS": "1"})
        rules = [f"- path_regex: /{name}/\n  age: {recipient}\n  {setting}\n" for name, setting in SETTINGS.items()]
        inlay.write(".sops.yaml", "creation_rules:\n" + "".join(rules))

    def each(self, check, files):
        """Gives the files for which `check` is true. A failure shows its file."""

        def call(file):
            try:
                return check(file)
            except AssertionError as failure:
                return AssertionError(f"{file.name}:\n{file.text}\n{failure}")

        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(call, files))
        failures = sorted((str(result) for result in results if isinstance(result, AssertionError)), key=len)
        assert not failures, f"{len(failures)} files failed, such as\n" + "\n\n".join(failures[:4])
        return [file for file, result in zip(files, results, strict=True) if result]

    def sops(self, *arguments):
        command = [program("sops"), *arguments]
        return subprocess.run(
            command, cwd=self.inlay.folder, env=self.environment, capture_output=True, text=True, check=False
        )

    def read_by_sops(self, path):
        """Its values, and the text that sops printed. Only in YAML does that have the comments."""
        is_yaml = path.endswith(".yaml")
        result = self.sops("decrypt", *([] if is_yaml else ["--output-type", "json"]), path)
        assert (result.returncode, result.stderr) == (0, ""), (self.inlay.folder / path).read_text()
        return (yaml.safe_load if is_yaml else json.loads)(result.stdout), result.stdout

    def read_by_inlay(self, folder, files):
        calls = ", ".join(f'decrypt_file("{folder}/{file.name}")' for file in files)
        texts = self.inlay("eval", "-reveal", "-json", f"[{calls}]").json
        return dict(zip((file.name for file in files), texts, strict=True))

    def variables(self, folder, files):
        """What programs get of the dotenv files, which `-data` and `-env-from` must agree on."""
        paths = [f"{folder}/{file.name}" for file in files if file.name.endswith(".env")]
        data = self.inlay("data", "-json", "-reveal", *(f"-data={path}" for path in paths)).json
        printed = self.inlay("exec", "-mask=false", *(f"-env-from={path}" for path in paths), "--", "env", "-0").out
        assert data.items() <= dict(line.split("=", 1) for line in printed.split("\0")[:-1]).items()
        return data

    def require_hidden(self, path, file):
        text = (self.inlay.folder / path).read_text()
        assert [word for word in file.secrets if word in text] == [], text

    def from_inlay_to_sops(self):
        paths = [self.inlay.write(f"ours/{file.name}", file.text) for file in self.files]
        meant = {
            name: value for file in self.files if file.name.endswith(".env") for name, value in file.values.items()
        }
        assert self.variables("ours", self.files) == meant
        self.secret("encrypt", "-in-place", *paths)
        assert self.variables("ours", self.files) == meant
        plaintexts = self.read_by_inlay("ours", self.files)

        def check(file):
            path = f"ours/{file.name}"
            self.require_hidden(path, file)
            assert notes_in(plaintexts[file.name]) == notes_in(file.text)
            values, printed = self.read_by_sops(path)
            if path.endswith(".env"):
                # sops keeps `export` in a name, and the quotes around a value with what they escape.
                values = {name.removeprefix("export "): value for name, value in values.items()}
                values |= {
                    name: file.values[name] for name, value in values.items() if re.fullmatch("(?s)(['\"]).*\\1", value)
                }
            assert values == file.values
            if path.endswith(".yaml") and not NESTED_ITEM.search(file.text):
                assert notes_in(printed) == notes_in(file.text), printed

        self.each(check, self.files)

    def change(self, path, values, turn):
        """Reads one value with `get`, and sets or removes one. `values` follows."""
        is_ini = path.endswith(".ini")
        name = list(values)[-1]
        assert self.secret("get", "-json", path, f'["{name}"]').json == values[name] or name == "DEFAULT"
        if turn % 2 and len(values) > 1:
            self.secret("unset", path, f'["{name}"]', "-plain")
            del values[name]
        else:
            self.secret("set", path, "new.added_key" if is_ini else "added_key", "-plain", stdin=ADDED)
            values |= {"new": {"added_key": ADDED}} if is_ini else {"added_key": ADDED}

    def from_sops_to_inlay(self):
        """Gives the number of files that sops takes and can open again."""
        meanings = {}

        def encrypt(file):
            path = f"theirs/{file.name}"
            self.inlay.write(path, file.text)
            if self.sops("encrypt", "-i", path).returncode != 0:
                return False
            result = self.sops("decrypt", "--output-type", "json", path)
            if result.returncode != 0 or result.stderr:
                return False
            # In dotenv, sops takes a byte-order mark into the first name, or makes a name of the first comment.
            values = json.loads(result.stdout)
            meanings[file.name] = {
                name.lstrip("\ufeff"): values[name] for name in values if not name.startswith("\ufeff#")
            }
            return True

        def check(file):
            path, values, turn = f"theirs/{file.name}", meanings[file.name], len(file.text)
            if turn % 3 == 0:
                self.change(path, values, turn)
            assert self.read_by_sops(path)[0] == values

        taken = self.each(encrypt, self.files)
        self.secret("rekey", *(f"theirs/{file.name}" for file in taken if len(file.text) % 3))
        self.each(check, taken)
        return len(taken)


@pytest.mark.parametrize("first", range(FIRST_SEED, FIRST_SEED + FILES, BATCH))
def test_typed_files_keep_their_meaning_both_ways(inlay, secret, age_keys, first):
    seeds = range(first, min(first + BATCH, FIRST_SEED + FILES))
    batch = Batch(inlay, secret, age_keys[0].recipient, seeds)
    batch.from_inlay_to_sops()
    assert batch.from_sops_to_inlay() >= len(seeds) // 2
