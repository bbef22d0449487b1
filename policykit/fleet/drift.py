"""Checks installs for drift: their roles, and the infrastructure of their packages."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.clouds.live import Connection, connection
from policykit.core.errors import PolicykitError, error
from policykit.core.files import write_files
from policykit.core.findings import Finding, Severity
from policykit.core.published import Data
from policykit.core.wording import listed
from policykit.drift.check import check_drift, unread_finding
from policykit.drift.model import Drift, Expected
from policykit.drift.render import drift_data
from policykit.fleet import inventory, releases, stacks
from policykit.fleet.apps import app_of
from policykit.fleet.credentials import file_name, read_credentials
from policykit.fleet.iac import UNKNOWN, Change, Site, adapter_for
from policykit.fleet.model import FleetInstall
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.worker import with_default_states
from policykit.fleet.tables import Fleet
from policykit.fleet.toggles import toggles
from policykit.log import Emitted
from policykit.packages.model import Package

INFRASTRUCTURE = "drift-infrastructure"
_VALUE = "drift-value:"


class DriftSources(Struct, frozen=True, kw_only=True):
    """The directories that tell of each install. The process's own credentials are never used."""

    credentials: Path | None = None
    """Holds `INSTALL.toml`."""
    exports: Path | None = None
    """Holds `INSTALL.json`, or on Azure and GCP `INSTALL/`. An export comes before credentials."""
    states: Path | None = None
    """Where rollouts keep the state of infrastructure, if not beside a SQLite database."""


def check_install(
    fleet: Fleet,
    id: str,
    sources: DriftSources,
    *,
    expected: Expected | None = None,
    cause: Data | None = None,
) -> Drift:
    """Checks one install, and logs the result as `drift.checked`, with `cause` added to its data.

    Raises only if the principal has no such install, or the database fails. Any other failure is
    an undecided result. The install's labels come before `expected`.
    """
    install = inventory.install(fleet, id)
    drift = _roles(install, sources, expected or Expected())
    drift = replace(drift, findings=(*drift.findings, *_packages(fleet, install, sources)))
    data = {**(cause or {}), **_summary(drift)}
    event = Emitted(
        type="drift.checked",
        subject=id,
        install=id,
        tenant=install.tenant,
        actor=fleet.principal.actor,
        data=data,
    )
    # `Fleet.record` would make every cache reload, though the fleet has not changed.
    fleet.log.append([event])
    return drift


def _roles(install: FleetInstall, sources: DriftSources, expected: Expected) -> Drift:
    try:
        app = app_of(install)
        return check_drift(app, _source(install, app, sources), _expected(install, app, expected))
    except Exception as cause:  # noqa: BLE001 (one install must not end the run)
        return Drift(install.values, findings=(_failure("app", cause),))


def _source(install: FleetInstall, app: App, sources: DriftSources) -> Path | Connection:
    name = file_name(install.id) + (".json" if app.cloud is CloudName.AWS else "")
    if sources.exports and ((sources.exports / name).exists() or not sources.credentials):
        return sources.exports / name
    credentials = _credentials(install, sources)
    return connection(install.account, credentials, credentials.get("POLICYKIT_ENDPOINT"))


def _credentials(install: FleetInstall, sources: DriftSources) -> dict[str, str]:
    if sources.credentials is None:
        raise error(f"there are no credentials for `{install.id}`", help="pass `--credentials`")
    return read_credentials(sources.credentials, install.id)


def _expected(install: FleetInstall, app: App, common: Expected) -> Expected:
    """A selection can span apps, so a common toggle counts only where there is such a role."""
    labels, own = install.labels, toggles(install)
    free = {role.id for role in app.roles} - own.keys()
    on, off = ([id for id in own if own[id] is state] for state in (True, False))
    return replace(
        common,
        enable=[*on, *(id for id in common.enable if id in free)],
        disable=[*off, *(id for id in common.disable if id in free)],
        runner=labels.get("drift-runner"),
        values={k.removeprefix(_VALUE): v for k, v in labels.items() if k.startswith(_VALUE)},
    )


def _packages(fleet: Fleet, install: FleetInstall, sources: DriftSources) -> Iterator[Finding]:
    states = with_default_states(Directories(states=sources.states), fleet.database).states
    sources = replace(sources, states=states)
    for assignment in stacks.stacks(fleet, [install.id]).get(install.id, ()):
        try:
            yield from _infrastructure(releases.load(fleet, assignment.release), install, sources)
        except Exception as cause:  # noqa: BLE001 (one install must not end the run)
            yield _failure(assignment.release.name, cause)


def _infrastructure(
    package: Package, install: FleetInstall, sources: DriftSources
) -> Iterator[Finding]:
    for piece in (p for p in package.infrastructure if install.cloud in (None, p.cloud)):
        subject = f"{package.name}/{piece.name}"
        credentials = _credentials(install, sources)
        if sources.states is None:
            raise error(f"the state of `{subject}` was not given", help="pass `--states`")
        with TemporaryDirectory(prefix="policykit-") as directory:
            write_files(Path(directory), package.files)
            site = Site(
                package=package.name,
                directory=Path(directory),
                infrastructure=piece,
                install=install.values,
                credentials=credentials,
                states=sources.states,
            )
            with adapter_for(site) as adapter:
                yield from _differences(subject, adapter.drift())


def _differences(subject: str, changes: Sequence[Change]) -> Iterator[Finding]:
    if repairs := [change for change in changes if change.action != UNKNOWN]:
        message = f"`{subject}` differs from its package in {listed(c.address for c in repairs)}"
        notes = tuple(f"to repair: {change.action} `{change.address}`" for change in repairs)
        help = "undo the change in the account"
        yield Finding(INFRASTRUCTURE, Severity.ERROR, subject, message, help=help, notes=notes)
    if unchecked := [change.address for change in changes if change.action == UNKNOWN]:
        yield unread_finding(subject, f"the tool of `{subject}` did not check {listed(unchecked)}")


def _failure(subject: str, cause: Exception) -> Finding:
    """A stray exception's text could hold a credential, so only its type is told."""
    if not isinstance(cause, PolicykitError):
        return unread_finding(subject, f"the check failed with `{type(cause).__name__}`")
    problem = cause.problems[0]
    return replace(unread_finding(subject, str(replace(problem, help=None))), help=problem.help)


def _summary(drift: Drift) -> Data:
    """Without witnesses, which for one wide policy run to megabytes."""
    data = drift_data(drift)
    return {
        "drifted": data["drifted"],
        "grew": data["grew"],
        "region_assumed": drift.region_assumed,
        "roles": {role.role: str(role.change) for role in drift.roles},
        "findings": data["findings"],
    }
