"""Runs one signed package's rules, apart from every other's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from policykit.checks.packages import RulePackage
from policykit.checks.rules.engines import RegoEngine
from policykit.checks.rules.loading import shipped_policy, user_policies
from policykit.checks.rules.queries import Form
from policykit.checks.rules.results import Judgement
from policykit.checks.rules.selection import Engine
from policykit.core.findings import Finding
from policykit.core.published import Data
from policykit.core.source import Source
from policykit.jobs.model import Facet, Item

if TYPE_CHECKING:
    from policykit.app.model import App
    from policykit.checks.rules.rule_set import Policy


class PackageLayer:
    """A program holds one package's files, so no other can redefine or read its rules."""

    def __init__(
        self, package: RulePackage, app: App | None, engine: RegoEngine, choice: Engine
    ) -> None:
        self._choice = choice
        form = Form.SHIPPED if package.states_unknowns else Form.PACKAGED
        self._by_facet: dict[Facet, list[Policy]] = {}
        for facet in Facet:
            rego, kyverno = package.rego(facet), package.kyverno(facet, app)
            self._by_facet[facet] = [
                *([shipped_policy(rego, engine, form)] if rego else []),
                *self._kyverno(kyverno, package.states_unknowns),
            ]
        rego, kyverno = package.plain()
        self._plain = [*user_policies(rego, engine), *self._kyverno(kyverno, False)]

    def judge(self, items: Sequence[Item], context: Data) -> Judgement:
        return Judgement.of(self._judgements(items, context))

    @property
    def reads_manifests(self) -> bool:
        return bool(self._by_facet[Facet.MANIFEST]) or any(p.reads_manifests for p in self._plain)

    def faults(self) -> Sequence[Finding]:
        groups = (*self._by_facet.values(), self._plain)
        return [fault for group in groups for policy in group for fault in policy.faults()]

    def _judgements(self, items: Sequence[Item], context: Data) -> Iterator[Judgement]:
        for facet, policies in self._by_facet.items():
            if alike := [item for item in items if item.facet is facet]:
                yield from (policy.judge(alike, context) for policy in policies)
        yield from (policy.judge(items, context) for policy in self._plain)

    def _kyverno(self, sources: Sequence[Source], states_unknowns: bool) -> list[Policy]:
        if not sources:
            return []
        from policykit.checks.rules.kyverno import kyverno_policy

        return [kyverno_policy(sources, self._choice, states_unknowns)]
