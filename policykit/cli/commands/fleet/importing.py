"""Adds or updates installs from CSV, YAML or an app's installs/ directory.

examples:
  policykit fleet import installs.csv --db fleet.db      # id, tenant, environment, owner, app
  policykit fleet import app/installs --default tenant=acme --db fleet.db
"""

import argparse
from collections import Counter
from collections.abc import Iterator

from policykit.api.fleets import fleet_import
from policykit.cli.commands.fleet import common
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import error
from policykit.core.wording import counted, listed
from policykit.fleet.enrolment import Saved


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="each `app` in it is relative to it")
    help = "a value for the installs that have none, such as owner=platform"
    parser.add_argument("--default", metavar="KEY=VALUE", action="append", default=[], help=help)
    common.add_fleet(parser)


def run(arguments: argparse.Namespace) -> int:
    if not all("=" in pair for pair in arguments.default):
        raise error("`--default` takes KEY=VALUE")
    defaults = dict(pair.split("=", 1) for pair in arguments.default)
    principal = common.principal(arguments)
    saved = fleet_import(arguments.file, db=arguments.db, defaults=defaults, principal=principal)
    seen = Counter(saved.changes.values())
    counts = {change: seen[change] for change in ("added", "changed", "unchanged")}
    if arguments.format == "json":
        installs = [{"id": key, "change": how, "errors": 0} for key, how in saved.changes.items()]
        summary = {"installs": len(installs), **counts, "errors": 0}
        show_json({"installs": installs, "summary": summary, "notes": list(_notes(saved))})
    else:
        totals = ", ".join(f"{count} {change}" for change, count in counts.items())
        notes = (f"note: {note}" for note in _notes(saved))
        show_lines(map(style(), [*notes, f"{counted(len(saved.changes), 'install')}: {totals}"]))
    return 0


def _notes(saved: Saved) -> Iterator[str]:
    yield from map(str, saved.ignored)
    if saved.withheld:
        yield f"sensitive inputs are not stored; proofs cover any value: {listed(saved.withheld)}"
    if saved.without_baseline:
        yield (
            f"no baseline covers {listed(saved.without_baseline)}, so only the default rules run "
            "there (`policykit fleet rollout` sets one)"
        )
