"""Tightens an app's roles in its own files, and proves it. Exits 1 if a role could not be.

examples:
  policykit harden app/
  policykit harden app/ --out hardened/ --service bedrock
  policykit harden app/ --write --role maintenance --plan plan.json --activity trail.json.gz
"""

import argparse
import sys
from pathlib import Path

from policykit.api.hardening import harden
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.hardening.render import hardening_data, hardening_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", type=Path, help="the app directory")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="DIR", type=Path, help="write a hardened copy of the app")
    where.add_argument("--write", action="store_true", help="edit the app itself")
    help = "a role to harden (default: all but provision and deprovision)"
    parser.add_argument("--role", metavar="ID", action="append", default=[], help=help)
    help = "one more AWS service for the boundary to allow"
    parser.add_argument("--service", metavar="NAME", action="append", default=[], help=help)
    evidence = parser.add_argument_group("evidence, to shrink roles to what their jobs need")
    for flag, help in (
        ("--plan", "Terraform plans, as JSON"),
        ("--activity", "exports of CloudTrail, GCP audit logs or Azure activity logs"),
    ):
        evidence.add_argument(
            flag, metavar="FILE", nargs="+", action="extend", default=[], type=Path, help=help
        )
    options.add_format(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="list every action lost")
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    result = harden(
        options.load(arguments, arguments.app),
        out=arguments.out,
        write=arguments.write,
        roles=arguments.role,
        services=arguments.service,
        plans=arguments.plan,
        activity=arguments.activity,
        progress=sys.stderr.isatty(),
    )
    if arguments.format == "json":
        show_json(hardening_data(result))
    else:
        show_lines(hardening_lines(result, style(), arguments.verbose))
    return 1 if result.failed else 0
