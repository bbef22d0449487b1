"""Short ways to build the content model."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from policykit.core.requests import Request, Witness
from policykit.core.source import Label, Span
from policykit.core.toml_reader import read_table
from policykit.output.style import printable
from policykit.review.report.model import (
    Aside,
    Block,
    Body,
    Cell,
    Excerpt,
    Group,
    Items,
    Paragraph,
    Row,
    Run,
    Statement,
    Table,
    Text,
    Verdict,
)

Piece: TypeAlias = str | Run | None
Content: TypeAlias = Block | Piece
_CONTEXT = 60


@cache
def wording() -> Mapping[str, Any]:
    return read_table(Path(__file__).with_name("wording.toml"))


def text(*pieces: Piece) -> Text:
    """In a string, backticks mark code. Nothing else is markup."""
    runs: list[str | Run] = []
    for piece in filter(None, pieces):
        if isinstance(piece, Run):
            runs.append(piece)
        else:
            parts = enumerate(re.split("`([^`]+)`", printable(piece)))
            runs += [Run(part, "code") if odd % 2 else part for odd, part in parts if part]
    return tuple(runs)


def plain(runs: Text) -> str:
    return "".join(run if isinstance(run, str) else run.text for run in runs)


def code(value: object, target: str = "") -> Run:
    return Run(printable(value), "code", target)


def strong(words: str) -> Run:
    return Run(printable(words), "strong")


def link(words: str, target: str) -> Run:
    return Run(words, link=target)


def place(span: Span | None, target: str = "") -> Run | None:
    return Run(printable(f"{span.file}:{span.line}"), "place", target) if span else None


def sentence(clause: str) -> str:
    return clause and clause[0].upper() + clause[1:].removesuffix(".") + "."


def joined(phrases: Iterable[str], word: str = "and") -> str:
    *others, last = list(phrases) or [""]
    return f"{', '.join(others)} {word} {last}" if others else last


def paragraph(*pieces: Piece) -> Paragraph:
    return Paragraph(text(*pieces))


def aside(*pieces: Piece) -> Aside | None:
    return Aside(text(*pieces)) if any(pieces) else None


def statement(words: object) -> Statement | None:
    said = printable(" ".join(str(words).split()))
    return Statement(said) if said else None


def body(*contents: Content) -> Body:
    """Leaves out what is empty, and makes a paragraph of each string."""
    return tuple(c if isinstance(c, Block) else paragraph(c) for c in contents if c)


def bullets(lines: Iterable[Content], numbered: bool = False) -> Items | None:
    items = tuple(body(line) for line in lines if line)
    return Items(items, numbered) if items else None


def cell(*contents: Content, span: int = 1) -> Cell:
    """A cell that opens with a verdict takes its colour."""
    blocks = body(*contents)
    tone = blocks[0].tone if blocks and isinstance(blocks[0], Verdict) else None
    return Cell(blocks, tone, span)


def row(*cells: Cell | Content, id: str = "", **tags: str) -> Row:
    filled = tuple(each if isinstance(each, Cell) else cell(each) for each in cells)
    return Row(filled, id, {name: printable(value) for name, value in tags.items()})


def table(title: str, columns: Mapping[str, int], rows: Iterable[Row]) -> Table | None:
    group = Group(tuple(rows))
    return Table(title, columns, (group,)) if group.rows else None


def excerpt(span: Span, label: str = "") -> Excerpt:
    """The span's first line, with the span marked."""
    where, label = printable(f"{span.file}:{span.line}"), plain(text(label))
    if not (span.source.quotable and span.source.text):
        return Excerpt(where, (), label)
    line, start = printable(span.source.line(span.line)), span.column - 1
    end = start + min(span.end - span.start, 3 * _CONTEXT)
    before, after = line[:start].lstrip(), line[end:].rstrip()
    before = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}"
    after = after if len(after) <= _CONTEXT else f"{after[:_CONTEXT]}…"
    return Excerpt(where, (before, Run(line[start:end], "mark"), after), label)


def cited(labels: Iterable[Label]) -> Iterator[Excerpt]:
    return (excerpt(label.span, label.text) for label in labels)


def deed(request: Request) -> str:
    """A clause: "role `x` reads a secret, using `y`"."""
    return f"{actor(request)} {request.effect or 'can start'}, using `{request.action}`"


def actor(request: Request) -> str:
    """A role's id has no space, so a name with one describes an identity outside the stack."""
    if request.role in (None, "runner"):
        return "the runner"
    return str(request.role) if " " in str(request.role) else f"role `{request.role}`"


def call(request: Request) -> Paragraph:
    values = {k: v if isinstance(v, str) else ", ".join(v) for k, v in request.context.items()}
    return paragraph(
        code(request.action),
        " on ",
        code(request.resource),
        *(piece for pair in values.items() for piece in (", with ", code(" = ".join(pair)))),
        *(p for key, value in request.needs.items() for p in (f", if {key} is ", code(value))),
    )


def steps(witness: Witness) -> Items | None:
    """Each request with the line that allows it. A line is quoted once."""
    items, quoted = [], set()
    for request in witness:
        spans = [label.span for label in request.sources[:3] if label.span not in quoted]
        quoted.update(spans)
        does = request.effect and sentence(f"{actor(request)} {request.effect}")
        items.append(body(does, call(request), *map(excerpt, dict.fromkeys(spans))))
    return Items(tuple(items), numbered=True) if items else None
