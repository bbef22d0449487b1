"""The work that runs under each role, and what can be told of its code."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from msgspec import Struct

from policykit.app.model import Action, App, Repo
from policykit.app.roles import RoleKind
from policykit.checks.app.unpinned_code import is_pinned
from policykit.checks.packages import shipped_package
from policykit.checks.rules.engines import RegoEngine
from policykit.checks.rules.loading import shipped_policy
from policykit.checks.rules.selection import Engine, Rules
from policykit.core.wording import counted, listed
from policykit.jobs.model import Facet, Item
from policykit.review.report.writing import wording

_NOUNS = {"action trigger": "action", "runbook trigger": "runbook step"}


class Task(Struct, frozen=True):
    """An action, or a runbook step that carries its own command."""

    action: Action
    role: str | None
    takes_command: bool
    """The `free-form-command` rule found that a run chooses what it executes."""
    runs_unpinned: bool
    """The `unpinned-action` rule found a download."""

    @property
    def variables(self) -> list[str]:
        return sorted({name for step in self.action.steps for name in step.env_vars})

    @property
    def command_variables(self) -> list[str]:
        pattern = wording()["hints"]["command_variables"]
        return [name for name in self.variables if re.fullmatch(pattern, name)]

    @property
    def repos(self) -> list[Repo]:
        return [step.repo for step in self.action.steps if step.repo]

    @property
    def unread(self) -> bool:
        return any(step.script and not step.script.source for step in self.action.steps)

    @property
    def scheduled(self) -> bool:
        return any(trigger.type == "cron" for trigger in self.action.triggers)

    @property
    def unpinned(self) -> bool:
        return self.runs_unpinned or not all(map(is_pinned, self.repos))


def tasks(app: App) -> list[Task]:
    roles = {(o.owner, o.name): o.role for o in app.operations if o.operation == "trigger"}
    declared = [("action", action) for action in app.actions]
    for runbook in app.runbooks:
        declared += [
            ("runbook", Action(name=s.name, steps=(s,), span=s.span)) for s in runbook.steps
        ]
    found = _judged([action for _, action in declared])
    return [
        Task(
            action,
            roles.get((owner, action.name)),
            ("free-form-command", action.name) in found,
            ("unpinned-action", action.name) in found,
        )
        for owner, action in declared
    ]


def _judged(actions: Sequence[Action]) -> set[tuple[str, str]]:
    """Rules and the actions that break them, whether or not the vendor switched these rules on."""
    rules = shipped_package("security-advanced").rego(Facet.ACTION)
    with ExitStack() as cleanup:
        policy = shipped_policy(rules, RegoEngine(Rules(engine=Engine.EMBEDDED), cleanup))
        judged = policy.judge(list(map(_item, actions)), {})
    return {(finding.rule, finding.subject) for finding in judged.findings}


def _item(action: Action) -> Item:
    """The text that an action runs, as a rule sees it."""
    steps = [
        {
            "command": step.command and step.command.value,
            "script": step.script and step.script.source and step.script.source.text,
            "env_vars": dict(step.env_vars),
        }
        for step in action.steps
    ]
    seen = {"action": {"name": action.name, "inputs": {}, "steps": steps}}
    return Item(
        subject=action.name, facet=Facet.ACTION, input=seen, bare={}, locate=lambda _: action.span
    )


def work_of(app: App, role: str, most_named: int = 3) -> Iterator[str]:
    """Phrases for the work that the config gives to a role."""
    work: dict[str, list[str]] = {}
    for operation in (operation for operation in app.operations if operation.role == role):
        whole_app = operation.owner in ("sandbox", "secrets")
        kind = operation.owner if whole_app else f"{operation.owner} {operation.operation}"
        work.setdefault(kind, []).append(operation.operation if whole_app else operation.name)
    for kind, names in work.items():
        if kind == "sandbox":
            yield f"the sandbox's {' and '.join(names)}"
        elif kind == "secrets":
            yield "syncing secrets into the cluster"
        else:
            examples = f" ({listed(names, most_named)})" if len(names) <= most_named else ""
            yield counted(len(names), _NOUNS.get(kind, kind)) + examples


def needing_provision(app: App, most_named: int) -> list[str]:
    """What stops working once provision is switched off."""
    roles = (role.id for role in app.roles if role.kind is RoleKind.PROVISION)
    return [phrase for role in roles for phrase in work_of(app, role, most_named)]


def unused_roles(app: App) -> list[str]:
    used = {operation.role for operation in app.operations}
    return [role.id for role in app.roles if role.kind is RoleKind.CUSTOM and role.id not in used]
