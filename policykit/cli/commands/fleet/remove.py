"""Forgets installs. Nothing in their accounts is destroyed.

example:
  policykit fleet remove acme-staging --db fleet.db
"""

import argparse

from policykit.api.fleets import fleet_remove
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines
from policykit.core.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="+", help="an install's id")
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    gone = fleet_remove(arguments.ids, db=arguments.db, principal=common.principal(arguments))
    if arguments.format == "json":
        show_json({"installs": [{"id": one.id, "change": "removed"} for one in gone]})
    else:
        show_lines([f"{counted(len(gone), 'install')} removed"])
    return 0
