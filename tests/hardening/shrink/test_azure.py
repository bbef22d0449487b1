import json

from policykit.clouds.azure.catalog import catalog
from policykit.core.toml_reader import read_table
from policykit.hardening.render import hardening_lines
from policykit.output.style import Style
from tests.support.activity import (
    ID,
    SUBSCRIPTION,
    allowed,
    hardened,
    operation,
    said,
    written_role,
)
from tests.support.apps import write_app
from tests.support.outside import FIXTURES, ROOT

OWN, OTHER = (f"{SUBSCRIPTION}/resourceGroups/{name}" for name in (f"{ID}-rg", "payroll"))
ASSIGN = "Microsoft.Authorization/roleAssignments/write"
DISK = "Microsoft.Compute/disks/write"


def app(tmp_path, **lists):
    keys = "".join(f"azure_{key} = {json.dumps(value)}\n" for key, value in lists.items())
    body = f'[[policies]]\nname = "own"\n{keys}'
    return write_app(tmp_path / "app", cloud="azure", maintenance=body)


def built_in(result):
    return [name.value for p in written_role(result).policies for name in p.built_in_roles]


def test_a_contributor_keeps_its_calls_and_what_the_log_cannot_show(tmp_path):
    roles = ["Contributor", "Storage Blob Data Reader", "Redis Cache Contributor"]
    records = [operation("Microsoft.Network/networkInterfaces/write")]
    result = hardened(app(tmp_path, built_in_roles=roles), records)
    assert allowed(result, "Microsoft.Network/networkInterfaces/write", OWN)
    assert allowed(result, "Microsoft.Network/virtualNetworks/subnets/join/action", OWN)
    assert allowed(result, "Microsoft.Network/virtualNetworks/read", OWN)
    assert not allowed(result, "Microsoft.Network/networkInterfaces/write", OTHER)
    assert not allowed(result, DISK)
    assert built_in(result) == ["Storage Blob Data Reader"]
    assert "`Redis Cache Contributor`, never used" in said(result)
    *_, last = hardening_lines(result, Style(False), verbose=False)
    assert last.startswith("warning: ")
    assert last.endswith("WHOLE SUBSCRIPTION, which is wider than before")
    assert "whole subscription.\nazure_scope" in result.files["permissions/maintenance.toml"]


def test_the_subscription_stays_only_for_calls_outside_the_install(tmp_path):
    delete, data = "Microsoft.Compute/disks/delete", ["Microsoft.Storage/*/blobs/read"]
    source = app(tmp_path, actions=["Microsoft.Compute/*", "Microsoft.Sql/*"], data_actions=data)
    result = hardened(source, [operation(DISK), operation(delete, group="payroll")])
    assert (allowed(result, delete, OTHER), allowed(result, DISK, OTHER)) == (True, False)
    assert [p.value for p in written_role(result).policies[0].data_actions] == data
    assert "`Microsoft.Sql/*`, never used" in said(result)


def test_an_owner_that_assigns_roles_keeps_that_under_a_condition(tmp_path):
    result = hardened(app(tmp_path, built_in_roles=["Owner"]), map(operation, [ASSIGN, DISK]))
    assert built_in(result) == ["Role Based Access Control Administrator"]
    assert written_role(result).policies[0].condition
    assert allowed(result, ASSIGN, OWN)
    assert "its jobs may need" in said(result)


def test_a_dangerous_operation_that_jobs_use_stays_and_is_named(tmp_path):
    cluster = "Microsoft.ContainerService/managedClusters/write"
    result = hardened(app(tmp_path, built_in_roles=["Contributor"]), [operation(cluster)])
    assert allowed(result, cluster, OWN)
    assert cluster in result.unfixed[0].message


def test_a_plan_is_evidence_too(tmp_path):
    source = app(tmp_path, built_in_roles=["Contributor"])
    result = hardened(source, plans=[FIXTURES / "plans/azure-sound.json"])
    assert allowed(result, "Microsoft.Storage/storageAccounts/write", OWN)
    assert not allowed(result, "Microsoft.Web/sites/write")


def test_the_linked_operations_are_in_the_catalogue():
    links = read_table(ROOT / "policykit/hardening/shrink/azure_links.toml")
    names = [*links, *" ".join(links.values()).split()]
    assert [name for name in names if not catalog().planes(name)] == []
