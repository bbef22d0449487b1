"""Reads installs from CSV, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from policykit.core.errors import error
from policykit.core.source import Source, Span
from policykit.fleet.importing.rows import Row, key_of

_HEADER = re.compile(
    r'^(?:.*[,;\t])?[" ]{0,9}(?:install[ _-])?id[" ]{0,9}(?:[,;\t].*)?$',
    re.IGNORECASE | re.MULTILINE,
)


def csv_rows(source: Source) -> Iterator[Row]:
    records = _records(source)
    header, at = next(records, ([], source.span()))
    keys = list(map(key_of, header))
    for key in (key for key, count in Counter(keys).items() if key and count > 1):
        raise error(f"there are two `{key}` columns", at)
    for cells, span in records:
        named = dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))
        if any(cells[len(keys) :]) or any(c for k, c in zip(keys, cells, strict=False) if not k):
            help = "put a value that holds the separator in double quotes"
            raise error("this row has a value in a column that has no name", span, help)
        yield Row({key: value for key, value in named.items() if key}, span)


def _records(source: Source) -> Iterator[tuple[list[str], Span]]:
    """Those that are not blank, from the header on. A title or Excel's `sep=;` may be above it."""
    header = _HEADER.search(source.text)
    start = header.start() if header else 0
    separator = max(",;\t", key=source.text[start:].lstrip().partition("\n")[0].count)
    text, line = io.StringIO(source.text[start:]), source.position(start)[0]
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        span = source.span(source.offset(line + reader.line_num))
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as cause:
            help = "check that its quotes are closed"
            raise error(f"this row is not valid CSV: {cause}", span, help) from None
        if any(cells):
            yield cells, span
