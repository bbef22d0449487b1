"""Files, and places in them."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from msgspec import Struct


class Source(Struct, frozen=True, dict=True):
    """A text file. `name` is what users see: for an app's file, its path from the app directory."""

    name: str
    text: str
    origin: Path | str | None = None
    quotable: bool = True
    """False if the text may hold a secret value: a diagnostic then names the line, and no more."""

    @property
    def path(self) -> Path | None:
        """Where it was read from. Making a `Path` costs as much as reading a small file."""
        return None if self.origin is None else Path(self.origin)

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    def __eq__(self, other: object) -> bool:
        """Where a file was read from, and whether it may be quoted, do not tell it apart."""
        return isinstance(other, Source) and (self.name, self.text) == (other.name, other.text)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.name, self.text))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate([len(line) + 1 for line in self.text.split("\n")])]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character offset, both counted from 1."""
        if offset == 0:
            return 1, 1
        line = bisect_right(self._line_starts, offset, hi=len(self._line_starts) - 1)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int, column: int = 1) -> int:
        """The inverse of `position`. A place past the end of the text is its end."""
        starts, size = self._line_starts, len(self.text)
        offset = starts[line - 1 if line > 0 else 0] + column - 1 if line < len(starts) else size
        return offset if offset < size else size

    def line(self, number: int) -> str:
        return self.text[self._line_starts[number - 1] : self._line_starts[number] - 1]

    def span(self, start: int = 0, end: int | None = None) -> "Span":
        return Span(self, start, start if end is None else end)


class Span(Struct, frozen=True):
    """A run of characters in a file."""

    source: Source
    start: int
    end: int

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Label(Struct, frozen=True):
    """A place, and a few words on its part in a result: "includes `s3:GetObject`"."""

    span: Span
    text: str = ""
