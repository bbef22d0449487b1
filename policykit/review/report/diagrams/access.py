"""Who can become whom: the runner, the roles that it takes, and where each can get from there."""

from collections.abc import Sequence

from msgspec import Struct

from policykit.checks.phases import Phase
from policykit.checks.proofs import Proofs
from policykit.core.capabilities import Capabilities, Capability, CapabilityName, Route
from policykit.core.source import Span
from policykit.review.report.diagrams.drawing import Drawing, shortened
from policykit.review.report.model import Figure, Tone
from policykit.review.report.writing import actor, sentence

_RUNNER = "the runner"
_ROW, _BOX = 40, 30
_ROLE_X, _ROLE_WIDTH, _END_X, _END_WIDTH = 130, 190, 650, 120


class Path(Struct, frozen=True):
    start: str
    end: str
    tone: Tone
    action: str
    how: str
    source: Span | None
    proof: tuple[CapabilityName, Capability]


def paths(proofs: Proofs) -> list[Path]:
    """The runner has one of its own where its rights and roles together give what no role does."""
    found = [path for role in proofs.roles if (path := _path(role.id, role.capabilities))]
    for phase in Phase:
        proved = proofs.runner[phase]
        explained = {path.end for path in found if path.start in proved.roles}
        own = _path(_RUNNER, proved.capabilities)
        if own and not explained & {own.end, "Administrator"}:
            return [*found, own]
    return found


def _path(start: str, capabilities: Capabilities) -> Path | None:
    admin, escalate = capabilities[CapabilityName.ADMIN], capabilities[CapabilityName.ESCALATE]
    proof = (CapabilityName.ESCALATE, escalate)
    if admin.held and (admin.answer is Route.DIRECT or not escalate.held):
        proof = (CapabilityName.ADMIN, admin)
    if proof[1].answer is Route.NO:
        return None
    if not proof[1].held:
        return Path(start, "Undecided", Tone.UNDECIDED, "", sentence(escalate.reason), None, proof)
    first = proof[1].witness[0]
    source = first.sources[0].span if first.sources else None
    if admin.answer is Route.DIRECT:
        return Path(start, "Administrator", Tone.BAD, "is one already", "It is one.", source, proof)
    end, tone = ("Administrator", Tone.BAD) if admin.held else ("More access", Tone.CAUTION)
    who = "it" if first.role == start else actor(first)
    how = f"With `{first.action}`, {who} {first.effect or 'can start'}."
    if admin.held and admin.witness[:1] != proof[1].witness[:1]:
        how += f" Its way to administrator starts with `{admin.witness[0].action}`."
    return Path(start, end, tone, first.action, how, source, proof)


def access_figure(proofs: Proofs, found: Sequence[Path]) -> Figure:
    by_start, drawing = {path.start: path for path in found}, Drawing()
    on = {role.id: role.role.enabled for role in proofs.roles if role.in_stack}
    if _RUNNER in by_start:
        on[_RUNNER] = True
    height = max(len(on) * _ROW, 120)
    middle = height // 2 + 20
    drawing.box((1, middle - 78), (80, _BOX), ["Vendor"], Tone.PLAIN)
    drawing.label((41, middle - 34), "sends jobs")
    drawing.label((41, middle - 20), "↓")
    drawing.box((1, middle - _BOX // 2), (80, _BOX), ["Runner"], Tone.PLAIN)
    for number, (name, enabled) in enumerate(on.items()):
        top = number * _ROW + 5
        y = top + _BOX // 2
        state = (
            "with its roles combined" if name == _RUNNER else f"starts {'on' if enabled else 'off'}"
        )
        tone = Tone.LIMITED if enabled else Tone.PLAIN
        drawing.arrow([(81, middle), (_ROLE_X, y)], tone, not enabled)
        drawing.box(
            (_ROLE_X, top), (_ROLE_WIDTH, _BOX), [shortened(name, 27), state], tone, not enabled
        )
        between = (_ROLE_X + _ROLE_WIDTH + _END_X) // 2
        if path := by_start.get(name):
            drawing.arrow([(_ROLE_X + _ROLE_WIDTH, y), (_END_X, y)], path.tone)
            drawing.label((between, y - 5), shortened(path.action, 46), path.tone)
            drawing.box((_END_X, top), (_END_WIDTH, _BOX), [path.end], path.tone)
        else:
            drawing.label((between, y + 4), "cannot raise its access", Tone.GOOD)
    width = _END_X + _END_WIDTH + 1
    return drawing.figure(
        (width, height),
        "The runner can take each role that is on. A dashed role starts off. An arrow from a role "
        "is a way to more access; the table below lists them.",
    )
