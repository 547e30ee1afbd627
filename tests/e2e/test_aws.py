"""Secrets Manager and Parameter Store, against moto with its checks on. A fake server adds what moto lacks."""

import base64
import fnmatch
import itertools
import json

import pytest

from support.aws import ACCOUNT, REGION, action_of, aws_error, policy_for
from support.fake_server import fake_server
from support.reading import block, failure, value
from support.watching import file_block

BYTES = bytes(range(256))
SECRETS = {
    "app/db": '{"password": "hunter2", "ratio": 1.50, "big": 12345678901234567890, "on": true, "hosts": ["a"]}',
    "app/one": '{"only": "member"}',
    "app/text": "plain {text}\n",
    "app/number": "12345",
}
PARAMETERS = {f"/app/many/{number:02}": f"value-{number}" for number in range(23)}


@pytest.fixture(scope="module")
def arns(aws):
    made = {name: aws.put_secret(name, text)["ARN"] for name, text in SECRETS.items()}
    made["far"] = aws.put_secret("app/text", "from afar", "us-west-2")["ARN"]
    aws.call("secretsmanager", "CreateSecret", Name="binary", SecretBinary=base64.b64encode(BYTES).decode())
    aws.put_secret("deleted", "gone")
    aws.call("secretsmanager", "DeleteSecret", SecretId="deleted")
    for name, text in {"/app/url": "old", "/app-old/url": "other", "flat": "no slash", **PARAMETERS}.items():
        aws.put_parameter(name, text)
    aws.put_parameter("/app/url", "new")
    return made


@pytest.fixture(autouse=True)
def signed_in(inlay, aws, arns):
    """Nothing is on PATH."""
    inlay.env |= aws.env | {"PATH": inlay.folder}


def all_of(inlay, expected, *flags, env=None):
    assert dict(zip(expected, value(inlay, f"[{', '.join(expected)}]", *flags, env=env), strict=True)) == expected


def test_a_secret_is_taken_apart_by_packers_rules_and_no_number_is_rounded(inlay):
    all_of(
        inlay,
        {
            'aws_secretsmanager("app/db", "password")': "hunter2",
            '[for k in ["ratio", "big", "on"] : aws_secretsmanager("app/db", k)]': [
                "1.50",
                "12345678901234567890",
                "true",
            ],
            '[for k in [null, ""] : aws_secretsmanager("app/one", k)]': ["member", "member"],
            'aws_secretsmanager("app/text")': "plain {text}\n",
            'aws_secretsmanager("app/number")': "12345",
            'aws_secretsmanager_raw("app/one")': SECRETS["app/one"],
            'base64encode(aws_secretsmanager_raw("binary"))': base64.b64encode(BYTES).decode(),
            'aws_secretsmanager_all("app/")': SECRETS,
        },
    )
    assert inlay("eval", "-json", 'aws_secretsmanager_all("app/o")').json == {"app/one": "(sensitive)"}
    for arguments, cause in {
        '"app/db"': "a JSON object with 5 keys",
        '"app/db", "hosts"': '"hosts" of app/db is a list',
        '"app/text", "key"': "is not a JSON object",
        '"binary"': "is binary",
    }.items():
        assert cause in failure(inlay, f"try(aws_secretsmanager({arguments}), 1)")


def test_a_version_or_a_stage_is_read(inlay, aws):
    first = aws.call("secretsmanager", "CreateSecret", Name="rotated", SecretString="old", ClientRequestToken="1" * 32)
    aws.call("secretsmanager", "PutSecretValue", SecretId="rotated", SecretString="new", ClientRequestToken="2" * 32)
    all_of(
        inlay,
        {
            'aws_secretsmanager("rotated")': "new",
            'aws_secretsmanager("rotated", { stage = "AWSPREVIOUS" })': "old",
            f'aws_secretsmanager_raw("rotated", {{ version = "{first["VersionId"]}" }})': "old",
            '[aws_parameter("/app/url"), aws_parameter("/app/url:1"), aws_parameter("flat")]': [
                "new",
                "old",
                "no slash",
            ],
        },
    )


def test_a_region_that_is_named_is_read(inlay, arns):
    inlay.write("inlay.hcl", block("aws", name="far", region="us-west-2"))
    calls = [
        f'"{arns["far"]}"',
        '"app/text", { region = "us-west-2" }',
        '"app/text", { cluster = "far" }',
        '"app/text"',
    ]
    texts = value(inlay, f"[{', '.join(f'aws_secretsmanager({call})' for call in calls)}]")
    assert texts == ["from afar"] * 3 + [SECRETS["app/text"]]
    assert "two different places" in failure(
        inlay, f'try(aws_secretsmanager({calls[0]}, {{ region = "{REGION}" }}), 1)'
    )


