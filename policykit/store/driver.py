"""What each kind of database provides."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, Protocol, TypeAlias

from policykit.core.errors import PolicykitError, Problem

Row: TypeAlias = tuple[Any, ...]
Values: TypeAlias = Sequence[object]


class StoreError(PolicykitError):
    """The database could not be used. A later attempt may succeed."""

    @classmethod
    def of(cls, message: str, help: str | None = None) -> "StoreError":
        return cls(Problem(message, help=help))


class NotADatabaseError(StoreError):
    """The file holds something else."""


class Access(Enum):
    READ = auto()
    WRITE = auto()
    """To a database that exists."""
    CREATE = auto()


class Transaction(Protocol):
    """In `sql`, every `?` stands for a value."""

    @property
    def number_key(self) -> str:
        """The type of a primary key of 64 bits, by which rows are found fastest."""

    def execute(self, sql: str, values: Values = ()) -> int:
        """The number of rows that changed."""

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None: ...

    def rows(self, sql: str, values: Values = ()) -> list[Row]: ...

    def stream(self, sql: str, values: Values = ()) -> Iterator[Row]:
        """Any number of rows in flat memory, for as long as the transaction lasts."""

    def has_table(self, name: str) -> bool: ...


class Connection(Transaction, Protocol):
    def begin(self, write: bool) -> None:
        """A writer waits for every other writer. A reader sees one snapshot, and cannot write."""

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def close(self) -> None: ...


class Driver(Protocol):
    name: str
    """The location without its credentials."""
    failure: type[Exception]

    def connect(self) -> Connection: ...

    def explain(self, cause: Exception) -> StoreError: ...
