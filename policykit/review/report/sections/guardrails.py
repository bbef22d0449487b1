"""The rules that judge jobs: what each covers, whether it blocks, and what none covers."""

from collections.abc import Iterator

from policykit.app.model import Guardrail
from policykit.checks.packages import DEFAULT_PACKAGES
from policykit.core.wording import listed
from policykit.review.report.facts.guardrails import Effect, uncovered
from policykit.review.report.model import Body, Callout, Heading, Row, Tone, Verdict
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    aside,
    body,
    bullets,
    cell,
    code,
    place,
    row,
    table,
    wording,
)

_TONES = {
    Effect.BLOCKS: Tone.GOOD,
    Effect.MIXED: Tone.LIMITED,
    Effect.WARNS: Tone.CAUTION,
    Effect.IDLE: Tone.PLAIN,
    Effect.UNKNOWN: Tone.UNDECIDED,
}
_ALL = 1000


def guardrails(subject: Subject) -> Body:
    app, given, settings = subject.app, subject.given, subject.result.settings
    rows = (_guardrail(each, subject.effects[each.name]) for each in app.guardrails)
    own = table("The app's policies", {"Policy": 42, "Covers": 40, "If broken": 18}, rows)
    packages = listed([*DEFAULT_PACKAGES, *settings.packages])
    yours = listed([*given.customer_rules, *given.customer_promises], _ALL)
    lenient = listed(settings.warn_when_undecided, _ALL)
    return body(
        Callout(Tone.LIMITED, body(wording()["texts"]["hook"])),
        bullets(
            [
                f"The hook judges plans, manifests, images and actions by the packages {packages}.",
                f"You added {yours}. No waiver of the vendor's silences them."
                if yours
                else "You can add rules and promises of your own, which no waiver silences.",
                lenient and f"The vendor lets {lenient} pass with a warning when undecided.",
            ]
        ),
        Heading("The app's own policies", "policies"),
        own
        and "A policy blocks if it has a rule that denies. That does not show that the rule "
        "catches all that its name suggests.",
        own or "The app has none.",
        Heading("What none of them covers", "uncovered"),
        bullets(_gaps(subject)),
    )


def _guardrail(guardrail: Guardrail, effect: Effect) -> Row:
    kind = guardrail.type.replace("_", " ")
    whole = {"sandbox": "The sandbox", "kubernetes_cluster": "What is applied to the cluster"}
    covers = whole.get(guardrail.type, f"Every {kind}")
    engine = "Rego" if guardrail.engine == "opa" else "Kyverno"
    return row(
        cell(code(guardrail.name), aside(f"{engine}, ", place(guardrail.span))),
        cell(
            f"The {kind} of {listed(guardrail.components, _ALL)}"
            if guardrail.components
            else covers,
            None if guardrail.apply_on_teardown else aside("Not on teardown"),
        ),
        Verdict(effect, _TONES[effect]),
        Effect=effect,
    )


def _gaps(subject: Subject) -> Iterator[str]:
    app = subject.app
    yield "Actions, and the roles themselves: no kind of app policy applies to them."
    if not any(guardrail.type == "sandbox" for guardrail in app.guardrails):
        yield "The sandbox."
    if bare := uncovered(app):
        yield f"Components: {listed((component.name for component in bare), _ALL)}."
    if app.unregistered_rules:
        names = listed(source.name for source in app.unregistered_rules)
        yield f"Whatever {names} is meant for: no policy names it, so it never runs."
