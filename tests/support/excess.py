"""Inputs past a limit. The tests check each refusal's words, and the benchmark its cost."""

import dataclasses
from collections.abc import Callable

DEEP = 100_000


@dataclasses.dataclass(frozen=True)
class Excess:
    name: str
    # The words after `inlay`. The last is the name of the file that holds `text`.
    command: str
    text: Callable[[], str]
    # What the error must say.
    limit: str


HCL = "render t.tftpl"
JINJA = "render t.j2"
GO = "render t.ctmpl"
JOB = "job render job.hcl"
HCL1 = "config check -schema nomad agent.hcl"
HCL1_JSON = "config check -schema nomad agent.json"
PLAN = "plan -root root -state state -config site.hcl"
JSON = "data -data a.json"
YAML = "data -data a.yml"
SOPS = "secret encrypt -format sops -recipient age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"


def nested(opening: str, closing: str, inner: str = "1") -> str:
    return opening * DEEP + inner + closing * DEEP


def hcl_chain(first: str, step: str, links: int = 100) -> str:
    """A job whose locals each make `step` of the one before, which is `@` in it."""
    lines = "".join(f"v{n + 1} = {step.replace('@', f'local.v{n}')}\n" for n in range(links))
    return f'locals {{\nv0 = {first}\n{lines}}}\njob "a" {{ name = local.v{links} }}\n'


def hcl_loops(body: str, depth: int = 2) -> str:
    """`big` is a string of a megabyte."""
    loops = "[for i in range(1000) : " * depth + body + "]" * depth
    return f'${{length([for big in [format("%1000000d", 1)] : {loops}])}}'


def jinja_chain(first: str, step: str, links: int = 100) -> str:
    return f"{{% set n = namespace(v={first}) %}}{{% for i in range({links}) %}}{{% set n.v = {step} %}}{{% endfor %}}"


def jinja_loops(body: str) -> str:
    loop = "{% for i in range(100000) %}"
    return "{% set big, all = 'a' * 1000000, [] %}" + loop * 2 + body + "{% endfor %}" * 2


def go_chain(first: str, step: str, links: int = 100) -> str:
    return f"{{{{ $v := {first} }}}}{{{{ range {links} }}}}{{{{ $v = {step} }}}}{{{{ end }}}}"


def go_loops(body: str) -> str:
    return '{{ $big := sprig_repeat 1000000 "a" }}{{ range 100000 }}{{ range $i := 100000 }}' + body + "{{ end }}" * 2


def managed_files(blocks: int, size: int) -> str:
    """Blocks of 100 files each, all different and of `size` bytes."""
    block = (
        f'file "@" {{\nfor_each = range(100)\npath = "/@/${{each.key}}"\ncontent = "@/${{each.key}}{"a" * size}"\n}}\n'
    )
    return "".join(block.replace("@", str(n)) for n in range(blocks))


def aliases(first: str = "x", step: str = "[*@, *@]") -> str:
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {step.replace('@', f'a{n}')}\n" for n in range(60))


