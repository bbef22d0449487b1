"""The hook in front of a fleet: two tenants, of which one has two owners."""

import asyncio
import shutil
import time
from contextlib import ExitStack, closing

import pytest

from policykit import Install, Rules
from policykit.admission.hook.model import RefusedError
from policykit.api.serving import rule_files
from policykit.api.tokens import create_token
from policykit.fleet import enrolment, releases, stacks
from policykit.fleet.hook.apart import Apart
from policykit.fleet.hook.rules import FleetRules
from policykit.fleet.model import Assignment, FleetInstall, Layer
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.steps import Steps
from policykit.fleet.tables import Fleet
from policykit.jobs.model import Job
from policykit.store import Access, Database
from tests.support import packages
from tests.support.apps import action_toml, write_app
from tests.support.fleet import opened
from tests.support.hook import job, rules_in, running
from tests.support.outside import FIXTURES
from tests.support.waiting import eventually

ID = {name: f"inl{name:0<23}" for name in ("ann", "bob", "zed")}
OWNERS = {"ann": "acme", "bob": "acme", "zed": "zenith"}
EVENT_RULES = """deny contains "someone signed in as root" if input.event.type == "root"

check_drift contains "a role changed" if input.event.type == "iam"
"""


def install(name):
    place = {"tenant": OWNERS[name], "owner": name, "environment": "prod"}
    return {"id": ID[name], "app": str(FIXTURES / "apps/ledger"), **place}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fleet")
    log = directory / "hook.db"
    with Database(log, Access.CREATE) as database:
        fleet = Fleet(database)
        releases.trust(fleet, packages.TRUSTED[0])
        tokens = {
            name: bearer(create_token(name, ["admin"], tenant=tenant, owner=name, log=log))
            for name, tenant in OWNERS.items()
        }
        tokens["runner"] = bearer(create_token("runner", ["admin"], [ID["ann"]], log=log))
        security = create_token("security", ["admin"], log=log)
        with running(directory) as hook:
            hook.token = security
            assert hook.post("/v1/installs", {"installs": list(map(install, ID))}).status == 200
            eventually(lambda: hook.admit(config_map("fine"))["decision"] == "deny")
            yield hook, fleet, tokens


def config_map(name, **fields):
    payload = job(name)["payload"] | {"kind": "ConfigMap"}
    return {"payload": payload, "type": "kubernetes_cluster", **fields}


def decision(hook, name, owner):
    return hook.admit(config_map(name, install=ID[owner]))["decision"]


def add(hook, name, version="1.0.0", files=None, headers=()):
    archive = packages.archive(files or packages.nothing_named(name), name=name, version=version)
    return hook.post("/v1/packages", archive, headers)


def carry_out(fleet, reply):
    """What a worker does."""
    assert reply.status in (200, 202), reply.body
    steps = Steps(fleet, Directories())
    while batches := steps.next_batches(reply.json["id"]):
        for batch in batches:
            steps.run_batch(reply.json["id"], batch)


def test_a_job_must_be_of_an_install_of_the_fleet(served):
    hook, _, _ = served
    assert decision(hook, "fine", "ann") == "allow"
    for stray in (config_map("fine"), config_map("fine", install="other")):
        assert [f["rule"] for f in hook.admit(stray)["findings"]] == ["hook-failure"]


def test_the_next_job_follows_a_rollout_and_its_rollback(served):
    hook, fleet, _ = served
    assert add(hook, "first").status == 201
    asked = {"package": "first@1.0.0", "selection": {"ids": [ID["ann"], ID["zed"]]}}
    assert hook.post("/v1/rollout-previews", asked).json["would_fail"] == 0
    assert decision(hook, "first", "ann") == "allow"
    carry_out(fleet, started := hook.post("/v1/rollouts", asked))
    path = f"/v1/rollouts/{started.json['id']}"
    assert hook.get(path).json["state"] == "finished"
    assert [decision(hook, "first", owner) for owner in ID] == ["deny", "allow", "deny"]
    carry_out(fleet, hook.post(f"{path}/rollback"))
    assert decision(hook, "first", "ann") == "allow"
    assert {one["status"] for one in hook.get(f"{path}/installs").json["installs"]} == {"restored"}


def test_a_version_is_never_overwritten_and_needs_a_trusted_key(served):
    hook, _, _ = served
    assert [add(hook, "second").status, add(hook, "second").status] == [201, 201]
    assert add(hook, "second", files=packages.nothing_named("other")).status == 409
    unsigned = packages.archive(name="third", key=packages.signing.new_key())
    assert hook.post("/v1/packages", unsigned).status == 400


