"""No job leaks a secret, to inlay's output or to what Nomad stores."""

import json

import pytest

from support.fake_server import fake_server
from support.leak_cases import DECLARED, JOB, SECRET, SENSITIVE_VARIABLE, TAIL, WHOLE, WORD, S, drives, each, write_job

BROKEN_DEFAULTS = [
    f'default = "{WORD}',
    f'default = "{WORD}",',
    f'default = "{WORD}\\q"',
    f"default = {WORD}",
    f'defualt = "{WORD}"',
    f'default "{WORD}"',
    f'default "{WORD}" {{}}',
    f'default: "{WORD}"',
    f'default = "a"\n  default = "{WORD}"',
    f'type = number\n  default = "{WORD}"',
    f"default = <<-EOT\n    {WORD}${{\n  EOT",
]


def search_nomad(audit, nomad):
    versions = nomad.get("job/leaks/versions?diffs=true")
    sources = [nomad.get(f"job/leaks/submission?version={version['Version']}") for version in versions["Versions"]]
    allocations = [nomad.get(f"allocation/{stub['ID']}") for stub in nomad.get("job/leaks/allocations?all=true")]
    stored = [versions, sources, allocations, nomad.get("job/leaks/evaluations"), nomad.get("vars")]
    audit.search("what Nomad stored", json.dumps(stored))


@drives("job plan", "job run", "job render")
@each(
    "task",
    {
        "template": f'template {{\n destination = "secrets/a"\n data = "a=${{{WHOLE}}}"\n}}',
        "env": f'env {{ A = "url:${{{S}}}" }}',
        "none any more": "",
    },
)
def test_a_job(audit, nomad, task):
    # Other tests send this Nomad the secret on purpose, as a region or in an inline job, and it logs their faults.
    log = nomad.folder / "agent.log"
    start = log.stat().st_size
    write_job(audit.inlay, f"env {{ OLD = {WHOLE} }}")
    audit("job", "run", *JOB)
    write_job(audit.inlay, task)
    audit("job", "plan", "-verbose", *JOB, status=None)
    audit("job", "run", "-output", *JOB)
    audit("job", "run", "-verbose", *JOB)
    for mode in ("cluster", "inline"):
        audit("job", "render", "-secrets", mode, *JOB)
    search_nomad(audit, nomad)
    audit.search("Nomad's log", log.read_bytes()[start:])


@drives("job plan")
@each("mode", ["variables", "cluster", "inline"])
@each("wrong", [f"kill_timeout = {S}", f"resources {{ cpu = {S} }}", f"constraint {{ operator = {S} }}"])
def test_a_secret_that_nomad_refuses(audit, wrong, mode):
    write_job(audit.inlay, wrong)
    audit("job", "plan", "-secrets", mode, *JOB, status=None)


@drives("job run", "job plan")
def test_a_secret_that_nomad_cannot_protect(audit):
    write_job(audit.inlay, "", meta=f"a = {S}")
    audit("job", "run", *JOB, status=1)
    audit("job", "plan", "-verbose", "-secrets", "inline", *JOB, status=None)


@drives("job run", "job prune")
def test_a_sensitive_variable(audit, nomad):
    inlay = audit.inlay
    write_job(inlay, "env { A = var.p }", DECLARED)
    inlay.write("p.hcl", f"p = {json.dumps(SECRET, ensure_ascii=False)}")
    audit("job", "run", "-var-file", "p.hcl", *JOB)
    audit("job", "run", *JOB, env={"NOMAD_VAR_p": WORD})
    write_job(inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(f'default = "{TAIL}"'))
    audit("job", "run", *JOB)

    search_nomad(audit, nomad)
    assert SECRET in nomad.variable("nomad/jobs/leaks/t/t").values()
    audit("job", "prune", "-dry-run", "-old-versions", "leaks")
    audit("job", "prune", "-old-versions", "leaks")


@drives("job render", "config check")
@each("default", BROKEN_DEFAULTS)
def test_a_broken_default(audit, default):
    write_job(audit.inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format(default))
    audit.inlay.write("c.hcl", SENSITIVE_VARIABLE.format(default))
    audit("job", "render", *JOB, status=1)
    audit("config", "check", "-config", "c.hcl", status=1)


@drives("job render")
@each("text", [f'p = "{WORD}', f'p = ["{WORD}"]', f'{{"p": {WORD}}}', f'q = "{WORD}"'])
def test_a_broken_value_of_a_variable(audit, text):
    write_job(audit.inlay, "env { A = var.p }", SENSITIVE_VARIABLE.format("type = list(number)"))
    audit.inlay.write("p.hcl", text)
    audit("job", "render", "-var-file", "p.hcl", *JOB, status=1)
    audit("job", "render", *JOB, status=1, env={"NOMAD_VAR_p": text})


@pytest.fixture
def no_other_job(nomad):
    """Nomad does not let a job become parameterized, or stop being so."""
    nomad.stop_jobs()
    yield
    nomad.stop_jobs()


PLAN_FORMS = [[], ["-json-output"], ["-markdown"], ["-no-read"]]
SEVERAL = ["web.nomad.hcl", "other.nomad.hcl"]


