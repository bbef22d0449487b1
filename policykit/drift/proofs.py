"""Proves what each live identity gained and lost, and words its other differences."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AwsPolicy, Role
from policykit.clouds.interface import Comparison, Prover
from policykit.clouds.live import Aspect, Departure, LiveRole, State
from policykit.clouds.registry import cloud
from policykit.core.document import locate
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.wording import listed
from policykit.drift.model import Drift
from policykit.review.diff.model import Change, RoleDiff, capability_changes

_RESTORE = "undo the change in the account, or make it in the app and update the stack"
_ALL = {"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}


class Kind(Enum):
    ROLE = auto()
    RUNNER = auto()
    STRAY = auto()


class Pair(Struct, frozen=True):
    role: Role
    """As compiled. For a stray, it has no policy."""
    kind: Kind
    live: LiveRole

    @property
    def comparable(self) -> bool:
        return self.live.state is State.ON and not self.live.unread

    @property
    def now(self) -> Role:
        if not self.comparable:
            return self.role
        return replace(self.role, policies=self.live.policies, boundary=self.live.boundary)


def prove_pairs(app: App, pairs: Sequence[Pair]) -> Drift:
    pairs = [_vetted(app, pair) for pair in pairs]
    own = [pair for pair in pairs if pair.kind is Kind.ROLE]
    was, now = _prover(app, *(p.role for p in own)), _prover(app, *(p.now for p in own))
    roles, findings = [], list[Finding]()
    for pair in pairs:
        diff = _role_diff(app, pair)
        if pair.kind is Kind.ROLE and pair.comparable and (diff.access.gained or diff.access.lost):
            changes = capability_changes(was.capabilities(pair.role), now.capabilities(pair.now))
            diff = replace(diff, capabilities=changes)
        beyond = list(_beyond(app, pair))
        if doubts := (*pair.live.doubts, *(f"it {each.predicate}" for each in beyond)):
            diff = _doubted(diff, doubts)
        if pair.kind is not Kind.RUNNER or diff.change is not Change.SAME:
            roles.append(diff)
        findings += _toggle(pair)
        findings += _extras(pair, diff.access)
        departures = (*pair.live.departures, *_boundary_edit(app, pair), *beyond)
        findings += (_finding(pair, each) for each in departures if pair.kind is not Kind.STRAY)
    return Drift(app.install, tuple(roles), tuple(findings))


def undecided(role: str, why: str) -> RoleDiff:
    return RoleDiff(role, Change.UNDECIDED, Comparison(undecided=(why,)))


def _vetted(app: App, pair: Pair) -> Pair:
    if problems := cloud(app.cloud).vet(pair.now):
        why = f"a policy cannot be read: {problems[0]}"
        return replace(pair, live=replace(pair.live, unread=why))
    return pair


def _prover(app: App, *roles: Role) -> Prover:
    return cloud(app.cloud).prover(replace(app, roles=roles))


def _compare(app: App, new: Role, old: Role) -> Comparison:
    return _prover(app, new).compare(new, _prover(app, old), old)


def _role_diff(app: App, pair: Pair) -> RoleDiff:
    role = pair.role
    if pair.live.unread:
        return undecided(role.id, pair.live.unread)
    if pair.comparable:
        access = _compare(app, pair.now, role)
        change = Change.ADDED if pair.kind is Kind.STRAY else Change.of(access)
        return RoleDiff(role.id, change, access)
    if not role.enabled:
        return RoleDiff(role.id, Change.SAME, Comparison())
    nothing = replace(role, policies=(), boundary=None)
    return RoleDiff(role.id, Change.REMOVED, Comparison(lost=_compare(app, nothing, role).lost))


def _doubted(diff: RoleDiff, doubts: Sequence[str]) -> RoleDiff:
    access = replace(diff.access, undecided=(*diff.access.undecided, *doubts))
    whole = diff.change in (Change.ADDED, Change.REMOVED)
    return replace(diff, access=access, change=diff.change if whole else Change.of(access))


def _beyond(app: App, pair: Pair) -> Iterator[Departure]:
    """A grant at another scope is no drift if, even widened, it adds nothing to the stack's."""
    for description, policies in pair.live.elsewhere:
        widened = replace(pair.role, policies=(*pair.role.policies, *policies))
        access = None if cloud(app.cloud).vet(widened) else _compare(app, widened, pair.role)
        if access and access.gained:
            actions = listed(action for group in access.gained for action in group.actions)
            yield Departure(Aspect.BINDING, f"holds {description}, which can add {actions}")
        elif access != Comparison():
            yield Departure(Aspect.BINDING, f"holds {description}")


def _boundary_edit(app: App, pair: Pair) -> Iterator[Departure]:
    """A boundary also caps what is attached later, so it counts where no access changed."""
    swapped = any(each.aspect is Aspect.BOUNDARY for each in pair.live.departures)
    if pair.comparable and pair.role.boundary and not swapped:
        everything = AwsPolicy(span=pair.role.span, document=locate(_ALL, pair.role.span))
        new, old = (replace(role, policies=(everything,)) for role in (pair.now, pair.role))
        access = _compare(app, new, old)
        if access.gained:
            actions = listed(action for group in access.gained for action in group.actions)
            yield Departure(Aspect.BOUNDARY, f"has a boundary that was widened, for {actions}")
        elif access.undecided:
            yield Departure(Aspect.BOUNDARY, "has a boundary that may have changed", sure=False)
        elif access.lost:
            yield Departure(Aspect.BOUNDARY, "has a boundary that was narrowed", widens=False)


def _toggle(pair: Pair) -> Iterator[Finding]:
    role, state = pair.role, pair.live.state
    if pair.kind is Kind.STRAY:
        yield _finding(pair, Departure(Aspect.TRUST, "trusts the runner, and is not in the stack"))
    elif state is State.ON and not role.enabled:
        switched = Departure(Aspect.TOGGLE, "is switched on, and should be off")
        yield _finding(pair, switched, f"switch it off, or pass `--enable {role.id}`")
    elif state in (State.DISABLED, State.ABSENT) and role.enabled:
        help = f"update the stack, or pass `--disable {role.id}` if it is meant to be off"
        gone = "is switched off" if state is State.DISABLED else "is switched off or deleted"
        if pair.kind is Kind.RUNNER:
            help = "update the stack; if it was compiled with `--roles-only`, pass `--runner`"
            gone = "is disabled" if state is State.DISABLED else "does not exist"
        yield _finding(pair, Departure(Aspect.TOGGLE, gone, widens=False), help)


def _extras(pair: Pair, access: Comparison) -> Iterator[Finding]:
    """A policy under another name, which leaves access as it was, is only a note."""
    if pair.live.extras and pair.comparable and pair.kind is not Kind.STRAY:
        predicate = f"has {listed(pair.live.extras)}, which the stack does not give it"
        if access.gained or access.lost:
            yield _finding(pair, Departure(Aspect.BINDING, predicate, bool(access.gained)))
        else:
            note = _finding(pair, Departure(Aspect.BINDING, predicate), None)
            yield replace(note, severity=Severity.NOTE)


def _finding(pair: Pair, departure: Departure, help: str | None = _RESTORE) -> Finding:
    who = "the runner's identity" if pair.kind is Kind.RUNNER else f"role `{pair.role.id}`"
    return Finding(
        departure.aspect.value,
        Severity.ERROR if departure.widens else Severity.WARNING,
        pair.role.id,
        f"{who} {departure.predicate}",
        pair.role.name.span if pair.kind is Kind.ROLE else None,
        Verdict.VIOLATED if departure.sure else Verdict.UNDECIDED,
        help=help,
    )
