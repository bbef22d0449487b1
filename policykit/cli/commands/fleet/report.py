"""Checks the fleet, and writes its posture by tenant, environment and rule as one HTML page.

example:
  policykit fleet report --db fleet.db --out fleet.html
"""

import argparse

from policykit.api.fleets import write_fleet_report
from policykit.cli.commands.fleet import check
from policykit.cli.console import show_json, show_lines, style
from policykit.fleet.published import summary_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "a file ending in .html, or a directory for fleet.html (default: fleet.html)"
    parser.add_argument("--out", metavar="PATH", default="fleet.html", help=help)
    check.add_checking(parser)


def run(arguments: argparse.Namespace) -> int:
    result = check.checked(arguments)
    path = write_fleet_report(result, arguments.out, arguments.date)
    if arguments.format == "json":
        show_json({"files": [str(path)], "summary": summary_data(result)})
    else:
        show_lines(map(style(), [check.totals(result), f"wrote {path}"]))
    return 0
