"""The layers of rules: shipped packages, the app's own, the customer's, and signed packages."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import replace

from policykit.checks import packages
from policykit.checks.rules.files import AlreadyRead, rule_sources
from policykit.checks.rules.results import Judgement
from policykit.checks.rules.selection import Engine, Rules
from policykit.core.errors import PolicykitError, Problem
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.published import Data
from policykit.core.source import Source
from policykit.jobs.model import Facet, Item

if TYPE_CHECKING:
    from policykit.app.model import App, Guardrail
    from policykit.checks.rules.engines import RegoEngine


class Policy(Protocol):
    def judge(self, items: Sequence[Item], context: Data) -> Judgement: ...

    @property
    def reads_manifests(self) -> bool: ...

    def faults(self) -> Sequence[Finding]:
        """Mistakes in the policy that did not keep it from loading."""


class Scope(Struct, frozen=True):
    """Which of the app's policies apply. What is not known of a job selects more of them."""

    types: Sequence[str] = ()
    component: str | None = None
    tears_down: bool = False

    def covers(self, guardrail: Guardrail) -> bool:
        if guardrail.type == "kubernetes_cluster":
            return True
        for_all = guardrail.type == "sandbox" or not (guardrail.components and self.component)
        return (
            guardrail.type in self.types
            and (for_all or self.component in guardrail.components)
            and (guardrail.apply_on_teardown or not self.tears_down)
        )


