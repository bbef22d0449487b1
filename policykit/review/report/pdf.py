"""The report as a PDF. The typesetter is given JSON, so no user's text is read as markup."""

from datetime import UTC, date, datetime, time
from pathlib import Path

import msgspec

from policykit.core.errors import error
from policykit.core.extras import needing
from policykit.review.report.model import Document
from policykit.review.report.writing import wording


def report_pdf(document: Document, logo: str | None, day: date) -> bytes:
    with needing("pdf", "`--pdf`"):
        import typst

    data = {"document": document, "logo": logo, "colours": wording()["colours"]}
    try:
        # The typesetter's own fonts and the report's date, so that every machine gives these bytes.
        return typst.compile(
            Path(__file__).with_name("templates") / "report.typ",
            font_paths=typst.Fonts(include_system_fonts=False),
            ignore_system_fonts=True,
            sys_inputs={"data": msgspec.json.encode(data).decode()},
            timestamp=datetime.combine(day, time(), UTC),
        )
    except typst.TypstError as cause:
        help = "check that the logo opens in a browser" if logo else None
        raise error(f"cannot typeset the report: {cause.message}", help=help) from None
