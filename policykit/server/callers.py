"""Who sent a request."""

import re
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus

from policykit.admission.hook.access import Grants
from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.tokens import ANYONE, Caller, Scope
from policykit.admission.runner.remote import is_loopback

NOBODY = Caller(None, (), ())


def identify(
    headers: Mapping[bytes, bytes], client: str | None, grants: Grants, may_be_open: bool
) -> Caller:
    """`client` is the name in a certificate that was verified. A token counts before it."""
    if may_be_open and not grants.tokens:
        _refuse_browsers(headers)
        return ANYONE
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return grants.holder(secret.strip())
    if client:
        return Caller(f"certificate:{client}", (Scope.SUBMIT,))
    help = "`policykit token create` makes one"
    raise RefusedError(HTTPStatus.UNAUTHORIZED, "this needs a bearer token", help)


def _refuse_browsers(headers: Mapping[bytes, bytes]) -> None:
    """Any web page can post to loopback, and read from it too by pointing its own name there."""
    from_page = b"origin" in headers or headers.get(b"sec-fetch-site", b"none") != b"none"
    if from_page or not _names_loopback(headers.get(b"host", b"localhost")):
        message = "without a token, the hook answers no web page, and only to a loopback name"
        raise RefusedError(HTTPStatus.FORBIDDEN, message)


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    return is_loopback(re.sub(r":\d+\Z", "", host.decode("latin-1")).strip("[]"))
