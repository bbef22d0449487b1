"""IAM's rules stated again for z3, from the JSON. It shares no code with prover or evaluator."""

import re
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache
from ipaddress import ip_address, ip_network
from itertools import groupby

import z3

from policykit.clouds.aws import catalog

STEPS = 60_000
OPERATOR = re.compile(
    r"(?:For(?P<set>AllValues|AnyValue):)?"
    r"(?P<test>String(?:Not)?(?:Equals|EqualsIgnoreCase|Like)|Arn(?:Not)?(?:Equals|Like)"
    r"|(?:Numeric|Date)(?:(?:Not)?Equals|(?:Less|Greater)Than(?:Equals)?)"
    r"|(?:Not)?IpAddress|Bool|BinaryEquals)(?P<optional>IfExists)?"
)
SIGNS = {"Equals": "=", "LessThan": "<", "GreaterThan": ">"}
SIGNS |= {"LessThanEquals": "<=", "GreaterThanEquals": ">="}
VARIABLE = r"\$\{([^{},]*)(?:, '([^']*)')?\}"
NOT_COLON = '(re.diff re.allchar (str.to_re ":"))'
IPV6 = 2**32
"""Where IPv6 addresses start on the one line that holds both families."""


def every(parts):
    return f"(and true {' '.join(parts)})"


def some(parts):
    return f"(or false {' '.join(parts)})"


def negated(part, when=True):
    return f"(not {part})" if when else part


def truth(value):
    return "true" if value else "false"


def string(text):
    return '"' + re.sub(r"[^ !#-\[\]-~]", lambda c: f"\\u{{{ord(c[0]):x}}}", text) + '"'


def real(value):
    value = Fraction(value)
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


