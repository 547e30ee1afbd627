"""A variable of inlay.hcl is needed only where it is used."""

import pytest

from support.managed import file_block

DECLARED = """
variable "env" {
  type = string
  validation {
    condition     = var.env != "bad"
    error_message = "Not that one."
  }
}
locals { name = "app-${var.env}" }
vault { address = "https://vault.${var.env}.invalid" }
key "prod" { password_file = "${var.env}.password" }
"""
JOB = 'job "j" {\n  datacenters = ["dc1"]\n}\n'


@pytest.fixture(autouse=True)
def configured(inlay):
    inlay.write("inlay.hcl", DECLARED)


def test_commands_that_do_not_use_it_run_without_it(inlay):
    inlay.write("prod.password", "horse\n")
    inlay.write("a.yml", "a: 1\n")
    password = ["-vault-password-file", "prod.password"]
    inlay("secret", "encrypt", "-in-place", "a.yml", *password)
    assert inlay("secret", "decrypt", "a.yml", *password).out == "a: 1\n"
    assert inlay("render", "a.yml", *password).out == "a: 1\n"
    assert inlay("exec", "--", "echo", "ran").out == "ran\n"
    assert "a variable has no value" in inlay("secret", "decrypt", "a.yml", status=1).err
    assert inlay("secret", "decrypt", "a.yml", "-var", "env=prod").out == "a: 1\n"


@pytest.mark.parametrize(
    "template", ["${var.env}", "${local.name}", '${try(var.env, "x")}', "${length(var)}", '${vault("a/b", "c")}']
)
def test_a_use_names_the_variable_and_is_never_a_fallback(inlay, template):
    inlay.write("t.tftpl", template)
    error = inlay("render", "t.tftpl", status=1).err
    assert "a variable has no value" in error and 'its name is "env"' in error


@pytest.mark.parametrize("line", ["content = var.env", 'content = "a"\nhosts = var.env'])
def test_a_file_block_that_uses_it_needs_it(inlay, site, line):
    site.configure(DECLARED, file_block("/a", line))
    assert "a variable has no value" in site.apply(status=1).err
    assert not (site / "a").exists()


def test_a_given_value_is_still_validated(inlay):
    assert "Not that one." in inlay("eval", "1", "-var", "env=bad", status=1).err


def test_check_says_what_it_could_not_check_and_flatten_keeps_the_declaration(inlay):
    assert "var.env has no value, so the settings that use it are not checked" in inlay("config", "check").out
    inlay("config", "flatten", "-out", "flat.hcl")
    assert "https://vault.x.invalid" in inlay("config", "show", "-config", "flat.hcl", "-var", "env=x").out


def test_a_job_takes_a_value_for_a_variable_that_only_the_configuration_declares(inlay):
    inlay.write("j.hcl", JOB)
    inlay.write("j.json", '{"Job": {"ID": "j"}}')
    inlay.write("values.hcl", 'env = "x"')
    for job in ("j.hcl", "j.json"):
        plain = inlay("job", "render", job).out
        assert inlay("job", "render", job, "-var", "env=x").out == plain
        assert inlay("job", "render", job, "-var-file", "values.hcl").out == plain
    assert 'did you mean "env"?' in inlay("job", "render", "j.hcl", "-var", "evn=x", status=1).err
    assert "takes no -var" in inlay("job", "render", "j.json", "-var", "other=x", status=1).err
