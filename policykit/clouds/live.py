"""Roles as an account holds them now. Each cloud has a package `live`, which is a `LiveReader`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum, StrEnum, auto
from itertools import product
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from policykit.app.model import App
from policykit.app.roles import Policy, Role, RoleKind
from policykit.clouds.refreshing import checked_endpoint
from policykit.core.document import Located, Node
from policykit.core.errors import error
from policykit.core.files import MEGABYTE, read_source
from policykit.core.source import Source, Span
from policykit.core.template import INSTALL_ID, Text, Variable, parts

TIMEOUT = 60
"""Seconds to wait for one reply, and to go on trying a call that is throttled."""
MAX_EXPORT_BYTES = 512 * MEGABYTE
_MOST_PAGES = 1000
_T = TypeVar("_T")


class UnreadError(Exception):
    """Part of the account could not be read, so whatever rests on it is undecided."""

    @classmethod
    def of(cls, call: str, cause: Exception | str) -> "UnreadError":
        summary = str(cause).strip().partition("\n")[0][:300] or type(cause).__name__
        return cls(f"`{call}` failed: {summary}")


class State(Enum):
    ON = auto()
    DISABLED = auto()
    ABSENT = auto()


class Aspect(StrEnum):
    TRUST = "drift-trust"
    BOUNDARY = "drift-boundary"
    BINDING = "drift-binding"
    TOGGLE = "drift-toggle"


class Departure(Struct, frozen=True):
    """A difference from the stack that a comparison of access does not show."""

    aspect: Aspect
    predicate: str
    """Follows the role's name in a sentence."""
    widens: bool = True
    sure: bool = True


class LiveRole(Struct, frozen=True):
    state: State | None
    """None if it is not known."""
    policies: tuple[Policy, ...] = ()
    boundary: Located[Node] | None = None
    extras: tuple[str, ...] = ()
    """The names of those of its policies that the stack does not give it."""
    elsewhere: tuple[tuple[str, tuple[Policy, ...]], ...] = ()
    """Grants at a scope that the prover lacks: each described, and widened to one that it has."""
    departures: tuple[Departure, ...] = ()
    doubts: tuple[str, ...] = ()
    """What could not be checked. `policies` and `boundary` are whole all the same."""
    unread: str = ""
    """Why `policies` or `boundary` is not whole."""


class Connection(Struct, frozen=True):
    account_id: str | None = None
    credentials: Mapping[str, str] | None = None
    """Environment variables. None leaves the choice to the cloud's SDK."""
    endpoint: str | None = None

    @property
    def in_clear(self) -> bool:
        """Whether the endpoint is plain HTTP, over which no bearer token may be sent."""
        return self.endpoint is not None and self.endpoint.startswith("http:")

    def __repr__(self) -> str:
        return f"Connection({self.account_id!r})"


class Account(Protocol):
    """Any method may raise `UnreadError`. `app` has its install id, except in `installs`."""

    def id(self) -> str | None:
        """None if nothing in it tells."""

    def installs(self, app: App) -> Collection[str]: ...

    def role(self, app: App, role: Role, runner: str | None) -> LiveRole:
        """`runner` is the principal that a stack of roles alone was given."""

    def runner(self, app: App) -> LiveRole: ...

    def strays(self, app: App, runner: str | None) -> Iterator[tuple[str, LiveRole]]:
        """The identities, by name, that the runner can take and that the stack does not create."""


class LiveReader(Protocol):
    def connect(self, connection: Connection) -> Account: ...

    def saved(self, export: Path) -> Account: ...

    def compiled_runner(self, app: App) -> Role: ...


def connection(
    account_id: str | None, credentials: Mapping[str, str] | None, endpoint: str | None
) -> Connection:
    return Connection(account_id, credentials, checked_endpoint(endpoint) if endpoint else None)


def bare_role(app: App, id: str, name: Text, policies: Iterable[Policy] = ()) -> Role:
    """An identity that is none of the app's roles, in the form that a prover takes."""
    span = Source(f"<{id}>", "").span()
    return Role(
        id=id,
        kind=RoleKind.CUSTOM,
        name=Located(name, span),
        cloud=app.cloud,
        enabled=True,
        policies=tuple(policies),
        span=span,
    )


def live_span(name: str, text: str = "") -> Span:
    return Source(f"<live {name}>", text or name).span(0, len(text or name))


def values_in(template: Text, variable: Variable, texts: Iterable[str], shape: str) -> set[str]:
    """The values of a variable, of the shape of a regex, that can make a template one of these."""
    pieces = [re.escape(part) if isinstance(part, str) else ".*" for part in parts(template)]
    if variable not in parts(template):
        return set()
    pieces[parts(template).index(variable)] = f"({shape})"
    matches = map(re.compile("".join(pieces), re.DOTALL).fullmatch, texts)
    return {match[1] for match in matches if match}


def installs_in(templates: Iterable[Text], names: Collection[str]) -> set[str]:
    """One name alone, such as `gitlab-runner`, shows an install only with an id in Nuon's form."""
    explained: dict[str, set[str]] = {}
    for template, name in product(templates, names):
        for id in values_in(template, INSTALL_ID, [name], r"[\w-]+"):
            explained.setdefault(id, set()).add(name)
    # The role `ID-sandbox-provision` is no sign of an install `ID-sandbox`.
    return {
        id
        for id, own in explained.items()
        if len(own) > 1 or re.fullmatch("inl[0-9a-z]{23}", id)
        if not any(own < other for other in explained.values())
    }


def paged(call: str, pages: Iterable[Iterable[_T]]) -> Iterator[_T]:
    for number, page in enumerate(pages):
        if number == _MOST_PAGES:
            raise UnreadError.of(call, f"the list did not end after {_MOST_PAGES} pages")
        yield from page


def read_export(path: Path, shape: type[_T], command: str) -> _T:
    """Reads what a command of the cloud's own tool printed."""
    source = read_source(path, limit=MAX_EXPORT_BYTES)
    help = f"save the whole output of `{command}`, as JSON"
    try:
        return msgspec.convert(json.loads(source.text), shape)
    except json.JSONDecodeError as cause:
        raise error(f"{path}:{cause.lineno}: invalid JSON: {cause.msg}", help=help) from None
    except (ValueError, RecursionError) as cause:
        raise error(f"{path} is not the expected export: {cause}", help=help) from None


class ExportDirectory:
    """An export that takes several commands, with a file for each."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            help = "on Azure and GCP an export is a directory, with a file for each command"
            raise error(f"{path} is not a directory", help=help)
        self.path = path

    def read(self, name: str, shape: type[_T], command: str) -> _T:
        path = self.path / name
        # A command that is refused leaves an empty file behind.
        if path.name != name or not path.is_file() or path.stat().st_size == 0:
            raise UnreadError(f"the export lacks `{name}`, the output of `{command}`")
        return read_export(path, shape, command)
