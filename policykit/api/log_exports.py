"""The hook's log in forms that other programs read."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

import msgspec

from policykit.api.loading import StrPath
from policykit.core.errors import did_you_mean, error
from policykit.log import DEFAULT_LOG, Filter, Log, Record
from policykit.log.events import cloud_event
from policykit.log.journal import EVERYTHING
from policykit.log.tables import rules_named
from policykit.log.wording import detail
from policykit.output.spreadsheet import inert
from policykit.store import Database

Form = Literal["jsonl", "csv", "cloudevents"]

_JOB_COLUMNS = {"job": "id", **{name: name for name in ("type", "component", "operation", "role")}}
_COLUMNS = (
    *("seq", "time", "kind", "install", "tenant", "actor", *_JOB_COLUMNS),
    *("decision", "mode", "would_deny", "break_glass", "dry_run", "revises", "rule_ids"),
    *("detail", "approved", "artifact", "exit_status", "output_digest", "hash"),
)


def export_log(
    log: StrPath = DEFAULT_LOG,
    wanted: Filter = EVERYTHING,
    *,
    format: Form = "jsonl",
    after: int | None = None,
) -> Iterator[str]:
    """The lines of an export, with their ends, from the record after number `after`.

    `verify_log` accepts `jsonl`, if no record is left out.
    """
    if format not in get_args(Form):
        raise error(f"there is no export as `{format}`", help=did_you_mean(format, get_args(Form)))
    with Database(log) as database:
        opened = Log(database)
        records = opened.records(wanted, after)
        if format == "csv":
            # Without the mark, Excel reads anything but ASCII in the machine's own code page.
            plain = all(record.line.isascii() for record in opened.records(wanted, after))
            yield ("" if plain else "\ufeff") + _csv_line(_COLUMNS)
            yield from (_csv_line(_cells(record)) for record in records)
        elif format == "cloudevents":
            name = opened.head().log
            yield from (f"{msgspec.json.encode(cloud_event(r, name)).decode()}\n" for r in records)
        else:
            yield from (f"{record.line}\n" for record in records)


def _cells(record: Record) -> Iterator[object]:
    data = record.data
    data |= {column: (data["job"] or {}).get(key) for column, key in _JOB_COLUMNS.items()}
    data |= {"rule_ids": " ".join(rules_named(record.entry)), "detail": detail(record.entry)}
    for value in map(data.get, _COLUMNS):
        yield inert(value) if isinstance(value, str) else value


def _csv_line(cells: Iterable[object]) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerow(cells)
    return stream.getvalue()