LEVELS = "256 levels"
NESTING = [
    Excess("HCL brackets", HCL, lambda: "${" + nested("[", "]") + "}", LEVELS),
    Excess("HCL parentheses", HCL, lambda: "${" + nested("(", ")") + "}", LEVELS),
    Excess("HCL objects", HCL, lambda: "${" + nested("{a=", "}") + "}", LEVELS),
    Excess("HCL calls", HCL, lambda: "${" + nested("abs(", ")") + "}", LEVELS),
    Excess("HCL strings", HCL, lambda: nested('${"', '"}'), LEVELS),
    Excess("HCL signs", HCL, lambda: "${" + nested("!", "") + "}", LEVELS),
    Excess("HCL conditionals", HCL, lambda: "${" + nested("true ? 1 : ", "") + "}", LEVELS),
    Excess("HCL splats", HCL, lambda: "${" + nested("", "[*]") + "}", "levels"),
    Excess("HCL directives", HCL, lambda: nested("%{if true}", "%{endif}"), LEVELS),
    Excess("HCL blocks", JOB, lambda: nested("a {\n", "}\n", ""), LEVELS),
    Excess("HCL locals", JOB, lambda: hcl_chain("1", "@", DEEP), "1536 levels"),
    Excess("HCL1 brackets", HCL1, lambda: "a = " + nested("[", "]"), LEVELS),
    Excess("HCL1 blocks", HCL1, lambda: nested("a {", "}", ""), LEVELS),
    Excess("HCL1 labels", HCL1, lambda: nested("a ", "", "{}"), LEVELS),
    Excess("HCL1's JSON objects", HCL1_JSON, lambda: nested('{"a":', "}"), LEVELS),
    Excess("HCL1's JSON brackets", HCL1_JSON, lambda: '{"a":' + nested("[", "]") + "}", LEVELS),
    Excess("JSON brackets", JSON, lambda: nested("[", "]"), LEVELS),
    Excess("JSON objects", JSON, lambda: nested('{"a":', "}"), LEVELS),
    Excess("JSON configuration", "config check inlay.json", lambda: nested('{"a":', "}"), LEVELS),
    Excess("JSON job", "job render job.json", lambda: nested('{"a":', "}"), LEVELS),
    Excess("JSON for SOPS", f"{SOPS} a.json", lambda: nested('{"a":', "}"), "nested too deeply"),
    Excess("YAML brackets", YAML, lambda: "a: " + nested("[", "]"), LEVELS),
    Excess("YAML maps", YAML, lambda: "a: " + nested("{a: ", "}"), LEVELS),
    Excess("YAML dashes", YAML, lambda: nested("- ", ""), LEVELS),
    Excess("YAML for SOPS", f"{SOPS} a.yaml", lambda: "a: " + nested("[", "]"), "nested too deeply"),
    Excess("Jinja brackets", JINJA, lambda: "{{ " + nested("[", "]") + " }}", LEVELS),
    Excess("Jinja dicts", JINJA, lambda: "{{ " + nested("{1:", " }") + " }}", LEVELS),
    Excess("Jinja calls", JINJA, lambda: "{{ " + nested("range(", ")") + " }}", LEVELS),
    Excess("Jinja signs", JINJA, lambda: "{{ " + nested("not ", "") + " }}", "levels"),
    Excess("Jinja conditionals", JINJA, lambda: "{{ " + nested("1 if false else ", "") + " }}", "levels"),
    Excess("Jinja sums", JINJA, lambda: "{{ " + nested("1 + ", "") + " }}", "levels"),
    Excess("Jinja blocks", JINJA, lambda: nested("{% if 1 %}", "{% endif %}"), LEVELS),
    Excess("Jinja targets", JINJA, lambda: "{% set " + nested("(", ",)", "a") + " = 1 %}", LEVELS),
    Excess("Go parentheses", GO, lambda: "{{ " + nested("(", ")") + " }}", LEVELS),
    Excess("Go blocks", GO, lambda: nested("{{ if 1 }}", "{{ end }}"), LEVELS),
    Excess("Go else chains", GO, lambda: "{{ if 0 }}" + nested("{{ else if 0 }}", "") + "{{ end }}", LEVELS),
    Excess("Go calls", GO, lambda: '{{ block "a" 1 }}{{ template "a" }}{{ end }}', "512 levels"),
    Excess("Go calls in parentheses", GO, lambda: '{{ block "a" 1 }}{{ ' + "(print " * 200 + '(executeTemplate "a")' + ")" * 200 + " }}{{ end }}", "512 levels"),
    Excess("Go lists", GO, lambda: go_chain("1", "sprig_list $v", DEEP), LEVELS),
    Excess("a Go map in itself", GO, lambda: '{{ $d := sprig_dict }}{{ sprig_set $d "a" $d }}', LEVELS),
    Excess("Salt targets", "data -host a -pillar . -data top.sls", lambda: f"base:\n  ? {nested('( ', ' )')}\n  : []", LEVELS),
    Excess("RE2 groups", HCL, lambda: '${regex_replace("1", "' + nested("(", ")") + '", "")}', "1000 groups"),
    Excess("Python's regex groups", JINJA, lambda: "{{ '1' is match('" + nested("(", ")") + "') }}", "too deeply nested"),
]  # fmt: skip

ALIASES = [
    Excess("YAML aliases", YAML, aliases, "2000000 keys and values"),
    Excess("YAML merges", YAML, lambda: aliases("{a: 1}", "{<<: [*@, *@]}"), "2000000 keys and values"),
    Excess("YAML aliases of a long text", YAML, lambda: aliases("x" * DEEP), "134217728 bytes"),
    Excess("aliases for SOPS", f"{SOPS} a.yaml", aliases, "too many values"),
    Excess("aliases in a mock", "eval 1 -mock a.yaml", aliases, "2000000 keys and values"),
    Excess("HCL lists of lists", JOB, lambda: hcl_chain("[1]", "[@, @]"), "4000000 values"),
    Excess("Go lists of lists", GO, lambda: go_chain("1", "sprig_list $v $v"), "4000000 values"),
    Excess("Jinja lists of lists", JINJA, lambda: jinja_chain("[1]", "[n.v, n.v]") + "{{ n.v }}", "limit"),
    Excess("Jinja lists as JSON", JINJA, lambda: jinja_chain("[1]", "[n.v, n.v]") + "{{ n.v | to_json }}", "limit"),
    Excess("Jinja lists as YAML", JINJA, lambda: jinja_chain("[1]", "[n.v, n.v]") + "{{ n.v | to_yaml }}", "limit"),
]

