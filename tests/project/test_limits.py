"""The limits are as `docs/limits.md` says, and input past them is refused cheaply, by name."""

import gzip
import json
import os
import re
import resource
import subprocess
import sys

import pytest

from policykit.admission.hook import threads
from policykit.app import templates, tree
from policykit.cli.parser import build_parser
from policykit.clouds import live
from policykit.clouds.aws.iam import parser, query
from policykit.clouds.azure import condition_search, condition_syntax, operations
from policykit.clouds.gcp import conditions, solver
from policykit.core import files, json_reader, toml_reader, yaml_reader
from policykit.core.source import Source
from policykit.engines.kyverno.cel import rewrite
from policykit.engines.rego import budget, expressions, numbers
from policykit.evidence.activity import files as activity_files
from policykit.evidence.activity import framing
from policykit.fleet import importing
from policykit.jobs import decoding
from policykit.packages import archive
from policykit.review.approval import model as approval
from policykit.review.pack import directory
from policykit.review.report import logo
from policykit.server import app, incoming
from policykit.server.routes import jobs
from tests.support.apps import write_app
from tests.support.cli import run
from tests.support.outside import ROOT

UNITS = {"MB": files.MEGABYTE, "kB": 1024}
DEEP = 100_000
ROLE = "app/permissions/x.toml"


def test_the_page_gives_the_numbers_in_the_code():
    serve, rego = build_parser(["serve"]).parse_args(["serve"]), budget.Limits()
    rows = re.findall(r"(?m)^\| (.+?) \| (\d.*?) \|", (ROOT / "docs/limits.md").read_text())
    stated = {}
    for name, cell in rows:
        found = re.findall(r"(\d[\d,]*) ?(\w*)", cell)
        values = tuple(int(n.replace(",", "")) * UNITS.get(unit, 1) for n, unit in found)
        stated[name] = values if values[1:] else values[0]
    assert stated == {
        "A config, policy, rule, key or baseline file": files.MAX_CONFIG_BYTES,
        "A job, or the data of `eval` and `test`": decoding.MAX_JOB_BYTES,
        "A drift export's file": live.MAX_EXPORT_BYTES,
        "An inventory": importing.MAX_BYTES,
        "An approval": approval._MAX_BYTES,
        "A review pack": directory._MAX_BYTES,
        "A package, packed or unpacked": (archive.MAX_BYTES, archive.MAX_FILES),
        "A record of an activity log": framing.MAX_RECORD,
        "A stretch of an activity log with no good record": (
            activity_files.MAX_GAP,
            activity_files.MAX_BAD_RUN,
        ),
        "A logo": logo._MOST_BYTES,
        "Values in a TOML file": toml_reader.MAX_VALUES,
        "Nesting of TOML, and of JSON other than jobs": json_reader.MAX_DEPTH,
        "Nesting of YAML": yaml_reader.MAX_DEPTH,
        "Nesting of a job": decoding.MAX_DEPTH,
        "Nesting of an app's directories": tree.MAX_DIRECTORY_DEPTH,
        "Text repeated by a file's YAML aliases": yaml_reader.MAX_ALIASED_SIZE,
        "A template": templates._MAX_TEMPLATE_CHARS,
        "A pattern or value in an IAM policy": parser._MAX_TEXT,
        "An AWS question, or one direction of a comparison": query.DEFAULT_BUDGET,
        "A search of Azure's wildcards": operations.BUDGET,
        "A search of Azure's conditions": condition_search.BUDGET,
        "Nesting of an Azure condition": condition_syntax.MAX_DEPTH,
        "A search of GCP's conditions": solver.MAX_STEPS,
        "A GCP condition": (conditions.MAX_LENGTH, conditions.MAX_NESTING),
        "Steps of a Rego query": rego.steps,
        "Values that it builds": rego.memory,
        "Its processor time": rego.seconds,
        "Digits in a Rego number": numbers.MAX_DIGITS,
        "Nesting of Rego's brackets and bodies": expressions.MAX_NESTING,
        "Nesting of CEL's brackets": rewrite.MAX_NESTING,
        "A job's body": jobs.MAX_BODY_BYTES,
        "A result's body": jobs._MAX_RESULT_BYTES,
        "Any other body": files.MEGABYTE,
        "Headers": incoming._MAX_HEAD_BYTES,
        "Time to send a request": incoming.UPLOAD_SECONDS,
        "Requests at once (`--max-requests`)": serve.max_requests,
        "Their bodies together": app._MAX_BYTES_HELD,
        "Streams at once": app._MAX_STREAMS,
        "Jobs judged at once (`--workers`)": serve.workers,
        "Time for a job's rules (`--timeout`)": serve.timeout,
        "Time for the log to answer": threads.DEADLINE_SECONDS,
    }


