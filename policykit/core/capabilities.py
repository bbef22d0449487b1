"""The cloud-neutral facts that a prover publishes about a role."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from policykit.core.requests import Witness
from policykit.core.source import Label


class CapabilityName(StrEnum):
    ADMIN = "admin"
    ESCALATE = "escalate"
    READ_CUSTOMER_SECRETS = "read-customer-secrets"
    READ_SYNCED_SECRETS = "read-synced-secrets"
    READ_OTHER_SECRETS = "read-other-secrets"
    READ_DATA = "read-data"
    CHANGE_IAM = "change-iam"
    EXPOSE = "expose"
    DESTROY_DATA = "destroy-data"
    RUN_CODE = "run-code"
    ALTER_LOGS = "alter-logs"
    LEAVE_INSTALL = "leave-install"


class Route(StrEnum):
    """How a role gets to use a capability."""

    NO = "no"
    """Proved impossible."""
    DIRECT = "direct"
    INDIRECT = "indirect"
    """Only after another step, such as escalating or re-tagging."""
    UNDECIDED = "undecided"


WORST_FIRST = (Route.DIRECT, Route.INDIRECT, Route.UNDECIDED, Route.NO)


class Reach(StrEnum):
    INSTALL = "install"
    """Proved to stop at this install's resources."""
    ACCOUNT = "account"


class Capability(Struct, frozen=True):
    answer: Route
    reach: Reach | None = None
    witness: Witness = ()
    reason: str = ""
    """Why it is undecided, what a "no" leans on, or what a witness takes for granted."""
    sources: tuple[Label, ...] = ()
    """The lines behind `reason`."""

    @property
    def held(self) -> bool:
        return self.answer in (Route.DIRECT, Route.INDIRECT)


Capabilities: TypeAlias = Mapping[CapabilityName, Capability]
"""Always holds every `CapabilityName`, in the order declared."""
