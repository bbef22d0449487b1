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
    log: StrPath = DEFAULT_LOG,
) -> str:
    """The secret, which is not stored. With no `installs`, the token is for all of them."""
    confined = None if installs is None else tuple(dict.fromkeys(installs))
    holder = Caller(name, tokens.scopes_named(scopes), confined)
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