def test_a_calls_profile_keeps_the_blocks_region(inlay, aws):
    inlay.write("config", "[profile ops]\n" + "".join(f"{key} = {text}\n" for key, text in aws.keys.items()))
    inlay.write("inlay.hcl", block("aws", region="us-west-2"))
    inlay.write("a.tpl", '${aws_secretsmanager("app/text", { profile = "ops" })}')
    assert inlay("render", "a.tpl", env={"AWS_CONFIG_FILE": "config"}).out == "from afar"
    assert ":us-west-2:" in inlay("refs", "-policy", "aws", "a.tpl").out


def test_try_catches_each_absence(inlay):
    absent = [
        'aws_secretsmanager("none")',
        'aws_secretsmanager("deleted")',
        'aws_secretsmanager("app/db", "none")',
        'aws_secretsmanager_all("none/")',
        'aws_secretsmanager_all("!none/")',
        'aws_parameter("/none/a")',
        'aws_parameter("/none/b")',
        'aws_parameter("/app/url:9")',
        'aws_parameters("/none")',
    ]
    all_of(inlay, {f"try({call}, 1)": 1 for call in absent})


EACH_READ = ", ".join(
    f"try({call}, 1)"
    for call in (
        'aws_secretsmanager("app/one")',
        'aws_secretsmanager_all("app/")',
        'aws_parameter("/app/url")',
        'aws_parameter("/app/many/00")',
        'aws_parameters("/app")',
    )
)


def test_a_refusal_names_the_caller_and_the_permission(inlay, aws):
    message = failure(inlay, f"[{EACH_READ}]", env=aws.user(policy_for("s3:*"), "nobody"))
    assert message.count(f"the caller is arn:aws:iam::{ACCOUNT}:user/nobody, from the key of AWS_ACCESS_KEY_ID") == 5
    for permission in (
        "secretsmanager:GetSecretValue",
        "secretsmanager:ListSecrets",
        "ssm:GetParameter",
        "ssm:GetParametersByPath",
    ):
        assert f"{permission} is needed" in message
    wrong = failure(inlay, 'try(aws_parameter("/app/url"), 1)', env={"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "does not accept the credentials" in wrong and "SignatureDoesNotMatch" in wrong


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (aws_error("ThrottlingException"), "rate limit"),
        (aws_error("com.amazon#DecryptionFailure:x"), "kms:Decrypt is needed"),
        (aws_error("InvalidKeyId"), "answered InvalidKeyId"),
        (aws_error("InvalidRequestException", "some other fault"), "answered InvalidRequestException"),
        ((404, b"Not Found"), "answered 404"),
        ((200, {}), "makes no sense"),
        ((503, b""), "answered 503"),
    ],
)
def test_no_other_failure_becomes_a_fallback(inlay, reply, cause):
    with fake_server(lambda request: reply) as server:
        for call in EACH_READ.replace("1), ", "1)\n").splitlines():
            assert cause in failure(inlay, call, "-set=aws.max_retries=0", env={"AWS_ENDPOINT_URL": server.address})


def test_lasting_throttling_names_the_caller(inlay):
    with fake_server(lambda request: aws_error("ThrottlingException")) as server:
        inlay.env["AWS_ENDPOINT_URL"] = server.address
        assert "the key of AWS_ACCESS_KEY_ID" in failure(inlay, 'aws_parameter("/a")', "-set=aws.max_retries=0")


def test_a_path_has_every_depth_and_not_its_neighbours(inlay):
    expected = {name.removeprefix("/app/"): text for name, text in PARAMETERS.items()} | {"url": "new"}
    all_of(inlay, {'aws_parameters("/app/")': expected, 'aws_parameters("app", { recursive = false })': {"url": "new"}})


def test_an_empty_page_is_not_the_last_and_a_page_that_fails_gives_no_part(inlay):
    def page(name, token):
        return 200, {"Parameters": [{"Name": f"/p/{name}", "Value": name}] if name else [], "NextToken": token}

    pages = {None: page("a", "1"), "1": page(None, "2"), "2": page("b", None)}
    with fake_server(lambda request: pages[json.loads(request.body).get("NextToken")]) as server:
        inlay.env["AWS_ENDPOINT_URL_SSM"] = server.address
        assert value(inlay, 'aws_parameters("/p")') == {"a": "a", "b": "b"}
        for last, cause in ((aws_error("ParameterNotFound"), "refuses the request"), (page("b", "2"), "have no end")):
            pages["2"] = last
            assert cause in failure(inlay, 'try(aws_parameters("/p"), 1)')


