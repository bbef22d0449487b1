"""Who can become whom: the runner, the roles that it takes, and where each can get from there."""

from collections.abc import Sequence

from msgspec import Struct

from policykit.checks.phases import Phase
from policykit.checks.proofs import Proofs
from policykit.core.capabilities import Capabilities, Capability, CapabilityName, Route
from policykit.core.source import Span
from policykit.output.style import printable
from policykit.review.report.diagrams.drawing import Drawing, shortened
from policykit.review.report.model import Figure, Tone
from policykit.review.report.writing import deed, sentence

_RUNNER, _ADMINISTRATOR = "the runner", "Administrator"
_ROW, _BOX = 44, 34
_ROLE_X, _ROLE_WIDTH, _END_X, _END_WIDTH = 120, 190, 625, 156


class Path(Struct, frozen=True):
    """A way from a role to more access."""

    start: str
    end: str
    tone: Tone
    proof: tuple[CapabilityName, Capability]
    how: str
    action: str = ""
    via: str = ""
    source: Span | None = None


def paths(proofs: Proofs) -> list[Path]:
    """The runner has one of its own where its rights and roles together give what no role does."""
    found = [path for role in proofs.roles if (path := _path(role.id, role.capabilities))]
    for phase in Phase:
        proved = proofs.runner[phase]
        explained = {path.end for path in found if path.start in proved.roles}
        own = _path(_RUNNER, proved.capabilities)
        if own and not explained & {own.end, _ADMINISTRATOR}:
            return [*found, own]
    return found


def _path(start: str, capabilities: Capabilities) -> Path | None:
    admin = capabilities[CapabilityName.ADMIN]
    proof = (CapabilityName.ESCALATE, capabilities[CapabilityName.ESCALATE])
    if admin.answer is Route.DIRECT or (admin.held and not proof[1].held):
        proof = (CapabilityName.ADMIN, admin)
    found = proof[1]
    if found.answer is Route.NO:
        return None
    if not found.held:
        return Path(start, "Undecided", Tone.UNDECIDED, proof, sentence(found.reason))
    first = found.witness[0]
    source = first.sources[0].span if first.sources else None
    if admin.answer is Route.DIRECT:
        return Path(
            start, _ADMINISTRATOR, Tone.BAD, proof, "It needs no step.", "is already", source=source
        )
    how = sentence(deed(first))
    if admin.held and admin.witness[0].action != first.action:
        how += f" Its way to administrator starts with `{admin.witness[0].action}`."
    taken = (step.role for step in found.witness if step.role and step.role != first.role)
    via = next((f"as {printable(role)}" for role in taken), "")
    end, tone = (_ADMINISTRATOR, Tone.BAD) if admin.held else ("More access", Tone.CAUTION)
    return Path(start, end, tone, proof, how, first.action, via, source)


def access_figure(proofs: Proofs, found: Sequence[Path]) -> Figure:
    by_start, drawing = {path.start: path for path in found}, Drawing()
    on = {role.id: role.role.enabled for role in proofs.roles if role.in_stack}
    if _RUNNER in by_start:
        on[_RUNNER] = True
    height = max(len(on), 3) * _ROW
    middle = height // 2 + 20
    drawing.box((1, middle - 82), (80, _BOX), ["Vendor"], Tone.PLAIN)
    drawing.label((41, middle - 35), "sends jobs")
    drawing.label((41, middle - 22), "↓")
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
            drawing.label((between, y - 5), shortened(path.action, 44), path.tone)
            lines = [path.end, shortened(path.via, 23)] if path.via else [path.end]
            drawing.box((_END_X, top), (_END_WIDTH, _BOX), lines, path.tone)
        else:
            drawing.label((between, y + 4), "cannot raise its access", Tone.GOOD)
    width = _END_X + _END_WIDTH + 1
    return drawing.figure(
        (width, height),
        "The runner can take each role that is on. A dashed role starts off. An arrow from a role "
        "is a way to more access; the table below lists them.",
    )
