"""What inlay adds to Go templates: which files are one, their data, rounds, and which bytes are secret."""

import pytest

from support.fake_server import fake_server
from support.managed import file_block

PASSWORD = 'hunter2 "s3cret"\nline'
WITH_SECRET = '{{ $s := (secret "secret/data/go/db").Data.data }}'


@pytest.fixture(autouse=True)
def servers(inlay, vault, consul):
    inlay.env |= vault.env | consul.env
    vault.put("secret/go/db", {"user": "app", "password": PASSWORD})
    for key, value in {
        "go/name": "shop",
        "go/pointer": "go/name",
        "go/api_token": "t0ken",
        "go/code": "{{ 1 }}",
    }.items():
        consul.put(key, value)


def render(inlay, text, *flags, **options):
    return inlay("render", inlay.write("t.ctmpl", text), *flags, **options)


@pytest.mark.parametrize("name", ["a.ctmpl", "a.conf.GOTMPL", "a.gotpl", "a.tpl", "a.tmpl"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_an_ending_chooses_the_language(inlay, name, start):
    inlay.write(name, start + '{{ (key "go/name") -}}\r\n ${x}\r\n')
    assert inlay("render", name).out == "shop${x}\r\n"


def test_an_encrypted_template_is_opened_and_is_secret_throughout(keyed, locks):
    keyed.write("a.ctmpl.age", locks.age('pw {{ key "go/name" }}\n'))
    assert keyed("render", "a.ctmpl.age").out == "pw shop\n"
    assert keyed("render", "a.ctmpl.age", "-redact").out == "(sensitive)"
    keyed.write("b.ctmpl.age", locks.age("{{ hunter2 }}"))
    assert "hunter2" not in keyed("render", "b.ctmpl.age", status=1).err


def test_a_file_block_takes_delimiters_and_its_vars_are_the_dot(inlay, site):
    inlay.write("a.tpl", '[[ key "go/name" ]] [[ .port ]] {{ kept }}[[/* note */]]')
    block = 'file "/a" {\nsource = "a.tpl"\nleft_delimiter = "[["\nright_delimiter = "]]"\nvars = { port = 80 }\n}'
    site.configure(block, file_block("/b", content='{{ key "go/name" }}', pipe="consul-template"))
    site.apply()
    assert [(site / name).read_text() for name in "ab"] == ["shop 80 {{ kept }}", "shop"]


def test_data_layers_are_the_dot_and_only_what_is_used_is_evaluated(inlay):
    inlay.write("d.yml", "db: {port: 5432, host: '{{ 1 + 1 }}x'}\nbroken: '{{ nosuch }}'\nhosts: [a, b]")
    text = (
        '{{ define "t" }}{{ .db.host }}{{ end }}{{ template "t" . }} {{ with .db }}{{ .port | add 1 }} {{ . }}{{ end }}'
    )
    text += " {{ range $.hosts }}{{ . }}{{ end }} {{ .env }} {{ or .absent 0 }}"
    assert render(inlay, text, "-data", "d.yml", "-var", "env=prod").out == "2x 5433 map[host:2x port:5432] ab prod 0"
    assert 'did you mean "hosts"' in render(inlay, "{{ .host }}", "-data", "d.yml", status=1).err
    assert "nosuch" in render(inlay, "{{ toJSON . }}", "-data", "d.yml", status=1).err


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('{{ printf "%s:%s@%d" "app" $s.password 5 }}', "app:(sensitive)@5"),
        ('{{ printf "[%40q]" $s.password }}', "[(sensitive)]"),
        ("{{ toJSON $s }}", '{"password":(sensitive),"user":(sensitive)}'),
        (
            '{{ sprig_dict "a" (print "x" $s.user) "b" 1 | toJSONPretty | indent 1 }}',
            ' {\n   "a": "x(sensitive)",\n   "b": 1\n }',
        ),
        ('{{ print "a\\n" $s.password "b\\nc" | indent 1 }}', " a\n(sensitive)b\n c"),
        ('{{ sprig_list "a" $s.user | sprig_join "," }}', "a,(sensitive)"),
        ("{{ range $k, $v := $s }}{{ $k }}={{ $v }} {{ end }}", "password=(sensitive) user=(sensitive) "),
        ('{{ range ls "go/" }}{{ .Value }} {{ end }}', "(sensitive) {{ 1 }} shop go/name "),
        ('a{{ if eq $s.user "x" }}b{{ end }}c', "a(sensitive)c"),
        ('{{ $x := "a" }}{{ if eq $s.user "x" }}{{ $x = "b" }}{{ end }}[{{ $x }}]', "(sensitive)[(sensitive)]"),
        ('{{ if eq $s.user "x" }}{{ scratch.Set "a" 1 }}{{ end }}[{{ scratch.Key "a" }}]', "(sensitive)[(sensitive)]"),
        ('{{ $d := sprig_dict }}{{ $_ := and (eq $s.user "x") (sprig_set $d "a" 1) }}[{{ len $d }}]', "[(sensitive)]"),
        (
            '{{ $d := sprig_dict }}{{ $l := sprig_list $d }}{{ $_ := sprig_set $d "a" $s.user }}{{ toYAML $l }}',
            "(sensitive)",
        ),
        ('{{ range 3 }}{{ if eq $s.user "x" }}{{ break }}{{ end }}{{ . }}{{ end }}.', "(sensitive)."),
        ('{{ scratch.Set "a" $s.user }}{{ toJSON scratch }}', "{}"),
        (
            '{{ $_ := sprig_set $s "user" 1 }}{{ $s.user }}{{ printf (print "%d" (slice $s.password 0 0)) 2 }}',
            "12(sensitive)",
        ),
        (
            '{{ define "app" }}{{ scratch.Set "a" 1 }}{{ end }}{{ executeTemplate $s.user }}[{{ scratch.Get "a" }}]',
            "(sensitive)[(sensitive)]",
        ),
        ('{{ env "DB_PASSWORD" }} {{ env "DB_USER" }}', "(sensitive) me"),
    ],
)
def test_only_what_tells_of_a_secret_is_hidden(inlay, text, shown):
    assert render(inlay, WITH_SECRET + text, "-redact", env={"DB_PASSWORD": "x", "DB_USER": "me"}).out == shown


