"""Turns the text of policies, queries and ARN formats into patterns for the automata."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase, digits

from policykit.clouds.aws.iam import syntax
from policykit.clouds.aws.iam.model import Family
from policykit.clouds.aws.iam.syntax import Doubt, Reading, Reference, Token, Wildcard
from policykit.core.automata import ANY_ONE, ANY_RUN, Hole, Pattern, Step, compact
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, REGION, Text, Variable, is_free, parts

Resolved = tuple[tuple[str, Text | None], ...]
"""What policy variables stand for, by key: a value, or None if they have none. A key that is not
listed has a value that is not known."""

# A hole's freedoms. Each reading of an input's wildcards matches all that the one before does.
_NARROW, _NARROW_AT_END, _WIDE, _ANY_CASE = 0b0001, 0b0011, 0b0111, 0b1000

_SEGMENT_ONE = Step(":", negated=True)
_SEGMENT_RUN = Step(":", negated=True, repeat=True)
_LETTER = Step(ascii_lowercase)
_SHAPES: Mapping[Variable, tuple[str | Step, ...]] = {
    INSTALL_ID: ("inl", *[Step(digits + ascii_lowercase)] * 23),
    ACCOUNT_ID: (Step(digits),) * 12,
    REGION: (
        *(_LETTER, _LETTER, Step(ascii_lowercase, repeat=True), "-"),
        *(_LETTER, Step(ascii_lowercase + "-", repeat=True), "-"),
        *(Step(digits), Step(digits, repeat=True)),
    ),
}

# Names that AWS keeps free of some characters. Any other part of an ARN's resource can be any text.
_NAME_EXCLUDES = {
    "s3": {"BucketName": ":/"},
    "secretsmanager": {"SecretId": ":"},
    "sqs": {"QueueName": ":"},
    "ecr": {"RepositoryName": ":"},
    "eks": {"ClusterName": ":/"},
}
# The catalogue gives these an account, which is empty in the ARNs of resources that AWS owns.
_OWNERLESS = ("ssm", "ec2", "bedrock", "elasticbeanstalk")


def shape(variable: Variable) -> tuple[str | Step, ...]:
    """Matches every value of the variable."""
    return _SHAPES.get(variable, (ANY_RUN,))


def exactly(text: Text) -> Pattern:
    return tuple(
        part if isinstance(part, str) else Hole(part, shape(part)) for part in parts(text) if part
    )


@lru_cache(maxsize=8192)
def resource(found: tuple[Token, ...], resolved: Resolved, reading: Reading) -> Pattern | None:
    """None if it matches nothing."""
    aligned, wide = syntax.aligned(found), Doubt.STAR_CROSSES_COLON in reading
    if aligned is None:
        return _unknown(found, resolved, _WIDE if wide else _NARROW)
    if wide:
        return _pattern(found, resolved, _WIDE, aligned)
    pairs = pairwise(found)
    if any(is_free(b) and (a is Wildcard.RUN or is_free(a)) for a, b in pairs):
        # The input decides whether the `*` before it ends a segment.
        return _unknown(found, resolved, _NARROW)
    inside = {
        index
        for index, token in enumerate(found)
        if token is not Wildcard.ONE and not syntax.ends_segment(found, index)
    }
    return _pattern(found, resolved, _NARROW_AT_END, aligned | inside)


@lru_cache(maxsize=8192)
def value(
    found: tuple[Token, ...], family: Family, resolved: Resolved, reading: Reading
) -> Pattern | None:
    """A condition's value. None if it matches nothing."""
    if family in (Family.IGNORE_CASE, Family.BOOL):
        exact = _pattern(found, resolved, 0)
        return exact and compact(_any_case(exact))
    if family is not Family.ARN:
        return _pattern(found, resolved, _WIDE if family is Family.LIKE else 0)
    header = syntax.header(found)
    if any(is_free(found[index]) for index in header):
        return _unknown(found, resolved, _WIDE)  # The input decides where the six parts are.
    if syntax.is_short_arn(found) and Doubt.SHORT_ARN_MATCHES not in reading:
        return None
    return _pattern(found, resolved, _WIDE, header if syntax.colons(found) >= 5 else ())


def _pattern(
    found: tuple[Token, ...], resolved: Resolved, freedoms: int, confined: Collection[int] = ()
) -> Pattern | None:
    """A wildcard or input whose index is in `confined` is kept from crossing `:`."""
    items: list[str | Step | Hole] = []
    known = dict(resolved)
    for index, token in enumerate(found):
        inside = index in confined
        if token is Wildcard.RUN:
            items.append(_SEGMENT_RUN if inside else ANY_RUN)
        elif token is Wildcard.ONE:
            items.append(_SEGMENT_ONE if inside else ANY_ONE)
        elif isinstance(token, Variable):
            loose = (_NARROW if inside else freedoms) if is_free(token) else 0
            items.append(Hole(token, shape(token), loose))
        elif not isinstance(token, Reference):
            items.append(token)
        elif token.key not in known:
            items.append(Hole(token.key, (ANY_RUN,)))
        elif (text := token.default if known[token.key] is None else known[token.key]) is None:
            return None
        else:
            items += exactly(text)
    return compact(items)


def _unknown(found: tuple[Token, ...], resolved: Resolved, freedoms: int) -> Pattern | None:
    """A pattern of which only two things are known: its outline covers it, and it covers itself."""
    if (outline := _pattern(syntax.loosened(found), resolved, _WIDE)) is None:
        return None
    steps = (s for item in outline for s in (item.shape if isinstance(item, Hole) else [item]))
    return (Hole((found, resolved), tuple(steps), freedoms),)


def _any_case(pattern: Pattern) -> Iterator[str | Step | Hole]:
    for item in pattern:
        if isinstance(item, Hole):
            steps = (step for step in _any_case(item.shape) if not isinstance(step, Hole))
            yield Hole(item.name, tuple(steps), _ANY_CASE)
        elif isinstance(item, Step):
            yield item._replace(chars="".join(map(_cases, item.chars)))
        else:
            yield from (Step(both) if len(both) > 1 else both for both in map(_cases, item))


def _cases(char: str) -> str:
    lower = syntax.fold(char)
    upper = lower.upper()
    return lower + upper if upper != lower and syntax.fold(upper) == lower else lower


@lru_cache(maxsize=4096)
def arn_format(arn: str, any_partition: bool) -> Pattern:
    """The ARNs of one of the catalogue's formats. `${Star}` is the character `*`."""
    fields = arn.split(":", 5)
    service = fields[2]
    items: list[str | Step | Hole] = []
    for index, field in enumerate(fields):
        items.append(":" if index else "")
        for piece in re.split(r"(\$?\{[^}]*\}|\*)", field):
            if piece == "${Star}" or not piece.endswith(("}", "*")):
                items.append(piece.replace("${Star}", "*"))
            elif index == 1 and not any_partition:
                items.append("aws")
            elif piece == "*" and index == len(fields) - 1:
                items.append(ANY_RUN)
            elif index == 4 and service in _OWNERLESS:
                items.append(_SEGMENT_RUN)
            else:
                named = _NAME_EXCLUDES.get(service, {}).get(piece[2:-1], "")
                excluded = ":" if index < len(fields) - 1 else named
                items += [Step(excluded, True), Step(excluded, True, True)]
    return compact(items)
