"""The adapter for rendered Helm charts, Kubernetes manifests and admission reviews."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from policykit.core.errors import error
from policykit.jobs.fields import Fields
from policykit.jobs.masking import named_secrets, strings
from policykit.jobs.model import Facet, Item, Job, JobType, Locator, Reading, within

TYPES = (JobType.KUBERNETES_MANIFEST, JobType.HELM_CHART, JobType.KUBERNETES_CLUSTER)
EXPECTS = "rendered Kubernetes manifests"
_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def recognises(payload: Any) -> bool:
    documents = payload if isinstance(payload, list) else [payload]
    keys = ("kind", "apiVersion", "review")
    return any(isinstance(d, dict) and any(key in d for key in keys) for d in documents)


def read(job: Job) -> Reading:
    known = {"operation": "DELETE" if job.tears_down else None, "namespace": job.namespace}
    items = list(_items(job.payload, job.locate, {k: v for k, v in known.items() if v}))
    if not items:
        raise error("there is no Kubernetes object here, so nothing to check", job.locate(()))
    return Reading(items, secrets=lambda: set(_secret_values(items)))


def admission_uid(payload: Any) -> str | None:
    """The `uid` that the reply to an AdmissionReview must repeat."""
    match payload:
        case {"kind": "AdmissionReview", "request": {"uid": str(uid)}}:
            return uid
    return None


def _items(value: Any, locate: Locator, known: dict[str, Any]) -> Iterator[Item]:
    match value:
        case None:
            return
        case list():
            for index, document in enumerate(value):
                yield from _items(document, within(locate, index), known)
        case {"kind": str(kind), "items": list(members)}:
            # kubectl applies the members of anything that has `items`, whatever its kind.
            if not kind.endswith("List"):
                yield _item(value, locate, known)
            yield from _items(members, within(locate, "items"), known)
        case {"kind": "AdmissionReview"}:
            request = Fields(value, locate).child("request")
            item = _reviewed(request)
            yield replace(item, input={**item.input, "request": request.value})
        case {"review": _} if "kind" not in value:
            yield _reviewed(Fields(value, locate).child("review"))
        case _:
            yield _item(value, locate, known)


def _reviewed(request: Fields) -> Item:
    if request.text("operation") not in (None, *_OPERATIONS):
        raise request.fault(f"`operation` must be one of {', '.join(_OPERATIONS)}", "operation")
    request.text("name"), request.text("namespace"), request.child("userInfo").texts("groups")
    new, old = request.child("object"), request.child("oldObject")
    if new.value or (old.value and request.text("operation") == "DELETE"):
        shown = new if new.value else old
        return _item(shown.value, shown.locate, request.value)
    if request.text("operation") != "DELETE":
        raise request.fault("this review has no `object`, so there is nothing to check")
    # An API server may send a DELETE with neither object.
    kind = request.child("kind")
    version = "/".join(filter(None, [kind.text("group"), kind.text("version")]))
    metadata = {key: request.text(key) for key in ("name", "namespace") if request.text(key)}
    named = {"apiVersion": version, "kind": kind.text("kind"), "metadata": metadata}
    return _item(named, request.locate, request.value)


def _item(manifest: Any, locate: Locator, request: dict[str, Any]) -> Item:
    match manifest:
        case {"apiVersion": str(api_version), "kind": str(kind)}:
            metadata = manifest.get("metadata") or {}
        case _:
            raise error("a Kubernetes object needs an `apiVersion` and a `kind`", locate(()))
    if not isinstance(metadata, dict):
        raise error("`metadata` must be a mapping", locate(["metadata"]))
    fields = Fields(metadata, within(locate, "metadata"))
    namespace = fields.text("namespace") or request.get("namespace")
    group, _, version = api_version.rpartition("/")
    review = {
        "kind": {**({"group": group} if group else {}), "version": version, "kind": kind},
        "object": manifest,
        **request,
        **({"namespace": namespace} if "namespace" in request else {}),
    }
    name = metadata.get("name") or metadata.get("generateName") or ""
    return Item(
        subject=f"{kind}/{namespace or 'default'}/{name}",
        facet=Facet.MANIFEST,
        input={"review": review},
        bare=manifest,
        locate=locate,
    )


def _secret_values(items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        for manifest in (item.bare, item.input["review"].get("oldObject")):
            yield from _secrets_of(manifest)
            # kubectl keeps a copy of what it last applied, whose values may be older ones.
            match manifest:
                case {"metadata": {"annotations": dict(notes)}} if _LAST_APPLIED in notes:
                    if manifest.get("kind") == "Secret":
                        yield str(notes[_LAST_APPLIED])
                    with suppress(TypeError, ValueError, RecursionError):
                        yield from _secrets_of(json.loads(notes[_LAST_APPLIED]))


def _secrets_of(manifest: Any) -> Iterator[str]:
    yield from named_secrets(manifest)
    if isinstance(manifest, dict) and manifest.get("kind") == "Secret":
        yield from strings(manifest.get("stringData"))
        for encoded in strings(manifest.get("data")):
            yield encoded
            with suppress(ValueError):
                yield base64.b64decode(encoded).decode()
