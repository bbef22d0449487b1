"""Asks whether a role or an IAM policy allows any such request. Exits 0 only if one does.

examples:
  policykit can app/ secretsmanager:GetSecretValue --role maintenance
  policykit can policy.json 's3:Delete*' 'arn:aws:s3:::backups/*' --boundary boundary.json
  policykit can policy.json --request request.json
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import policykit
from policykit.checks.questions import read_request
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.core.published import request_data, sources_data
from policykit.output.diagnostics import distinct, witness_lines
from policykit.output.excerpt import excerpt

_LOOKS = {policykit.Reply.YES: "green", policykit.Reply.NO: "red"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", type=Path, help="an app, or a policy file")
    parser.add_argument("action", metavar="ACTION", nargs="?", help="wildcards allowed")
    help = "wildcards allowed (default: any)"
    parser.add_argument("resource", metavar="RESOURCE", nargs="?", default="*", help=help)
    help = "one exact request, as JSON; a context key that it lacks is absent"
    parser.add_argument("--request", metavar="FILE", type=Path, help=help)
    parser.add_argument("--role", metavar="ID", help="default: each of the app's roles")
    parser.add_argument("--boundary", metavar="FILE", help="the boundary of a policy file")
    options.add_format(parser)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.action is None) == (arguments.request is None):
        raise error("name either an action or `--request FILE`")
    is_app = arguments.target.is_dir()
    answers = policykit.can(
        options.load(arguments, arguments.target) if is_app else arguments.target,
        read_request(arguments.request) if arguments.request else arguments.action,
        arguments.resource,
        role=arguments.role,
        boundary=arguments.boundary,
        scps=() if is_app else arguments.scp,
    )
    if arguments.format == "json":
        listed = [
            {
                "role": role,
                "answer": str(answer.reply),
                "witness": [request_data(request) for request in answer.witness],
                "reason": answer.reason,
                "sources": sources_data(answer.sources),
            }
            for role, answer in answers.items()
        ]
        show_json({"answers": listed})
    else:
        show_lines(line for role, answer in answers.items() for line in _lines(role, answer))
    return 0 if any(answer.reply is policykit.Reply.YES for answer in answers.values()) else 1


def _lines(role: str, answer: policykit.Answer) -> Iterator[str]:
    paint, look = style(), _LOOKS.get(answer.reply, "yellow")
    yield f"{paint(role, 'bold')}: {paint(answer.reply, look)}. {paint(answer.reason)}".rstrip()
    sources = [source for request in answer.witness for source in request.sources]
    if labels := distinct([*sources, *answer.sources]):
        yield from excerpt(labels, paint, look)
    yield from witness_lines(answer.witness, paint)
