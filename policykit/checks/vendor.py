"""What the vendor says in `policykit.toml` for the report. No answer depends on any of it."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from policykit.core.document import Located
from policykit.core.findings import Finding
from policykit.core.patterns import matches


class Topic(StrEnum):
    """The reviewer's questions, in the order in which the report answers them."""

    SECRETS = "secrets"
    DATA = "data"
    ESCALATION = "escalation"
    OUTSIDE = "outside"
    ROLES = "roles"
    COMMANDS = "commands"
    CHANGES = "changes"
    BREAK_GLASS = "break_glass"
    DESTRUCTION = "destruction"
    REASONS = "reasons"
    CODE = "code"
    GUARDRAILS = "guardrails"
    OUTBOUND = "outbound"
    ACCESS = "access"
    FIT = "fit"


class Response(Struct, frozen=True):
    """The vendor's reply to a finding. Unlike a waiver, it silences nothing."""

    rule: str
    subject: str
    text: str

    def covers(self, finding: Finding) -> bool:
        return finding.rule == self.rule and matches(self.subject, finding.subject)


class Vendor(Struct, frozen=True, kw_only=True):
    name: str = ""
    contact: str = ""
    release: str = ""
    logo: Located[str] | None = None
    """The path of an SVG file, from the app directory."""
    statements: Mapping[Topic, str] = field(default_factory=dict)
    responses: tuple[Response, ...] = ()
