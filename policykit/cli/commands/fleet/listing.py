"""Lists installs with their packages.

example:
  policykit fleet list --db fleet.db --where tenant=acme --where label.tier=gold
"""

import argparse

from policykit.api.fleets import fleet_list
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style
from policykit.fleet.model import FleetInstall, Layer, Stack
from policykit.fleet.published import install_data

_HEADER = ("ID", "TENANT", "ENVIRONMENT", "OWNER", "CLOUD", "VERSION", "BASELINE", "OWN PACKAGES")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    principal = common.principal(arguments)
    found = fleet_list(common.selection(arguments), db=arguments.db, principal=principal)
    if arguments.format == "json":
        show_json({"installs": [install_data(*pair) for pair in found]})
    else:
        rows = [_HEADER, *(_row(*pair) for pair in found)]
        show_lines(map(style(), common.table(rows) if found else ["no install is selected"]))
    return 0


def _row(install: FleetInstall, stack: Stack) -> list[str]:
    layers = (", ".join(str(one.release) for one in stack if one.layer is layer) for layer in Layer)
    names = install.id, install.tenant, install.environment, install.owner
    return [text or "-" for text in (*names, install.cloud, install.app_version, *layers)]
