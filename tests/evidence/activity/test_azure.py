import pytest

from tests.support.activity import ID, operation, read, saved, scopes
from tests.support.apps import write_app
from tests.support.outside import FIXTURES

WRITE = "Microsoft.Compute/disks/write"
OWN = ["resource-group<id>*"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return write_app(tmp_path_factory.mktemp("app"), cloud="azure")


def test_only_the_installs_own_group_is_its_own(app, tmp_path):
    delete = "Microsoft.Compute/disks/delete"
    records = [operation(WRITE), operation(delete, group=f"{ID}-rg2"), operation(WRITE, role="x")]
    activity = read(app, saved(tmp_path, records))
    assert (scopes(activity), activity.others) == ({WRITE: OWN, delete: ["*"]}, 1)


def test_the_start_of_a_denied_call_is_no_need(app, tmp_path):
    started = operation(WRITE, status="Started", sub_status="")
    denied = operation(WRITE, status="Failed", sub_status="Forbidden")
    assert scopes(read(app, saved(tmp_path, [denied, started]))) == {}
    assert scopes(read(app, saved(tmp_path, [started]))) == {WRITE: OWN}


def test_diagnostic_settings_and_powershell_give_the_same(app, tmp_path):
    event = operation(WRITE)
    diagnostic = {
        "time": event["eventTimestamp"],
        "resourceId": event["resourceId"].upper(),
        "operationName": WRITE.upper(),
        "resultType": "Success",
        "identity": {"claims": event["claims"]},
    }
    powershell = {
        "Authorization": {"Action": WRITE, "Scope": event["resourceId"]},
        "Claims": {"Content": event["claims"]},
        "OperationName": "Create or Update Disk",
        "Status": "Succeeded",
    }
    for log in ({"records": [diagnostic]}, [powershell], {"value": [event], "nextLink": None}):
        assert scopes(read(app, saved(tmp_path, log))) == {WRITE: OWN}


def test_the_portals_titles_become_operations(app, tmp_path):
    rows = [
        ("Create or Update Disk", "Microsoft.Compute/disks"),
        ("Delete SQL database", "Microsoft.Sql/servers/databases"),
        ("List Storage Account Keys", "Microsoft.Storage/storageAccounts"),
        ("Restart Virtual Machine", "Microsoft.Compute/virtualMachines"),
        ("Datenträger löschen", "Microsoft.Compute/disks"),
    ]
    text = "Operation name,Status,Event initiated by,Resource type,Resource group\n" + "".join(
        f"{title},Succeeded,{ID}-maintenance,{kind},{ID}-rg\n" for title, kind in rows
    )
    activity = read(app, saved(tmp_path, text, "QueryResult.csv"))
    assert {name.lower(): where for name, where in scopes(activity).items()} == {
        WRITE.lower(): OWN,
        "microsoft.sql/servers/databases/delete": OWN,
        "microsoft.storage/storageaccounts/listkeys/action": OWN,
        "microsoft.compute/virtualmachines/restart/action": OWN,
    }
    assert activity.roles["maintenance"].unmapped.total() == 1


@pytest.mark.parametrize("name", ["azure-activity.json", "azure-portal.csv"])
def test_the_samples_are_read(app, name):
    activity = read(app, FIXTURES / "activity" / name)
    assert (list(scopes(activity).values()), activity.bad) == ([OWN, OWN], 0)
