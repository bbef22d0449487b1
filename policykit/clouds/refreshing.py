"""What every cloud's module `refresh` provides as `CATALOG`, and the steps they have in common."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from policykit.core.catalogs import catalog_bytes, catalog_path, read_copy
from policykit.core.errors import PolicykitError, error
from policykit.core.files import write_files

NOTICES = Path(__file__).parent / "NOTICES.txt"
TIMEOUT = 120
"""Seconds to wait for one reply. A page of GCP's roles runs to megabytes."""

_MOST_PAGES = 1000
_LEAST_SHARE = 0.8
"""Clouds retire a few entries a year. A list that shrinks more was probably cut short."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Content: TypeAlias = Mapping[str, Any]
Progress: TypeAlias = Callable[[str], None]
_Item = TypeVar("_Item")


class Catalog(Struct, frozen=True):
    """One dated table of a cloud's facts."""

    cloud: str
    name: str
    as_of: str
    entries: int
    source: str
    licence: str | None
    """None for what the user read from the cloud's own API."""
    file: Path | None = None
    """The refreshed copy that holds it. None for the shipped copy."""


class Job(Struct, frozen=True, eq=False):
    """One refresh."""

    endpoint: str | None
    previous: Content
    """The catalogue that it replaces, for what no API gives."""
    today: str
    progress: Progress

    @property
    def in_clear(self) -> bool:
        """Whether the endpoint is plain HTTP, over which no bearer token may be sent."""
        return self.endpoint is not None and urlsplit(self.endpoint).scheme == "http"

    def items(self, pages: Iterable[Iterable[_Item]], what: str) -> Iterator[_Item]:
        count = 0
        for number, page in enumerate(pages):
            if number == _MOST_PAGES:
                raise error(f"the list of {what} did not end after {_MOST_PAGES} pages")
            items = list(page)
            count += len(items)
            self.progress(f"listed {count} {what}")
            yield from items


class Refreshable(Struct, frozen=True):
    shipped: Path
    is_sound: Callable[[Any], bool]
    fetch: Callable[[Job], Content]
    """Imports the SDK, and raises `PolicykitError` for whatever goes wrong in it."""
    sizes: Callable[[Content], Mapping[str, int]]
    """How many there are of each thing that the API lists."""
    tables: Callable[[Content, Path | None], Iterable[Catalog]]
    """Describes the content, given the refreshed file that it is from."""


def in_use(catalog: Refreshable) -> tuple[Catalog, ...]:
    path = catalog_path(catalog.shipped)
    content = read_copy(path, catalog.is_sound)
    return tuple(catalog.tables(content, None if path == catalog.shipped else path))


def update(
    catalog: Refreshable,
    directory: Path,
    *,
    endpoint: str | None,
    allow_smaller: bool,
    today: date,
    progress: Progress,
) -> tuple[Catalog, ...]:
    """Nothing is written until the whole catalogue has been fetched and checked."""
    path = directory / catalog.shipped.name
    previous = _previous(catalog, path)
    job = Job(endpoint and checked_endpoint(endpoint), previous, today.isoformat(), progress)
    content = catalog.fetch(job)
    if not catalog.is_sound(content):
        raise error("the API's reply lacks fields that the catalogue needs")
    _check_sizes(catalog.sizes(content), catalog.sizes(previous), allow_smaller)
    write_files(directory, {NOTICES.name: NOTICES.read_bytes(), path.name: catalog_bytes(content)})
    return tuple(catalog.tables(content, path))


def collected(content: Content, collector: str) -> tuple[str, str | None]:
    """The source and licence: the API that a refresh read, or else whoever collected the data."""
    return (str(content["source"]), None) if "source" in content else (collector, "MIT")


def refused(cloud: str, cause: Exception | str, help: str) -> PolicykitError:
    summary = str(cause).strip().partition("\n")[0][:300] or type(cause).__name__
    return error(f"cannot refresh the catalogue from {cloud}: {summary}", help=help)


def _previous(catalog: Refreshable, path: Path) -> Any:
    # A refresh is how a damaged copy is repaired, so that must not stop it.
    with contextlib.suppress(PolicykitError):
        return read_copy(path, catalog.is_sound)
    return read_copy(catalog.shipped, bool)


def checked_endpoint(endpoint: str) -> str:
    with contextlib.suppress(ValueError):
        url = urlsplit(endpoint)
        safe = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
        bare = not (url.path.strip("/") or url.query or url.fragment or "@" in url.netloc)
        if safe and bare and url.hostname and url.port != 0:
            return f"{url.scheme}://{url.netloc}"
    help = "write `https://HOST` or `https://HOST:PORT`; `http://` is for loopback only"
    raise error("the endpoint is not a usable address", help=help)


def _check_sizes(new: Mapping[str, int], old: Mapping[str, int], allow_smaller: bool) -> None:
    for what, size in new.items():
        if size == 0:
            raise error(f"the API listed no {what}, so the catalogue was left as it is")
    for what, size in new.items():
        if size < old[what] * _LEAST_SHARE and not allow_smaller:
            raise error(
                f"the API listed {size} {what} where the catalogue has {old[what]}, "
                "so the catalogue was left as it is",
                help="if that is right, as in a sovereign cloud, pass `--allow-smaller`",
            )
