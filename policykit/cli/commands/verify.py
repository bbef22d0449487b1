"""Checks a review pack: its signature, its digests, and every answer, recomputed.

example:
  policykit verify review/ --key vendor.pub
"""

import argparse
from pathlib import Path

from policykit.api.verifying import verify
from policykit.checks.rules.selection import Engine
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.review.pack.render import verification_data, verification_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="DIR", type=Path, help="the review pack")
    help = "the vendor's public key; without it the signer is not checked"
    parser.add_argument("--key", metavar="FILE", action="append", default=[], type=Path, help=help)
    parser.add_argument("--out", metavar="DIR", type=Path, help="write the recomputed pack here")
    options.add_verification(parser)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    found = verify(
        arguments.pack,
        *arguments.key,
        engine=Engine(arguments.engine),
        allow_unconfirmed=arguments.allow_unconfirmed,
        out=arguments.out,
    )
    if arguments.format == "json":
        show_json(verification_data(found))
    else:
        show_lines(verification_lines(found, style()))
    return 0 if found.passed else 1
