"""Derives capabilities from a table of routes and a cloud's search for one allowed request.

A table is TOML: an `as_of` date, and entries of this form.

    [[routes]]
    gives = ["read-data", "expose"]
    answer = "indirect"                 # `direct` if left out; `undecided` if it only might work
    assumes = "A snapshot exists."      # optional
    one_caller = true                   # optional: its steps are checks on a single request
    goes_no_further = true              # optional: an escalation that gains no stronger identity
    steps = [{ on = "disk", effect = "shares a snapshot", actions = ["a", "b"] }]

A route is open if every step has one allowed action. Its last step is the one that touches what
the capability is about. What `on` and the actions mean is up to the cloud.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policykit.core.capabilities import (
    WORST_FIRST,
    Capabilities,
    Capability,
    CapabilityName,
    Reach,
    Route,
)
from policykit.core.requests import Answer, Reply, Request, Witness
from policykit.core.source import Label
from policykit.core.toml_reader import read_table

STRONGER = "a stronger identity"
"""Who makes the request that follows an escalation."""

_HAVE_REACH = (
    CapabilityName.READ_DATA,
    CapabilityName.CHANGE_IAM,
    CapabilityName.EXPOSE,
    CapabilityName.DESTROY_DATA,
    CapabilityName.RUN_CODE,
    CapabilityName.ALTER_LOGS,
)
_NO = Capability(Route.NO)
_NOT_SYNCED = Capability(Route.NO, reason="No secret is synced into a cluster.")
_CLUSTER_UNSEEN = Capability(
    Route.UNDECIDED,
    reason="A secret is synced into the cluster, where Kubernetes RBAC decides who can read it, "
    "and that is not examined.",
)


class Step(Struct, frozen=True):
    """Any one of `actions`, on a target of the kind `on`."""

    actions: tuple[str, ...]
    effect: str
    on: str = "any"
    outside: bool = False
    """Whether only a target that is not this install's counts."""


class Way(Struct, frozen=True):
    """One route of a table."""

    gives: tuple[CapabilityName, ...]
    steps: tuple[Step, ...]
    answer: Route = Route.DIRECT
    assumes: str = ""
    one_caller: bool = False
    goes_no_further: bool = False

    def leads_to(self, name: CapabilityName) -> bool:
        escalates = CapabilityName.ESCALATE in self.gives and not self.goes_no_further
        return escalates or name in self.gives


class RouteTable(Struct, frozen=True):
    as_of: str
    ways: tuple[Way, ...]
    """Of two that give the same answer, the earlier supplies the witness."""


Finder = Callable[[Step], Answer]
"""Searches one identity's rights. A "yes" has a replayed witness that names the identity."""
Example = Callable[[Step], Request]
"""A request that takes the step, whoever makes it."""


def read_routes(path: Path) -> RouteTable:
    table = read_table(path)
    ways = (
        Way(
            tuple(map(CapabilityName, route["gives"])),
            tuple(Step(**step | {"actions": tuple(step["actions"])}) for step in route["steps"]),
            Route(route.get("answer", Route.DIRECT)),
            route.get("assumes", ""),
            route.get("one_caller", False),
            route.get("goes_no_further", False),
        )
        for route in table["routes"]
    )
    return RouteTable(table["as_of"], tuple(ways))


def derive(
    table: RouteTable,
    finders: Sequence[Finder],
    example: Example,
    *,
    admin: Answer,
    synced: bool,
    granted: Sequence[Finder] = (),
) -> Capabilities:
    """The capabilities of whoever holds all the identities that `finders` search.

    `admin` says whether they allow everything, with a witness if so. `synced` says whether a
    customer secret is copied into a cluster. `granted` searches the roles that they can grant to
    any one of themselves.
    """

    def search(name: CapabilityName, outside: bool = False, *, small: bool = False) -> Capability:
        ways = (way for way in table.ways if name in way.gives and way.goes_no_further is small)
        return _strongest(
            _follow(_leaving(way) if outside else way, finders, granted) for way in ways
        )

    everything = _capability(admin, Route.DIRECT)
    escalate = _strongest((search(CapabilityName.ESCALATE), everything))

    def decide(name: CapabilityName) -> Capability:
        if name is CapabilityName.ESCALATE:
            found = _strongest((escalate, search(name, small=True)))
            return replace(found, answer=Route.DIRECT) if found.held else found
        afterwards = _after(escalate, _goal(table, name), example)
        if name is CapabilityName.ADMIN:
            return _strongest((everything, afterwards))
        if name is CapabilityName.READ_SYNCED_SECRETS:
            # No cloud role can rule out access that the cluster itself grants.
            return (
                _strongest((search(name), afterwards, _CLUSTER_UNSEEN)) if synced else _NOT_SYNCED
            )
        # What the cloud's own administrator would do is the plainer witness.
        anywhere = _strongest(
            (afterwards, search(name)) if everything.held else (search(name), afterwards)
        )
        if name not in _HAVE_REACH or not anywhere.held:
            return anywhere
        outside = _strongest((search(name, outside=True), afterwards))
        reach = Reach.INSTALL if outside.answer is Route.NO else Reach.ACCOUNT
        return replace(_strongest((outside, anywhere)), reach=reach)

    return {name: decide(name) for name in CapabilityName}


