"""Keeps a signed package in the fleet's database, from where it can be rolled out.

examples:
  policykit fleet add-package baseline-1.2.0.tar.gz --db fleet.db
  policykit fleet add-package own-0.1.0.tar.gz --tenant acme --db fleet.db    # only acme sees it
"""

import argparse

from msgspec import to_builtins

from policykit.api.fleets import fleet_add_package
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", metavar="ARCHIVE", help="what `policykit package build` wrote")
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    principal = common.principal(arguments)
    release = fleet_add_package(arguments.archive, db=arguments.db, principal=principal)
    if arguments.format == "json":
        show_json({"packages": [to_builtins(release)]})
    else:
        show_lines([f"the fleet holds {release} ({release.digest})"])
    return 0
