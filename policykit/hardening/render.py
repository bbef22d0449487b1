"""A hardening for a terminal, and as data."""

from collections.abc import Iterator, Sequence

from policykit.core.capabilities import Route
from policykit.core.published import Data, location_data
from policykit.core.wording import counted, listed
from policykit.hardening.proposal import Note
from policykit.hardening.result import Hardening
from policykit.output.style import Style
from policykit.review.diff.model import Change
from policykit.review.diff.render import diff_data, diff_lines

_LOOKS = {"+": "green", "-": "red", "@": "dim"}


def hardening_data(result: Hardening) -> Data:
    def notes(found: Sequence[Note]) -> list[Data]:
        return [
            {"role": note.role, "message": note.message, "location": location_data(note.location)}
            for note in found
        ]

    return diff_data(result.diff) | {
        "files": list(result.files),
        "patch": result.patch,
        "written": str(result.written) if result.written else None,
        "losses": notes(result.lost),
        "notes": notes(result.notes),
        "unfixed": notes(result.unfixed),
        "suggestions": notes(result.suggestions),
        "warnings": result.warnings,
        "failed": notes(result.failed),
    }


def hardening_lines(result: Hardening, style: Style, verbose: bool) -> Iterator[str]:
    for name in result.files:
        patch = (line.removesuffix("\n") for line in result.file_patch(name))
        yield from (style(line, _LOOKS.get(line[0], "")) for line in patch)
        yield ""
    if verbose:
        yield from (*diff_lines(result.diff, style, verbose), "")
    yield from _roles(result, style)
    general = [note for note in result.notes if note.role is None]
    sections = {
        "Notes": general,
        "Not fixed": result.unfixed,
        "Suggested, and left to you since it widens access": result.suggestions,
        "Could not be hardened": result.failed,
    }
    for title, notes in sections.items():
        if notes:
            yield style(f"{title}:", "bold")
            yield from (f"  {_note(note, style, True)}" for note in notes)
            yield ""
    yield style(_outcome(result), "red" if result.failed else "green")
    yield from (style(f"warning: {warning}", "red") for warning in result.warnings)


def _roles(result: Hardening, style: Style) -> Iterator[str]:
    for role in result.diff.roles:
        lost = [note for note in result.lost if note.role == role.role]
        notes = [note for note in result.notes if note.role == role.role and not note.urgent]
        if not (lost or notes or role.change is Change.NARROWER):
            continue
        yield f"{style(role.role, 'bold')}: {style(role.change, 'green')}"
        if gone := [c.name for c in role.capabilities if c.after.answer is Route.NO]:
            yield f"  now proved absent: {listed(gone, len(gone))}"
        yield from (f"  - loses {_note(note, style)}" for note in lost)
        yield from (f"  ! {_note(note, style)}" for note in notes)
        yield ""


def _note(note: Note, style: Style, with_role: bool = False) -> str:
    role = f"`{note.role}`: " if note.role and with_role else ""
    return style(role + note.message) + (
        style(f" ({note.location})", "dim") if note.location else ""
    )


def _outcome(result: Hardening) -> str:
    narrower = counted(sum(role.change is Change.NARROWER for role in result.diff.roles), "role")
    done = f"proved: {narrower} narrower, none wider" if result.files else "nothing changed"
    if result.written:
        return f"{done}; the app is in {result.written}"
    return f"{done}; add `--out DIR` or `--write` to keep it" if result.files else done
