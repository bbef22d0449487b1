"""What can be logged. Whoever makes an entry masks its secrets: it is stored as it is."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, field, json

from policykit.core.published import Data


class LoggedJob(Struct, frozen=True, kw_only=True):
    """A job, with a digest in place of its payload."""

    id: str = ""
    """A job without one is never taken for a retry."""
    install: str | None = None
    type: str | None = None
    component: str | None = None
    operation: str | None = None
    role: str | None = None
    digest: str | None = None
    """Of the payload, and of all else that the job said but its id."""


class Action(Struct, frozen=True, kw_only=True):
    name: str = ""
    source: Any = None
    """Its script or steps."""
    input: Any = None


class _Entry(Struct, frozen=True, kw_only=True, tag_field="kind"):
    job: LoggedJob | None = None
    install: str | None = None
    """Left out, it is the job's. A record of no install is hidden from readers confined to some."""
    tenant: str | None = None
    actor: str | None = None
    """Who asked: a token's name, a certificate's subject or a person."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Decided(_Entry, frozen=True, kw_only=True, tag="decision"):
    job: LoggedJob
    decision: Literal["allow", "deny"]
    """As it was answered."""
    mode: Literal["enforce", "warn"] = "enforce"
    would_deny: bool = False
    """It was allowed only because of warn mode."""
    break_glass: bool = False
    """The job's role is a break-glass role."""
    dry_run: bool = False
    overrides: Sequence[str] = ()
    """The ids of the overrides that lifted a finding."""
    rules: Mapping[str, str] = field(default_factory=dict)
    """The digests of the rules in force, by name. Every record repeats them, so keep them few."""
    app: str | None = None
    """The digest of the app's config."""
    approved: str | None = None
    """The digest that the customer approved."""
    artifact: str | None = None
    """The digest of what is applied."""
    action: Action | None = None
    findings: Sequence[Data] = ()
    """As `core.published.finding_data` writes them."""
    summary: Data = field(default_factory=dict)
    revises: int | None = None
    """The number of the job's last decision, if a retry was given another answer."""


class Finished(_Entry, frozen=True, kw_only=True, tag="result"):
    job: LoggedJob
    """As in its decision."""
    exit_status: int
    output_digest: str | None = None
    output_bytes: int | None = None
    output: str | None = None
    """Only if the operator chose to keep the text."""
    artifact: str | None = None
    run: str | UnsetType = UNSET
    """The runner's id for this run of the job, each of which has a result of its own."""
    not_run: str | UnsetType = UNSET
    """Why the command was never started. The exit status is then the runner's own."""


class Overridden(_Entry, frozen=True, kw_only=True, tag="override"):
    change: Literal["created", "revoked"] = "created"
    id: str
    rule: str
    person: str
    expires: Annotated[datetime, Meta(tz=True)]
    reason: str = ""


class TokenChanged(_Entry, frozen=True, kw_only=True, tag="token"):
    change: Literal["created", "revoked"]
    name: str
    scopes: Sequence[str] = ()
    installs: Sequence[str] | None = None
    """None for every install."""


class Reloaded(_Entry, frozen=True, kw_only=True, tag="reload"):
    """The rules of a running hook changed, or failed to."""

    rules: Mapping[str, str] = field(default_factory=dict)
    """The digests of the rules in force afterwards."""
    error: str | None = None


class Received(_Entry, frozen=True, kw_only=True, tag="received"):
    event: Data
    """A valid CloudEvent in its JSON form, with `data` or `data_base64`."""


class Emitted(_Entry, frozen=True, kw_only=True, tag="event"):
    """Any other change, such as one to a fleet."""

    type: str
    """Such as `rollout.halted`. Its CloudEvent's type is this after `dev.policykit.`."""
    subject: str | None = None
    data: Data = field(default_factory=dict)
    id: str = ""
    """With one, a second event of the same type and id is a retry."""


Entry: TypeAlias = Decided | Finished | Overridden | TokenChanged | Reloaded | Received | Emitted
KINDS = tuple(str(kind.__struct_config__.tag) for kind in get_args(Entry))


def identity(entry: Entry) -> tuple[object, ...] | None:
    """What an entry shares with its retries besides its job's id, if it can have any."""
    if isinstance(entry, (Decided, Finished)):
        return (entry.kind, entry.job.install) if entry.job.id else None
    if isinstance(entry, Received):
        return entry.kind, entry.install, entry.event.get("source"), entry.event.get("id")
    return (entry.kind, entry.type, entry.id) if isinstance(entry, Emitted) and entry.id else None


def is_further_run(entry: Entry, earlier: Entry) -> bool:
    """Whether two results of a job are of different runs. One that names none is of the first."""
    if isinstance(entry, Finished) and isinstance(earlier, Finished):
        return entry.run not in (UNSET, earlier.run)
    return False


def repeats(entry: Entry, earlier: Entry) -> bool:
    """Whether an entry asks or tells the same as an earlier one, both as they are stored."""
    # As JSON, since to Python `true` equals 1.
    ours, theirs = (json.encode(_substance(one), order="sorted") for one in (entry, earlier))
    return ours == theirs


def revises(entry: Decided, earlier: Decided) -> bool:
    """Whether the answer to a retry takes the place of the last one.

    An allow stands only if the job would be allowed now, on the same grounds. A denial for a
    violation stands until an override or warn mode lifts it, and any other denial until the job
    can be judged.
    """
    if _violates(earlier) and earlier.decision == "deny":
        return entry.decision == "allow" and (bool(entry.overrides) or entry.mode == "warn")
    return _grounds(entry) != _grounds(earlier)


def _grounds(entry: Decided) -> object:
    return entry.decision, entry.would_deny, list(entry.overrides), _violates(entry)


def _violates(entry: Decided) -> bool:
    return any(
        (one.get("severity"), one.get("verdict")) == ("error", "violated") and not one.get("waived")
        for one in entry.findings
    )


def _substance(entry: Entry) -> object:
    match entry:
        case Decided():
            # A job that timed out has the same digest, but was never given its type and role.
            return entry.job.digest or entry.job, entry.artifact, entry.dry_run
        case Finished():
            output = entry.output_digest or entry.output
            return entry.exit_status, output, entry.artifact, entry.not_run or None
        case Received():
            return entry.event
        case Emitted():
            return entry.install, entry.subject, entry.data
    return entry
