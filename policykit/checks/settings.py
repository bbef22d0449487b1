"""Reads `policykit.toml`: settings, promises, waivers, and what the vendor says in the report."""

import re
from collections.abc import Iterator
from datetime import date

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.app.model import App
from policykit.app.table import Table
from policykit.checks.packages import package_names
from policykit.checks.phases import Phase
from policykit.checks.promises import RUNNER, Promise
from policykit.checks.questions import resource_pattern
from policykit.checks.vendor import Response, Topic, Vendor
from policykit.checks.waivers import Waiver
from policykit.core.capabilities import CapabilityName
from policykit.core.document import Located
from policykit.core.errors import PolicykitError, Problem, did_you_mean
from policykit.core.findings import Severity
from policykit.core.requests import Question
from policykit.core.source import Source
from policykit.core.template import Text
from policykit.core.toml_reader import read_toml

KEYS = {
    "file": (
        "version",
        "fail_on",
        "packages",
        "warn_when_undecided",
        "promises",
        "waivers",
        "vendor",
    ),
    "promise": ("role", "phase", "never", "always", "resources", "reason"),
    "waiver": ("rule", "subject", "reason", "owner", "expires"),
    "vendor": ("name", "contact", "release", "logo", "statements", "responses"),
    "statements": tuple(Topic),
    "response": ("rule", "subject", "text"),
}
_VERSION = 1
_LONGEST_STATEMENT = 400


class Settings(Struct, frozen=True):
    fail_on: Severity = Severity.ERROR
    packages: tuple[str, ...] = ()
    """Beside those that are on by default."""
    warn_when_undecided: tuple[str, ...] = ()
    """Rules whose undecided results do not block."""
    promises: tuple[Promise, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    vendor: Vendor = field(default_factory=Vendor)


def app_settings(app: App) -> Settings:
    return parse_settings(app.settings, app.install) if app.settings else Settings()


def parse_settings(source: Source, install: Install) -> Settings:
    problems: list[Problem] = []
    file = _strict(Table(read_toml(source), "file", problems))
    version = file.get("version")
    if version and not (isinstance(version, Located) and version.value == _VERSION):
        file.reject(f"this release reads only `version = {_VERSION}`", version.span)
    for name in file.strings("packages"):
        if name.value not in package_names():
            help = did_you_mean(name.value, package_names())
            file.reject(f"there is no rule package `{name.value}`", name.span, help)
    fail_on = file.choice("fail_on", Severity)
    promises = [_strict(table) for table in file.tables("promises", "promise")]
    waivers = [_waiver(_strict(table)) for table in file.tables("waivers", "waiver")]
    vendor = file.table("vendor", "vendor")
    settings = Settings(
        fail_on.value if fail_on else Severity.ERROR,
        tuple(name.value for name in file.strings("packages")),
        tuple(rule.value for rule in file.strings("warn_when_undecided")),
        tuple(promise for table in promises for promise in _promises(table, install)),
        tuple(filter(None, waivers)),
        _vendor(_strict(vendor)) if vendor else Vendor(),
    )
    if problems:
        # A mistyped key is both unknown and the reason why another is missing: say it once.
        first = {problem.span: problem for problem in problems[::-1]}
        raise PolicykitError(*(problem for problem in problems if first[problem.span] is problem))
    return settings


def _strict(table: Table) -> Table:
    known = KEYS[table.what]
    for key, _ in table.node.entries:
        if key.value not in known:
            help = did_you_mean(str(key.value), known) or f"the keys are {', '.join(known)}"
            table.reject(f"unknown setting `{key.value}`", key.span, help)
    return table


def _vendor(table: Table) -> Vendor:
    logo = table.string("logo")
    if logo and not logo.value.endswith(".svg"):
        help = "for a PNG or JPEG picture, use `report --logo FILE`"
        table.reject("`logo` must name an `.svg` file", logo.span, help)
    said = table.table("statements", "statements")

    return Vendor(
        name=table.text("name"),
        contact=table.text("contact"),
        release=table.text("release"),
        logo=logo,
        statements=dict(_statements(_strict(said))) if said else {},
        responses=tuple(
            Response(*(response.text(key, required=True) for key in KEYS["response"]))
            for response in map(_strict, table.tables("responses", "response"))
        ),
    )


def _statements(table: Table) -> Iterator[tuple[Topic, str]]:
    """They stand among the computed answers, which a long one would push off the first page."""
    for topic in Topic:
        if said := table.string(topic):
            if len(said.value) > _LONGEST_STATEMENT:
                table.reject(f"a statement has at most {_LONGEST_STATEMENT} characters", said.span)
            yield topic, said.value


def _waiver(table: Table) -> Waiver | None:
    rule, subject, reason, owner = (table.text(key, required=True) for key in KEYS["waiver"][:4])
    if (written := table.string("expires", required=True)) is None:
        return None
    try:
        expires = date.fromisoformat(written.value)
    except ValueError:
        table.reject("`expires` must be a date", written.span, "write it as 2030-01-31")
        return None
    place = table.get("rule") or table.node
    return Waiver(
        rule=rule, subject=subject, reason=reason, owner=owner, expires=expires, span=place.span
    )


def _promises(table: Table, install: Install) -> Iterator[Promise]:
    """One promise for each capability or action that the table lists."""
    role, phase = table.string("role", required=True), table.choice("phase", Phase)
    resources = tuple(_resource(table, text, install) for text in table.strings("resources"))
    claims = [(key, word) for key in ("never", "always") for word in table.strings(key)]
    if not claims:
        table.reject("this promise has neither `never` nor `always`")
    if role is None:
        return
    if phase and role.value != RUNNER:
        table.reject('only a promise with `role = "runner"` has a phase', phase.span)
    for key, word in claims:
        if claim := _claim(table, word, resources, role.value):
            yield Promise(
                role=role,
                phase=phase.value if phase else Phase.ORDINARY_DAY,
                never=key == "never",
                claim=claim,
                reason=table.text("reason"),
                span=word.span,
            )


def _claim(
    table: Table, word: Located[str], resources: tuple[Text, ...], role: str
) -> CapabilityName | Question | None:
    if word.value in list(CapabilityName):
        if resources:
            table.reject("a capability takes no `resources`", word.span, "name actions instead")
        return CapabilityName(word.value)
    if not re.search("[:./*]", word.value):
        help = did_you_mean(word.value, CapabilityName) or "name a capability, or a cloud's action"
        table.reject(f"unknown capability `{word.value}`", word.span, help)
    elif role == RUNNER:
        table.reject("a promise about the runner names capabilities, not actions", word.span)
    else:
        return Question((word.value,), resources or ("*",))
    return None


def _resource(table: Table, written: Located[str], install: Install) -> Text:
    try:
        return resource_pattern(written.value, install, written.span)
    except PolicykitError as cause:
        table.problems.extend(cause.problems)
        return written.value
