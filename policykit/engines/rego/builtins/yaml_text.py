"""Reading and writing YAML, as OPA's YAML 1.1 library does."""

import math
import re

import yaml
from yaml.composer import Composer

from policykit.engines.rego.budget import allocate, spend
from policykit.engines.rego.builtins import Table
from policykit.engines.rego.builtins.encodings import decode_base64
from policykit.engines.rego.builtins.operands import succeeds, utf8
from policykit.engines.rego.errors import BuiltinError, HaltError
from policykit.engines.rego.numbers import exact, general_format
from policykit.engines.rego.values import Object, Value, dumps, to_json

_WORDS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]{0,19})"
_FLOAT = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
_NOT_FINITE = r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
_OTHER_TYPES = r"\d{4}-\d\d?-\d\d?([Tt ]\d\d?:\d\d?:\d\d?\S*)?|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?"
_PLAIN, _TAG = "plain", "tag:yaml.org,2002:"


class _Loader(Composer, yaml.CBaseLoader):
    """libyaml's parser, like OPA's. Its composer would overflow the stack on deep nesting."""

    def __init__(self, stream: bytes) -> None:
        yaml.CBaseLoader.__init__(self, stream)
        Composer.__init__(self)

    def resolve(self, kind: type, value: str, implicit: Value) -> str:
        return _PLAIN if kind is yaml.ScalarNode and implicit[0] else f"{_TAG}str"


def _scalar(text: str) -> Value:
    if text in _WORDS:
        return _WORDS[text]
    digits = text if text[0] == "_" else text.replace("_", "")
    if re.fullmatch(_INTEGER, digits):
        number = int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)
        if -(2**63) <= number < 2**64:
            return number
    if re.fullmatch(_FLOAT, digits) and math.isfinite(real := float(digits)):
        return int(exact(real)) if real.is_integer() and abs(real) < 1e21 else real
    return text


def _value(node: yaml.Node) -> Value:
    spend(20)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node)
    if node.tag == _PLAIN and re.fullmatch(_NOT_FINITE, node.value):
        raise BuiltinError(f"JSON has no number {node.value}")
    if node.tag == f"{_TAG}binary":
        return decode_base64(node.value)
    typed = node.tag.removeprefix(_TAG) in (_PLAIN, "int", "float", "bool", "null")
    return _scalar(node.value) if typed else node.value


def _mapping(node: yaml.MappingNode) -> Object:
    result: Object = {}
    for name_node, value_node in node.value:
        name, value = _value(name_node), _value(value_node)
        if name == "<<" and name_node.tag == _PLAIN:
            for merged in reversed(value if type(value) is list else [value]):
                if type(merged) is not dict:
                    raise BuiltinError("only mappings can be merged")
                result |= merged
        elif name is None or type(name) in (list, dict):
            raise BuiltinError("a key must be a string, a number or a boolean")
        else:
            result[name if type(name) is str else dumps(name)] = value
    return result


class _AnnotationLoader(_Loader):
    """METADATA is YAML 1.2, in which `yes` and `on` are strings."""

    def resolve(self, kind: type, value: str, implicit: Value) -> str:
        is_word = kind is yaml.ScalarNode and value.lower() in ("y", "yes", "on", "n", "no", "off")
        return f"{_TAG}str" if is_word else super().resolve(kind, value, implicit)


def read_annotation(text: str) -> Value:
    return _first_document(text, _AnnotationLoader)


def _first_document(text: str, loader: type[_Loader] = _Loader) -> Value:
    allocate(len(text) * 64)
    try:
        node = next(yaml.compose_all(utf8(text), loader), None)
    except yaml.YAMLError as cause:
        problem = getattr(cause, "problem", None) or "the text is not YAML"
        if "nesting depth" in problem:
            # OPA reads deeper than libyaml, so "undefined" would let brackets hide a document.
            raise HaltError("a YAML text is nested too deeply") from None
        raise BuiltinError(problem) from None
    return None if node is None else _value(node)


def _node(value: Value) -> yaml.Node:
    spend(50)
    if type(value) is list:
        return yaml.SequenceNode(_PLAIN, [_node(item) for item in value])
    if type(value) is dict:
        names = sorted(value, key=_natural_order)
        return yaml.MappingNode(_PLAIN, [(_node(k), _node(value[k])) for k in names])
    if type(value) is not str:
        return yaml.ScalarNode(_PLAIN, _plain(value))
    spend(len(value))
    ambiguous = _scalar(value) != value or re.fullmatch(f"{_NOT_FINITE}|{_OTHER_TYPES}", value)
    return yaml.ScalarNode(
        _PLAIN, value, style="|" if "\n" in value else '"' if ambiguous else None
    )


def _plain(value: Value) -> str:
    is_real = isinstance(value, float) or (type(value) is int and 2**64 <= abs(value) < 1e308)
    return general_format(exact(float(value))) if is_real else dumps(value)


def _natural_order(name: str) -> list[tuple[bool, int, str]]:
    """Numbers by their value, and letters after everything else."""
    parts = re.findall(r"[0-9]{1,18}|.", name, re.DOTALL)
    return [(c.isalpha(), int(c) if c.isascii() and c.isdigit() else 0, c) for c in parts]


class _Dumper(yaml.CBaseDumper):
    """Writes no tags."""

    def resolve(self, kind: type, value: str, implicit: Value) -> str:
        return _PLAIN


def _marshal(value: Value) -> str:
    text: str = yaml.serialize(_node(to_json(value)), Dumper=_Dumper, allow_unicode=True)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


FUNCTIONS: Table = {
    "yaml.marshal": _marshal,
    "yaml.unmarshal": _first_document,
    "yaml.is_valid": succeeds(_first_document),
}
