"""Rules that come from files: an app, and the operator's own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.decision import Decision
from policykit.admission.gate import Gate
from policykit.admission.hook.model import Edition
from policykit.admission.hook.stamps import stamp_of
from policykit.admission.wire import digest
from policykit.app.model import App
from policykit.checks.rules.files import AlreadyRead, files_at
from policykit.checks.rules.rule_set import RuleSet
from policykit.checks.rules.selection import Rules
from policykit.core.findings import Severity
from policykit.jobs.model import Job
from policykit.review.approval.model import Approval

_MOST_DIGESTS = 10


class OneGate(Struct, frozen=True):
    """The same rules for every install."""

    gate: Gate
    edition: Edition
    toggles: Mapping[str, bool]
    today: date | None

    def warm(self) -> None:
        self.gate.warm()

    def decide(self, job: Job) -> tuple[Decision, Edition]:
        return self.gate.decide([job], self.today or date.today(), self.toggles), self.edition


class Files(Struct, frozen=True, kw_only=True):
    app: Callable[[], App] | None
    approval: Callable[[], Approval] | None
    rules: Callable[[], Rules]
    toggles: Mapping[str, bool]
    today: date | None
    checkov: bool
    preflight: bool
    watched: Sequence[Path]
    log: Path
    """It may lie among the watched files, and changes all the time."""
    already_read: AlreadyRead = {}

    def stamp(self, besides: Sequence[Path]) -> object:
        return stamp_of([*self.watched, *besides], but_database=self.log)

    def read_once(self) -> "Files":
        """However often these are loaded, no file is read again."""
        rules = cache(self.rules)
        return replace(
            self,
            app=self.app and cache(self.app),
            approval=self.approval and cache(self.approval),
            rules=rules,
            already_read={path: files_at(path) for path in map(Path, rules().paths)},
        )

    def load(self, cleanup: ExitStack) -> OneGate:
        """To follow `read_once`. Its edition also has what a reload goes by."""
        loaded = self.gate(cleanup)
        app = self.app() if self.app else None
        faults = tuple(_faults(app, self.rules())) if app else ()
        sources = [s for each in self.already_read.values() for s in (*each.rules, *each.blank)]
        sources += [s for s in app.sources if s.name.startswith("policies")] if app else []
        blank = {source.name: not source.text.strip() for source in sources}
        edition = replace(loaded.edition, faults=faults, blank=blank, strays=_strays(app))
        return replace(loaded, edition=edition)

    def gate(self, cleanup: ExitStack) -> OneGate:
        gate = Gate(
            self.app() if self.app else None,
            self.rules(),
            cleanup,
            checkov=self.checkov,
            approval=self.approval() if self.approval else None,
            preflight=self.preflight,
            already_read=self.already_read,
        )
        # A toggle that names no role is refused now, and not with every job.
        gate.decide([], date.today(), self.toggles)
        return OneGate(gate, edition_of(gate), self.toggles, self.today)


def edition_of(gate: Gate) -> Edition:
    """Every record repeats the digests, so a long list has one for each layer of rules."""
    rules: dict[str, str] = gate.digests["rules"]
    if len(rules) > _MOST_DIGESTS:
        layers: dict[str, list[str]] = {}
        for name, value in sorted(rules.items()):
            layer = {"package": name, "app": "app:*"}.get(name.partition(":")[0], "*")
            layers.setdefault(layer, []).append(value)
        rules = {k: digest("".join(v).encode()) if v[1:] else v[0] for k, v in layers.items()}
    app, approved = gate.digests["app"], gate.digests["approved"]
    return Edition(rules=rules, app=app, approved=approved)


def _faults(app: App, rules: Rules) -> Iterator[str]:
    for guardrail in app.guardrails:
        if guardrail.content.source is None:
            yield f"the file of the app's policy `{guardrail.name}` {guardrail.content.unread}"
    with ExitStack() as cleanup:
        broken = RuleSet(replace(rules, paths=(), loaded=()), app, (), cleanup).broken_guardrails()
        yield from (f.message for f in (*app.findings, *broken) if f.severity is Severity.ERROR)


def _strays(app: App | None) -> tuple[Path, ...]:
    """What it read from above its directory, or under a hidden name."""
    if app is None:
        return ()
    return tuple(app.path / source.name for source in app.sources if "/." in f"/{source.name}")
