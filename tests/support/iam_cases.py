"""Random policies over a vocabulary so small that they often collide, and requests near them."""

import copy
import random

from policykit.clouds.aws.iam.model import Identity
from policykit.clouds.aws.iam.query import Query
from policykit.core.requests import Request
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, REGION
from tests.support.iam import INPUT, document, text

ACTIONS = ["s3:GetObject", "S3:putobject", "s3:Get*", "s3:*Object", "s3:*", "*", "*:Get*", "s?:*t*"]
ACTIONS += ["logs:*", "logs:GetX", "*Object", "s3:<in>"]
NAMES = [
    "s3:GetObject",
    "s3:PutObject",
    "s3:GetX",
    "s3:X",
    "logs:GetX",
    "logs:Y",
    "sq:t",
    "q:Object",
]
HEADS = ["", "", "", "arn:aws:s3:::", "arn:aws:logs:*:*:", "arn:aws:logs:<region>:<account>:"]
HEADS += [
    "arn:aws:logs:us-*:*:log-group:",
    "arn:aws:sqs:*:*:",
    "arn:aws:sqs:<in>:*:",
    "arn:aws:sqs",
]
PIECES = ["a", "a", "b", "A", "/", ":", "*", "*", "*", "?"]
UNKNOWNS = ["<id>", "<id>", "inl", "<in>", "<in>", "<region>", "<account>", "1"]
REFERENCES = ["${k}", "${J}", "${k, 'a'}", "${*}", "${aws:TagKeys}"]
SCALARS = {
    "Numeric": ["1", "2", "1.5", "-3", "x"],
    "Date": ["2020-01-01T00:00:00Z", "1577836801", "2021", "2020-01-01T01:00:00+01:00"],
    "Ip": ["10.0.0.0/8", "10.0.0.0/9", "10.128.0.0/9", "10.0.0.1", "0.0.0.0/0", "fe80::/10"],
    "Bool": ["true", "false", "True"],
}
SCALAR_VALUES = {
    "Numeric": ["1", "2", "1.5", "1.2", "0", "7", "-4"],
    "Date": ["1577836800", "1577836800.5", "1577836801", "2019", "2020-06", "2030-01-01T00:00:00Z"],
    "Ip": ["10.0.0.1", "10.0.0.0", "10.200.0.1", "11.0.0.0", "fe80::1", "::1"],
    "Bool": ["true", "false"],
}
RELATIONS = [
    "Equals",
    "NotEquals",
    "LessThan",
    "LessThanEquals",
    "GreaterThan",
    "GreaterThanEquals",
]
STRING_OPERATORS = ["StringEquals", "StringNotEquals", "StringLike", "StringNotLike", "ArnLike"]
STRING_OPERATORS += ["ArnNotEquals", "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase"]
STRING_OPERATORS += ["BinaryEquals", "ArnEquals", "ArnNotLike"]
SWAPS = [("Like", "Equals"), ("Equals", "Like"), ("String", "Arn"), ("IfExists", "")]
SWAPS += [("ForAllValues:", "ForAnyValue:"), ("ForAnyValue:", ""), ("IgnoreCase", "")]
VALUES = {
    INSTALL_ID: ["inl" + "a" * 23, "inl" * 8 + "in", "inl" + "1" * 23],
    ACCOUNT_ID: ["1" * 12, "123456789012"],
    REGION: ["us-east-1", "eu-west-11"],
    INPUT: ["a", "", "*", "a*", ":", "a:b", "?", "A", "*:*", "log-group:", "Get*", "1"],
}


def as_query(question):
    def identity(own, boundary, *scps):
        levels = tuple(tuple(map(document, level)) for level in scps)
        return Identity(tuple(map(document, own)), next(map(document, boundary), None), levels)

    return Query(
        budget=30_000,
        allowed_by=identity(*question["allowed_by"]),
        denied_by=identity(*question["denied_by"]) if question["denied_by"] else None,
        actions=tuple(question["actions"]),
        except_actions=tuple(question["except_actions"]),
        resources=tuple(map(text, question["resources"])),
        except_resources=tuple(map(text, question["except_resources"])),
        fixed={key: value and text(value) for key, value in question["fixed"].items()},
        differs={key: text(value) for key, value in question["differs"].items()},
    )