def with_later(own: Capabilities, later: Capabilities) -> dict[CapabilityName, Capability]:
    """`later` is derived with the roles that the holder can grant itself, and so is indirect."""

    def merged(now: Capability, then: Capability) -> Capability:
        if now.held:
            return replace(now, reach=Reach.ACCOUNT) if then.reach is Reach.ACCOUNT else now
        return replace(then, answer=Route.INDIRECT) if then.held else then

    return {name: merged(own[name], later[name]) for name in CapabilityName}


def _strongest(candidates: Iterable[Capability]) -> Capability:
    best = _NO
    for candidate in candidates:
        if WORST_FIRST.index(candidate.answer) < WORST_FIRST.index(best.answer):
            best = candidate
        if best.answer is Route.DIRECT:
            break
    return best


def _capability(answer: Answer, route: Route) -> Capability:
    if answer.reply is Reply.NO:
        return _NO
    held = route if answer.reply is Reply.YES else Route.UNDECIDED
    return Capability(held, None, answer.witness, answer.reason, answer.sources)


def _goal(table: RouteTable, name: CapabilityName) -> Step | None:
    """The plainest step that uses a capability."""
    ways = (way for way in table.ways if way.gives == (name,) and way.answer is Route.DIRECT)
    return next((way.steps[-1] for way in ways), None)


def _after(escalate: Capability, goal: Step | None, example: Example) -> Capability:
    """What escalating means for every other capability: a stronger identity can do anything."""
    if escalate.held:
        reason = f"It can escalate first, and then do anything. {escalate.reason}"
        witness = escalate.witness
        if goal:
            leads = tuple(Label(label.span, "leads to this") for label in witness[-1].sources[:1])
            last = replace(example(goal), role=STRONGER, effect=goal.effect, sources=leads)
            witness += (last,)
        return replace(escalate, answer=Route.INDIRECT, witness=witness, reason=reason.strip())
    if escalate.answer is Route.UNDECIDED:
        return replace(escalate, reason=f"It may be able to escalate. {escalate.reason}".strip())
    return _NO


def _leaving(way: Way) -> Way:
    return replace(way, steps=(*way.steps[:-1], replace(way.steps[-1], outside=True)))


def _follow(way: Way, finders: Sequence[Finder], granted: Sequence[Finder]) -> Capability:
    """Tries each identity alone, for the plainest witness, and then all of them together."""
    teams = [[finder, *granted] for finder in finders]
    if len(finders) > 1 and len(way.steps) > 1 and not way.one_caller:
        teams.append([*finders, *granted])
    return _strongest(_walk(way, team) for team in teams)


def _walk(way: Way, team: Sequence[Finder]) -> Capability:
    taken = []
    for step in way.steps:
        taken.append(_strongest(_attempts(step, team)))
        if taken[-1].answer is Route.NO:
            return _NO
    if doubt := next((step for step in taken if not step.held), None):
        return replace(doubt, witness=())
    witness = tuple(request for step in taken for request in step.witness)
    reason = " ".join(dict.fromkeys(filter(None, (way.assumes, *(s.reason for s in taken)))))
    if not _consistent(witness):
        reason = "Its steps were found for different values of one variable."
    elif way.answer is not Route.UNDECIDED:
        return Capability(way.answer, witness=witness, reason=reason)
    sources = tuple(label for request in witness for label in request.sources)
    return Capability(Route.UNDECIDED, reason=reason, sources=sources)


def _attempts(step: Step, team: Sequence[Finder]) -> Iterator[Capability]:
    for finder in team:
        answer = finder(step)
        witness = tuple(replace(r, effect=r.effect or step.effect) for r in answer.witness)
        yield _capability(replace(answer, witness=witness), Route.DIRECT)


def _consistent(witness: Witness) -> bool:
    needs = {pair for request in witness for pair in request.needs.items()}
    return len(needs) == len(dict(needs))
