"""Proves, before a Terraform plan is applied, whether the job's role has what it needs."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from policykit.admission.preflight import findings
from policykit.admission.preflight.installs import completed
from policykit.admission.preflight.proofs import Gap, Proofs, portable_proofs
from policykit.app.install import Install
from policykit.app.model import App
from policykit.app.roles import CloudName, Role
from policykit.clouds.native import native
from policykit.core.findings import Finding
from policykit.core.requests import Reply
from policykit.core.template import bind
from policykit.evidence.needs import Change, Need, Needs
from policykit.evidence.plans import plan_needs
from policykit.jobs.adapters import adapter_for
from policykit.jobs.model import Job
from policykit.jobs.terraform import plan as terraform

_INSTALLS_KEPT = 32
_MUST_WRITE = (Change.CREATE, Change.DELETE)


class Preflight:
    """Build it once for an app: work on its roles is remembered."""

    def __init__(self, app: App) -> None:
        self._app = native(app)
        self._proofs = lru_cache(_INSTALLS_KEPT)(self._new_proofs)

    def check(self, job: Job, role: Role | None) -> list[Finding]:
        """`job` is unwrapped, and its adapter has read it. `role` is None if it is not known."""
        if (adapter := adapter_for(job)).TYPES != terraform.TYPES:
            return [findings.not_a_plan(job, adapter.TYPES)]
        found = plan_needs(job.payload)
        unknown = findings.unmapped(job, found.unmapped)
        if not found.needs:
            return unknown
        if role is None:
            return [*unknown, findings.no_role(job)]
        own = [need for need in found.needs if need.cloud is self._app.cloud]
        install, assumed = completed(self._app.install, job, own)
        proofs = self._proofs(role.id, install.id, install.account_id, install.region)
        gaps = _with_no_way(self._gaps(found.needs, install, proofs), found)
        gaps = [(replace(n, resource=bind(n.resource, install.values)), gap) for n, gap in gaps]
        limits = findings.limits(job, assumed, found.unreviewed)
        return [*findings.missing(job, role, gaps), *unknown, *limits]

    def _gaps(
        self, needs: Sequence[Need], install: Install, proofs: Proofs
    ) -> list[tuple[Need, Gap]]:
        gaps, own = [], []
        for need in needs:
            if need.cloud is not self._app.cloud:
                gaps.append((need, Gap(Reply.UNDECIDED, f"it is no role on `{need.cloud}`")))
            elif need.project and need.project != install.account_id:
                why = f"the project `{need.project}` is not known to be the install's"
                gaps.append((need, Gap(Reply.UNDECIDED, why)))
            else:
                own.append(need)
        return [*gaps, *proofs(own)]

    def _new_proofs(
        self, role_id: str, install_id: str | None, account: str | None, region: str | None
    ) -> Proofs:
        install = Install(install_id, account, region, self._app.install.inputs)
        app = replace(self._app, install=install)
        role = next(role for role in app.roles if role.id == role_id)
        if app.cloud is not CloudName.AWS:
            return portable_proofs(app, role)
        from policykit.admission.preflight.aws import AwsProofs

        return AwsProofs(app, role)


def _with_no_way(gaps: Sequence[tuple[Need, Gap]], found: Needs) -> list[tuple[Need, Gap]]:
    """A create or delete whose writes are all guesses still fails if the role has none of them."""
    lacking = {id(need) for need, gap in gaps if gap.reply is Reply.NO}
    writes = (need for need in found.needs if not need.is_read and not need.attribute)
    guessed = [n for n in writes if n.type in found.unreviewed and n.change in _MUST_WRITE]
    settled = {(n.address, n.change) for n in guessed if n.certain or id(n) not in lacking}
    stuck = {id(need) for need in guessed if (need.address, need.change) not in settled}
    return [
        (replace(need, certain=True), replace(gap, reason=f"{gap.reason} (at least one is needed)"))
        if id(need) in stuck
        else (need, gap)
        for need, gap in gaps
    ]
