"""Azure's searches against trying every request of a small world."""

import random
from collections import Counter
from fnmatch import fnmatchcase
from itertools import product

from policykit.app.install import Install
from policykit.clouds.azure.condition_search import Doubt, satisfy
from policykit.clouds.azure.condition_syntax import parse_condition
from policykit.clouds.azure.conditions import given
from policykit.core.requests import Question, Request
from tests.support.azure import CONTAINER, READ_BLOB, SPAN, policy, proving
from tests.support.azure_conditions import ConditionWriter

# Unlisted operations under the blobs, where a condition is known to apply.
ROOT = READ_BLOB.removesuffix("read") + "novel/"
NAMES = ("a", "b", "c")
PATHS = [*NAMES, *map("/".join, product(NAMES, repeat=2))]
VERBS = ("read", "write", "delete")
OPERATIONS = [f"{ROOT}{path}/{verb}" for path in PATHS for verb in VERBS]
PATTERNS = [
    ROOT + tail for tail in ("*", "a/*", "b/*", "a/b/*", "a/read", "b/write", "*read", "*write")
]
GROUPS = ["/subscriptions/s/resourceGroups/one-rg", "/subscriptions/s/resourceGroups/two"]
CONTEXTS = [{CONTAINER: name} for name in ("p", "pq", "pqr", "pr", "r")] + [{}]
TESTS = [
    f"{CONTAINER} StringEquals 'p'",
    f"{CONTAINER} StringStartsWith 'p'",
    f"{CONTAINER} StringLike 'pq*'",
    f"ActionMatches{{'{ROOT}a/*'}}",
    f"Exists {CONTAINER}",
]
REQUESTS = [
    Request(operation, group, context | {"plane": "dataActions"})
    for operation, group, context in product(OPERATIONS, GROUPS, CONTEXTS)
]


def condition(rng, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(("", "NOT ")) + rng.choice(TESTS)
    return f"({condition(rng, depth - 1)} {rng.choice(('AND', 'OR'))} {condition(rng, depth - 1)})"


def entry(rng):
    return policy(
        data_actions=rng.sample(PATTERNS, rng.randint(1, 2)),
        not_data_actions=rng.sample(PATTERNS[1:], rng.randint(0, 2)),
        scope=rng.choice(("subscription", "resource-group")),
        condition=condition(rng) if rng.random() < 0.5 else None,
    )


def world(entries):
    prover, only = proving(*entries, install=Install(id="one", account_id="s"))
    replies = [prover.evaluate(only, request).reply for request in REQUESTS]
    assert "undecided" not in replies
    return prover, only, [reply == "yes" for reply in replies]


def roles(seed):
    rng = random.Random(seed)
    entries = [entry(rng) for _ in range(rng.randint(2, 4))]
    prover, only, allowed = world(entries)
    counts = Counter({"roles": 1, "requests tried": 2 * len(REQUESTS)})
    for pattern, resource in product(rng.sample(PATTERNS, 4), (*GROUPS, "*")):
        asked = [
            reply
            for request, reply in zip(REQUESTS, allowed, strict=True)
            if fnmatchcase(request.action, pattern) and fnmatchcase(request.resource, resource)
        ]
        question = Question((pattern,), (resource,))
        assert prover.can(only, question).reply == ("yes" if any(asked) else "no")
        assert prover.always(only, question).reply == ("yes" if all(asked) else "no")
        counts.update(f"answers that agree: {'yes' if f(asked) else 'no'}" for f in (any, all))
    older, older_role, before = world([*entries[1:], *[entry(rng)] * (seed % 2)])
    change = prover.compare(only, older, older_role)
    pairs = set(zip(before, allowed, strict=True))
    expected = ((False, True) in pairs, (True, False) in pairs, ())
    assert (bool(change.gained), bool(change.lost), change.undecided) == expected
    return counts + Counter({"comparisons that agree": 1})


def conditions(seed):
    """The meaning that the writer gives its own text checks the parser and evaluator too."""
    writer = ConditionWriter(seed)
    text, meaning = writer.condition()
    formula = parse_condition(text, SPAN)
    found = satisfy(formula, {})
    for context in writer.contexts():
        truth, expected = given(formula, context), meaning(context)
        assert (truth if isinstance(truth, bool) else None) == expected, (text, context)
        assert not (found is None and expected), (text, context)
    if found is None or isinstance(found, Doubt):
        return Counter(["undecided" if found else "proved"])
    assert meaning(found), (text, found)
    return Counter(["found"])
