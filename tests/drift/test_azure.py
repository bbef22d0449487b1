"""An export of a subscription, and the same records on loopback behind Azure's SDK."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

import policykit
from policykit.api.drifting import detect_drift
from policykit.clouds.azure.catalog import catalog
from policykit.drift.render import drift_data
from tests.support.cli import run_json
from tests.support.drift import (
    APPS,
    GROUP,
    ID,
    SUBSCRIPTION,
    actions,
    azure_assign,
    azure_files,
    azure_identity,
    changed,
    found,
    write_export,
)

CALLS = (
    "userAssignedIdentities",
    "federatedIdentityCredentials",
    "roleAssignments",
    "roleDefinitions",
)
OWNER = catalog().role("Owner").id


def reply(files, failing, base, url):
    *_, parent, last = url.path.split("/")
    call = last if last in CALLS else parent
    if status := failing.pop(call, None):
        code = "ResourceGroupNotFound" if status == 404 else "Refused"
        return status, {"error": {"code": code, "message": "refused"}}
    if call == "roleDefinitions":
        return 200, resource(next(d for d in files["definitions.json"] if d["name"] == last))
    names = {"userAssignedIdentities": "identities", "roleAssignments": "assignments"}
    items = files[f"{names.get(call, f'federated-{parent}')}.json"]
    start = int(dict(parse_qsl(url.query)).get("skip", 0))
    link = f"{base}{url.path}?skip={start + 2}" if items[start + 2 :] else None
    return 200, {"value": list(map(resource, items[start : start + 2])), "nextLink": link}


def resource(record):
    outer = {key: record[key] for key in ("id", "name") if key in record}
    return outer | {"properties": {k: v for k, v in record.items() if k not in outer}}


@contextmanager
def serving(files, failing):
    """`failing` has the status with which each call fails, once."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            assert "Authorization" not in self.headers
            status, body = reply(files, failing, base, urlsplit(self.path))
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield base
        finally:
            server.shutdown()


def live(files, failing=None, id=ID):
    app = policykit.load(APPS["azure"], install=policykit.Install(id, SUBSCRIPTION))
    credentials = {f"AZURE_{name}": "dummy" for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")}
    with serving(files, failing or {}) as url:
        return drift_data(detect_drift(app, credentials=credentials, endpoint=url))


@pytest.fixture
def files():
    return azure_files()


@pytest.fixture(params=["export", "live"])
def drift(request, files, tmp_path):
    if request.param == "live":
        return lambda: live(files, id=None)
    return lambda: run_json("drift", APPS["azure"], "--export", write_export(tmp_path, files)).json


def test_a_fresh_install_has_no_drift(drift):
    result = drift()
    assert (result["drifted"], result["findings"], result["install"]["id"]) == ("no", [], ID)


def test_an_assignment_and_an_edited_role(files, drift):
    azure_assign(files, "runner", catalog().role("Key Vault Secrets User").id, GROUP)
    (own,) = (each for each in files["definitions.json"] if each["name"] == "maintenance-0")
    own["permissions"].append({"actions": ["Microsoft.Storage/storageAccounts/listKeys/action"]})
    result = drift()
    assert changed(result) == {"runner": "wider", "maintenance": "wider"}
    assert found(result) == {("drift-binding", "runner")}
    gained = {name.lower() for name in actions(result, "maintenance", "gained")}
    assert gained == {"microsoft.storage/storageaccounts/listkeys/action"}


@pytest.mark.parametrize(
    ("guid", "scope", "drifted"),
    [
        ("maintenance-0", f"{GROUP}-2", "yes"),
        ("maintenance-0", f"/subscriptions/{SUBSCRIPTION}", "yes"),
        ("maintenance-0", "/providers/Microsoft.Management/managementGroups/all", "yes"),
        ("maintenance-0", f"{GROUP}/providers/Microsoft.Storage/storageAccounts/a", "no"),
        (OWNER, f"{GROUP}/providers/Microsoft.Storage/storageAccounts/a", "yes"),
    ],
)
def test_an_assignment_at_another_scope(files, guid, scope, drifted):
    azure_assign(files, "maintenance", guid, scope)
    result = live(files)
    assert (result["drifted"], result["grew"]) == (drifted, drifted == "yes")
    assert guid != OWNER or "which can add `" in result["findings"][0]["message"]


def test_trust_and_toggles(files, drift):
    files[f"federated-{ID}-provision.json"] = [{"issuer": "https://ci.example", "subject": "main"}]
    azure_identity(files, "deprovision")
    assert found(drift()) == {("drift-trust", "provision"), ("drift-toggle", "deprovision")}


def test_a_deleted_resource_group(files):
    result = live(files, {"userAssignedIdentities": 404})
    assert changed(result) == dict.fromkeys(["provision", "maintenance", "runner"], "removed")


@pytest.mark.parametrize("call", CALLS)
def test_one_denied_call_is_undecided(files, call):
    assert live(files, {call: 403})["drifted"] == "undecided"


def test_it_backs_off_when_throttled(files):
    failing = dict.fromkeys(CALLS, 429)
    assert (live(files, failing)["drifted"], failing) == ("no", {})


@pytest.mark.parametrize("start", ["identities", "assignments", "definitions", "federated"])
def test_an_export_that_lacks_a_file_is_undecided(files, tmp_path, start):
    del files[next(name for name in files if name.startswith(start))]
    done = run_json("drift", APPS["azure"], "--export", write_export(tmp_path, files))
    assert (done.status, done.json["drifted"]) == (1, "undecided")
