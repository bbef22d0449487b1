"""Loads an app directory."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from policykit.app.guardrails import read_guardrails, unregistered_rules
from policykit.app.inputs import read_inputs, read_installs
from policykit.app.install import Install
from policykit.app.load_findings import load_findings
from policykit.app.model import App, NameKind
from policykit.app.operations import read_matrix, resolve_operations
from policykit.app.reader import Reader, Section
from policykit.app.role_reader import read_roles
from policykit.app.roles import CloudName, Role
from policykit.app.secrets import read_secrets
from policykit.app.supplied import checked_install
from policykit.app.table import Table
from policykit.app.templates import Renderer
from policykit.app.tree import Tree
from policykit.app.work import WorkReader
from policykit.core.document import Located
from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.source import Source
from policykit.core.toml_reader import read_toml

_RUNNER_TYPES = (*CloudName, "aws-eks", "aws-ecs", "azure-aks", "azure-acs", "gcp-gke", "local")
_SETTINGS = Section("policykit", "settings", strict=True)
_ANY_INSTALL = Install()


def load_app(
    path: Path,
    install: Install = _ANY_INSTALL,
    vet: Callable[[Role], Iterable[Problem]] | None = None,
    cloud: CloudName | None = None,
) -> App:
    """Reads an app for `cloud`, or else for its own, with `install` filled into its roles.

    Raises `PolicykitError` with every fault in what bears on permissions, those that `vet` finds
    in a role included. Any other fault is one of the app's `findings`.
    """
    reader = Reader(Tree(path))
    if not any(map(reader.tree.has, ("metadata.toml", "permissions", "permissions.toml"))):
        raise error(f"{path} is not an app", help="name the directory that has `metadata.toml`")
    metadata, runner, stack = (
        reader.file(Section(name, name)) for name in ("metadata", "runner", "stack")
    )
    # Files that can hold secret values come first, so that a reference to one finds it masked.
    secrets, inputs = read_secrets(reader), read_inputs(reader)
    installs = read_installs(reader, inputs)
    if metadata:
        reader.readme(metadata)
    install = checked_install(install, inputs, reader.errors)
    work = WorkReader(reader)
    sandbox_repo = work.sandbox(metadata.span if metadata else Source("metadata.toml", "").span())
    components, actions, runbooks = work.components(), work.actions(), work.runbooks()
    matrix = read_matrix(reader)

    renderer = Renderer(reader, install)
    used = {mention.name for mention in reader.mentions if mention.kind is NameKind.ROLE}
    own_cloud = _stated_cloud(runner, stack)
    stated_cloud = cloud or own_cloud
    roles = read_roles(reader, renderer, stated_cloud, used)
    cloud = stated_cloud or _only_cloud(roles.roles)
    if not roles.roles and not reader.errors:
        raise error("the app has no roles", help="declare them in `permissions/`")
    for role in roles.roles:
        reader.errors.extend(vet(role) if vet else ())
    guardrails = read_guardrails(reader)
    settings = reader.tree.read("policykit.toml") if reader.has(_SETTINGS) else None
    logo = _logo(reader.tree, settings) if settings else None
    if reader.errors:
        raise PolicykitError(*dict.fromkeys(reader.errors))

    if not reader.tree.has("metadata.toml"):
        reader.faults.append(Problem("the app has no `metadata.toml`"))
    nested = stack.tables("custom_nested_stacks", "nested stack") if stack else []
    return App(
        path=path,
        name=(metadata and metadata.text("display_name")) or reader.tree.directory_name,
        description=metadata.text("description") if metadata else "",
        cloud=cloud,
        install=install,
        roles=roles.for_cloud(cloud),
        secrets=secrets,
        inputs=inputs,
        components=components,
        actions=actions,
        runbooks=runbooks,
        operations=resolve_operations(work.principals, matrix, roles.roles, secrets, cloud),
        guardrails=guardrails,
        settings=settings,
        logo=logo,
        nested_stacks=tuple(t.string("name") or Located("unnamed", t.span) for t in nested),
        sandbox_repo=sandbox_repo,
        installs=installs,
        unregistered_rules=unregistered_rules(reader, guardrails),
        # What follows sums up all the reading above.
        mentions=tuple(reader.mentions),
        partly_read=frozenset(reader.partly_read),
        dropped_keys=tuple(reader.dropped),
        sources=reader.tree.sources,
        digest=reader.tree.digest(),
        findings=load_findings(reader, renderer, roles, cloud),
    )


def _logo(tree: Tree, settings: Source) -> Source | None:
    """Read with the app, so that it is among its sources. Only the report needs it, or objects."""
    with suppress(PolicykitError):
        vendor = Table(read_toml(settings), "file", []).table("vendor", "vendor")
        if vendor and vendor.text("logo").endswith(".svg"):
            return tree.read(tree.name_of("", vendor.text("logo")))
    return None


def _stated_cloud(runner: Table | None, stack: Table | None) -> CloudName | None:
    """The cloud that the runner's type names, or else the stack's."""
    types = (
        runner and runner.one_of("runner_type", _RUNNER_TYPES, required=True),
        stack and stack.string("type"),
    )
    prefixes = [found.value.partition("-")[0] for found in types if found]
    clouds = [CloudName(prefix) for prefix in prefixes if prefix in list(CloudName)]
    if stack and len(set(clouds)) > 1:
        stack.reject(f"the stack is for `{clouds[1]}`, but the runner is for `{clouds[0]}`")
    return clouds[0] if clouds else None


def _only_cloud(roles: Sequence[Role]) -> CloudName:
    clouds = {role.cloud for role in roles if role.cloud}
    return clouds.pop() if len(clouds) == 1 else CloudName.AWS
