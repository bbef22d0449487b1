"""Accounts that hold an install as compiled, for tests to change."""

import json
from pathlib import Path

import policykit
from policykit.app.roles import AzureScope
from policykit.clouds.azure import readback as azure_readback
from policykit.clouds.gcp import readback as gcp_readback
from policykit.clouds.interface import StackOptions
from policykit.clouds.native import native
from policykit.clouds.registry import cloud
from policykit.core.source import Source
from policykit.core.template import INSTALL_ID, bind

FIXTURES = Path(__file__).parents[2] / "fixtures"
APPS = {name: FIXTURES / f"apps/ledger-{name}" for name in ("azure", "gcp")}
APPS["aws"] = FIXTURES / "apps/ledger"
AWS_EXPORT = FIXTURES / "drift/ledger.json"
ID = "inl0a1b2c3d4e5f6g7h8i9j0k1"
IAM = "arn:aws:iam::123456789012:"
PROJECT = "shop-prod"
SUBSCRIPTION = "0f0e0d0c-1111-2222-3333-444444444444"
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{ID}-rg"
DEFINITIONS = f"/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions"


def policy(*actions, effect="Allow", **more):
    statement = {"Effect": effect, "Action": list(actions), "Resource": "*", **more}
    return {"Version": "2012-10-17", "Statement": [statement]}


def changed(result):
    return {role["role"]: role["change"] for role in result["roles"] if role["change"] != "same"}


def found(result):
    return {(f["rule"], f["subject"]) for f in result["findings"] if f["severity"] != "note"}


def actions(result, role, side):
    (diff,) = (each for each in result["roles"] if each["role"] == role)
    return {action for group in diff[side] for action in group["actions"]}


def write_export(directory, files):
    directory.mkdir(exist_ok=True)
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    return directory


def _stack_roles(path, account, readback):
    app = native(policykit.load(path, install=policykit.Install(ID, account)))
    text = cloud(app.cloud).compile(app, StackOptions()).files[readback.FILE]
    return readback.roles(app, Source(readback.FILE, text))


def email(suffix):
    return f"{ID[:20]}-{suffix}@{PROJECT}.iam.gserviceaccount.com"


def gcp_files(path=APPS["gcp"]):
    """What the documented `gcloud` commands would print, from the text of the compiled stack."""
    files = {"accounts.json": [], "policy.json": {"etag": "BwYa", "version": 3, "bindings": []}}

    def account(suffix, title, on, bindings):
        record = {"email": email(suffix), "projectId": PROJECT, "displayName": title}
        files["accounts.json"].append(record | ({} if on else {"disabled": True}))
        files[f"policy-{email(suffix)}.json"] = {"etag": "ACAB", "bindings": bindings}
        files[f"keys-{email(suffix)}.json"] = [{"name": "keys/1", "keyType": "SYSTEM_MANAGED"}]

    account("runner", f"Runner of {ID}", True, [])
    for name in ("roles/logging.logWriter", "roles/monitoring.metricWriter"):
        gcp_bind(files, "runner", name)
    runner = [f"serviceAccount:{email('runner')}"]
    for role in _stack_roles(path, PROJECT, gcp_readback):
        trust = {"role": "roles/iam.serviceAccountTokenCreator", "members": runner}
        account(role.name, role.name, role.enabled, [trust] if role.enabled else [])
        for number, each in enumerate(role.policies if role.enabled else ()):
            if each.predefined_role:
                name = each.predefined_role.value
            else:
                key = f"{ID}_{role.name}_{number}_1"
                name, held = f"projects/{PROJECT}/roles/{key}", [p.value for p in each.permissions]
                files[f"role-{key}.json"] = {"name": name, "includedPermissions": held}
            gcp_bind(files, role.name, name, each.condition and each.condition.value)
    return files


def gcp_bind(files, suffix, role, condition=None):
    binding = {"role": role, "members": [f"serviceAccount:{email(suffix)}"]}
    terms = {"condition": {"title": "only", "expression": condition}} if condition else {}
    files["policy.json"]["bindings"].append(binding | terms)


def azure_files(path=APPS["azure"]):
    """What the documented `az` commands would print, from the text of the compiled stack."""
    files = {"identities.json": [], "assignments.json": [], "definitions.json": []}
    azure_identity(files, "runner")
    for role in (r for r in _stack_roles(path, SUBSCRIPTION, azure_readback) if r.enabled):
        suffix = _text(role.name).removeprefix(f"{ID}-")
        azure_identity(files, suffix)
        for number, each in enumerate(role.policies):
            guid = each.built_in_roles[0].value if each.built_in_roles else f"{suffix}-{number}"
            if not each.built_in_roles:
                lists = (each.actions, each.not_actions, each.data_actions, each.not_data_actions)
                keys = ("actions", "notActions", "dataActions", "notDataActions")
                block = {k: [_text(p.value) for p in v] for k, v in zip(keys, lists, strict=True)}
                definition = {"name": guid, "roleName": f"{ID}-{guid}", "permissions": [block]}
                files["definitions.json"].append(definition)
            wide = each.scope.value is AzureScope.SUBSCRIPTION
            scope = f"/subscriptions/{SUBSCRIPTION}" if wide else GROUP
            azure_assign(files, suffix, guid, scope, each.condition and _text(each.condition.value))
    return files


def azure_identity(files, suffix):
    name = f"{ID}-{suffix}"
    id = f"{GROUP.lower()}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}"
    files["identities.json"].append({"id": id, "name": name, "principalId": f"p-{suffix}"})
    files[f"federated-{name}.json"] = []


def azure_assign(files, suffix, guid, scope, condition=None):
    held = {"principalId": f"p-{suffix}", "roleDefinitionId": f"{DEFINITIONS}/{guid}"}
    files["assignments.json"].append(held | {"scope": scope, "condition": condition})


def _text(text):
    return bind(text, {INSTALL_ID: ID})
