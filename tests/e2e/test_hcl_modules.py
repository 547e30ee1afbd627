"""Variables, locals, dynamic blocks and run-time names, with `nomad job run -output` as the judge."""

import json
import subprocess

import pytest

from support.programs import program


def job(declarations="", meta="", task=""):
    return (
        f'{declarations}\njob "j" {{\n  meta = {{\n{meta}\n  }}\n'
        f'  group "g" {{\n    task "t" {{\n      driver = "raw_exec"\n{task}\n    }}\n  }}\n}}\n'
    )


def nomad_reads(inlay, name, *flags, env=None):
    """The job as Nomad parses it, or None if it refuses."""
    result = subprocess.run(
        [program("nomad"), "job", "run", "-output", *flags, name],
        cwd=inlay.folder,
        env=inlay.environment(env),
        capture_output=True,
        check=False,
    )
    return json.loads(result.stdout) if result.returncode == 0 else None


def assert_same_as_nomad(inlay, text, *flags, env=None):
    inlay.write("job.hcl", text)
    expected = nomad_reads(inlay, "job.hcl", *flags, env=env)
    assert expected is not None
    inlay.write("static.hcl", inlay("job", "render", *flags, "job.hcl", env=env).stdout)
    assert nomad_reads(inlay, "static.hcl") == expected
    return expected["Job"]


def test_run_time_names_come_out_as_in_nomad(inlay):
    written = [
        "attr.cpu.arch",
        '"${meta["a-b"]}"',
        '"${foo[0].x}"',
        '"${foo.0}"',
        '"${ foo }"',
        '"${  foo}x"',
        '"${foo  }x"',
        '"${\tfoo\t}"',
        "upper(foo.bar)",
        'strlen("${foo}")',
        'try(foo.bar, "d")',
        "can(foo)",
        'foo == "x" ? "a" : "b"',
        '"${foo == "x" ? "a" : foo}"',
        '"x ${~ foo ~} y"',
        '"${foo}}"',
        '"${foo} }"',
        '"{\\"a\\": {\\"b\\": ${NOMAD_PORT_http}}}"',
        '"$${foo} ${foo}"',
        'join(",", [for foo in ["a"] : "${foo}${bar}"])',
        "<<T\n${NOMAD_IP_http}:${NOMAD_PORT_http}\n${ node.unique.name }\nT",
    ]
    assert_same_as_nomad(inlay, job(meta="\n".join(f"k{i} = {text}" for i, text in enumerate(written))))


def test_odd_syntax_reads_as_in_nomad(inlay):
    written = [
        "jsonencode({ a : 1, b = 2,\n c = 3 # c\n /* d */ // e\n })",
        "jsonencode({\n for k, v in { a = 1 } :\n k => v\n})",
        "jsonencode([\n1,\n2 +\n3\n])",
        "(1 +\n2)",
        '"${\n1\n}x"',
        "<<-T\n\t  a\n\n\t    ${1} b\n\t  %{ for x in [1, 2] ~}\n\t  - ${x}\n\t  %{ endfor ~}\n\tT",
        "<<T\na ${~ 1 ~} \n\n b $ % $$ ${2}T\nT",
        "<<-T\n  ${1}\n${2}\n  x\n  T",
        "jsonencode([[{ a = [1, 2] }], [{ a = [3] }]][*][*].a[0])",
        "jsonencode(convert([{ b = 2 }, { b = 10 }, { b = null }], set(object({ b = number }))))",
        'jsonencode(convert([["b"], ["a", "c"], []], set(list(string))))',
        "jsonencode(false ? convert([], list(string)) : [1])",
        "0.1 + 0.2 == 0.3",
        "5.5 % 2",
        "7 % 0",
        "9223372036854775807 + 1",
        "-9223372036854775808 * -1",
        "1e-3 * 3",
        "1 - -1-1",
        "<<T\nx\n\u00a0T",
        'jsonencode(true ? 1 : "x${null}")',
        'jsonencode(coalesce(convert([10, 2], set(number)), ["x"]))',
        'jsonencode(true ? convert([10, 2], list(number)) : convert(["x"], set(string)))',
    ]
    assert_same_as_nomad(inlay, job(meta="\n".join(f"k{i} = {text}" for i, text in enumerate(written))))


