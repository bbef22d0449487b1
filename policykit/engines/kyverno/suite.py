"""Runs a `kyverno-test.yaml`."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from policykit.core.errors import Problem, error
from policykit.core.files import read_source
from policykit.core.litter import without_litter
from policykit.core.source import Source, Span
from policykit.core.yaml_reader import read_yaml
from policykit.engines.kyverno.admission import Admission
from policykit.engines.kyverno.documents import Part, checked
from policykit.engines.kyverno.model import (
    AdmissionRequest,
    Endpoint,
    Json,
    RuleResult,
    Status,
    Unsupported,
    UserInfo,
)
from policykit.engines.kyverno.policies import CompiledPolicy, PolicySet, compile_policies
from policykit.engines.kyverno.reading import MUTATES, read_documents
from policykit.engines.kyverno.values import dig, to_text
from policykit.engines.kyverno.variables import assigned


class Grade(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"


class SuiteResult(Struct, frozen=True):
    """One expected result: one resource name in one entry of `results`."""

    policy: str
    rule: str
    resource: str
    expected: str
    span: Span
    grade: Grade = Grade.UNSUPPORTED
    actual: tuple[Status, ...] = ()
    reason: str = ""
    needs_cli: bool = False
    """Whether it is unsupported for a construct that the real CLI may have."""


Judge: TypeAlias = Callable[[CompiledPolicy, Json], list[RuleResult]]


def run_suite(path: Path, *, on_cli: bool = False) -> list[SuiteResult]:
    """Raises `PolicykitError` if the suite, or a file that it names, cannot be read."""
    tests = [checked(root, "Test") for root in _roots(path)]
    results = [result for test in tests for result in _run(_Suite(test, path.parent), on_cli)]
    if not results:
        raise error(f"{path} expects no results")
    return results


def _roots(path: Path) -> list[Part]:
    return [Part(document.value, document) for document in read_yaml(read_source(path))]


class _Suite:
    """The files that a test names, as requests."""

    def __init__(self, test: Part, directory: Path) -> None:
        self.test, self._directory = test, directory
        self.resources = [root.value for root in self._objects("resources")]
        self._values = test.get("values") or self._settings("variables", "Values")
        user = self._settings("userinfo", "UserInfo")
        self._user = UserInfo(
            roles=user.get("roles", ()),
            cluster_roles=user.get("clusterRoles", ()),
            **user.get("userInfo", {}),
        )
        self._cluster: list[Json] = []
        for field in ("context", "clusterResources", "paramResources"):
            for root in self._objects(field):
                wrapped = root["apiVersion"].value == "cli.kyverno.io/v1alpha1"
                self._cluster += (
                    (root["spec"]["resources"].value or []) if wrapped else [root.value]
                )

    def paths(self, field: str) -> list[Path]:
        named = self.test.get(field, [])
        paths = [self._directory / name for name in ([named] if isinstance(named, str) else named)]
        found = (without_litter(each.glob("*.y*ml")) if each.is_dir() else [each] for each in paths)
        return [path for files in found for path in files]

    def _objects(self, field: str) -> Iterator[Part]:
        for root in (root for path in self.paths(field) for root in _roots(path)):
            listed = root["items"] if root["kind"].value == "List" else [root]
            yield from (each for each in listed if isinstance(each["kind"].value, str))

    def _settings(self, field: str, type_name: str) -> Any:
        roots = (root for path in self.paths(field) for root in _roots(path))
        return next((checked(root, type_name).value for root in roots), {})

    def judge(self, policy: CompiledPolicy, resource: Json) -> list[RuleResult]:
        return policy.evaluate(Admission(self.request(resource, policy.document.policy.name)))

    def request(self, resource: Json, policy: str) -> AdmissionRequest:
        name = dig(resource, "metadata", "name")
        shared = dict(self._values.get("globalValues", {}))
        values = {(policy, ""): shared}
        for each in self._values.get("policies", ()):
            if each["name"] != policy:
                continue
            for entry in each.get("resources", ()):
                shared |= entry.get("values", {}) if entry["name"] == name else {}
            for entry in each.get("rules", ()):
                first = {key: x[0] for key, x in entry.get("foreachValues", {}).items() if x}
                values[policy, _written_name(entry["name"])] = entry.get("values", {}) | first
        operation = shared.pop("request.operation", None) or "CREATE"
        for key in [key for key in shared if key.startswith("request.object.")]:
            resource = assigned(resource, key.removeprefix("request.object."), shared.pop(key))
        return AdmissionRequest(
            resource,
            resource if operation in ("UPDATE", "DELETE") else None,
            operation,
            self._user,
            endpoint=self._endpoint(resource),
            namespace_object=self._namespace(dig(resource, "metadata", "namespace") or "default"),
            cluster=self._cluster or None,
            values=values,
        )

    def _namespace(self, name: str) -> Json:
        labelled = ({"metadata": each} for each in self._values.get("namespaceSelector", ()))
        known = (*self._values.get("namespaces", ()), *labelled, {"metadata": {"name": name}})
        return dict(next(each for each in known if dig(each, "metadata", "name") == name))

    def _endpoint(self, resource: Json) -> Endpoint | None:
        for each in self._values.get("subresources", ()):
            if each["subresource"].get("kind") == resource["kind"]:
                parent = each["parentResource"]
                name, _, subresource = to_text(each["subresource"].get("name")).partition("/")
                return Endpoint(
                    parent.get("group", ""), parent.get("version", ""), name, subresource
                )
        return None


def _written_name(rule: str) -> str:
    return rule.removeprefix("autogen-cronjob-").removeprefix("autogen-")


def _run(suite: _Suite, on_cli: bool) -> Iterator[SuiteResult]:
    cases = [(entry, case) for entry in suite.test["results"] for case in _cases(entry)]
    if suite.test.get("checks"):
        span = suite.test["checks"].span
        yield SuiteResult("", "", "", "", span, reason="`checks` are not supported")
    sources = [read_source(path) for path in (*suite.paths("policies"), *suite.paths("exceptions"))]
    try:
        policies = compile_policies(read_documents(sources), tolerant=on_cli)
        judge = _cli_judge(suite, sources) if on_cli else suite.judge
        mutates = any(rule.not_evaluated == MUTATES for _, rule in policies.not_evaluated)
        results = [_run_case(case, entry, policies, suite, judge) for entry, case in cases]
    except Unsupported as cause:
        reason = cause.problems[0].message
        yield from (replace(case, reason=reason, needs_cli=not on_cli) for _, case in cases)
        return
    for result in results:
        if mutates and result.grade is Grade.FAILED and result.actual:
            reason = f"{result.reason} (a rule that is not evaluated may change the resource first)"
            yield replace(result, grade=Grade.UNSUPPORTED, reason=reason)
        else:
            yield result


def _cli_judge(suite: _Suite, sources: list[Source]) -> Judge:
    """Not `kyverno test`, which counts an expected failure that passes as a success."""
    from policykit.engines.kyverno.cli import apply_with_cli

    @cache
    def results_of(policy: str) -> dict[int, list[RuleResult]]:
        requests = [suite.request(resource, policy) for resource in suite.resources]
        if any(any(each.values.values()) or each.operation != "CREATE" for each in requests):
            raise Unsupported(Problem("a suite that sets variables cannot be run on the CLI"))
        batch = zip(suite.resources, apply_with_cli(sources, requests), strict=True)
        return {id(resource): [r for r in own if r.policy == policy] for resource, own in batch}

    return lambda policy, resource: results_of(policy.document.policy.name)[id(resource)]


def _cases(entry: Part) -> Iterator[SuiteResult]:
    if not (expected := entry.get("result") or entry.get("status")):
        raise entry.error("`result` is missing or empty")
    names = [*entry.get("resources", ()), *filter(None, [entry.get("resource")])]
    for spec in entry.get("resourceSpecs", ()):
        names.append("/".join(filter(None, (spec.get("namespace"), spec.get("name")))))
    for name in names or [""]:
        yield SuiteResult(entry.get("policy"), entry.get("rule", ""), name, expected, entry.span)


def _run_case(
    case: SuiteResult, entry: Part, policies: PolicySet, suite: _Suite, judge: Judge
) -> SuiteResult:
    name, kind = case.policy.rpartition("/")[2], entry.get("kind", "")
    policy = next((each for each in policies.compiled if each.document.policy.name == name), None)
    if policy is None:
        return replace(case, grade=Grade.FAILED, reason=f"there is no policy `{case.policy}`")
    written = policy.document.policy
    names = {
        case.rule,
        _written_name(case.rule),
        *(each.rule.name for each in policy.rules if each.reported_name == case.rule),
    }
    every_rule = not case.rule or not policy.document.is_classic
    rules = [rule for rule in written.rules if every_rule or rule.name in names]
    if not rules:
        return replace(case, grade=Grade.FAILED, reason=f"there is no rule `{case.rule}`")
    if all(rule.not_evaluated for rule in rules):
        return replace(case, reason=f"the rule is not evaluated: {rules[0].not_evaluated}")
    resources = [each for each in suite.resources if _is_named(each, case.resource)]
    resources = [each for each in resources if each["kind"] == kind.rpartition("/")[2]] or resources
    if not resources:
        return replace(case, grade=Grade.FAILED, reason=f"there is no resource `{case.resource}`")
    results = [
        result
        for resource in resources
        for result in judge(policy, resource)
        if every_rule or result.rule in names
    ]
    return _graded(replace(case, actual=tuple(result.status for result in results)), results)


def _is_named(resource: Json, wanted: str) -> bool:
    name = to_text(dig(resource, "metadata", "name"))
    namespace = dig(resource, "metadata", "namespace") or "default"
    return wanted in ("", name, f"{namespace}/{name}")


def _graded(case: SuiteResult, results: list[RuleResult]) -> SuiteResult:
    """A rule that does not apply lets the resource in, so that meets `pass` and `skip` alone."""
    expected = "fail" if case.expected == "warn" else case.expected
    wrong = [result for result in results if result.status != expected]
    if not wrong and (results or expected in ("pass", "skip")):
        return replace(case, grade=Grade.PASSED)
    if not wrong:
        return replace(case, grade=Grade.FAILED, reason=f"want {expected}, but no rule applies")
    if all(result.missing_input for result in wrong):
        return replace(case, reason=wrong[0].message)
    reason = f"want {expected}, got {wrong[0].status}: {wrong[0].message}".removesuffix(": ")
    return replace(case, grade=Grade.FAILED, reason=reason)
