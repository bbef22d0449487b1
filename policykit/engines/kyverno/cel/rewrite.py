"""Rewrites what Kyverno's CEL has, and the library's lacks, into what the library has."""

import re
from collections.abc import Collection

from msgspec import Struct, field

from policykit.engines.kyverno.model import EvaluationError

MAX_NESTING = 60
_TOKEN = re.compile(
    r"""//[^\n]*|\s+
    |(?P<token>[bB]?[rR][bB]?(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')
    |[bB]?(?:"{3}(?:\\.|.)*?"{3}|'{3}(?:\\.|.)*?'{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?\w*|\w+|`[^`]*`|\.\?|\[\?|&&|\|\||[<>=!]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "[?": "]", "{": "}"}
REMOTE_CALL = re.compile(
    r"\b(authorizer(?=\s*\.)|http\.(?:Get|Post|Client)|globalContext\.Get|image\.GetMetadata"
    r"|resource\.Post)\b"
)
_NULLABLE = ("object", "oldObject")
_PAIRED_MACROS = {
    "all": "all",
    "exists": "exists",
    "existsOne": "exists_one",
    "exists_one": "exists_one",
    "transformList": "map",
    "transformMap": "map",
    "transformMapEntry": "map",
}


class Rewritten(Struct):
    text: str = ""
    variables: list[str] = field(default_factory=list)
    """The `variables.NAME` that it reads, each now spelt `variables_NAME`."""


def rewrite(expression: str, variables: Collection[str]) -> Rewritten:
    rewriter = _Rewriter(expression, variables)
    return Rewritten(",".join(rewriter.arguments("", 0)), rewriter.used)


class _Rewriter:
    """Sees only brackets and chains such as `a.b[c].d(e)`. The library parses the result."""

    def __init__(self, expression: str, variables: Collection[str]) -> None:
        tokens = [found["token"] for found in _TOKEN.finditer(expression) if found["token"]]
        self._tokens = ["", "", "", *reversed(tokens)]
        self._variables = variables
        self.used: list[str] = []

    def _take(self) -> str:
        if not self._tokens[-1]:
            raise EvaluationError("it ends too soon")
        return self._tokens.pop()

    def arguments(self, closer: str, depth: int) -> list[str]:
        if depth > MAX_NESTING:
            raise EvaluationError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        found: list[list[str]] = [[]]
        while self._tokens[-1] != closer:
            token = self._take()
            if token == ",":
                found.append([])
            elif token != "in" and (token in _CLOSERS or re.match(r"[\w'\"]", token)):
                found[-1].append(self._chain(token, depth + 1))
            else:
                found[-1].append(token)
        if closer:
            self._take()
        return [" ".join(tokens) for tokens in found]

    def _group(self, opener: str, depth: int) -> str:
        return opener + ",".join(self.arguments(_CLOSERS[opener], depth)) + _CLOSERS[opener]

    def _head(self, token: str, depth: int) -> str:
        dot, name = self._tokens[-1], self._tokens[-2]
        if token in _CLOSERS:
            return self._group(token, depth)
        if token == "variables" and dot in (".", ".?") and name in self._variables:
            del self._tokens[-2:]
            self.used.append(name)
            return f"variables_{name}" if dot == "." else f"optional.of(variables_{name})"
        if token == "request" and name.strip("'\"") == "userInfo":
            # Left unbound when the user is unknown, so that `has` and `.?` cannot read "absent".
            return "request_with_user"
        if token == "namespaceObject" and self._tokens[-4:] == ["name", ".", "metadata", "."]:
            # This much of the namespace is known without a cluster.
            del self._tokens[-4:]
            return "request['namespace']"
        if (token, name, self._tokens[-3]) == ("time", "now", "("):
            del self._tokens[-4:]
            return "timestamp(now_as_text())"
        if token in _NULLABLE and dot in (".?", "[?"):
            return _or_empty(token)
        return _function(token, self._group(self._take(), depth)) if dot == "(" else token

    def _chain(self, token: str, depth: int) -> str:
        text, optional = self._head(token, depth), False
        while (step := self._tokens[-1]) in (".", ".?", "[", "[?"):
            self._take()
            optional = optional or step.endswith("?")
            if step.startswith("["):
                text += self._group("[?" if optional else "[", depth)
            elif self._tokens[-2] != "(":
                text += step + self._take()
            else:
                name, _ = self._take(), self._take()
                text, optional = _call(text, name, self.arguments(")", depth), optional), False
        remote = REMOTE_CALL.match(text)
        return f"unavailable('{remote[1]}')" if remote else text


def _or_empty(name: str) -> str:
    """In Kyverno null has no fields. In the library it is an error to ask."""
    return f"(type({name}) == null_type ? dyn({{}}) : {name})"


def _function(name: str, operands: str) -> str:
    """`operands` are in their brackets."""
    if name == "has" and (tested := re.fullmatch(r"\((\w+)(\.\w+)?\)", operands)):
        if tested[1] in _NULLABLE:
            return f"has({_or_empty(tested[1])}{tested[2] or ''})"
        if tested[1].startswith("variables_") and not tested[2]:
            return "true"
    if name == "int":
        # The library converts a Boolean, which in Kyverno is an error, as a list is in both.
        return f"int(cel.bind(_v, dyn{operands}, type(_v) == bool ? dyn([]) : _v))"
    return name + operands


def _call(target: str, name: str, arguments: list[str], optional: bool) -> str:
    if name == "orValue" and not optional:
        # In Kyverno, `orValue` on a value that is not optional gives that value.
        chosen = f"type(_v) == optional_type ? dyn(_v.orValue({arguments[0]})) : _v"
        return f"cel.bind(_v, dyn({target}), {chosen})"
    if name in _PAIRED_MACROS and len(arguments) > 2:
        key, value, *bodies = arguments
        if name == "transformMap":
            bodies[-1] = f"[{key}, {bodies[-1]}]"
        bound = (f"cel.bind({key}, _p[0], cel.bind({value}, _p[1], {body}))" for body in bodies)
        text = f"to_pairs({target}).{_PAIRED_MACROS[name]}(_p, {', '.join(bound)})"
        if name == "transformMapEntry":
            return f"from_pairs({text}.map(_p, to_pairs(_p)).flatten())"
        return f"from_pairs({text})" if name == "transformMap" else text
    if name in ("indexOf", "lastIndexOf") and len(arguments) == 1:
        # The library has these for text alone, and lets nobody add the form for lists.
        return f"{name}_in({target}, [{arguments[0]}])"
    return f"{target}.{name}({','.join(arguments)})"
