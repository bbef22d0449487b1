"""What a way of hardening is asked, and what it proposes. No proposal is trusted: it is proved."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.app.model import App
from policykit.app.roles import Grant, Policy, Role, RoleKind
from policykit.core.capabilities import CapabilityName
from policykit.core.source import Span
from policykit.core.template import Text

Json: TypeAlias = Mapping[str, Any]
"""Its keys and strings may be `Template`s, which are written as Nuon's templates."""


class Needed(Struct, frozen=True):
    """A call that the evidence shows a role's jobs to make."""

    role: str
    action: str
    resource: Text
    context: tuple[tuple[str, Text | None], ...]
    cause: str
    """A Terraform resource, or the log."""


class Options(Struct, frozen=True, kw_only=True):
    roles: tuple[str, ...] = ()
    """The ids of the roles that the user named. Each exists."""
    services: tuple[str, ...] = ()
    """More AWS services for a boundary to allow."""
    plans: tuple[Path, ...] = ()
    activity: tuple[Path, ...] = ()
    install: Install = field(default_factory=Install)
    """The install that the evidence comes from. The app itself is loaded for every install."""
    progress: bool = False
    needed: tuple[Needed, ...] = ()
    """What the strategies before this one found in the evidence."""

    def chosen(self, app: App) -> list[Role]:
        """The roles named, or else all of the cloud's but those that build and remove installs."""
        own = [role for role in app.roles if role.cloud in (None, app.cloud)]
        if self.roles:
            return [role for role in own if role.id in self.roles]
        return [r for r in own if r.kind not in (RoleKind.PROVISION, RoleKind.DEPROVISION)]


class RoleEdit(Struct, frozen=True, kw_only=True):
    role: Role
    """As loaded, not as `native` makes it."""
    remove: tuple[Policy | Grant, ...] = ()
    """Some of the role's own `policies` and `grants`."""
    add: tuple[Json, ...] = ()
    """New `[[policies]]` entries, by their TOML keys. `contents` holds the document itself."""
    boundary: Json | None = None
    never: tuple[CapabilityName, ...] = ()
    """To be added to the role's own."""
    rules_out: tuple[CapabilityName, ...] = ()
    """The edit is kept only if these are then proved absent."""


class Note(Struct, frozen=True):
    """A sentence for the user, with `backticks` round names."""

    message: str
    role: str | None = None
    location: Span | None = None
    urgent: bool = False
    """Whether access could grow if it goes unread."""


class Proposal(Struct, frozen=True, kw_only=True):
    edits: tuple[RoleEdit, ...] = ()
    """At most one for each role, and none for a role that is already as it should be."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Other files to write, by their paths from the app directory."""
    lost: tuple[Note, ...] = ()
    """What an edited role can no longer do."""
    notes: tuple[Note, ...] = ()
    """What else the vendor must know or do."""
    unfixed: tuple[Note, ...] = ()
    """What these edits cannot fix."""
    suggestions: tuple[Note, ...] = ()
    """Edits that are left to the vendor, since they would widen access."""
    failed: tuple[Note, ...] = ()
    """Why a role that needed an edit got none."""
    needed: tuple[Needed, ...] = ()


Strategy: TypeAlias = Callable[[App, Options], Proposal]
"""Each gets the app reloaded with the edits of those before it."""


def merged(proposals: Iterable[Proposal]) -> Proposal:
    parts = list(proposals)
    return Proposal(
        edits=tuple(edit for part in parts for edit in part.edits),
        files={name: text for part in parts for name, text in part.files.items()},
        lost=tuple(note for part in parts for note in part.lost),
        notes=tuple(note for part in parts for note in part.notes),
        unfixed=tuple(note for part in parts for note in part.unfixed),
        suggestions=tuple(note for part in parts for note in part.suggestions),
        failed=tuple(note for part in parts for note in part.failed),
    )
