"""A `jobs` block of inlay.hcl, and `-sensitive-var`, set a job's options with no change to its file."""

import pytest

JOB = """
variable "%s" { default = "none" }
job "web" {
  task "server" {
    env { VALUE = var.%s }
  }
}
"""


def write_job(inlay, path, variable="image"):
    inlay.write(path, JOB % (variable, variable))


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("jobs/prod/*.hcl", True),
        ("./jobs/*/web.*", True),
        ("jobs", True),
        ("jobs/prod/", True),
        (".", True),
        ("*", True),
        ("**/web.nomad.hcl", True),
        ("jobs/prod/web.nomad.hcl", True),
        ("jobs/*.hcl", False),
        ("*.hcl", False),
        ("jobs/pro", False),
        ("jobs/dev/**", False),
    ],
)
def test_a_pattern_starts_at_its_file(inlay, pattern, matches):
    write_job(inlay, "repo/jobs/prod/web.nomad.hcl")
    inlay.write("repo/inlay.hcl", f'jobs "{pattern}" {{ vars = {{ image = "matched" }} }}')
    printed = inlay("job", "render", "-config", "repo/inlay.hcl", "repo/jobs/prod/web.nomad.hcl").out
    assert ('"matched"' in printed) == matches


def test_flags_beat_later_blocks_which_beat_earlier_ones_and_the_environment(inlay):
    write_job(inlay, "jobs/web.nomad.hcl")
    inlay.write("a.vars", 'image = "first"')
    inlay.write("inlay.hcl", 'jobs "jobs" { var_files = ["a.vars"] }')
    render = ("job", "render", "jobs/web.nomad.hcl")
    assert '"first"' in inlay(*render, env={"NOMAD_VAR_image": "environment"}).out
    inlay.write("inlay.hcl", 'jobs "jobs" { var_files = ["a.vars"] }\njobs "**" { vars = { image = "second" } }')
    assert '"second"' in inlay(*render).out
    assert '"flag"' in inlay(*render, "-var", "image=flag").out


def test_a_shared_file_may_set_what_only_another_job_declares(inlay):
    write_job(inlay, "jobs/web.nomad.hcl")
    write_job(inlay, "jobs/db.nomad.hcl", "size")
    inlay.write("inlay.hcl", 'jobs "jobs" { var_files = ["a.vars"] }')
    inlay.write("a.vars", 'image = "web"\nsize = 3')
    inlay("job", "render", "jobs/web.nomad.hcl")
    inlay.write("a.vars", 'imgae = "web"')
    assert 'did you mean "image"' in inlay("job", "render", "jobs/web.nomad.hcl", status=1).err


@pytest.mark.parametrize(
    ("configuration", "flags"),
    [
        ("", ["-sensitive-var", "image"]),
        ('jobs "*" { sensitive_vars = ["image"] }', []),
        ('jobs "*" { vars = { image = sensitive("hunter2") } }', []),
    ],
)
def test_a_variable_is_made_secret_from_outside(inlay, configuration, flags):
    write_job(inlay, "web.nomad.hcl")
    inlay.write("inlay.hcl", configuration)
    printed = inlay("job", "render", *flags, "web.nomad.hcl", env={"NOMAD_VAR_image": "hunter2"}).out
    assert "hunter2" not in printed and "secrets/inlay.env" in printed
