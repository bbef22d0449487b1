"""What `diff` says that an AWS role gained and lost, against the plain evaluator."""

from collections import Counter

from policykit.clouds.aws.iam.comparison import compare
from policykit.clouds.aws.iam.evaluator import Decision, evaluate
from policykit.clouds.aws.iam.model import Identity
from policykit.core.patterns import matches
from tests.support.iam import document
from tests.support.iam_cases import Cases


def trial(seed):
    cases = Cases(seed, symbolic=False)
    cases.actions = ["s3:GetObject", "s3:Get*", "s3:*Object", "logs:Get*", "logs:GetX"]
    written = [first := cases.document(), cases.variant(first)]
    old, new = (Identity((document(each),)) for each in written)
    comparison, counts = compare(old, new), Counter(pairs=1)
    requests = [cases.request(cases.install()) for _ in range(20)]
    for changes, one, other in ((comparison.gained, new, old), (comparison.lost, old, new)):
        for change in changes:
            assert only_in(one, other, change.example), (written, change.example)
            assert lists([change], change.example.action), (written, change)
            counts["examples replayed"] += 1
        for request in requests if not comparison.undecided else ():
            if only_in(one, other, request):
                assert lists(changes, request.action), (written, request)
                counts["changed requests that are listed"] += 1
    return counts + Counter(undecided=int(bool(comparison.undecided)))


def only_in(one, other, request):
    allowed = evaluate(one, request).decision is Decision.ALLOW
    return allowed and evaluate(other, request).decision.denied


def lists(changes, action):
    names = (name for change in changes for name in change.actions)
    return any(matches(name, action, ignore_case=True) for name in names)