MANY = f"[for name in {json.dumps(list(PARAMETERS))} : aws_parameter(name)]"


def test_parameters_are_read_ten_at_a_time_or_else_alone(inlay, aws):
    with fake_server(upstream=aws.address) as server:
        inlay.env["AWS_ENDPOINT_URL"] = server.address
        assert value(inlay, MANY) == list(PARAMETERS.values())
        assert [action_of(request) for request in server.requests] == ["GetParameters"] * 3
        assert value(inlay, MANY, env=aws.user(policy_for("ssm:GetParameter"))) == list(PARAMETERS.values())


def test_a_throttled_request_is_signed_and_sent_again(inlay, aws):
    turns = itertools.count()

    def throttle(request):
        return (*aws_error("ThrottlingException"), {"Retry-After": 1}) if next(turns) < 3 else None

    with fake_server(throttle, aws.address) as server:
        assert value(inlay, MANY, env={"AWS_ENDPOINT_URL": server.address}) == list(PARAMETERS.values())
    assert len({request.headers["Authorization"] for request in server.requests}) == len(server.requests) == 6


def test_the_least_policy_allows_the_reads_and_names_only_their_resources(inlay, aws, arns):
    calls = ['aws_secretsmanager("app/one")', 'aws_parameter("/app/url:1")', 'aws_parameters("/app/many")["00"]']
    calls += ['aws_secretsmanager_all("app/n")["app/number"]', f'aws_secretsmanager("{arns["far"]}")']
    inlay.write("a.tpl", " ".join(f"${{{call}}}" for call in calls))
    policy = inlay("refs", "-policy", "aws", "a.tpl").json

    def allows(action, arn):
        rules = (rule for rule in policy["Statement"] if action in rule["Action"])
        return any(fnmatch.fnmatchcase(arn, pattern) for rule in rules for pattern in rule["Resource"])

    assert [name for name, arn in arns.items() if allows("secretsmanager:GetSecretValue", arn)] == [
        "app/one",
        "app/number",
        "far",
    ]
    parameter = f"arn:aws:ssm:{REGION}:{ACCOUNT}:parameter"
    assert allows("ssm:GetParameter", f"{parameter}/app/url") and not allows(
        "ssm:GetParameter", f"{parameter}/app-old/url"
    )
    assert allows("ssm:GetParametersByPath", f"{parameter}/app/many") and not allows(
        "ssm:GetParametersByPath", f"{parameter}/app"
    )
    # moto judges these actions, but not their resources.
    user = aws.user(policy_for(*(action for rule in policy["Statement"] for action in rule["Action"])))
    assert inlay("render", "a.tpl", env=user).out == "member old value-0 12345 from afar"


def test_the_policy_stays_json_when_a_name_is_not_known(inlay):
    inlay.write(
        "a.tpl", '${aws_secretsmanager("/app/${env("A")}/db", { region = "cn-north-1" })}${aws_parameter(env("B"))}'
    )
    result = inlay("refs", "-policy", "aws", "a.tpl")
    assert result.json["Statement"][0]["Resource"] == ["arn:aws-cn:secretsmanager:cn-north-1:*:secret:/app/*/db-??????"]
    assert "wider than needed" in result.err and "has no rule" in result.err


def test_watch_polls_and_keeps_the_file_through_an_outage(inlay, aws, watch):
    aws.put_parameter("/watched", "one")
    faults = []
    with fake_server(lambda request: faults[0] if faults else None, aws.address) as server:
        content = file_block("a", 'try(aws_parameter("/watched"), "fallback")')
        watcher = watch(content, flags=["-poll", "100ms"], env={"AWS_ENDPOINT_URL": server.address})
        faults.append(aws_error("AccessDeniedException"))
        watcher.until(lambda: "denies permission" in watcher.log.read_text(), "the refusal")
        assert watcher.read("a") == "one"
        aws.put_parameter("/watched", "two")
        faults.clear()
        watcher.writes("a", "two")


