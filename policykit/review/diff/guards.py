"""Changes that may let more through: rules, promises and waivers."""

import re
from collections.abc import Iterator, Mapping

from policykit.app.model import App, Guardrail
from policykit.checks.settings import Settings
from policykit.core.wording import listed
from policykit.review.diff.model import ConfigChange

_BLOCKING = re.compile(r"^deny\b|\b[Ee]nforce\b|\bDeny\b", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^\s*#(?! +(?:action|undecided):).*", re.MULTILINE)
_ACTIVE = re.compile(
    r"\b(?:mutate|generate)\W*:|(?:Mutating|Generating|Deleting|Cleanup)Policy|PolicyException"
)


def guardrail_changes(old: App, new: App) -> Iterator[ConfigChange]:
    known = [_lines(guardrail) for guardrail in old.guardrails]
    for added in (g for g in new.guardrails if g.engine != "opa" and _lines(g) not in known):
        if _ACTIVE.search(_text(added)):
            message = f"policy `{added.name}` changes the cluster, or lifts another policy"
            yield ConfigChange("rule", added.name, message, added.span)
    by_name = {guardrail.name: guardrail for guardrail in new.guardrails}
    for before in old.guardrails:
        twins = (g for g in new.guardrails if not any(_weakenings(before, g)))
        if next(twins, None):  # Unchanged, or only renamed or strengthened.
            continue
        after = by_name.get(before.name)
        for how in _weakenings(before, after) if after else ["was removed"]:
            message = f"policy `{before.name}` {how}"
            yield ConfigChange("rule", before.name, message, after.span if after else None)


def _weakenings(before: Guardrail, after: Guardrail) -> Iterator[str]:
    if before.type != after.type:
        yield f"no longer covers `{before.type}` jobs"
    if after.components and not before.components:
        yield f"now covers only {listed(after.components)}"
    elif dropped := [
        c for c in before.components if after.components and c not in after.components
    ]:
        yield f"no longer covers {listed(dropped)}"
    if before.apply_on_teardown and not after.apply_on_teardown:
        yield "no longer covers teardown"
    was, now = _text(before), _text(after)
    if len(_BLOCKING.findall(now)) < len(_BLOCKING.findall(was)):
        yield "was weakened: it has fewer rules that block"
    elif (before.engine, _lines(before)) != (after.engine, _lines(after)):
        yield "has other rules, which may be weaker"


def _lines(guardrail: Guardrail) -> list[str]:
    """Layout counts where it has meaning: line ends, spaces in a string, and YAML's indents."""
    trim = str.strip if guardrail.engine == "opa" else str.rstrip
    return [trim(line) for line in _text(guardrail).split("\n") if line.strip()]


def _text(guardrail: Guardrail) -> str:
    content = guardrail.content
    return _COMMENT_LINE.sub("", content.source.text) if content.source else content.span.text


def never_changes(old: App, new: App, renamed: Mapping[str, str]) -> Iterator[ConfigChange]:
    kept = {role.id: {name.value for name in role.never} for role in new.roles}
    for role in old.roles:
        name = renamed.get(role.id, role.id)
        if dropped := [n.value for n in role.never if name in kept and n.value not in kept[name]]:
            yield ConfigChange("rule", name, f"role `{name}` no longer rules out {listed(dropped)}")


def settings_changes(old: Settings, new: Settings) -> Iterator[ConfigChange]:
    if new.fail_on.rank < old.fail_on.rank:
        yield ConfigChange("rule", "fail_on", f"a {old.fail_on} no longer fails the check")
    for name in (name for name in old.packages if name not in new.packages):
        yield ConfigChange("rule", name, f"package `{name}` was switched off")
    for rule in (rule for rule in new.warn_when_undecided if rule not in old.warn_when_undecided):
        yield ConfigChange("rule", rule, f"`{rule}` now only warns when it is undecided")
    kept = {(promise.role.value, promise.phase, promise.words) for promise in new.promises}
    for promise in old.promises:
        if (promise.role.value, promise.phase, promise.words) not in kept:
            message = f"the promise that `{promise.role.value}` {promise.words} was removed"
            yield ConfigChange("rule", promise.role.value, message)
    for waiver in new.waivers:
        same = [
            w.expires for w in old.waivers if (w.rule, w.subject) == (waiver.rule, waiver.subject)
        ]
        if not same or max(same) < waiver.expires:
            how = "is extended" if same else "is new"
            message = f"{waiver} {how}, until {waiver.expires}: {waiver.reason}"
            yield ConfigChange("waiver", waiver.subject, message, waiver.span)
