"""Shows the clouds' catalogues, or refreshes one from the cloud's own API.

Later runs use a refreshed copy if POLICYKIT_CATALOG_DIR names its directory.

examples:
  policykit catalog
  policykit catalog update --cloud gcp --out catalogs/
  policykit catalog update --cloud azure --endpoint https://management.usgovcloudapi.net
"""

import argparse
import logging
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

import policykit
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.catalogs import DIRECTORY_VARIABLE, refreshed_directory
from policykit.core.errors import error

_DEFAULT_DIRECTORY = "policykit-catalogs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "default: show"
    parser.add_argument("action", nargs="?", choices=["show", "update"], default="show", help=help)
    parser.add_argument("--cloud", choices=["aws", "azure", "gcp"], help="`update` needs it")
    options.add_format(parser)
    group = parser.add_argument_group("update")
    help = f"where to write (default: ${DIRECTORY_VARIABLE}, or else {_DEFAULT_DIRECTORY})"
    group.add_argument("--out", metavar="DIR", type=Path, help=help)
    group.add_argument("--endpoint", metavar="URL", help="the API of a sovereign cloud")
    help = "accept a catalogue that is much smaller than the one it replaces"
    group.add_argument("--allow-smaller", action="store_true", help=help)


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "update":
        directory = arguments.out or refreshed_directory() or Path(_DEFAULT_DIRECTORY)
        tables = _update(arguments, directory)
        notes = [f"to use it: export {DIRECTORY_VARIABLE}={shlex.quote(str(directory.resolve()))}"]
    elif arguments.out or arguments.endpoint or arguments.allow_smaller:
        raise error("`--out`, `--endpoint` and `--allow-smaller` are for `catalog update`")
    else:
        tables, notes = policykit.catalogs(arguments.cloud), []
    if arguments.format == "json":
        rows = [asdict(t) | {"file": t.file and str(t.file), "copy": _copy(t)} for t in tables]
        show_json({"catalogues": rows, "notes": notes})
    else:
        files = dict.fromkeys(f"refreshed copy: {table.file}" for table in tables if table.file)
        show_lines(map(style(), [*_table_lines(tables), *files, *notes]))
    return 0


def _update(arguments: argparse.Namespace, directory: Path) -> Sequence[policykit.Catalog]:
    if not arguments.cloud:
        raise error("name the catalogue to refresh", help="add `--cloud aws`, `azure` or `gcp`")
    # Azure's SDK also logs a failed sign-in, at length, which would bury the error.
    logging.getLogger("azure").addHandler(logging.NullHandler())
    try:
        return policykit.update_catalog(
            arguments.cloud,
            directory,
            endpoint=arguments.endpoint,
            allow_smaller=arguments.allow_smaller,
            progress=_progress,
        )
    finally:
        _progress("")


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _copy(table: policykit.Catalog) -> str:
    return "refreshed" if table.file else "shipped"


def _table_lines(tables: Sequence[policykit.Catalog]) -> Iterator[str]:
    rows = [
        ("catalogue", "date", "entries", "copy", "licence", "source"),
        *(
            (t.name, t.as_of, f"{t.entries:,}", _copy(t), t.licence or "-", t.source)
            for t in tables
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
