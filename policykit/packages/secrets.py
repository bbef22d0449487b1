"""Finds credentials in a package's files. A finding has the place, and none of the text."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from policykit.core.findings import Finding, Severity
from policykit.core.source import Source, Span
from policykit.core.toml_reader import read_table

_EXEMPT = "policykit:not-a-secret"


def embedded_secrets(files: Mapping[str, bytes]) -> Iterator[Finding]:
    patterns = read_table(Path(__file__).with_name("secrets.toml"))
    for path, content in sorted(files.items()):
        text = content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n")
        source = Source(path, text, quotable=False)
        if re.search(r"\.tfstate(\.backup)?$", path):
            yield _finding("Terraform's state, and every secret in it", source.span())
            continue
        by_line: dict[int, Finding] = {}
        for kind, pattern in patterns.items():
            for found in re.finditer(pattern, text):
                place = source.span(found.start())
                by_line.setdefault(place.line, _finding(kind, place))
        yield from (by_line[line] for line in sorted(by_line) if _EXEMPT not in source.line(line))


def _finding(kind: str, place: Span) -> Finding:
    return Finding(
        "embedded-secret",
        Severity.ERROR,
        place.file,
        f"`{place.file}` seems to hold {kind}",
        place,
        help=f"take it out and revoke it; if it is made up, end its line with `# {_EXEMPT}`",
    )
