"""A small job that arrives in one piece takes a shorter way, to the same answer."""

import http.client
import json
import socket
import uuid
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from policykit.api.tokens import create_token
from tests.support.hook import job, review, rules_in, running


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hook")
    with running(directory, "--rules", rules_in(directory), "--timeout=1") as hook:
        tokens = {s: create_token(s, [s], ["acme"], log=hook.log) for s in ("submit", "read")}
        hook = replace(hook, token=tokens["submit"])
        hook.tokens = tokens | {"unknown": "policykit_guessed"}
        hook.admit(job(id="taken"))
        yield hook


def sent(hook, chunks, path, body, token="submit", header="Accept: */*"):
    """Only a body of one chunk counts as one piece."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    parts = [data] if chunks == 1 else [data[:1], data[1:]]
    lines = [f"POST {path} HTTP/1.1", f"Authorization: Bearer {hook.tokens[token]}", header]
    head = "\r\n".join([*lines, "Transfer-Encoding: chunked", "", ""]).encode()
    place = urlsplit(hook.url)
    with socket.create_connection((place.hostname, place.port)) as channel:
        hook.get("/v1/decisions")  # The tokens have then just been read.
        channel.sendall(head + b"".join(b"%x\r\n%b\r\n" % (len(p), p) for p in [*parts, b""]))
        with http.client.HTTPResponse(channel) as response:
            response.begin()
            reply = json.load(response)
    return response.status, reply.get("decision", reply.get("response", {}).get("allowed"))


@pytest.mark.parametrize("chunks", [1, 2])
@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (("/v1/admit", job()), (200, "allow")),
        (("/v1/admit", job("banned")), (200, "deny")),
        (("/v1/admit", job("slow")), (200, "deny")),
        (("/v1/admit", job(id="taken")), (200, "allow")),
        (("/v1/admit", job("other", id="taken")), (409, None)),
        (("/v1/admit", job(install="globex")), (403, None)),
        (("/v1/admit", b"{]"), (400, None)),
        (("/v1/admit", job(), "unknown"), (401, None)),
        (("/v1/admit", job(), "read"), (403, None)),
        (("/v1/admit", job(), "submit", "Content-Encoding: gzip"), (415, None)),
        (("/v1/kubernetes", review()), (200, True)),
        (("/v1/kubernetes", review("banned")), (200, False)),
        (("/v1/kubernetes", job()), (400, None)),
    ],
)
def test_the_answer(hook, chunks, asked, answer):
    assert sent(hook, chunks, *asked) == answer
    assert hook.metric("policykit_requests_in_flight") == 1


def test_a_length_may_have_leading_zeros(hook):
    body = json.dumps(job()).encode()
    length = {"Content-Length": f"{'0' * 5000}{len(body)}"}
    assert hook.post("/v1/admit", body, length).json["decision"] == "allow"


@pytest.mark.parametrize("chunks", [1, 2])
def test_a_decision_is_stored_and_counted(hook, chunks):
    def counts():
        return [
            hook.metric("policykit_decisions_total", decision="allow"),
            hook.metric("policykit_decisions_total", decision="deny"),
            hook.metric("policykit_decision_seconds_count"),
            hook.metric("policykit_decision_seconds_bucket", le="10.0"),
            hook.metric("policykit_overridden_total"),
        ]

    name, before = uuid.uuid4().hex, counts()
    sent(hook, chunks, "/v1/admit", job("banned", id=name))
    assert [(r["actor"], r["decision"]) for r in hook.records(job=name)] == [("submit", "deny")]
    assert [new - old for new, old in zip(counts(), before, strict=True)] == [0, 1, 1, 1, 0]
    assert hook.metric("policykit_decision_seconds_created") > 0
