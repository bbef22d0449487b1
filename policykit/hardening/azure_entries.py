"""Azure policies as the `[[policies]]` entries that would be read back as them."""

from policykit.app.roles import AzurePolicy
from policykit.hardening.proposal import Json

RBAC_ADMINISTRATOR = "Role Based Access Control Administrator"


def entry_of(policy: AzurePolicy) -> Json:
    lists = {
        "azure_built_in_roles": policy.built_in_roles,
        "azure_actions": policy.actions,
        "azure_not_actions": policy.not_actions,
        "azure_data_actions": policy.data_actions,
        "azure_not_data_actions": policy.not_data_actions,
    }
    entry = {
        "name": policy.name,
        "reason": policy.reason,
        "azure_scope": policy.scope and policy.scope.value.value,
        **{key: [item.value for item in items] for key, items in lists.items()},
        "azure_condition": policy.condition and policy.condition.value,
    }
    return {key: value for key, value in entry.items() if value}
