"""Decisions, results and limits, on one hook with an app."""

import json
import re
from contextlib import closing

import pytest

from tests.support.cli import run_json
from tests.support.hook import job, review, running
from tests.support.outside import FIXTURES

APP = FIXTURES / "apps" / "ledger"
PRIVILEGED = job()["payload"] | {
    "spec": {"containers": [{"name": "a", "image": "a:1", "securityContext": {"privileged": True}}]}
}


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    with running(tmp_path_factory.mktemp("hook"), "--app", APP, "--timeout", "60") as hook:
        yield hook


def problem(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json["status"] == reply.status
    return reply.status


@pytest.mark.parametrize("name", ["aws-sound", "aws-careless", "aws-teardown"])
def test_it_decides_as_admit_does(hook, name):
    def said(reply):
        # A request is no file, so only places in the job are named differently.
        findings = re.sub(
            r'"file": "[^"]*", "line": \d+, "column": \d+', "", json.dumps(reply["findings"])
        )
        return reply["schema_version"], reply["decision"], reply["summary"], findings

    path = FIXTURES / "plans" / f"{name}.json"
    assert said(hook.admit(path.read_bytes())) == said(run_json("admit", path, "--app", APP).json)


def test_the_record_names_job_role_rules_and_findings(hook):
    reply = hook.admit({"id": "named", "install": "acme", "payload": PRIVILEGED})
    [record] = hook.records(job="named")
    assert (record["seq"], record["decision"]) == (reply["record"], "deny")
    assert (record["install"], record["job"]["role"]) == ("acme", "maintenance")
    assert record["findings"] == reply["findings"] != []
    assert record["app"].startswith("sha256:") and "package:security-basic" in record["rules"]


def test_a_retry_is_one_record_and_other_content_conflicts(hook):
    first = hook.post("/v1/admit", job(id="twice"))
    again = hook.post("/v1/admit", json.dumps(job(id="twice"), indent=2, sort_keys=True).encode())
    assert again.json == first.json
    assert [reply.headers["idempotent-replayed"] for reply in (first, again)] == [None, "true"]
    assert problem(hook.post("/v1/admit", job("other", id="twice"))) == 409
    assert len(hook.records(job="twice")) == 1
    assert hook.admit(job("other", id="twice", install="another"))["record"] != first.json["record"]


def test_jobs_without_an_id_each_get_one(hook):
    assert len({hook.admit(job())["job"]["id"] for _ in range(2)} - {""}) == 2


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe\x00",
        b"7",
        b'{"payload": {}, "typ": "action"}',
        b'{"payload": {"kind": "Pod"}}',
        json.dumps(job(id="\ud800")).encode(),
        b"[" * 100_000,
        json.dumps(job("@")).encode().replace(b'"@"', b"[" * 200 + b"]" * 200),
    ],
    ids=lambda body: repr(body[:20]),
)
def test_what_is_no_job_is_a_problem(hook, body):
    assert problem(hook.post("/v1/admit", body)) == 400


def test_a_large_body_is_refused_before_it_is_sent(hook):
    assert problem(hook.post("/v1/admit", b"", {"Content-Length": str(33 * 2**20)})) == 413


def test_a_large_body_in_chunks_is_refused(hook):
    with closing(hook.connect()) as connection:
        connection.request("POST", "/v1/events", iter([b" " * 2**19] * 3))
        assert connection.getresponse().status == 413


def test_unknown_routes_and_methods(hook):
    assert problem(hook.get("/v1/nothing")) == 404
    assert problem(reply := hook.get("/v1/admit")) == 405
    assert reply.headers["allow"] == "POST"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.com"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com:80"}, 403),
        ({"Host": "localhost:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
    ],
)
def test_an_open_hook_answers_no_web_page(hook, headers, status):
    assert hook.get("/v1/decisions", headers).status == status


def test_a_review_is_answered_with_its_uid(hook):
    asked = review(object=PRIVILEGED, dryRun=True)
    response = hook.post("/v1/kubernetes?timeout=10s", asked).json["response"]
    assert (response["uid"], response["allowed"]) == (asked["request"]["uid"], False)
    assert "privileged-pod" in response["status"]["message"]
    assert hook.records(job=response["uid"])[0]["dry_run"]


def test_a_review_that_cannot_be_read_is_denied_with_the_reason(hook):
    response = hook.post("/v1/kubernetes", review(object=None)).json["response"]
    assert not response["allowed"] and "no `object`" in response["status"]["message"]
    assert problem(hook.post("/v1/kubernetes", job())) == 400


def test_a_result_is_kept_once_with_its_output_as_a_digest(hook):
    hook.admit(job(id="a/b", install="acme"))
    result = {"exit_status": 3, "output": "printed"}
    first, again = (hook.post("/v1/jobs/a%2Fb/result", result) for _ in range(2))
    assert first.json == again.json
    [record] = hook.records(job="a/b", kinds=["result"])
    assert (record["install"], record["exit_status"], record["output"]) == ("acme", 3, None)
    assert record["output_digest"].startswith("sha256:")
    assert problem(hook.post("/v1/jobs/a%2Fb/result", {"exit_status": 0})) == 409
    assert problem(hook.post("/v1/jobs/never/result", result)) == 404


def test_decisions_are_filtered_paged_and_summed_up(hook):
    for number in range(3):
        hook.admit({"id": f"p{number}", "install": "paged", "payload": PRIVILEGED})
    query = "/v1/decisions?install=paged&rule=privileged-pod&limit=2"
    first = hook.get(query).json
    second = hook.get(f"{query}&cursor={first['next']}").json
    assert [r["job"]["id"] for r in first["decisions"] + second["decisions"]] == ["p2", "p1", "p0"]
    assert (first["summary"]["denied"], second["next"]) == (3, None)
    assert hook.get(f"{query}&decision=allow").json["decisions"] == []
    assert "did you mean `install`" in hook.get("/v1/decisions?instal=paged").json["detail"]
    assert problem(hook.get("/v1/decisions?since=soon")) == 400


def test_secret_values_reach_neither_log(hook):
    secret = job()["payload"] | {"kind": "Secret", "stringData": {"password": "open-sesame"}}
    hook.admit({"payload": secret})
    hook.post("/v1/kubernetes", review(object=secret))
    hook.post("/v1/admit", b'{"payload": open-sesame}')
    assert "open-sesame" not in json.dumps([hook.records(), hook.messages()])
