"""Lists the packages that the fleet holds.

example:
  policykit fleet packages --db fleet.db
"""

import argparse

from msgspec import to_builtins

from policykit.api.fleets import fleet_packages
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    found = fleet_packages(db=arguments.db, principal=common.principal(arguments))
    if arguments.format == "json":
        show_json({"packages": to_builtins(found)})
    else:
        rows = [(str(one), one.tenant or "every tenant", one.digest) for one in found]
        lines = common.table([("PACKAGE", "FOR", "DIGEST"), *rows])
        show_lines(map(style(), lines if found else ["the fleet holds no package"]))
    return 0