DOUBLING = [
    Excess("HCL string", JOB, lambda: hcl_chain('"a"', '"${@}${@}"'), "67108864 bytes"),
    Excess("HCL list", JOB, lambda: hcl_chain("[1]", "concat(@, @)"), "4000000 values"),
    Excess("HCL escapes", JOB, lambda: hcl_chain('"a"', "jsonencode(@)"), "67108864 bytes"),
    Excess("HCL number", JOB, lambda: hcl_chain("2", "@ * @"), "33000"),
    Excess("Go string", GO, lambda: go_chain('"a"', "print $v $v"), "67108864 bytes"),
    Excess("Go output", GO, lambda: go_loops("{{ $big }}"), "67108864 bytes"),
    Excess("Go written files", GO, lambda: go_loops('{{ writeToFile (print $i) "" "" "" $big }}'), "134217728 bytes"),
    Excess("Jinja string", JINJA, lambda: jinja_chain("'a'", "n.v ~ n.v"), "67108864 bytes"),
    Excess("Jinja list", JINJA, lambda: jinja_chain("[1]", "n.v + n.v"), "4000000 values"),
    Excess("Jinja escapes", JINJA, lambda: jinja_chain("'a'", "n.v | to_json"), "limit"),
    Excess("Jinja number", JINJA, lambda: jinja_chain("2", "n.v * n.v"), "4300 digits"),
]

SEARCHES = [
    Excess("a regex that backtracks", JINJA, lambda: "{{ ('a' * 50 ~ 'c') is match('(a|aa)+$') }}", "20000000 steps"),
    Excess("a regex at each place", JINJA, lambda: "{{ ('a' * 999999) is search('a*a*[bc]') }}", "20000000 steps"),
    Excess("a regex that remembers", JINJA, lambda: "{{ ('a' * 9999999) is match('(a|b)*$') }}", "too much work"),
]

WORK = [
    Excess("HCL loops", HCL, lambda: hcl_loops("1", depth=3), "2000000 turns"),
    Excess("HCL strings kept", HCL, lambda: hcl_loops('"${i}${big}"'), "268435456 bytes"),
    Excess("HCL strings copied", HCL, lambda: hcl_loops('"${i}${big}" == ""'), "20000000 steps"),
    Excess("HCL expressions", HCL, lambda: hcl_loops("i" + " + i" * 100), "20000000 steps"),
    Excess("Go loops", GO, lambda: go_loops(""), "2000000 turns"),
    Excess("Go strings kept", GO, lambda: go_loops("{{ scratch.Set (print $i) (print $big $i) }}"), "268435456 bytes"),
    Excess("Go keys kept", GO, lambda: go_loops("{{ $_ := sprig_set (sprig_dict) $big 1 }}"), "268435456 bytes"),
    Excess("Go strings copied", GO, lambda: go_loops("{{ $_ := print $big $i }}"), "20000000 steps"),
    Excess("Go padding", GO, lambda: go_loops('{{ indent 1000000 "" }}'), "20000000 steps"),
    Excess("Jinja loops", JINJA, lambda: jinja_loops(""), "2000000 turns"),
    Excess("Jinja strings kept", JINJA, lambda: jinja_loops("{% set _ = all.append(big ~ i) %}"), "268435456 bytes"),
    Excess("Jinja lists kept", JINJA, lambda: jinja_loops("{% set _ = all.append([[i], {i: i}]) %}"), "268435456 bytes"),
    Excess("Jinja strings copied", JINJA, lambda: jinja_loops("{% set _ = big ~ i %}"), "50000000 steps"),
    Excess("Jinja expressions", JINJA, lambda: jinja_loops("{% set _ = i" + " + i" * 100 + " %}"), "50000000 steps"),
]  # fmt: skip

MANY = 5_000_000
ITEMS = "1000000 values, names and lines"
SIZES = [
    Excess("HCL items", HCL, lambda: "${[" + "1," * MANY + "]}", ITEMS),
    Excess("HCL lines", HCL, lambda: "\n" * MANY, ITEMS),
    Excess("HCL1 items", HCL1, lambda: "a=1\n" * MANY, ITEMS),
    Excess("dotenv lines", "data -data a.env", lambda: "a=\n" * MANY, ITEMS),
    Excess("dotenv lines for SOPS", f"{SOPS} a.env", lambda: "a=\n" * MANY, "too many items"),
    Excess("INI lines", f"{SOPS} a.ini", lambda: "a=\n" * MANY, "too many items"),
    Excess("JSON values", JSON, lambda: "[" + '"",' * MANY + "1]", "4000000 values"),
    Excess("YAML values", YAML, lambda: "a: [" + "a," * MANY + "]", "2000000 keys and values"),
    Excess("Go tokens", GO, lambda: "{{1}}" * MANY, ITEMS),
    Excess("Jinja tokens", JINJA, lambda: "{{a}}" * MANY, "1000000 names"),
    Excess("large managed files", PLAN, lambda: managed_files(4, 1_000_000), "268435456 bytes in one run"),
    Excess("many managed files", PLAN, lambda: managed_files(100, 30_000), "268435456 bytes in one run"),
    Excess("an endless file", "render /dev/zero -data a.yml", str, "134217728 bytes"),
]
