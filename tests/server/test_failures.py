"""Slow jobs, crashes, a full disk, a database that goes away, and stopping."""

import json
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import pytest

from policykit.api.keys import keygen
from policykit.api.overrides import create_override
from tests.support.cli import run
from tests.support.hook import (
    family,
    job,
    kill_workers,
    process_status,
    review,
    rules_in,
    running,
    under_load,
    workers,
)
from tests.support.outside import program
from tests.support.postgres import PASSWORD, postgres  # noqa: F401
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hook")
    options = ["--timeout=3", "--max-requests=12"]
    with running(directory, "--rules", rules_in(directory), *options) as hook:
        yield hook


def failure(reply):
    [finding] = reply["findings"]
    assert (reply["decision"], finding["rule"]) == ("deny", "hook-failure")
    return finding["message"]


def posting(hook, stack, path, body):
    """Sends a request, and gives a function that waits for its answer."""
    connection = stack.enter_context(closing(hook.connect()))
    connection.request("POST", path, json.dumps(body).encode())
    return lambda: json.load(connection.getresponse())


def in_flight(hook, count):
    return eventually(lambda: hook.metric("policykit_requests_in_flight") == count + 1)


def busy(hook):
    return [pid for pid in workers(hook) if (process_status(pid) or "Z")[0] == "R"]


def test_slow_jobs_hold_up_no_other_and_are_stopped(hook):
    with ExitStack() as stack:
        slow = posting(hook, stack, "/v1/admit", job("slow", id="slow", install="acme"))
        reviewed = posting(hook, stack, "/v1/kubernetes", review("slow"))
        quick = [posting(hook, stack, "/v1/admit", job(name)) for name in ("fine", "banned") * 2]
        assert [answer()["decision"] for answer in quick] == ["allow", "deny"] * 2
        assert hook.records(job="slow") == []
        assert "timed out" in failure(slow())
        assert "timed out" in reviewed()["response"]["status"]["message"]
    assert hook.records(job="slow", installs=["acme"])[0]["decision"] == "deny"
    assert hook.metric("policykit_failures_total", cause="timeout") == 2
    eventually(lambda: not busy(hook))


def test_a_crash_denies(hook):
    with ExitStack() as stack:
        answer = posting(hook, stack, "/v1/admit", job("slow"))
        in_flight(hook, 1), eventually(lambda: busy(hook))
        kill_workers(hook)
        assert "crashed" in failure(answer())
    assert hook.admit(job())["decision"] == "allow"


def test_too_many_requests_get_429(hook):
    with ExitStack() as stack:
        for _ in range(12):
            connection = stack.enter_context(closing(hook.connect()))
            connection.request("POST", "/v1/admit", b"{", {"Content-Length": "2"})
        in_flight(hook, 12)
        reply = hook.post("/v1/admit", job())
        assert (reply.status, reply.headers["retry-after"]) == (429, "1")
    in_flight(hook, 0)


def test_a_full_disk_denies_while_it_lasts(hook):
    hook.admit(job())
    limits = resource.prlimit(hook.process.pid, resource.RLIMIT_FSIZE)
    cap = Path(f"{hook.log}-wal").stat().st_size
    resource.prlimit(hook.process.pid, resource.RLIMIT_FSIZE, (cap, limits[1]))
    try:
        assert "log cannot be written" in failure(hook.admit(job(id="unlucky")))
        assert not hook.post("/v1/kubernetes", review()).json["response"]["allowed"]
        assert [hook.get(path).status for path in ("/readyz", "/healthz")] == [503, 200]
    finally:
        resource.prlimit(hook.process.pid, resource.RLIMIT_FSIZE, limits)
    assert hook.get("/readyz").status == 200
    assert hook.admit(job(id="unlucky"))["decision"] == "allow"
    assert run("log", "verify", "--log", hook.log).status == 0


def test_neither_a_kill_nor_a_stop_loses_an_answer(tmp_path):
    keys = keygen(tmp_path / "log.key")
    options = ["--rules", rules_in(tmp_path), "--key", keys.private]
    with running(tmp_path, *options) as hook, ExitStack() as stack:
        posting(hook, stack, "/v1/admit", job("slow"))
        with under_load(hook, job()) as replies:
            eventually(lambda: len(replies) > 50)
            processes = family(hook.process.pid)
            hook.process.kill()
            hook.process.wait()
    eventually(lambda: not any(map(process_status, processes)))

    with running(tmp_path, *options, "--timeout=1") as hook, ExitStack() as stack:
        answer = posting(hook, stack, "/v1/admit", job("slow"))
        eventually(lambda: workers(hook))
        assert hook.stop() == 0
        last = answer()
    assert "timed out" in failure(last)
    answered = {reply["job"]["id"]: reply["record"] for reply in (*replies.values(), last)}
    assert answered.items() <= {r["job"]["id"]: r["seq"] for r in hook.records()}.items()
    [printed] = [line for line in hook.messages() if line.get("records") == last["record"]]
    (kept := tmp_path / "checkpoint.json").write_text(printed["checkpoint"])
    verify = ["log", "verify", "--log", hook.log, "--key", keys.public, "--checkpoint", kept]
    assert run(*verify).status == 0


def test_replicas_share_postgres_and_deny_while_it_is_down(tmp_path, postgres):  # noqa: F811
    log, rules = postgres.new_schema(), rules_in(tmp_path)
    with (
        running(tmp_path, "--rules", rules, log=log) as one,
        running(tmp_path, "--rules", rules, log=log) as other,
        ThreadPoolExecutor(2) as threads,
    ):
        first, second = threads.map(lambda hook: hook.admit(job(id="shared")), (one, other))
        assert first == second
        said = {"person": "on-call", "reason": "outage", "expires": timedelta(hours=1)}
        create_override(install="acme", rule="names", **said, log=log)
        assert other.admit(job("banned", install="acme"))["decision"] == "allow"
        postgres.stop("immediate")
        try:
            assert "log cannot be written" in failure(reply := one.admit(job()))
            assert [one.get(path).status for path in ("/readyz", "/v1/decisions")] == [503, 503]
        finally:
            postgres.start()
        eventually(lambda: one.get("/readyz").status == 200)
        assert [hook.admit(job())["decision"] for hook in (one, other)] == ["allow", "allow"]
    assert PASSWORD not in json.dumps([reply, one.messages()])
    assert run("log", "verify", "--log", log).status == 0


def test_workers_that_share_an_opa_get_their_own_answers(tmp_path):
    program("opa")
    names = ["fine", "banned"] * 20
    with (
        running(tmp_path, "--rules", rules_in(tmp_path), "--engine=opa") as hook,
        ThreadPoolExecutor(6) as threads,
    ):
        replies = list(threads.map(lambda name: hook.admit(job(name)), names))
        processes = family(hook.process.pid)
    messages = [[finding["message"] for finding in reply["findings"]] for reply in replies]
    assert messages == [[], ["this name is banned"]] * 20
    eventually(lambda: not any(map(process_status, processes)))