def policy(allowed, denied=("none",)):
    statements = [
        {"Effect": effect, "Action": "s3:*", "Resource": [f"arn:aws:s3:::{n}" for n in names]}
        for effect, names in (("Allow", [allowed]), ("Deny", denied))
    ]
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def laughs():
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def capped(cwd, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1100 * files.MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "policykit", *words]
    return subprocess.run(command, cwd=cwd, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "content", "said"),
    [
        (f"check app {ROLE}", 2**40, "limit of 4 MB"),
        ("admit job.json", 2**40, "limit of 128 MB"),
        ("drift app --export roles.json", 2**40, "limit of 512 MB"),
        ("fleet import installs.csv", 2**40, "limit of 16 MB"),
        (f"check app {ROLE}", "a=" + "[" * DEEP, "more than 64 levels"),
        (f"check app {ROLE}", "a=[" + "1," * 2_000_000 + "]", "limit of 100,000 values"),
        ("diff old.json old.json", "[" * DEEP, "more than 64 levels"),
        ("admit job.json", '{"a":' * DEEP, "limit of 100 levels"),
        ("admit job.yaml", "- " * DEEP, "limit of 100 levels"),
        ("admit job.yaml", laughs(), "limit of 1,000,000 characters"),
        ("eval data.x -d x.rego", "package x\na := " + "[" * DEEP, "more than 64 levels"),
        ("harden app --activity log.json", "[" * 10_000_000, "nests too deeply"),
        ("harden app --activity log.json", '[{"a":' * DEEP, "nests too deeply"),
        ("diff old.json old.json", policy("*a" * DEEP), "limit of 4096 characters"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_input_past_a_limit_is_refused_under_a_cap(tmp_path, command, content, said):
    write_app(tmp_path / "app")
    path = tmp_path / command.split()[-1]
    path.write_text(content if isinstance(content, str) else "")
    if isinstance(content, int):
        os.truncate(path, content)
    done = capped(tmp_path, *command.removesuffix(ROLE).split())
    assert done.returncode == 2 and said in done.stderr, done.stderr[-500:]


def test_tangled_patterns_are_undecided_under_a_cap(tmp_path):
    denied = [f"*a{'?' * length}" for length in range(30, -1, -1)]
    (tmp_path / "p.json").write_text(policy("*a" * 1000, denied))
    done = capped(tmp_path, "can", "p.json", "s3:GetObject")
    assert done.returncode == 1 and "undecided" in done.stdout and "400,000 steps" in done.stdout


def test_an_archive_is_not_unpacked_past_its_limit(tmp_path):
    (tmp_path / "p.tar.gz").write_bytes(gzip.compress(bytes(archive.MAX_BYTES + 1), 1))
    run("keygen", tmp_path / "k.key")
    done = run("package", "verify", tmp_path / "p.tar.gz", "--trust", tmp_path / "k.pub")
    assert done.status == 1 and "limit of 32 MB" in done.out + done.err


def test_places_on_a_long_line_with_accents():
    items = toml_reader.read_toml(Source("x", "a = [" + '"é😀", ' * 20_000 + "]")).get("a").items
    assert {item.span.text for item in items} == {'"é😀"'}


def test_only_the_first_problems_are_shown(tmp_path):
    settings = "".join(f"k{number} = 1\n" for number in range(150))
    said = run("check", write_app(tmp_path, files={"policykit.toml": settings})).err
    assert said.startswith("error: unknown setting `k0`") and "and 50 more" in said
