"""What a route is. One declaration gives its access check, its limits and its OpenAPI entry."""

from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any, TypeAlias, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct, field

from policykit.admission.hook.access import Grants
from policykit.admission.hook.deciding import Ruling
from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.questions import Question
from policykit.admission.hook.service import Hook
from policykit.admission.hook.tokens import Caller, Scope
from policykit.core.errors import did_you_mean
from policykit.core.files import MEGABYTE
from policykit.core.published import Data
from policykit.log import Outcome, Stored
from policykit.server.response import JSON, Headers, Response

PROBLEM = "application/problem+json"
_ADVICE: dict[HTTPStatus, Headers] = {
    HTTPStatus.UNAUTHORIZED: (("www-authenticate", "Bearer"),),
    HTTPStatus.TOO_MANY_REQUESTS: (("retry-after", "1"),),
    HTTPStatus.SERVICE_UNAVAILABLE: (("retry-after", "1"),),
}

Shape: TypeAlias = type | Data
"""A Struct, or a JSON Schema."""
T = TypeVar("T", bound=Struct)


class ProblemDetails(Struct, frozen=True):
    """An error, as RFC 9457 lays it out."""

    type: str
    title: str
    status: int
    detail: str


class Receipt(Struct, frozen=True):
    """Where in the log something is."""

    record: int


class Request(Struct, frozen=True):
    hook: Hook
    caller: Caller
    grants: Grants
    headers: Mapping[bytes, bytes]
    path: Mapping[str, str]
    """The values of the route's `{parameters}`."""
    query_string: bytes
    body: bytes
    reconfirm: Callable[[], Awaitable[tuple[Caller, Grants]]]
    """Raises `RefusedError` if the caller is no longer let in. For a reply that lasts."""

    def header(self, name: str) -> str:
        return self.headers.get(name.encode(), b"").decode("latin-1")

    def query(self, shape: type[T]) -> T:
        """A mistyped filter is refused, as it would otherwise select everything."""
        given = dict(parse_qsl(self.query_string.decode("latin-1")))
        for name in sorted(given.keys() - {*shape.__struct_fields__}):
            help = did_you_mean(name, shape.__struct_fields__)
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"there is no parameter `{name}`", help)
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as cause:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"bad query: {cause}") from None

    def json(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (ValueError, RecursionError) as cause:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"bad body: {cause}") from None


class Deciding(Struct, frozen=True):
    """All that a route does, if that is to have its body decided."""

    is_review: bool
    reply: Callable[[Ruling], Response]

    async def respond(self, request: Request) -> Response:
        question = Question(request.body, self.is_review, request.caller, request.grants.overrides)
        return self.reply(await request.hook.decider.decide(question, request.grants))


class Route(Struct, frozen=True):
    method: str
    path: str
    handler: Callable[[Request], Awaitable[Response]]
    """Its name and docstring describe the operation. A `PolicykitError` becomes a problem."""
    scope: Scope | None
    """None is open to anyone who can connect."""
    gives: Mapping[str, Shape]
    """The reply, by media type."""
    takes: Mapping[str, Shape] = field(default_factory=dict)
    query: type | None = None
    status: HTTPStatus = HTTPStatus.OK
    max_body: int = MEGABYTE
    deciding: Deciding | None = None
    """With it, the answer is a denial, and not 503, while the log is out of reach."""


def json_response(
    value: Any, status: int = HTTPStatus.OK, media_type: str = JSON, headers: Headers = ()
) -> Response:
    return Response(msgspec.json.encode(value), status, media_type, headers)


def stored_response(value: Any, retry: bool) -> Response:
    """A retry gets the same body, and only a header tells it apart."""
    headers = (("idempotent-replayed", "true"),) if retry else ()
    return Response(msgspec.json.encode(value), headers=headers)


def receipt_response(stored: Stored) -> Response:
    return stored_response(Receipt(stored.record.seq), stored.outcome is not Outcome.NEW)


def problem_response(status: HTTPStatus, detail: str) -> Response:
    text = detail.encode(errors="replace").decode()
    details = ProblemDetails("about:blank", status.phrase, status.value, text)
    return json_response(details, status, PROBLEM, _ADVICE.get(status, ()))
