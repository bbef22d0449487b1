"""Proves every install under its own packages.

examples:
  policykit fleet check --db fleet.db
  policykit fleet check --db fleet.db --where id=acme-production      # its findings in full
"""

import argparse
from collections.abc import Iterator

from policykit.api.fleets import fleet_check
from policykit.checks.rules.selection import Engine
from policykit.cli import options
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style
from policykit.core.findings import Severity, Verdict
from policykit.core.wording import counted, listed
from policykit.fleet.checking import FleetResult
from policykit.fleet.published import result_data
from policykit.output.diagnostics import findings_lines
from policykit.output.style import Style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_checking(parser)
    options.add_verbose(parser)


def add_checking(parser: argparse.ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_fleet(parser)
    help = "what runs the rules (default: embedded, then the real program for what that lacks)"
    parser.add_argument("--engine", choices=list(map(str, Engine)), default="auto", help=help)
    help = "the day against which waivers expire (default: today)"
    parser.add_argument("--date", metavar="YYYY-MM-DD", type=options.day, help=help)


def checked(arguments: argparse.Namespace) -> FleetResult:
    return fleet_check(
        common.selection(arguments),
        db=arguments.db,
        principal=common.principal(arguments),
        engine=Engine(arguments.engine),
        today=arguments.date,
        progress=True,
    )


def run(arguments: argparse.Namespace) -> int:
    result = checked(arguments)
    if arguments.format == "json":
        show_json(result_data(result))
        return 0 if result.passed else 1
    if len(result.outcomes) == 1:
        show_lines(findings_lines(result.outcomes[0].findings, style(), arguments.verbose))
    else:
        show_lines(_by_rule(result, style(), arguments.verbose))
    show_lines([totals(result)])
    return 0 if result.passed else 1


def totals(result: FleetResult) -> str:
    statuses = ", ".join(f"{count} {status}" for status, count in result.statuses.items())
    installs, proofs = len(result.installs), len(result.outcomes)
    return f"{counted(installs, 'install')}: {statuses} ({counted(proofs, 'distinct case')})"


def _by_rule(result: FleetResult, styled: Style, verbose: bool) -> Iterator[str]:
    shown = [count for count in result.rules if verbose or count.severity is not Severity.NOTE]
    for count in shown:
        word = f"{count.severity}{', undecided' * (count.verdict is Verdict.UNDECIDED)}"
        where = listed(install.id for install in count.installs)
        heading = f"{word}[{count.rule}]: {counted(len(count.installs), 'install')}"
        yield styled(heading, "bold") + styled(f" ({where})")
        yield styled(f"  in `{count.installs[0].id}`: {count.example.message}")
    if shown:
        yield "\nhelp: `--where id=ID` shows one install's findings in full"
