"""What the evidence asks of one role, and what a cloud makes of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.app.roles import Policy, Role
from policykit.core.template import INSTALL_ID, Text, fill
from policykit.core.wording import counted, listed
from policykit.evidence.activity.model import RoleActivity
from policykit.evidence.activity.scopes import ANY_INSTALL, ANYWHERE, ID, Scope, Scopes, as_text
from policykit.evidence.needs import Need
from policykit.hardening.proposal import Json, Needed, Note

_SOME_INSTALL = "inl" + "0" * 23


class Demand(Struct):
    """Why one action is needed, and where."""

    scopes: Scopes = field(default_factory=Scopes)
    calls: int = 0
    addresses: set[str] = field(default_factory=set)
    causes: set[str] = field(default_factory=set)
    """The logged actions that need it too."""
    certain: bool = False
    """Whether a job is known to fail without it."""


class Evidence(Struct, frozen=True):
    demands: dict[str, Demand]
    log: str
    """What the cloud calls its log."""
    logged: RoleActivity | None

    def imply(self, action: str, cause: str, *, anywhere: bool = False) -> None:
        """Adds an action that is needed wherever `cause` is."""
        demand = self.demands.setdefault(action, Demand())
        demand.scopes.update([ANYWHERE] if anywhere else list(self.demands[cause].scopes))
        demand.causes.add(cause)

    def reason(self, actions: Iterable[str], sources: Iterable[Policy] = ()) -> str:
        """Why a policy holds these actions, after the vendor's own words on those it replaces."""
        known = {action: self.demands.get(action) for action in sorted(actions)}
        found = {action: demand for action, demand in known.items() if demand}
        clauses = [policy.reason.rstrip(". ") for policy in sources if policy.reason]
        if addresses := sorted(a for demand in found.values() for a in demand.addresses):
            clauses.append(f"Terraform needs it for {listed(addresses)}")
        if called := [action for action, demand in found.items() if demand.calls]:
            calls = counted(sum(found[action].calls for action in called), "call")
            clauses.append(f"Seen in {self.log}: {calls} of {listed(called)}")
        implied = {a: d for a, d in found.items() if not (d.calls or d.addresses)}
        if causes := sorted(cause for demand in implied.values() for cause in demand.causes):
            clauses.append(f"Not logged, but needed for {listed(causes)}: {listed(implied)}")
        if unseen := [action for action in known if action not in found]:
            clauses.append(f"Kept, since the evidence cannot show it: {listed(unseen)}")
        return ". ".join(dict.fromkeys(clauses))


class Shrunk(Struct, frozen=True, kw_only=True):
    remove: tuple[Policy, ...] = ()
    add: tuple[Json, ...] = ()
    held: frozenset[str] = frozenset()
    """The actions asked for that the role has."""
    open: frozenset[str] = frozenset()
    """Those of them that change something, and are not held to the install."""
    unused: tuple[tuple[Policy, Sequence[str]], ...] = ()
    """What each policy names, of which nothing is asked for."""
    notes: tuple[Note, ...] = ()


class Shrinker(Protocol):
    """A cloud's module in this package."""

    BLIND_SPOTS: str
    COLLECT: str

    def planned(self, action: str, resources: Sequence[str], install_id: str) -> list[Scope]: ...

    def shrunk(self, role: Role, compiled: Role, evidence: Evidence) -> Shrunk:
        """`compiled` is the role less its `never`, which the result may not exceed either."""


def demands(
    logged: RoleActivity | None,
    needs: Iterable[Need],
    install: Install,
    planned: Callable[[str, Sequence[str], str], list[Scope]],
) -> dict[str, Demand]:
    found = {
        action: Demand(Scopes(use.scopes), use.count, set(), set(use.causes), use.count > 0)
        for action, use in (logged.used.items() if logged else ())
    }
    own = install.id or _SOME_INSTALL
    for (action, address), group in _by_call(needs).items():
        names = [fill(n.resource, lambda v: own if v == INSTALL_ID else "*") for n in group]
        shown = ANY_INSTALL.search(" ".join(names))
        demand = found.setdefault(action, Demand())
        demand.scopes.update(planned(action, names, install.id or (shown[0] if shown else "")))
        # An instance's key can be one install's.
        demand.addresses.add(re.sub(r'\[(\d+|"(?:[^"\\]|\\.)*")\]', "", address))
        demand.certain |= any(need.certain for need in group)
    return dict(sorted(found.items()))


def calls(
    role: Role, logged: RoleActivity | None, needs: Iterable[Need], install: Install, log: str
) -> Iterator[Needed]:
    """The calls that a job fails without, as they would be in any install."""
    own = re.compile(re.escape(install.id)) if install.id else ANY_INSTALL

    def general(text: Text) -> Text:
        marked = own.sub(ID, fill(text, lambda variable: ID if variable == INSTALL_ID else "*"))
        head, found, tail = marked.partition(ID)
        return as_text(head + found + tail.replace(ID, "*"))

    for need in (need for need in needs if need.certain):
        absent = tuple((key, None) for key, value in need.context.items() if value is None)
        yield Needed(role.id, need.action, general(need.resource), absent, f"`{need.address}`")
    for action, use in logged.used.items() if logged else ():
        for scope in use.scopes:
            yield Needed(role.id, action, as_text(scope.kind + scope.name), (), f"calls in {log}")


def _by_call(needs: Iterable[Need]) -> Mapping[tuple[str, str], list[Need]]:
    groups: dict[tuple[str, str], list[Need]] = {}
    for need in needs:
        groups.setdefault((need.action, need.address), []).append(need)
    return groups
