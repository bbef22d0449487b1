import pytest

from policykit.clouds.azure.catalog import catalog
from policykit.clouds.azure.cloud import CLOUD
from policykit.clouds.azure.condition_search import Doubt, satisfy
from policykit.clouds.azure.condition_syntax import parse_condition
from policykit.clouds.azure.conditions import Unknown, atoms, given
from tests.support.azure import SPAN, policy, role

A = "@Resource[a:name]"
GUID = "4633458b-17de-408a-b874-0445c86b69e6"
TIME = "2030-01-01T00:00:00"


def test_every_built_in_condition_is_modelled():
    blocks = [block for one in catalog().roles.values() for block in one.permissions]
    texts = {block["condition"] for block in blocks if block.get("condition")}
    assert len(texts) > 10
    for text in texts:
        assert not any(isinstance(atom, Unknown) for atom in atoms(parse_condition(text, SPAN)))


@pytest.mark.parametrize(
    ("test", "value", "expected"),
    [
        ("StringEquals 'a'", "A", False),
        ("stringequalsignorecase 'a'", "A", True),
        ("StringNotStartsWith 'ab'", "abc", False),
        ("StringLike 'a*c?'", "abcd", True),
        ("StringLike 'a[b]'", "ab", False),
        (f"GuidEquals {GUID.upper().replace('-', '')}", GUID, True),
        ("NumericLessThan 10", "9", True),
        ("NumericLessThan 10", "nine", None),
        ("BoolEquals true", "True", True),
        ("DateTimeGreaterThan '2026-01-01T00:00:00.0Z'", "2026-01-02T00:00:00Z", True),
        ("ForAnyOfAnyValues:StringEquals {'b', 'g'}", ("r", "b"), True),
        ("ForAllOfAnyValues:StringEquals {'r', 'g'}", ("r", "b"), False),
        ("ForAnyOfAllValues:NumericLessThan {15, 18}", ("10", "20"), True),
        ("ForAllOfAllValues:NumericLessThan {15, 25}", ("10", "20"), False),
        ("StringEquals 'a'", (), False),
        ("StringNotEquals 'a'", (), None),
        ("StringLike 'a\\*'", "a*", None),
        ("StringEquals @Principal[b]", "a", None),
    ],
)
def test_operators(test, value, expected):
    rest = given(parse_condition(f"{A} {test}", SPAN), {A.upper(): value})
    assert (rest if isinstance(rest, bool) else None) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A} StringEquals 'a' && {A} StringEquals 'b'", "none"),
        (f"{A} StringStartsWith 'a' AND {A} StringLike 'ab*'", "found"),
        (f"{A} StringStartsWith 'ab' AND NOT {A} StringStartsWith 'a'", "none"),
        (f"{A} NumericGreaterThan 1 AND {A} NumericLessThan 2", "none"),
        (f"{A} NumericGreaterThan 1 AND {A} NumericLessThan 3", "found"),
        (f"!(Exists {A}) AND {A} StringEquals 'a'", "none"),
        (f"Exists {A} AND NOT {A} StringLike '?*'", "found"),
        (f"{A} DateTimeGreaterThan '{TIME}.001Z' AND {A} DateTimeLessThan '{TIME}.002Z'", "found"),
        (f"{A} DateTimeGreaterThan '{TIME}Z' AND {A} DateTimeLessThan '{TIME}.0000001Z'", "none"),
        (f"{A} StringLike 'a*b' AND {A} StringLike '*c*'", "doubt"),
        (
            " AND ".join(f"@Request[tags] ForAnyOfAnyValues:StringEquals {{'{v}'}}" for v in "ab"),
            "doubt",
        ),
        (" AND ".join(f"NOT Exists @Request[{n}]" for n in range(13)), "doubt"),
    ],
)
def test_search(text, expected):
    found = satisfy(parse_condition(text, SPAN), {})
    assert (
        "none" if found is None else "doubt" if isinstance(found, Doubt) else "found"
    ) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"({A} StringEquals 'a'", "ends too soon"),
        (f"{A} StringEquals 'a')", "needs `AND` or `OR`"),
        (f"{A} StringEquals ‘a’", "needs a value"),  # noqa: RUF001
        (f"Exists {A} AND Exists {A} OR Exists {A}", "without parentheses"),
        ("name == 'a'", "an attribute"),
        ("(" * 5000, "nested more than"),
        (" ", "ends too soon"),
    ],
)
def test_bad_syntax_is_a_problem(text, cause):
    (problem,) = CLOUD.vet(role(policy("Reader", condition=text)))
    assert cause in problem.message and problem.span == SPAN


def test_a_question_mark_is_no_wildcard():
    (problem,) = CLOUD.vet(role(policy(actions=["*"], not_actions=["*/wr?te"])))
    assert problem.help == "the only wildcard is `*`"
