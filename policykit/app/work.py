"""Reads what the runner works on: the sandbox, components, actions and runbooks."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from policykit.app.mentions import template_mentions
from policykit.app.model import Action, Component, Content, NameKind, Repo, Runbook, Step, Trigger
from policykit.app.names import role_handle
from policykit.app.reader import Reader, Section
from policykit.app.table import Table, named
from policykit.core.document import Located, Object
from policykit.core.source import Span

_SANDBOX = Section("sandbox", "sandbox")
_COMPONENTS = Section("components", "component")
_ACTIONS = Section("actions", "action")
_RUNBOOKS = Section("runbooks", "runbook")
_CLUSTERS = Section("kubernetes_contexts", "cluster_binding")

_COMPONENT_TYPES = (
    "terraform_module",
    "opentofu_module",
    "helm_chart",
    "kubernetes_manifest",
    "container_image",
    "external_image",
    "pulumi",
    "docker_build",
    "job",
)
_OLD_TRIGGER = re.compile(r"^(pre|post)-component-deploy$")
OPERATIONS = {
    "sandbox": ("provision", "reprovision", "deprovision"),
    "component": ("deploy", "teardown"),
    "action": ("trigger",),
    "runbook": ("trigger",),
}


class Principal(Struct, frozen=True):
    """Something that runs under a role, and the roles that it names for itself."""

    owner: str
    name: str
    span: Span
    roles: Mapping[str, Located[str]] = field(default_factory=dict)
    """Handles by operation."""
    break_glass: Located[str] | None = None


class WorkReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.principals: list[Principal] = []

    def sandbox(self, fallback: Span) -> Repo | None:
        """The sandbox's operations exist whether or not the app has a file for it."""
        table = self._reader.file(_SANDBOX)
        roles = self._operation_roles(table, "sandbox") if table else {}
        self.principals.append(Principal("sandbox", "", table.span if table else fallback, roles))
        if table is None:
            return None
        self._dependencies(table, self._files(table, ""))
        return _repo(table)

    def components(self) -> tuple[Component, ...]:
        for binding in self._reader.items(_CLUSTERS, "kubernetes_context"):
            self._reader.mention(NameKind.COMPONENT, binding.string("component"))
        tables = map(self._with_source, self._reader.directory(_COMPONENTS))
        return tuple(self._component(name, table) for name, table in named(tables))

    def actions(self) -> tuple[Action, ...]:
        tables = named(self._reader.directory(_ACTIONS))
        return tuple(self._action(name, table) for name, table in tables)

    def runbooks(self) -> tuple[Runbook, ...]:
        tables = named(self._reader.directory(_RUNBOOKS))
        return tuple(self._runbook(name, table) for name, table in tables)

    def _with_source(self, table: Table) -> Table:
        """`source` names a file whose keys overwrite the component's own."""
        path = table.string("source")
        content = self._reader.file_at(path, "components") if path else None
        if content is None or content.source is None:
            return table
        other = self._reader.table(content.source.name, "component", _COMPONENTS)
        if other is None:
            return table
        kept = (e for e in table.node.entries if other.get(str(e[0].value).lower()) is None)
        return Table(Object((*kept, *other.node.entries), table.span), table.what, table.problems)

    def _component(self, name: Located[str], table: Table) -> Component:
        roles = self._operation_roles(table, "component")
        self.principals.append(Principal("component", name.value, name.span, roles))
        table.one_of("type", _COMPONENT_TYPES, required=True)
        text = table.string("manifest")
        manifest = self._reader.content(text, "components", keep_lines=True) if text else None
        return Component(
            name=name.value,
            type=table.text("type").replace("external_image", "container_image"),
            dependencies=self._dependencies(table, [manifest, *self._files(table, "components")]),
            repo=_repo(table),
            manifest=manifest,
            image=_image(table),
            optional=table.flag("toggleable") is True,
            namespace=table.text("namespace"),
            span=name.span,
        )

    def _action(self, name: Located[str], table: Table) -> Action:
        self._reader.expect(table, "triggers", "steps")
        role, break_glass = self._role(table, "role"), self._role(table, "break_glass_role")
        roles = {"trigger": role} if role else {}
        self.principals.append(Principal("action", name.value, name.span, roles, break_glass))
        steps = tuple(self._step(step, "actions") for step in table.tables("steps", "step"))
        return Action(
            name=name.value,
            triggers=tuple(map(self._trigger, table.tables("triggers", "trigger"))),
            steps=steps,
            enable_kube_config=table.flag("enable_kube_config") is not False,
            dependencies=self._dependencies(table, (step.script for step in steps)),
            span=name.span,
        )

    def _trigger(self, table: Table) -> Trigger:
        kind = _OLD_TRIGGER.sub(r"\1-deploy-component", table.text("type", required=True))
        component = table.string("component_name", required=kind.endswith("-component"))
        self._reader.mention(NameKind.COMPONENT, component)
        return Trigger(type=kind, component=component, cron_schedule=table.text("cron_schedule"))

    def _step(self, table: Table, base: str) -> Step:
        script = table.string("inline_contents")
        return Step(
            name=table.text("name", required=True),
            command=table.string("command"),
            script=self._reader.content(script, base) if script else None,
            repo=_repo(table),
            env_vars=table.mapping("env_vars"),
            span=table.span,
        )

    def _runbook(self, name: Located[str], table: Table) -> Runbook:
        self._reader.readme(table)
        steps = []
        for step in table.tables("steps", "step"):
            self._reader.mention(NameKind.ACTION, step.string("action_name"))
            self._reader.mention(NameKind.COMPONENT, step.string("component_name"))
            role = self._role(step, "role")
            inline = step.is_set("command") or step.is_set("inline_contents")
            if inline:
                steps.append(self._step(step, ""))
            if inline or role:
                roles = {"trigger": role} if role else {}
                self.principals.append(Principal("runbook", step.text("name"), step.span, roles))
        self._dependencies(table, (step.script for step in steps))
        return Runbook(name=name.value, steps=tuple(steps), span=name.span)

    def _role(self, table: Table, key: str, required: bool = False) -> Located[str] | None:
        name = table.string(key, required)
        handle = name and Located(role_handle(name.value), name.span)
        self._reader.mention(NameKind.ROLE, handle)
        return handle

    def _operation_roles(self, table: Table, owner: str) -> dict[str, Located[str]]:
        roles: dict[str, Located[str]] = {}
        for entry in table.tables("operation_roles", "operation role"):
            operation = entry.one_of("operation", OPERATIONS[owner], required=True)
            role = self._role(entry, "role", required=True)
            if operation and role:
                roles.setdefault(operation.value, role)
        return roles

    def _files(self, table: Table, base: str) -> list[Content]:
        entries = table.tables("var_file", "file") + table.tables("values_file", "file")
        contents = []
        for entry in entries:
            if path := entry.string("path") or entry.string("source"):
                contents.append(self._reader.file_at(path, base, ""))
            elif value := entry.string("contents"):
                contents.append(self._reader.content(value, base))
        return contents

    def _dependencies(
        self, table: Table, contents: Iterable[Content | None]
    ) -> tuple[Located[str], ...]:
        """Also notes every component and input that the item's templates name."""
        declared = table.strings("dependencies")
        for name in declared:
            self._reader.mention(NameKind.COMPONENT, name)
        files = [item.source for item in contents if item and item.reference and item.source]
        mentions, implied = template_mentions(table.node, files)
        self._reader.mentions.extend(mentions)
        first: dict[str, Located[str]] = {}
        for name in (*declared, *implied):
            first.setdefault(name.value, name)
        return tuple(first.values())


def _image(component: Table) -> str:
    for key in ("public", "aws_ecr", "gcp_gar", "azure_acr"):
        if registry := component.table(key, "registry"):
            return ":".join(filter(None, [registry.text("image_url"), registry.text("tag")]))
    return ""


def _repo(owner: Table) -> Repo | None:
    table = owner.table("public_repo", "repo") or owner.table("connected_repo", "repo")
    if table is None:
        return None
    branch = table.string("branch")
    return Repo(
        repo=table.text("repo", required=True),
        directory=table.text("directory"),
        branch=branch.value if branch else "",
        span=branch.span if branch else table.span,
    )
