"""inlay exec: what is not worth masking, and output that masking would spoil."""

import contextlib
import subprocess

import pytest

from support.programs import INLAY

SECRET = ["-export", 'S=sensitive("hunter2")']
PLAIN = {
    "PGUSER": "postgres",
    "PGDATABASE": "shop-orders",
    "DB_HOST": "db.internal:6432",
    "MYSQL_TCP_PORT": "3306",
    "dbName": "inventory",
    "LOG_LEVEL": "debug",
    "FEATURE": "true",
    "OTHER": "False",
}
HIDDEN = {
    "PGPASSWORD": "swordfish",
    "PASSWORD_DB": "marlin-1",
    "API_KEY_USER": "tuna-222",
    "PASSPORT": "X1234567",
    "DATABASE": "postgres://app:herring@db/app",
    "CURL_USER": "app:mackerel",
    "DB": "host=db password=cod",
    "ANYTHING": "sardine",
}


def test_settings_and_booleans_of_an_encrypted_file_are_not_masked(keyed, locks):
    keyed.write("a.env.age", locks.age("".join(f'{name}="{value}"\n' for name, value in (PLAIN | HIDDEN).items())))
    printed = keyed("exec", "-env-from", "a.env.age", "--", "printenv", *PLAIN, *HIDDEN).out
    assert printed.splitlines() == [*PLAIN.values(), *["(sensitive)"] * len(HIDDEN)]


def test_a_setting_is_masked_if_it_is_the_password_too_or_was_exported_as_a_secret(keyed, locks):
    keyed.write("a.env.age", locks.age("PGUSER=postgres\nPGPASSWORD=postgres\n"))
    flags = ["-env-from", "a.env.age", "-export", 'USER=sensitive("admin")', "-export", 'ON=sensitive("true")']
    assert keyed("exec", *flags, "--", "printenv", "PGUSER", "USER", "ON").out == "(sensitive)\n(sensitive)\ntrue\n"


def test_a_setting_that_is_encrypted_on_its_own_is_not_masked(keyed, locks):
    keyed.write("a.yml", "PGUSER: |\n" + locks.armored("postgres", 2))
    assert keyed("exec", "-env-from", "a.yml", "--", "printenv", "PGUSER").out == "postgres\n"


def run(inlay, out, err, script="echo $S", flags=()):
    """Gives the status and all that was written. `out` and `err` are "pipe", "file" or "null"; `err` may be "same"."""
    with contextlib.ExitStack() as stack:
        kinds = {"pipe": subprocess.PIPE, "null": subprocess.DEVNULL, "same": subprocess.STDOUT}
        paths = [inlay.folder / "out", inlay.folder / "err"]
        files = [stack.enter_context(path.open("wb")) for path in paths]
        process = subprocess.run(
            [INLAY, "exec", *SECRET, *flags, "--", "sh", "-c", script],
            stdout=kinds.get(out, files[0]),
            stderr=kinds.get(err, files[1]),
            cwd=inlay.folder,
            env=inlay.environment(),
            check=False,
        )
    written = [process.stdout or b"", process.stderr or b"", *(path.read_bytes() for path in paths)]
    return process.returncode, b"".join(written).decode()


@pytest.mark.parametrize(
    ("out", "err", "script"),
    [
        ("file", "pipe", "echo $S"),
        ("file", "file", "echo $S"),
        ("pipe", "file", "echo $S"),
        ("pipe", "pipe", r"echo $S; printf '\0'"),
        ("file", "same", r"printf '\0'; echo $S"),
    ],
)
def test_altered_data_fails_the_run(inlay, out, err, script):
    status, written = run(inlay, out, err, script)
    assert status == 1 and "looks like data" in written and "hunter2" not in written


def test_the_programs_own_failure_keeps_its_status(inlay):
    assert run(inlay, "file", "pipe", "echo $S; exit 7")[0] == 7


def test_two_pipes_are_a_log_and_draw_one_warning(inlay):
    status, written = run(inlay, "pipe", "pipe", "echo $S; echo $S")
    assert (status, written.count("warning: masking has altered")) == (0, 1)


@pytest.mark.parametrize(
    ("out", "err", "script", "expected"),
    [
        ("file", "same", "echo $S", "(sensitive)\n"),
        ("pipe", "same", "echo $S", "(sensitive)\n"),
        ("null", "pipe", r"echo $S; printf '\0'", ""),
        ("file", "pipe", r"printf 'a\0'; echo $S >&2", "(sensitive)\na\0"),
    ],
)
def test_a_log_and_data_that_is_unchanged_pass_in_silence(inlay, out, err, script, expected):
    assert run(inlay, out, err, script) == (0, expected)


def test_an_explicit_choice_settles_it(inlay):
    assert run(inlay, "file", "pipe", flags=["-mask=true"]) == (0, "(sensitive)\n")
    assert run(inlay, "file", "pipe", flags=["-mask=false"]) == (0, "hunter2\n")
    inlay.write("inlay.hcl", "exec { mask = true }")
    assert run(inlay, "file", "pipe") == (0, "(sensitive)\n")


def test_thousands_of_secrets_that_begin_alike_are_each_hidden_whole(inlay):
    """Some begin others, and the text between them begins all."""
    words = [f"tok-prod-{number}" for number in range(5000)]
    inlay.write(
        "inlay.hcl",
        'exec { env = { for word in split(" ", file("words")) : replace(word, "-", "_") => sensitive(word) } }',
    )
    inlay.write("words", " ".join(words))
    inlay.write("text", "".join(f"{word} tok-prod-x " for word in words))
    assert inlay("exec", "-mask=true", "--", "cat", "text").out == "(sensitive) tok-prod-x " * 5000
