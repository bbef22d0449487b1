"""The Kyverno engine against the real CLI, on one batch of policies and objects for each seed."""

import json
import re
from collections import Counter

from policykit.engines.kyverno import AdmissionRequest, load_policies
from policykit.engines.kyverno.cli import apply_with_cli
from tests.support.kyverno import sources
from tests.support.kyverno_policies import PolicyWriter
from tests.support.outside import program

# These hold here for operands that Kyverno cannot compare. See docs/kyverno.md.
STRICTER_OPERATORS = re.compile("NotEquals|NotIn")
STRICTNESS = {None: 0, "skip": 0, "pass": 1, "fail": 2, "error": 2}


def trial(seed, policies=150, objects=16):
    writer = PolicyWriter(seed)
    documents = {f"p{n}": writer.policy(f"p{n}") for n in range(policies)}
    requests = [AdmissionRequest(writer.resource(str(n))) for n in range(objects)]
    files = sources(*documents.values())
    embedded, real = load_policies(files), apply_with_cli(files, requests, program("kyverno"))
    counts, wrong = Counter(policies=policies), {}
    for request, results in zip(requests, real, strict=True):
        ours = {each.policy: each.status.value for each in embedded.evaluate(request)}
        theirs = {each.policy: each.status.value for each in results}
        for name in ours | theirs:
            one, other, written = ours.get(name), theirs.get(name), json.dumps(documents[name])
            if one == other:
                counts[f"agree: {one}"] += 1
            elif {one, other} == {"fail", "error"}:
                counts["a failure in one, an error in the other"] += 1
            elif one == "error":
                counts["undecided here"] += 1
            elif STRICTNESS[one] > STRICTNESS[other] and STRICTER_OPERATORS.search(written):
                counts["stricter here, on `NotEquals` or `…NotIn`"] += 1
            else:
                wrong[name] = f"{one} here, {other} in Kyverno: {written} on {request.object}"
    assert not wrong, "\n".join(wrong.values())
    return counts
