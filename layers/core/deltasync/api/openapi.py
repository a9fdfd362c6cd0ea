"""The OpenAPI document and the request's JSON Schema, made from the routes and their models.

`python -m deltasync.api.openapi FOLDER` writes both.
"""

import json
import re
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from deltasync import __version__
from deltasync.api.http import Problem, Route
from deltasync.api.routes import ROUTES
from deltasync.model.base import Model
from deltasync.model.request import Request

Json = dict[str, Any]
_REF = "#/components/schemas/{model}"
_ERRORS = {
    "400": "`invalid_request`: mend the request.",
    "403": "From the gateway: the signature is wrong, or the caller's policy lacks this route.",
    "404": "`not_found`.",
    "409": "`cursor_gap`: start again from a snapshot. `key_conflict`: use a new idempotency key.",
    "429": "From the gateway: try again, more slowly.",
    "500": "`store_damaged`, `newer_format` or `internal`: an operator must look.",
    "503": "`store_unavailable`: try again.",
}
_OVERSIZE = {
    "const": True,
    "description": "The row is too large for a page, and its content is left out. Get it from /rows/{cursor}/{seq}.",
}
_SIGV4 = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "AWS Signature Version 4, for the service `execute-api`. `deltasync serve` needs none.",
    "x-amazon-apigateway-authtype": "awsSigv4",
}
_NAME_TO_FORGET = {
    "description": "For `forget` only.",
    "type": "object",
    "properties": {"name": {"type": "string"}},
    "required": ["name"],
    "additionalProperties": False,
}
_SERVER = {
    "url": "{base}",
    "variables": {"base": {"default": "/", "description": "The stack's output `ApiUrl`."}},
}


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Json:
        made = super().model_schema(schema)
        if (
            schema["cls"] is Request
        ):  # its validators take these short forms before the types are checked
            sources = made["properties"]["sources"]
            sources["items"] = {"anyOf": [{"type": "string"}, sources["items"], _NAME_TO_FORGET]}
        return made

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def documents() -> dict[str, Json]:
    """By file name."""
    request = {
        "$schema": _Generator.schema_dialect,
        **Request.model_json_schema(schema_generator=_Generator),
    }
    return {"openapi.json": _openapi(), "request.schema.json": request}


def _openapi() -> Json:
    used: list[tuple[type[Model], JsonSchemaMode]] = [
        (route.body, "validation") for route in ROUTES if route.body
    ]
    used += [(route.reply, "serialization") for route in ROUTES]
    used.append((Problem, "serialization"))
    schemas = models_json_schema(used, ref_template=_REF, schema_generator=_Generator)[1]["$defs"]
    schemas["Row"]["properties"]["oversize"] = _OVERSIZE
    paths: Json = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Delta-Sync Sentinel", "version": __version__},
        "servers": [_SERVER],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {
                status: {"description": text, **_content(Problem)}
                for status, text in _ERRORS.items()
            },
            "securitySchemes": {"sigv4": _SIGV4},
        },
    }


def _operation(route: Route) -> Json:
    done = [HTTPStatus.OK, HTTPStatus.ACCEPTED] if route.starts_runs else [HTTPStatus.OK]
    responses = {
        str(status.value): {"description": status.phrase, **_content(route.reply)}
        for status in done
    }
    operation = {
        "operationId": route.method.lower()
        + "".join(word.title() for word in re.findall(r"\w+", route.path)),
        "summary": route.summary,
        "security": [] if route.public else [{"sigv4": []}],
        "parameters": [
            _parameter(name, schema, in_path=f"{{{name}}}" in route.path)
            for model in route.query
            for name, schema in model.model_json_schema(schema_generator=_Generator)[
                "properties"
            ].items()
        ],
        "responses": responses
        | {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS},
    }
    return operation | (
        {"requestBody": {"required": True, **_content(route.body)}} if route.body else {}
    )


def _parameter(name: str, schema: Json, *, in_path: bool) -> Json:
    """A URL cannot spell null: such a parameter is left out."""
    parameter = {"name": name, "in": "path" if in_path else "query", "required": in_path}
    if "description" in schema:
        parameter["description"] = schema.pop("description")
    if schema.get("default", ...) is None:
        (schema,) = (choice for choice in schema["anyOf"] if choice != {"type": "null"})
    return (
        parameter
        | {"schema": schema}
        | ({"explode": False} if schema.get("type") == "array" else {})
    )


def _content(model: type[Model]) -> Json:
    return {
        "content": {"application/json": {"schema": {"$ref": _REF.format(model=model.__name__)}}}
    }


if __name__ == "__main__":
    for file_name, document in documents().items():
        Path(sys.argv[1], file_name).write_text(
            json.dumps(document, indent=2) + "\n", encoding="utf-8"
        )
