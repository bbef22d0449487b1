"""The Kyverno policies that an install's cluster is to enforce."""

import re
from collections.abc import Sequence

from policykit.app.model import App
from policykit.checks.packages import require_packages, shipped_package
from policykit.jobs.model import Facet


def cluster_policies(app: App, package_names: Sequence[str]) -> dict[str, str]:
    """Texts by path. The app's own are unchanged; the loader reports any that it cannot read."""
    require_packages(package_names)
    files = {
        f"kyverno/{package}/{source.name.split('/')[-2]}.yaml": source.text
        for package in package_names
        for source in shipped_package(package).kyverno(Facet.MANIFEST, app)
    }
    own = [(g.name, g.content.source) for g in app.guardrails if g.type == "kubernetes_cluster"]
    for number, (name, text) in enumerate(own, 1):
        if text is not None:
            # The number keeps apart names that differ only in what a file name cannot hold.
            stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
            files[f"kyverno/app/{number:02}-{stem}.yaml"] = text.text
    return files
