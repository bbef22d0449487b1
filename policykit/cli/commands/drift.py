"""Proves an install's live roles against the compiled ones. Exits 1 on drift, or if undecided.

examples:
  policykit drift app/ --install-id inl0a1b2c3d4e5f6g7h8i9j0k1 --disable provision
  aws iam get-account-authorization-details --output json > account.json
  policykit drift app/ --export account.json
"""

import argparse
from pathlib import Path

from policykit.api.drifting import detect_drift
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.drift.model import Drifted, Expected
from policykit.drift.render import drift_data, drift_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", type=Path, help="an app's directory or review pack")
    source = parser.add_mutually_exclusive_group()
    help = "read this saved export, and not the account (a directory on Azure and GCP)"
    source.add_argument("--export", metavar="FILE", type=Path, help=help)
    source.add_argument("--endpoint", metavar="URL", help="call this in place of the public API")
    options.add_format(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="list every service")
    group = parser.add_argument_group("what the stack was given")
    options.add_toggles(group, "meant to be")
    help = "the runner's ARN or email address, for a stack compiled with --roles-only"
    group.add_argument("--runner", metavar="PRINCIPAL", help=help)
    help = "the value of a sensitive input, or of a template expression that is no input"
    group.add_argument("--value", metavar="NAME=VALUE", action="append", default=[], help=help)
    options.add_install(parser)


def run(arguments: argparse.Namespace) -> int:
    if any("=" not in text for text in arguments.value):
        raise error("write `--value` as NAME=VALUE")
    expected = Expected(
        enable=arguments.enable,
        disable=arguments.disable,
        runner=arguments.runner,
        values=dict(text.split("=", 1) for text in arguments.value),
    )
    app = options.load(arguments, arguments.app)
    drift = detect_drift(
        app, export=arguments.export, expected=expected, endpoint=arguments.endpoint
    )
    if arguments.format == "json":
        show_json(drift_data(drift))
    else:
        show_lines(drift_lines(drift, style(), arguments.verbose))
    return 0 if drift.drifted is Drifted.NO else 1
