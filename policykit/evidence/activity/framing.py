"""Cuts a stream of text into records, and finds its footing again after a broken one."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from policykit.core.files import MEGABYTE
from policykit.core.json_reader import MAX_DEPTH

MAX_RECORD = 4 * MEGABYTE
_AHEAD = 32 * 1024
"""How much text is kept in hand, so that a usual record is never cut short."""

_SCALAR = r'"[\w.@]+"\s*:\s*(?:"[^"]{0,8000}"|\w+)\s*'
_WRAPPER = re.compile(
    rf'\{{\s*(?:{_SCALAR},\s*){{0,4}}"(?:[Rr]ecords|[Ee]vents|entries|value)"\s*:\s*\['
)
_KEY = re.compile(r'"[\w.@]+"\s*:')
_GAP = re.compile(r"[\s,\ufeff]*")
_OPENING = re.compile(r'\{\s*"(\w+)"')
_CLOSERS = {"[": "]", "{": "}"}
_TOO_LONG = f"it is longer than the limit of {MAX_RECORD // MEGABYTE} MB"


class Fault(NamedTuple):
    """In place of a record that cannot be read."""

    reason: str
    line: int = 0
    """Where it starts, if the reader has moved on from there."""


class JsonRecords:
    """The values of JSON Lines, of arrays, and of the arrays that exports wrap in an object.

    A streaming parser gives up at the first syntax error. This decodes one record at a time.
    """

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text, self._at, self._start, self._lines = "\n", 0, 0, 0
        self._open: list[str] = []
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._opening, self._first_key = "", ""
        """How the first record starts, which tells the others from a wrapper at a glance."""

    @property
    def line(self) -> int:
        """Where the latest record starts."""
        return self._lines + self._text.count("\n", 0, self._start)

    def __iter__(self) -> Iterator[Any]:
        while char := self._next_char():
            inside = self._open[-1] if self._open else ""
            if self._opening and self._text.startswith(self._opening, self._at):
                yield self._value()
            elif char == _CLOSERS.get(inside):
                self._open.pop()
                self._at += 1
            elif char == "[" and len(self._open) < MAX_DEPTH:
                self._open.append(char)
                self._at += 1
            elif wrapper := _WRAPPER.match(self._text, self._at):
                self._open += "{["
                self._at = wrapper.end()
            elif inside == "{" and (key := _KEY.match(self._text, self._at)):
                self._at = key.end()
                self._next_char()
                if isinstance(skipped := self._value(), Fault):
                    yield skipped
            else:
                yield self._value()
        if self._open:
            yield Fault("the file ends before its list does")

    def _more(self) -> bool:
        """Drops what has been read, but for the indentation of the current line."""
        if not (chunk := next(self._chunks, "")):
            return False
        done = max(self._at - 200, 0)
        self._lines += self._text.count("\n", 0, done)
        self._text, self._at = self._text[done:] + chunk, self._at - done
        self._start = self._at
        return True

    def _next_char(self) -> str:
        while True:
            if gap := _GAP.match(self._text, self._at):
                self._start = self._at = gap.end()
            if len(self._text) - self._at >= _AHEAD or not self._more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, self._at = self._decode(self._text, self._at)
            except json.JSONDecodeError as cause:
                cut = cause.pos > len(self._text) - 16 or cause.msg.startswith("Unterminated")
                if cut and len(self._text) - self._at > MAX_RECORD:
                    return self._skip(_TOO_LONG)
                if not (cut and self._more()):
                    return self._skip("it is not valid JSON")
            except (RecursionError, ValueError):
                return self._skip("it nests too deeply, or has too long a number", nested=True)
            else:
                if not self._first_key and (found := _OPENING.match(self._text, self._start)):
                    self._opening, self._first_key = found[0], found[1]
                return value

    def _skip(self, reason: str, nested: bool = False) -> Fault:
        """Moves to the next line indented as this record is, or object that opens as they do."""
        # In a deep record, each level may open as the record does.
        line, own = self.line, None if nested else _OPENING.match(self._text, self._at)
        keys = filter(None, (self._first_key, own and own[1]))
        starts = [rf'(?=\{{\s*"{key}")' for key in keys]
        indent = self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]
        if not indent.strip():
            starts.append(rf"\n{indent}(?=[^\s\]}}])")
        following = re.compile("|".join(starts) or (r"\n" if nested else r"(?=\{)"))
        self._at += 1
        while not (found := following.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - 200)
            if not self._more():
                self._open.clear()
                break
        self._at = found.end() if found else len(self._text)
        return Fault(reason, line)


class CsvRows:
    """Rows by their lower-case headings. A row is a line, so a stray quote spoils only its own."""

    def __init__(self, chunks: Iterator[str], column: str) -> None:
        self._chunks, self._column = chunks, column
        self.line = 0

    def __iter__(self) -> Iterator[dict[str, str] | Fault]:
        lines = self._lines()
        # PowerShell and spreadsheets can put a line or two above the headings.
        headed = (
            (names, delimiter)
            for line in islice(lines, 5)
            for delimiter in ",;\t"
            if self._column in (names := [n.strip(' "') for n in line.lower().split(delimiter)])
        )
        names, delimiter = next(headed, ([], ""))
        if not names:
            yield Fault(f"the file is neither JSON nor CSV with a column `{self._column}`")
            return
        for line in lines:
            try:
                cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            except csv.Error:
                yield Fault("it is not valid CSV")
                continue
            if any(cells[len(names) :]) or (any(cells) and len(cells) < len(names)):
                yield Fault(f"it has {len(cells)} columns, and the heading has {len(names)}")
            elif any(cells):
                yield dict(zip(names, cells, strict=False))

    def _lines(self) -> Iterator[str]:
        rest = ""
        for chunk in chain(self._chunks, "\n"):
            first, *others = chunk.split("\n")
            *lines, rest = rest + first if len(rest) < MAX_RECORD else rest, *others
            for line in lines:
                self.line += 1
                if line.strip():
                    yield line