class RuleSet:
    """A later layer adds findings and never removes one. `cleanup` stops what was started."""

    def __init__(
        self,
        rules: Rules,
        app: App | None,
        more_packages: Sequence[str],
        cleanup: ExitStack,
        already_read: AlreadyRead | None = None,
    ) -> None:
        packages.require_packages(rules.packages)
        alone = rules.paths and not (app or rules.packages or rules.loaded)
        names = [*(() if alone else packages.DEFAULT_PACKAGES), *more_packages, *rules.packages]
        self._packages = list(map(packages.shipped_package, dict.fromkeys(names)))
        self._loaded = rules.loaded
        self._app = app
        self._guardrails = app.guardrails if app else ()
        self._choice, self._rules, self._cleanup = Engine(rules.engine), rules, cleanup
        self._shipped: dict[Facet, list[Policy]] = {}
        self._registered: dict[Guardrail, list[Policy] | Problem] = {}
        rego, kyverno = rule_sources(rules.paths, already_read)
        self._customer_files = [*rego, *kyverno]
        self._customer = self._compile(rego, kyverno)
        for one in rules.loaded:
            from policykit.checks.rules.package_layer import PackageLayer

            self._customer.append(PackageLayer(one, app, self._engine, rules.engine))

    @cached_property
    def _engine(self) -> RegoEngine:
        """Each engine is imported only for rules that need it."""
        from policykit.checks.rules.engines import RegoEngine

        return RegoEngine(self._rules, self._cleanup)

    def digests(self, names: Mapping[str, str]) -> dict[str, str]:
        """Of each package, each of the app's policies and each of the customer's files.

        `names` has, by its text, what to call a file in place of its path.
        """
        named = {f"package:{one}": self._package_files(one) for one in self._packages}
        for guardrail in self._guardrails:
            if source := guardrail.content.source:
                named.setdefault(f"app:{guardrail.name}", []).append(source)
        named |= {names.get(one.text, one.name): [one] for one in self._customer_files}
        signed = {f"package:{one}": str(one.digest) for one in self._loaded}
        return {name: _digest(sources) for name, sources in named.items()} | signed

    def compile_all(self) -> None:
        for facet in set(Facet) - {Facet.ROLE}:
            self._shipped_policies(facet)
        for guardrail in self._guardrails:
            self._load(guardrail)

    def judge(self, items: Sequence[Item], context: Data, scope: Scope | None = None) -> Judgement:
        """With no scope, the items are roles."""
        whole = Judgement.of(self._layers(items, context, scope or Scope()))
        return replace(whole, findings=_once(whole.findings)) if self._loaded else whole

    def reads_manifests(self, scope: Scope) -> bool:
        loaded = map(self._load, filter(scope.covers, self._guardrails))
        own = [policy for each in loaded if not isinstance(each, Problem) for policy in each]
        return bool(self._packages) or any(p.reads_manifests for p in (*own, *self._customer))

    def broken_guardrails(self) -> Iterator[Finding]:
        """The app's rules that do not compile. The loader reports those that it could not read."""
        for guardrail in self._guardrails:
            if guardrail.content.source is None:
                continue
            if isinstance(loaded := self._load(guardrail), Problem):
                yield replace(_not_run(guardrail, loaded), waivable=True)
            else:
                yield from (finding for policy in loaded for finding in policy.faults())

    def _layers(self, items: Sequence[Item], context: Data, scope: Scope) -> Iterator[Judgement]:
        for facet in dict.fromkeys(item.facet for item in items) if self._packages else ():
            alike = [item for item in items if item.facet is facet]
            yield from (policy.judge(alike, context) for policy in self._shipped_policies(facet))
        for guardrail in filter(scope.covers, self._guardrails):
            yield from self._guard(guardrail, items, context)
        for policy in self._customer:
            own = policy.judge(items, context)
            if own.findings:
                own = replace(own, findings=[replace(f, waivable=False) for f in own.findings])
            yield own

    def _guard(self, guardrail: Guardrail, items: Sequence[Item], context: Data) -> list[Judgement]:
        loaded = self._load(guardrail)
        if not isinstance(loaded, Problem):
            return [policy.judge(items, context) for policy in loaded]
        # A policy for the cluster bears on manifests; it is no reason to refuse a plan.
        in_cluster = guardrail.type == "kubernetes_cluster"
        if in_cluster and all(item.facet is not Facet.MANIFEST for item in items):
            return []
        return [Judgement([_not_run(guardrail, loaded)], checked=True)]

    def _load(self, guardrail: Guardrail) -> list[Policy] | Problem:
        content = guardrail.content
        if content.source is None:
            return Problem(f"`{content.reference}` {content.unread}", content.span)
        if guardrail not in self._registered:
            is_rego = guardrail.engine == "opa"
            rego, kyverno = ([content.source], []) if is_rego else ([], [content.source])
            try:
                self._registered[guardrail] = self._compile(rego, kyverno, guardrail.name)
            except PolicykitError as cause:
                self._registered[guardrail] = cause.problems[0]
        return self._registered[guardrail]

    def _compile(
        self, rego: Sequence[Source], kyverno: Sequence[Source], name: str | None = None
    ) -> list[Policy]:
        if not rego:
            return self._kyverno(kyverno)
        from policykit.checks.rules.loading import user_policies

        return [*user_policies(rego, self._engine, name), *self._kyverno(kyverno)]

    def _package_files(self, package: packages.RulePackage) -> list[Source]:
        return [
            source
            for facet in Facet
            for source in package.rego(facet) + package.kyverno(facet, None)
        ]

    def _shipped_policies(self, facet: Facet) -> list[Policy]:
        if facet not in self._shipped:
            from policykit.checks.rules.loading import shipped_policy

            rego = [s for one in self._packages for s in one.rego(facet)]
            kyverno = [s for one in self._packages for s in one.kyverno(facet, self._app)]
            compiled = [shipped_policy(rego, self._engine)] if rego else []
            self._shipped[facet] = [*compiled, *self._kyverno(kyverno, shipped=True)]
        return self._shipped[facet]

    def _kyverno(self, sources: Sequence[Source], shipped: bool = False) -> list[Policy]:
        if not sources:
            return []
        from policykit.checks.rules.kyverno import kyverno_policy

        return [kyverno_policy(sources, self._choice, shipped)]


def _once(findings: Sequence[Finding]) -> list[Finding]:
    """A signed copy of a shipped package repeats its findings. The last, which binds, stays."""
    keys = ((f.rule, f.severity, f.verdict, f.subject, f.message, f.location) for f in findings)
    return list(dict(zip(keys, findings, strict=True)).values())


def _digest(sources: Iterable[Source]) -> str:
    """That of one UTF-8 file is what `sha256sum` prints."""
    text = "\0".join(source.text for source in sources)
    return f"sha256:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def _not_run(guardrail: Guardrail, why: Problem) -> Finding:
    return Finding(
        "rule-not-run",
        Severity.ERROR,
        guardrail.name,
        f"the app's policy `{guardrail.name}` cannot run: {why.message}",
        why.span or guardrail.span,
        Verdict.UNDECIDED,
        help=why.help or "every job that this policy covers is denied until it can run",
        waivable=False,
    )
