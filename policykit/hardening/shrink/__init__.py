"""Shrinks roles to what Terraform plans and activity logs show that their jobs need."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from policykit.app.model import App
from policykit.app.roles import Role, RoleKind
from policykit.clouds.native import native
from policykit.core.errors import error
from policykit.evidence.activity.tally import read_activity
from policykit.evidence.needs import Needs
from policykit.hardening.proposal import Needed, Note, Options, Proposal, RoleEdit
from policykit.hardening.shrink import notes
from policykit.hardening.shrink.demand import Evidence, Shrinker, calls, demands


def propose(app: App, options: Options) -> Proposal:
    """A log speaks for the roles that made its calls, and a plan for those named, or maintenance.

    Without either, it edits nothing, and says what to collect.
    """
    cloud: Shrinker = import_module(f"{__name__}.{app.cloud}")
    if not (options.plans or options.activity):
        return Proposal(notes=(Note(notes.COLLECT + cloud.COLLECT),))
    plan = _read_plans(app, options)
    log = read_activity(app, options.activity, options.install, show_progress=options.progress)
    compiled = {role.id: role for role in native(app).roles}
    said = list(notes.on_log(log)) if options.activity else []
    edits, lost, idle, needed = [], list[Note](), [], list[Needed]()
    for role in _roles(app, options):
        planned = plan if options.roles or role.kind is RoleKind.MAINTENANCE else Needs()
        logged = log.roles.get(role.id)
        wanted = demands(logged, planned.needs, options.install, cloud.planned)
        said += notes.on_role(role, logged, planned, log.title)
        needed += calls(role, logged, planned.needs, options.install, log.title)
        if not wanted:
            idle.append(role.id)
        elif role.grants:
            said.append(notes.portable(role))
        else:
            evidence = Evidence(wanted, log.title, logged)
            result = cloud.shrunk(role, compiled[role.id], evidence)
            if result.remove:
                edits.append(RoleEdit(role=role, remove=result.remove, add=result.add))
                lost += notes.losses(role, result)
            said += notes.on_result(role, evidence, result)
    if idle:
        said.append(notes.no_evidence(idle))
    said.append(Note(cloud.BLIND_SPOTS if options.activity else notes.PLANS_ONLY))
    return Proposal(edits=tuple(edits), lost=tuple(lost), notes=tuple(said), needed=tuple(needed))


def _roles(app: App, options: Options) -> Sequence[Role]:
    own = [role for role in app.roles if role.cloud in (None, app.cloud)]
    return options.chosen(app) if options.roles else own


def _read_plans(app: App, options: Options) -> Needs:
    each = list(_plans(options))
    needs = tuple(need for plan in each for need in plan.needs)
    own = tuple(need for need in needs if need.cloud is app.cloud)
    if needs and not own:
        raise error(f"the plans are for `{needs[0].cloud}`, and the app is for `{app.cloud}`")
    return Needs(own, tuple(unknown for plan in each for unknown in plan.unmapped))


def _plans(options: Options) -> Iterator[Needs]:
    from policykit.evidence.plans import plan_needs
    from policykit.jobs.adapters import adapter_for, unwrapped
    from policykit.jobs.reader import read_job
    from policykit.jobs.terraform import plan as terraform

    for path in options.plans:
        job = unwrapped(read_job(path))
        if adapter_for(job) is not terraform:
            raise error(f"{path} is not a Terraform plan", help="use `terraform show -json PLAN`")
        # A plan that failed does not show all that the job needs.
        if gaps := terraform.read(job).findings:
            raise error(f"{path} cannot serve as evidence: {gaps[0].message}")
        yield plan_needs(job.payload)
