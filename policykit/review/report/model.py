"""The content of a report, in no format. A renderer lays it out, and adds or drops nothing.

Every string is plain text. Ids and links are made from numbers and fixed words, never from names.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, TypeAlias

from msgspec import Struct, field


class Tone(StrEnum):
    """A colour. It only ever repeats what the words say."""

    GOOD = "good"
    LIMITED = "limited"
    CAUTION = "caution"
    BAD = "bad"
    UNDECIDED = "undecided"
    PLAIN = "plain"


class Run(Struct, frozen=True, omit_defaults=True):
    text: str
    style: Literal["plain", "code", "strong", "place", "mark"] = "plain"
    link: str = ""
    """`#ID`, or the name of a file in the pack."""


Text: TypeAlias = tuple[str | Run, ...]


class Block(Struct, frozen=True, tag_field="block", tag=str.lower):
    pass


Body: TypeAlias = tuple[Block, ...]


class Paragraph(Block, frozen=True):
    text: Text


class Aside(Block, frozen=True):
    """A paragraph in small print."""

    text: Text


class Heading(Block, frozen=True):
    text: str
    id: str


class Statement(Block, frozen=True):
    """The vendor's own words, which nothing has checked. All other blocks are computed."""

    text: str


class Verdict(Block, frozen=True):
    word: str
    tone: Tone
    detail: str = ""
    link: str = ""


class Excerpt(Block, frozen=True):
    place: str
    text: Text
    label: str = ""


class Listing(Block, frozen=True):
    lines: tuple[str, ...]


class Items(Block, frozen=True):
    items: tuple[Body, ...]
    numbered: bool = False


class Callout(Block, frozen=True):
    tone: Tone
    body: Body


class Card(Block, frozen=True):
    id: str
    tone: Tone
    badge: str
    title: Text
    body: Body
    open: bool
    """Whether a screen shows the body at first."""


class Figure(Block, frozen=True):
    svg: str
    width: int
    description: str
    """For those who cannot see it. A table beside the figure holds all that it shows."""


class Form(Block, frozen=True):
    """Lines to fill in by hand."""

    choices: tuple[str, ...]
    fields: tuple[str, ...]


class Cell(Struct, frozen=True, omit_defaults=True):
    body: Body
    tone: Tone | None = None
    span: int = 1


class Row(Struct, frozen=True, omit_defaults=True):
    cells: tuple[Cell, ...]
    id: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What a reader can filter by: a value for each filter's name."""


class Group(Struct, frozen=True):
    rows: tuple[Row, ...]
    head: Body = ()


class Table(Block, frozen=True):
    title: str
    columns: Mapping[str, int]
    """Each column's share of the width, in percent, by its heading."""
    groups: tuple[Group, ...]
    look: Literal["list", "answers", "matrix"] = "list"


class Section(Struct, frozen=True):
    id: str
    number: str
    title: str
    body: Body


class Document(Struct, frozen=True):
    title: str
    subtitle: str
    facts: Mapping[str, str]
    vendor: Mapping[str, str]
    """Name, contact and release, as the vendor states them."""
    statement_mark: str
    """The label on every statement of the vendor's."""
    sections: tuple[Section, ...]
    footer: str
