"""Proved capabilities in plain words, each linked to its evidence."""

from collections.abc import Iterator

from msgspec import Struct

from policykit.checks.phases import Phase
from policykit.checks.proofs import Proofs
from policykit.core.capabilities import (
    WORST_FIRST,
    Capabilities,
    Capability,
    CapabilityName,
    Reach,
    Route,
)
from policykit.core.published import capabilities_data
from policykit.review.report.model import Tone, Verdict
from policykit.review.report.writing import wording

_WORDS = {
    Route.DIRECT: ("Yes", Tone.BAD),
    Route.INDIRECT: ("Yes, in steps", Tone.CAUTION),
    Route.UNDECIDED: ("Undecided", Tone.UNDECIDED),
    Route.NO: ("No", Tone.GOOD),
}


class Exhibit(Struct, frozen=True):
    """One witness or reason, shown once however many answers rest on it."""

    number: int
    name: CapabilityName
    capability: Capability
    holders: list[str]


class Evidence:
    def __init__(self, proofs: Proofs) -> None:
        self._exhibits: dict[str, Exhibit] = {}
        holders = {f"{phase_title(p)} (runner)": proofs.runner[p].capabilities for p in Phase}
        holders |= {f"`{role.id}`": role.capabilities for role in proofs.roles}
        for name in capability_names():
            for holder, capabilities in holders.items():
                found = capabilities[name]
                if found.witness or found.reason:
                    new = Exhibit(len(self._exhibits) + 1, name, found, [])
                    self._exhibits.setdefault(_key(name, found), new).holders.append(holder)

    def __iter__(self) -> Iterator[Exhibit]:
        return iter(self._exhibits.values())

    def verdict(self, name: CapabilityName, found: Capability) -> Verdict:
        """A no that leans on nothing of its own links to what every proof assumes."""
        exhibit = self._exhibits.get(_key(name, found))
        target = f"#evidence-{exhibit.number}" if exhibit else "#assumptions"
        word, tone = _WORDS[found.answer]
        if found.held and found.reach is Reach.INSTALL:
            return Verdict(word, Tone.LIMITED, "this install only", target)
        return Verdict(word, tone, "beyond this install" * bool(found.held and found.reach), target)


def _key(name: CapabilityName, found: Capability) -> str:
    return repr(capabilities_data({name: found}))


def capability_names() -> list[CapabilityName]:
    return list(map(CapabilityName, wording()["capabilities"]))


def ability(name: CapabilityName) -> str:
    """Completes "It can …"."""
    return str(wording()["capabilities"][name])


def phase_title(phase: Phase) -> str:
    return str(wording()["phases"][phase])


def worst(capabilities: Capabilities, names: tuple[CapabilityName, ...]) -> CapabilityName:
    """The one that answers for them all: a no only if each is a no."""
    return min(names, key=lambda name: WORST_FIRST.index(capabilities[name].answer))


def abilities(capabilities: Capabilities) -> list[str]:
    """What is held, with its limits. An administrator's other abilities go without saying."""
    admin = capabilities[CapabilityName.ADMIN]
    if admin.held:
        direct = admin.answer is Route.DIRECT
        return [ability(CapabilityName.ADMIN) if direct else "make itself an administrator"]
    return [
        ability(name) + " (this install's only)" * (capabilities[name].reach is Reach.INSTALL)
        for name in capability_names()
        if capabilities[name].held
    ]


def doubts(capabilities: Capabilities) -> list[str]:
    names = capability_names()
    return [ability(name) for name in names if capabilities[name].answer is Route.UNDECIDED]


def in_words(found: Capability) -> str:
    confined = found.held and found.reach is Reach.INSTALL
    return _WORDS[found.answer][0].lower() + " (this install only)" * confined
