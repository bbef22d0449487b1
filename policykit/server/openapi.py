"""The OpenAPI document, made from the routes."""

import re
from collections.abc import Mapping, Sequence

import msgspec

from policykit._version import __version__
from policykit.core.published import Data
from policykit.server.routing import PROBLEM, ProblemDetails, Route, Shape

_REFERENCE = "#/components/schemas/{name}"


def openapi(routes: Sequence[Route], is_open: bool) -> Data:
    """While a hook is open, no operation needs a token."""
    schemas: Data = {}
    paths: dict[str, Data] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, is_open)
    security = {"token": {"type": "http", "scheme": "bearer"}, "certificate": {"type": "mutualTLS"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "policykit admission hook", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": security},
    }


def _operation(route: Route, schemas: Data, is_open: bool) -> Data:
    def content(shapes: Mapping[str, Shape]) -> Data:
        return {media: {"schema": _schema(shape, schemas)} for media, shape in shapes.items()}

    problem = {"description": "A problem", "content": content({PROBLEM: ProblemDetails})}
    success = {"description": route.status.phrase, "content": content(route.gives)}
    summary, _, description = (route.handler.__doc__ or "").partition("\n\n")
    operation: Data = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": " ".join(description.split()),
        "parameters": _parameters(route),
        "responses": {str(route.status.value): success, "4XX": problem, "503": problem},
    }
    if route.takes:
        operation["requestBody"] = {"required": True, "content": content(route.takes)}
    if route.scope and not is_open:
        operation["security"] = [{"token": [route.scope.value]}]
        operation["security"] += [{"certificate": []}] * (route.scope == "submit")
    return operation


def _schema(shape: Shape, schemas: Data) -> Data:
    if isinstance(shape, dict):
        return shape
    (schema,), named = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
    schemas.update(named)
    return schema


def _parameters(route: Route) -> list[Data]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    for part in msgspec.structs.fields(route.query) if route.query else ():
        schema = msgspec.json.schema(part.type)
        # A query has no null: an optional parameter is left out.
        schema = next(one for one in schema.get("anyOf", [schema]) if one != {"type": "null"})
        parameters.append({"name": part.name, "in": "query", "schema": schema})
    return parameters
