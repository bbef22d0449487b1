"""A role's new name can bring it within a pattern that another role's policy already had."""

from collections.abc import Iterator, Mapping
from itertools import product

from policykit.app.model import App
from policykit.app.roles import CloudName, Role
from policykit.checks.proofs import Proofs
from policykit.core.requests import Question, Reply
from policykit.core.template import ACCOUNT_ID, Text, bind, join
from policykit.review.diff.model import ConfigChange

_IDENTITIES = "Microsoft.ManagedIdentity/userAssignedIdentities"
_TAKING = {
    CloudName.AWS: ("sts:AssumeRole", "iam:PassRole"),
    CloudName.AZURE: (
        f"{_IDENTITIES}/assign/action",
        f"{_IDENTITIES}/federatedIdentityCredentials/write",
    ),
    CloudName.GCP: (
        "iam.serviceAccountKeys.create",
        "iam.serviceAccounts.actAs",
        "iam.serviceAccounts.getAccessToken",
        "iam.serviceAccounts.implicitDelegation",
        "iam.serviceAccounts.setIamPolicy",
        "iam.serviceAccounts.signBlob",
        "iam.serviceAccounts.signJwt",
    ),
}


def name_changes(old: Proofs, new: Proofs, renamed: Mapping[str, str]) -> Iterator[ConfigChange]:
    cloud = new.app.cloud
    if old.app.cloud is not cloud:
        return
    before = {renamed.get(role.id, role.id): role for role in old.app.roles}
    kept = [role for role in new.app.roles if role.id in before]
    for target in kept:
        was_at, now_at = _address(old.app, before[target.id]), _address(new.app, target)
        if was_at == now_at:
            continue
        for role, action in product(kept, _TAKING[cloud]):
            # Azure and GCP name an identity only in a condition, which the prover may take as
            # free of the resource. So there the old name counts only if no condition guarded it.
            had = old.prover.can if cloud is CloudName.AWS else old.prover.always
            was = had(before[role.id], Question((action,), (was_at,))).reply
            now = new.prover.can(role, Question((action,), (now_at,))).reply
            if now is not Reply.NO and was is not Reply.YES:
                doubt = Reply.UNDECIDED in (was, now) or cloud is not CloudName.AWS
                has = "may have" if doubt else "has"
                message = f"role `{role.id}` {has} `{action}` on the new name of `{target.id}`"
                yield ConfigChange("role-use", role.id, message, target.name.span, True, doubt)


def _address(app: App, role: Role) -> Text:
    """The role as a resource."""
    if app.cloud is CloudName.AWS:
        address = join("arn:aws:iam::", ACCOUNT_ID, ":role/", role.name.value)
    elif app.cloud is CloudName.AZURE:
        from policykit.clouds.azure.layout import RESOURCE_GROUP, identity_name

        group = join("/subscriptions/", ACCOUNT_ID, "/resourceGroups/", RESOURCE_GROUP)
        address = join(group, f"/providers/{_IDENTITIES}/", identity_name(role))
    else:
        from policykit.clouds.gcp.layout import ACCOUNT_PREFIX_LENGTH, account_suffix

        prefix = app.install.id[:ACCOUNT_PREFIX_LENGTH] if app.install.id else "*"
        name = f"{prefix}-{account_suffix(role)}@"
        address = join("projects/", ACCOUNT_ID, "/serviceAccounts/", name, "*")
    return bind(address, app.install.values)
