"""Compiling an app's install stack."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from policykit.api.loading import StrPath, loaded
from policykit.app.model import App
from policykit.checks.compiling import compile_checked
from policykit.checks.packages import RulePackage
from policykit.clouds.interface import StackOptions
from policykit.core.errors import error
from policykit.core.files import write_files
from policykit.core.findings import Finding, Severity


class Compiled(Struct, frozen=True):
    files: tuple[Path, ...]
    """Empty if a `never` does not hold: then nothing is written."""
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    validated_by: tuple[str, ...] = ()
    not_validated_by: Mapping[str, str] = field(default_factory=dict)
    """For each linter that is not installed, the command that installs it."""

    @property
    def passed(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)


def compile(
    app: App | StrPath,
    out: StrPath,
    *,
    roles_only: bool = False,
    template_url: str | None = None,
    packages: Sequence[str] = (),
    validate: bool = False,
    emit: Literal["stack", "nuon"] = "stack",
    signed: Sequence[RulePackage] = (),
) -> Compiled:
    """Writes the stack of the app's cloud under `out`. `validate` runs the installed linters.

    Beside it go the cluster's Kyverno policies: the app's, its packages' and those of `packages`
    (shipped ones, by name) and of `signed` (the `rules` of each of `locked_packages`).
    With `emit="nuon"` it writes the roles as Nuon's own files instead.
    """
    app = loaded(app)
    if emit == "nuon" and (validate or Path(out).resolve() == app.path.resolve()):
        raise error("Nuon's files go to a directory of their own, and have no linter")
    options = StackOptions(roles_only, template_url)
    stack, findings = compile_checked(app, options, packages, emit == "nuon", signed)
    if stack is None:
        return Compiled((), (), findings)
    files = write_files(Path(out), stack.files)
    if not validate:
        return Compiled(files, stack.notes, findings)
    from policykit.clouds import validation

    result = validation.validate(Path(out), app.cloud)
    absent = {tool.tool: tool.install for tool in result.not_run}
    return Compiled(files, stack.notes, (*findings, *result.findings), result.ran, absent)
