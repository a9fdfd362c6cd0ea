"""A source's request body, which is sent as JSON or as a form."""

import json
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import parse_qs

from pydantic import AfterValidator, BeforeValidator, JsonValue, WithJsonSchema

from deltasync.model.base import MAX_TEXT_CHARS

FORM = "application/x-www-form-urlencoded"
_MAX_DEPTH = 32
_INTEGER_BITS = 64  # more cannot be stored
_SPELLINGS = 'write a JSON object, such as {"q": "pumps"}, or a form, such as q=pumps&size=100'


def _plain_json(value: Any, depth: int = 0) -> Any:
    """Return a value as plain JSON. A request file has Decimals, since its amounts must be exact."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"must be nested at most {_MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {name: _plain_json(inner, depth + 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_json(inner, depth + 1) for inner in value]
    if isinstance(value, int) and value.bit_length() >= _INTEGER_BITS:
        raise ValueError("holds a number that is too large: put it in quotes")
    return float(value) if isinstance(value, Decimal) else value


def _check_sendable(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        encoded = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise ValueError("must hold only finite numbers and valid Unicode") from None
    if len(encoded) > MAX_TEXT_CHARS:
        raise ValueError(f"must be at most {MAX_TEXT_CHARS:,} bytes as JSON")
    return fields


Body = Annotated[
    dict[str, JsonValue],
    BeforeValidator(lambda fields: _plain_json(fields)),
    AfterValidator(_check_sendable),
    WithJsonSchema({"anyOf": [{"type": "object"}, {"type": "string"}]}, "validation"),
]


def expand_body(source: dict[str, Any]) -> dict[str, Any]:
    """Spell out what a source's `body` implies: the method, and for a text its fields and type."""
    body = source["body"]
    source = {"method": "POST"} | source
    if isinstance(body, dict):
        return source
    if not isinstance(body, str) or body.lstrip().startswith(("[", "<")):
        raise ValueError(f"`body` is of a kind that cannot be sent: {_SPELLINGS}")
    if body.lstrip().startswith("{"):
        return source | {"body": _json_fields(body)}
    headers = source.get("headers", {})
    if isinstance(headers, dict) and content_type(headers) is None:
        source["headers"] = headers | {"Content-Type": FORM}
    return source | {"body": _form_fields(body)}


def content_type(headers: dict[str, str]) -> str | None:
    """Return the media type that a source's headers give its body."""
    for name, value in headers.items():
        if str(name).lower() == "content-type":
            return str(value).partition(";")[0].strip().lower()
    return None


def _json_fields(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"`body` is not valid JSON: {error}") from None


def _form_fields(text: str) -> dict[str, Any]:
    try:
        fields = parse_qs(
            text.strip(), keep_blank_values=True, strict_parsing=True, errors="strict"
        )
    except ValueError:  # Its message quotes the text, which may hold a credential.
        raise ValueError(f"`body` is neither JSON nor a form in UTF-8: {_SPELLINGS}") from None
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
