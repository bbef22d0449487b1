"""An app, as loaded."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.app.roles import CloudName, Role
from policykit.core.document import Located, Node
from policykit.core.findings import Finding
from policykit.core.source import Source, Span


class Content(Struct, frozen=True, kw_only=True):
    """The value of a key that holds either text or a reference to it."""

    span: Span
    """Where the key's value is written."""
    source: Source | None
    """The text, not rendered. None if it is remote, missing or outside the repository."""
    reference: str | None = None
    unread: str = ""
    """Why there is no text, as a predicate: "does not exist"."""


class SyncTarget(Struct, frozen=True, kw_only=True):
    namespace: str
    name: str
    key: str


class Secret(Struct, frozen=True, kw_only=True):
    """A secret that the stack holds for the customer. A default's value is never kept."""

    name: str
    description: str = ""
    display_name: str = ""
    required: bool = False
    auto_generate: bool = False
    has_default: bool = False
    format: str = ""
    synced_to: tuple[SyncTarget, ...] = ()
    span: Span


class Input(Struct, frozen=True, kw_only=True):
    name: str
    description: str = ""
    default: str | None = None
    """None if there is none, or if the input is sensitive."""
    required: bool = False
    sensitive: bool = False
    span: Span


class Repo(Struct, frozen=True, kw_only=True):
    repo: str
    directory: str = ""
    branch: str = ""
    span: Span
    """Where the branch is named, or else the table."""


class Component(Struct, frozen=True, kw_only=True):
    name: str
    type: str
    dependencies: tuple[Located[str], ...] = ()
    """Those declared and those that its templates imply."""
    repo: Repo | None = None
    manifest: Content | None = None
    image: str = ""
    """For a container image: where it is copied from, with its tag."""
    optional: bool = False
    """Whether an install can do without it."""
    namespace: str = ""
    span: Span


class Trigger(Struct, frozen=True, kw_only=True):
    type: str
    component: Located[str] | None = None
    cron_schedule: str = ""


class Step(Struct, frozen=True, kw_only=True):
    name: str
    command: Located[str] | None = None
    script: Content | None = None
    repo: Repo | None = None
    env_vars: Mapping[str, str] = field(default_factory=dict)
    span: Span

    def __repr__(self) -> str:
        """Leaves out what may be a secret value."""
        return f"Step({self.name!r})"


class Action(Struct, frozen=True, kw_only=True):
    name: str
    triggers: tuple[Trigger, ...] = ()
    steps: tuple[Step, ...] = ()
    enable_kube_config: bool = True
    dependencies: tuple[Located[str], ...] = ()
    span: Span


class Runbook(Struct, frozen=True, kw_only=True):
    name: str
    steps: tuple[Step, ...] = ()
    """The steps that carry their own command or script."""
    span: Span


class Operation(Struct, frozen=True, kw_only=True):
    """A piece of the runner's work, and the role that the config gives it."""

    owner: str
    """`sandbox`, `component`, `action`, `runbook` or `secrets`."""
    name: str
    """The component's, action's or runbook step's name; empty for the others."""
    operation: str
    """`provision`, `reprovision`, `deprovision`, `deploy`, `teardown`, `trigger` or `sync`."""
    role: str | None
    """The role's id. None if the config names a role that does not exist."""
    chosen_by: str
    """`breakglass`, `entity`, `matrix` or `default`."""
    span: Span
    """Where the role is chosen, or else where the work is declared."""


class Guardrail(Struct, frozen=True, kw_only=True):
    """A Rego or Kyverno policy that the app registers."""

    name: str
    type: str
    engine: str
    components: tuple[str, ...] = ()
    """Empty means all."""
    apply_on_teardown: bool = True
    content: Content
    span: Span


class InstallConfig(Struct, frozen=True, kw_only=True):
    """An install that the app declares. The values of sensitive inputs are never kept."""

    name: str
    region: str = ""
    approval_option: str = ""
    inputs: Mapping[str, str] = field(default_factory=dict)
    span: Span

    def __repr__(self) -> str:
        """Leaves out what may be a secret value."""
        return f"InstallConfig({self.name!r})"


class NameKind(StrEnum):
    ROLE = "role"
    COMPONENT = "component"
    ACTION = "action"
    INPUT = "input"


class Mention(Struct, frozen=True):
    """A place where the config names something that it should declare elsewhere."""

    kind: NameKind
    name: str
    """For a role, its `handle`."""
    span: Span


class DroppedKey(Struct, frozen=True):
    """A key that neither Nuon nor policykit reads."""

    key: Located[str]
    table: str
    """What it was found in: `role`, `action`, `trigger` and so on."""
    known: tuple[str, ...]
    """The keys that such a table can have."""
    misplaced: bool = False
    """Whether it is a key of the enclosing table, written below the next header."""


class App(Struct, frozen=True, kw_only=True):
    path: Path
    name: str
    description: str = ""
    cloud: CloudName
    install: Install = field(default_factory=Install)
    digest: str
    """`sha256:…` over the name and text of every file that was read."""
    roles: tuple[Role, ...]
    secrets: tuple[Secret, ...] = ()
    inputs: tuple[Input, ...] = ()
    components: tuple[Component, ...] = ()
    actions: tuple[Action, ...] = ()
    runbooks: tuple[Runbook, ...] = ()
    operations: tuple[Operation, ...] = ()
    guardrails: tuple[Guardrail, ...] = ()
    settings: Source | None = None
    """`policykit.toml`, not yet parsed."""
    logo: Source | None = None
    """The SVG file that the settings name, if it could be read."""
    nested_stacks: tuple[Located[str], ...] = ()
    """The names of custom nested stacks, which can hold IAM that the app does not show."""
    sandbox_repo: Repo | None = None
    installs: tuple[InstallConfig, ...] = ()
    mentions: tuple[Mention, ...] = ()
    partly_read: frozenset[NameKind] = frozenset()
    """The kinds of which the app may declare more, in files that could not be read."""
    dropped_keys: tuple[DroppedKey, ...] = ()
    unregistered_rules: tuple[Source, ...] = ()
    """Rego and Kyverno files under `policies/` that no guardrail names."""
    sources: tuple[Source, ...] = ()
    """The files behind `digest`, by name, with secret values masked."""
    scps: tuple[tuple[Node, ...], ...] = ()
    """The customer's service control policies, at each level of their organization."""
    findings: tuple[Finding, ...] = ()
    """What the loader could not read or had to leave out."""

    def __repr__(self) -> str:
        """Leaves out what may be a secret value."""
        return f"App({self.name!r})"
