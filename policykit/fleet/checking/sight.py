"""What the text of an app's roles and promises can see of an install's values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import asdict, replace

from policykit.app.expressions import read_expression
from policykit.app.model import App
from policykit.app.state import variable_at
from policykit.checks.packages import RulePackage
from policykit.checks.settings import app_settings
from policykit.clouds.native import native
from policykit.core.source import Source, Span
from policykit.core.template import Template, Text, Variable, VariableKind, parts, variables

_PROSE = {"description", "display_name", "reason"}
# A quote opens a string in a condition, which may be compared as a prefix or a suffix.
_OPEN = r"""[*?"']"""
_RUN = re.compile(rf"(?:(?<={_OPEN})())?([a-z0-9]+)(?:(?={_OPEN})())?")
_WORD = re.compile("[A-Za-z0-9]+")
_NUMBER = re.compile(r"\A\d+\Z|\d{3,}")
_COMPARISON = re.compile(r"(Numeric|Date)(Not|Equals|Less|Greater)", re.IGNORECASE)


class Sight(Struct, frozen=True):
    """Patterns tell two values apart only by the letters and digits that they spell out."""

    spelt: re.Pattern[str]
    """Matches a word of a value on which some literal in a pattern could fall."""
    read: frozenset[Variable]
    computed: frozenset[Variable]
    """Those that an expression reads, which can do anything with them."""
    joined: frozenset[Variable]
    """Those that run into other text, so that their words are not their own."""
    compares_numbers: bool

    @classmethod
    def of(cls, app: App, packages: Sequence[RulePackage]) -> "Sight":
        promised = [source for package in packages for source in package.promises(app.cloud)]
        settings = [app_settings(replace(app, settings=own)) for own in (app.settings, *promised)]
        names = [secret.name for secret in app.secrets]
        texts = set(_texts([app.roles, native(app).roles, names, settings]))
        literals = {part for text in texts for part in parts(text) if isinstance(part, str)}
        runs = {run for literal in literals for run in _runs(literal)}
        named = variables(texts)
        computed = {read for variable in named for read in _in_expression(variable)}
        return cls(
            re.compile("|".join(sorted(runs))),
            frozenset([*named, *computed]),
            frozenset(computed),
            frozenset(variable for text in texts for variable in _joined(text)),
            any(map(_COMPARISON.search, literals)),
        )

    def sees(self, value: str) -> bool:
        return any(map(self.spelt.fullmatch, _WORD.findall(value.lower())))

    def outline(self, variable: Variable, value: str) -> str:
        """The value with `#` for each digit of a number that no pattern can see.

        Swapping one value for another of the same outline changes no match, and no length.
        """
        if variable in self.joined or (self.compares_numbers and value[0].isdigit()):
            return value
        return _WORD.sub(lambda word: self._blurred(word[0]), value)

    def _blurred(self, word: str) -> str:
        """A digit or two beside letters stay: a cloud's own policies spell `s3` and `route53`."""
        if self.spelt.fullmatch(word.lower()):
            return word
        return _NUMBER.sub(lambda number: "#" * len(number[0]), word)


def _runs(literal: str) -> Iterator[str]:
    for run in _RUN.finditer(literal.lower()):
        before, after = ("" if run[side] is None else ".*" for side in (1, 3))
        yield f"{before}{run[2]}{after}"


def _texts(value: object) -> Iterator[Text]:
    if isinstance(value, str | Template):
        yield value
    elif isinstance(value, int):
        yield str(value)
    elif isinstance(value, list | tuple):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, Struct) and not isinstance(value, Span):
        yield from _texts([item for key, item in asdict(value).items() if key not in _PROSE])


def _in_expression(variable: Variable) -> Iterable[Variable]:
    """Any other variable stays one whatever is filled in: a path, or a random value."""
    source = variable.name
    if variable.kind is not VariableKind.EXPRESSION or not source.endswith("}}"):
        return ()
    return map(variable_at, read_expression(source, Source("role", source).span()).paths)


def _joined(text: Text) -> Iterator[Variable]:
    for left, right in pairwise(parts(text)):
        ends = (
            left[-1] if isinstance(left, str) else "x",
            right[0] if isinstance(right, str) else "x",
        )
        if "".join(ends).isalnum():
            yield from (part for part in (left, right) if isinstance(part, Variable))
