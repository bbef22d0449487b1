"""The ways in which compiling or evaluating Rego can fail."""

import re

from policykit.core.errors import PolicykitError, Problem
from policykit.core.source import Source, Span


class Unsupported(PolicykitError):  # noqa: N818
    """The policy is valid Rego, but uses something that only a real OPA can run."""


class EvaluationError(PolicykitError):
    """A rule gave conflicting values, spent its budget, or failed under strict errors."""


class BuiltinError(Exception):
    """A built-in function refused its operands. By default its result is then undefined."""


class HaltError(Exception):
    """Evaluation cannot go on. The rule that was running adds its place."""


def word_at(source: Source, offset: int) -> Span:
    """The name, or else the single character, that starts at an offset."""
    word = re.compile(r"[\w.]+|.?").match(source.text, offset)
    return source.span(offset, word.end() if word else offset)


def forbidden_call(name: str, source: Source, offset: int) -> PolicykitError:
    message = f"`{name}` is not allowed: rules cannot reach the network, files or environment"
    return error_at(source, offset, message)


def error_at(source: Source, offset: int, message: str, help: str | None = None) -> PolicykitError:
    return PolicykitError(Problem(message, word_at(source, offset), help))


def unsupported_at(source: Source, offset: int, message: str, help: str) -> Unsupported:
    return Unsupported(Problem(message, word_at(source, offset), help))
