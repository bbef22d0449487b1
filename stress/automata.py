"""The search over strings against trying every short string and every value of each hole."""

import random
import re
from collections import Counter
from functools import cache
from itertools import product

from policykit.core.automata import ANY_ONE, ANY_RUN, Budget, Hole, Step, compact, search

STRINGS = ["".join(chars) for size in range(5) for chars in product("ab:~", repeat=size)]
STEPS = ["a", "b", "ab", ":", "~", ANY_RUN, ANY_RUN, ANY_RUN, ANY_ONE, Step(""), Step("ab")]
STEPS += [Step(":", True), Step(":", True, True), Step("ab", False, True), Step("a~", True)]
HOLES = {Hole("x", (ANY_RUN,)): ["", "a", "b:", "~"], Hole("y", ("a", Step("ab"))): ["aa", "ab"]}


def trial(seed):
    rng = random.Random(seed)
    items = STEPS + [*HOLES] * rng.choice([0, 2])
    include, exclude = (
        [compact(rng.choices(items, k=rng.randint(0, 3))) for _ in range(rng.randint(least, 2))]
        for least in (1, 0)
    )
    found, shown = search(include, exclude, Budget(10**6)), (include, exclude)
    if found is None:
        for values in product(*HOLES.values()):
            wanted, unwanted = ([matched(p, values) for p in side] for side in shown)
            assert not frozenset.intersection(*wanted).difference(*unwanted), shown
        return Counter(proved=1)
    assert all(regex(pattern).fullmatch(found.text) for pattern in include), shown
    plain = (pattern for pattern in exclude if HOLES.keys().isdisjoint(pattern))
    assert not any(regex(pattern).fullmatch(found.text) for pattern in plain), shown
    holes = [item for pattern in include for item in pattern if item in HOLES]
    assert sorted(name for name, _ in found.holes) == sorted(hole.name for hole in holes), shown
    shapes = {hole.name: regex(hole.shape) for hole in holes}
    assert all(shapes[n].fullmatch(text) and text in found.text for n, text in found.holes), shown
    return Counter(found=1)


def matched(pattern, values):
    known = dict(zip(HOLES, values, strict=True))
    return _matched(tuple(known.get(item, item) for item in pattern))


@cache
def _matched(pattern):
    return frozenset(filter(regex(pattern).fullmatch, STRINGS))


def regex(pattern):
    """A hole matches all that its shape does."""

    def written(item):
        if isinstance(item, Hole):
            return regex(item.shape).pattern
        if isinstance(item, str):
            return item
        return f"[{'^' * item.negated}\0{item.chars}]{'*' * item.repeat}"

    return re.compile("".join(map(written, pattern)))
