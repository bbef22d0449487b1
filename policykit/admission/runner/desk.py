"""Where a runner has its jobs decided, and says how they ended."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.decision import Decision
from policykit.admission.gate import Gate
from policykit.admission.wire import Outcome, job_data
from policykit.core.errors import error
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.model import Job, Missing

_STRING_OR_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*+")|Infinity')


class Desk(Protocol):
    def decide(self, jobs: Sequence[Job]) -> Decision:
        """The decision's `jobs` have the ids under which they were recorded."""

    def finish(self, job: Job, outcome: Outcome) -> None: ...


class Unrecorded(Struct, frozen=True):
    gate: Gate
    today: date
    toggles: Mapping[str, bool]

    def decide(self, jobs: Sequence[Job]) -> Decision:
        return self.gate.decide(jobs, self.today, self.toggles)

    def finish(self, job: Job, outcome: Outcome) -> None:
        """There is no log."""


def posted(job: Job) -> tuple[Job, bytes]:
    """The job with an id, which makes a retry harmless, and its body for `POST /v1/admit`."""
    job = replace(unwrapped(job), id=job.id or uuid.uuid4().hex)
    if not isinstance(job.payload, Missing):
        # The hook would decode or unwrap once more a payload that is in no known format.
        adapter_for(job)
    try:
        return job, _json(job_data(job)).encode()
    except (TypeError, ValueError):
        raise error("this job holds a value that JSON cannot", job.locate(())) from None


def _json(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False, separators=(",", ":"))
    except ValueError:
        # A number such as `1e400` was read as infinite, and is sent as one that will be too.
        return _STRING_OR_INFINITY.sub(lambda found: found[1] or "1e400", json.dumps(value))