class Cases:
    """Policies and requests from one seed. Each case draws on few texts and few features."""

    def __init__(self, seed, symbolic=True):
        self.random = rng = random.Random(seed)
        self.pieces = list(PIECES)
        if symbolic:
            self.pieces += rng.sample(UNKNOWNS, rng.choice([0, 2, 3])) * 2
            self.pieces += rng.sample(REFERENCES, rng.choice([0, 0, 1, 2])) * 2
        heads = [head for head in HEADS if symbolic or "<" not in head]
        self.heads = rng.sample(heads, rng.choice([1, 1, 2]))
        self.texts = [self.text()]
        for _ in range(4):
            self.texts.append(self.text() if rng.random() < 0.4 else self.near(self.pick()))
        self.actions = rng.sample([a for a in ACTIONS if symbolic or "<" not in a], 3) + ["*"] * 3
        self.kinds = rng.sample([*SCALARS, *["String"] * 6, "Null", "Unknown", "Mixed"], 2)
        self.conditional = rng.choice([0, 0.4, 0.9])

    def text(self):
        tail = self.random.choices(self.pieces, k=self.random.randint(1, 4))
        return [self.random.choice(self.heads), *tail]

    def near(self, pieces):
        at = self.random.randint(1, len(pieces))
        added = self.random.choices(self.pieces, k=self.random.randint(0, 1))
        return [*pieces[:at], *added, *pieces[at + self.random.randint(0, 1) :]]

    def pick(self):
        return self.random.choice(self.texts)

    def some(self, options):
        return self.random.choices(options, k=self.random.choice([1, 1, 2]))

    def patterns(self):
        return ["".join(pieces) for pieces in self.some(self.texts)]

    def condition(self):
        rng, kind = self.random, self.random.choice(self.kinds)
        key = rng.choice(["k", "K", "j", "aws:TagKeys"])
        if kind == "Null":
            return "Null", {key: [rng.choice(["true", "false"])]}
        if kind == "Unknown":
            return "StringSoundsLike", {key: ["a"]}
        if kind == "String":
            name, values = rng.choice(STRING_OPERATORS), self.patterns()
        elif kind == "Mixed":
            name = rng.choice(["StringLike", "NumericLessThan", "Bool", "NotIpAddress"])
            key, values = "mixed", self.some(["1*", "1", "2", "true", "10.0.0.0/8"])
        else:
            names = {"Ip": ["IpAddress", "NotIpAddress"], "Bool": ["Bool"]}
            name = rng.choice(names.get(kind) or [kind + relation for relation in RELATIONS])
            key, values = kind, self.some(SCALARS[kind])
        prefix = rng.choice(["", "", "ForAllValues:", "ForAnyValue:"])
        return prefix + name + rng.choice(["", "", "IfExists"]), {key: values}

    def statement(self, effect):
        rng = self.random
        resources = ["*"] if rng.random() < self.conditional else self.patterns()
        count = rng.choice([1, 2]) if rng.random() < self.conditional else 0
        conditions = {}
        for name, test in (self.condition() for _ in range(count)):
            conditions.setdefault(name, {}).update(test)
        return {
            "Effect": effect,
            "NotAction" if rng.random() < 0.1 else "Action": self.some(self.actions),
            "NotResource" if rng.random() < 0.15 else "Resource": resources,
            "Condition": conditions,
        }

    def document(self):
        effects = ["Allow", *self.random.choices(["Allow", "Deny"], k=self.random.randint(0, 2))]
        version = "2012-10-17" if self.random.random() < 0.95 else "2008-10-17"
        return {"Version": version, "Statement": [self.statement(effect) for effect in effects]}

    def variant(self, original):
        """The document with one small change, which makes for close calls."""
        rng, statements = self.random, copy.deepcopy(original["Statement"])
        statement, other = rng.choice(statements), self.statement("Allow")
        part = rng.choice(["Action", "Resource", "Resource", "Condition", "operator"])
        if part == "operator":
            statement["Condition"] = {
                name.replace(*rng.choice(SWAPS)): tests
                for name, tests in statement["Condition"].items()
            }
        else:
            key, source = (next(k for k in s if k.endswith(part)) for s in (statement, other))
            statement[key] = other[source]
        return {**original, "Statement": statements}

    def layers(self, written):
        """A role's own policies, its boundary if any, and each level of SCPs."""
        chance = self.random.random
        own = [written, *([self.document()] if chance() < 0.1 else [])]
        boundary = [self.guard(written)] if chance() < 0.2 else []
        levels = self.random.choice([1, 1, 2]) if chance() < 0.1 else 0
        return [
            own,
            boundary,
            *([self.guard(written) for _ in self.some("a")] for _ in range(levels)),
        ]

    def guard(self, written):
        return self.variant(written) if self.random.random() < 0.5 else self.document()

    def question(self):
        """The arguments of a `Query`, as plain data."""
        rng = self.random

        def texts(chance):
            return self.patterns() if rng.random() < chance else []

        def actions(chance):
            return self.some(ACTIONS[:-1]) if rng.random() < chance else []

        written = self.document()
        other = self.variant(written) if rng.random() < 0.6 else self.document()
        return {
            "allowed_by": self.layers(written),
            "denied_by": self.layers(other) if rng.random() < 0.8 else [],
            "actions": actions(0.5) or ["*"],
            "except_actions": actions(0.2),
            "resources": texts(0.3) or ["*"],
            "except_resources": texts(0.3),
            "fixed": {"K": rng.choice([None, *texts(1)])} if rng.random() < 0.3 else {},
            "differs": {"j": texts(1)[0]} if rng.random() < 0.2 else {},
        }

    def install(self):
        return {variable: self.random.choice(values) for variable, values in VALUES.items()}

    def instance(self, install, context, depth=0):
        """Text that one of the case's patterns matches, or nearly."""
        rng, text = self.random, "".join(self.pick())
        for variable, name in zip(VALUES, ("<id>", "<account>", "<region>", "<in>"), strict=True):
            text = text.replace(name, install[variable])
        for reference in REFERENCES:
            value = context.get(reference[2].lower(), "a")
            text = text.replace(reference, value if isinstance(value, str) else "*")
        runs = ["", "", "a", "b", ":", "/", "a:b", "*", rng.choice(list(install.values()))]
        if depth == 0 and rng.random() < 0.3:
            runs += [self.instance(install, context, 1).rpartition(":")[2]] * 4
        fills = {"*": runs, "?": ["a", "b", ":", "?"]}
        text = "".join(rng.choice(fills.get(char, [char])) for char in text)
        return rng.choice([text] * 8 + [text.swapcase(), text + ":a:a:a"])

    def request(self, install, lists=()):
        """`lists` names the keys that may hold a list."""
        rng, context = self.random, {}
        pools = {**SCALAR_VALUES, "mixed": ["1", "2", "10", "true", "10.0.0.1", "x"]}
        used = [key for key in pools if key.title() in self.kinds]
        for key in ["k", "j", "aws:TagKeys", *used]:
            listed = key.lower() in lists and rng.random() < 0.5
            values = [
                rng.choice(pools[key]) if key in pools else self.instance(install, context)
                for _ in range(rng.randint(1, 3) if listed else 1)
            ]
            if rng.random() < 0.7:
                context[key] = tuple(values) if listed else values[0]
        return Request(rng.choice(NAMES), self.instance(install, context), context)
