"""Scans a package's infrastructure: with our own rules, and with Checkov."""

import io
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TypeAlias

from msgspec.structs import replace

from policykit.clouds.validation.checkov import CHECKOV
from policykit.clouds.validation.tool import NoVerdictError
from policykit.core.files import write_files
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.source import Source
from policykit.core.wording import listed
from policykit.jobs.model import Job, JobType
from policykit.jobs.reader import read_job_stream
from policykit.packages.infrastructure import Infrastructure, Tool
from policykit.packages.model import Package, files_of, source_of

Decide: TypeAlias = Callable[[Job], Sequence[Finding]]
_SUFFIXES = {
    Tool.TERRAFORM: ".tf",
    Tool.OPENTOFU: ".tf",
    Tool.CLOUDFORMATION: ".yaml",
    Tool.BICEP: ".bicep",
}


def not_run(subject: str, message: str, help: str | None = None) -> Finding:
    return Finding(
        "scan-not-run", Severity.WARNING, subject, message, verdict=Verdict.UNDECIDED, help=help
    )


def own_rules(package: Package, decide: Decide) -> Iterator[Finding]:
    """What waits on an install's values only warns: the gate sees the real plan later."""
    for piece in package.infrastructure:
        jobs, unseen = _jobs(package, piece)
        for found in (found for job in jobs for found in decide(job)):
            waits = found.verdict is Verdict.UNDECIDED and found.severity is Severity.ERROR
            yield replace(found, severity=Severity.WARNING) if waits else found
        if unseen:
            message = f"the rules cannot see {listed(unseen)} until there is a real plan"
            yield not_run(piece.path, message)


def _jobs(package: Package, piece: Infrastructure) -> tuple[list[Job], list[str]]:
    paths = files_of(piece, package.files)
    if piece.tool is Tool.CLOUDFORMATION:
        text = source_of(package.files, str(PurePosixPath(piece.path))).text
        template = read_job_stream(io.BytesIO(text.encode()), piece.path)
        return [replace(template, type=JobType.CLOUDFORMATION)], []
    modules: dict[str, list[Source]] = {}
    for path in paths if piece.tool in (Tool.TERRAFORM, Tool.OPENTOFU) else ():
        if path.endswith((".tf", ".tofu")):
            modules.setdefault(path.rpartition("/")[0], []).append(source_of(package.files, path))
    if not modules:
        return [], [piece.path]
    from policykit.packages.sketch import sketch  # Imports the parser of HCL.

    sketches = list(map(sketch, modules.values()))
    as_json = [path for path in paths if path.endswith((".tf.json", ".tofu.json"))]
    return [job for job, _ in sketches], as_json + [part for _, parts in sketches for part in parts]


def checkov(package: Package) -> list[Finding]:
    if (program := shutil.which(CHECKOV.name)) is None:
        help = f"install it: {CHECKOV.install}"
        return [not_run(package.name, "Checkov was not run, as it is not on the PATH", help)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(partial(_checked, program, package), package.infrastructure)
        return [finding for findings in results for finding in findings]


def _checked(program: str, package: Package, piece: Infrastructure) -> list[Finding]:
    if piece.tool not in _SUFFIXES:
        return [not_run(piece.path, f"Checkov does not read `{piece.tool}`, as in `{piece.path}`")]
    files = {path: package.files[path] for path in files_of(piece, package.files)}
    with TemporaryDirectory(prefix="policykit-") as scratch:
        write_files(Path(scratch), files)
        try:
            failures = CHECKOV.check(program, Path(scratch, f"main{_SUFFIXES[piece.tool]}"))
        except (NoVerdictError, ValueError, LookupError) as cause:
            message = f"Checkov gave no verdict on `{piece.path}`: {cause}"
            return [not_run(piece.path, message, "it may have no check for any of these resources")]
    help = "fix it, or give the resource a comment `checkov:skip=ID: reason`"
    findings = []
    for failure in failures:
        named = [source_of(files, p) for p in files if PurePosixPath(p).name == failure.file]
        place = named[0].span(named[0].offset(failure.line)) if len(named) == 1 else None
        findings.append(
            Finding("checkov", Severity.ERROR, piece.path, failure.text, place, help=help)
        )
    return findings
