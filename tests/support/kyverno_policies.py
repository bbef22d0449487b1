"""Seeded random Kyverno policies, and objects over the same few keys and values."""

import random

from tests.support.kyverno import cel_policy, controller, pod, policy

KEYS = ("a", "b", "c")
TEXTS = ("a", "ab", "b", "", "1", "1Gi", "500m", "1h", "true", "1.2.3")
SCALARS = (*TEXTS, 0, 1, 2, 1.5, True, False)
LEAVES = (*SCALARS, None, "*", "?*", "a*", "!a", "!a*", ">0", "<=1", ">1Mi", "<2h", "0-1", "1!-2")
LEAVES += ("a | b", "!a & !b", "!1", "false")
ANCHORS = ("{}", "{}", "{}", "=({})", "=({})", "({})", "X({})", "<({})", "^({})")
OPERATORS = ("Equals", "NotEquals", "AnyIn", "AllIn", "AnyNotIn", "AllNotIn", "GreaterThan")
OPERATORS += ("GreaterThanOrEquals", "LessThan", "LessThanOrEquals", "DurationLessThan")
QUERIES = ("X", "X", "X || ''", "X || `[]`", "X || `0`", "length(X)", "to_string(X)", "type(X)")
QUERIES += ("X[]", "X[].a", "X[?a == 'a'].b", "X.*", "sort(keys(X))", "X == Y", "X > Y", "!X")
QUERIES += ("X && Y", "[X, Y]", "not_null(X, Y)", "contains(X, 'a')", "to_upper(X)", "to_number(X)")
QUERIES += ("add(X, Y)", "subtract(X, Y)", "multiply(X, `2`)", "divide(X, Y)", "split(X, '.')")
QUERIES += ("regex_match('^a|1', X)", "pattern_match('a*', X)", "semver_compare(X, '>1.0.0')")
TESTS = ("X == Y", "X != 'a'", "X > 1", "has(X)", "size(X) > 1", "X in ['a', '1']", "'a' in X")
TESTS += ("X.startsWith('a')", "X.all(e, e != 'a')", "X.exists(e, e == 'a')", "string(X) == '1'")
TESTS += (
    "X.matches('^[0-9]')",
    "quantity(X).isLessThan(quantity('1'))",
    "int(X) == 1",
    "X == true",
)
LABELS = ({}, {"app": "a"}, {"app": "b", "tier": "ab"}, {"tier": ""})


class PolicyWriter:
    def __init__(self, seed):
        self._chance = random.Random(seed)

    def _pick(self, *options):
        return self._chance.choice(options)

    def _some(self, make, least=1):
        return [make() for _ in range(self._chance.randint(least, 2))]

    def resource(self, name):
        metadata = {"namespace": self._pick("app", "apps", "db"), "labels": self._pick(*LABELS)}
        made = pod(name=self._pick("web", "db") + name, **metadata)
        made["spec"] |= self._mapping(2)
        kind = self._pick(*["Pod"] * 6, "Deployment", "CronJob")
        return made if kind == "Pod" else controller(kind, made)

    def _mapping(self, depth):
        return {key: self._value(depth, key) for key in KEYS if self._chance.random() < 0.8}

    def _shape(self, depth, key):
        """Each key has a usual shape, so that patterns and objects often get past the first."""
        usual = self._pick(*[key] * 8, *KEYS)
        return {"b": "mapping", "c": "list"}.get(usual) if depth else None

    def _value(self, depth, key):
        if (shape := self._shape(depth, key)) == "list":
            return self._some(lambda: self._value(depth, self._pick("a", "b", "b")), 0)
        return self._mapping(depth - 1) if shape else self._pick(*SCALARS, "a", "a", 1)

    def policy(self, name):
        form = self._pick(
            "pattern", "pattern", "anyPattern", "deny", "deny", "foreach", "cel", None
        )
        if form is None:
            return cel_policy(self._cel(), name)
        rule = {"validate": self._validate(form, "request.object.spec", "spec")}
        if self._chance.random() < 0.15:
            rule["preconditions"] = self._conditions("request.object.spec")
        pods = [{"resources": {"kinds": ["Pod"]}}]
        rule["match"] = {self._pick("any", "all"): self._pick(pods, pods, self._some(self._filter))}
        if self._chance.random() < 0.15:
            rule["exclude"] = {"any": [self._filter()]}
        written = policy("{}", name)
        written["spec"]["rules"][0] |= rule
        return written

    def _filter(self):
        requirement = self._pick(
            *({"operator": name} for name in ("Exists", "DoesNotExist")),
            *({"operator": name, "values": ["a"]} for name in ("In", "NotIn")),
        )
        narrowing = self._pick(
            {"names": [self._pick("web*", "db?")]},
            {"namespaces": [self._pick("app", "app*", "db")]},
            {"operations": [self._pick("CREATE", "UPDATE")]},
            {"selector": {"matchLabels": {self._pick("app", "*"): self._pick("a", "a*", "*")}}},
            {"selector": {"matchExpressions": [{"key": "app", **requirement}]}},
        )
        return {"resources": {"kinds": [self._pick("Pod", "Pod", "Deployment")], **narrowing}}

    def _validate(self, form, root, top=None):
        def pattern():
            return {top: self._pattern(2)} if top else self._pattern(1)

        if form == "foreach":
            inner = self._validate(self._pick("pattern", "deny"), "element")
            return {form: [{"list": f"{root}.c", **inner}]}
        if form == "deny":
            return {form: {"conditions": self._conditions(root)}}
        if form == "cel":
            return {form: {"expressions": [{"expression": self._cel()}]}}
        return {form: pattern() if form == "pattern" else [pattern(), pattern()]}

    def _pattern(self, depth):
        pattern = {}
        for key in self._chance.sample(KEYS, self._pick(1, 1, 2)):
            shape, anchor = self._shape(depth, key), self._pick(*ANCHORS)
            value = self._pattern(depth - 1) if shape else self._pick(*LEAVES, "?*", "!b")
            if shape != "list" and anchor == "^({})":
                anchor = "{}"
            pattern[anchor.format(key)] = [value] if shape == "list" else value
        return pattern

    def _filled(self, form, root):
        for name in "XY":
            form = form.replace(name, f"{root}.{self._pick('a', 'a', 'a', 'b.a', 'b.a', 'b', 'c')}")
        return form

    def _conditions(self, root):
        def operand():
            return f"{{{{ {self._filled(self._pick(*QUERIES), root)} }}}}"

        def condition():
            operator = self._pick(*OPERATORS)
            listed = self._some(lambda: self._pick(*SCALARS, "a*"), 0)
            usual = listed if "In" in operator else self._pick(*SCALARS, "a*")
            return {
                "key": operand(),
                "operator": operator,
                "value": self._pick(usual, usual, operand()),
            }

        return {self._pick("any", "all"): self._some(condition)}

    def _cel(self):
        def test():
            return self._pick("", "", "!") + f"({self._filled(self._pick(*TESTS), 'object.spec')})"

        return self._pick(" && ", " || ").join(self._some(test))
