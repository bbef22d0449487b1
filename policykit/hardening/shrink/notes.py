"""What shrinking tells the vendor: how much evidence there was, and what it leaves open."""

from collections import Counter
from collections.abc import Iterator, Sequence

from policykit.app.roles import Role
from policykit.core.wording import counted, listed
from policykit.evidence.activity.model import Activity, RoleActivity
from policykit.evidence.needs import Needs
from policykit.hardening.proposal import Note
from policykit.hardening.shrink.demand import Evidence, Shrunk

COLLECT = (
    "to shrink roles to what their jobs need, pass each component's plan (`terraform show -json "
    "PLAN > plan.json`) as `--plan`, and as `--activity` the logs of an install that has been "
    "provisioned, upgraded and has run every action: "
)
PLANS_ONLY = (
    "a plan shows only its own changes: not later updates, teardown, scripts or Helm. Add those "
    "plans too, and logs with `--activity`"
)
_MOST = 12


def on_log(log: Activity) -> Iterator[Note]:
    total = log.records + log.bad
    message = f"read {counted(total, 'record')} of {log.title}"
    if log.others:
        message += (
            f", and ignored {log.others} by other principals: {_commonest(log.other_callers, 3)}"
        )
    if log.others and not log.roles:
        message += (
            "; none is by one of the app's roles: if the install's id is not `inl` and 23 letters "
            "and digits, give it as `--install-id`"
        )
    yield Note(message)
    if log.bad:
        first = f"; the first {len(log.first_bad)} follow" if log.bad > len(log.first_bad) else ""
        yield Note(f"skipped {counted(log.bad, 'bad record')}, whose needs are unknown{first}")
        yield from (Note(f"bad record at {fault}") for fault in log.first_bad)


def on_role(role: Role, logged: RoleActivity | None, plan: Needs, title: str) -> Iterator[Note]:
    if logged:
        days = f", from {logged.first} to {logged.last}" if logged.first else ""
        yield Note(f"`{role.id}` has {counted(logged.records, 'record')}{days}", role.id)
    if logged and logged.denied:
        calls = counted(logged.denied.total(), "call")
        message = f"`{role.id}` was denied {calls}, and a denied call is not a need"
        yield Note(f"{message}: {_commonest(logged.denied, _MOST)}", role.id)
    if logged and logged.unmapped:
        message = f"no permission is known for these names in {title}, so none is kept for them"
        yield Note(f"{message}: {_commonest(logged.unmapped, 100)}", role.id)
    if types := sorted(each.type for each in plan.unmapped):
        message = f"what Terraform needs for {listed(types, 100)} is not known, and is not kept"
        yield Note(f"{message}; add logs of a run with `--activity`", role.id)


def on_result(role: Role, evidence: Evidence, result: Shrunk) -> Iterator[Note]:
    yield from result.notes
    if lacking := [a for a, d in evidence.demands.items() if d.certain and a not in result.held]:
        message = f"`{role.id}` lacks {listed(lacking, _MOST)}, which its jobs ask for"
        yield Note(f"{message}; hardening adds nothing, so grant that yourself", role.id)
    if result.open:
        message = (
            f"{listed(sorted(result.open), 6)} cannot be held to the install: the resource was not "
            "named for it, or the cloud takes no name there"
        )
        yield Note(message, role.id)


def losses(role: Role, result: Shrunk) -> Iterator[Note]:
    kept = counted(len(result.held), "action")
    yield Note(f"all but the {kept} that its jobs need", role.id)
    for policy, names in result.unused:
        yield Note(f"{listed(names, 40)}, never used", role.id, policy.span)


def no_evidence(ids: Sequence[str]) -> Note:
    return Note(f"not shrunk, since there is no evidence of their work: {listed(ids, len(ids))}")


def portable(role: Role) -> Note:
    message = f"`{role.id}` is not shrunk: its `grants` are for every cloud, and evidence for one"
    return Note(message, role.id, role.span)


def _commonest(counter: Counter[str], most: int) -> str:
    return listed(sorted(counter, key=lambda name: (-counter[name], name)), most)
