"""Changes in what the runner does, and under which roles."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from policykit.app.model import Action, App, NameKind, Operation, Step
from policykit.checks.phases import Phase, is_on
from policykit.checks.proofs import Proofs
from policykit.core.document import plain
from policykit.core.toml_reader import read_toml
from policykit.core.wording import listed
from policykit.review.diff.model import ConfigChange

_Aspects: TypeAlias = dict[str, set[object]]


def work_changes(was: Proofs, now: Proofs, renamed: Mapping[str, str]) -> Iterator[ConfigChange]:
    """`renamed` gives the new id of each role that has one."""
    yield from _toggles(was.app, now.app, renamed)
    yield from _actions(was.app, now.app)
    yield from _role_use(was, now, renamed)


def _toggles(old: App, new: App, renamed: Mapping[str, str]) -> Iterator[ConfigChange]:
    before = {renamed.get(role.id, role.id): role for role in old.roles}
    for role in new.roles:
        was = before.get(role.id, role)
        if was.enabled != role.enabled:
            message = f"role `{role.id}` now starts {'on' if role.enabled else 'off'}"
            change = ConfigChange("toggle", role.id, message, role.name.span, grew=role.enabled)
            yield replace(change, harmless=not role.enabled)
        if was.kind is not role.kind:
            longer = any(is_on(role, phase) and not is_on(was, phase) for phase in Phase)
            message = f"role `{role.id}` is now of type `{role.kind}`, in place of `{was.kind}`"
            yield ConfigChange("toggle", role.id, message, role.name.span, grew=longer)


def _actions(old: App, new: App) -> Iterator[ConfigChange]:
    roles = {w.name: w.role for w in new.operations if w.owner in ("action", "runbook")}
    earlier = _runnable(old)
    for name, actions in _runnable(new).items():
        for action in actions:
            if name not in earlier:
                message = f"new action `{name}`, which runs as `{roles.get(name)}`"
                yield ConfigChange("action", name, message, action.span)
                continue
            now = _aspects(action, new)
            # Steps of different runbooks can share a name. Each is compared with its nearest.
            changed = min((_changed(_aspects(b, old), now) for b in earlier[name]), key=len)
            if changed:
                message = f"action `{name}` changed its {' and '.join(changed)}"
                harmless = all(changed.values())
                yield ConfigChange("action", name, message, action.span, harmless=harmless)


def _runnable(app: App) -> dict[str, list[Action]]:
    """By name: the actions, and the runbook steps that carry their own code."""
    inline = (Action(name=s.name, steps=(s,), span=s.span) for r in app.runbooks for s in r.steps)
    found: dict[str, list[Action]] = {}
    for action in (*app.actions, *inline):
        found.setdefault(action.name, []).append(action)
    return found


def _changed(was: _Aspects, now: _Aspects) -> dict[str, bool]:
    """The aspects that differ, each with whether it only takes something away."""
    return {aspect: now[aspect] < was[aspect] for aspect in now if was[aspect] != now[aspect]}


def _aspects(action: Action, app: App) -> _Aspects:
    """Code is one member, since a script may be safe only after the step before it."""
    steps = enumerate(action.steps)
    variables = tuple((n, *pair) for n, step in steps for pair in sorted(step.env_vars.items()))
    table = read_toml(action.span.source).entries
    settings = {str(key.value).lower(): str(plain(value)) for key, value in table}
    cluster = settings.get("kubernetes_context")
    return {
        "code": {tuple(map(_code, action.steps))},
        "environment": {variables},
        "inputs' defaults": _defaults(action, app),
        "image": {settings.get("image")},
        "triggers": {
            (t.type, t.cron_schedule, t.component and t.component.value) for t in action.triggers
        },
        "cluster access": {cluster} if action.enable_kube_config else set(),
    }


def _defaults(action: Action, app: App) -> set[object]:
    """Of the inputs that are filled into it: with another default, other text runs."""
    scripts = (step.script.source for step in action.steps if step.script)
    files = {action.span.file, *(script.name for script in scripts if script)}
    used = {m.name for m in app.mentions if m.kind is NameKind.INPUT and m.span.file in files}
    return {(item.name, item.default) for item in app.inputs if item.name in used}


def _code(step: Step) -> tuple[object, ...]:
    """A remote script is taken as it is written, since its `reference` drops `?ref=`."""
    script, repo = step.script, step.repo
    return (
        step.command and step.command.value,
        script and (script.source.text if script.source else script.span.text),
        repo and (repo.repo, repo.directory, repo.branch),
    )


def _role_use(was: Proofs, now: Proofs, renamed: Mapping[str, str]) -> Iterator[ConfigChange]:
    before = {_key(work): work.role for work in was.app.operations}
    moves: dict[tuple[str | None, str | None], list[Operation]] = {}
    for work in now.app.operations:
        earlier = before.get(_key(work))
        # New work counts if it asks for a role; a new action is already reported with its own.
        asks = _key(work) not in before and work.chosen_by != "default" and work.owner != "action"
        if asks or (_key(work) in before and renamed.get(earlier or "", earlier) != work.role):
            moves.setdefault((earlier, work.role), []).append(work)
    for (old, new), moved in moves.items():
        names = listed(" ".join(filter(None, [w.operation, w.owner, w.name])) for w in moved)
        role = f"role `{new}`" if new else "an unknown role"
        message = f"{role} now runs {names}" + (f", in place of `{old}`" if old else "")
        weaker = _is_within(now, new, was, old)
        yield ConfigChange("role-use", new or "app", message, moved[0].span, harmless=weaker)


def _is_within(now: Proofs, new: str | None, was: Proofs, old: str | None) -> bool:
    """Whether the new role is proved to allow nothing that the old one did not."""
    after = next((role for role in now.app.roles if role.id == new), None)
    before = next((role for role in was.app.roles if role.id == old), None)
    if not (after and before and was.app.cloud is now.app.cloud):
        return False
    # Work that waited for the customer to switch a role on must not start to run unasked.
    if after.enabled and not before.enabled:
        return False
    access = now.prover.compare(after, was.prover, before)
    return not (access.gained or access.undecided)


def _key(work: Operation) -> tuple[str, str, str]:
    return work.owner, work.name, work.operation
