"""Places AWS calls on ARNs, with the context that each request is known to carry."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from policykit.app.roles import CloudName
from policykit.clouds.aws import catalog
from policykit.core.patterns import has_wildcard
from policykit.core.template import Text
from policykit.evidence.needs import Change, Need, Tags
from policykit.evidence.plans import tables
from policykit.evidence.plans.arns import Arns, Target, is_own, shape
from policykit.evidence.plans.names import as_text
from policykit.evidence.plans.reviewed import LINK_ROLE, PASS_ROLE
from policykit.evidence.plans.steps import Step
from policykit.evidence.plans.tables import Call, Entry

_GLOBAL_SERVICES = ("iam", "route53", "cloudfront", "organizations")
_RESOURCE_TAG = "aws:ResourceTag/${TagKey}"
_REQUEST_TAG = "aws:RequestTag/${TagKey}"


def aws_needs(step: Step, calls: Sequence[Call], arns: Arns) -> Iterator[Need]:
    entry = tables.entry(step.key) or Entry()
    own = arns.own(step)
    targets = [*([Target(own, step)] if own else []), *arns.related(step)]
    for call in dict.fromkeys(calls):
        if (action := catalog.action(call.action)) is None:
            continue
        region = "us-east-1" if action.service in _GLOBAL_SERVICES else arns.region(step)
        need = Need(
            cloud=CloudName.AWS,
            action=action.name,
            context={} if region == "*" else {"aws:RequestedRegion": as_text(region)},
            address=step.address,
            type=step.type,
            change=step.change,
            attribute=call.attribute,
            certain=call.certain,
        )
        if action.name == PASS_ROLE and (call.passes or call.attribute in entry.passes):
            role = arns.named(step, call.attribute, "aws_iam_role").arn
            service = entry.passes.get(call.attribute) or _receiver(calls)
            yield _of_role(need, role, "iam:PassedToService", service)
        elif action.name == LINK_ROLE and entry.linked:
            roles = f"arn:{arns.partition(step)}:iam::{arns.account}:role"
            role = f"{roles}/aws-service-role/{entry.linked}/*"
            yield _of_role(need, role, "iam:AWSServiceName", entry.linked)
        else:
            for target, certain in _placed(action, step, targets, arns):
                placed = replace(need, certain=call.certain and certain)
                yield _on(placed, action, step, target, arns)


def _receiver(calls: Sequence[Call]) -> str | None:
    """The service that a resource's roles are passed to, if all of its sure calls go to one."""
    services = {call.action.partition(":")[0] for call in calls if call.certain} - {"iam"}
    return tables.principal(services.pop()) if len(services) == 1 else None


def _of_role(need: Need, role: str, key: str, service: str | None) -> Need:
    """IAM is asked by the service that gets the role, so the region is not the caller's choice."""
    return replace(need, resource=as_text(role), context={key: service} if service else {})


def _placed(
    action: catalog.Action, step: Step, targets: list[Target], arns: Arns
) -> Iterator[tuple[Target, bool]]:
    """The resources that the call is checked on, and whether it surely is."""
    formats = tuple(arn for kind in action.resource_types for arn in kind.arns)
    takes = shape((*formats, *catalog.unlisted_arns(action))) if formats else shape(())
    required = [kind for kind in action.resource_types if kind.required]
    taken = [target for target in targets if takes.fullmatch(target.arn)]
    if not taken:
        kinds = [kind for kind in action.resource_types if is_own(step, kind)]
        kinds = kinds or (required if tables.entry(step.key) else [*action.resource_types])
        yield Target(arns.guessed(step, kinds[0]) if len(kinds) == 1 else "*"), True
        return
    if action.name.partition(":")[2] == (tables.entry(step.key) or Entry()).lists:
        yield Target(arns.guessed(step, action.resource_types[0])), True
        return
    # A rule of a security group, say, is checked beside its group only if it is tagged.
    optional = not _fits(taken[0], required) and any(_fits(t, required) for t in taken)
    yield taken[0], not optional or bool(step.tags(step.values))
    if action.level != "write":
        return
    yield from ((t, True) for t in taken[1:] if _is_creator(action, step) or _fits(t, required))
    for kind in required:
        if not any(_fits(target, [kind]) for target in taken):
            # The catalogue also calls a type required if it is one of several choices.
            yield Target(arns.guessed(step, kind)), False


def _fits(target: Target, kinds: Iterable[catalog.ResourceType]) -> bool:
    return any(shape(kind.arns).fullmatch(target.arn) for kind in kinds)


def _is_creator(action: catalog.Action, step: Step) -> bool:
    entry = tables.entry(step.key) or Entry()
    return (
        step.change is Change.CREATE and [action.name.partition(":")[2]] == entry.create.split()[:1]
    )


def _on(need: Need, action: catalog.Action, step: Step, target: Target, arns: Arns) -> Need:
    kinds = [kind for kind in action.resource_types if _fits(target, [kind])]
    keys = {*action.condition_keys, *(key for kind in kinds for key in kind.condition_keys)}
    context = dict(need.context)
    if account := arns.owner(target):
        context["aws:ResourceAccount"] = as_text(account)
    for source in filter(None, (target.step, step)):
        context |= {key: value for key, value in _context(source, arns) if key in keys}
    entry = tables.entry(step.key) or Entry()
    makes = _is_creator(action, step) or (step.change, need.attribute) == (Change.CREATE, "tags")
    if need.action == "ec2:CreateTags" and need.attribute == "tags" and entry.create:
        context["ec2:CreateAction"] = entry.create.split()[0] if makes else None
    held: Tags | None = None
    if not action.resource_types:
        held = {}
    elif target.step and _RESOURCE_TAG in keys:
        held = _held(target.step)
        if held and makes and target.step is step:
            # Services differ on whether a resource has its tags while it is being made.
            held = dict.fromkeys(held)
    sent: Tags | None = {} if need.is_read else None
    # EC2 shows a request's tags only to the check on the resource that gets them.
    shown = _REQUEST_TAG in keys and (target.step is step or action.service != "ec2")
    if shown and makes and entry.tag:
        sent = step.tags(step.values)
    elif shown and need.action.partition(":")[2] == entry.tag != entry.untag:
        sent = _added(step) if step.change is Change.UPDATE else None
    resource = as_text(target.arn)
    return replace(need, resource=resource, context=context, request_tags=sent, resource_tags=held)


def _added(step: Step) -> Tags | None:
    old, new = step.tags(step.before), step.tags(step.values)
    if old is None or new is None or None in new.values():
        return None
    return {key: value for key, value in new.items() if old.get(key) != value}


def _context(step: Step, arns: Arns) -> Iterator[tuple[str, Text | None]]:
    entry = tables.entry(step.key) or Entry()
    for key, path in entry.context.items():
        if step.change is Change.UPDATE and path in step.changed:
            continue
        if not step.get(path):
            # Any other attribute that is left unset gets a value from elsewhere.
            yield from [(key, None)] if path in entry.on else ()
            continue
        value = arns.named(step, path, entry.on[path]).arn if path in entry.on else step.text(path)
        if value and not has_wildcard(value):
            yield key, as_text(value)


def _held(step: Step) -> Tags | None:
    """A tag that the step changes may have either value, or none."""
    # A data source shows tags only once it has been read.
    new = step.tags(step.values) if step.change is not Change.READ or step.before else None
    old = step.tags(step.before) if step.change is Change.UPDATE else new
    if old is None or new is None or not {"tags", "tags_all"} & step.values.keys():
        return None
    return {key: old.get(key) if old.get(key) == new.get(key) else None for key in {**old, **new}}
