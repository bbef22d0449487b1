"""Holds an app, and each of its jobs, to an approval."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import cached_property

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.app.model import App
from policykit.checks.promises import judge
from policykit.checks.proofs import prove
from policykit.checks.rules.selection import Rules
from policykit.checks.settings import Settings, app_settings
from policykit.checks.waivers import binding
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.toml_reader import read_toml
from policykit.jobs.model import Facet, Item, Job
from policykit.review.approval.changes import change_finding, changes, unapproved
from policykit.review.approval.model import Approval
from policykit.review.diff.model import Diff
from policykit.review.pack.additions import without_scratch
from policykit.review.pack.snapshot import Snapshot, declared_only, filled


class Standing:
    """How one version of an app stands against an approval. The proofs are made once, here.

    A gate runs `app` under `rules`. To the rules' findings it applies `bound`, before any waiver,
    and adds `job_findings`. No waiver of the vendor's covers a finding from this class.
    """

    def __init__(self, approval: Approval, app: App | None = None) -> None:
        self.approval = approval
        given = app or approval.app.load()
        self._mismatches = list(_mismatches(approval.app, given))
        self.applies = not self._mismatches
        """False if the approval is for another app, cloud or install."""
        self.app = _completed(given, approval.app) if self.applies else given
        """The app, or the approved one if none was given, with the approval's install values."""
        self._customer: list[Settings] = [
            app_settings(replace(self.app, settings=source))
            for source in approval.additions.promise_sources
        ]
        asked = (name for settings in self._customer for name in settings.packages)
        self.packages = tuple(dict.fromkeys([*approval.additions.packages, *asked]))
        self._diff = _changes(approval.app, self.app) if self.applies else Diff(())

    def rules(self, given: Rules, cleanup: ExitStack) -> Rules:
        """`given`, and the customer's rules and packages."""
        rules = self.approval.additions.added_to(given, cleanup)
        return replace(rules, packages=[*rules.packages, *self.packages])

    def bound(self, findings: Iterable[Finding]) -> list[Finding]:
        """Puts the findings of the customer's packages beyond the vendor's waivers."""
        return binding(without_scratch(findings), self.packages)

    def app_findings(self, today: date) -> list[Finding]:
        """Every reason why the approval does not cover the app, other than rules and promises."""
        return [*self._mismatches, *self._expired(today), *unapproved(self._diff), *self._notes]

    def job_findings(self, job: Job, items: Sequence[Item], today: date) -> list[Finding]:
        """`items` are the job's once it is placed in `app`, so that an action has its name.

        More access stops every job. A new or changed action stops only its own.
        """
        names = {item.input["action"]["name"] for item in items if item.facet is Facet.ACTION}
        actions = (c for c in self._diff.changes if c.kind == "action" and not c.harmless)
        return [
            *self._mismatches,
            *self._expired(today),
            *_elsewhere(self.approval.app.install, job),
            *self._standing_findings,
            *self._notes,
            *(change_finding(change) for change in actions if change.subject in names),
        ]

    @cached_property
    def _standing_findings(self) -> list[Finding]:
        others = tuple(change for change in self._diff.changes if change.kind != "action")
        promises = [promise for settings in self._customer for promise in settings.promises]
        results = (
            judge(promises, prove(self.app), waivable=False) if promises and self.applies else []
        )
        broken = (result.finding for result in results if result.finding)
        return [*unapproved(replace(self._diff, changes=others)), *broken]

    @cached_property
    def _notes(self) -> list[Finding]:
        """Nothing can enforce words, so whoever relies on the approval is shown them."""
        messages = (
            *(
                f"approved on a condition that is not checked: {c}"
                for c in self.approval.conditions
            ),
            *(f"approved though {gap}" for gap in self.approval.unchecked),
        )
        note = Finding("approval-condition", Severity.NOTE, "app", "", verdict=Verdict.UNDECIDED)
        return [replace(note, message=message, waivable=False) for message in messages]

    def _expired(self, today: date) -> Iterator[Finding]:
        if today > self.approval.expires:
            message = f"the approval expired on {self.approval.expires}"
            help = "ask the customer to approve a current report"
            yield Finding(
                "expired-approval", Severity.ERROR, "app", message, help=help, waivable=False
            )


def _changes(approved: Snapshot, app: App) -> Diff:
    """Copy against copy, so that both have the same credentials masked."""
    copy = Snapshot.of(app)
    if (copy.files, copy.unread) == (approved.files, approved.unread):
        return Diff(())
    return changes(approved.load(app.install), copy.copy_of(app))


def _completed(app: App, approved: Snapshot) -> App:
    """What the caller left open is as the approval has it."""
    install = filled(app.install, declared_only(approved.install, app))
    scps = app.scps or approved.policies()
    if install != app.install:
        app = replace(Snapshot.exact(app).load(install), path=app.path)
    return replace(app, scps=scps)


def _mismatches(approved: Snapshot, app: App) -> Iterator[Finding]:
    # An app that states no name goes by its directory's, which a copy need not keep.
    if approved.name != app.name and _states_name(app):
        yield _wrong(f"app `{approved.name}`, not `{app.name}`")
    if approved.cloud is not app.cloud:
        yield _wrong(f"`{approved.cloud}`, not `{app.cloud}`")
    for variable, value in approved.install.values.items():
        if (given := app.install.values.get(variable, value)) != value:
            yield _wrong(f"{variable} `{value}`, not `{given}`")


def _states_name(app: App) -> bool:
    metadata = (read_toml(source) for source in app.sources if source.name == "metadata.toml")
    return app.name != app.path.resolve().name or any(m.get("display_name") for m in metadata)


def _elsewhere(install: Install, job: Job) -> Iterator[Finding]:
    if install.id and job.install not in (None, install.id):
        yield _wrong(f"install `{install.id}`, not `{job.install}`")
    if install.account_id and (others := job.accounts - {install.account_id}):
        yield _wrong(f"account `{install.account_id}`, not `{min(others)}`")


def _wrong(what: str) -> Finding:
    help = "use the approval that was given for it"
    message = f"the approval is for {what}"
    return Finding("wrong-approval", Severity.ERROR, "app", message, help=help, waivable=False)
