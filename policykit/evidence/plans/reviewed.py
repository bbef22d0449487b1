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


def calls(cloud: CloudName, entry: Entry, step: Step) -> list[Call] | None:
    """None if they are not known. Every step reads: while planning, or once it has made a thing."""
    listed = [(entry.read, "", True)]
    guesses: list[Call] = []
    if step.change is Change.CREATE:
        listed += _created(entry, step)
        others = (name for name in step.values if step.get(name) and _unlisted(entry, name))
        guesses = collected.of_attributes(cloud, step, others)
    elif step.change is Change.UPDATE:
        listed += _updated(entry, step)
        if entry.update is None and any(_unlisted(entry, name) for name in step.changed):
            if (loose := collected.calls(cloud, step)) is None:
                return None
            guesses = [call.doubted() for call in loose]
    elif step.change is Change.DELETE:
        listed.append((entry.delete, "", True))
        listed += ((words, at, True) for at, words in _each(entry.removed) if step.get(at))
    direction = step.text("type")
    if "{type}" in entry.create and direction not in ("ingress", "egress"):
        return None
    found = [
        Call(action(cloud, entry, word), certain and not word.endswith("?"), attribute)
        for words, attribute, certain in listed
        for word in words.replace("{type}", str(direction).title()).split()
    ]
    named = {call.action for call in found}
    return [*found, *(call for call in guesses if call.action not in named)]


def action(cloud: CloudName, entry: Entry, word: str) -> str:
    name = word.removesuffix("?")
    return name.removeprefix(":") if ":" in name else entry.service + _SEPARATORS[cloud] + name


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
    for name in step.changed:
        # An unknown value may turn out to be the old one.
        sure = step.values[name] is not UNKNOWN
        yield from ((words, name, sure and ok) for words, ok in _changed(entry, step, name))
        passed = (at for at in entry.passes if at == name and step.get(at))
        yield from ((PASS_ROLE, at, sure) for at in passed)
    yield from _retagged(entry, step)


def _changed(entry: Entry, step: Step, name: str) -> Iterator[tuple[str, bool]]:
    value = step.values[name]
    if (not value and (words := _of(entry.cleared, name)) is not None) or (
        words := _of(entry.changed, name)
    ) is not None:
        yield words, True
    elif _unlisted(entry, name):
        yield entry.update or "", True
    elif not is_local(name):
        if value:
            # A list may only have lost items.
            yield _of(entry.set, name) or "", not isinstance(value, list)
        if step.before.get(name):
            yield _of(entry.removed, name) or "", not value


def _retagged(entry: Entry, step: Step) -> Iterator[tuple[str, str, bool]]:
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


def _of(table: Mapping[str, str], name: str) -> str | None:
    return next((words for at, words in _each(table) if at == name), None)


def _each(table: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, words) for names, words in table.items() for name in names.split())
