"""Turns the rows of any format, as text by key, into installs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from os.path import realpath
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct

from policykit.app.roles import CloudName
from policykit.core.errors import PolicykitError, Problem, did_you_mean, error
from policykit.core.source import Span
from policykit.fleet.model import FleetInstall
from policykit.fleet.vetting import MOST_PROBLEMS

REQUIRED = ("id", "tenant", "environment", "owner", "app")
FIELDS = (*REQUIRED, "app_version", "cloud", "account", "region", "labels", "inputs")
_ALIASES = {"install_id": "id", "account_id": "account", "env": "environment"}
_ENTRY = re.compile(r"(label|input)s?\s*[.:]\s*(.+)", re.IGNORECASE)


class Row(Struct, frozen=True):
    cells: Mapping[str, str]
    """By `key_of` what was written."""
    span: Span


class Listing(Struct, frozen=True):
    installs: Sequence[FleetInstall]
    places: Sequence[Span]
    ignored: Sequence[Problem]
    """The columns or keys that mean nothing here."""


def key_of(written: str) -> str:
    """`App Version` is `app_version`. The name of a label or an input keeps its case."""
    if entry := _ENTRY.fullmatch(written.strip()):
        return f"{entry[1].lower()}.{entry[2]}"
    key = re.sub(r"[\s-]+", "_", written.strip().lower())
    return _ALIASES.get(key, key)


def listing(rows: Sequence[Row], path: Path, defaults: Mapping[str, str]) -> Listing:
    if not rows:
        raise error(f"{path} lists no install")
    defaults = {key_of(key): value for key, value in defaults.items()}
    for unknown in _unknown(defaults):
        raise error(f"an install has no `{unknown}`", help=did_you_mean(unknown, FIELDS))
    keys = dict.fromkeys(key for row in rows for key in row.cells)
    for key in (key for key in REQUIRED if key not in keys and key not in defaults):
        near = next((one for one in _unknown(keys) if did_you_mean(one, [key])), None)
        help = f"is `{near}` meant to be it?" if near else f"add it, or give `--default {key}=…`"
        raise error(f"the installs have no `{key}`", rows[0].span.source.span(), help)
    directory = cache(lambda app: realpath(path.parent / app) if app.isprintable() else app)
    installs, problems = [], list[Problem]()
    for row in rows:
        cells = defaults | {key: value for key, value in row.cells.items() if value}
        try:
            installs.append(_install(cells, cells.get("app", "") and directory(cells["app"])))
        except PolicykitError as cause:
            problems += (Problem(one.message, row.span, one.help) for one in cause.problems)
    if problems:
        raise PolicykitError(*problems[:MOST_PROBLEMS])
    ignored = [Problem(f"`{k}` is ignored", help=did_you_mean(k, FIELDS)) for k in _unknown(keys)]
    return Listing(installs, [row.span for row in rows], ignored)


def _unknown(keys: Iterable[str]) -> Iterator[str]:
    return (key for key in keys if key not in FIELDS and not _ENTRY.fullmatch(key))


def _install(cells: Mapping[str, str], app: str) -> FleetInstall:
    cloud = cells.get("cloud", "").lower()
    if cloud and cloud not in list(CloudName):
        raise error(f"unknown cloud `{cloud}`", help=f"use {', '.join(CloudName)}")
    return FleetInstall(
        id=cells.get("id", ""),
        tenant=normalize("NFC", cells.get("tenant", "")),
        environment=normalize("NFC", cells.get("environment", "")),
        owner=normalize("NFC", cells.get("owner", "")),
        app=app,
        app_version=cells.get("app_version", ""),
        cloud=CloudName(cloud) if cloud else None,
        # A spreadsheet keeps digits as text if they are written '0123 or ="0123".
        account=cells.get("account", "").lstrip("='").strip('"') or None,
        region=cells.get("region"),
        labels=_entries(cells, "label"),
        inputs=_entries(cells, "input"),
    )


def _entries(cells: Mapping[str, str], kind: str) -> dict[str, str]:
    """From `label.team` and the like, and from `labels` as `team=data; tier=gold`."""
    found = {}
    for pair in filter(str.strip, cells.get(f"{kind}s", "").split(";")):
        name, equals, value = pair.partition("=")
        if not (equals and re.fullmatch(r"[\w./-]+", name.strip())):
            help = f"write `NAME=VALUE; NAME=VALUE`, or give each its own `{kind}.NAME`"
            raise error(f"`{kind}s` cannot be read", help=help)
        found[name.strip()] = value.strip()
    own = {key.partition(".")[2]: v for key, v in cells.items() if key.startswith(f"{kind}.")}
    return found | own
