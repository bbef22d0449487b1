"""The built-in functions. A family of them is imported when a rule first calls one.

`catalog.json` lists every built-in of OPA with its family and its types. A
family is a module here, with a `FUNCTIONS` table, or one of the reasons in `REFUSED`.
"""

import json
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, TypeAlias

from policykit.engines.rego.budget import ITEM_BYTES
from policykit.engines.rego.errors import BuiltinError
from policykit.engines.rego.run import Run
from policykit.engines.rego.values import COLLECTIONS, TYPE_NAMES, Array, Value

REFUSED = ("forbidden", "removed", "unsupported")
FREE_LENGTH = 1024
"""To pass a longer text to a function costs steps."""
Table: TypeAlias = Mapping[str, Callable[..., Value]]


class Signature(NamedTuple):
    family: str
    operands: tuple[str, ...]
    """For each operand `any`, or the names of its types joined by `|`."""
    result: str
    """The name of its type, if it has only one."""


@cache
def catalog() -> Mapping[str, Signature]:
    families = json.loads(Path(__file__).with_name("catalog.json").read_bytes())
    return {
        name: Signature(family, tuple(operands.split()), result)
        for family, functions in families.items()
        for name, types in functions.items()
        for operands, _, result in [types.partition("-> ")]
    }


@cache
def forbidden() -> frozenset[str]:
    """The built-ins that no engine may run, since they reach outside the policy and its input.

    The two for JSON Schema are among them: OPA follows a `$ref` to any URL or file.
    """
    return frozenset(name for name, found in catalog().items() if found.family == "forbidden")


def _size(value: Value) -> int:
    return len(value) * ITEM_BYTES if type(value) in COLLECTIONS else sys.getsizeof(value)


def _bare(name: str) -> Callable[..., Value]:
    table: Table = import_module(f"{__name__}.{catalog()[name].family}").FUNCTIONS
    return table[name]


class PlainTest(NamedTuple):
    """A function that `load` adds nothing to, given a short text wherever `texts` wants one."""

    function: Callable[..., Value]
    texts: list[bool]


def plain_test(name: str) -> PlainTest | None:
    _, operands, result = catalog()[name]
    if result == "boolean" and {*operands} <= {"any", "string"}:
        return PlainTest(_bare(name), [types == "string" for types in operands])
    return None


@cache
def load(name: str) -> Callable[[Run, Array], Value]:
    """The function, made to check the types of its operands and to pay for its result."""
    operands, function = catalog()[name].operands, _bare(name)
    checks = [
        (place, {kind for kind, named in TYPE_NAMES.items() if named in types.split("|")})
        for place, types in enumerate(operands)
        if types != "any"
    ]

    def call(run: Run, values: Array) -> Value:
        for place, accepted in checks:
            kind = type(values[place])
            if kind not in accepted:
                wanted = operands[place].replace("|", " or ")
                raise BuiltinError(f"operand {place + 1} must be {wanted}, not {TYPE_NAMES[kind]}")
            if kind is str and len(values[place]) > FREE_LENGTH:
                run.budget.spend(len(values[place]) // ITEM_BYTES)
        result = function(*values)
        if type(result) is not bool and name != "object.get":
            run.budget.allocate(_size(result))
        return result

    return call
