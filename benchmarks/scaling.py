"""Start-up, and how a check grows with its app."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import POLICYKIT, side_by_side
from tests.support.apps import role_toml, write_app

_GRANTS = (
    (["s3:GetObject", "s3:PutObject"], "arn:aws:s3:::{{ .nuon.install.id }}-data-N/*"),
    (["sqs:SendMessage", "sqs:Get*"], "arn:aws:sqs:*:*:{{ .nuon.install.id }}-jobs-N"),
    (["dynamodb:Query", "dynamodb:PutItem"], "arn:aws:dynamodb:*:*:table/orders-N"),
    (["secretsmanager:GetSecretValue"], "arn:aws:secretsmanager:*:*:secret:shared/key-N-*"),
)


def _policies(name: str, statements: int) -> str:
    """Policies of 20 statements, each on a resource of its own."""
    written = [
        {"Effect": "Allow", "Action": actions, "Resource": arn.replace("N", f"{name}{number}")}
        for number in range(statements)
        for actions, arn in [_GRANTS[number % len(_GRANTS)]]
    ]
    documents = (
        json.dumps({"Version": "2012-10-17", "Statement": written[start : start + 20]})
        for start in range(0, statements, 20)
    )
    return "".join(
        f"[[policies]]\nname = \"{name}-{number}\"\ncontents = '''{document}'''\n"
        for number, document in enumerate(documents)
    )


def _app(scratch: Path, roles: int, statements: int) -> Path:
    names = [f"task{number}" for number in range(roles)]
    files = {
        f"permissions/{name}.toml": role_toml("custom", _policies(name, statements), name=name)
        for name in names
    }
    return write_app(scratch / f"{roles}x{statements}", files=files)


def start(_scratch: Path) -> Iterator[str]:
    ours, bare = side_by_side([POLICYKIT, "--help"], [sys.executable, "-c", ""], runs=21)
    times = f"{ours.seconds * 1000:.0f} ms; bare Python: {bare.seconds * 1000:.0f} ms"
    yield f"--help: {times}; {ours.seconds / bare.seconds:.1f}x the time"


def growth(scratch: Path) -> Iterator[str]:
    apps = (_app(scratch, *size) for size in ((10, 20), (100, 20), (10, 200)))
    small, *larger = side_by_side(*([POLICYKIT, "check", app] for app in apps), runs=3)
    yield f"check, 10 roles of 20 statements: {small}"
    for what, large in zip(("roles", "statements"), larger, strict=True):
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        yield f"  ten times the {what}: {large}; {time:.1f}x the time, {memory:.1f}x the memory"
