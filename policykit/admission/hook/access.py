"""Who may ask, and which overrides hold: a short-lived copy of what the database says."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.overrides import Override, stored_overrides
from policykit.admission.hook.tables import LEASE_SECONDS, SCHEMA
from policykit.admission.hook.threads import Threads
from policykit.admission.hook.tokens import Caller, Token, stored_tokens, token_hash
from policykit.store import Database, StoreError, Transaction


class Grants(Struct, frozen=True):
    revision: int
    tokens: Mapping[str, Token]
    overrides: Sequence[Override]
    stale: str | None = None
    """Why this could not be read afresh. Nothing may be allowed on the strength of it."""

    def holder(self, secret: bytes) -> Caller:
        token = self.tokens.get(token_hash(secret))
        if token is None or token.revoked:
            raise RefusedError(HTTPStatus.UNAUTHORIZED, "this token is unknown, or was revoked")
        return token.holder


class Tenants(Protocol):
    """Knows whose each install is."""

    def revision(self, within: Transaction) -> int: ...

    def installs(self, caller: Caller, within: Transaction) -> tuple[str, ...]: ...


class Access:
    def __init__(self, database: Database, tenants: Tenants) -> None:
        database.prepare(SCHEMA)
        self._database, self._tenants = database, tenants
        self.last = Grants(-1, {}, ())
        self.last = self._read()
        self._thread = Threads(1)
        self._good_until = -math.inf
        self._reading: asyncio.Task[None] | None = None

    def fresh(self) -> Grants | None:
        """`current`, if that needs no waiting."""
        return self.last if time.monotonic() <= self._good_until else None

    async def current(self) -> Grants:
        """Has every change that was made more than a lease ago, unless it is `stale`."""
        asked = time.monotonic()
        while asked > self._good_until:
            self._reading = self._reading or asyncio.create_task(self._renew())
            await asyncio.shield(self._reading)
            if self.last.stale:
                break
        return self.last

    def close(self) -> None:
        self._thread.close()

    async def _renew(self) -> None:
        started = time.monotonic()
        try:
            self.last = await self._thread.run(self._read)
            self._good_until = started + LEASE_SECONDS
        except StoreError as cause:
            self.last = replace(self.last, stale=str(cause))
        finally:
            self._reading = None

    def _read(self) -> Grants:
        with self._database.reading() as transaction:
            [(revision,)] = transaction.rows("SELECT revision FROM hook_state")
            revision += self._tenants.revision(transaction)  # Both only grow.
            if revision == self.last.revision and not self.last.stale:
                return self.last
            tokens = stored_tokens(transaction)
            for key, token in tokens.items():
                if token.holder.tenant and not token.revoked:
                    installs = self._tenants.installs(token.holder, transaction)
                    tokens[key] = replace(token, holder=replace(token.holder, installs=installs))
            return Grants(revision, tokens, stored_overrides(transaction))
