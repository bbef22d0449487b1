"""Proves what each role of an app can do, and runs the rules and promises on the result.

examples:
  policykit check app/
  policykit check apps/* --baseline baseline.json --format sarif
  policykit check app/ --approval review.approval.json --approval-key customer.pub
"""

import argparse
import sys
from pathlib import Path

from msgspec.structs import replace

import policykit
from policykit.api.checking import in_app
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, show_problems, style
from policykit.core.errors import Problem
from policykit.output import CI_FORMATS, render_listing
from policykit.output.check_data import check_data
from policykit.output.listing import Listing
from policykit.output.terminal import check_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "an app's directory, or a review pack"
    parser.add_argument("apps", metavar="APP", nargs="+", type=Path, help=help)
    options.add_format(parser, *CI_FORMATS)
    options.add_verbose(parser)
    help = "the least severity that fails (default: error)"
    parser.add_argument("--fail-on", choices=list(map(str, policykit.Severity)), help=help)
    known = parser.add_mutually_exclusive_group()
    known.add_argument("--baseline", metavar="FILE", help="fail only on findings that it lacks")
    known.add_argument("--write-baseline", metavar="FILE", help="accept today's findings")
    options.add_rules(parser)
    options.add_promises(parser)
    options.add_approval(parser)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    apps, unread = _load_all(arguments)
    result = policykit.check(
        *apps,
        rules=options.rules(arguments),
        promises=arguments.promises,
        approval=options.approval(arguments),
        baseline=arguments.baseline,
        fail_on=arguments.fail_on,
        today=arguments.date,
    )
    result = replace(result, problems=(*unread, *result.problems))
    if arguments.format == "text":
        show_lines(check_lines(result, style(), arguments.verbose))
    elif arguments.format == "json":
        show_json(check_data(result))
    else:
        sys.stdout.write(render_listing(arguments.format, Listing.of(result)))
    if result.problems:
        show_problems(result.problems)
        return 2
    if arguments.write_baseline:
        policykit.write_baseline(result, arguments.write_baseline)
        print(f"wrote {arguments.write_baseline}", file=sys.stderr)
    return 0 if result.passed or arguments.write_baseline else 1


def _load_all(arguments: argparse.Namespace) -> tuple[list[policykit.App], list[Problem]]:
    """The apps that can be read, and why the others cannot."""
    apps = []
    problems: list[Problem] = []
    for path in dict.fromkeys(arguments.apps):
        try:
            apps.append(options.load(arguments, path))
        except policykit.PolicykitError as cause:
            problems += in_app(path, cause) if len(arguments.apps) > 1 else cause.problems
    if not apps:
        raise policykit.PolicykitError(*problems)
    return apps, problems
