"""The Kubernetes objects that put the hook in front of an API server."""

import base64
import re
from collections.abc import Sequence
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from policykit.core.errors import error
from policykit.core.published import Data

_NAME = "policykit"
_PORT = 8443
_ROUTE = "/v1/kubernetes"
_USER = 65532
_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_ON_API_SERVER = "/etc/kubernetes/policykit"
_IN_SYSTEM = "(!has(request.namespace) || request.namespace in ['', 'kube-system'])"
# With `failurePolicy: Fail`, a cluster could not restart a stopped hook if these waited for it.
_SENT_ONLY_IF = {
    "not-bookkeeping": (
        "request.resource.group != 'authentication.k8s.io' && "
        "request.resource.group != 'authorization.k8s.io' && "
        "!(request.resource.group in ['', 'events.k8s.io', 'coordination.k8s.io'] && "
        "request.resource.resource in ['events', 'leases'])"
    ),
    "not-the-control-plane": (
        f"!({_IN_SYSTEM} && request.userInfo.username.matches('^system:(node:|kube-|apiserver$)'))"
    ),
    # Charts install into `kube-system` too. The built-in controllers' tokens belong to no pod.
    "not-a-system-controller": (
        f"!({_IN_SYSTEM} && "
        "request.userInfo.username.startsWith('system:serviceaccount:kube-system:')) || "
        "request.resource.group == 'rbac.authorization.k8s.io' || "
        "has(request.userInfo.extra) && "
        "'authentication.kubernetes.io/pod-name' in request.userInfo.extra && "
        "(request.resource.group in ['apps', 'batch'] || "
        "request.resource.resource in ['pods', 'replicationcontrollers'] && "
        "(!has(request.subResource) || request.subResource != 'status'))"
    ),
}


class Webhook(Struct, frozen=True, kw_only=True):
    """Where the hook runs: in the cluster from an `image`, or elsewhere at a `url`."""

    image: str | None = None
    url: str | None = None
    namespace: str = _NAME
    auth: Literal["certificate", "token"] = "certificate"
    """What the API server presents to the hook."""
    postgres: str | None = None
    """The log's URL, without its password. It allows two replicas, in place of one on a volume."""
    rules_from: str | None = None
    """A ConfigMap of rule files."""
    exempt: Sequence[str] = ()
    """Namespaces that the hook is not asked about, beside its own."""
    arguments: Sequence[str] = ()
    """More options for `serve`."""


def manifests(hook: Webhook, authority: str) -> list[Data]:
    """In the order in which to apply them. `authority` is the PEM that signed the hook's."""
    _vet(hook)
    if hook.url:
        return [_configuration(hook, {"url": hook.url.rstrip("/") + _ROUTE}, authority)]
    service = {"namespace": hook.namespace, "name": _NAME, "port": 443, "path": _ROUTE}
    return [*_workload(hook), _configuration(hook, {"service": service}, authority)]


def api_server_files(hook: Webhook, directory: str = _ON_API_SERVER) -> dict[str, Data]:
    """By path. The first is for `kube-apiserver --admission-control-config-file`."""
    _vet_place(hook)
    settings = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "WebhookAdmissionConfiguration",
        "kubeConfigFile": f"{directory}/kubeconfig.yaml",
    }
    user = {"tokenFile": f"{directory}/token"}
    if hook.auth == "certificate":
        user = {"client-certificate": f"{directory}/client.crt"}
        user |= {"client-key": f"{directory}/client.key"}
    host = urlsplit(hook.url).netloc if hook.url else f"{_NAME}.{hook.namespace}.svc"
    return {
        f"{directory}/admission.yaml": {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "AdmissionConfiguration",
            "plugins": [{"name": "ValidatingAdmissionWebhook", "configuration": settings}],
        },
        f"{directory}/kubeconfig.yaml": {
            "apiVersion": "v1",
            "kind": "Config",
            "users": [{"name": host, "user": user}],
        },
    }


def _vet_place(hook: Webhook) -> None:
    for name in (hook.namespace, *hook.exempt):
        if not _LABEL.fullmatch(name):
            raise error(f"`{name}` cannot be a namespace", help="use `a-z`, `0-9` and `-`")
    if hook.url and not re.fullmatch(r"https://([\w.-]+|\[[\w:]+\])(:\d+)?(/[\w./-]*)?", hook.url):
        raise error("an API server calls only a URL like `https://HOST:PORT`, with no query")


