"""The Kyverno policies that an install's cluster is to enforce."""

import re
from collections.abc import Sequence

from policykit.app.model import App
from policykit.checks.packages import RulePackage, require_packages, shipped_package
from policykit.jobs.model import Facet


def cluster_policies(
    app: App, package_names: Sequence[str], loaded: Sequence[RulePackage] = ()
) -> dict[str, str]:
    """Texts by path. The app's own are unchanged; the loader reports any that it cannot read."""
    require_packages(package_names)
    files = {
        f"kyverno/{name}/{source.name.split('/')[-2]}.yaml": source.text
        for name in package_names
        for source in shipped_package(name).kyverno(Facet.MANIFEST, app)
    }
    for package in loaded:
        for number, source in enumerate(package.kyverno(Facet.MANIFEST, app), 1):
            path = source.name.partition("/manifest/")[2].removesuffix("/policy.yaml")
            files[f"kyverno/{package}/{_file_name(number, path)}"] = source.text
    own = [(g.name, g.content.source) for g in app.guardrails if g.type == "kubernetes_cluster"]
    for number, (name, text) in enumerate(own, 1):
        if text is not None:
            files[f"kyverno/app/{_file_name(number, name)}"] = text.text
    return files


def _file_name(number: int, name: str) -> str:
    """The number keeps apart names that differ only in what a file name cannot hold."""
    return f"{number:02}-{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')[:60]}.yaml"
