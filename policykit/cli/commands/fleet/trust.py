"""Trusts a public key to sign the fleet's packages.

examples:
  policykit fleet trust security.pub --db fleet.db
  policykit fleet trust acme.pub --for-tenant acme --db fleet.db
"""

import argparse

from policykit.api.fleets import fleet_trust
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", metavar="FILE", help="a public key")
    parser.add_argument("--for-tenant", metavar="NAME", help="only for this tenant's own packages")
    help = "stop trusting it; installs that have a package it signed then fail"
    parser.add_argument("--revoke", action="store_true", help=help)
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    key = fleet_trust(
        arguments.key,
        db=arguments.db,
        for_tenant=arguments.for_tenant,
        revoke=arguments.revoke,
        principal=common.principal(arguments),
    )
    if arguments.format == "json":
        show_json({"key": key, "tenant": arguments.for_tenant, "trusted": not arguments.revoke})
    else:
        show_lines([f"the key {key} is {'no longer ' * arguments.revoke}trusted"])
    return 0
