"""Proves what one version of a role gained and lost against another."""

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.clouds.gcp.bindings import Identity
from policykit.clouds.gcp.catalog import OWNER, service
from policykit.clouds.gcp.evaluator import names_roles
from policykit.clouds.gcp.resources import kinds, level
from policykit.clouds.gcp.search import Search
from policykit.clouds.interface import AccessChange, Comparison
from policykit.core.requests import Answer, Reply


def compare(install: Install, new: Identity, old: Identity) -> Comparison:
    gained, maybe_gained = _excess(install, new, old)
    lost, maybe_lost = _excess(install, old, new)
    # Once something is surely lost, a doubt about how much cannot alter the direction.
    doubts = maybe_gained + ([] if lost else maybe_lost)
    return Comparison(gained, lost, tuple(dict.fromkeys(doubts)))


def covering(who: Identity) -> Identity:
    """An owner can give itself what a bucket's defaults would, so nothing there is new to it."""
    if not any(b.role == OWNER and b.condition is True for b in who.bindings):
        return who
    bindings = (replace(b, condition=True) if b.by_default else b for b in who.bindings)
    return Identity(who.name, tuple(bindings))


def _excess(
    install: Install, one: Identity, other: Identity
) -> tuple[tuple[AccessChange, ...], list[str]]:
    other = covering(other)
    search = Search(install, allowed=one, denied=other)
    answers: dict[object, Answer] = {}
    groups: dict[tuple[str, str], list[str]] = {}
    doubts = []
    for permission in one.permissions:
        if permission in other.unconditional:
            continue
        sides = (one.holding(permission), other.holding(permission))
        plain = any(binding.condition is True for binding in sides[0]) and not sides[1]
        key = plain or (sides, kinds(permission), names_roles(permission))
        if key not in answers:
            answers[key] = search.find(permission)
        if answers[key].reply is Reply.YES:
            groups.setdefault((service(permission), level(permission)), []).append(permission)
        elif answers[key].reply is Reply.UNDECIDED:
            doubts.append((answers[key].reason, any(b.by_default for b in sides[0] + sides[1])))
    changes = tuple(
        AccessChange(*key, tuple(actions), search.find(actions[0]).witness[0])
        for key, actions in sorted(groups.items())
    )
    # What a basic role's defaults may add cannot alter a direction that is already certain.
    return changes, [reason for reason, by_default in doubts if not (by_default and changes)]