DECLARED = """
variable "plain" {}
variable "count" { type = number }
variable "on" { default = false }
variable "tags" {
  description = "Tags."
  type        = set(string)
  default     = []
  validation {
    condition     = length(var.tags) < 4
    error_message = "Too many tags."
  }
}
variable "port" {
  type    = object({ name = string, to = number })
  default = { name = "http", to = "80", extra = 1 }
}
variable "nothing" { default = null }
variables {
  a = "default"
  b = "default"
  c = "default"
  d = "default"
}
locals {
  late  = "${local.early}!"
  twice = 1
}
locals {
  early = var.plain
  twice = 2
}
"""


def test_variables_take_their_values_in_nomads_order(inlay):
    inlay.write("one.hcl", 'c = "one"\nd = "one"\ntags = ["b", "a", "b"]\n')
    inlay.write("two.json", '{"//": "a comment", "d": "two", "count": 1.5, "plain": "${x}"}')
    flags = ["-var", "d=[flag]", "-var-file", "one.hcl", "-var-file", "two.json", "-var", "on=true"]
    env = {f"NOMAD_VAR_{name}": "environment" for name in ["b", "c", "d", "undeclared"]}
    text = job(DECLARED, 'all = jsonencode(var)\nlocals = jsonencode([local.late, local["twice"]])')
    values = json.loads(assert_same_as_nomad(inlay, text, *flags, env=env)["Meta"]["all"])
    assert [values[name] for name in "abcd"] == ["default", "environment", "one", "[flag]"]


