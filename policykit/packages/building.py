"""Tests and scans a package, and signs it if nothing failed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from policykit.checks.rules.selection import Engine, Rules
from policykit.checks.rules.suites import SUITE_NAMES, Grade, run_all
from policykit.core import signing
from policykit.core.errors import PolicykitError
from policykit.core.files import write_files
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.source import Span
from policykit.packages import scans
from policykit.packages.bundle import open_archive, seal
from policykit.packages.layout import require_sound
from policykit.packages.model import Package, files_of
from policykit.packages.secrets import embedded_secrets


class Build(Struct, frozen=True):
    scans: Mapping[str, str]
    """By step: `passed`, `failed`, `undecided` or `not needed`."""
    findings: tuple[Finding, ...]
    package: Package | None = None
    """None if a step failed."""
    archive: bytes = b""
    file: Path | None = None


def build(
    files: Mapping[str, bytes],
    key: signing.PrivateKey,
    gate: Callable[[Package], scans.Decide],
    *,
    engine: Engine = Engine.AUTO,
    checkov: bool = True,
    strict: bool = False,
) -> Build:
    """With `strict`, a step that is undecided fails the build too."""
    # First and alone, since any other step's message may quote the line.
    if leaks := tuple(embedded_secrets(files)):
        return Build({"secrets": "failed"}, leaks)
    package = Package.of(files)
    require_sound(package, Rules(engine=engine))
    steps: dict[str, list[Finding] | None] = {"secrets": []}
    steps |= dict.fromkeys(("tests", "rules", "checkov"))
    if any(not path.endswith(".toml") for path in package.rules.files):
        steps["tests"] = list(_tested(package, engine))
    if package.infrastructure:
        steps["rules"] = list(scans.own_rules(package, gate(package)))
        skipped = scans.not_run(package.name, "Checkov was not run, as you asked")
        steps["checkov"] = scans.checkov(package) if checkov else [skipped]
    outcomes = {name: "not needed" if s is None else _outcome(s) for name, s in steps.items()}
    findings = tuple(finding for step in steps.values() for finding in step or ())
    if "failed" in outcomes.values() or (strict and "undecided" in outcomes.values()):
        return Build(outcomes, findings)
    archive = seal(replace(package, scans=outcomes), key)
    return Build(outcomes, findings, open_archive(archive, [key.public_key()]), archive)


def _outcome(findings: Iterable[Finding]) -> str:
    kinds = {(finding.severity, finding.verdict) for finding in findings}
    if any(severity is Severity.ERROR for severity, _ in kinds):
        return "failed"
    return "undecided" if (Severity.WARNING, Verdict.UNDECIDED) in kinds else "passed"


def _tested(package: Package, engine: Engine) -> Iterator[Finding]:
    """On a copy, so that what is tested is what is signed."""
    deployed = {path for piece in package.infrastructure for path in files_of(piece, package.files)}
    files = {path: content for path, content in package.files.items() if path not in deployed}
    if not any(path.endswith(("_test.rego", *SUITE_NAMES)) for path in files):
        help = "write `NAME_test.rego` or `kyverno-test.yaml` beside each"
        yield scans.not_run(package.name, "the package's rules have no tests", help)
        return
    with TemporaryDirectory(prefix="policykit-") as scratch:
        write_files(Path(scratch), files)
        try:
            tests = run_all([Path(scratch)], engine)
        except PolicykitError as cause:
            problems = (replace(p, span=_within(scratch, p.span)) for p in cause.problems)
            raise PolicykitError(*problems) from None
    if all(test.grade is Grade.SKIPPED for test in tests):
        yield scans.not_run(package.name, "each of the package's tests is skipped")
    for test in (test for test in tests if test.grade in (Grade.FAILED, Grade.UNSUPPORTED)):
        name, reason = (text.replace(f"{scratch}/", "") for text in (test.name, test.reason))
        failed = test.grade is Grade.FAILED
        yield Finding(
            "failed-test",
            Severity.ERROR,
            name,
            f"the test `{name}` {'fails' if failed else 'cannot be run'}",
            _within(scratch, test.location),
            Verdict.VIOLATED if failed else Verdict.UNDECIDED,
            notes=(reason,) if reason else (),
        )


def _within(scratch: str, span: Span | None) -> Span | None:
    if span is None:
        return None
    return replace(span, source=replace(span.source, name=span.file.removeprefix(f"{scratch}/")))
