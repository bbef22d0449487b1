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
_TELLING_KEYS = ("kind", "apiVersion", "review")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def recognises(payload: Any) -> bool:
    if isinstance(payload, list):
        return any(isinstance(document, dict) and recognises(document) for document in payload)
    return isinstance(payload, dict) and not payload.keys().isdisjoint(_TELLING_KEYS)


def read(job: Job) -> Reading:
    known = {"operation": "DELETE"} if job.tears_down else {}
    if job.namespace:
        known["namespace"] = job.namespace
    items = _items(job.payload, job.locate, known)
    if not items:
        raise error("there is no Kubernetes object here, so nothing to check", job.locate(()))
    return Reading(items, secrets=lambda: set(_secret_values(items)))


def admission_uid(payload: Any) -> str | None:
    """The `uid` that the reply to an AdmissionReview must repeat."""
    match payload:
        case {"kind": "AdmissionReview", "request": {"uid": str(uid)}}:
            return uid
    return None


def _items(value: Any, locate: Locator, known: dict[str, Any]) -> list[Item]:
    if isinstance(value, list):
        each = (_items(one, within(locate, index), known) for index, one in enumerate(value))
        return [item for items in each for item in items]
    if not isinstance(value, dict):
        return [] if value is None else [_item({}, locate, known)]
    kind = value.get("kind")
    if isinstance(value.get("items"), list) and isinstance(kind, str):
        # kubectl applies the members of anything that has `items`, whatever its kind.
        own = [] if kind.endswith("List") else [_item(value, locate, known)]
        return own + _items(value["items"], within(locate, "items"), known)
    if kind == "AdmissionReview":
        request = Fields(value, locate).child("request")
        item = _reviewed(request)
        return [replace(item, input={**item.input, "request": request.value})]
    if "review" in value and "kind" not in value:
        return [_reviewed(Fields(value, locate).child("review"))]
    return [_item(value, locate, known)]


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


def _item(manifest: dict[str, Any], locate: Locator, request: dict[str, Any]) -> Item:
    api_version, kind = manifest.get("apiVersion"), manifest.get("kind")
    if not (isinstance(api_version, str) and isinstance(kind, str)):
        raise error("a Kubernetes object needs an `apiVersion` and a `kind`", locate(()))
    if not isinstance(metadata := manifest.get("metadata") or {}, dict):
        raise error("`metadata` must be a mapping", locate(["metadata"]))
    if (own := metadata.get("namespace")) is not None and not isinstance(own, str):
        raise error("`namespace` must be a string", locate(["metadata", "namespace"]))
    namespace = own or request.get("namespace")
    group, _, version = api_version.rpartition("/")
    named = {"version": version, "kind": kind}
    review = {"kind": {"group": group, **named} if group else named, "object": manifest, **request}
    if "namespace" in request:
        review["namespace"] = namespace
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
                # Engines differ on bytes that are not UTF-8, but not on the text between them.
                yield from base64.b64decode(encoded).decode(errors="replace").split("\ufffd")
