"""No plan, diff, state, hook or bundle leaks the secret in a managed file."""

import json

import pytest

from support.leak_cases import MAKING, OPENING, SECRET, SITE, WHOLE, S, configure, drives, each


def plan_and_apply(audit, status=0, gives="root/a"):
    for flags in ([], ["-json"]):
        audit("plan", *SITE, *flags)
    audit("apply", *SITE, "-diff", "-json", status=status, gives=gives)


@drives("bundle make", "bundle publish", "bundle show", "bundle apply", "watch")
def test_a_bundle(audit, consul):
    inlay = audit.inlay
    configure(inlay, f"1 ${{{WHOLE}}}")
    audit("bundle", "make", *MAKING, "-out", "web.bundle")
    audit("bundle", "publish", "consul://leak-bundles", *MAKING)
    audit.search("Consul", json.dumps(consul.get("kv/leak-bundles?recurse")))
    audit("bundle", "show", "web.bundle", *OPENING)
    audit("bundle", "apply", "web.bundle", *OPENING, "-diff", gives="host/a")
    audit("bundle", "apply", "web.bundle", *OPENING, "-host", "other", status=1)
    inlay.write("host/a", f"drifted {SECRET}")
    audit("bundle", "show", "consul://leak-bundles", "-host", "web", *OPENING, "-json")
    audit.watch("-bundle", "consul://leak-bundles", "-host", "web", *OPENING, until="every file", gives="host/a")
    inlay.write("web.bundle", (inlay.folder / "web.bundle").read_bytes()[:-1])
    audit("bundle", "show", "web.bundle", *OPENING, status=1)
    assert "ssh-keygen" in audit.programs


@pytest.fixture
def applied(seeded, audit):
    """A secret is in place, as the old side of each later diff."""
    configure(audit.inlay, f"1 ${{{WHOLE}}}")
    plan_and_apply(audit)


@drives("plan", "apply")
def test_what_validate_prints(audit, applied):
    configure(audit.inlay, f"2 ${{{S}}}", 'validate = ["sh", "-c", "cat $0; exit 1", "%s"]')
    plan_and_apply(audit, status=1, gives=None)


@drives("plan", "apply", "watch")
def test_what_on_change_prints(audit, applied):
    configure(audit.inlay, f"3 ${{{S}}}", 'on_change = ["sh", "-c", "cat root/a; exit 1"]')
    plan_and_apply(audit, status=1)
    audit.watch(*SITE, "-log-format", "json", until="on_change")


@drives("apply")
@each(
    "attribute",
    [f"{name} = {S}" for name in ("mode", "owner", "path", "pipe", "hosts", "source", "timeout", "for_each")]
    + [f"{name} = [{S}]" for name in ("on_change", "validate", "for_each")],
)
def test_a_secret_attribute_of_a_file(audit, attribute):
    configure(audit.inlay, "a", attribute)
    audit("apply", *SITE, status=1)


@drives("plan", "apply")
def test_the_old_side_of_a_diff(audit, applied):
    """As it was left, after drift, and with the state lost."""
    configure(audit.inlay, "public")
    audit("plan", *SITE)
    audit.inlay.write("root/a", f"drifted {SECRET}\n")
    audit("plan", *SITE)
    (audit.inlay.folder / "state/state.json").unlink()
    plan_and_apply(audit, gives=None)


@drives("plan", "apply", "watch")
def test_inlays_own_token_and_a_program_under_watch(audit):
    configure(audit.inlay, f"${{vault_token()}} ${{{S}}}")
    plan_and_apply(audit)
    audit("watch", *SITE, "-export", f"A={WHOLE}", "--", "printenv", "A")
