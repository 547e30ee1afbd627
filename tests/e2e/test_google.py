"""gcp_secret and Google's credentials, against the mock of tests/support/google.py."""

import base64
import json
from pathlib import Path

import pytest

from support.fake_server import fake_server
from support.google import ACCOUNT, INSTANCE, KEY, google_error
from support.reading import block, failure, value
from support.watching import file_block

CALL = 'gcp_secret("db")'
BYTES = bytes(range(256))


@pytest.fixture(autouse=True)
def stored(inlay, google):
    """There are no credentials yet, and nothing is on PATH."""
    google.secrets |= {
        "projects/shop/secrets/db": ["DESTROYED", "DISABLED", b"old", b"hunter2"],
        "projects/shop/secrets/key": [BYTES],
        "projects/other/secrets/db": [b"of another project"],
        "projects/shop/locations/us-east1/secrets/db": [b"regional"],
    }
    inlay.env |= google.endpoints | {"PATH": inlay.folder}


def test_each_way_to_name_a_secret(inlay, google):
    inlay.write("inlay.hcl", block("gcp", name="other", project="other"))
    expected = {
        CALL: "hunter2",
        'gcp_secret("db", { version = 3 })': "old",
        'gcp_secret("projects/shop/secrets/db/versions/3")': "old",
        'gcp_secret("db", { project = "other" })': "of another project",
        'gcp_secret("db", { cluster = "other" })': "of another project",
        'gcp_secret("db", { location = "us-east1" })': "regional",
        'gcp_secret("projects/shop/locations/us-east1/secrets/db")': "regional",
        'base64encode(gcp_secret("key"))': base64.b64encode(BYTES).decode(),
        'try(gcp_secret("none"), gcp_secret("db", { version = 1 }), "absent")': "absent",
    }
    assert value(inlay, f"[{', '.join(expected)}]", env=google.env) == list(expected.values())
    for arguments, cause in {
        '"db", { version = 2 }': "is disabled",
        '"projects/shop/secrets/db", { project = "other" }': "two different places",
        '"projects/shop/secrets/../x"': "cannot have this name",
        '"db", { location = "a.example.com/" }': "cannot have this name",
    }.items():
        assert cause in failure(inlay, f"try(gcp_secret({arguments}), 1)", env=google.env)


def test_each_kind_of_file_gives_one_token_for_the_run(inlay, google):
    inlay.env["GOOGLE_CLOUD_PROJECT"] = "shop"
    for name, (path, owner) in google.credential_files(inlay.folder).items():
        google.server.requests.clear()
        assert value(
            inlay, f'[{CALL}, gcp_secret("db", {{ version = 3 }})]', env={"GOOGLE_APPLICATION_CREDENTIALS": path}
        ) == ["hunter2", "old"]
        assert (google.callers[-1], [request.path for request in google.server.requests].count("/token")) == (owner, 1)
        assert google.server.requests[-1].headers["X-Goog-User-Project"] == ("pay" if name == "user" else None)


def test_the_first_place_that_has_credentials_wins_and_gives_the_project(inlay, google):
    files = google.credential_files(inlay.folder)
    inlay.env |= google.instance_env | {"CLOUDSDK_CONFIG": ""}
    assert (value(inlay, CALL), google.callers[-1]) == ("hunter2", INSTANCE)
    inlay.write(
        "home/.config/gcloud/application_default_credentials.json", "\ufeff" + Path(files["user"][0]).read_text()
    )
    assert "no Google Cloud project is set" in failure(inlay, f"try({CALL}, 1)")
    for variables, owner in (
        ({"GOOGLE_CLOUD_PROJECT": "shop"}, "user"),
        ({"GOOGLE_APPLICATION_CREDENTIALS": files["external"][0]}, "federated"),
        ({"GOOGLE_OAUTH_ACCESS_TOKEN": google.token("given")}, "given"),
        ({"GOOGLE_CREDENTIALS": Path(files["account"][0]).read_text(), "GOOGLE_CLOUD_PROJECT": ""}, ACCOUNT),
    ):
        inlay.env |= variables
        assert (value(inlay, CALL), google.callers[-1]) == ("hunter2", owner)
    inlay.write("inlay.hcl", block("gcp", project="shop", credentials_file="user.json"))
    assert (value(inlay, CALL), google.callers[-1]) == ("hunter2", "user")


def test_a_file_as_windows_saves_it_is_read_or_its_encoding_is_named(inlay, google):
    fields = json.loads(Path(google.credential_files(inlay.folder)["account"][0]).read_text())
    text = json.dumps(fields, indent=2).replace("\n", "\r\n")
    inlay.env["GOOGLE_APPLICATION_CREDENTIALS"] = inlay.write("saved.json", text.encode("utf-8-sig"))
    assert value(inlay, CALL) == "hunter2"
    inlay.write("saved.json", text.encode("utf-16"))
    assert "UTF-16" in failure(inlay, CALL)


