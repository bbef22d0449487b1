"""Bearer tokens, of which only digests are stored, and what their holders may do."""

import secrets
from collections.abc import Collection
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import sha256
from http import HTTPStatus
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.tables import changing
from policykit.core.errors import did_you_mean, error
from policykit.log import Filter, Log, TokenChanged
from policykit.store import StoreError, Transaction

_PREFIX = "policykit_"
_LONGEST_NAME = 100


class Scope(StrEnum):
    SUBMIT = "submit"
    READ = "read"
    ADMIN = "admin"
    """Includes the other two."""


class Caller(Struct, frozen=True, forbid_unknown_fields=True):
    """Who is asking. Every confinement to installs goes through these methods."""

    name: str | None
    scopes: tuple[Scope, ...]
    installs: tuple[str, ...] | None = None
    """None for every install, and for what belongs to none."""
    tenant: str | None = None
    """With one, `installs` is stored empty, and is filled in from the fleet."""
    owner: str | None = None

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes and Scope.ADMIN not in self.scopes:
            raise RefusedError(HTTPStatus.FORBIDDEN, f"this needs a token with the `{scope}` scope")

    def may_touch(self, install: str | None) -> bool:
        return self.installs is None or install in self.installs

    def install(self, named: str | None) -> str | None:
        """The install that a request is about. A token for just one need not name it."""
        if not named and self.installs and len(self.installs) == 1:
            return self.installs[0]
        if not self.may_touch(named):
            why = f"is not for the install `{named}`" if named else "needs an install to be named"
            raise RefusedError(HTTPStatus.FORBIDDEN, f"this token {why}")
        return named or None

    def confined(self, wanted: Filter) -> Filter:
        for install in wanted.installs or ():
            self.install(install)
        return wanted if wanted.installs else replace(wanted, installs=self.installs)


ANYONE = Caller(None, (Scope.ADMIN,))
"""Whoever can reach an open hook, or its database."""


class Token(Struct, frozen=True):
    holder: Caller
    created: datetime
    revoked: datetime | None = None


def token_hash(secret: bytes) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return sha256(secret).hexdigest()


def stored_tokens(transaction: Transaction) -> dict[str, Token]:
    """By hash, oldest first. Revoked ones stay, so that revoking the last opens nothing."""
    rows = transaction.rows("SELECT hash, token FROM hook_tokens")
    try:
        tokens = [(key, msgspec.json.decode(text, type=Token)) for key, text in rows]
    except msgspec.DecodeError as cause:
        raise StoreError.of(f"a stored token cannot be read: {cause}") from None
    return dict(sorted(tokens, key=lambda pair: pair[1].created))


def create(log: Log, holder: Caller) -> str:
    """The secret, which cannot be had again."""
    _vet(holder)
    secret = _PREFIX + secrets.token_urlsafe(32)
    with changing(log) as transaction:
        if holder.name in _live(transaction):
            help = "revoke it first, or pick another name"
            raise error(f"there is already a token named `{holder.name}`", help=help)
        row = [token_hash(secret.encode()), _text(Token(holder, datetime.now(UTC)))]
        transaction.execute("INSERT INTO hook_tokens VALUES (?, ?)", row)
        log.append([_entry("created", holder)], transaction)
    return secret


def revoke(log: Log, name: str) -> Token:
    with changing(log) as transaction:
        live = _live(transaction)
        if name not in live:
            raise error(f"there is no token named `{name}`", help=did_you_mean(name, live))
        key, token = live[name]
        token = replace(token, revoked=datetime.now(UTC))
        transaction.execute("UPDATE hook_tokens SET token = ? WHERE hash = ?", [_text(token), key])
        log.append([_entry("revoked", token.holder)], transaction)
    return token


def scopes_named(names: Collection[str]) -> tuple[Scope, ...]:
    for name in sorted({*names} - {*Scope}):
        raise error(f"there is no scope `{name}`", help=f"the scopes are {', '.join(Scope)}")
    return tuple(scope for scope in Scope if scope in names)


def _vet(holder: Caller) -> None:
    if not (holder.name and holder.name.isprintable() and len(holder.name) <= _LONGEST_NAME):
        raise error(f"a token's name is 1 to {_LONGEST_NAME} printable characters")
    if not holder.scopes:
        raise error("a token needs a scope")
    installs = holder.installs
    if holder.tenant is not None or holder.owner is not None:
        if installs or not holder.tenant or holder.owner == "":
            raise error("a token is for a tenant, for an owner in a tenant, or for named installs")
    elif installs is not None and not (installs and all(i and i.isprintable() for i in installs)):
        raise error("a token's installs need names", help="name none for every install")


def _live(transaction: Transaction) -> dict[str, tuple[str, Token]]:
    tokens = stored_tokens(transaction).items()
    return {str(token.holder.name): (key, token) for key, token in tokens if not token.revoked}


def _text(token: Token) -> str:
    return msgspec.json.encode(token).decode()


def _entry(change: Literal["created", "revoked"], holder: Caller) -> TokenChanged:
    name, scopes = str(holder.name), holder.scopes
    installs, tenant = holder.installs, holder.tenant
    return TokenChanged(change=change, name=name, scopes=scopes, installs=installs, tenant=tenant)