def test_an_owner_adds_to_their_own_installs_and_cannot_lift_the_baseline(served):
    hook, fleet, tokens = served
    add(hook, "base")
    only_bob = {"ids": [ID["bob"]]}
    carry_out(fleet, hook.post("/v1/rollouts", {"package": "base@1.0.0", "selection": only_bob}))
    assert add(hook, "own", headers=tokens["bob"]).status == 201
    carry_out(fleet, hook.post("/v1/rollouts", {"package": "own@1.0.0"}, tokens["bob"]))
    assert [decision(hook, "own", owner) for owner in ID] == ["allow", "deny", "allow"]
    anns = {"package": "own@1.0.0", "selection": {"ids": [ID["ann"]]}}
    assert hook.post("/v1/rollouts", anns, tokens["bob"]).status == 404
    override = {"install": ID["bob"], "rule": "bad-name", "person": "bob", "reason": "none"}
    override["expires"] = "2999-01-01T00:00:00Z"
    for method, path, body in (
        ("POST", "/v1/rollouts", {"package": "base", "remove": True}),
        ("POST", "/v1/overrides", override),
        ("POST", "/v1/installs", {"installs": [install("bob")]}),
        ("DELETE", f"/v1/installs/{ID['bob']}", None),
    ):
        assert hook.request(method, path, body, tokens["bob"]).status == 403, path
    assert decision(hook, "base", "bob") == "deny"


def test_one_tenant_sees_nothing_of_another(served):
    hook, fleet, tokens = served
    assert add(hook, "private", headers=tokens["ann"]).status == 201
    carry_out(fleet, hook.post("/v1/rollouts", {"package": "private@1.0.0"}, tokens["ann"]))
    assert [decision(hook, "fine", owner) for owner in ID] == ["allow"] * 3
    for path in ("installs", "packages", "rollouts", "decisions", "events", "overrides"):
        reply = hook.get(f"/v1/{path}", tokens["zed"])
        assert reply.status == 200
        assert [word for word in (b"acme", b"inlann", b"private") if word in reply.body] == []
    assert ID["zed"].encode() in hook.get("/v1/decisions", tokens["zed"]).body
    [private] = hook.get("/v1/rollouts", tokens["ann"]).json["rollouts"][:1]
    rollout, anns = f"/v1/rollouts/{private['id']}", f"/v1/installs/{ID['ann']}"
    asked = {"package": "private@1.0.0"}
    for method, path, body in (
        *(("GET", path, None) for path in (anns, f"{anns}/check", rollout, f"{rollout}/installs")),
        *(("POST", f"{rollout}/{verb}", {}) for verb in ("halt", "resume", "rollback")),
        *(("POST", f"/v1/{route}", asked) for route in ("rollouts", "rollout-previews")),
    ):
        assert hook.request(method, path, body, tokens["zed"]).status == 404, path
    assert hook.post("/v1/admit", config_map("a", install=ID["ann"]), tokens["zed"]).status == 403
    assert hook.get("/v1/installs", tokens["runner"]).status == 403


def test_installs_are_filtered_paged_and_checked(served):
    hook, _, tokens = served
    first = hook.get("/v1/installs?tenant=acme&limit=1").json
    second = hook.get(f"/v1/installs?tenant=acme&after={first['after']}").json
    listed = [one["install"]["id"] for one in first["installs"] + second["installs"]]
    assert (listed, second["after"]) == ([ID["ann"], ID["bob"]], None)
    assert hook.get(f"/v1/installs/{ID['zed']}/check", tokens["zed"]).json["status"] == "passed"


def test_rules_on_events_raise_a_finding_once_and_start_a_drift_check(served):
    hook, fleet, _ = served
    add(hook, "watch", files={"event/watch.rego": packages.rule(EVENT_RULES, "watched")})
    watch = Assignment(releases.find(fleet, "watch@1.0.0"), Layer.BASELINE)
    stacks.assign(fleet, [ID["zed"]], "watch", watch)

    def logged(kind):
        return [r for r in hook.records(kinds=["event"]) if r["type"] == kind]

    for owner, kind in (("ann", "root"), ("zed", "root"), ("zed", "root"), ("zed", "iam")):
        event = {"specversion": "1.0", "source": "trail", "id": owner + kind, "type": kind}
        headers = {"Content-Type": "application/cloudevents+json"}
        assert hook.post("/v1/events", event | {"install": ID[owner]}, headers).status == 200
    [finding] = logged("event.finding")
    assert (finding["install"], finding["data"]["rule"]) == (ID["zed"], "watched")
    [checked] = eventually(lambda: logged("drift.checked"))
    assert "no credentials" in checked["data"]["findings"][0]["message"]


