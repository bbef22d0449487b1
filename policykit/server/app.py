"""Finds a request's route, checks the caller and the limits, and answers."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus

from msgspec.structs import replace

from policykit.admission.hook.access import Grants
from policykit.admission.hook.deciding import Ruling
from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.questions import Question
from policykit.admission.hook.service import Hook
from policykit.admission.hook.tokens import Caller
from policykit.core.errors import PolicykitError
from policykit.core.files import MEGABYTE
from policykit.server.callers import NOBODY, identify
from policykit.server.connection import Connection
from policykit.server.incoming import Incoming
from policykit.server.response import Response
from policykit.server.routing import Deciding, Request, Route, problem_response
from policykit.store import StoreError

MAX_REQUESTS = 256
_MAX_STREAMS = 64
_MAX_BYTES_HELD = 256 * MEGABYTE
_MAX_BYTES_TAKEN = 64 * 1024
_LOGGER = logging.getLogger(__name__)


class Application:
    """`may_be_open` lets anyone in until a token exists, and so is for loopback only."""

    def __init__(
        self, hook: Hook, routes: Sequence[Route], *, may_be_open: bool, most: int = MAX_REQUESTS
    ) -> None:
        self._hook, self._may_be_open, self._most = hook, may_be_open, most
        self._paths: dict[str, dict[str, Route]] = {}
        for route in routes:
            self._paths.setdefault(route.path, {})[route.method] = route
        self._deciding = {(one.method, one.path): one for one in routes if one.deciding}
        # A job's id may hold a slash, or a line break.
        self._patterns = [
            (re.compile(re.sub(r"{(\w+)}", r"(?P<\1>.*)", path), re.DOTALL), methods)
            for path, methods in sorted(self._paths.items(), reverse=True)
            if "{" in path
        ]
        self._requests = self._streams = self._bytes = 0
        hook.metrics.gauge("requests_in_flight", "Requests being served", lambda: self._requests)

    async def answer(self, asked: Incoming, connection: Connection) -> None:
        methods, values = self._match(asked.path)
        route = methods.get("GET" if asked.method == "HEAD" else asked.method)
        try:
            if asked.fault:
                raise asked.fault
            if route is None:
                status = HTTPStatus.METHOD_NOT_ALLOWED if methods else HTTPStatus.NOT_FOUND
                raise RefusedError(status, "`/openapi.json` lists the routes")
            response = await self._respond(route, values, asked, connection)
        except Exception as cause:  # noqa: BLE001 (every request gets a reply)
            response = self._problem(cause, route)
        if route is None and methods:
            response = replace(response, headers=(("allow", ", ".join(methods)),))
        if response.stream and self._streams >= _MAX_STREAMS:
            message = f"the limit of {_MAX_STREAMS} streams at once is reached"
            response = self._refusal(HTTPStatus.TOO_MANY_REQUESTS, message)
        if not response.stream:
            connection.send(asked, response)
            return
        self._streams += 1
        try:
            await connection.stream(asked, response)
        finally:
            self._streams -= 1

    def take(self, asked: Incoming, connection: Connection) -> bool:
        """Starts on a job that came in one piece, and says so, unless it may have to be refused.

        Everything else is for `answer`, whose task would cost such a job a tenth of its time.
        """
        route, grants = self._deciding.get((asked.method, asked.path)), self._hook.access.fresh()
        if not (route and route.deciding and route.scope and grants and len(asked.unread) == 1):
            return False
        [body], headers = asked.unread, asked.headers
        if len(body) > _MAX_BYTES_TAKEN or self._requests >= self._most:
            return False
        try:
            caller = identify(headers, connection.client, grants, self._may_be_open)
            caller.require(route.scope)
            _vet(headers, route.max_body)
        except RefusedError:
            return False
        self._requests += 1
        question = Question(body, route.deciding.is_review, caller, grants.overrides)
        then = partial(self._decided, route, route.deciding, connection)
        self._hook.decider.start(question, grants, then)
        return True

    def _decided(
        self, route: Route, deciding: Deciding, connection: Connection, ruling: Ruling | Exception
    ) -> None:
        self._requests -= 1
        try:
            if isinstance(ruling, Exception):
                raise ruling
            response = deciding.reply(ruling)
        except Exception as cause:  # noqa: BLE001 (every request gets a reply)
            response = self._problem(cause, route)
        connection.finish(response)

    def _match(self, path: str) -> tuple[Mapping[str, Route], Mapping[str, str]]:
        if "{" not in path and (methods := self._paths.get(path)):
            return methods, {}
        for pattern, methods in self._patterns:
            if found := pattern.fullmatch(path):
                return methods, found.groupdict()
        return {}, {}

    async def _respond(
        self, route: Route, values: Mapping[str, str], asked: Incoming, connection: Connection
    ) -> Response:
        headers = asked.headers
        confirm = partial(self._caller, route, headers, connection.client)
        if route.scope and self._requests >= self._most:
            message = f"the limit of {self._most} requests at once is reached"
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, message)
        parts: list[bytes] = []
        self._requests += 1
        try:
            caller, grants = await confirm()
            if route.takes:
                _vet(headers, route.max_body)
                was_whole = asked.whole
                await self._read(parts, route.max_body, asked, connection)
                if not was_whole:  # It may have outlasted its sender's token.
                    caller, grants = await confirm()
            query, parts[:] = asked.query_string, [b"".join(parts)]
            request = Request(self._hook, caller, grants, headers, values, query, parts[0], confirm)
            return await route.handler(request)
        finally:
            self._requests -= 1
            self._bytes -= sum(map(len, parts))

    async def _caller(
        self, route: Route, headers: Mapping[bytes, bytes], client: str | None
    ) -> tuple[Caller, Grants]:
        if route.scope is None:
            return NOBODY, self._hook.access.last
        grants = self._hook.access.fresh() or await self._hook.access.current()
        if grants.stale and not route.deciding:
            raise StoreError.of(grants.stale)
        caller = identify(headers, client, grants, self._may_be_open)
        caller.require(route.scope)
        return caller, grants

    async def _read(
        self, parts: list[bytes], limit: int, asked: Incoming, connection: Connection
    ) -> None:
        size = 0
        while True:
            parts += (more := await connection.read(asked))
            size += (added := sum(map(len, more)))
            self._bytes += added
            if size > limit:
                raise _too_large(limit)
            if asked.whole:
                return
            if self._bytes > _MAX_BYTES_HELD:
                raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too many large jobs")

    def _problem(self, cause: Exception, route: Route | None) -> Response:
        if isinstance(cause, RefusedError):
            return self._refusal(cause.status, str(cause), route)
        if isinstance(cause, StoreError):
            # Its text names the database, and the caller may be anyone.
            _LOGGER.warning("the log is out of reach", extra={"fields": {"error": str(cause)}})
            return self._refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the log is out of reach")
        if isinstance(cause, PolicykitError):
            return self._refusal(HTTPStatus.BAD_REQUEST, str(cause), route)
        _LOGGER.error("a request crashed", exc_info=cause)
        return self._refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "this is a bug", route)

    def _refusal(self, status: HTTPStatus, detail: str, route: Route | None = None) -> Response:
        self._hook.metrics.refusals.labels(status.value).inc()
        if route and status is not HTTPStatus.TOO_MANY_REQUESTS:
            fields = {"status": status.value, "method": route.method, "route": route.path}
            _LOGGER.warning("request refused", extra={"fields": fields})
        return problem_response(status, detail)


def _vet(headers: Mapping[bytes, bytes], limit: int) -> None:
    if int(headers.get(b"content-length", b"").lstrip(b"0") or 0) > limit:
        raise _too_large(limit)
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the body uncompressed")


def _too_large(limit: int) -> RefusedError:
    message = f"the body is larger than the limit of {limit // MEGABYTE} MB"
    return RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
