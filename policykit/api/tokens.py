"""The hook's bearer tokens. They are kept in its log's database, and bind every replica at once."""

from collections.abc import Collection, Sequence

from policykit.admission.hook import tokens
from policykit.admission.hook.tables import SCHEMA
from policykit.admission.hook.tokens import Caller, Token
from policykit.api.loading import StrPath
from policykit.log import DEFAULT_LOG, Log
from policykit.store import Access, Database


def create_token(
    name: str,
    scopes: Collection[str] = ("submit",),
    installs: Sequence[str] | None = None,
    *,
    tenant: str | None = None,
    owner: str | None = None,
    log: StrPath = DEFAULT_LOG,
) -> str:
    """The secret, which is not stored.

    The token is for `installs`, or for whichever a `tenant` or an `owner` in it has, or for all.
    """
    for_all = installs is None and tenant is None
    confined = None if for_all else tuple(dict.fromkeys(installs or ()))
    holder = Caller(name, tokens.scopes_named(scopes), confined, tenant, owner)
    with Database(log, Access.CREATE) as database:
        return tokens.create(Log(database), holder)


def list_tokens(*, log: StrPath = DEFAULT_LOG) -> list[Token]:
    """Oldest first, with those that were revoked."""
    with Database(log) as database:
        database.prepare(SCHEMA)
        with database.reading() as transaction:
            return list(tokens.stored_tokens(transaction).values())


def revoke_token(name: str, *, log: StrPath = DEFAULT_LOG) -> Token:
    with Database(log, Access.WRITE) as database:
        return tokens.revoke(Log(database), name)
