"""Decides on runner jobs. Whatever cannot be judged is denied."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from policykit.admission.decision import Decision, Judged
from policykit.admission.identities import with_identities
from policykit.admission.placement import Placement, unplaced
from policykit.checks.rules.rule_set import RuleSet
from policykit.checks.rules.selection import Rules
from policykit.checks.waivers import lenient, waive
from policykit.core.errors import error
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.published import Data
from policykit.core.summary import worst_first
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.masking import masked
from policykit.jobs.model import Adapter, Facet, Item, Job, Missing, unreadable

if TYPE_CHECKING:
    from policykit.admission.preflight import Preflight
    from policykit.app.model import App
    from policykit.checks.rules.files import AlreadyRead
    from policykit.checks.settings import Settings
    from policykit.review.approval.model import Approval

__all__ = ["Decision", "Gate"]

_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_Result = tuple[Judged, Sequence[Finding]]


class Gate:
    """Compiles the rules once, for any number of jobs. `cleanup` stops what was started."""

    def __init__(
        self,
        app: App | None,
        rules: Rules,
        cleanup: ExitStack,
        *,
        checkov: bool = False,
        approval: Approval | None = None,
        preflight: bool = False,
        already_read: AlreadyRead | None = None,
    ) -> None:
        """With an `approval` and no app, jobs are held to the app that was approved."""
        self._standing = None
        if approval:
            from policykit.review.approval.standing import Standing

            self._standing = Standing(approval, app)
            app, rules = self._standing.app, self._standing.rules(rules, cleanup)
        self._app = app
        self._placer = None
        self._context: Data = {}
        self._settings: Settings | None = None
        if app:
            from policykit.admission.placer import Placer
            from policykit.checks.facts import app_data
            from policykit.checks.settings import app_settings

            self._placer, self._context = Placer(app), {"app": app_data(app)}
            self._settings = app_settings(app)
        self._preflight = _preflight(app) if preflight else None
        packages = self._settings.packages if self._settings else ()
        self._rules = RuleSet(rules, app, packages, cleanup, already_read)
        self._checkov = checkov
        self._unkept: list[Finding] = []
        if rules.loaded:
            from policykit.admission.promised import unkept_promises

            self._unkept = unkept_promises(rules.loaded, app)

    @cached_property
    def digests(self) -> Data:
        """What is in force: `app`, the `approved` app, and `rules` by package or file."""
        approval = self._standing.approval if self._standing else None
        # An approval's rules are run from a directory that has another name each time.
        carried = approval.additions.rules if approval else {}
        return {
            "app": self._app.digest if self._app else None,
            "approved": approval.app.digest if approval else None,
            "rules": self._rules.digests({text: f"approval:{n}" for n, text in carried.items()}),
        }

    def warm(self) -> None:
        """Does now what a job would otherwise wait for: compiles rules, and compares apps."""
        self._rules.compile_all()
        if self._standing:
            self._standing.job_findings(Job(payload=None), (), date.min)

    def decide(
        self, jobs: Iterable[Job], today: date, toggles: Mapping[str, bool] | None = None
    ) -> Decision:
        """`toggles` has the roles that the install's customer has switched on or off.

        Raises `PolicykitError` for a job that is malformed.
        """
        if toggles and self._placer is None:
            raise error("only an app's roles can be switched on or off", help="add `--app DIR`")
        switched = self._placer.switched(toggles or {}) if self._placer else {}
        results = [self._guarded(job, switched) for job in jobs]
        found = [finding for _, findings in results for finding in findings] + self._unkept
        if standing := self._standing:
            found = standing.bound(found)
            for judged, _ in results:
                found += standing.job_findings(judged.job, judged.items, today)
        if found and (settings := self._settings):
            found = waive(lenient(found, settings.warn_when_undecided), settings.waivers, today)
        return Decision(worst_first(found) if found else (), tuple([one for one, _ in results]))

    def _guarded(self, job: Job, toggles: Mapping[str, bool]) -> _Result:
        if isinstance(job.payload, Missing):
            if self._placer is None:
                return Judged(job), [_missing(job)]
            placed = self._placer.place(job, (), None, toggles)
            return Judged(job, self._app, role=placed.role), [*placed.findings, _missing(job)]
        job = unwrapped(job)
        adapter = adapter_for(job)
        try:
            return self._judge(job, adapter, toggles)
        except _ODD_SHAPE as cause:
            # Adapters vet what every rule needs. A plan has hundreds of other fields.
            message = f"a part of this job does not have the shape of {adapter.EXPECTS}"
            raise error(message, job.locate(())) from cause

    def _judge(self, job: Job, adapter: Adapter, toggles: Mapping[str, bool]) -> _Result:
        if self._placer:
            job = self._placer.completed(job)
        reading = adapter.read(job)
        if self._placer:
            placement = self._placer.place(job, adapter.TYPES, reading, toggles)
        else:
            placement = unplaced(job, adapter.TYPES, reading)
        items = [
            with_identities(item, adapter, self._app, placement.role) for item in placement.items
        ]
        whole = _whole(job, placement)
        context = {**whole.input, **self._context}
        judgement = self._rules.judge([*items, whole], context, placement.scope)
        found = judgement.findings
        if reading.unseen_manifests and self._rules.reads_manifests(placement.scope):
            found = [*found, *reading.unseen_manifests]
        if self._preflight:
            found = [*found, *self._preflight.check(job, placement.role)]
        if self._checkov:
            from policykit.admission.checkov import checkov_findings

            found = [*found, *(f for item in items for f in checkov_findings(item))]
        if found:
            names = {name for item in (*items, whole) for name in (item.subject, *item.parts)}
            found = masked(found, reading.secrets(), names)
        unchecked = [] if judgement.checked or placement.checked else [_unchecked(whole)]
        kind = placement.described["type"]
        judged = Judged(job, self._app, kind, placement.role, items, reading.secrets)
        return judged, [*reading.findings, *placement.findings, *found, *unchecked]


def _preflight(app: App | None) -> Preflight:
    if app is None:
        raise error("a preflight needs the roles of an app", help="add `--app DIR`")
    from policykit.admission.preflight import Preflight

    return Preflight(app)


def _whole(job: Job, placement: Placement) -> Item:
    """It is part of no cycle, so that the payload is freed with the decision."""
    return Item(
        subject=job.id or job.component or "job",
        facet=Facet.JOB,
        input={"job": {**placement.described, "payload": job.payload}},
        bare={},
        locate=job.locate,
        marked=partial(_marked_whole, job, placement),
        role=placement.role_item,
    )


def _marked_whole(job: Job, placement: Placement) -> Item | None:
    unsettled = next(filter(None, (item.marked() for item in placement.items)), None)
    return unsettled and _whole(replace(job, payload=unsettled.bare), placement)


def _missing(job: Job) -> Finding:
    subject = job.id or job.component or "job"
    if job.payload is Missing.NOTHING_APPLIED:
        message = "this job applies nothing, so no rule was run on it"
        place = job.locate(())
        return Finding("nothing-checked", Severity.NOTE, subject, message, place, Verdict.UNDECIDED)
    item = Item(subject=subject, facet=Facet.JOB, input={}, bare={}, locate=job.locate)
    why = "this job does not carry the plan, manifests or action that it would apply"
    return unreadable(item, why, help="admit that artifact itself, with `--component` and `--role`")


def _unchecked(job: Item) -> Finding:
    return Finding(
        "nothing-checked",
        Severity.ERROR,
        job.subject,
        f"no rule applies to this `{job.input['job']['type']}` job, so nothing was checked",
        job.locate(()),
        Verdict.UNDECIDED,
        help="add rules for this kind of job, or a package with `--package`",
        waivable=False,
    )
