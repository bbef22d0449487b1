"""What is still open once the roles are hardened, and no edit to a role can close."""

from collections.abc import Iterator

from policykit.app.roles import CloudName
from policykit.checks.phases import Phase, is_on
from policykit.checks.proofs import Proofs
from policykit.core.capabilities import CapabilityName as Name
from policykit.core.capabilities import Route
from policykit.core.wording import listed
from policykit.hardening.proposal import Note

_WATCHED = (Name.READ_CUSTOMER_SECRETS, Name.ESCALATE)


def remaining(proofs: Proofs) -> Iterator[Note]:
    app = proofs.app
    for proved in (proved for proved in proofs.roles if proved.in_stack):
        role = proved.role
        left = [name for name in _WATCHED if proved.capabilities[name].answer is not Route.NO]
        if left and is_on(role, Phase.ORDINARY_DAY):
            message = f"it is on every day, and is not proved free of {listed(left)}"
            yield Note(message, role.id, role.span)
        elif left and role.enabled:
            message = (
                "the runner can take it for as long as it is switched on, so the customer must "
                "switch it off after the install"
            )
            yield Note(message, role.id, role.span)
    if synced := [secret for secret in app.secrets if secret.synced_to]:
        message = (
            f"a role that administers the cluster can read the synced copy of "
            f"{listed(secret.name for secret in synced)}, whatever its cloud permissions"
        )
        yield Note(message, location=synced[0].span)
    if app.cloud is CloudName.AWS and any(role.boundary for role in app.roles):
        yield Note(
            "a role that can deploy to an EKS or ECS cluster can use the roles of that cluster's "
            "machines and pods; keep those small"
        )
        yield Note("Nuon's Terraform stack attaches no boundary: install with CloudFormation")
