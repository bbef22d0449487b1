"""An install's values, less all that no pattern can see of them.

A literal falls on a value where it spells some of it, and one value falls on another, or on a
literal, where it is found in it. All the rest of a value can be matched only by a `*`, so two
installs with the same outline match the same patterns. They may still differ in length.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import cache

from policykit.core.template import INSTALL_ID, Variable
from policykit.fleet.checking.sight import Run, Sight

Values = Mapping[Variable, str]
Mark = tuple[int, int, str]
"""Where a piece of a value that can be seen starts and ends, and what it is."""

_WORD = re.compile("[A-Za-z0-9]+")
_SEPARATOR = re.compile("[^A-Za-z0-9]")
_NAME = re.compile(r"[\w.-]+", re.ASCII)
_ARN = re.compile(r"(arn:aws:(?:s3:::|[\w-]+:[\w-]*:)(?:(\d{12})(:[\w-]+[/:]))?)[\w.-]+", re.ASCII)
_SHORTEST_ID = 4
_UNCUT = 20
"""Some clouds name things after only so much of an id."""


def is_name(value: str, whole: bool) -> bool:
    """Whether an input holds one name with no wildcard, or as a `whole` resource the ARN of one."""
    return bool((_ARN if whole else _NAME).fullmatch(value))


class Outlines:
    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._open = [run for run in sight.runs if run.open_before or run.open_after]
        self._spelt = cache(self._spelt_in)
        self._is_literal = cache(sight.literals.__contains__)

    def of(self, values: Values) -> dict[Variable, Hashable]:
        labels = self._findable(values)
        return {name: self._outline(name, value, labels) for name, value in values.items()}

    def sees(self, value: str) -> bool:
        return any(map(self._spelt, _WORD.findall(value.lower())))

    def _findable(self, values: Values) -> dict[str, str]:
        """The words of each value that might be found elsewhere, and what to call them.

        A value is found only in its own place if it has a word that occurs in no other.
        """
        labels: dict[str, str] = {}
        for name, value in values.items():
            others = "\n".join(text for other, text in values.items() if other != name).lower()
            start = value[:_UNCUT] if name == INSTALL_ID else value
            if all(w in others or self._is_literal(w) for w in _WORD.findall(start.lower())):
                for word in _WORD.findall(value) + _WORD.findall(start):
                    label = word if self._is_literal(word.lower()) else f"#{len(labels)}"
                    labels.setdefault(word, label)
        return labels

    def _outline(self, name: Variable, value: str, labels: Mapping[str, str]) -> Hashable:
        if name == INSTALL_ID and len(value) < _SHORTEST_ID:
            return value
        marks = {*self._seen(value), *_found(labels, value)}
        edges = sorted({0, len(value), *(edge for mark in marks for edge in mark[:2])})
        counted = self._sight.counts or ":secret:" in value
        place = {edge: edge if counted else rank for rank, edge in enumerate(edges)}
        placed = frozenset((place[start], place[end], what) for start, end, what in marks)
        return placed, place[len(value)], value == value.lower()

    def _seen(self, value: str) -> Iterator[Mark]:
        for separator in _SEPARATOR.finditer(value):
            yield *separator.span(), separator[0]
        for word in _WORD.finditer(value):
            for start, end in self._spelt(word[0].lower()):
                yield word.start() + start, word.start() + end, word[0][start:end]
        if arn := _ARN.fullmatch(value):
            yield 0, arn.end(1), arn[1].replace(arn[2] or "#", "#")

    def _spelt_in(self, word: str) -> list[tuple[int, int]]:
        whole = Run(word, open_before=False, open_after=False) in self._sight.runs
        return [(0, len(word))] * whole + [
            (start, end)
            for run in self._open
            for start, end in _places(run.text, word)
            if (run.open_before or start == 0) and (run.open_after or end == len(word))
        ]


def _found(labels: Mapping[str, str], value: str) -> Iterator[Mark]:
    for word, label in labels.items():
        for start, end in _places(word.lower(), value.lower()):
            yield start, end, label if value[start:end] == word else f"{label} {value[start:end]}"


def _places(piece: str, text: str) -> Iterator[tuple[int, int]]:
    start = -1
    while (start := text.find(piece, start + 1)) >= 0:
        yield start, start + len(piece)
