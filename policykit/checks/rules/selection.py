"""Which rules the user asks for, and what is to run them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from os import PathLike
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from policykit.checks.packages import RulePackage


class Engine(StrEnum):
    AUTO = "auto"
    """Embedded, handing what that lacks to the real program if it is installed."""
    EMBEDDED = "embedded"
    OPA = "opa"
    KYVERNO = "kyverno"


class Rules(Struct, frozen=True, kw_only=True):
    """Rules beside the app's own. With `paths` alone, and no app, only those run."""

    paths: Sequence[str | PathLike[str]] = ()
    """Rego and Kyverno files, or directories of them. No waiver of the vendor's applies to them."""
    packages: Sequence[str] = ()
    """Shipped packages, beside those that are on by default."""
    loaded: Sequence[RulePackage] = ()
    """The `rules` of signed packages. No waiver of the vendor's applies to them."""
    engine: Engine = Engine.AUTO
    opa_url: str | None = None
    """A running OPA server to use, in place of starting one."""