def _vet(hook: Webhook) -> None:
    _vet_place(hook)
    if bool(hook.image) == bool(hook.url):
        help = "`--image` runs it in the cluster, and `--url` names one that runs elsewhere"
        raise error("say where the hook runs, in one way", help=help)
    if hook.url and (hook.postgres or hook.rules_from or hook.arguments):
        raise error("a hook at a `--url` has its own log, rules and options")
    if hook.postgres and not re.match(r"postgres(ql)?://", hook.postgres):
        raise error("`--postgres` takes a URL like `postgresql://USER@HOST/DATABASE`")
    if re.search(r"://[^/]*:[^/]*@|password=", hook.postgres or ""):
        help = f"put it in the Secret `{_NAME}-postgres`, as `password`"
        raise error("a manifest is no place for the database's password", help=help)
    if hook.auth == "token" and hook.image and not hook.postgres:
        help = "add `--postgres`, and run `policykit token create` on that database first"
        raise error("a new volume holds no token, so the hook would not start", help=help)


def _configuration(hook: Webhook, place: Data, authority: str) -> Data:
    exempt = [*([] if hook.url else [hook.namespace]), *hook.exempt]
    outside = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exempt}
    webhook = {
        "name": "admission.policykit.dev",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {**place, "caBundle": base64.b64encode(authority.encode()).decode()},
        "failurePolicy": "Fail",
        # A dry run is logged as one, and changes nothing else.
        "sideEffects": "None",
        "timeoutSeconds": 10,
        "rules": [
            {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]}
        ],
        "namespaceSelector": {"matchExpressions": [outside]} if exempt else {},
        "matchConditions": [{"name": k, "expression": v} for k, v in _SENT_ONLY_IF.items()],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": _NAME},
        "webhooks": [webhook],
    }


def _workload(hook: Webhook) -> list[Data]:
    def labels() -> Data:
        return {"app.kubernetes.io/name": _NAME}

    def named(version: str, kind: str, **spec: object) -> Data:
        metadata = {"name": _NAME, "namespace": hook.namespace, "labels": labels()}
        return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}

    enforced = {"pod-security.kubernetes.io/enforce": "restricted"}
    metadata = {"name": hook.namespace, "labels": enforced}
    if hook.postgres:
        kept = named(
            "policy/v1", "PodDisruptionBudget", minAvailable=1, selector={"matchLabels": labels()}
        )
    else:
        size = {"requests": {"storage": "10Gi"}}
        kept = named("v1", "PersistentVolumeClaim", accessModes=["ReadWriteOnce"], resources=size)
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
        kept,
        named(
            "apps/v1",
            "Deployment",
            replicas=2 if hook.postgres else 1,
            strategy={"type": "RollingUpdate" if hook.postgres else "Recreate"},
            selector={"matchLabels": labels()},
            template={"metadata": {"labels": labels()}, "spec": _pod(hook)},
        ),
        named("v1", "Service", selector=labels(), ports=[{"port": 443, "targetPort": _PORT}]),
    ]


def _pod(hook: Webhook) -> Data:
    volumes: dict[str, Data] = {
        "/tmp": {"emptyDir": {}},
        "/etc/policykit/tls": {"secret": {"secretName": f"{_NAME}-tls"}},
    }
    options = {
        "--host": "0.0.0.0",
        "--port": str(_PORT),
        "--tls-cert": "/etc/policykit/tls/tls.crt",
        "--tls-key": "/etc/policykit/tls/tls.key",
        "--log": hook.postgres or "/var/lib/policykit/log/hook.db",
    }
    if not hook.postgres:
        volumes["/var/lib/policykit/log"] = {"persistentVolumeClaim": {"claimName": _NAME}}
    if hook.auth == "certificate":
        volumes["/etc/policykit/clients"] = {"configMap": {"name": f"{_NAME}-clients"}}
        options["--client-ca"] = "/etc/policykit/clients/ca.crt"
    if hook.rules_from:
        volumes["/etc/policykit/rules"] = {"configMap": {"name": hook.rules_from}}
        options["--rules"] = "/etc/policykit/rules"
    password = {"secretKeyRef": {"name": f"{_NAME}-postgres", "key": "password"}}
    container = {
        "name": _NAME,
        "image": hook.image,
        "command": ["policykit", "serve"],
        "args": [*(f"{flag}={value}" for flag, value in options.items()), *hook.arguments],
        "env": [{"name": "PGPASSWORD", "valueFrom": password}] if hook.postgres else [],
        "ports": [{"containerPort": _PORT}],
        "startupProbe": {**_probe("/healthz"), "failureThreshold": 30},
        "livenessProbe": _probe("/healthz"),
        "readinessProbe": _probe("/readyz"),
        "resources": {"requests": {"cpu": "250m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": path.rpartition("/")[2], "mountPath": path} for path in volumes],
    }
    return {
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "fsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": path.rpartition("/")[2], **kind} for path, kind in volumes.items()],
    }


def _probe(path: str) -> Data:
    return {"httpGet": {"path": path, "port": _PORT, "scheme": "HTTPS"}, "timeoutSeconds": 5}
