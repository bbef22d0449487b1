"""Reads an install's identities, and pairs each with the one that the stack creates."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.app.model import App
from policykit.clouds.live import Account, Connection, LiveReader, LiveRole, UnreadError, bare_role
from policykit.clouds.native import native
from policykit.core.errors import did_you_mean, error
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.template import REGION, Variable
from policykit.core.wording import listed
from policykit.drift import values
from policykit.drift.model import UNREAD, Drift, Expected
from policykit.drift.proofs import Kind, Pair, prove_pairs, undecided


def check_drift(app: App, source: Path | Connection, expected: Expected) -> Drift:
    """`source` is an export, or the way to the live account."""
    app = _toggled(native(app), expected)
    reader: LiveReader = import_module(f"policykit.clouds.{app.cloud}.live")
    account = reader.saved(source) if isinstance(source, Path) else reader.connect(source)
    try:
        install = _install(app, account)
    except UnreadError as cause:
        roles = tuple(undecided(role.id, str(cause)) for role in app.roles)
        return Drift(app.install, roles, (unread_finding("app", str(cause)),))
    known = install.values | values.stated(app, expected.values)
    app = replace(app, install=install, roles=values.bound(app.roles, known))
    pairs = list(_own(app, reader, account, expected.runner))
    gaps = []
    try:
        for name, live in account.strays(app, expected.runner):
            pairs.append(Pair(bare_role(app, name, name), Kind.STRAY, live))
    except UnreadError as cause:
        gaps.append(("app", str(cause)))
    gaps += [(p.role.id, why) for p in pairs for why in (p.live.unread, *p.live.doubts) if why]
    if assumed := _runners_region(app, pairs):
        install = replace(install, region=assumed)
        pairs = [replace(p, role=values.bound(p.role, {REGION: assumed})) for p in pairs]
    guessed = values.guessed(app, [(pair.role, pair.live) for pair in pairs if pair.comparable])
    found = prove_pairs(replace(app, install=install), [_filled(app, p, guessed) for p in pairs])
    secrets = [v for variable, v in (known | guessed).items() if values.is_sensitive(app, variable)]
    roles = tuple(values.masked(role, secrets) for role in found.roles)
    return Drift(install, roles, (*found.findings, *_gaps(gaps)), assumed is not None)


def unread_finding(subject: str, why: str) -> Finding:
    message = f"drift cannot be ruled out: {why}"
    return Finding(UNREAD, Severity.ERROR, subject, message, verdict=Verdict.UNDECIDED)


def _toggled(app: App, expected: Expected) -> App:
    ids = [role.id for role in app.roles]
    for id in (*expected.enable, *expected.disable):
        if id not in ids:
            help = did_you_mean(id, ids) or f"its roles are {listed(ids, len(ids))}"
            raise error(f"the app has no role `{id}`", help=help)
        if id in expected.enable and id in expected.disable:
            raise error(f"role `{id}` cannot be both on and off")
    toggles = dict.fromkeys(expected.enable, True) | dict.fromkeys(expected.disable, False)
    roles = (replace(role, enabled=toggles.get(role.id, role.enabled)) for role in app.roles)
    return replace(app, roles=tuple(roles))


def _install(app: App, account: Account) -> Install:
    """The one that was named, or else the only one that the account holds."""
    given, actual = app.install.account_id, account.id()
    if given and actual and given.lower() != actual.lower():
        raise error(f"these are the roles of `{actual}`, and the install is in `{given}`")
    ids = [app.install.id] if app.install.id else sorted(account.installs(app))
    if len(ids) != 1:
        held = f"the installs {listed(ids)}" if ids else "no install of this app"
        raise error(f"the account holds {held}", help="name one with `--install-id`")
    return replace(app.install, id=ids[0], account_id=given or actual)


def _own(app: App, reader: LiveReader, account: Account, runner: str | None) -> Iterator[Pair]:
    for role in app.roles:
        yield Pair(role, Kind.ROLE, _read(partial(account.role, app, role, runner)))
    if runner is None:
        own = reader.compiled_runner(app)
        taken = any(role.id == own.id for role in app.roles)
        own = replace(own, id="the runner") if taken else own
        yield Pair(own, Kind.RUNNER, _read(partial(account.runner, app)))


def _runners_region(app: App, pairs: Iterable[Pair]) -> str | None:
    """Where the runner may write its log. The app's own roles are no witness to the region."""
    runner = [(p.role, p.live) for p in pairs if p.kind is Kind.RUNNER and p.comparable]
    return values.region(values.guessed(app, runner))


def _read(read: Callable[[], LiveRole]) -> LiveRole:
    try:
        return read()
    except UnreadError as cause:
        return LiveRole(None, unread=str(cause))


def _filled(app: App, pair: Pair, guessed: Mapping[Variable, str]) -> Pair:
    """Without a value for each variable, every use of one would be a difference."""
    open_ = values.open_variables(pair.role) if pair.comparable else ()
    doubts = (*pair.live.doubts, *values.doubts(app, open_, guessed))
    live = replace(values.bound(pair.live, guessed), doubts=doubts)
    return Pair(values.bound(pair.role, guessed), pair.kind, live)


def _gaps(gaps: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    """One finding for each cause, however many subjects it has."""
    subjects: dict[str, list[str]] = {}
    for subject, why in gaps:
        subjects.setdefault(why, []).append(subject)
    for why, ids in subjects.items():
        yield unread_finding("app" if ids[1:] else ids[0], why)