def test_a_package_whose_key_is_no_longer_trusted_denies(served):
    hook, fleet, _ = served
    key = packages.signing.new_key()
    key_id = releases.trust(fleet, key.public_key())
    release = releases.add(fleet, packages.archive(name="lapsed", key=key))
    stacks.assign(fleet, [ID["zed"]], "lapsed", Assignment(release, Layer.BASELINE))
    assert decision(hook, "fine", "zed") == "allow"
    releases.distrust(fleet, key_id)
    assert decision(hook, "fine", "zed") == "deny"
    stacks.assign(fleet, [ID["zed"]], "lapsed", None)


def test_the_first_install_counts_without_a_reload(tmp_path):
    log, stray = tmp_path / "fleet.db", Job(payload=config_map("a")["payload"], install="other")
    files = rule_files(app=None, rules=Rules(), install=Install(), toggles={}, log=log)
    with opened(log) as fleet, ExitStack() as cleanup:
        rules = FleetRules(files, str(log)).load(cleanup)
        assert rules.decide(stray)[0].allowed
        enrolment.save(fleet, [FleetInstall(**install("ann"))])
        eventually(lambda: not rules.decide(stray)[0].allowed)


def test_an_installs_first_job_meets_the_rules_that_were_loaded(tmp_path):
    log, path = tmp_path / "fleet.db", rules_in(tmp_path)
    rules = Rules(paths=[path.parent])
    files = rule_files(app=None, rules=rules, install=Install(), toggles={}, log=log)
    with opened(log) as fleet, ExitStack() as cleanup:
        enrolment.save(fleet, [FleetInstall(**install("ann"))])
        loaded = FleetRules(files, str(log)).load(cleanup)
        shutil.rmtree(path.parent)
        jobs = [Job(**config_map(name, install=ID["ann"])) for name in ("fine", "banned")]
        assert [loaded.decide(one)[0].allowed for one in jobs] == [True, False]


@pytest.mark.parametrize("since_broken", [False, True])
def test_the_operators_app_takes_each_installs_values(tmp_path, since_broken):
    action = action_toml("drain", step='command = "drain {{ .nuon.inputs.inputs.cluster }}"')
    inputs = '[[input]]\nname = "cluster"\n'
    app = write_app(tmp_path / "app", files={"actions/drain.toml": action, "inputs.toml": inputs})
    log = tmp_path / "fleet.db"
    files = rule_files(app=app, rules=Rules(), install=Install(), toggles={}, log=log)
    with opened(log) as fleet, ExitStack() as cleanup:
        own = {**install("ann"), "app": str(app), "inputs": {"cluster": "mine"}}
        enrolment.save(fleet, [FleetInstall(**own)])
        loaded = FleetRules(files, str(log)).load(cleanup)
        if since_broken:
            (app / "actions/drain.toml").write_text("name =")

        def errors(cluster):
            payload = {"name": "drain", "steps": [{"command": f"drain {cluster}"}]}
            decision, _ = loaded.decide(Job(payload=payload, install=ID["ann"]))
            return {finding.rule for finding in decision.findings if finding.severity == "error"}

        assert errors("theirs") > errors("mine")


def test_work_that_hangs_is_stopped(tmp_path):
    apart = Apart(str(log := tmp_path / "fleet.db"), seconds=0.1)
    with opened(log), closing(apart), pytest.raises(RefusedError, match="took more than"):
        asyncio.run(apart.run(hang))


def hang(_fleet):
    time.sleep(600)


def test_an_owners_stream_ends_when_an_install_is_no_longer_theirs(served):
    hook, _, tokens = served
    with closing(hook.connect()) as connection:
        headers = tokens["bob"] | {"Accept": "text/event-stream"}
        connection.request("GET", "/v1/events", headers=headers)
        stream = connection.getresponse()
        moved = install("bob") | {"owner": "successor"}
        assert hook.post("/v1/installs", {"installs": [moved]}).status == 200
        assert ID["bob"].encode() in stream.read()
    hook.post("/v1/installs", {"installs": [install("bob")]})
