"""Reading and writing JSON, as Go does."""

import re
from itertools import accumulate
from json import JSONDecodeError

from policykit.engines.rego.budget import allocate
from policykit.engines.rego.builtins import Table
from policykit.engines.rego.builtins.operands import succeeds
from policykit.engines.rego.errors import BuiltinError, HaltError
from policykit.engines.rego.numbers import MAX_DIGITS
from policykit.engines.rego.values import Object, Value, loads, marshal, to_json

_OPTIONS = {"pretty": bool, "indent": str, "prefix": str}
_MAX_DEPTH = 10_000
"""Go refuses deeper text. Where Python's own parser stops depends on its version."""
_NOT_BRACKETS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[^][{}"]+')
_DEPTH_CHANGES = {"[": 1, "{": 1, "]": -1, "}": -1}


def _marshal_with_options(value: Value, options: Object) -> str:
    if any(type(setting) is not _OPTIONS.get(name) for name, setting in options.items()):
        raise BuiltinError(
            "the options are `pretty`, a boolean, and `indent` and `prefix`, strings"
        )
    if not options.get("pretty", bool(options)):
        return marshal(value)
    prefix = options.get("prefix", "")
    return f"{prefix}{_indented(to_json(value), chr(10) + prefix, options.get('indent', chr(9)))}"


def _indented(value: Value, margin: str, indent: str) -> str:
    if type(value) not in (list, dict) or not value:
        return marshal(value)
    inner = margin + indent
    allocate(len(inner) * len(value))
    if type(value) is list:
        return f"[{','.join(inner + _indented(item, inner, indent) for item in value)}{margin}]"
    lines = (f"{inner}{marshal(k)}: {_indented(value[k], inner, indent)}" for k in sorted(value))
    return f"{{{','.join(lines)}{margin}}}"


def _is_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= _MAX_DEPTH:
        return False
    changes = map(_DEPTH_CHANGES.__getitem__, _NOT_BRACKETS.sub("", text))
    return max(accumulate(changes, initial=0)) > _MAX_DEPTH


def unmarshal(text: str) -> Value:
    allocate(len(text) * 8)
    if _is_too_deep(text):
        raise HaltError(f"a JSON text is nested more than {_MAX_DEPTH:,} levels deep")
    try:
        return loads(text)
    except JSONDecodeError as cause:
        raise BuiltinError(f"the text is not JSON: {cause}") from None
    except ValueError:
        # OPA can read it, so "undefined" would let one long number hide a whole document.
        raise HaltError(f"a JSON text holds a number of more than {MAX_DIGITS} digits") from None


FUNCTIONS: Table = {
    "json.marshal": marshal,
    "json.marshal_with_options": _marshal_with_options,
    "json.unmarshal": unmarshal,
    "json.is_valid": succeeds(unmarshal),
}