@pytest.mark.parametrize("save", [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n"), str.strip])
def test_a_job_and_a_var_file_read_the_same_however_they_were_saved(inlay, save):
    inlay.write("vars.hcl", save('# values\nplain = "é"\ncount = 2\n'))
    text = save(job(DECLARED, 'all = jsonencode(var)\nname = "${node.unique.name}"'))
    assert "é" in assert_same_as_nomad(inlay, text, "-var-file", "vars.hcl")["Meta"]["all"]


def test_a_local_sees_the_definitions_before_it_as_in_nomad(inlay):
    definitions = ["a = 1", "b = local.a", "a = local.a + 1", 'n = "a"', "c = local[local.n]", "d = keys(local)"]
    text = job("\n".join(f"locals {{ {definition} }}" for definition in definitions), "all = jsonencode(local)")
    values = json.loads(assert_same_as_nomad(inlay, text)["Meta"]["all"])
    assert values == {"a": 2, "b": 1, "c": 2, "d": ["a", "b", "c", "n"], "n": "a"}


def test_a_local_picked_by_a_computed_name_reads_nothing_for_the_others(inlay):
    declarations = 'variables { env = "dev" }\nlocals {\n dev = "d"\n prod = decrypt_file("absent")\n}'
    inlay.write("job.hcl", job(declarations, "k = local[var.env]"))
    assert '"d"' in inlay("job", "render", "job.hcl").out
    assert 'did you mean "prod"?' in inlay("job", "render", "-var", "env=prd", "job.hcl", status=1).err


def test_only_the_last_flag_for_a_variable_counts(inlay):
    assert_same_as_nomad(inlay, job('variable "a" { type = number }', "k = var.a"), "-var", "a=x", "-var", "a=1")


def test_dynamic_blocks_expand_as_in_nomad(inlay):
    task = """
      dynamic "template" {
        for_each = { b = ["x", "y"], a = ["z"] }
        iterator = it
        content {
          destination = it.key
          data        = join(",", it.value)
          dynamic "wait" {
            for_each = it.key == "a" ? [1] : []
            content { min = "${wait.value + wait.key}s" }
          }
        }
      }
      template { destination = "between" }
      dynamic "template" {
        for_each = setunion(["q", "p"])
        content { destination = "${template.key}${template.value}" }
      }
    """
    templates = assert_same_as_nomad(inlay, job(task=task))["TaskGroups"][0]["Tasks"][0]["Templates"]
    assert [template["DestPath"] for template in templates] == ["a", "b", "between", "pp", "qq"]


@pytest.mark.parametrize(
    ("declarations", "value", "flags", "message"),
    [
        ('variable "a" {}', "1", [], "a variable has no value"),
        ('variable "name" { default = 1 }', "1", ["-var", "nmae=2"], 'did you mean "name"?'),
        ('variable "a" { default = ["x"] }', "1", ["-var", 'a=["x", "y"]'], "whose type is tuple([string])"),
        ('variable "a" { type = number }', "1", ["-var", "a=x"], '"x" is not a number'),
        ('variable "a" { type = any }', "1", ["-var", "a=1"], "not a type"),
        ('variable "a" { type = list }', "1", ["-var", "a=[]"], "not a type"),
        ('variable "a" { defualt = 1 }', "1", [], 'did you mean "default"?'),
        ('variable "a" { default = upper("a") }', "1", [], "a function cannot be called here"),
        ('variable "a" { default = var.b }', "1", [], "a name cannot be used here"),
        ('variables { a = 1 }\nvariable "a" {}', "1", [], "a variable is declared twice"),
        (DECLARED, "1", ["-var=plain=", "-var=count=1", "-var=tags=[1,2,3,4]"], "Too many tags."),
        ("locals {\n a = local.b\n b = local.a\n}", "1", [], "a local depends on itself"),
        ("locals { unused = [][0] }", "1", [], "no such index"),
        ("variables { image = 1 }", "var.imgae", [], 'did you mean "image"?'),
        ("locals { image = 1 }", "local.imgae", [], 'did you mean "image"?'),
        ("", "foo + 1", [], "is not a number"),
        ("", "foo[1 + 1]", [], "this value has no elements"),
        ("", "foo[*].x", [], "this value has no attributes"),
        ("", '"${foo:-x}"', [], "write $${"),
        ("", "jsonencode({ a.b = 1 })", [], "put a name in quotes"),
        ("locals { a = 1, b = 2 }", "1", [], "only one attribute"),
        ("locals {\n a = 1\n a = 2\n}", "1", [], "an attribute is set twice"),
    ],
)
def test_what_nomad_refuses_is_refused_with_the_cause(inlay, declarations, value, flags, message):
    inlay.write("job.hcl", job(declarations, f"k = {value}"))
    assert nomad_reads(inlay, "job.hcl", *flags) is None
    assert message in inlay("job", "render", *flags, "job.hcl", status=1).err


def test_one_run_names_every_unset_variable(inlay):
    inlay.write("job.hcl", job('variable "a" {}\nvariable "b" {}'))
    error = inlay("job", "render", "job.hcl", status=1).err
    assert "job.hcl:1:1" in error
    assert "job.hcl:2:1" in error


SENSITIVE = 'variable "pin" {\n  type      = number\n  sensitive = true\n}'


def test_a_sensitive_variable_stays_out_of_the_job(inlay):
    inlay.write("job.hcl", job(SENSITIVE, task="env { PIN = var.pin }"))
    assert "86420" not in inlay("job", "render", "-var", "pin=86420", "job.hcl").out


@pytest.mark.parametrize(
    "flags", [["-var", "pin=hunter2"], ["-var-file", "typed.hcl"], ["-var-file", "broken.hcl"], ["-var-file", "v.json"]]
)
def test_a_bad_value_for_a_sensitive_variable_is_not_quoted(inlay, flags):
    inlay.write("job.hcl", job(SENSITIVE))
    inlay.write("typed.hcl", 'pin = "hunter2"')
    inlay.write("broken.hcl", 'pin = "hunter2')
    inlay.write("v.json", '{"pin": "hunter2",}')
    error = inlay("job", "render", *flags, "job.hcl", status=1).err
    assert "hunter2" not in error
    assert "withheld" in error
