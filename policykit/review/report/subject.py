"""What a report is about, with the facts that several of its sections use."""

from collections.abc import Mapping

from policykit.app.roles import RoleKind
from policykit.checks.phases import Phase
from policykit.checks.result import AppResult
from policykit.clouds.interface import Stack
from policykit.core.findings import Finding
from policykit.review.report.answers import Evidence
from policykit.review.report.circumstances import Circumstances
from policykit.review.report.facts import mentions
from policykit.review.report.facts.guardrails import effect
from policykit.review.report.facts.work import tasks
from policykit.review.report.model import Run
from policykit.review.report.table import permission_table
from policykit.review.report.writing import code, wording


class Subject:
    def __init__(self, result: AppResult, stack: Stack, given: Circumstances) -> None:
        self.result, self.stack, self.given = result, stack, given
        self.proofs, self.app = result.proofs, result.proofs.app
        self.vendor = result.settings.vendor
        self.cloud: Mapping[str, str] = wording()["clouds"][self.app.cloud]
        self.day = result.runner[Phase.ORDINARY_DAY]
        self.break_glass = [r for r in result.roles if r.role.kind is RoleKind.BREAK_GLASS]
        self.evidence = Evidence(self.proofs)
        self.permissions = permission_table(self.proofs)
        self.tasks = tasks(self.app)
        self.effects = {each.name: effect(each, result.findings) for each in self.app.guardrails}
        self.hosts = mentions.hosts(self.app)
        self.senders = list(mentions.senders(self.app))
        self.cluster_administrators = mentions.cluster_administrators(self.app)

    def findings(self, *rules: str) -> list[tuple[int, Finding]]:
        """Those of these rules, each with its number in the report."""
        return [(n, f) for n, f in enumerate(self.result.findings, 1) if f.rule in rules]

    @property
    def install_guide(self) -> Run | None:
        names = (name for name in self.stack.files if name.endswith("/INSTALL.md"))
        return next((code(name, name) for name in names), None)