LOOKUPS = {
    "lookup('amazon.aws.secretsmanager_secret', 'app/one')": SECRETS["app/one"],
    "lookup('aws_secret', 'app/text', region='us-west-2')": "from afar",
    "lookup('amazon.aws.aws_secret', 'app/db.hosts', nested=true)": "['a']",
    "lookup('aws_secret', 'app/number', 'none', 'app/number', join=true, on_missing='skip')": "1234512345",
    "query('aws_secret', 'app/db.none', 'app/db.on', nested=true, on_missing='warn')": ["True"],
    "query('aws_secret', 'deleted', on_deleted='skip')": [],
    "lookup('aws_secret', 'app/o', 'app/n', 'none', bypath=true)": {k: SECRETS[k] for k in ("app/one", "app/number")},
    "lookup('aws_secret', 'none') | default('fallback')": "fallback",
    "query('amazon.aws.ssm_parameter', '/app/url', '/none', on_missing='skip')": ["new", None],
    "query('aws_ssm', '/none', on_missing='skip')": [],
    "lookup('aws_ssm', '/app/url', decrypt=false)": "kms:alias/aws/ssm:new",
    "lookup('aws_ssm', '/app', bypath=true)": {"/app/url": "new"},
    "lookup('aws_ssm', '/app/', bypath=true, recursive=true, droppath=true)['many/07']": "value-7",
    "lookup('aws_ssm', '/app', bypath=true, recursive=true, shortnames=true)['07']": "value-7",
    "query('aws_ssm', '/none', bypath=true, on_missing='skip')": [{}],
    "aws_secretsmanager('app/db', 'password', region='eu-west-1')": "hunter2",
}


def test_ansibles_lookups(inlay):
    inlay.write("a.j2", "".join(f"{{{{ ({call}) | to_json }}}}\n" for call in LOOKUPS))
    assert dict(zip(LOOKUPS, map(json.loads, inlay("render", "a.j2").out.splitlines()), strict=True)) == LOOKUPS
    hidden = inlay("render", "-redact", "a.j2").out
    assert not any(word in hidden for word in ("member", "afar", "['a']", "12345", "new", "value-7", "hunter2"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("'aws_secret', 'deleted', on_missing='skip'", "marked for deletion"),
        ("'aws_secret', 'none', on_deleted='skip'", "no such secret"),
        ("'aws_ssm', '/none', bypath=true", "no such secret"),
        ("'aws_ssm', '/app/url', on_denied='skip', errors='ignore'", "on_denied"),
        ("'aws_ssm', '/app/url', profile='other', errors='ignore'", "no such AWS profile"),
        ("'aws_ssm', '/app/url', access_key='other', errors='ignore'", "access_key"),
    ],
)
def test_a_lookup_ignores_no_option(inlay, call, cause):
    inlay.write("a.j2", f"{{{{ lookup({call}) }}}}")
    assert cause in inlay("render", "a.j2", status=1).err


def test_a_go_template(inlay):
    inlay.write(
        "a.tpl",
        """{{ aws_secretsmanager "app/db" "password" }} {{ aws_secretsmanager_raw "app/text" (sprig_dict "region" "us-west-2") }}
{{ range $name, $text := aws_parameters "/app" (sprig_dict "recursive" false) }}{{ $name }}={{ $text }}{{ end }}""",
    )
    assert inlay("render", "a.tpl").out == "hunter2 from afar\nurl=new"
    assert inlay("render", "-redact", "a.tpl").out == "(sensitive) (sensitive)\nurl=(sensitive)"
    assert 'aws_secretsmanager_raw("app/text", { region = "us-west-2" })' in inlay("refs", "a.tpl").out


def test_a_job_stores_what_you_read_even_if_the_cluster_reads_the_rest(inlay, nomad):
    task = 'driver = "raw_exec"\nconfig { command = "/bin/true" }\nenv { A = aws_secretsmanager("app/db", "password") }'
    inlay.write("a.nomad.hcl", f'job "from-aws" {{\ntype = "batch"\ngroup "g" {{\ntask "t" {{\n{task}\n}}\n}}\n}}\n')
    try:
        inlay("job", "run", "-detach", "-secrets", "cluster", "a.nomad.hcl", env=nomad.env)
        assert "hunter2" in json.dumps(nomad.variable("nomad/jobs/from-aws/g/t"))
        assert "hunter2" not in json.dumps(nomad.get("job/from-aws"))
    finally:
        nomad.stop_jobs()


def test_job_check_knows_that_a_nomad_client_has_no_such_function(inlay):
    template = 'template {\ndestination = "secrets/a"\ndata = "{{ aws_parameter `/app/url` }}"\n}'
    task = f'driver = "raw_exec"\nconfig {{ command = "/bin/true" }}\nenv {{ A = aws_secretsmanager("app/one") }}\n{template}'
    inlay.write("a.nomad.hcl", f'job "a" {{\ngroup "g" {{\ntask "t" {{\n{task}\n}}\n}}\n}}\n')
    result = inlay("job", "check", "-offline", "a.nomad.hcl", status=None)
    assert "unless your Nomad has aws_parameter" in result.out
