"""Finds the variables in resolved terms and statements."""

from collections.abc import Iterable

from policykit.engines.rego import syntax as s

_Node = s.Term | s.Statement


def variables(nodes: Iterable[_Node], nested: bool = False) -> list[s.Variable]:
    """Those inside comprehensions and other inner scopes count only if `nested`."""
    found, pending = [], list(nodes)
    for node in pending:
        if type(node) is s.Variable:
            found.append(node)
        elif type(node) is not s.Constant:
            pending += _parts(node)
            if nested:
                pending += _inner_scope(node)
    return found


def references(nodes: Iterable[_Node]) -> list[s.Ref]:
    """Those inside inner scopes do not count."""
    pending = list(nodes)
    for node in pending:
        pending += _parts(node)
    return [node for node in pending if isinstance(node, s.Ref)]


def _parts(node: _Node) -> Iterable[_Node]:
    match node:
        case s.Ref(head, keys):
            return head, *keys
        case s.Call(_, parts) | s.Collection(_, parts):
            return parts
        case s.Check(term) | s.Every(domain=term):
            return (term,)
        case s.Unify(left, right):
            return left, right
        case s.SomeIn():
            return filter(None, node)
        case s.Not(body, False, operands):
            return *body, *(term for _, term in operands)
        case s.With(body, replacements):
            return *body, *(replacement.value for replacement in replacements)
    return ()


def _inner_scope(node: _Node) -> Iterable[_Node]:
    match node:
        case s.Comprehension(_, items, body):
            return *items, *body
        case s.Every(body=body) | s.Not(body, True):
            return body
    return ()