@pytest.mark.parametrize(
    "text",
    [
        '{{ $k := "go/guess" }}{{ if keyExists "go/name" }}{{ $k = "go/name" }}{{ end }}{{ key $k }}',
        '{{ scratch.Set "k" "go/guess" }}{{ scratch.Set "k" (key "go/pointer") }}{{ key (scratch.Get "k") }}',
        '{{ $d := sprig_dict "k" "go/guess" }}{{ with key "go/pointer" }}{{ $_ := sprig_set $d "k" . }}{{ end }}{{ key $d.k }}',
        '{{ range sprig_list "go/name" "go/guess" }}{{ key . }}{{ if keyExists "go/pointer" }}{{ break }}{{ end }}{{ end }}',
        '{{ or (key "go/name") (key "go/guess") }}',
        '{{ define "t" }}{{ scratch.Set "k" . }}{{ end }}{{ scratch.Set "k" "go/guess" }}'
        '{{ executeTemplate "t" (key "go/pointer") }}{{ key (scratch.Get "k") }}',
        '{{ $k := "go/guess" }}{{ range $i := 2 }}{{ if $i }}{{ key $k }}{{ end }}'
        '{{ if keyExists "go/absent" }}{{ continue }}{{ end }}{{ $k = "go/name" }}{{ end }}',
        '{{ range sprig_list "go/name" "go/guess" }}{{ key . }}{{ if keyExists "go/absent" }}{{ continue }}{{ end }}{{ break }}{{ end }}',
        '{{ define "t" }}{{ scratch.Set "k" "go/name" }}{{ end }}{{ scratch.Set "k" "go/guess" }}'
        '{{ if keyExists "go/name" }}{{ template "t" }}{{ end }}{{ key (scratch.Get "k") }}',
    ],
)
def test_nothing_is_fetched_on_a_guess(inlay, consul, text):
    with fake_server(upstream=consul.address) as proxy:
        assert render(inlay, text, env={"CONSUL_HTTP_ADDR": proxy.address}).out == "shop"
    assert proxy.count("guess") == 0


def test_a_loop_that_continues_on_a_read_takes_one_round_for_all_its_turns(inlay):
    text = '{{ range 5 }}{{ if not (keyExists (print "go/" .)) }}{{ continue }}{{ end }}{{ . }}{{ end }}'
    trace = render(inlay, text, env={"INLAY_TRACE": "1"}).err
    assert "round 1: 5 references" in trace and "round 2" not in trace


