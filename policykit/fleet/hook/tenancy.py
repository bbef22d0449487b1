"""Which installs a tenant's or an owner's token is for, and as whom it acts on the fleet."""

from policykit.admission.hook.tokens import Caller
from policykit.core.errors import Problem
from policykit.fleet.hook.apart import Apart
from policykit.fleet.model import ForbiddenError, Principal
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.tables import Fleet
from policykit.store import Transaction


class Tenancy:
    def __init__(self, fleet: Fleet, directories: Directories, proofs: Apart) -> None:
        self._fleet, self.directories, self.proofs = fleet, directories, proofs

    def revision(self, within: Transaction) -> int:
        return self._fleet.revision(within)

    def installs(self, caller: Caller, within: Transaction) -> tuple[str, ...]:
        rows = self.acting(caller).own_rows(within, "SELECT id FROM fleet_installs", None)
        return tuple(key for (key,) in rows)

    def acting(self, caller: Caller) -> Fleet:
        if caller.installs is not None and not caller.tenant:
            help = "create one with `--tenant`, or for every install"
            raise ForbiddenError(Problem("a token for single installs has no fleet", help=help))
        principal = Principal(tenant=caller.tenant, owner=caller.owner, name=caller.name)
        return self._fleet.acting_as(principal)
