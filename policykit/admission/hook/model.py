"""What the hook's parts say to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from msgspec import Struct

from policykit.core.errors import PolicykitError, Problem
from policykit.core.findings import Finding, Severity, Verdict

if TYPE_CHECKING:
    from policykit.admission.decision import Decision
    from policykit.jobs.model import Job

Mode: TypeAlias = Literal["enforce", "warn"]
HOOK_FAILURE = "hook-failure"


class RefusedError(PolicykitError):
    """A request that gets no decision. `status` says what kind of refusal it is."""

    def __init__(self, status: HTTPStatus, message: str, help: str | None = None) -> None:
        super().__init__(Problem(message, help=help))
        self.status = status


class Edition(Struct, frozen=True, kw_only=True):
    """Which rules are in force, by their digests."""

    rules: Mapping[str, str]
    app: str | None = None
    approved: str | None = None
    faults: tuple[str, ...] = ()
    """What of the app could not be loaded. A reload may not add to it."""
    blank: Mapping[str, bool] = {}
    """Whether each file that may hold policies is empty. A reload may not empty one."""
    strays: tuple[Path, ...] = ()
    """The files behind it that their source would not think to look at."""


class LoadedRules(Protocol):
    @property
    def edition(self) -> Edition: ...

    def warm(self) -> None:
        """Does the work that every worker would otherwise repeat."""

    def decide(self, job: Job) -> tuple[Decision, Edition]:
        """Also names the rules that it was held to. Raises `PolicykitError` as a gate does."""


class RuleSource(Protocol):
    """Where rules come from. It is pickled, and loaded in another process."""

    def stamp(self, besides: Sequence[Path]) -> object:
        """Cheap, and unequal to the last one if the rules, or those files, may have changed."""

    def load(self, cleanup: ExitStack) -> LoadedRules: ...


class Conduct(Struct, frozen=True, kw_only=True):
    """How jobs are treated, whatever the rules."""

    mode: Mode = "enforce"
    install: str | None = None
    """With one, the hook serves that install alone."""
    account: str | None = None


def failure(why: str) -> Finding:
    message = f"this job could not be decided: {why}"
    return Finding(HOOK_FAILURE, Severity.ERROR, "job", message, None, Verdict.UNDECIDED)
