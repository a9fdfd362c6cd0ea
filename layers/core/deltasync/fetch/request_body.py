"""Encoding the fields of a request's body as JSON or as a form."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from deltasync.fetch.port import BodyFields


def encode_fields(body: BodyFields, fill_in_secrets: Callable[[str], str]) -> bytes:
    """Return a body as it is sent."""
    fields = _filled(body.fields, fill_in_secrets)
    # These come after the secrets, or a server could ask for one by naming it in a page token.
    for path, value in body.paging.items():
        _set(fields, [path] if body.is_form else path.split("."), value)
    if body.is_form:
        return _form(fields).encode()
    return json.dumps(fields, separators=(",", ":")).encode()


def _filled(value: Any, fill_in_secrets: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value, with the secrets filled in."""
    if isinstance(value, str):
        return fill_in_secrets(value)
    if isinstance(value, dict):
        return {name: _filled(inner, fill_in_secrets) for name, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, fill_in_secrets) for inner in value]
    return value


def _set(fields: dict[str, Any], steps: list[str], value: Any) -> None:
    for step in steps[:-1]:
        if not isinstance(fields.get(step), dict):
            fields[step] = {}
        fields = fields[step]
    fields[steps[-1]] = value


def _form(fields: dict[str, Any]) -> str:
    """Encode fields as a form. A list repeats its name, null is left out, and other values are JSON."""
    pairs = []
    for name, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                pairs.append((name, item if isinstance(item, str) else json.dumps(item)))
    return urlencode(pairs, errors="replace")
