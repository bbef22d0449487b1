"""Compiles an app, once what its roles rule out is proved."""

from collections.abc import Sequence

from msgspec.structs import replace

from policykit.app.model import App
from policykit.checks.cluster_policies import cluster_policies
from policykit.checks.packages import DEFAULT_PACKAGES, RulePackage
from policykit.checks.settings import app_settings
from policykit.clouds.interface import Stack, StackOptions
from policykit.clouds.native import emit_nuon, native, never_conflicts
from policykit.clouds.registry import cloud
from policykit.core.errors import error
from policykit.core.findings import Finding
from policykit.core.markup import markdown


def compile_checked(
    app: App,
    options: StackOptions,
    packages: Sequence[str],
    as_nuon: bool = False,
    loaded: Sequence[RulePackage] = (),
) -> tuple[Stack | None, tuple[Finding, ...]]:
    """No files if a `never` does not hold. The findings say why, or where a cloud falls short."""
    own = native(app)
    if not own.roles:
        help = f'set `cloud_platform = "{app.cloud}"` on them, or write them as `[[grants]]`'
        raise error(f"none of the app's roles is for `{app.cloud}`", app.roles[0].span, help)
    backend = cloud(own.cloud)
    findings = tuple(f for f in own.findings if f not in app.findings or f.rule == "skipped-role")
    if conflicts := never_conflicts(own, backend.prover(own)):
        return None, (*conflicts, *findings)
    if as_nuon:
        return emit_nuon(app), findings
    stack = backend.compile(own, options)
    names = dict.fromkeys([*DEFAULT_PACKAGES, *app_settings(app).packages, *packages])
    guide = f"{own.cloud}/INSTALL.md"
    files = {
        **stack.files,
        guide: stack.files[guide] + _caveats(findings),
        **cluster_policies(app, list(names), loaded),
    }
    return replace(stack, files=files), findings


def _caveats(findings: Sequence[Finding]) -> str:
    """The customer may see no more than the guide, so it says where a role is not held."""
    wider = (finding for finding in findings if finding.rule in ("wider-scope", "no-boundary"))
    # The names in a message are in backticks already, but a role's may hold any text.
    items = "".join(f"- {markdown(finding.message.replace('`', ''))}\n" for finding in wider)
    return f"\n## What the cloud cannot enforce\n\n{items}" if items else ""
