"""Compares each install's live roles and infrastructure with what they should be.

examples:
  policykit fleet drift --db fleet.db --credentials creds/ --where environment=production
  policykit fleet drift --db fleet.db --exports exports/ --disable provision
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping

from policykit.api.fleet_drift import fleet_drift
from policykit.cli import options
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style
from policykit.core.findings import Severity
from policykit.core.wording import counted
from policykit.drift.model import Drift, Drifted, Expected
from policykit.drift.render import drift_data, drift_lines
from policykit.output.style import Style
from policykit.review.diff.model import Change


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_fleet(parser)
    options.add_verbose(parser)
    group = parser.add_argument_group("how each install is read")
    group.add_argument("--credentials", metavar="DIR", help="has an INSTALL.toml for each install")
    help = "has an INSTALL.json, or on Azure and GCP an INSTALL/; it comes before credentials"
    group.add_argument("--exports", metavar="DIR", help=help)
    help = "where rollouts keep state (default: FILE.states, beside a SQLite database)"
    group.add_argument("--states", metavar="DIR", help=help)
    group = parser.add_argument_group("toggles, where an install's labels do not give them")
    options.add_toggles(group, "meant to be")


def run(arguments: argparse.Namespace) -> int:
    results = fleet_drift(
        common.selection(arguments),
        db=arguments.db,
        credentials=arguments.credentials,
        exports=arguments.exports,
        states=arguments.states,
        expected=Expected(enable=arguments.enable, disable=arguments.disable),
        principal=common.principal(arguments),
        progress=True,
    )
    counts = Counter(drift.drifted for drift in results.values())
    summary = {
        "clean": counts[Drifted.NO],
        "drifted": counts[Drifted.YES],
        "undecided": counts[Drifted.UNDECIDED],
    }
    if arguments.format == "json":
        installs = [{"id": id, **drift_data(drift)} for id, drift in results.items()]
        show_json({"installs": installs, "summary": {"installs": len(results), **summary}})
    else:
        show_lines(_lines(results, style(), arguments.verbose))
        totals = ", ".join(f"{count} {word}" for word, count in summary.items())
        show_lines([f"{counted(len(results), 'install')}: {totals}"])
    return 0 if counts[Drifted.NO] == len(results) else 1


def _lines(results: Mapping[str, Drift], styled: Style, verbose: bool) -> Iterator[str]:
    for id, drift in results.items():
        if verbose or len(results) == 1:
            yield from (*drift_lines(drift, styled, verbose), "")
        elif drift.drifted is Drifted.NO and drift.region_assumed:
            yield styled(f"{id}: clean, provided that its region is {drift.install.region}")
        elif drift.drifted is not Drifted.NO:
            word = "drifted" if drift.drifted is Drifted.YES else "undecided"
            yield f"{styled(id, 'bold')}: {word}"
            changed = (role for role in drift.roles if role.change is not Change.SAME)
            yield from (styled(f"  {role.role}: {role.change}") for role in changed)
            shown = (found for found in drift.findings if found.severity is not Severity.NOTE)
            yield from (styled(f"  {found.message}") for found in shown)
