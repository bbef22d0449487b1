"""Words the results of a preflight, with one finding for each resource type and cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from policykit.admission.preflight.proofs import Gap
from policykit.app.roles import Role
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.requests import Reply
from policykit.core.source import Span
from policykit.core.wording import listed
from policykit.evidence.needs import Need, Unmapped
from policykit.jobs.model import Job, JobType

_CALL_THE_CLOUD = (JobType.PULUMI, JobType.CLOUDFORMATION, JobType.ACTION)


def missing(job: Job, role: Role, gaps: Iterable[tuple[Need, Gap]]) -> Iterator[Finding]:
    groups = defaultdict(list)
    for need, gap in gaps:
        groups[need.type, need.certain, gap.reply, gap.reason].append((need, gap))
    failing = {(n.type, n.action) for group in groups.values() for n, _ in group if n.certain}
    for group in groups.values():
        if told := [(n, gap) for n, gap in group if n.certain or (n.type, n.action) not in failing]:
            yield _missing(job, role, told)


def _missing(job: Job, role: Role, group: Sequence[tuple[Need, Gap]]) -> Finding:
    needs = sorted((need for need, _ in group), key=lambda need: need.is_read)
    first = needs[0]
    gap = next(gap for need, gap in group if need is first)
    addresses = list(dict.fromkeys(need.address for need in needs))
    lacks = "lacks" if gap.reply is Reply.NO else "may lack"
    needing = "may need" if not first.certain else "needs" if len(addresses) == 1 else "need"
    actions = listed(need.action for need in needs)
    return Finding(
        "missing-permission",
        Severity.ERROR if first.certain else Severity.WARNING,
        first.address,
        f"role `{role.id}` {lacks} {actions}, which {listed(addresses)} {needing}: {gap.reason}",
        _place(job, first.address),
        Verdict.VIOLATED if first.certain and gap.reply is Reply.NO else Verdict.UNDECIDED,
        help=(
            "grant it, or change the resource to fit what the role is allowed"
            if gap.reply is Reply.NO
            else "state the value, in the configuration or with `--install-id`, or grant it for all"
        ),
        labels=gap.sources,
        notes=_notes(needs),
    )


def _notes(needs: Sequence[Need]) -> tuple[str, ...]:
    """Every action, with the first resource that needs it."""
    firsts: dict[str, Need] = {}
    for need in needs:
        firsts.setdefault(need.action, need)
    alike = defaultdict(list)
    for need in firsts.values():
        where = "" if need.resource == "*" else f" on `{need.resource}`"
        alike[f"{where}, to {need.reason}"].append(need.action)
    return tuple(listed(actions, len(actions)) + use for use, actions in alike.items())


def unmapped(job: Job, resources: Iterable[Unmapped]) -> list[Finding]:
    groups = defaultdict(list)
    for resource in resources:
        groups[resource.type, resource.why].append(resource.address)
    return [
        Finding(
            "unknown-needs",
            Severity.ERROR,
            addresses[0],
            f"{listed(addresses)} cannot be preflighted: {why}",
            _place(job, addresses[0]),
            Verdict.UNDECIDED,
            help="check it yourself, then waive this or list it under `warn_when_undecided`",
        )
        for (_, why), addresses in groups.items()
    ]


def no_role(job: Job) -> Finding:
    message = "the job's role is not known, so it cannot be shown to have what the plan needs"
    return replace(
        _limit(job, message),
        rule="missing-permission",
        severity=Severity.ERROR,
        help="name the job's `--component`, or its `--role`",
    )


def not_a_plan(job: Job, formats: Sequence[JobType]) -> Finding:
    finding = _limit(job, "only Terraform plans are preflighted, and this job is none")
    return replace(finding, severity=Severity.WARNING) if formats[0] in _CALL_THE_CLOUD else finding


def limits(job: Job, assumed: Mapping[str, str], unreviewed: Sequence[str]) -> Iterator[Finding]:
    if assumed:
        options = listed(f"{option} {value}" for option, value in assumed.items())
        yield _limit(job, f"the preflight takes {options} from the plan")
    if unreviewed:
        rest = "come from collected lists, which may leave some out"
        yield _limit(job, f"the needs of {listed(unreviewed)} {rest}")


def _limit(job: Job, message: str) -> Finding:
    subject = job.component or job.id or "job"
    return Finding("preflight-limit", Severity.NOTE, subject, message, None, Verdict.UNDECIDED)


def _place(job: Job, address: str) -> Span | None:
    changes = enumerate(job.payload.get("resource_changes") or ())
    index = next((index for index, change in changes if change["address"] == address), None)
    return job.locate(() if index is None else ("resource_changes", index))
