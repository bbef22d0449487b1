import json

import pytest

from policykit.api.asking import can
from policykit.api.compiling import compile
from policykit.api.hardening import harden
from policykit.app.loader import load_app
from policykit.checks.proofs import prove
from policykit.clouds.azure.catalog import catalog
from policykit.core.requests import Request
from policykit.hardening.azure import GOALS
from tests.support.activity import ID, SUBSCRIPTION, allowed, hardened, said, written_role
from tests.support.apps import role_toml, write_app
from tests.support.outside import FIXTURES, corpus_apps

ASSIGN = "Microsoft.Authorization/roleAssignments/write"
GROUP = f"{SUBSCRIPTION}/resourceGroups/{ID}-rg"
CAPPED = (
    f"(!(ActionMatches{{'{ASSIGN}'}})) OR @Request[Microsoft.Authorization/roleAssignments:"
    "PrincipalType] StringEqualsIgnoreCase 'ServicePrincipal'"
)


def entry(**keys):
    lines = "".join(f"azure_{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f'[[policies]]\nname = "own"\n{lines}'


def answers(directory):
    (role,) = (r for r in prove(load_app(directory)).roles if r.role.id == "maintenance")
    return [role.capabilities[goal].answer for goal in GOALS]


@pytest.mark.parametrize(
    "keys",
    [
        {"built_in_roles": ["Owner", "User Access Administrator", "Key Vault Secrets User"]},
        {"actions": ["*"], "data_actions": ["Microsoft.KeyVault/*"]},
        {
            "actions": ["Microsoft.Compute/disks/*", "Microsoft.Authorization/*"],
            "condition": CAPPED,
        },
    ],
)
def test_maintenance_loses_the_dangerous_and_keeps_the_rest(tmp_path, keys):
    app = write_app(tmp_path / "app", cloud="azure", maintenance=entry(**keys))
    assert answers(app) != ["no", "no"]
    result = hardened(app)
    assert answers(result.written) == ["no", "no"]
    assert allowed(result, "Microsoft.Compute/disks/write", GROUP)
    assert "policykit's own `never`" in said(result)


def test_nothing_is_written_that_would_widen_where_it_is_dropped(tmp_path):
    body = entry(built_in_roles=["Contributor"])
    (policy,) = written_role(
        hardened(write_app(tmp_path / "a", cloud="azure", maintenance=body))
    ).policies
    assert (policy.actions, policy.not_actions, policy.scope) == ((), (), None)


def test_a_safe_app_is_left_alone():
    assert not harden(FIXTURES / "apps/ledger-azure", roles=["maintenance"]).files


def test_a_role_that_cannot_be_proved_says_so(tmp_path):
    body = entry(built_in_roles=["Newer Role"])
    result = harden(write_app(tmp_path, cloud="azure", maintenance=body))
    assert (result.files, "cannot be narrowed" in said(result)) == ({}, True)


def test_provision_cannot_hand_out_the_right_to_assign(tmp_path):
    provision = role_toml("provision", entry(built_in_roles=["Owner", "Reader"]), cloud="azure")
    files = {"permissions/provision.toml": provision}
    out = hardened(write_app(tmp_path / "app", cloud="azure", files=files)).written

    def assigns(name):
        key = "@Request[Microsoft.Authorization/roleAssignments:RoleDefinitionId]"
        request = Request(ASSIGN, GROUP, {key: catalog().role(name).id})
        return can(out, request, role="provision")["provision"].reply

    assert list(map(assigns, ["AcrPull", "Owner", "User Access Administrator"])) == [
        "yes",
        "no",
        "no",
    ]


@pytest.mark.parametrize("app", corpus_apps("azure"), ids=lambda path: path.name)
def test_real_apps_are_proved_and_the_stack_says_so(tmp_path, app):
    out = harden(app, out=tmp_path / "out").written
    assert answers(out) == ["no", "no"]
    compile(out, tmp_path / "stack")
    stack = "".join(file.read_text() for file in (tmp_path / "stack").rglob("*.bicep"))
    assert "runCommand/action" in stack
    assert "GuidNotEquals" in stack
