"""Seeded random Rego programs whose variables, rules and imports share a few names."""

import random

INPUTS = (
    {"a": [1, 2, 0], "b": [2, 1], "n": 1, "m": [[0, 1], [1], []]},
    {"a": [0], "b": [], "n": 0, "m": [[2, 0]]},
)
HELPERS = "q contains v if some v in input.b\nf(v) := v if v != 2\nsame(v) := v\n"
NAMES = "xxxyyz"
COMPARISONS = ("==", "!=", "<", ">=")


class NameWriter:
    """Writes a rule `p`. Many such rules are not valid."""

    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._blocks = self._chance.random() < 0.25
        self._unordered = self._chance.random() < 0.4
        self._given = []

    def module(self):
        imported, defined = self._chance.sample("xyzuvw", 2)
        lines = ["package t", *["import future.keywords.not"] * self._blocks]
        if imported in NAMES:
            lines.append(f"import input.n as {imported}")
        if defined in NAMES:
            lines.append(f"{defined} := input.b[1]")
        self._given = [name for name in (imported, defined) if name in NAMES]
        return "\n".join([*lines, HELPERS + self._rule(), ""])

    def _pick(self, *options):
        """An option that is a function is called, if it is chosen."""
        option = self._chance.choice(options)
        return option() if callable(option) else option

    def _new(self):
        self._given.append(self._pick(*NAMES))
        return self._given[-1]

    def _old(self):
        """Mostly a name that has a value."""
        return self._pick(*self._given * 4, *NAMES[2:]) if self._given else self._pick(0, 1, "x")

    def _rule(self):
        kind = self._pick("set", "set", "set", "object", "else", "function")
        head = f"g({self._pattern()})" if kind == "function" else "p"
        body, value = f"one := 1; {self._body(2)}", self._term(self._pick(0, 1, 2))
        if kind == "set":
            return f"p contains {value} if {{ {body} }}"
        if kind == "object":
            return f"p[{self._term(1)}] contains {value} if {{ {body} }}"
        other = f"one := 1; {self._body(1)}"
        text = f"{head} := {value} if {{ {body} }} else := {self._term(1)} if {{ {other} }}"
        return text + "\np := [g(v) | some v in [0, 1, [0, 1]]]" * (kind == "function")

    def _body(self, depth):
        statements = [self._statement(depth) for _ in range(self._pick(1, 1, 2, 2, 3))]
        if self._unordered:
            statements.append(f"input.a[{self._old()}]")
            self._chance.shuffle(statements)
        return "; ".join(statements)

    def _statement(self, depth):
        kinds = [self._test, self._unify, self._not]
        kinds += [self._test, self._unify] if self._unordered else [self._assign, *[self._some] * 2]
        text = self._chance.choice(kinds + [self._every] * 2 * (depth > 0))(depth)
        if self._chance.random() < 0.1:
            text += f" with input.n as {self._term(max(depth - 1, 0))}"
        return text

    def _pattern(self):
        return self._pick(*[self._new] * 6, lambda: f"[{self._new()}, {self._new()}]")

    def _members(self):
        return self._pick(self._new, self._new, lambda: f"{self._new()}, {self._new()}")

    def _assign(self, depth):
        value = self._term(depth)
        return self._pick(
            *[lambda: f"{self._pattern()} := {value}"] * 20,
            lambda: f"{{{self._old()}: {self._new()}}} := same({{1: {value}}})",
        )

    def _some(self, depth):
        domain = self._domain(depth)
        return self._pick(
            *[lambda: f"some {self._members()} in {domain}"] * 6,
            lambda: f"some {self._pick(*[self._pattern] * 4, self._reference)} in {domain}",
            lambda: "some {0}; input.a[{0}]".format(self._new()),
        )

    def _unify(self, depth):
        return self._pick(
            lambda: f"{self._term(depth)} = {self._term(depth)}",
            lambda: f"{self._term(depth)} = {self._new()}",
            lambda: f"f({self._term(depth)}, {self._new()})",
        )

    def _test(self, depth):
        return self._pick(
            self._reference,
            lambda: f"{self._term(depth)} {self._pick(*COMPARISONS)} {self._term(depth)}",
        )

    def _not(self, depth):
        if self._blocks and depth:
            return f"not {{ {self._inside(self._body, depth - 1)} }}"
        return f"not {self._inside(self._test, depth)}"

    def _every(self, depth):
        domain = self._domain(depth)
        return self._inside(
            lambda: f"every {self._members()} in {domain} {{ {self._body(depth - 1)} }}"
        )

    def _inside(self, write, *operands):
        given = list(self._given)
        text = write(*operands)
        self._given = given
        return text

    def _domain(self, depth):
        return self._pick(
            *("input.a", "input.b", "input.m", "q"),
            lambda: f"input.m[{self._new()}]",
            lambda: f"input.m[{self._old()}]",
            lambda: f"same({self._old()})",
            lambda: self._comprehension(depth - 1) if depth else "input.b",
            lambda: f"[{self._term(max(depth - 1, 0))}]",
        )

    def _reference(self):
        return self._pick(
            lambda: f"input.{self._pick('a', 'b')}[{self._pick(self._new, self._old, '_')}]",
            lambda: f"input.m[{self._new()}][{self._pick(self._new, '_')}]",
            lambda: f"q[{self._new()}]",
            lambda: f"input.a[{self._pick('f(@)', '@ + 1', 'input.b[@]', '_')}]".replace(
                "@", str(self._old())
            ),
        )

    def _term(self, depth):
        plain = (self._old, self._old, self._reference, self._reference, "input.n", 1)
        if depth == 0 or self._chance.random() < 0.55:
            return self._pick(*plain)
        return self._pick(
            lambda: f"count({self._comprehension(depth - 1)})",
            lambda: f"count({{{self._term(depth - 1)}}})",
            lambda: self._comprehension(depth - 1),
            lambda: f"{self._comprehension(depth - 1)}[{self._new()}]",
            lambda: f"f({self._term(depth - 1)})",
            lambda: f"f({self._term(depth - 1)})",
            lambda: f"[{self._term(depth - 1)}, {self._term(depth - 1)}]",
            lambda: f'$"{{{self._inside(self._term, 0)}}}"',
        )

    def _comprehension(self, depth):
        body, head = self._inside(lambda: (self._body(depth), self._term(depth)))
        # An outer variable that is only read keeps OPA from its faulty index of comprehensions.
        text = f"{head} | {body}; one > 0"
        # Where one expression loops twice, the order of an array is not OPA's.
        return self._pick(f"sort([{text}])", f"{{{text}}}")
