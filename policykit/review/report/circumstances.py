"""All that a report depends on, beside the checked app and its stack."""

import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from policykit.review.diff.model import Diff

if TYPE_CHECKING:  # The log is slow to import, and most reports have none.
    from policykit.log.activity import Activity


class Since(Struct, frozen=True, kw_only=True):
    """The comparison with an earlier version."""

    diff: Diff
    label: str
    """What the earlier version is called, such as a git ref. Never a path of this machine."""
    digest: str
    needs_approval: bool


class Circumstances(Struct, frozen=True, kw_only=True):
    date: datetime.date
    roles_only: bool = False
    pdf: bool = False
    logo: str | None = None
    """As SVG, in place of the one that the app names."""
    since: Since | None = None
    activity: "Activity | None" = None
    customer_rules: tuple[str, ...] = ()
    """The names of the rule files and packages that the customer added."""
    customer_promises: tuple[str, ...] = ()
    """The names of the promise files that the customer added."""
