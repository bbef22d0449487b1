"""`admit --server`, against the real hook and against servers that answer oddly."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from policykit.admission.runner import client
from tests.support.cli import run, run_json
from tests.support.hook import certificates, running
from tests.support.jobs import LEDGER, change, plan, write

PRIVILEGED = """apiVersion: v1
kind: Pod
metadata: {name: api}
spec:
  containers:
    - name: api
      securityContext: {privileged: true}
"""
HARMLESS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
ALLOW = {"schema_version": 1, "decision": "allow", "findings": []}
NAMELESS = json.dumps(ALLOW).encode()
FAULT = {"rule": "r", "verdict": "violated", "severity": "error", "subject": "s", "message": "m"}
ADMINISTRATOR = {"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", (0, 0))
    monkeypatch.delenv("POLICYKIT_TOKEN", raising=False)


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    home = tmp_path_factory.mktemp("hook")
    token = run_json("token", "create", "runner", "--log", home / "hook.db").json["token"]
    tls = certificates(home)
    with running(home, "--app", LEDGER, tls=tls) as hook:
        hook.token = token
        hook.options = ["--server", hook.url, "--ca-file", tls.ca]
        hook.signed_in = [*hook.options, "--token-file", write(home, "token", f"{token}\r\n")]
        yield hook


@contextmanager
def answering(*answers):
    """Gives each status and body in turn, and then the last again. Yields its URL and requests.

    A body that is a mapping names the job that was asked about, unless it says otherwise.
    """
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = answers[min(len(asked), len(answers)) - 1]
            if isinstance(body, dict):
                job = {key: asked[-1].get(key) for key in ("id", "install")}
                body = {"job": job, "artifact_digest": asked[-1].get("artifact_digest"), **body}
            if status:
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *words):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.mark.parametrize("format", ["text", "json", "sarif"])
@pytest.mark.parametrize("job", [PRIVILEGED, HARMLESS])
def test_the_output_is_that_of_deciding_here(tmp_path, hook, job, format):
    words = ["admit", write(tmp_path, "job.yaml", job), "--format", format]
    assert run(*words, *hook.signed_in) == run(*words, "--app", LEDGER)


@pytest.mark.parametrize(
    ("job", "status"),
    [
        (json.dumps({"manifest": HARMLESS}), 0),
        (json.dumps({"manifest": PRIVILEGED}), 1),
        (json.dumps({**HARMLESS, "data": {"a": 0, "b": '"Infinity'}}).replace("0", "-1e400"), 0),
        (json.dumps({"manifest": {"manifest": HARMLESS}}), 2),
        (json.dumps({"manifest": json.dumps(json.dumps(HARMLESS))}), 2),
        (json.dumps({"payload": json.dumps(json.dumps(HARMLESS))}), 2),
        (json.dumps(json.dumps(HARMLESS)), 2),
        (json.dumps([json.dumps(HARMLESS)]), 2),
    ],
)
def test_a_job_is_unwrapped_as_far_on_every_way(tmp_path, hook, job, status):
    path, bare = write(tmp_path, "job.json", job), {"payload": None, "missing": "artifact"}
    here = run("admit", path, "--app", LEDGER)
    assert here.status == status
    assert run("admit", path, *hook.signed_in) == here
    assert run("admit", path, "--app", LEDGER, "--log", tmp_path / "log.db") == here
    words = [write(tmp_path, "bare.json", bare), "--artifact", path, "--app", LEDGER]
    assert run("admit", *words).status == status


def test_a_witness_survives_the_journey(tmp_path, hook):
    policy = change("aws_iam_user_policy.a", {"user": "a", "policy": json.dumps(ADMINISTRATOR)})
    path = write(tmp_path, "plan.json", plan(policy))
    there, here = (
        run_json("admit", path, *way).json for way in (hook.signed_in, ["--app", LEDGER])
    )
    assert there == here
    assert any(finding["witness"] for finding in there["findings"])


def test_a_job_without_its_artifact_is_denied(tmp_path, hook):
    job = {"id": "bare", "composite_plan": {"deploy_plan": {"terraform": {"workspace": "a"}}}}
    result = run_json("admit", write(tmp_path, "job.json", job), *hook.signed_in)
    assert result.status == 1
    assert "unreadable-job" in [finding["rule"] for finding in result.json["findings"]]


def test_the_token_comes_from_the_environment(tmp_path, hook, monkeypatch):
    words = ["admit", write(tmp_path, "job.json", HARMLESS), *hook.options]
    assert "answered 401" in run(*words).err
    monkeypatch.setenv("POLICYKIT_TOKEN", hook.token)
    assert run(*words).status == 0
    monkeypatch.setenv("POLICYKIT_TOKEN", "hunter22\nHost: x")
    result = run(*words)
    assert result.status == 2
    assert "hunter22" not in result.err


def test_an_unknown_authority_is_not_trusted(tmp_path, hook):
    result = run("admit", write(tmp_path, "job.json", HARMLESS), "--server", hook.url)
    assert result.status == 2
    assert "is not trusted" in result.err


def test_the_hook_gets_the_result_of_a_command(tmp_path, hook):
    path = write(tmp_path, "job.json", HARMLESS)
    assert run("admit", path, "--id", "a/b c", *hook.signed_in, "--", "false", path).status == 1
    records = run("log", "export", "--log", hook.log).out.splitlines()
    decided, finished = (r for r in map(json.loads, records) if "a/b c" in str(r.get("job")))
    assert (finished["exit_status"], finished["output"]) == (1, None)
    assert finished["artifact"] == decided["artifact"] is not None


def test_and_of_each_further_run(tmp_path, hook):
    words = ["admit", write(tmp_path, "job.json", HARMLESS), "--id", "stable", *hook.signed_in]
    for script in ("echo one", "echo one", "exit 3"):
        assert "warning" not in run(*words, "--", "sh", "-c", script).err
    results = hook.records(job="stable", kinds=["result"])
    ends = sorted((one["seq"], one["exit_status"], one["output_bytes"]) for one in results)
    assert [end[1:] for end in ends] == [(0, 4), (0, 4), (3, 0)]


@pytest.mark.parametrize(
    "answer",
    [
        (200, b"<html>"),
        (200, {}),
        (200, {**ALLOW, "decision": True}),
        (200, {**ALLOW, "decision": "deny"}),
        (200, {**ALLOW, "findings": [FAULT]}),
        (200, {**ALLOW, "schema_version": 2}),
        (200, {**ALLOW, "job": {"id": "another"}}),
        (200, NAMELESS),
        (200, {**ALLOW, "job": None}),
        (200, {**ALLOW, "job": {"id": ""}}),
        (200, {**ALLOW, "job": {"id": "a", "install": "globex"}}),
        (200, {**ALLOW, "artifact_digest": None}),
        (200, {"decision": "deny", "findings": [FAULT], "job": {"id": "another"}}),
        (307, ALLOW),
        (500, ALLOW),
        (503, ALLOW),
        (None, None),
    ],
)
def test_an_odd_answer_runs_nothing(tmp_path, answer):
    path, mark = write(tmp_path, "job.json", HARMLESS), tmp_path / "ran"
    with answering(answer) as (url, asked):
        words = [path, "--id", "a", "--install-id", "acme", "--server", url]
        assert run("admit", *words, "--", "touch", mark).status == 2
    assert not mark.exists()
    assert len(asked) == (3 if answer[0] in (503, None) else 1)


def test_a_denial_need_not_name_the_job(tmp_path):
    with answering((200, {"decision": "deny", "findings": [FAULT], "job": {"id": ""}})) as (url, _):
        assert run("admit", write(tmp_path, "job.json", HARMLESS), "--server", url).status == 1


def test_a_result_that_is_sent_again_is_of_the_same_run(tmp_path):
    path = write(tmp_path, "job.json", HARMLESS)
    with answering((200, ALLOW), (None, None), (200, {})) as (url, asked):
        assert run("admit", path, "--server", url, "--", "true").status == 0
    assert asked[1]["run"]
    assert asked[1] == asked[2]


def test_a_retry_is_the_same_job(tmp_path):
    with answering((None, None), (429, {}), (200, ALLOW)) as (url, asked):
        assert run("admit", write(tmp_path, "job.json", HARMLESS), "--server", url).status == 0
    assert asked[0]["id"]
    assert asked == asked[:1] * 3


def test_warn_mode_allows_and_says_what_it_would_deny(tmp_path):
    with answering((200, {**ALLOW, "findings": [FAULT], "would_deny": True})) as (url, _):
        result = run("admit", write(tmp_path, "job.json", HARMLESS), "--server", url)
    assert result.status == 0
    assert "warn mode" in result.out


def test_a_result_that_is_not_logged_keeps_the_commands_status(tmp_path):
    path = write(tmp_path, "job.json", HARMLESS)
    with answering((200, ALLOW), (503, {})) as (url, _):
        result = run("admit", path, "--server", url, "--", "sh", "-c", "exit 7")
    assert result.status == 7
    assert "its result is not logged" in result.err


@pytest.mark.parametrize("listens", [True, False])
def test_a_silent_or_absent_hook_does_not_allow(tmp_path, listens):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        result = run(
            "admit", write(tmp_path, "a.json", HARMLESS), "--server", url, "--timeout", 0.1
        )
    assert result.status == 2
    assert "gave no answer" in result.err


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--server", "http://hook.invalid"], "plain HTTP"),
        (["--server", "https://user:hunter22@127.0.0.1"], "no login"),
        (["--server", "127.0.0.1:8080"], "must be like"),
        (["--server", "https://127.0.0.1:port"], "must be like"),
        (["--server", ""], "must be like"),
        (["--server", "https://127.0.0.1", "--ca-file", __file__], "PEM certificates"),
        (["--server", "https://127.0.0.1", "--package", "security-advanced"], "has no effect"),
        (["--server", "https://127.0.0.1", "--engine", "opa"], "has no effect"),
        (["--server", "https://127.0.0.1", "--engine", "embedded"], "has no effect"),
        (["--token-file", __file__], "needs `--server`"),
    ],
)
def test_bad_options_are_refused_before_any_connection(tmp_path, monkeypatch, words, why):
    monkeypatch.setattr(client.Client, "_exchange", lambda *_: pytest.fail("it connected"))
    result = run("admit", write(tmp_path, "job.json", HARMLESS), *words)
    assert result.status == 2
    assert why in result.err
    assert "hunter22" not in result.err
