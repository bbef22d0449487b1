"""What is still open once the roles are hardened, and no edit to a role can close."""

from collections.abc import Iterator

from policykit.app.roles import CloudName, RoleKind
from policykit.checks.phases import Phase
from policykit.checks.proofs import Proofs
from policykit.core.capabilities import CapabilityName as Name
from policykit.core.capabilities import Route
from policykit.core.wording import listed
from policykit.harden.proposal import Note

_WATCHED = (Name.READ_CUSTOMER_SECRETS, Name.ESCALATE)


def remaining(proofs: Proofs) -> Iterator[Note]:
    app = proofs.app
    for proved in proofs.roles:
        role = proved.role
        unproved = any(proved.capabilities[name].answer is not Route.NO for name in _WATCHED)
        if role.kind is RoleKind.PROVISION and role.enabled and proved.in_stack and unproved:
            message = (
                f"the runner can take `{role.id}` for as long as it is switched on, so the "
                "customer must switch it off after the install"
            )
            yield Note(message, location=role.span)
    day = proofs.runner[Phase.ORDINARY_DAY]
    if left := [name for name in _WATCHED if day.capabilities[name].answer is not Route.NO]:
        yield Note(f"on an ordinary day, the runner is not proved free of {listed(left)}")
    if synced := [secret for secret in app.secrets if secret.synced_to]:
        message = (
            f"a role that administers the cluster can read the synced copy of "
            f"{listed(secret.name for secret in synced)}, whatever its cloud permissions"
        )
        yield Note(message, location=synced[0].span)
    if app.cloud is CloudName.AWS and any(role.boundary for role in app.roles):
        yield Note("Nuon's Terraform stack attaches no boundary: install with CloudFormation")
