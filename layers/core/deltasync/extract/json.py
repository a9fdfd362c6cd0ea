"""A bare JSON document, as lines of `path: canonical JSON`. Paths hold no positions, so an insertion stays local."""

import re
from collections.abc import Iterator
from typing import Any

from deltasync.extract.blocks import Block, Reading
from deltasync.extract.limits import MAX_JSON_DEPTH, too_deep
from deltasync.identity.canonical import dumps, loads

_PLAIN_KEY = re.compile(r"[\w@$-]+")
_STRINGS_AND_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[\]{}])', re.DOTALL)
_MAX_PATH_CHARS = 200


def read_json(text: str, size: int) -> Reading:
    """Raises ValueError for text that is not JSON."""
    if not text.strip():
        return Reading([])
    _check_depth(text)
    return Reading(list(_lines(loads(text), "", 0, 0, size // 2)))


def _check_depth(text: str) -> None:
    depth = 0
    for bracket in filter(None, _STRINGS_AND_BRACKETS.findall(text)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_JSON_DEPTH:
            raise too_deep(MAX_JSON_DEPTH)


def _lines(value: Any, path: str, depth: int, bond: int, room: int) -> Iterator[Block]:
    """A value that fits `room` is one line. A larger one is opened, and cuts prefer the shallowest boundaries."""
    text = dumps(value)
    if len(text) <= room or not value or not isinstance(value, dict | list):
        yield Block(
            f"{path}: {text}" if path else text, glue="\n" if bond == depth else "\n\n", bond=bond
        )
        return
    if isinstance(value, dict):
        members = [(_member_path(path, key), value[key]) for key in sorted(value)]
    else:
        members = [(f"{path}[]", item) for item in value]
    for n, (inner, member) in enumerate(members):
        yield from _lines(
            member, inner[-_MAX_PATH_CHARS:], depth + 1, depth + 1 if n else bond, room
        )


def _member_path(path: str, key: str) -> str:
    name = key if _PLAIN_KEY.fullmatch(key) else dumps(key)
    return f"{path}.{name}" if path else name