@drives("job plan", "job run", "job stale", "job revert", "job stop", "job prune")
@each("mode", ["variables", "inline"])
@pytest.mark.usefixtures("no_other_job")
def test_several_jobs(audit, nomad, mode):
    inlay = audit.inlay
    inlay.write("other.nomad.hcl", 'job "other" {\n type = "batch"\n task "t" {\n driver = "raw_exec"\n }\n }')
    flags = ["-secrets", mode, "-sensitive-var", "p", "-allow-env", "LEAKS", *SEVERAL]
    inlay.env |= {"NOMAD_VAR_p": TAIL, "INLAY_TRACE": 1}

    def write(task):
        write_job(inlay, task, 'variable "p" {}')
        # A parameterized job counts as running, and starts no task.
        file = inlay.folder / "web.nomad.hcl"
        file.write_text(file.read_text().replace('type = "batch"', 'type = "batch"\n parameterized {}'))

    write(f"env {{ A = {WHOLE} }}")
    audit("job", "run", "-verbose", "-detach", *flags)
    earlier = nomad.get("job/leaks")["Version"]
    write('env {\n A = var.p\n B = env("LEAKS")\n }')
    for form in PLAN_FORMS:
        audit("job", "plan", "-verbose", "-detailed-exitcode", *form, *flags, status=2)
    for form in PLAN_FORMS[:2]:
        audit("job", "stale", *form, *flags, status=2 if mode == "variables" else 0)
    audit("job", "run", "-json-output", "-detach", *flags)
    audit("job", "revert", "-verbose", "leaks", earlier)
    if mode == "variables":
        search_nomad(audit, nomad)
    write(f"kill_timeout = {S}")
    for form in PLAN_FORMS[:3]:
        audit("job", "plan", *form, *flags, status=255)
    audit("job", "stop", "-purge", "-verbose", "leaks")
    audit("job", "prune", "-all", "-namespace", "*")


KEY = f"-----BEGIN PRIVATE KEY-----\\n{WORD * 6}\\n{TAIL}\\n-----END PRIVATE KEY-----\\n"


@drives("job plan")
@each(
    "task",
    {
        "a URL": f'env {{ A = "db://app:{WORD}@db" }}',
        "a URL in a template": f'template {{\n destination = "local/a"\n data = "a db://app:{WORD}@db"\n}}',
        "a URL beside a secret": f'env {{ A = "db://app:{WORD}@db?${{{S}}}" }}',
        "an artifact": f'artifact {{ source = "http://app:{WORD}@127.0.0.1:1/a" }}',
        "a key": f'env {{ A = "{KEY}" }}',
        "a key in a template": f'template {{\n destination = "local/a"\n data = "{KEY}"\n}}',
        "a line of YAML": f'template {{\n destination = "local/a"\n data = "password: {WORD}"\n}}',
        "a local": "env { A = local.db_password }",
    },
)
@pytest.mark.usefixtures("no_other_job")
def test_a_secret_in_the_clear(audit, task):
    """The job never starts, and each plan adds or removes the secret."""
    inlay = audit.inlay
    audit.detector.forms = {form: name for form, name in audit.detector.forms.items() if "PRIVATE" not in name}

    def write(text):
        write_job(inlay, text, f'locals {{ db_password = "{WORD}" }}' if "local." in task else "")
        file = inlay.folder / "web.nomad.hcl"
        file.write_text(file.read_text().replace('type = "batch"', 'type = "batch"\n parameterized {}'))

    for before, after in (("", task), (task, "")):
        write(before)
        inlay("job", "run", *JOB)
        write(after)
        for form in PLAN_FORMS[:3]:
            audit("job", "plan", "-verbose", "-detailed-exitcode", *form, *JOB, status=2)


@drives("job plan")
def test_a_jwt_that_a_server_repeats(audit):
    write_job(audit.inlay, "")
    audit.inlay.write("inlay.hcl", f'nomad {{\n login "jwt" {{ jwt = "{WORD}.{TAIL}" }}\n}}')
    with fake_server(lambda request: (400, request.body)) as server:
        assert "login" in audit("job", "plan", "-address", server.address, *JOB, status=255).summary


LOOKS = [["check"], ["check", "-json-output"], ["check", "-markdown"], ["check", "-offline"], ["preview"]]
OWN = '{{ with secret "secret/leaks" }}%s{{ end }}'


@drives("job check", "job preview", "refs")
@each(
    "data",
    {
        "a value that breaks": OWN % "A={{ .Data.data.whole }}",
        "a whole line": OWN % "{{ .Data.data.word }}=1\n{{ .Data.data.whole }}",
        "a function that fails": OWN % "A={{ parseInt .Data.data.word }}{{ index .Data.data .Data.data.word }}",
        "a secret path": OWN % "A={{ key .Data.data.word }}{{ nomadVar .Data.data.word }}{{ secret .Data.data.word }}",
        "a variable": 'A={{ with nomadVar "leaks" }}{{ .whole | toJSON }}{{ .wrod }}{{ end }}',
        "a value of HCL": f'A=${{{WHOLE}}}\nB={{{{ key "${{{S}}}" }}}}{{{{ nomadVar "${{{S}}}" }}}}',
        "a syntax error": f'A={{{{ "${{{S}}}" ) }}}}',
        "in the clear": f"PASSWORD={WORD} {{{{ nope }}}}\nU=pg://a:{TAIL}@b {{{{ parseInt (env `TOKEN`) }}}}",
    },
)
def test_a_look_into_a_job(audit, data):
    task = f'vault {{}}\nenv {{ TOKEN = "{TAIL}" }}\ntemplate {{\nenv = true\ndestination = "secrets/a"\ndata = <<T\n{data}\nT\n}}'
    write_job(audit.inlay, task)
    for look in LOOKS:
        audit("job", *look, *JOB, status=None)
    audit("refs", *JOB, status=None)


@drives("job check", "job preview")
@each("mode", ["variables", "cluster", "inline"])
def test_a_check_of_a_secret_that_nomad_refuses(audit, mode):
    write_job(audit.inlay, f"env {{ A = {WHOLE} }}\nconstraint {{ operator = {S} }}")
    for look in LOOKS:
        audit("job", *look, "-secrets", mode, *JOB, status=None)
    audit("job", "preview", "-reveal", "-secrets", mode, *JOB, status=None, gives="stdout")
