"""A fleet's posture as one HTML page, with no script and no outside request."""

from datetime import date

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from policykit.core.markup import line
from policykit.fleet.checking import FleetResult
from policykit.fleet.report.posture import Posture
from policykit.review.report.writing import wording


def fleet_html(result: FleetResult, today: date) -> str:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(__name__), PackageLoader("policykit.review.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(number="{:,}".format, sentence=_sentence)
    template = environment.get_template("fleet.html")
    return template.render(posture=Posture.of(result), colours=wording()["colours"], today=today)


def _sentence(text: str) -> Markup:
    """What is between backticks is code."""
    pieces = enumerate(line(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in pieces)
