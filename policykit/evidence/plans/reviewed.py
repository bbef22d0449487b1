"""The calls of a resource type that is in policykit's own tables."""

from collections.abc import Iterator, Mapping

from policykit.app.roles import CloudName
from policykit.evidence.needs import Change
from policykit.evidence.plans import collected
from policykit.evidence.plans.steps import UNKNOWN, Step
from policykit.evidence.plans.tables import Call, Entry, is_local

PASS_ROLE = "iam:PassRole"
LINK_ROLE = "iam:CreateServiceLinkedRole"
_SEPARATORS = {CloudName.AWS: ":", CloudName.GCP: ".", CloudName.AZURE: "/"}


def calls(cloud: CloudName, entry: Entry, step: Step) -> Iterator[Call]:
    """Every step reads the resource: while planning, or once it is made."""
    listed = [(entry.read, "", True)]
    if step.change is Change.CREATE:
        listed += _created(entry, step)
    elif step.change is Change.UPDATE:
        listed += _updated(entry, step)
        if entry.update is None and any(_unlisted(entry, name) for name in step.changed):
            yield from (call.doubted() for call in collected.calls(cloud, step) or ())
    elif step.change is Change.DELETE:
        listed.append((entry.delete, "", True))
        listed += ((words, at, True) for at, words in _each(entry.removed) if step.get(at))
    for words, attribute, certain in listed:
        for word in words.split():
            name = word.removesuffix("?")
            own = entry.service and ":" not in name
            action = f"{entry.service}{_SEPARATORS[cloud]}{name}" if own else name
            yield Call(action.removeprefix(":"), certain and name == word, attribute)


def _created(entry: Entry, step: Step) -> Iterator[tuple[str, str, bool]]:
    def is_sure(attribute: str) -> bool:
        return step.configured or step.get(attribute) is not UNKNOWN

    others = [(words, at, is_sure(at)) for at, words in _each(entry.instead) if step.get(at)]
    yield from others
    if not any(sure for _, _, sure in others):
        yield entry.create, "", True
    yield from ((words, at, is_sure(at)) for at, words in _each(entry.set) if step.get(at))
    yield from ((PASS_ROLE, at, is_sure(at)) for at in entry.passes if step.get(at))
    if (tags := step.tags(step.values)) != {}:
        yield entry.tag, "tags", tags is not None
    if entry.linked:
        # The account may have the role already.
        yield LINK_ROLE, "", False


def _updated(entry: Entry, step: Step) -> Iterator[tuple[str, str, bool]]:
    changed, setting, removed = (dict(_each(t)) for t in (entry.changed, entry.set, entry.removed))
    for name in step.changed:
        # An unknown value may turn out to be the old one.
        value = step.values[name]
        sure = value is not UNKNOWN
        if name in changed:
            yield changed[name], name, sure
        elif name in setting or name in removed:
            if value:
                yield setting.get(name, ""), name, sure and not isinstance(value, list)
            if step.before.get(name) and not (value and isinstance(value, str)):
                yield removed.get(name, ""), name, not value
        elif _unlisted(entry, name):
            yield entry.update or "", name, sure
        passed = (at for at in entry.passes if at.partition(".")[0] == name and step.get(at))
        yield from ((PASS_ROLE, at, sure and at == name) for at in passed)
    old, new = step.tags(step.before), step.tags(step.values)
    if old is None or new is None:
        yield f"{entry.tag} {entry.untag}", "tags", False
        return
    if differing := [value for key, value in new.items() if (key, value) not in old.items()]:
        yield entry.tag, "tags", any(value is not None for value in differing)
    if old.keys() - new.keys():
        yield entry.untag, "tags", True


def _unlisted(entry: Entry, name: str) -> bool:
    named = (at for table in (entry.changed, entry.set, entry.removed) for at, _ in _each(table))
    tagged = entry.tag and name in ("tags", "tags_all")
    return not (tagged or is_local(name) or name in named)


def _each(table: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, words) for names, words in table.items() for name in names.split())