def test_a_change_to_the_data_that_a_secret_decides_is_hidden(inlay):
    inlay.write("d.yml", "db: {port: 1}")
    text = WITH_SECRET + '{{ if eq $s.user "x" }}{{ $_ := sprig_set .db "port" 2 }}{{ end }} {{ .db.port }}'
    assert render(inlay, text, "-data", "d.yml", "-redact").out == "(sensitive) (sensitive)"


@pytest.mark.parametrize(
    "text",
    [
        "{{ $d := sprig_dict }}{{ $m := $d.apq }}{{ $_ := sprig_set $d $s.user 1 }}{{ $m }}",
        '{{ $d := sprig_dict }}{{ $_ := sprig_set $d "a" $s.user }}{{ index $d "a" 99 }}',
    ],
)
def test_an_error_tells_nothing_of_a_secret_that_was_put_into_a_map(inlay, text):
    assert "details are withheld" in render(inlay, WITH_SECRET + text, status=1).err


def test_one_error_lists_all_that_is_missing(inlay):
    text = '{{ key "go/a" }}{{ with secret "secret/go/b" }}{{ end }}{{ key "go/c" | toUpper }}'
    error = render(inlay, text, status=1).err
    assert [name in error for name in ("go/a does not", "go/b does not", "go/c does not")] == [True] * 3


def test_fetched_text_is_never_run(inlay):
    assert render(inlay, '{{ key "go/code" }}').out == "{{ 1 }}"
    for text in ['{{ key "go/code" }}', '{{ slice (printf "%s" (key "go/code")) 0 | toLower }}']:
        assert "would be run" in render(inlay, text, "-pipe", "consul-template | consul-template", status=1).err


def test_a_write_to_kv_is_refused_and_changes_nothing(inlay, vault):
    assert "would overwrite" in render(inlay, '{{ secret "secret/data/go/db" "a=b" }}', status=1).err
    assert vault.get("secret/data/go/db")["data"]["data"]["user"] == "app"


def test_a_stored_secret_is_read_even_where_its_path_looks_like_a_credentials(inlay, vault):
    vault.put("secret/creds/app", {"a": "stored"})
    assert render(inlay, '{{ (secret "secret/creds/app").Data.data.a }}').out == "stored"


def test_a_plugin_needs_leave_and_its_output_is_secret(inlay):
    text = '[{{ plugin "echo" " a " "" "b" }}]'
    assert "may not run a command" in render(inlay, text, status=1).err
    assert render(inlay, text, "-allow-command").out == "[a b]"
    assert render(inlay, text, "-allow-command", "-redact").out == "[(sensitive)]"


def test_refs_lists_both_arms_and_the_known_part_of_a_path_and_its_mock_file_renders(inlay):
    text = (
        '{{ if keyExists "a" }}{{ with secret (printf "secret/data/%s/db" (key "env")) }}{{ .Data.data.pw }}{{ end }}'
    )
    text += '{{ else }}{{ range service "web" }}{{ key (print "nodes/" .Node) }}{{ end }}{{ end }}'
    text += '{{ with secret "secret/mail" }}{{ index .Data.data "api-key" }}{{ end }}'
    inlay.write("t.ctmpl", text)
    listed = [(row["source"], row["path"]) for row in inlay("refs", "-json", "t.ctmpl").json["references"]]
    assert listed == [
        ("consul_key", "a"),
        ("vault", "secret/data/*/db"),
        ("consul_key", "env"),
        ("consul_service", "web"),
        ("consul_key", "nodes/*"),
        ("vault", "secret/mail"),
    ]
    inlay.write("mock.yml", inlay("refs", "-mock-template", "t.ctmpl").out)
    assert inlay("render", "t.ctmpl", "-mock", "mock.yml").out == "stand-instand-in"


def test_hcl_and_jinja_lead_from_consul_templates_names_to_ours(inlay):
    assert 'did you mean "consul_key"' in inlay("eval", 'key("a")', status=1).err
    inlay.write("a.j2", "{{ secret('a') }}")
    assert 'did you mean "vault"' in inlay("render", "a.j2", status=1).err
