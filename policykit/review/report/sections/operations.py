"""What the runner does day to day and in an emergency: components, actions and break glass."""

import re
from collections.abc import Iterator

from policykit.app.model import App, Component, Repo, Trigger
from policykit.checks.app.unpinned_code import is_pinned
from policykit.checks.proofs import ProvedRole
from policykit.core.wording import counted, listed
from policykit.review.report.answers import abilities, doubts
from policykit.review.report.diagrams.components import component_figure
from policykit.review.report.facts.guardrails import uses_cluster
from policykit.review.report.facts.work import Task, work_of
from policykit.review.report.model import Body, Heading, Row, Run
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    Content,
    aside,
    body,
    bullets,
    cell,
    code,
    excerpt,
    joined,
    paragraph,
    place,
    row,
    sentence,
    strong,
    table,
    wording,
)

_LOGIN = re.compile(r"(?<=://)[^/]*@")
_EMERGENCY = {"Role": 25, "It can": 40, "Limits": 35}
_COMPONENTS = {"Component": 24, "Deployed by": 13, "Source": 29, "Needs": 34}
_ACTIONS = {"Action": 25, "Role": 13, "Starts": 18, "A run can set": 27, "Code": 17}


def operations(subject: Subject) -> Body:
    app, tasks = subject.app, subject.tasks
    deploys = {o.name: o.role or "unknown" for o in app.operations if o.operation == "deploy"}
    emergency = (_emergency(app, proved) for proved in subject.break_glass)
    components = (_component(each, deploys[each.name]) for each in app.components)
    riskiest = sorted(tasks, key=lambda t: (not t.takes_command, not t.command_variables))
    return body(
        "The runner carries out whatever job the vendor sends, under a role that is on. What "
        "follows is the work that the config declares. Only an admission hook holds it to that.",
        Heading("Break glass", "break-glass"),
        table("Break-glass roles", _EMERGENCY, emergency) or "The app has no break-glass role.",
        Heading("Cluster access", "cluster"),
        *_cluster(subject),
        Heading("Components", "components"),
        paragraph("The sandbox comes from ", *_repo(app.sandbox_repo), ".")
        if app.sandbox_repo
        else None,
        component_figure(app, deploys),
        table("Components", _COMPONENTS, components) or "The app has no component.",
        Heading("Actions", "actions"),
        _counts(tasks) if tasks else "The app declares no action.",
        table("Actions", _ACTIONS, map(_task, riskiest)),
    )


def _emergency(app: App, proved: ProvedRole) -> Row:
    can, unsure = abilities(proved.capabilities), doubts(proved.capabilities)
    work = joined(work_of(app, proved.id))
    return row(
        cell(code(proved.id), aside(place(proved.role.name.span))),
        cell(
            bullets(map(sentence, can)) or "None of the risky capabilities is shown.",
            f"Undecided: whether it can {joined(unsure)}." if unsure else None,
        ),
        bullets(
            [
                "It starts on." if proved.role.enabled else "It is off until you switch it on.",
                "The stack sets no time limit.",
                "It has a boundary." if proved.role.boundary else "It has no boundary.",
                f"Declared for {work}; any job can use it while it is on."
                if work
                else "Any job can use it while it is on.",
            ]
        ),
    )


def _cluster(subject: Subject) -> Iterator[Content]:
    named = subject.cluster_administrators
    given = sum(task.action.enable_kube_config for task in subject.tasks)
    if not (named or uses_cluster(subject.app)):
        yield "The app declares no chart, manifest or synced secret."
    yield (
        f"Given the kubeconfig of the install's cluster, if it has one: {given} of "
        f"{counted(len(subject.tasks), 'action')}. {wording()['texts']['cluster']}"
    )
    if named:
        yield "These lines name a cluster administrator's role:"
        yield from map(excerpt, named)


def _repo(repo: Repo) -> tuple[str | Run, ...]:
    address = code(_LOGIN.sub("", repo.repo))
    if is_pinned(repo):
        return address, " at ", code(repo.branch)
    return address, ", ", strong("not pinned"), " (", code(repo.branch or "HEAD"), ")"


def _component(component: Component, role: str) -> Row:
    kind = component.type.replace("_", " ")
    source = paragraph(*_repo(component.repo)) if component.repo else None
    elsewhere = "In the app's files" if component.manifest else "Named in the config"
    return row(
        cell(code(component.name), aside(kind, ", optional" * component.optional)),
        role,
        source or (code(component.image) if component.image else elsewhere),
        code(", ".join(needs))
        if (needs := [n.value for n in component.dependencies])
        else "Nothing",
        Type=kind,
        Role=role,
    )


def _counts(tasks: list[Task]) -> str:
    counts = {
        "On a schedule": sum(task.scheduled for task in tasks),
        "With variables that a run can set": sum(bool(task.variables) for task in tasks),
        "Found to take their command from a run": sum(task.takes_command for task in tasks),
        "With code that is not pinned": sum(task.unpinned for task in tasks),
        "With a script that could not be read": sum(task.unread for task in tasks),
    }
    some = "".join(f" {words}: {number}." for words, number in counts.items() if number)
    return f"Actions, and runbook steps with a command of their own: {len(tasks)}.{some}"


def _task(task: Task) -> Row:
    role = task.role or "unknown"
    starts = dict.fromkeys(map(_trigger, task.action.triggers)) or ["in a runbook"]
    hint = task.command_variables and f"{listed(task.command_variables)} may be a command"
    state = "not pinned" if task.unpinned else "not read" if task.unread else "fixed"
    return row(
        code(task.action.name),
        role,
        sentence(", ".join(starts)).removesuffix("."),
        cell(
            strong("The command itself") if task.takes_command else None,
            listed(task.variables),
            aside(hint) if hint and not task.takes_command else None,
        ),
        cell(*dict.fromkeys(_code(task))),
        Role=role,
        Starts="on a schedule" if task.scheduled else "otherwise",
        Code=state,
    )


def _trigger(trigger: Trigger) -> str:
    if trigger.type == "cron":
        return f"schedule `{trigger.cron_schedule}`"
    return "by hand" if trigger.type == "manual" else trigger.type.replace("-", " ")


def _code(task: Task) -> Iterator[Content]:
    for step in task.action.steps:
        if step.repo:
            yield paragraph(*_repo(step.repo))
        elif step.script and not step.script.source:
            yield strong("Not read")
        else:
            yield "In the app's files"
    if task.runs_unpinned and all(map(is_pinned, task.repos)):
        yield strong("Runs a download")
