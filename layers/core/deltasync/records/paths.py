"""Dotted paths, such as `address.city`, by which a source's options name fields."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

MAX_SUGGESTED_CHARS = 200


def value_at(value: Any, path: str) -> Any:
    """Return the one value at a dotted path, or None.

    A field's name may hold dots itself, and a number indexes an array.
    """
    if isinstance(value, list):
        return _value_in_array(value, path)
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    for name in ancestors(path):
        if name in value:
            found = value_at(value[name], path.removeprefix(f"{name}."))
            if found is not None:
                return found
    return None


def ancestors(*paths: str) -> list[str]:
    """Return the paths above the given ones. For `a.b.c`, they are `a` and `a.b`."""
    return [path[:end] for path in paths for end, char in enumerate(path) if char == "."]


def nearest_name(path: str, names: Iterable[str]) -> str:
    """Return the name that is most like a path which was not found, however little that is."""
    by_lowercase = {
        name.lower(): name for name in sorted(names) if len(name) <= MAX_SUGGESTED_CHARS
    }
    nearest = get_close_matches(path.lower(), by_lowercase, n=1, cutoff=0)
    return by_lowercase[nearest[0]] if nearest else ""


def _value_in_array(items: list[Any], path: str) -> Any:
    index, _, rest = path.partition(".")
    is_number = index.removeprefix("-").isdecimal()
    if is_number and -len(items) <= int(index) < len(items):
        item = items[int(index)]
        return value_at(item, rest) if rest else item
    # An array of one item stands for that item.
    return value_at(items[0], path) if len(items) == 1 else None