def test_a_metadata_service_that_is_not_googles_is_asked_once(inlay):
    with fake_server(lambda request: (503, b"")) as other:
        message = failure(inlay, CALL, env={"GCE_METADATA_HOST": other.address.removeprefix("http://")})
    assert ("there are no credentials" in message, len(other.requests)) == (True, 1)


def test_other_files_go_to_gcloud_once_but_not_for_a_configuration_that_was_merely_found(inlay, google):
    inlay.write(
        "gcloud", f'#!/bin/sh\necho "$GOOGLE_APPLICATION_CREDENTIALS $*" >> runs\necho {google.token("cli")}\n'
    ).chmod(0o755)
    path = inlay.write("other.json", json.dumps({"type": "impersonated_service_account"}))
    inlay.write("inlay.hcl", block("gcp", project="shop", credentials_file=path))
    assert "runs no program" in inlay("doctor").out and not (inlay.folder / "runs").exists()
    assert value(inlay, f'[{CALL}, gcp_secret("db", {{ version = 3 }})]') == ["hunter2", "old"]
    assert (inlay.folder / "runs").read_text() == f"{path} auth application-default print-access-token\n"


def test_a_refusal_names_the_caller_and_the_permission(inlay, google):
    google.denied.add(ACCOUNT)
    inlay.env["GOOGLE_APPLICATION_CREDENTIALS"] = google.credential_files(inlay.folder)["account"][0]
    message = failure(inlay, f"try({CALL}, 1)")
    assert "secretmanager.versions.access is needed" in message and f"the caller is {ACCOUNT}" in message
    assert f"{ACCOUNT}, from GOOGLE_APPLICATION_CREDENTIALS; the project is shop" in inlay("doctor").out


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"payload": {"data": "aHVudGVyMg==", "dataCrc32c": "1"}}), "does not match its checksum"),
        ((200, {"payload": {}}), "makes no sense"),
        ((404, b"<html>"), "answered 404"),
        (google_error(400, "FAILED_PRECONDITION", "Its key is not available."), "refuses the request"),
        (google_error(400, "FAILED_PRECONDITION", f"{KEY} is not enabled, current state is: DESTROYED."), "refuses"),
        (google_error(400, "FAILED_PRECONDITION", "[secrets/DESTROYED/versions/1] is in DISABLED state."), "disabled"),
        (google_error(401, "UNAUTHENTICATED"), "does not accept"),
        (google_error(429, "RESOURCE_EXHAUSTED"), "rate limit"),
    ],
)
def test_no_other_failure_becomes_a_fallback(inlay, google, reply, cause):
    with fake_server(lambda request: reply) as server:
        env = google.env | {"CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER": server.address}
        assert cause in failure(inlay, f"try({CALL}, 1)", "-set=gcp.max_retries=0", env=env)


def test_watch_polls_and_renews_its_token(inlay, google, watch):
    google.lifetime = 2
    watcher = watch(file_block("a", CALL), flags=["-poll", "100ms"], env=google.instance_env)
    watcher.until(lambda: len(google.owners) > 1, "a second token")
    google.secrets["projects/shop/secrets/db"].append(b"rotated")
    watcher.writes("a", "rotated")


def test_ansibles_lookup_and_a_go_template(inlay, google):
    lookups = [
        "key='db', version=3",
        "name='db', project='other', auth_kind='application'",
        "key='db', location='us-east1'",
    ]
    inlay.write(
        "a.j2", "|".join(f"{{{{ lookup('google.cloud.gcp_secret_manager', {options}) }}}}" for options in lookups)
    )
    assert inlay("render", "a.j2", env=google.env).out == "old|of another project|regional"
    inlay.write("b.j2", "{{ lookup('gcp_secret_manager', key='db', on_error='ignore') }}")
    assert "`on_error` must be strict" in inlay("render", "b.j2", env=google.env, status=1).err
    inlay.write("a.ctmpl", '{{ gcp_secret "db" (sprig_dict "version" 3) }}')
    assert inlay("render", "a.ctmpl", env=google.env).out == "old"


def test_the_bindings_hold_only_names_that_are_safe_in_a_shell(inlay):
    names = [
        '"db", { version = 2 }',
        '"db"',
        '"projects/p/locations/l/secrets/s"',
        '"a;b"',
        '"db", { project = env("P") }',
    ]
    inlay.write("a.tpl", "\n".join(f"${{gcp_secret({name})}}" for name in names))
    lines = inlay("refs", "-policy", "gcp", "a.tpl").out.splitlines()
    grant = ' --member="$MEMBER" --role=roles/secretmanager.secretAccessor'
    assert [line for line in lines if not line.startswith("#")] == [
        f"gcloud secrets add-iam-policy-binding {secret}{grant}" for secret in ("db", "s --project=p --location=l")
    ]
    assert sum(line.startswith("# Not covered") for line in lines) == 2
