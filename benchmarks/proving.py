"""Checks, proofs and comparisons, on real apps."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

import policykit
from benchmarks.timing import POLICYKIT, UnavailableError, peer, side_by_side
from policykit.clouds.aws import catalog
from policykit.clouds.aws.iam.witness import placeholder
from policykit.clouds.aws.prover import AwsProver
from policykit.core.requests import Question
from policykit.core.template import ACCOUNT_ID, fill, join
from tests.support.cloudformation import Deployment
from tests.support.outside import CORPUS, corpus_apps

_QUESTIONS = ("secretsmanager:GetSecretValue", "iam:PassRole", "s3:Delete*", "*")


def _app(name: str) -> Path:
    if not CORPUS.is_dir():
        raise UnavailableError("the real apps are absent; set POLICYKIT_CORPUS")
    return CORPUS / "apps" / name


def check(scratch: Path) -> Iterator[str]:
    app = _app("byoc-nuon")
    policykit.compile(app, scratch)
    checkov = [peer("checkov"), "--skip-download", "--compact", "--quiet"]
    checkov += ["--framework", "cloudformation", "-f", str(scratch / "aws/stack.yaml")]
    ours, theirs = side_by_side([POLICYKIT, "check", app], checkov)
    yield f"check byoc-nuon: {ours}; checkov: {theirs}; {theirs.seconds / ours.seconds:.1f}x"


def cloudsplaining(scratch: Path) -> Iterator[str]:
    app, program = _app("byoc-nuon"), peer("cloudsplaining")
    (export := scratch / "account.json").write_text(json.dumps(_account(app, scratch)))
    scan = [program, "scan", "--input-file", export, "--output", scratch, "--skip-open-report"]
    ours, theirs = side_by_side([POLICYKIT, "check", app], scan)
    if not (scratch / "iam-results-account.json").exists():
        raise RuntimeError("cloudsplaining wrote no result")
    yield f"check byoc-nuon: {ours}; cloudsplaining: {theirs}; {theirs.seconds / ours.seconds:.1f}x"


def _account(app: Path, scratch: Path) -> dict[str, object]:
    """The compiled roles, all switched on, as `get-account-authorization-details` lists them."""
    policykit.compile(app, scratch)
    text = (scratch / "aws/stack.yaml").read_text()
    toggles = (name for name in Deployment(text).parameters if name.startswith("Enable"))
    roles = []
    for name, role in Deployment(text, dict.fromkeys(toggles, "true")).roles().items():
        documents = {**role.inline, **role.managed}.items()
        policies = [
            {"PolicyName": key, "PolicyDocument": own or catalog.managed_policy(str(key)).document}
            for key, own in documents
        ]
        roles.append(
            {
                **dict.fromkeys(("RoleName", "RoleId"), name),
                "Arn": join("arn:aws:iam::", ACCOUNT_ID, ":role/", name),
                "Path": "/",
                "AssumeRolePolicyDocument": role.trust,
                "RolePolicyList": policies,
            }
        )
    account = {"UserDetailList": [], "GroupDetailList": [], "RoleDetailList": roles, "Policies": []}
    return json.loads(json.dumps(account, default=lambda template: fill(template, placeholder)))


def proofs(scratch: Path) -> Iterator[str]:
    """Each question goes to a fresh prover, so the time includes reading the role's policies."""
    _app("")
    times = []
    for app in map(policykit.load, corpus_apps("aws")):
        for role in app.roles:
            for action in _QUESTIONS:
                start = time.perf_counter()
                AwsProver(app).can(role, Question((action,)))
                times.append(1000 * (time.perf_counter() - start))
    p99 = quantiles(times, n=100)[-1]
    yield f"{len(times)} proofs on real roles: median {median(times):.2f} ms, p99 {p99:.1f} ms"


def clouds(scratch: Path) -> Iterator[str]:
    gcp, aws = side_by_side(*([POLICYKIT, "check", _app(f"forgejo-{c}")] for c in ("gcp", "aws")))
    yield f"check forgejo-gcp: {gcp}; forgejo-aws: {aws}; {gcp.seconds / aws.seconds:.2f}x the time"


def diff(scratch: Path) -> Iterator[str]:
    """The older version lacks every 50th action. The time includes reading both files."""
    found = catalog.managed_policy("ReadOnlyAccess")
    assert found
    newer = found.document
    statements = [
        {**statement, "Action": [a for n, a in enumerate(statement["Action"]) if n % 50 != 49]}
        for statement in newer["Statement"]
    ]
    (scratch / "old.json").write_text(json.dumps({**newer, "Statement": statements}))
    (scratch / "new.json").write_text(json.dumps(newer))
    times = []
    for _ in range(8):
        start = time.perf_counter()
        assert policykit.diff(scratch / "old.json", scratch / "new.json").grew
        times.append(1000 * (time.perf_counter() - start))
    yield f"diff of two ReadOnlyAccess: {median(times[1:]):.0f} ms ({times[0]:.0f} ms at first)"
