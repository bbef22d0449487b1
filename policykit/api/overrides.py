"""The hook's emergency overrides. They are kept in its log's database, and bind every replica."""

from datetime import UTC, datetime, timedelta

from policykit.admission.hook import overrides
from policykit.admission.hook.overrides import Override, OverrideRequest
from policykit.admission.hook.tables import SCHEMA
from policykit.admission.hook.tokens import ANYONE
from policykit.api.loading import StrPath
from policykit.log import DEFAULT_LOG, Log
from policykit.store import Access, Database


def create_override(
    *,
    install: str,
    rule: str,
    person: str,
    reason: str,
    expires: datetime | timedelta,
    log: StrPath = DEFAULT_LOG,
) -> Override:
    """Lifts one rule's violations for one install, for 7 days at most. A bare time is in UTC."""
    end = datetime.now(UTC) + expires if isinstance(expires, timedelta) else expires
    end = end.replace(tzinfo=end.tzinfo or UTC)
    asked = OverrideRequest(install=install, rule=rule, person=person, reason=reason, expires=end)
    with Database(log, Access.WRITE) as database:
        return overrides.create(Log(database), asked, ANYONE)


def list_overrides(*, ended: bool = False, log: StrPath = DEFAULT_LOG) -> list[Override]:
    """Those in force, oldest first. `ended` adds those that expired or were revoked."""
    with Database(log) as database:
        database.prepare(SCHEMA)
        with database.reading() as transaction:
            return overrides.stored_overrides(transaction, ended=ended)


def revoke_override(id: str, *, log: StrPath = DEFAULT_LOG) -> Override:
    with Database(log, Access.WRITE) as database:
        return overrides.revoke(Log(database), id, ANYONE)
