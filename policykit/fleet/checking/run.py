"""Checks installs, each under its own stack of packages."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache

from policykit.checks.baseline import Baseline
from policykit.checks.packages import RulePackage
from policykit.checks.rules.selection import Engine, Rules
from policykit.checks.run import Terms
from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.progress import progress
from policykit.fleet import inventory, releases
from policykit.fleet.checking.results import Checked, FleetResult, Outcome
from policykit.fleet.checking.sharing import Members, Settled, grouped, settle
from policykit.fleet.model import EVERY_INSTALL, FleetInstall, Release, Selection, Stack
from policykit.fleet.stacks import stacks
from policykit.fleet.tables import Fleet


def check_fleet(
    fleet: Fleet,
    selection: Selection = EVERY_INSTALL,
    *,
    engine: Engine = Engine.AUTO,
    today: date | None = None,
    show_progress: bool = False,
) -> FleetResult:
    with fleet.reading() as transaction:
        installs = inventory.installs(fleet, selection, transaction)
        current = stacks(fleet, selection.ids, transaction)
    if not installs:
        help = "`policykit fleet list` shows them, and `policykit fleet import` adds more"
        raise error("no install is selected, so nothing was checked", help=help)
    return check_installs(
        fleet, installs, current, engine=engine, today=today, show_progress=show_progress
    )


def check_installs(
    fleet: Fleet,
    installs: Sequence[FleetInstall],
    stacks: Mapping[str, Stack],
    *,
    engine: Engine = Engine.AUTO,
    today: date | None = None,
    show_progress: bool = False,
) -> FleetResult:
    """`stacks` need not be the current ones. An install that cannot be checked has an error."""

    @cache
    def rules_of(release: Release) -> RulePackage | Problem:
        try:
            return releases.load(fleet, release).rules
        except PolicykitError as cause:
            return cause.problems[0]

    def case(one: FleetInstall) -> tuple[str, str | None, tuple[Release, ...]]:
        return one.app, one.cloud, tuple(assignment.release for assignment in stacks[one.id])

    outcomes: dict[str, Outcome] = {}
    with progress("checking", len(installs), "install", show=show_progress) as advance:
        for (*_, stack), members in grouped(installs, case).items():
            for some, outcome in _settled(members, list(map(rules_of, stack)), engine, today):
                outcomes |= {one.id: outcome for one in some}
                advance(len(some))
    return FleetResult(tuple(Checked(one, stacks[one.id], outcomes[one.id]) for one in installs))


def _settled(
    members: Members, packages: Sequence[RulePackage | Problem], engine: Engine, today: date | None
) -> Settled:
    for problem in (one for one in packages if isinstance(one, Problem)):
        yield members, Outcome.unchecked("package", problem)
        return
    terms = Terms(
        rules=Rules(
            loaded=[one for one in packages if not isinstance(one, Problem)], engine=engine
        ),
        promises=(),
        baseline=Baseline(),
        fail_on=None,
        today=today or date.today(),
    )
    try:
        yield from settle(members, terms)
    except PolicykitError as cause:
        yield members, Outcome.unchecked("app", cause.problems[0])
    except Exception as cause:  # noqa: BLE001 (one app must not hide the others)
        help = "this is a bug; `policykit check` on the app shows more"
        crash = Problem(f"policykit crashed ({type(cause).__name__})", help=help)
        yield members, Outcome.unchecked("app", crash)
