"""Random role-assignment conditions, each with its meaning as a function of the attributes."""

import operator
import random
from datetime import datetime
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import combinations, product

from tests.support.azure import ASSIGNED_ROLE, CONTAINER

GUIDS = [f"{digit * 8}-0000-0000-0000-{'0' * 12}" for digit in "abc"]
TIMES = [f"2030-01-01T00:00:0{s}Z" for s in ("0.0", "0.001", "0.002", "0.9999999", "1.0")]
TEXTS = ["a", "A", "ab", "b", "a*", "*b", "?*", "a?", "*", ""]
TEXT_VALUES = ["", "a", "A", "ab", "Ab", "abz", "az", "b", "zb", "z", "a*", "*"]
ORDERS = {"Equals": operator.eq, "LessThan": operator.lt, "LessThanEquals": operator.le}
ORDERS |= {"GreaterThan": operator.gt, "GreaterThanEquals": operator.ge}
RELATIONS = {
    "String": {"Equals": operator.eq, "StartsWith": str.startswith, "Like": fnmatchcase},
    "Guid": {"Equals": operator.eq},
    "Bool": {"Equals": operator.eq},
    "Numeric": ORDERS,
    "DateTime": ORDERS,
}
LIST = "@Request[Microsoft.Storage/tags&$keys$&]"
ATTRIBUTES = {
    CONTAINER: ("String", TEXTS, TEXT_VALUES),
    "@Resource[Microsoft.Storage/tags:Team<$key_case_sensitive$>]": ("String", TEXTS, TEXT_VALUES),
    LIST: ("String", TEXTS[:5], [*TEXT_VALUES, *combinations(["a", "ab", "b", "z"], 2)]),
    ASSIGNED_ROLE: ("Guid", [*GUIDS[:2], GUIDS[0].upper()], GUIDS),
    "@Environment[isPrivateLink]": ("Bool", ["true", "false", "True"], ["true", "false"]),
    "@Request[count]": ("Numeric", ["1", "2", "4"], list("012345")),
    "@Environment[UtcNow]": (
        "DateTime",
        TIMES,
        [*TIMES, *(f"{y}-01-01T00:00:00.0015Z" for y in (2029, 2030, 2031))],
    ),
}
"""For each, its kind, the values that conditions name, and the values that requests have."""


def read(kind, text):
    if kind == "DateTime":
        seconds = datetime.fromisoformat(text[:19] + "Z").timestamp()
        return Fraction(seconds) + Fraction("0" + text[19:-1])
    return {"String": str, "Numeric": int}.get(kind, str.lower)(text)


class ConditionWriter:
    """A meaning is None where Azure does not document the outcome."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = self.random.sample([*ATTRIBUTES], self.random.choice([1, 1, 2]))

    def contexts(self):
        pools = ([*ATTRIBUTES[name][2], *[None] * (name != ASSIGNED_ROLE)] for name in self.names)
        for values in product(*pools):
            yield {n: v for n, v in zip(self.names, values, strict=True) if v is not None}

    def condition(self, depth=2):
        rng = self.random
        if depth and rng.random() < 0.8:
            sign = rng.choice(["AND", "AND", "&&", "and", "OR", "||"])
            parts = [self.condition(depth - 1) for _ in range(2)]
            text, decisive = f" {sign} ".join(f"({text})" for text, _ in parts), sign in "OR||"

            def meaning(context):
                truths = [part(context) for _, part in parts]
                return decisive if decisive in truths else None if None in truths else not decisive
        else:
            text, meaning = self.test(rng.choice(self.names))
        if rng.random() < 0.75:
            return text, meaning
        opposite = {True: False, False: True, None: None}
        return f"{rng.choice(['!', 'NOT '])}({text})", lambda context: opposite[meaning(context)]

    def test(self, name):
        rng, (kind, written, _) = self.random, ATTRIBUTES[name]
        if rng.random() < 0.12:
            word = rng.choice(["Exists", "NotExists"])
            return f"{word} {name}", lambda context: (name in context) == (word == "Exists")
        relation = rng.choice([*RELATIONS[kind]])
        negated = rng.random() < 0.25 and "Than" not in relation
        fold = kind == "String" and rng.random() < 0.2
        crossed = name == LIST or rng.random() < 0.25
        outer, inner = rng.choices([any, all], k=2) if crossed else (any, any)
        values = rng.sample(written, rng.randint(1, 2) if crossed else 1)

        def compare(*pair):
            pair = (read(kind, text.lower() if fold else text) for text in pair)
            return RELATIONS[kind][relation](*pair) != negated

        def meaning(context):
            if name not in context:
                return None if negated or outer is all else False
            held = [context[name]] if isinstance(context[name], str) else context[name]
            return outer(inner(compare(left, right) for right in values) for left in held)

        word = f"{kind}{'Not' * negated}{relation}{'IgnoreCase' * fold}"
        listed = ", ".join(f"'{value}'" for value in values)
        if not crossed:
            return f"{name} {word} {listed}", meaning
        prefix = f"For{outer.__name__.title()}Of{inner.__name__.title()}Values"
        return f"{name} {prefix}:{word} {{{listed}}}", meaning