def scalar(kind, text):
    """The text as a point on a line, or None if it is not of the kind."""
    try:
        if kind == "Ip":
            return int(address := ip_address(text)) + IPV6 * (address.version == 6)
        if kind == "Date" and re.match(r"\d{4}($|-)", text):
            moment = datetime.fromisoformat(text + "0000-01-01"[len(text) :])
            return Fraction(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        return Fraction(text)
    except ValueError:
        return None


def regex(pieces, confined=(), any_case=False):
    """A piece is `*`, `?`, or literal text in a list. `confined` wildcards do not match `:`."""
    steps = []
    for index, piece in enumerate(pieces):
        one = NOT_COLON if index in confined else "re.allchar"
        if isinstance(piece, str):
            steps.append(f"(re.* {one})" if piece == "*" else one)
        elif any_case:
            both = ((string(char.lower()), string(char.upper())) for char in piece[0])
            steps += [f"(re.union (str.to_re {a}) (str.to_re {b}))" for a, b in both]
        else:
            steps.append(f"(str.to_re {string(piece[0])})")
    return f'(re.++ (str.to_re "") (str.to_re "") {" ".join(steps)})'


def outline(pieces):
    """The pattern's own text. What a policy variable supplies gives it no structure."""
    return "".join(p if isinstance(p, str) else "\0" if len(p) > 1 else p[0] for p in pieces)


def header(pieces):
    return {i for i in range(len(pieces)) if outline(pieces[:i]).count(":") < 5}


def completed(pieces):
    written = outline(pieces)
    return pieces + [[":"], "*"] * (5 - written.count(":")) if written[:4] == "arn:" else pieces


def keeps_to_fields(written):
    """Whether the ARN names a type of resource, or its service's ARNs have no sixth colon."""
    if written.count(":") < 5:
        return False
    _, _, service, _, _, rest = written.split(":", 5)
    tails = [arn.split(":", 5)[5] for arn in catalog.arn_formats(service)]
    kind = re.match(r"/?[\w-]+[:/]", rest)
    typed = kind and any(tail.startswith(kind[0]) for tail in tails)
    return typed or (tails and ":" not in "".join(tails))


@cache
def _context():
    return z3.Context()


class Oracle:
    """Formulas about one request, of which some parts are given and z3 chooses the rest."""

    def __init__(self, reading, given, lists, action=None, resource=None):
        """`given` has a value, or None, for each key that is not free. `lists` has how many
        values each free key may hold. `reading` settles the points that AWS leaves open."""
        self.reading, self.given, self.lists = reading, given, lists
        self.declared, self.facts = {}, []
        self.action = self.free("action", "String") if action is None else string(action.lower())
        self.resource = self.free("resource", "String") if resource is None else string(resource)
        if action is None:
            name = f"(re.+ {NOT_COLON})"
            self.facts.append(f'(str.in_re {self.action} (re.++ {name} (str.to_re ":") {name}))')

    def satisfiable(self, formula):
        """None if z3 cannot tell within its steps."""
        names = "".join(f"(declare-const {name} {sort})" for name, sort in self.declared.values())
        script = (
            f"(push){names}(assert {every([*self.facts, formula])})(set-option :rlimit {STEPS})"
        )
        script += "(check-sat)(set-option :rlimit 0)(pop)"
        reply = z3.Z3_eval_smtlib2_string(_context().ref(), script)
        return {"sat": True, "unsat": False, "unknown": None}[reply.strip()]

    def free(self, name, sort="Bool"):
        return self.declared.setdefault(name, (f"v{len(self.declared)}", sort))[0]

    def allows(self, layers):
        """Each layer is a list of policy documents, of which one must allow."""
        found = [
            [
                (statement["Effect"], self.applies(statement, policy["Version"] == "2012-10-17"))
                for policy in layer
                for statement in policy["Statement"]
            ]
            for layer in layers
        ]
        denied = some(term for layer in found for effect, term in layer if effect == "Deny")
        granted = (some(term for effect, term in layer if effect == "Allow") for layer in found)
        return every([*granted, negated(denied)])

    def applies(self, statement, substitutes):
        actions = statement.get("Action") or statement["NotAction"]
        resources = statement.get("Resource") or statement["NotResource"]
        crosses = "STAR_CROSSES_COLON" in self.reading
        covered = some(
            self.covers(completed(pieces), crosses)
            for text in resources
            if (pieces := self.pieces(text, True, substitutes)) is not None
        )
        conditions = (
            self.holds(name, key.lower(), values, substitutes)
            for name, keys in statement["Condition"].items()
            for key, values in keys.items()
        )
        named = negated(self.names(actions), "NotAction" in statement)
        return every([named, negated(covered, "NotResource" in statement), *conditions])

    def names(self, actions):
        patterns = (self.pieces(action.lower(), True, False) for action in actions)
        return some(f"(str.in_re {self.action} {regex(pieces)})" for pieces in patterns)

    def asks_about(self, resources):
        written = [self.pieces(text, True, False) for text in resources]
        loose = [pieces for pieces in written if "*" in pieces[:-1]]
        return some(self.covers(pieces, True) for pieces in [*map(completed, written), *loose])

    def covers(self, pieces, crosses):
        confined = header(pieces) if keeps_to_fields(outline(pieces)) else set()
        for index, piece in enumerate(pieces[:-1] if not crosses else ()):
            if piece == "*" and outline(pieces[index + 1 :])[0] != ":":
                confined.add(index)
        return f"(str.in_re {self.resource} {regex(pieces, confined)})"

    def pieces(self, text, wildcards, substitutes):
        """None if a policy variable has no value. Every key that one reads must be given."""
        found = []
        for match in re.finditer(VARIABLE + r"|." if substitutes else r"()().", text, re.DOTALL):
            key = match[1] and match[1].lower()
            if not key:
                found.append(match[0] if wildcards and match[0] in "*?" else [match[0]])
            elif key in "*?$":
                found.append([key])
            elif isinstance(value := self.given[key], str) or (value := match[2]) is not None:
                found.append([value, key])
            else:
                return None
        merged = []
        for plain, run in groupby(found, lambda piece: isinstance(piece, list) and len(piece) == 1):
            run = list(run)
            if plain:
                merged.append([outline(run)])
            else:
                merged += [p for i, p in enumerate(run) if not (i and p == run[i - 1] == "*")]
        return merged

    def holds(self, name, key, values, substitutes):
        present, listed, members = self.members(key)
        if name == "Null":
            return some(negated(present, value == "true") for value in values)
        operator = OPERATOR.fullmatch(name)
        read = [k for value in values for k, _ in re.findall(VARIABLE, value) if k not in "*?$"]
        if not operator or (substitutes and read and "Binary" in name):
            return self.free((name, key, frozenset(values), substitutes))
        test, negative = operator["test"].replace("Not", ""), "Not" in name

        def passes(member):
            return some(self.compares(test, member, value, substitutes) for value in values)

        if operator["set"] == "AnyValue":
            held = some(every([has, negated(passes(m), negative)]) for has, m in members)
            absent = operator["optional"] and "ANY_IF_EXISTS" in self.reading
        elif operator["set"]:
            held = every(f"(=> {has} {negated(passes(m), negative)})" for has, m in members)
            absent = True
        else:
            held = negated(every([negated(listed), *(passes(m) for _, m in members[:1])]), negative)
            absent = operator["optional"] or negative
        return f"(ite {present} {held} {truth(absent)})"

    def members(self, key):
        """Whether the key is present, whether it is a list, and its values if each is there."""
        if key in self.given:
            value = self.given[key]
            values = [value] if isinstance(value, str) else value or []
            return truth(values), truth(isinstance(value, tuple)), [("true", v) for v in values]
        count = self.lists.get(key, 0)
        listed = self.free(("listed", key)) if count else "false"
        more = [(every([listed, self.free(("has", key, i))]), (key, i)) for i in range(1, count)]
        return self.free(("present", key)), listed, [("true", (key, 0)), *more]

    def equals(self, key, text):
        present, listed, members = self.members(key)
        first = (f"(= {self.text(member)} {string(text)})" for _, member in members[:1])
        return every([present, negated(listed), *first])

    def text(self, member):
        return string(member) if isinstance(member, str) else self.free(member, "String")

    def compares(self, test, member, value, substitutes):
        if kind := re.match(r"Numeric|Date|Ip", test):
            return self.orders(kind[0], test.removeprefix(kind[0]), member, value)
        if test == "Bool" and not isinstance(member, str):
            return negated(self.free(("flag", member)), value.lower() == "false")
        pieces = self.pieces(value, test == "StringLike" or "Arn" in test, substitutes)
        if pieces is None:
            return "false"
        whole = "Arn" in test and outline(pieces).count(":") >= 5
        short = "Arn" in test and not whole and pieces != ["*"] and ("*" in pieces or "?" in pieces)
        if short and "SHORT_ARN_MATCHES" not in self.reading:
            return "false"
        pattern = regex(pieces, header(pieces) if whole else (), "Case" in test or test == "Bool")
        return f"(str.in_re {self.text(member)} {pattern})"

    def orders(self, kind, relation, member, value):
        if isinstance(member, str):
            point = scalar(kind, member)
            if point is None:
                return "false"
            point = real(point)
        elif kind == "Ip":
            point = f"(to_real {self.free((kind, member), 'Int')})"
            self.facts.append(f"(<= 0.0 {point} {real(IPV6 + 2**128 - 1)})")
        else:
            point = self.free((kind, member), "Real")
        if kind != "Ip":
            bound = scalar(kind, value)
            return "false" if bound is None else f"({SIGNS[relation]} {point} {real(bound)})"
        try:
            block = ip_network(value, strict=False)
        except ValueError:
            return "false"
        first, last = (real(scalar(kind, str(block[end]))) for end in (0, -1))
        return f"(<= {first} {point} {last})"
