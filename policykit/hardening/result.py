"""The outcome of hardening an app."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff
from pathlib import Path

from msgspec import Struct

from policykit.app.model import App
from policykit.hardening.proposal import Note
from policykit.review.diff.model import Diff


class Hardening(Struct, frozen=True, kw_only=True):
    app: App
    """As it was."""
    files: Mapping[str, str]
    """The text of each new or changed file, by its path from the app directory."""
    diff: Diff
    """Proved on the reloaded files, for every install. No role gained a request."""
    lost: tuple[Note, ...] = ()
    notes: tuple[Note, ...] = ()
    unfixed: tuple[Note, ...] = ()
    suggestions: tuple[Note, ...] = ()
    failed: tuple[Note, ...] = ()
    """Why a role that needed an edit is left as it was."""
    written: Path | None = None

    @property
    def warnings(self) -> list[str]:
        """The notes that must be read before the result is installed."""
        return [note.message for note in self.notes if note.urgent]

    @property
    def patch(self) -> str:
        """A unified diff, from the app directory."""
        return "".join(line for name in self.files for line in self.file_patch(name))

    def file_patch(self, name: str) -> Iterator[str]:
        old = next((source.text for source in self.app.sources if source.name == name), None)
        before = "/dev/null" if old is None else f"a/{name}"
        for line in unified_diff(_lines(old or ""), _lines(self.files[name]), before, f"b/{name}"):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])
