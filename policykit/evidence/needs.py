"""The permissions that a job needs."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct, field

from policykit.app.roles import CloudName
from policykit.core.template import Text

READS = re.compile(r"(:(GET|Get|Describe|List|BatchGet|Search)\w*|\.(get|list)\w*|/read)$")
"""Matches the actions that only read, by their verbs."""

Tags: TypeAlias = Mapping[str, str | None]
"""None is a value that is not known."""


class Change(StrEnum):
    """What Terraform does to a resource. A replacement is a delete and a create."""

    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    IMPORT = "import"
    REFRESH = "refresh"
    READ = "read"
    """Of a data source."""


class Need(Struct, frozen=True, kw_only=True):
    cloud: CloudName
    action: str
    """An action, permission or operation, as the cloud's catalogue spells it."""
    resource: Text = "*"
    """A pattern that covers the resource. `*` stands for what is not known before the call, and
    alone it also stands for no resource. An account or region that is not known is a variable."""
    context: Mapping[str, Text | None] = field(default_factory=dict)
    """Keys that the request is known to carry, or to lack (None). Any other may hold anything."""
    request_tags: Tags | None = None
    """All the tags that the request sets, if they are known."""
    resource_tags: Tags | None = None
    """All the tags that the resource then has, if they are known."""
    project: str | None = None
    """On GCP, the project that the plan puts the resource in."""
    address: str
    """The Terraform resource that causes it."""
    type: str = ""
    change: Change
    attribute: str = ""
    """The attribute that causes it, if one does."""
    certain: bool
    """Whether the job fails without it. If not, it may or may not be used: a role that is to be
    enough must have it, but a role that lacks it is not shown to fail."""

    @property
    def is_read(self) -> bool:
        return READS.search(self.action) is not None

    @property
    def reason(self) -> str:
        """A clause: "update `tags` of `aws_vpc.main`"."""
        part = f"`{self.attribute}` of " if self.attribute else ""
        verb = "set" if self.attribute and self.change is Change.CREATE else self.change
        return f"{verb} {part}`{self.address}`"


class Unmapped(Struct, frozen=True):
    """A resource whose needs are not known, or not all of them."""

    address: str
    type: str
    change: Change
    why: str = "policykit does not know what this type needs"


class Needs(Struct, frozen=True):
    needs: tuple[Need, ...] = ()
    unmapped: tuple[Unmapped, ...] = ()
    unreviewed: tuple[str, ...] = ()
    """The types whose needs come from the collected lists alone."""
