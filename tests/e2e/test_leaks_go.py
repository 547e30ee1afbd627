"""No command leaks what a Go template reads, or the arguments of a read that fails."""

import re

from support.leak_cases import MAKING, SITE, drives, each

START = '{{ $s := (secret "secret/leaks").Data.data }}{{ $s.word }}'
# Each gives the secret, or has it in a request that succeeds.
READS = [
    'printf "%q %x" $s.whole $s.word',
    "$s | toJSONPretty | indent 2",
    "$s | toYAML | base64Encode",
    'secret "kv/leaks" | toJSON',
    '(secret "leaks-transit/decrypt/key" (print "ciphertext=" (key "leaks/ciphertext"))).Data',
    'nomadVar "leaks" | toJSON',
    'file "age.yml"',
    "keyOrDefault $s.word $s.word",
    "keyExists $s.word",
    "ls $s.word | toJSON",
    "tree $s.word | explode",
    "service $s.word | toJSON",
    "connect $s.word | toJSON",
    "node $s.word | toJSON",
    'secrets (print "secret/" $s.word)',
    "nomadVarExists $s.word",
    "nomadVarList $s.word",
    "nomadService $s.word | toJSON",
]
FAILURES = [
    "key $s.word",
    "key (print $s.whole `@@`)",
    "safeLs $s.word",
    "safeTree $s.word",
    'services (print "@" $s.word)',
    'nodes (print "@" $s.word)',
    "caLeaf $s.word",
    "caRoots $s.word",
    'secret (print "secret/" $s.word)',
    'secret "secret/leaks" $s.whole',
    "secrets $s.word",
    '(pkiCert "leaks-pki/issue/web" "common_name=a.test" (print "ttl=" $s.word)).Key',
    "nomadVar $s.word",
    "nomadVarListSafe $s.word",
    'nomadServices (print "@" $s.word)',
    "index $s $s.word",
    'printf "%d" $s.whole',
    "parseJSON $s.whole",
    "parseInt $s.word",
    'regexMatch (print "(" $s.word) ""',
    "file $s.word",
    "mustEnv $s.word",
    "executeTemplate $s.word",
    "sprig_fail $s.whole",
    'plugin "sh" "-c" "cat plain.txt; cat plain.txt >&2; exit 3"',
    'writeToFile $s.word "" "" "" "x"',
]
TRACED = {"INLAY_TRACE": "1"}


def write_template(inlay, actions):
    inlay.write("t.ctmpl", START + "\n".join(f"{{{{ {action} }}}}" for action in actions))
    inlay.write("files.hcl", 'file "/a" { source = "t.ctmpl" }')


@drives("render", "plan", "apply", "watch", "bundle make", "refs")
def test_the_reads(audit):
    write_template(audit.inlay, READS)
    audit("render", "t.ctmpl", "-redact", env=TRACED)
    audit("refs", "t.ctmpl", "-check", "-json", status=None, env=TRACED)
    audit("plan", *SITE, "-json", env=TRACED)
    audit("bundle", "make", *MAKING, "-out", "web.bundle", env=TRACED)
    audit("apply", *SITE, "-diff", gives="root/a", env=TRACED)
    (audit.inlay.folder / "root/a").unlink()
    audit.watch(*SITE, until="every file", gives="root/a", env=TRACED)


@drives("render", "apply")
@each("action", FAILURES)
def test_a_failure(audit, action):
    write_template(audit.inlay, [action])
    audit("render", "t.ctmpl", "-allow-command", "-allow-expiring", status=1, env=TRACED)
    audit("apply", *SITE, "-allow-expiring", status=1)


@drives("plan", "apply")
@each("value", ["$s.whole", '(pkiCert "leaks-pki/issue/web" "common_name=a.test").Key'])
def test_a_written_file(audit, value):
    write_template(audit.inlay, [f'{value} | writeToFile "/b" "" "" "0644"'])
    audit.inlay.write("t.ctmpl", (audit.inlay.folder / "t.ctmpl").read_text().replace("{{ $s.word }}", ""))
    audit("plan", *SITE)
    audit("apply", *SITE, "-diff", "-allow-expiring", gives="root/b")
    audit.inlay.write("t.ctmpl", '{{ writeToFile "/b" "" "" "0644" "public" }}')
    audit("plan", *SITE)


def test_every_reading_function_that_takes_a_text_has_a_case(inlay):
    page = inlay("functions", "-go", "-markdown").out
    section = page[page.index("## Consul's keys") : page.index("## Clouds")]
    reads = set(re.findall(r"^`(\w+)\((?:query|path|service:|ignored|first)", section, re.MULTILINE))
    assert {"key", "pkiCert", "caLeaf", "nomadService"} <= reads <= set(re.findall(r"\w+", " ".join(READS + FAILURES)))
