"""Plans, asks the gate, and only then applies."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.decision import Decision
from policykit.fleet.iac.model import Adapter, Change
from policykit.jobs.model import Job


class Deployment(Struct, frozen=True):
    changes: tuple[Change, ...] = ()
    decision: Decision | None = None
    """None if there was nothing to do."""
    applied: bool = False

    @property
    def denied(self) -> bool:
        return self.decision is not None and not self.decision.allowed


def deploy(
    adapter: Adapter,
    decide: Callable[[Sequence[Job]], Decision],
    *,
    destroy: bool = False,
    dry_run: bool = False,
) -> Deployment:
    """Running it again after an interruption finishes what is left."""
    site, plan = adapter.site, adapter.plan(destroy)
    if not plan.jobs:
        return Deployment()
    described = {
        "install": site.install.id,
        "account": site.install.account_id if site.infrastructure.cloud == "aws" else None,
        "component": f"{site.package}/{site.infrastructure.name}",
        "operation": "teardown" if destroy else "deploy",
    }
    decision = decide([replace(job, **described) for job in plan.jobs])
    if dry_run or not decision.allowed:
        return Deployment(plan.changes, decision)
    (adapter.destroy if destroy else adapter.apply)(plan)
    return Deployment(plan.changes, decision, applied=True)
