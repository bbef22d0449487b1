import pytest

from policykit.clouds.gcp.cloud import CLOUD
from policykit.clouds.gcp.conditions import operators, parse
from policykit.clouds.gcp.evaluator import holds
from policykit.core.requests import Request
from tests.support.gcp import grant, located, role

REQUEST = Request(
    "storage.objects.get",
    "projects/_/buckets/logs/objects/a*b.txt",
    {"request.time": "2030-06-01T00:00:00Z"},
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("resource.name.endsWith('a*b.txt') // a comment && false", True),
        ("resource.name.endsWith('*.txt')", False),
        ("true || false && false", True),
        ("!false && false", False),
        ("!(true && !resource.name.startsWith('projects/'))", True),
        ("'storage.googleapis.com/Object' == resource.type", True),
        ("resource.service in ['a', 'storage.googleapis.com']", True),
        ("resource.name.extract('buckets/{name}/') != 'logs'", False),
        ("resource.name.extract('projects/_/buckets/{name}/') == 'logs'", True),
        ("resource.name.extract('/objects/{name}/') == ''", True),
        ("timestamp('2030-06-01T02:00:00+02:00') >= request.time", True),
        ("timestamp('2030-06-01T02:00:00+02:00') > request.time", False),
        ("resource.name.endsWith(' || true')", False),
        ("request.time.getHours('Europe/Berlin') >= 9", None),
        ("request.time.getHours('UTC') >= 9 || true", True),
        ("request.time < timestamp('2030-13-01T00:00:00Z')", None),
        ("true ? false : true || true", None),
        ("resource.name.endsWith('\\x74xt')", None),
        ("resource.name.endsWith(r'txt')", None),
        ("!resource.name == 'a'", None),
        ("resource.name.endsWith('<INPUT>')", None),
        ("false && <INPUT>", None),
    ],
)
def test_conditions_mean_what_they_do_in_cel(condition, expected):
    assert holds(parse(located(condition)), REQUEST, {}) is expected


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("resource.name.startsWith('a)", "string is not closed"),
        ("resource.name.startsWith('a'", "not valid CEL"),
        ("resource.type = 'a'", "`=` is unexpected"),
        ("resource.type == 'a' and true", "not valid CEL"),
        ("resource.name.startsWith(“a”)", "`“` is unexpected"),
        (" ", "not valid CEL"),
        ("!" * 100 + "true", "nests deeper"),
        ("!" * 12_000 + "true", "nests too deeply"),
        ("(" * 1000 + "true" + ")" * 1000, "nests too deeply"),
        ("true || " * 2000 + "true", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_cel_is_refused_at_its_place(condition, cause):
    (problem,) = CLOUD.vet(role(grant("storage.objects.get", when=condition)))
    assert cause in problem.message
    assert problem.span.text == condition


def test_operators_are_counted_outside_strings():
    assert operators("!(a == '&&') && (b != c || d)") == 3
