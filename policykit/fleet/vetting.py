"""Checks installs before they are stored, and takes their sensitive inputs out."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.app.supplied import checked_install
from policykit.core.errors import PolicykitError, Problem
from policykit.core.source import Span
from policykit.fleet.apps import app_of
from policykit.fleet.model import FleetInstall

MOST_PROBLEMS = 20
_LONGEST_NAME = 200
_SPREADSHEET = "a spreadsheet does this to long numbers: format the column as text, and retype it"
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_ACCOUNTS = {
    CloudName.AWS: r"\d{12}",
    CloudName.AZURE: r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    CloudName.GCP: r"(.+:)?[a-z][a-z0-9-]{5,29}",
}


def vetted(
    installs: Sequence[FleetInstall], spans: Sequence[Span | None]
) -> tuple[list[FleetInstall], tuple[str, ...]]:
    """The installs as they may be stored, and the names of the inputs that were left out."""
    apps: dict[tuple[str, CloudName | None], App | Problem] = {}
    first: dict[str, Span | None] = {}
    problems: list[Problem] = []
    ready, withheld = [], set[str]()
    for install, span in zip(installs, spans, strict=True):
        if not (faults := list(_faults(install))):
            key = install.app, install.cloud
            apps[key] = apps.get(key) or _loaded(install)
            ready.append(_for_app(install, apps[key], faults))
            withheld |= install.inputs.keys() - ready[-1].inputs.keys()
        if install.id in first:
            earlier = first[install.id]
            faults.append(Problem(f"`{install.id}` is listed twice", help=_also(earlier)))
        first.setdefault(install.id, span)
        problems += (_placed(fault, install, span) for fault in faults)
        if len(problems) >= MOST_PROBLEMS:
            break
    if problems:
        raise PolicykitError(*problems)
    return ready, tuple(sorted(withheld))


def _also(span: Span | None) -> str | None:
    return f"it is also at {span}" if span else None


def _placed(fault: Problem, install: FleetInstall, span: Span | None) -> Problem:
    if span:
        return replace(fault, span=span)
    return replace(fault, message=f"{install.id}: {fault.message}")


def _faults(install: FleetInstall) -> Iterator[Problem]:
    for name in ("id", "tenant", "environment", "owner", "app"):
        if not getattr(install, name):
            yield Problem(f"`{name}` is empty")
    labels = [text for pair in install.labels.items() for text in pair]
    names = [install.tenant, install.environment, install.owner, install.app_version, *labels]
    if not all(name.isprintable() and len(name) <= _LONGEST_NAME for name in names):
        yield Problem(f"a name or label must be one line of at most {_LONGEST_NAME} characters")
    if install.app and not _is_directory(install.app):
        yield Problem(f"the app `{install.app}` is not a directory")
    account = install.account or ""
    for text in filter(_ROUNDED.fullmatch, (install.id, account)):
        yield Problem(f"`{text}` has lost some of its digits", help=_SPREADSHEET)
    if account.isdigit() and len(account) < 12:
        message = (
            f"the account `{account}` has fewer than 12 digits: it may have lost leading zeros"
        )
        yield Problem(message, help=_SPREADSHEET)


def _is_directory(path: str) -> bool:
    try:
        return path.isprintable() and Path(path).is_dir()
    except OSError:
        return False


def _loaded(install: FleetInstall) -> App | Problem:
    try:
        return app_of(install, Install())
    except PolicykitError as cause:
        return cause.problems[0]


def _for_app(install: FleetInstall, app: App | Problem, faults: list[Problem]) -> FleetInstall:
    """An app that is broken is for `fleet check` to report, unless a secret could slip in."""
    install = replace(install, app=str(Path(install.app).absolute()))
    if isinstance(app, Problem):
        checked_install(replace(install.values, inputs={}), (), faults)
        if install.inputs:
            message = "the app cannot be read, so it is not known which inputs are sensitive"
            faults.append(Problem(message, help=str(app)))
        return install
    public = checked_install(install.values, app.inputs, faults).inputs
    if install.account and not (faults or re.fullmatch(_ACCOUNTS[app.cloud], install.account)):
        faults.append(Problem(f"`{install.account}` is not an account on `{app.cloud}`"))
    return replace(install, cloud=app.cloud, inputs=public)
