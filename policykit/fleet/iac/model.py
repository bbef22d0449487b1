"""What every infrastructure tool is given, and what it must do."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from policykit.app.install import Install
from policykit.core.errors import PolicykitError, error
from policykit.fleet.credentials import file_name
from policykit.jobs.masking import masker
from policykit.jobs.model import Job
from policykit.packages.infrastructure import Infrastructure

UNKNOWN = "unknown"
_SECRET_VARIABLE = re.compile("SECRET|TOKEN|PASS|KEY|CREDENTIALS")


class Site(Struct, frozen=True, kw_only=True, eq=False):
    """One piece of a package's infrastructure, in one install."""

    package: str
    directory: Path
    """The package's."""
    infrastructure: Infrastructure
    install: Install
    credentials: Mapping[str, str]
    """Environment variables. The tool gets these, and none of the process's own."""
    states: Path
    """The directory under which every install's state is kept."""

    @property
    def source(self) -> Path:
        path = (self.directory / self.infrastructure.path).resolve()
        if not (path.is_relative_to(self.directory.resolve()) and path.exists()):
            raise error(f"the package `{self.package}` has no `{self.infrastructure.path}`")
        return path

    @property
    def state(self) -> Path:
        parts = map(file_name, (str(self.install.id), self.package, self.infrastructure.name))
        return self.states.absolute().joinpath(*parts)

    @property
    def stack(self) -> str:
        """A name that every cloud takes, and that installs in one account do not share."""
        parts = (str(self.install.id), self.package, self.infrastructure.name)
        words = re.sub("[^a-z0-9]+", "-", "-".join(parts).lower())[:44]
        return f"policykit-{words}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:8]}"

    @property
    def variables(self) -> dict[str, str]:
        install = self.install
        own = {"install_id": install.id, "account_id": install.account_id, "region": install.region}
        known = {**install.inputs, **own}
        for name in self.infrastructure.variables:
            if known.get(name) is None:
                raise error(f"`{self.package}` needs `{name}`, which `{install.id}` does not have")
        return {name: str(known[name]) for name in self.infrastructure.variables}

    def failure(self, message: str) -> PolicykitError:
        """An error that may repeat what a tool said, less the credentials and inputs."""
        secrets = [v for name, v in self.credentials.items() if _SECRET_VARIABLE.search(name)]
        return error(masker([*secrets, *self.install.inputs.values()])(message))

    def __repr__(self) -> str:
        return f"Site({self.stack!r})"


class Change(Struct, frozen=True):
    address: str
    action: str
    """`create`, `update`, `replace`, `delete` or `forget`. In drift, `UNKNOWN` if unchecked."""


class Plan(Struct, frozen=True):
    jobs: tuple[Job, ...]
    """What the gate must allow. None if there is nothing to do."""
    changes: tuple[Change, ...] = ()
    artifact: str = ""
    """What names exactly this plan to its tool: a digest, or a change set."""


class Adapter(Protocol):
    """Each method raises `PolicykitError` if the tool fails."""

    @property
    def site(self) -> Site: ...

    def plan(self, destroy: bool = False) -> Plan:
        """Changes no resource."""

    def apply(self, plan: Plan) -> None: ...

    def destroy(self, plan: Plan) -> None: ...

    def drift(self) -> tuple[Change, ...]:
        """What it would take to make the account match the package again."""
