"""Every route. A module of them has a `ROUTES`, and is listed here."""

from collections.abc import Sequence
from functools import cache, partial

from starlette.responses import Response

from policykit.server.openapi import openapi
from policykit.server.routes import decisions, events, jobs, operations, overrides
from policykit.server.routing import JSON, Request, Route, json_response

_MODULES = (jobs, decisions, events, overrides, operations)


def routes(more: Sequence[Route], may_be_open: bool) -> list[Route]:
    async def describe(request: Request) -> Response:
        """This document."""
        is_open = may_be_open and not (await request.hook.access.current()).tokens
        return json_response(document(is_open))

    listed = [route for module in _MODULES for route in module.ROUTES]
    listed += [*more, Route("GET", "/openapi.json", describe, None, {JSON: {"type": "object"}})]
    document = cache(partial(openapi, listed))
    return listed
