"""A rule cannot run for ever, fill the memory, or reach outside its input."""

import pytest

from policykit.core.errors import PolicykitError
from policykit.engines.rego import UNDEFINED, EvaluationError, Limits, Unknown
from tests.support.rego import compiled

SMALL = Limits(steps=100_000, memory=16 * 2**20)


def doubling(start, step, result="x60"):
    lines = [f"x{n + 1} := {step.replace('X', f'x{n}')}" for n in range(60)]
    return f"p := {result} if {{ x0 := {start}; {'; '.join(lines)} }}"


@pytest.mark.parametrize(
    "rules",
    [
        "p := numbers.range(1, 1e12)",
        "p if { xs := numbers.range(1, 1000); xs[_] + xs[_] + xs[_] < 0 }",
        'p := net.cidr_expand("::/0")',
        "p := bits.lsh(1, 1e12)",
        'p := concat("", [sprintf("%999999d", [n]) | some n in numbers.range(1, 1000)])',
        doubling('"ab"', 'concat("", [X, X])'),
        doubling('"ab"', '$"{X}{X}"'),
        doubling('"aa"', 'replace(X, "a", X)'),
        doubling('"aa"', 'regex.replace(X, "a", X)'),
        doubling('"aa"', 'strings.replace_n({"a": X}, X)'),
        doubling("[1]", "array.concat(X, X)"),
        doubling("3", "X * X"),
        doubling("1", "[X, X]"),
        doubling("1", "[X, X]", "count({x60})"),
        doubling("1", "[X, X]", "count(json.marshal(x60))"),
        doubling("1", "[X, X]", 'count(sprintf("%v", [x60]))'),
        doubling("1", "[X, X]", "count([1 | walk(x60, _)])"),
        doubling("1", "[X, X]", "x60 < x60"),
        doubling('{"a": 1}', '{"a": X, "b": X}', "count(object.union(x60, x60))"),
        "f0(x) := x\np := f40(1)\n"
        + "".join(f"f{n + 1}(x) := f{n}(x) + f{n}(x)\n" for n in range(40)),
    ],
)
def test_a_blow_up_is_stopped_and_names_a_rule(rules):
    with pytest.raises(EvaluationError, match=r"policy.rego:\d+:1: the rule .*more than"):
        compiled(rules).evaluate("data.t.p", limits=SMALL)


def test_ordinary_work_fits_the_same_small_budget():
    program = compiled("p := count([x | some x in numbers.range(1, 5000); x % 2 == 0])")
    assert program.evaluate("data.t.p", limits=SMALL) == 2500


def test_the_clock_stops_what_steps_do_not():
    program = compiled("p if { xs := numbers.range(1, 1000); xs[_] + xs[_] + xs[_] < 0 }")
    with pytest.raises(EvaluationError, match="seconds"):
        program.evaluate("data.t.p", limits=Limits(seconds=0.01))


def test_tracing_unknowns_has_a_budget_too():
    program = compiled("p if { xs := numbers.range(1, 1000); xs[_] + xs[_] < input.x }")
    with pytest.raises(EvaluationError, match="budget"):
        program.unknowns("data.t.p", {"x": Unknown("x")}, limits=SMALL)


def yaml_bomb():
    return ["a0: &a0 1", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))]


@pytest.mark.parametrize(
    ("function", "text"),
    [
        ("yaml.unmarshal", "\n".join(yaml_bomb())),
        ("yaml.unmarshal", "- " * 50_000),
        ("yaml.unmarshal", "[" * 2_000 + "]" * 2_000),
        ("json.unmarshal", "[" * 50_000),
        ("json.is_valid", "[" * 10_001 + "]" * 10_001),
        ("json.is_valid", '{"]\\"":' * 10_001 + "1" + "}" * 10_001),
    ],
    ids=["aliases", "deep YAML", "YAML brackets", "deep JSON", "JSON arrays", "JSON objects"],
)
def test_explosive_text_in_the_input_is_an_error(function, text):
    with pytest.raises(EvaluationError):
        compiled(f"p := {function}(input)").evaluate("data.t.p", text, limits=SMALL)


@pytest.mark.parametrize(
    "text", ["[" + "[]," * 20_000 + "1]", '"\\"' + "[" * 20_000 + '"'], ids=["wide", "quoted"]
)
def test_many_brackets_are_not_depth(text):
    assert compiled("p := json.is_valid(input)").evaluate("data.t.p", text) is True


@pytest.mark.parametrize(
    "rules",
    [
        "p := " + "[" * 5000,
        "p := " + "1 + " * 5000 + "1",
        "p := " + '$"{' * 5000,
        "p := 1e999999999",
        "p := " + "[" * 50 + "x" + ", input[_]]" * 50,
        "# METADATA\n" + "".join(f"# {line}\n" for line in yaml_bomb()) + "p := 1",
    ],
    ids=["brackets", "operators", "templates", "exponent", "reordering", "metadata"],
)
def test_explosive_source_is_refused(rules):
    with pytest.raises(PolicykitError, match=r"policy\.rego:"):
        compiled(rules)


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match():
    program = compiled(
        'p := [regex.match(`^(a+)+$`, input), glob.match("*a*a*a*a*a*b", [], input)]'
    )
    assert program.evaluate("data.t.p", "a" * 5000 + "!") == [False, False]


@pytest.mark.parametrize(
    "expression",
    ["input.__class__", 'input["__len__"]', 'time.date([0, "../../../etc/localtime"])'],
)
def test_names_in_a_rule_mean_nothing_to_python_or_the_file_system(expression):
    assert compiled(f"p := {expression}").evaluate("data.t.p", "text") is UNDEFINED


def test_format_strings_and_yaml_tags_are_only_text():
    program = compiled(
        'p := [sprintf("{0.__class__}%v", [1]), yaml.unmarshal("!!python/name:os.getcwd a")]'
    )
    assert program.evaluate("data.t.p") == ["{0.__class__}1", "a"]


@pytest.mark.parametrize(
    ("test", "value"),
    [
        ('json.unmarshal(input).Action == "*"', '{"Action": "*", "Sid": 1e99999}'),
        ("to_number(input) > 5", "9." + "1" * 5000),
        ("units.parse_bytes(input) > 5", "9." + "1" * 5000),
        ("input + 1 > 5", float("inf")),
    ],
    ids=range(4),
)
def test_a_number_past_the_limits_is_an_error_and_not_undefined(test, value):
    with pytest.raises(EvaluationError, match=r"digits|Overflow"):
        compiled(f"deny if {test}").evaluate("data.t.deny", value)
