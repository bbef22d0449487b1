"""What each of the app's own policies does when it is broken."""

from enum import StrEnum

from policykit.app.model import App, Component, Guardrail
from policykit.checks.rules.queries import queries
from policykit.checks.rules.rule_set import Scope
from policykit.core.errors import PolicykitError
from policykit.core.findings import Finding, Severity
from policykit.core.source import Source
from policykit.engines.rego.metadata import describe
from policykit.engines.rego.parser import parse

_IN_CLUSTER = ("helm_chart", "kubernetes_manifest")


class Effect(StrEnum):
    BLOCKS = "Blocks"
    MIXED = "Blocks or warns"
    WARNS = "Only warns"
    IDLE = "Not run by the hook"
    """Such as a Kyverno policy that only changes objects."""
    UNKNOWN = "Undecided"


def effect(guardrail: Guardrail, findings: tuple[Finding, ...]) -> Effect:
    """By the kind of its rules. Whether a rule catches what it is meant to is not examined."""
    source = guardrail.content.source
    if not source or any((f.rule, f.subject) == ("rule-not-run", guardrail.name) for f in findings):
        return Effect.UNKNOWN
    try:
        blocking = _rego(source) if guardrail.engine == "opa" else _kyverno(source)
    except PolicykitError:
        return Effect.UNKNOWN
    if len(blocking) != 1:
        return Effect.MIXED if blocking else Effect.IDLE
    return Effect.BLOCKS if True in blocking else Effect.WARNS


def _rego(source: Source) -> set[bool]:
    return {query.severity is Severity.ERROR for query in queries([describe(parse(source))])}


def _kyverno(source: Source) -> set[bool]:
    """As it is in the default namespace."""
    from policykit.engines import kyverno
    from policykit.engines.kyverno.admission import Admission

    admission = Admission(kyverno.AdmissionRequest({"apiVersion": "v1", "kind": "Pod"}))
    policies = kyverno.load_policies([source]).compiled
    return {rule.is_enforced(admission) for policy in policies for rule in policy.rules}


def uncovered(app: App) -> list[Component]:
    """The components that none of the app's own policies judges."""

    def judges(guardrail: Guardrail, component: Component) -> bool:
        if guardrail.type == "kubernetes_cluster":
            return component.type in _IN_CLUSTER
        return Scope([component.type], component.name).covers(guardrail)

    return [c for c in app.components if not any(judges(each, c) for each in app.guardrails)]


def uses_cluster(app: App) -> bool:
    deploys = any(component.type in _IN_CLUSTER for component in app.components)
    return deploys or any(secret.synced_to for secret in app.secrets)
