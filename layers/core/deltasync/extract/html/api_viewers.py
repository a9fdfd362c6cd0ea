"""Finds the OpenAPI descriptions that a page shows in a viewer, such as Swagger UI or Redoc.

A viewer builds only what is open or on the screen, and invents examples from the clock. The description is
whole, and changes only when it is edited.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from deltasync.extract.html.parsing import parse
from deltasync.extract.html.shells import API_VIEWERS

_MAX_TRIES = 50
_NAMES_A_VIEWER = re.compile(rb"swagger-ui|redoc|rapi-doc|elements-api")
_YAML_VERSION = re.compile(rb"""^["']?(?:openapi|swagger)["']?: *["']?[23]""", re.MULTILINE)
_JSON_START = re.compile(
    r'\{\s*"(?:openapi|swagger|info|paths|components|definitions|servers|tags|host|basePath'
    r'|schemes|consumes|produces|x-[\w-]+)"\s*:'
)
_REFERS_TO_A_FILE = re.compile(rb"""\$ref["']?\s*:\s*["']?[\w./]""")


def split_off_viewers(html: bytes, loaded: Sequence[bytes]) -> tuple[bytes, list[bytes]]:
    """Return a rendered page without its viewers, and their descriptions, which are among what it `loaded`.

    The page is left as it is if there is no description, or one that is in several files.
    """
    if not _NAMES_A_VIEWER.search(html):
        return html, []
    tree = parse(html)
    if tree.css_first(API_VIEWERS) is None:
        return html, []
    descriptions = list(dict.fromkeys(found for body in loaded for found in _descriptions(body)))
    if not descriptions or any(map(_REFERS_TO_A_FILE.search, descriptions)):
        return html, []
    for viewer in reversed(tree.css(API_VIEWERS)):
        viewer.decompose()
    tree.strip_tags(["script"])  # or the place where a viewer was would look like that of a shell
    return (tree.html or "").encode(), descriptions


def _descriptions(body: bytes) -> Iterator[bytes]:
    """Yield a body that is a description in YAML, or each one in JSON that it holds, as a script may."""
    if _YAML_VERSION.search(body) and not body.lstrip().startswith(b"<"):
        yield body
        return
    text = body.decode(errors="replace")
    end = 0
    for start in islice(_JSON_START.finditer(text), _MAX_TRIES):
        if start.start() < end:
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if {"info", "paths"} <= value.keys() and {"openapi", "swagger"} & value.keys():
            yield text[start.start() : end].encode()
