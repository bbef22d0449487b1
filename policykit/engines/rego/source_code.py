"""A Python function that is being written. Its source holds only names that are made up here."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

# Python takes about 30 µs and 6 kB to compile a line.
_MOST_LINES = 3_000


class SourceCode:
    """Raises `SyntaxError` if it is too long, or nested too deeply for Python."""

    def __init__(self, parameters: str) -> None:
        self._lines = [f"def made({parameters}):"]
        self._names: dict[str, Any] = {}
        self._numbers = count()
        self._depth = 1

    def name(self, value: object) -> str:
        """By which the function knows a value. This is the only way in for a rule's text."""
        self._names[name := f"k{next(self._numbers)}"] = value
        return name

    def assign(self, text: str) -> str:
        """The name of a new variable with that value."""
        self.add(f"{(name := f'v{next(self._numbers)}')} = {text}")
        return name

    def add(self, *lines: str) -> None:
        self._lines += (" " * self._depth + line for line in lines)
        if len(self._lines) > _MOST_LINES:
            raise SyntaxError("too many lines")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.add(f"{head}:")
        self._depth += 1
        yield
        self._depth -= 1

    def compiled(self, **names: object) -> Any:
        exec("\n".join(self._lines), namespace := self._names | names)
        return namespace["made"]
