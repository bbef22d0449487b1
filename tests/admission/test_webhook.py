"""The printed manifests, and the real hook under a real API server."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml

from policykit.admission.webhook import Webhook, api_server_files
from policykit.cli.parser import build_parser
from policykit.log import Log
from policykit.store import Database
from tests.support.cli import run, run_json
from tests.support.hook import certificates, running
from tests.support.jobs import LEDGER, write
from tests.support.kubernetes import address, api_server
from tests.support.waiting import eventually

IMAGE = "123456789012.dkr.ecr.us-east-1.amazonaws.com/policykit@sha256:" + "a" * 64
WAYS = [(), ("--postgres", "postgresql://hook@db/log", "--auth", "token", "--rules-from", "rules")]
RULES = """package nuon
labels := object.get(input.review, ["object", "metadata", "labels"], {})
warn contains "nobody owns this" if labels.owner == "nobody"
warn contains sprintf("%v", [seen]) if {
    labels.echo
    review := input.review
    seen := [review.userInfo.username, review.namespace, review.name, review.operation,
             review.dryRun, review.oldObject.data]
}
deny contains "this must be kept" if {
    input.review.operation == "DELETE"
    input.review.oldObject.metadata.labels.keep
}
"""


def thing(kind, name, version="v1", namespace="default", labels=None, **more):
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **more}


def pod(name, privileged=False, **more):
    container = {"name": "c", "image": "c:1", "securityContext": {"privileged": privileged}}
    return thing("Pod", name, spec={"containers": [container]}, **more)


def printed(*words):
    result = run("webhook", *words)
    assert result.status == 0, result.err
    return list(yaml.safe_load_all(result.out))


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return certificates(tmp_path_factory.mktemp("tls"))


@pytest.mark.parametrize("way", WAYS)
def test_the_hooks_own_pod_passes_every_shipped_rule(tmp_path, tls, way):
    text = run("webhook", "--image", IMAGE, "--ca-file", tls.ca, *way).out
    described = ["--package", "security-advanced", "--install-id", "acme", "--role", "operator"]
    assert run_json("admit", write(tmp_path, "a.yaml", text), *described).json["findings"] == []


@pytest.mark.parametrize("way", WAYS)
def test_serve_takes_the_pods_arguments(tls, way):
    found = printed("--image", IMAGE, "--ca-file", tls.ca, *way, "--", "--mode", "warn")
    [container] = found[2]["spec"]["template"]["spec"]["containers"]
    given = build_parser(["serve"]).parse_args([*container["command"][1:], *container["args"]])
    assert (given.mode, given.port) == ("warn", container["ports"][0]["containerPort"])
    mounted = [mount["mountPath"] for mount in container["volumeMounts"]]
    for path in filter(None, [given.tls_cert, given.tls_key, given.client_ca, *given.rules]):
        assert any(map(path.is_relative_to, mounted))


def test_a_key_beside_the_authority_is_left_out(tmp_path, tls):
    both = write(tmp_path, "both.pem", tls.key.read_text() + tls.ca.read_text())
    assert printed("--image", IMAGE, "--ca-file", both) == printed(
        "--image", IMAGE, "--ca-file", tls.ca
    )


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ([], "say where the hook runs"),
        (["--url", "http://127.0.0.1"], "https://HOST:PORT"),
        (["--image", "i", "--namespace", "A: b"], "cannot be a namespace"),
        (["--image", "i", "--postgres", "postgresql://u:hunter22@db/log"], "password"),
        (["--image", "i", "--auth", "token"], "holds no token"),
        (["--image", "i", "--ca-file", __file__], "no PEM certificate"),
    ],
)
def test_what_could_not_work_is_refused(tls, words, why):
    result = run("webhook", "--ca-file", tls.ca, *words)
    assert (result.status, result.out) == (2, "")
    assert why in result.err
    assert "hunter22" not in result.err


@pytest.fixture(scope="module")
def world(tmp_path_factory, tls):
    """Two hooks. One knows the API server by its certificate, and the other by its token."""
    home = tmp_path_factory.mktemp("cluster")
    made = run_json("token", "create", "apiserver", "--log", home / "other.db")
    write(home, "token", made.json["token"])
    write(home, "client.crt", tls.client_cert.read_text())
    write(home, "client.key", tls.client_key.read_text())
    with ExitStack() as stack:
        rules = ["--app", LEDGER, "--rules", write(home, "own.rego", RULES)]
        hook = stack.enter_context(running(home, *rules, tls=tls, client_ca=True))
        other = stack.enter_context(running(home, tls=tls, log=home / "other.db"))
        files, more = (
            api_server_files(Webhook(url=one.url, auth=auth), str(home))
            for one, auth in ((hook, "certificate"), (other, "token"))
        )
        admission, kubeconfig = files
        files[kubeconfig]["users"] += more[kubeconfig]["users"]
        for path, content in files.items():
            write(home, path, content)
        cluster = stack.enter_context(
            api_server(home, tls, f"--admission-control-config-file={admission}")
        )
        eventually(lambda: cluster.create(pod("probe", True), "dryRun=All").status == 201)
        [configuration] = printed("--url", hook.url, "--ca-file", tls.ca, "--exempt", "policykit")
        assert cluster.create(configuration).status == 201
        eventually(lambda: cluster.create(pod("probe", True), "dryRun=All").status == 403)
        yield SimpleNamespace(cluster=cluster, hook=hook, other=other, configuration=configuration)


@pytest.fixture
def cluster(world):
    return world.cluster


def logged(hook, component):
    with Database(hook.log) as database:
        entries = [record.entry for record in Log(database).records()]
    return [entry for entry in entries if entry.job and entry.job.component == component]


def reconfigure(world, **changes):
    [webhook] = world.configuration["webhooks"]
    patch = {"webhooks": [webhook | changes]}
    kind = "application/merge-patch+json"
    reply = world.cluster.request("PATCH", address(world.configuration), patch, Content_Type=kind)
    assert reply.status == 200


def test_the_api_server_accepts_the_manifests(cluster, tls):
    for way in WAYS:
        namespace, *others = printed("--image", IMAGE, "--ca-file", tls.ca, *way)
        assert cluster.create(namespace).status in (201, 409)
        others[-1]["metadata"]["name"] = "in-cluster"
        for manifest in others:
            reply = cluster.create(manifest, "dryRun=All")
            assert (reply.status, reply.headers["Warning"]) == (201, None), reply.body
        # Only a pod is held to the namespace's standard.
        own = thing("Pod", "own", namespace="policykit", spec=others[1]["spec"]["template"]["spec"])
        assert cluster.create(own, "dryRun=All").status == 201


def test_a_good_pod_is_allowed_and_logged(world, cluster):
    reply = cluster.create(pod("good"))
    assert (reply.status, reply.headers["Warning"]) == (201, None)
    [entry] = logged(world.hook, "Pod/default/good")
    assert (entry.decision, entry.actor, entry.dry_run) == ("allow", "certificate:apiserver", False)


def test_a_privileged_pod_is_denied_with_the_reason(cluster):
    reply = cluster.create(bad := pod("bad", privileged=True))
    assert reply.status == 403
    assert "privileged-pod: a container is privileged" in reply.json["message"]
    assert cluster.request("GET", address(bad)).status == 404


def test_so_is_a_privileged_debug_container(cluster):
    host = pod("debugged")
    assert cluster.create(host).status == 201
    patch = {
        "spec": {"ephemeralContainers": [{**pod("", True)["spec"]["containers"][0], "name": "d"}]}
    }
    path, kind = f"{address(host)}/ephemeralcontainers", "application/merge-patch+json"
    assert cluster.request("PATCH", path, patch, Content_Type=kind).status == 403


def test_a_warning_reaches_the_client(cluster):
    reply = cluster.create(pod("orphan", labels={"owner": "nobody"}))
    assert reply.status == 201
    assert "own: nobody owns this" in reply.headers["Warning"]


def test_a_delete_is_judged_by_the_old_object(cluster):
    kept, loose = thing("ConfigMap", "kept", labels={"keep": "y"}), thing("ConfigMap", "loose")
    assert [cluster.create(one).status for one in (kept, loose)] == [201, 201]
    assert [cluster.delete(one).status for one in (kept, loose)] == [403, 200]


def test_rules_see_the_request_and_a_dry_run_is_logged_as_one(world, cluster):
    assert cluster.create(thing("ConfigMap", "seen", data={"a": "old"})).status == 201
    new = thing("ConfigMap", "seen", labels={"echo": "y"}, data={"a": "new"})
    reply = cluster.request("PUT", f"{address(new)}?dryRun=All", new)
    seen = json.loads(reply.headers["Warning"].removeprefix("299 - ")).removeprefix("own: ")
    assert json.loads(seen) == ["admin", "default", "seen", "UPDATE", True, {"a": "old"}]
    assert [entry.dry_run for entry in logged(world.hook, "ConfigMap/default/seen")] == [
        False,
        True,
    ]


def test_the_control_plane_is_exempt_in_kube_system_alone(cluster):
    controller = {
        "Impersonate_User": "system:serviceaccount:kube-system:daemon-set-controller",
        "Impersonate_Group": "system:masters",
    }
    proxy = pod("proxy", privileged=True, namespace="kube-system")
    assert cluster.create(proxy).status == 403
    assert cluster.create(pod("proxy", privileged=True), **controller).status == 403
    assert cluster.create(proxy, **controller).status == 201
    assert cluster.delete(proxy).status == 200


def test_a_pod_in_kube_system_does_not_pass_for_the_control_plane(world, cluster):
    account = {
        "Impersonate_User": "system:serviceaccount:kube-system:installer",
        "Impersonate_Group": "system:masters",
    }
    in_a_pod = account | {"Impersonate_Extra_authentication.kubernetes.io%2fpod-name": "installer"}
    bad = pod("installed", privileged=True, namespace="kube-system")
    assert cluster.create(bad, **in_a_pod).status == 403
    role = thing("ClusterRole", "installed", "rbac.authorization.k8s.io/v1", namespace=None)
    state = thing("ConfigMap", "state", namespace="kube-system")
    assert cluster.create(role, **account).status == cluster.create(state, **in_a_pod).status == 201
    assert logged(world.hook, "ClusterRole/installed")
    assert not logged(world.hook, "ConfigMap/kube-system/state")


def test_what_no_rule_speaks_of_is_allowed(world, cluster):
    reconfigure(world, matchConditions=[])
    lease = thing("Lease", "leader", "coordination.k8s.io/v1")
    eventually(
        lambda: cluster.create(lease, "dryRun=All") and logged(world.hook, "Lease/default/leader")
    )
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod("")["spec"]}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    web, plain = thing("Deployment", "web", "apps/v1", spec=spec), pod("plain")
    made = [
        lease,
        thing("Event", "happened", involvedObject={"namespace": "default"}),
        thing("Secret", "hidden", stringData={"a": "hunter22"}),
        thing("Service", "web", spec={"ports": [{"port": 80}]}),
        account := thing("ServiceAccount", "web"),
        thing("Namespace", "new", namespace=None),
        thing("Node", "node", namespace=None),
        web,
        plain,
    ]
    replies = [cluster.create(one) for one in made]
    scale = thing("Scale", "web", "autoscaling/v1", spec={"replicas": 2})
    binding = thing("Binding", "plain", target={"name": "node"})
    replies += [
        cluster.request("PUT", f"{address(web)}/scale", scale),
        cluster.request("PUT", f"{address(plain)}/status", plain),
        cluster.request("POST", f"{address(plain)}/binding", binding),
        cluster.request("POST", f"{address(account)}/token", {"spec": {}}),
        cluster.request(
            "POST", f"{address(plain)}/eviction", thing("Eviction", "plain", "policy/v1")
        ),
        *map(cluster.delete, made),
    ]
    for reply in replies:
        assert reply.status in (200, 201), reply.body
        assert reply.headers["Warning"] is None
    reconfigure(world)


def test_a_token_serves_too_and_nothing_passes_while_the_hook_is_down(world, cluster):
    place = world.configuration["webhooks"][0]["clientConfig"]
    reconfigure(world, clientConfig=place | {"url": f"{world.other.url}/v1/kubernetes"})
    eventually(
        lambda: cluster.create(pod("p"), "dryRun=All") and logged(world.other, "Pod/default/p")
    )
    assert logged(world.other, "Pod/default/p")[0].actor == "apiserver"
    assert world.other.stop() == 0
    assert cluster.create(pod("unasked")).status == 500
    # What it takes to bring the hook back still works.
    assert cluster.create(thing("Lease", "down", "coordination.k8s.io/v1")).status == 201
    assert cluster.create(thing("Namespace", "policykit", namespace=None)).status in (201, 409)
    assert cluster.create(thing("ConfigMap", "own", namespace="policykit")).status == 201
    reconfigure(world)
    eventually(lambda: cluster.create(pod("probe", True), "dryRun=All").status == 403)
