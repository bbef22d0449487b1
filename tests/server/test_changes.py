"""Reloads, overrides and tokens that change under a running hook."""

import shutil
import signal
from dataclasses import replace
from datetime import timedelta

import pytest

from policykit.api.overrides import create_override, revoke_override
from tests.support.cli import run, run_json
from tests.support.hook import RULES, job, kill_workers, rules_in, running, under_load
from tests.support.outside import FIXTURES
from tests.support.waiting import eventually

STRICTER = RULES + 'deny contains "no longer fine" if name == "once-fine"\n'


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hook")
    rules = rules_in(directory)
    # The log lies among the watched files.
    with running(directory, "--rules", rules.parent, log=rules.with_name("hook.db")) as hook:
        hook.rules = rules
        yield hook


def override(hook, install, rule="names"):
    said = {"person": "on-call", "reason": "outage", "expires": timedelta(hours=1)}
    return create_override(install=install, rule=rule, **said, log=hook.log)


def test_changed_files_are_reloaded_without_dropping_a_request(hook):
    old = job("once-fine", id="old")
    assert hook.admit(old)["decision"] == "allow"
    with under_load(hook, job(), clients=2) as replies:
        hook.rules.write_text(STRICTER)
        eventually(lambda: hook.admit(job("once-fine"))["decision"] == "deny")
    assert {reply["decision"] for reply in replies.values()} == {"allow"}
    assert [hook.admit(old)["decision"] for _ in range(2)] == ["deny", "deny"]
    first, second = hook.records(job="old")
    assert (second["decision"], second["revises"]) == ("deny", first["seq"])


def test_a_broken_reload_keeps_the_last_good_rules_even_for_new_workers(hook):
    good = hook.rules.read_text()
    hook.rules.write_text("package nuon\ndeny contains")
    reply = hook.post("/v1/reload")
    assert reply.status == 422 and "names.rego" in reply.json["detail"]
    assert hook.metric("policykit_rules_stale") == 1
    assert "names.rego" in hook.records(kinds=["reload"])[-1]["error"]
    assert any("reload failed" in line["message"] for line in hook.messages())
    kill_workers(hook)
    eventually(lambda: hook.admit(job())["decision"] == "allow")
    assert hook.admit(job("banned"))["findings"][0]["message"] == "this name is banned"
    hook.rules.write_text(good)
    hook.process.send_signal(signal.SIGHUP)
    eventually(lambda: hook.metric("policykit_rules_stale") == 0)


def test_an_override_lifts_one_rule_for_one_install_until_it_ends(hook):
    denied = job("banned", id="before", install="acme")
    assert hook.admit(denied)["decision"] == "deny"
    override(hook, "other"), override(hook, "acme", "another-rule")
    assert hook.admit(job("banned", install="acme"))["decision"] == "deny"
    made = override(hook, "acme")
    reply = hook.admit(lifted := job("banned", id="during", install="acme"))
    assert (reply["decision"], reply["overrides"]) == ("allow", [made.id])
    assert "overridden by on-call" in reply["findings"][0]["notes"][-1]
    assert hook.records(job="during")[0]["overrides"] == [made.id]
    assert hook.admit(denied)["decision"] == "allow"
    assert hook.post("/v1/jobs/before/result", {"exit_status": 0}).status == 200
    revoke_override(made.id, log=hook.log)
    assert hook.admit(lifted)["decision"] == "deny"
    logged = hook.records(kinds=["override"], installs=["acme"], rule="names")
    assert [record["change"] for record in logged] == ["created", "revoked"]


def test_a_broken_policy_is_refused_and_the_first_token_closes_loopback(tmp_path):
    app = shutil.copytree(FIXTURES / "apps" / "ledger", tmp_path / "app")
    with running(tmp_path, "--app", app, "--install-id=acme", "--timeout=60") as hook:
        before = hook.admit(job())
        (policy := app / "policies" / "keep_records.rego").write_text("package nuon\ndeny contains")
        assert "`keep-records` cannot run" in hook.post("/v1/reload").json["detail"]
        policy.unlink()
        assert "`keep-records` does not exist" in hook.post("/v1/reload").json["detail"]
        assert hook.admit(job())["rules"] == before["rules"]
        assert before["job"]["install"] == "acme"
        assert hook.post("/v1/admit", job(install="other")).status == 400

        secret = run_json("token", "create", "runner", "--log", hook.log).json["token"]
        clients = (hook, replace(hook, token=secret))
        assert [one.post("/v1/admit", job()).status for one in clients] == [401, 200]
        assert run("token", "revoke", "runner", "--log", hook.log).status == 0
        assert [one.post("/v1/admit", job()).status for one in clients] == [401, 401]
