"""Each role's effective access, under the vendor's reason for it."""

from collections.abc import Iterable, Iterator, Sequence

from policykit.checks.proofs import ProvedRole
from policykit.clouds.interface import Permission
from policykit.core.capabilities import CapabilityName, Route
from policykit.core.wording import counted
from policykit.review.report.model import Body, Group, Row, Table
from policykit.review.report.subject import Subject
from policykit.review.report.table import by_level, level_name
from policykit.review.report.writing import (
    Content,
    aside,
    body,
    cell,
    code,
    paragraph,
    place,
    row,
    sentence,
    statement,
    strong,
    wording,
)

_COLUMNS = {"Service": 15, "Level": 13, "Actions": 42, "On": 30}
_CSV = code("permissions.csv", "permissions.csv")
_SHORT = 120
_MOST_SERVICES = 40
"""A policy over more of them, such as `ReadOnlyAccess`, is summed up."""


def permissions(subject: Subject) -> Body:
    policies = [policy for role in subject.app.roles for policy in role.policies]
    missing = sum(not policy.reason for policy in policies)
    in_stack = [proved for proved in subject.proofs.roles if proved.in_stack]
    groups = (g for proved in in_stack for g in _groups(proved, subject.permissions[proved.id]))
    return body(
        paragraph(
            f"{wording()['texts']['permissions']} ",
            _CSV,
            f". Without a reason from the vendor: {missing} of {counted(len(policies), 'grant')}.",
        ),
        Table("Permissions", _COLUMNS, tuple(groups)),
    )


def _groups(proved: ProvedRole, rows: Sequence[Permission]) -> Iterator[Group]:
    name = strong(proved.id)
    if proved.capabilities[CapabilityName.ADMIN].answer is Route.DIRECT:
        yield _administrator(proved, rows)
        return
    if not rows:
        yield Group((), body(paragraph(name, " has no access that could be listed.")))
    by_reason: dict[str, list[Permission]] = {}
    for permission in rows:
        by_reason.setdefault(permission.reason, []).append(permission)
    for reason, own in by_reason.items():
        head = paragraph(name, None if reason else " (the vendor gives no reason)")
        yield Group(_abridged(proved.id, own), body(head, statement(reason)))


def _administrator(proved: ProvedRole, rows: Sequence[Permission]) -> Group:
    admin = proved.capabilities[CapabilityName.ADMIN]
    said = cell(
        paragraph(code(proved.id), " is an administrator: it can do anything."),
        sentence(admin.reason),
        aside(*(place(label.span) for step in admin.witness[:1] for label in step.sources[:1])),
        span=len(_COLUMNS),
    )
    reasons = dict.fromkeys(permission.reason for permission in rows if permission.reason)
    head = paragraph(strong(proved.id), None if reasons else " (the vendor gives no reason)")
    only = row(said, Role=proved.id, Level=level_name("all"))
    return Group((only,), body(head, *map(statement, reasons)))


def _abridged(role: str, permissions: Sequence[Permission]) -> tuple[Row, ...]:
    alike: dict[tuple[str, str, str, str], list[Permission]] = {}
    for each in permissions:
        file = each.source.file if each.source else ""
        alike.setdefault((each.level, each.condition, each.resource, file), []).append(each)
    broad: list[Row] = []
    rest: list[Permission] = []
    for (level, condition, resource, _), own in alike.items():
        services = sorted({_service(each.service) for each in own}, key=str.lower)
        if len(services) <= _MOST_SERVICES or level == "all":
            rest += own
            continue
        actions = cell(
            paragraph(f"{len(own)} rows of ", _CSV, ", for:"),
            aside(", ".join(services)),
            aside(condition) if len(condition) > _SHORT else None,
            aside(place(own[0].source)),
        )
        on, name = cell(*_scope([resource], condition)), level_name(level)
        broad.append(row(f"{len(services)} services", name, actions, on, Role=role, Level=name))
    return (*broad, *_rows(role, rest))


def _rows(role: str, permissions: Sequence[Permission]) -> Iterator[Row]:
    """A row for each service and level that has the same terms. Whole services share one."""
    alike: dict[tuple[str, str, str, str], list[Permission]] = {}
    for each in permissions:
        service = "" if each.level == "all" else each.service
        alike.setdefault((service, each.level, each.condition, each.resource), []).append(each)
    merged: dict[tuple[str, str, str, tuple[str, ...]], list[Permission]] = {}
    for (service, level, condition, _), own in alike.items():
        actions = tuple(dict.fromkeys(each.action for each in own))
        merged.setdefault((service, level, condition, actions), []).extend(own)
    for key in sorted(merged, key=lambda key: (key[0].lower(), by_level(key[1]))):
        (_, level, condition, actions), own = key, merged[key]
        services = list(dict.fromkeys(each.service for each in own))
        files = {each.source.file: each.source for each in reversed(own) if each.source}
        yield row(
            _service(services[0]) if len(services) == 1 else counted(len(services), "service"),
            strong(level_name(level)) if level in ("all", "permissions") else level_name(level),
            cell(
                code(", ".join(actions)),
                aside(condition) if len(condition) > _SHORT else None,
                *(aside(place(span)) for span in files.values()),
            ),
            cell(*_scope(dict.fromkeys(each.resource for each in own), condition)),
            Role=role,
            Level=level_name(level),
        )


def _service(name: str) -> str:
    return "Every service" if name == "*" else name.removeprefix("Microsoft.")


def _scope(resources: Iterable[str], condition: str) -> Iterator[Content]:
    for name in resources:
        if name != "*":
            yield code(name)
        else:
            yield "Any resource, with limits" if condition else strong("Any resource")
    yield aside(condition) if len(condition) <= _SHORT else None
