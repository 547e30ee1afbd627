"""A secret and 1,000 parameters of AWS beside the `aws` program, and a file under KMS beside sops."""

import json
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import Row, Run, measure
from support.aws import action_of, aws_error, moto_server
from support.fake_server import fake_server
from support.keys import run_peer
from support.programs import INLAY, program

# Debian's program, which takes its endpoint only from a flag.
AWS_PROGRAM = "/usr/bin/aws"
PARAMETERS = 1000
DELAY_SECONDS = 0.020
# Parameter Store's default quota.
REQUESTS_A_SECOND = 40


class ParameterStore:
    """Answers late, and once `is_limited` throttles what exceeds the quota. moto would take longer than the delay."""

    def __init__(self) -> None:
        self.values = {f"/bench/{number}": f"password-{number}" for number in range(PARAMETERS)}
        self.is_limited = False
        self.accepted: list[float] = []
        self.throttled = 0
        self.lock = threading.Lock()

    def answer(self, request: Any) -> Any:
        time.sleep(DELAY_SECONDS)
        with self.lock:
            now = time.monotonic()
            if self.is_limited and sum(now - then < 1 for then in self.accepted) >= REQUESTS_A_SECOND:
                self.throttled += 1
                return aws_error("ThrottlingException")
            self.accepted.append(now)
        body = json.loads(request.body)
        start = int(body.get("NextToken", 0))
        names = body.get("Names") or list(self.values)[start : start + 10]
        more = {"NextToken": str(start + 10)} if "Path" in body and start + 10 < PARAMETERS else {}
        return 200, {"Parameters": [{"Name": name, "Value": self.values[name]} for name in names]} | more


def single_rows(folder: Path) -> Iterator[Row]:
    """moto checks and answers each request once. After that its answer is repeated, so that its own time is left out."""
    answers: dict[tuple[str, bytes], Any] = {}

    def repeat(request: Any) -> Any:
        key = (action_of(request), request.body)
        if key not in answers:
            answers[key] = server.forward(request)
        return answers[key]

    with moto_server() as aws, fake_server(repeat, aws.address) as server:
        env = aws.env | {"HOME": folder, "AWS_ENDPOINT_URL": server.address, "SOPS_DISABLE_VERSION_CHECK": "1"}
        aws.put_secret("bench", "hunter2")
        read = [
            AWS_PROGRAM,
            "--endpoint-url",
            server.address,
            "secretsmanager",
            "get-secret-value",
            "--secret-id=bench",
        ]
        ours, theirs = measure(
            Run([INLAY, "eval", "-reveal", 'aws_secretsmanager("bench")'], folder, env), Run(read, folder, env)
        )
        yield Row(
            "One secret of AWS Secrets Manager",
            "`aws`",
            ours,
            theirs,
            "20 times faster",
            theirs.seconds >= 20 * ours.seconds,
        )

        (folder / "kms.yaml").write_text("".join(f"key_{number}: password-{number}\n" for number in range(5)))
        run_peer("sops", "encrypt", "--kms", aws.key(), "-i", "kms.yaml", env=env, cwd=folder)
        ours, theirs = measure(
            Run([INLAY, "secret", "decrypt", "kms.yaml"], folder, env),
            Run([program("sops"), "-d", "kms.yaml"], folder, env),
        )
        yield Row(
            "Decrypt a small SOPS file under AWS KMS",
            "`sops -d`",
            ours,
            theirs,
            "2 times faster",
            theirs.seconds >= 2 * ours.seconds,
        )


def parameters_row(folder: Path) -> Row:
    store = ParameterStore()
    (folder / "parameters.tpl").write_text("".join(f'${{aws_parameter("{name}")}}\n' for name in store.values))
    with fake_server(store.answer) as server:
        env = {"HOME": folder, "AWS_ENDPOINT_URL": server.address, "AWS_DEFAULT_REGION": "eu-west-1"}
        env |= {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench"}
        render = Run([INLAY, "render", "-out", "parameters", "parameters.tpl"], folder, env)
        listing = [AWS_PROGRAM, "--endpoint-url", server.address, "ssm", "get-parameters-by-path", "--path=/bench"]
        ours, theirs = measure(render, Run([*listing, "--with-decryption"], folder, env), turns=3)

        store.is_limited, store.accepted = True, []
        (folder / "parameters").unlink()
        seconds = render.seconds()
    is_whole = (folder / "parameters").read_text().split() == list(store.values.values())
    return Row(
        work=f"{PARAMETERS:,} parameters, 20 ms a request ({len(store.accepted)} requests; {seconds:.1f} s at "
        f"{REQUESTS_A_SECOND} a second, with {store.throttled} throttled)",
        peer="`aws ssm get-parameters-by-path`",
        ours=ours,
        theirs=theirs,
        reach=f"{PARAMETERS // 10} requests, and every value under throttling",
        reached=is_whole and store.throttled > 0 and len(store.accepted) == PARAMETERS // 10,
    )


def rows(folder: Path) -> Iterator[Row]:
    yield from single_rows(folder)
    yield parameters_row(folder)
