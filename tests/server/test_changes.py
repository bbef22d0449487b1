"""Reloads, overrides and tokens that change under a running hook."""

import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from policykit.api.overrides import create_override, revoke_override
from policykit.core.shipped import shipped
from tests.support.cli import run, run_json
from tests.support.hook import RULES, family, job, kill_workers, rules_in, running, under_load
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


def denies(hook, name):
    return hook.admit(job(name))["decision"] == "deny"


def test_rules_behind_a_link_or_named_like_the_log_are_watched(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (rule := shared / "audit.rego").write_text(RULES)
    (rules := tmp_path / "rules").mkdir()
    (rules / "team").symlink_to("../shared")
    with running(tmp_path, "--rules", rules, log=shared / "audit") as hook:
        assert denies(hook, "banned") and not denies(hook, "once-fine")
        rule.write_text(STRICTER)
        eventually(lambda: denies(hook, "once-fine"))


@pytest.mark.parametrize("place", ["../shared", "./.shared"])
def test_a_policy_that_an_app_reads_from_elsewhere_is_watched(tmp_path, place):
    (tmp_path / ".git").mkdir()
    app = shutil.copytree(FIXTURES / "apps" / "ledger", tmp_path / "app")
    (app / place).mkdir()

    def messages():
        return [finding["message"] for finding in hook.admit(job("once-fine"))["findings"]]

    with running(tmp_path, "--app", app, "--timeout=60") as hook:
        with (app / "policies.toml").open("a") as policies:
            policies.write('\n[[policy]]\ntype = "kubernetes_manifest"\nengine = "opa"\n')
            policies.write(f'components = ["*"]\ncontents = "{place}/names.rego"\n')
        assert hook.post("/v1/reload").status == 422
        (rule := app / place / "names.rego").write_text(RULES)
        eventually(lambda: hook.metric("policykit_rules_stale") == 0)
        assert hook.post("/v1/reload").status == 200
        assert "no longer fine" not in messages()
        rule.write_text(STRICTER)
        eventually(lambda: "no longer fine" in messages())


@pytest.mark.parametrize("name", ["rules/pods.yaml", "app/policies.toml"])
def test_a_file_of_policies_that_was_emptied_is_not_put_in_force(tmp_path, name):
    app = shutil.copytree(FIXTURES / "apps" / "ledger", tmp_path / "app")
    rules = rules_in(tmp_path).parent
    shutil.copy(next(shipped("kyverno").rglob("policy.yaml")), rules / "pods.yaml")
    with running(tmp_path, "--app", app, "--rules", rules, "--timeout=60") as hook:
        before = hook.admit(job())["rules"]
        (rules / "never-a-rule.yaml").touch()
        assert hook.post("/v1/reload").status == 200
        (tmp_path / name).write_text("")
        assert "is empty" in hook.post("/v1/reload").json["detail"]
        assert hook.admit(job())["rules"] == before
        (tmp_path / name).write_text("# None is left.\n")
        assert hook.post("/v1/reload").status == 200


def test_an_override_that_ends_under_a_job_does_not_lift_it(tmp_path):
    """The workers are held, so that the job is judged with the override, but after its end."""
    rules = rules_in(tmp_path)
    with running(tmp_path, "--rules", rules, "--timeout=60") as hook, ThreadPoolExecutor() as pool:
        made = override(hook, "acme")
        assert hook.admit(job("banned", install="acme"))["decision"] == "allow"
        _, *held = family(hook.process.pid)
        for pid in held:
            os.kill(pid, signal.SIGSTOP)
        try:
            reply = pool.submit(hook.admit, job("banned", install="acme"))
            eventually(lambda: hook.metric("policykit_requests_in_flight") == 2)
            revoke_override(made.id, log=hook.log)
        finally:
            for pid in held:
                os.kill(pid, signal.SIGCONT)
        assert (reply.result()["decision"], reply.result()["overrides"]) == ("deny", [])
        said = [one.get("change") or one.get("decision") for one in hook.records()]
        assert said == ["created", "allow", "revoked", "deny"]
        assert "revoked; made by on-call" in run("log", "show", "--log", hook.log).out


def test_a_job_whose_id_has_a_line_break_can_have_a_result(hook):
    assert hook.admit(job(id="one\ntwo"))["decision"] == "allow"
    assert hook.post("/v1/jobs/one%0Atwo/result", {"exit_status": 0}).status == 200


def test_a_file_that_never_rests_holds_up_no_reload(tmp_path):
    rules = rules_in(tmp_path)
    with running(tmp_path, "--rules", rules.parent) as hook, ThreadPoolExecutor() as pool:
        done = threading.Event()

        def scribble():
            while not done.wait(0.01):
                rules.with_name("out.txt").write_text(str(time.monotonic()))

        pool.submit(scribble)
        try:
            rules.write_text(STRICTER)
            eventually(lambda: denies(hook, "once-fine"))
        finally:
            done.set()
