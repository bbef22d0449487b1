"""Reads the predicate of a statement that policykit wrote."""

from typing import TypeVar

import msgspec

from policykit.core.errors import error
from policykit.core.signing import Statement

T = TypeVar("T")


def predicate_as(kind: type[T], statement: Statement, name: str, version: int) -> T:
    written = statement.predicate.get("version")
    if written != version:
        message = f"{name} is in format {written!r}, and this release reads only format {version}"
        raise error(message, help="use a newer policykit")
    try:
        return msgspec.convert(statement.predicate, kind)
    except msgspec.ValidationError as cause:
        raise error(f"{name} is malformed: {cause}") from None
