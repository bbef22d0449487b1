"""The report as a PDF. The typesetter is given JSON, so no user's text is read as markup."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from policykit.core.errors import error
from policykit.core.extras import needing
from policykit.review.report.model import Document
from policykit.review.report.writing import wording

_Typeset: TypeAlias = Callable[..., Any]
_TEMPLATES = Path(__file__).with_name("templates")
_RARE = re.compile("[^\x00-\u017f\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u2193]")
"""All but what the fonts are known to have."""
_NO_CHARACTER = "\U0010fffd"
_ONE_A_PAGE = b"""#set page(width: 20pt, height: 20pt, margin: 0pt)
#json(bytes(sys.inputs.data)).map(each => [#each]).join(pagebreak())"""


def report_pdf(document: Document, logo: str | None, day: date) -> bytes:
    with needing("pdf", "`--pdf`"):
        import typst

    # The typesetter's own fonts and the report's date, so that every machine gives these bytes.
    fonts = typst.Fonts(include_system_fonts=False)
    typeset: _Typeset = partial(typst.compile, font_paths=fonts, ignore_system_fonts=True)
    content = msgspec.json.encode(document).decode()
    try:
        codes = {ord(each): f"[U+{ord(each):04X}]" for each in _lacking(content, typeset)}
        data = {
            "document": msgspec.Raw(content.translate(codes)),
            "notice": wording()["texts"]["fonts"] if codes else None,
            "logo": logo,
            "colours": wording()["colours"],
        }
        written: bytes = typeset(
            _TEMPLATES / "report.typ",
            sys_inputs={"data": msgspec.json.encode(data).decode()},
            timestamp=datetime.combine(day, time(), UTC),
        )
    except typst.TypstError as cause:
        help = "check that the logo opens in a browser" if logo else None
        raise error(f"cannot typeset the report: {cause.message}", help=help) from None
    return written


def _lacking(content: str, typeset: _Typeset) -> list[str]:
    """The characters that would print as a box: those that look as one that no font has."""
    if not (rare := sorted(set(_RARE.findall(content)))):
        return []
    data = msgspec.json.encode([_NO_CHARACTER, *rare]).decode()
    box, *pages = typeset(_ONE_A_PAGE, format="svg", sys_inputs={"data": data})
    return [each for each, page in zip(rare, pages, strict=True) if page == box]
