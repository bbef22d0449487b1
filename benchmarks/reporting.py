"""The report on the largest real app."""

from collections.abc import Iterator
from pathlib import Path

from pypdf import PdfReader

from benchmarks.timing import POLICYKIT, Command, UnavailableError, side_by_side
from tests.support.outside import CORPUS


def report(scratch: Path) -> Iterator[str]:
    if not CORPUS.is_dir():
        raise UnavailableError("the real apps are absent; set POLICYKIT_CORPUS")
    command: Command = [POLICYKIT, "report", CORPUS / "apps/byoc-nuon", "--out"]
    html, pdf = side_by_side([*command, scratch / "html"], [*command, scratch / "pdf", "--pdf"])
    megabytes = (scratch / "html/report.html").stat().st_size / 1e6
    yield f"report byoc-nuon: {html}; the HTML is {megabytes:.2f} MB"
    yield f"with --pdf: {pdf}; {len(PdfReader(scratch / 'pdf/report.pdf').pages)} pages"
