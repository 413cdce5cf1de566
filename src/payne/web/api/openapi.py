"""The OpenAPI document. FastAPI describes only pydantic models, and ours are msgspec structs."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI, Response

from payne.web.api import shapes

_REFERENCE = "#/components/schemas/{name}"
_FAILURES = {
    "400": "The input cannot be used.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "This needs an editor, or a person.",
    "404": "There is no such gate or patch.",
    "413": "The body is too large.",
    "422": "The request does not have the described shape.",
    "503": "The catalog or the database cannot be used.",
}

# A route's schema is a number in this list until all are made together, with unique names.
_PLACEHOLDER = "x-type"
_types: list[Any] = []


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api/v1",
        tags=[tag],
        default_response_class=Response,
        generate_unique_id_function=lambda route: route.name,
    )


def named(name: str) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(name=name)}


def one_or_many(schema: Any) -> dict[str, Any]:
    return {"anyOf": [_schema(schema), {"type": "array", "items": _schema(schema)}]}


def shape(
    gives: Any, takes: Any = None, *, refused: Any = None, text: str = "", headers: Any = None
) -> dict[str, Any]:
    """A route's `openapi_extra`, from types or schemas. `text` is a further media type."""
    done = {"description": "Done.", "content": _json(gives)}
    responses = {"200": done | ({"headers": headers} if headers else {})}
    if text:
        schema = {"type": "string"} if text.startswith("text/") else _schema(gives)
        responses["200"]["content"] = _json(gives) | {text: {"schema": schema}}
    if refused:
        responses["409"] = {"description": "Refused. `error` says why.", "content": _json(refused)}
    for status, meaning in _FAILURES.items():
        if takes or status != "413":
            responses[status] = {"description": meaning, "content": _json(shapes.Error)}
    if takes is None:
        return {"responses": responses}
    fields = msgspec.structs.fields(takes) if isinstance(takes, type) else None
    required = fields is None or any(each.required for each in fields)
    return {"responses": responses, "requestBody": {"required": required, "content": _json(takes)}}


def describe(app: FastAPI) -> None:
    """Have the app's document hold our schemas, and say how to send a token."""

    @cache
    def openapi() -> dict[str, Any]:
        document = FastAPI.openapi(app)
        schemas, components = msgspec.json.schema_components(_types, ref_template=_REFERENCE)
        for place in list(_placeholders(document["paths"])):
            place.update(schemas[place.pop(_PLACEHOLDER)])
        for operations in document["paths"].values():
            for operation in operations.values():
                # FastAPI adds the shape of its own validation errors, which we never send.
                if "422" in operation["responses"]:
                    operation["responses"]["422"]["content"]["application/json"] = {
                        "schema": named("Error")
                    }
        bearer = {"type": "http", "scheme": "bearer", "description": "From `payne token create`."}
        document["components"] = {
            "schemas": components | shapes.gate_file_schemas(),
            "securitySchemes": {"token": bearer},
        }
        return document | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]


def _json(kind: Any) -> dict[str, Any]:
    return {"application/json": {"schema": _schema(kind)}}


def _schema(kind: Any) -> dict[str, Any]:
    if isinstance(kind, dict):
        return kind
    if kind not in _types:
        _types.append(kind)
    return {_PLACEHOLDER: _types.index(kind)}


def _placeholders(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and _PLACEHOLDER in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _placeholders(child)
