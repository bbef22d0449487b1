"""Runs the tests that rule authors write: Rego's `test_` rules and Kyverno's test suites."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from policykit.checks.rules.documents import read_bundle
from policykit.checks.rules.queries import NUON_LIBRARY
from policykit.checks.rules.selection import Engine
from policykit.core.errors import PolicykitError, error
from policykit.core.source import Source, Span
from policykit.engines import rego

SUITE_NAMES = ("kyverno-test.yaml", "kyverno-test.yml")


class Grade(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"


_REGO_GRADES = {"pass": Grade.PASSED, "skip": Grade.SKIPPED}


class RuleTest(Struct, frozen=True):
    name: str
    grade: Grade
    location: Span | None
    reason: str = ""


def run_all(paths: Sequence[Path], engine: Engine = Engine.AUTO) -> list[RuleTest]:
    for path in paths:
        if not path.exists():
            raise error(f"{path} does not exist")
    files = {path: sorted(path.rglob("*")) if path.is_dir() else [path] for path in paths}
    named = (file for found in files.values() for file in found if file.name in SUITE_NAMES)
    suites = list({file.resolve(): file for file in named}.values())
    has_rego = any(file.suffix == ".rego" for found in files.values() for file in found)
    tests = [*_rego(paths, suites, engine)] if has_rego else []
    tests += (test for suite in suites for test in _kyverno(suite, engine))
    if not tests:
        raise error("no test was found", help="name `*_test.rego` files or `kyverno-test.yaml`")
    return tests


def _falls_back(engine: Engine, program: str) -> bool:
    return engine is not Engine.EMBEDDED and shutil.which(program) is not None


def _rego(paths: Sequence[Path], suites: Sequence[Path], engine: Engine) -> Iterator[RuleTest]:
    folders = {suite.parent.resolve() for suite in suites}

    def is_kyverno(path: Path, source: Source) -> bool:
        """Beside Rego, YAML is data. Two policies or resources would clash as such."""
        in_suite = path.suffix != ".json" and not folders.isdisjoint(path.resolve().parents)
        return in_suite or bool(re.search(r"(?m)^apiVersion:.*kyverno\.io/", source.text))

    modules, data = read_bundle(paths, ignored=is_kyverno)
    texts = [module.text for module in modules]
    if any("data.nuon.lib" in text for text in texts) and not any(
        "package nuon.lib.check" in text for text in texts
    ):
        modules.append(NUON_LIBRARY)
    try:
        outcomes = _rego_outcomes(modules, data, engine)
    except rego.Unsupported as cause:
        for rule in rego.list_tests(modules):
            name = ".".join(map(str, ("data", *rule.path)))
            yield RuleTest(name, Grade.UNSUPPORTED, rule.span, cause.problems[0].message)
        return
    for outcome in outcomes:
        grade = _REGO_GRADES.get(outcome.status, Grade.FAILED)
        yield RuleTest(outcome.name, grade, outcome.span, outcome.message)


def _rego_outcomes(
    modules: Sequence[Source], data: Mapping[str, Any], engine: Engine
) -> Sequence[rego.Outcome]:
    if engine is not Engine.OPA:
        try:
            return rego.run_tests(modules, data)
        except rego.Unsupported:
            if not _falls_back(engine, "opa"):
                raise
    from policykit.engines.rego.opa_process import run_tests

    return run_tests(modules, data)


def _kyverno(path: Path, engine: Engine) -> Iterator[RuleTest]:
    """A suite that cannot be read fails, and the others still run."""
    from policykit.engines.kyverno.suite import run_suite

    try:
        results = run_suite(path, on_cli=engine is Engine.KYVERNO)
        if any(result.needs_cli for result in results) and _falls_back(engine, "kyverno"):
            results = run_suite(path, on_cli=True)
    except PolicykitError as cause:
        yield RuleTest(str(path), Grade.FAILED, cause.problems[0].span, cause.problems[0].message)
        return
    for result in results:
        name = "/".join(filter(None, [result.policy, result.rule, result.resource]))
        yield RuleTest(name, Grade(result.grade), result.span, result.reason)
