"""The report as one HTML file that makes no outside request. Script only adds search."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from policykit.core.files import read_source
from policykit.review.report.model import Document, Run, Text
from policykit.review.report.writing import wording

_STYLES = {
    "plain": "{}",
    "code": "<code>{}</code>",
    "strong": "<b>{}</b>",
    "place": '<span class="place">{}</span>',
    "mark": "<mark>{}</mark>",
}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(inline=_inline, kind=lambda block: type(block).__name__.lower())
    return environment


def report_html(document: Document, logo: str | None) -> str:
    script = read_source(Path(__file__).with_name("templates") / "report.js").text
    return (
        _environment()
        .get_template("report.html")
        .render(
            document=document,
            colours=wording()["colours"],
            logo=logo and b64encode(logo.encode()).decode(),
            script=Markup(script),
            script_digest=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


def _inline(text: Text) -> Markup:
    """Escapes by hand, since `Markup`'s own methods are slow for thousands of runs."""
    return Markup("".join(escape(run) if isinstance(run, str) else _run(run) for run in text))


def _run(run: Run) -> str:
    styled = _STYLES[run.style].format(escape(run.text))
    return f'<a href="{escape(run.link)}">{styled}</a>' if run.link else styled
