"""GCP's search against enumeration, and its evaluator against the conditions' plain meaning."""

import operator
import random
from collections import Counter
from itertools import combinations, product

from policykit.app.install import Install
from policykit.clouds.gcp.bindings import identity
from policykit.clouds.gcp.conditions import GRANTS_KEY, TIME_KEY, instant
from policykit.clouds.gcp.evaluator import allows
from policykit.clouds.gcp.search import Search
from policykit.clouds.gcp.targets import Target
from policykit.core.requests import Request
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, fill, variables
from tests.support.gcp import ID, grant, text

(INPUT,) = variables([text("<INPUT>")])
VALUES = [
    {INSTALL_ID: install, ACCOUNT_ID: project, INPUT: team}
    for install, project, team in [(ID, "ab", "a"), ("inlab" + "b" * 21, "b", ""), (ID, "a", "a/b")]
]
WORDS = ["a", "ab", "b", "<ID>", "<ID>-a", "inla", "<INPUT>", "<PROJECT>", "objects", "secrets"]
FORMS = {
    "storage.objects.get": [
        "projects/_/buckets/{}/objects/{}",
        "projects/_/buckets/{}/objects/{}/a",
    ],
    "secretmanager.versions.access": [
        "projects/1/secrets/{}/versions/{}",
        "projects/12/locations/a/secrets/{}/versions/{}",
    ],
    "compute.disks.delete": ["projects/<PROJECT>/zones/a/disks/{}"],
    "storage.buckets.setIamPolicy": ["projects/_/buckets/{}"],
}
TIMES = ["2030-01-01T00:00:00Z", "2030-01-01T01:00:01+01:00"]
MOMENTS = ["2029-01-01T00:00:00Z", *TIMES, "2030-01-01T00:00:00.5Z", "2031-01-01T00:00:00Z"]
ROLES = [roles for size in range(3) for roles in combinations(["roles/a", "roles/owner"], size)]
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
METHODS = {
    "{}.startsWith({!r})": str.startswith,
    "{}.endsWith({!r})": str.endswith,
    "{} == {!r}": operator.eq,
    "{} != {!r}": operator.ne,
    "{1!r} == {0}": operator.eq,
    "{} in [{!r}, 'b']": lambda name, written: name in (written, "b"),
}


def extracted(name, template):
    before, _, after = template.partition("{x}")
    start = name.find(before)
    end = name.find(after, start + len(before)) if after else len(name)
    return "" if -1 in (start, end) else name[start + len(before) : end]


def name_test(chance, permission):
    method = chance.choice([*METHODS, *["{}.startsWith({!r})"] * 3])
    subject, template = "resource.name", "{x}"
    written = chance.choice(FORMS[permission]).format(*chance.choices(WORDS, k=2))
    cuts = [i for i in range(len(written) + 1) if written[:i].count("<") == written[:i].count(">")]
    cut = chance.choice(cuts[len(cuts) // 2 :])
    if chance.random() < 0.2:
        template = chance.choice(["/secrets/{x}", "buckets/{x}/", "/objects/{x}", "/disks/{x}/"])
        subject, written = f"resource.name.extract({template!r})", chance.choice([*WORDS, ""])
    elif "With" in method:
        written = written[:cut] if "starts" in method else written[cut:]
    compare, parts = METHODS[method], text(written)
    return method.format(subject, written), lambda request, values: compare(
        extracted(request.resource, template), fill(parts, values.get)
    )


def random_test(chance, permission):
    """The text, and its meaning as a function of a request and the install's values."""
    kind = chance.choice(["time", "service", *["name"] * 4, *["roles"] * 4 * ("Iam" in permission)])
    if kind == "name":
        return name_test(chance, permission)
    if kind == "service":
        return "resource.service == 'storage.googleapis.com'", lambda *_: "storage" in permission
    if kind == "roles":
        roles = chance.choice(ROLES)
        written = f"api.getAttribute({GRANTS_KEY!r}, []).hasOnly({[*roles]})"
        return written, lambda request, _: {*request.context.get(GRANTS_KEY, ())} <= {*roles}
    sign, time = chance.choice([*ORDERS]), chance.choice(TIMES)
    sides, way = [TIME_KEY, f"timestamp({time!r})"], chance.choice([1, -1])
    return f" {sign} ".join(sides[::way]), lambda request, _: ORDERS[sign](
        *[instant(request.context.get(TIME_KEY, time)), instant(time)][::way]
    )


def random_condition(chance, permission, depth=2):
    if depth == 0 or chance.random() < 0.3:
        written, meaning = random_test(chance, permission)
    else:
        sign, combine = chance.choice([(" && ", all), (" && ", all), (" || ", any)])
        sides = dict(random_condition(chance, permission, depth - 1) for _ in range(2))
        written, meaning = sign.join(sides), lambda *at: combine(f(*at) for f in sides.values())
    negated = chance.random() < 0.2
    return f"{'!' * negated}({written})", lambda *at: meaning(*at) != negated


def requests(permission, values, written):
    words = {fill(text(word), values.get) for word in WORDS} - {"", "a/b"}
    forms = [fill(text(form), values.get) for form in FORMS[permission]]
    names = {form.format(a, b) for form, a, b in product(forms, words, ["a", "ab", ID])}
    times = MOMENTS if TIME_KEY in written else MOMENTS[:1]
    grants = [*ROLES, ("roles/b",)] if GRANTS_KEY in written else [()]
    for name, time, roles in product(sorted(names), times, grants):
        yield Request(permission, name, {TIME_KEY: time, GRANTS_KEY: roles})


def trial(seed):
    chance = random.Random(seed)
    permission = chance.choice([*FORMS])
    (one, granted), (other, excused) = (random_condition(chance, permission) for _ in range(2))
    if chance.random() < 0.5:
        other, excused = "false", lambda *_: False
    allowed, denied = (identity("role", [grant(permission, when=each)]) for each in (one, other))
    outside = chance.random() < 0.3
    answer = Search(Install(), allowed, denied).find(permission, Target(outside=outside))
    tried = [(r, values) for values in VALUES for r in requests(permission, values, one + other)]
    for request, values in chance.sample(tried, 5):
        assert allows(allowed, request, values) == granted(request, values), (one, request)

    def is_sought(request, values):
        owner = request.resource.split("/versions/")[0].partition("/objects/")[0]
        wanted = not (outside and values[INSTALL_ID] in owner)
        return wanted and granted(request, values) and not excused(request, values)

    for request, values in tried if answer.reply == "no" else ():
        assert not is_sought(request, values), (one, other, request)
    for request in answer.witness:
        values = {variable: request.needs.get(str(variable), "?") for variable in VALUES[0]}
        assert is_sought(request, values), (one, other, request)
    return Counter({str(answer.reply): 1, "requests tried": len(tried) * (answer.reply == "no")})
