"""Tokens, certificates, and where the hook will listen."""

import ssl
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from policykit.api.tokens import create_token, revoke_token
from policykit.core.errors import PolicykitError
from policykit.server.transport import Listener, refuse_exposure
from tests.support.cli import run
from tests.support.hook import certificates, job, review, rules_in, running

EVENT = {"specversion": "1.0", "source": "urn:test", "type": "example.changed"}


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hook")
    tls = certificates(directory)
    with running(directory, "--rules", rules_in(directory), tls=tls, client_ca=True) as hook:
        hook.bare = replace(hook, context=tls.context(client=False))
        yield hook


@pytest.fixture(scope="module")
def holder(hook):
    @cache
    def made(scope, *installs):
        secret = create_token("-".join([scope, *installs]), [scope], installs or None, log=hook.log)
        return replace(hook.bare, token=secret)

    return made


def test_a_client_certificate_may_submit_and_no_more(hook):
    uid = hook.post("/v1/kubernetes", review()).json["response"]["uid"]
    assert hook.records(job=uid)[0]["actor"] == "certificate:apiserver"
    assert hook.get("/v1/decisions").status == 403
    assert hook.bare.post("/v1/kubernetes", review()).status == 401
    assert hook.bare.get("/readyz").status == 200


def test_a_certificate_of_another_authority_is_refused(hook, tmp_path):
    context = certificates(tmp_path).context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with pytest.raises(OSError):
        replace(hook, context=context).post("/v1/kubernetes", review())


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [("submit", [200, 403, 403]), ("read", [403, 200, 403]), ("admin", [200, 200, 404])],
)
def test_scopes(holder, scope, statuses):
    client = holder(scope)
    replies = [
        client.post("/v1/admit", job()),
        client.get("/v1/events"),
        client.request("DELETE", "/v1/overrides/none"),
    ]
    assert [reply.status for reply in replies] == statuses


def test_every_route_but_the_operational_ones_needs_a_token(hook):
    stranger = replace(hook.bare, token="policykit_guessed")
    paths = hook.get("/openapi.json").json["paths"]
    replies = {(m, p): stranger.request(m.upper(), p) for p, ms in paths.items() for m in ms}
    let_in = {path for (_, path), reply in replies.items() if reply.status != 401}
    assert let_in == {"/healthz", "/readyz", "/metrics", "/openapi.json"}


def test_a_token_submits_only_for_its_installs(holder):
    ours, everyone = holder("admin", "ours"), holder("admin")
    everyone.admit(job(id="theirs", install="theirs"))
    assert ours.admit(job())["job"]["install"] == "ours"
    assert holder("submit", "ours", "more").post("/v1/admit", job()).status == 403
    assert ours.post("/v1/admit", job(install="theirs")).status == 403
    assert ours.post("/v1/events", EVENT | {"id": "1", "install": "theirs"}).status == 403
    assert ours.post("/v1/jobs/theirs/result", {"exit_status": 0}).status == 404
    assert ours.post("/v1/reload").status == 403


def test_a_token_reads_only_its_installs(holder):
    ours, everyone = holder("admin", "ours"), holder("admin")
    for install in ("ours", "theirs", None):
        everyone.admit(job(install=install))
    page = ours.get("/v1/decisions").json
    assert {r["install"] for r in page["decisions"]} == {*page["summary"]["by_install"]} == {"ours"}
    assert {event["policykitinstall"] for event in ours.get("/v1/events").json} == {"ours"}
    for path in ("/v1/decisions", "/v1/events"):
        assert ours.get(f"{path}?install=theirs").status == 403


def test_a_token_overrides_only_for_its_installs(holder):
    ours, everyone = holder("admin", "ours"), holder("admin")
    expires = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    asked = {"install": "theirs", "rule": "names", "person": "p", "reason": "r", "expires": expires}
    assert ours.post("/v1/overrides", asked).status == 403
    made = everyone.post("/v1/overrides", asked).json
    assert ours.get("/v1/overrides").json["overrides"] == []
    assert everyone.get("/v1/overrides").json["overrides"] == [made]
    path = f"/v1/overrides/{made['id']}"
    assert [one.request("DELETE", path).status for one in (ours, everyone)] == [404, 200]


def test_revoking_a_token_ends_its_stream_and_no_log_holds_it(hook, holder):
    client = holder("read", "brief")
    with closing(client.connect()) as connection:
        headers = {"Accept": "text/event-stream", "Authorization": f"Bearer {client.token}"}
        connection.request("GET", "/v1/events", headers=headers)
        stream = connection.getresponse()
        revoke_token("read-brief", log=hook.log)
        hook.admit(job(install="brief"))
        assert (stream.status, stream.read()) == (200, b"")
    assert client.get("/v1/events").status == 401
    files = [*hook.stderr.parent.glob("hook.db*"), hook.stderr]
    assert not any(client.token.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example.com"])
def test_beyond_loopback_it_needs_both_tls_and_authentication(host, tmp_path):
    secure = Listener(host=host, tls_cert=tmp_path, tls_key=tmp_path)
    with pytest.raises(PolicykitError, match="without TLS "):
        refuse_exposure(Listener(host=host), has_tokens=True)
    with pytest.raises(PolicykitError, match="without authentication"):
        refuse_exposure(secure, has_tokens=False)
    refuse_exposure(secure, has_tokens=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--host", "192.0.2.1"], "will not listen"),
        (["--tls-cert", "a.crt"], "needs both"),
        (["--tls-cert", "a.crt", "--tls-key", "a.key"], "cannot read a.crt"),
        (["--rules", "absent.rego"], "cannot read absent.rego"),
        (["--timeout", "nan"], "not a number of seconds"),
    ],
)
def test_it_does_not_start(words, message, tmp_path, monkeypatch):
    monkeypatch.setattr("policykit.server.running.bind", lambda _: pytest.fail("it would listen"))
    done = run("serve", "--log", tmp_path / "hook.db", *words)
    assert done.status == 2 and message in done.err
