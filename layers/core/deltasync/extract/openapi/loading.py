"""Loads a description, so that its JSON and its YAML give the same values."""

import re
from typing import Any

import yaml

from deltasync.extract import limits
from deltasync.extract.json import load_json
from deltasync.extract.raw_document import RawDocument

_VERSION = re.compile(r"[23](?:\.|$)")
_STARTS_AS_OPENAPI = re.compile(r"""(?:\s|---|#.*)*+["']?(?:openapi|swagger)["']?:""")
_VERSION_LINE = re.compile(r"""^["']?(?:openapi|swagger)["']?:""", re.MULTILINE)
_YAML_NAME = re.compile(r"\.ya?ml(?:\?|$)", re.IGNORECASE)
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,99})")
_FLOAT = re.compile(r"-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_TEXT_KEYS = ("version", "openapi", "swagger")  # `version: 1.10` is not 1.1
_MERGE_KEY = "<<"
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load_description(raw: RawDocument) -> dict[str, Any]:
    """Returns the description. Raises ValueError if the document is something else."""
    text = raw.text()
    is_json = text.lstrip().startswith("{")
    value = load_json(text) if is_json else _load_yaml(text, raw.url)
    if isinstance(value, dict) and isinstance(value.get("info"), dict):
        version = value.get("openapi") or value.get("swagger")
        if _VERSION.match(str(version)):
            return value
    raise ValueError("it is not an OpenAPI description")


def _load_yaml(text: str, url: str) -> Any:
    try:
        _check_size(text)
        return _Values().of(yaml.compose(text, _Loader), depth=0)
    except yaml.YAMLError as error:
        is_yaml_with_version = _YAML_NAME.search(url) and _VERSION_LINE.search(text)
        if is_yaml_with_version or _STARTS_AS_OPENAPI.match(text):
            # Read as plain text, one typing mistake would replace every section.
            raise limits.damaged(f"invalid YAML: {error}") from None
        raise ValueError("it is not YAML") from None


def _check_size(text: str) -> None:
    """Refuses what the composer, which recurses in C, could not build safely."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, _Loader)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > limits.MAX_JSON_DEPTH:
            raise limits.too_deep(limits.MAX_JSON_DEPTH)
        if count > limits.MAX_OPENAPI_VALUES:
            raise limits.too_large(limits.MAX_OPENAPI_VALUES, "values")


class _Values:
    """Turns YAML nodes into JSON values, and counts an alias each time that it is used.

    PyYAML's own constructor follows YAML 1.1, in which `NO` is false and `12:30` is 750.
    OpenAPI asks for YAML 1.2, with keys that are strings.
    """

    def __init__(self) -> None:
        self._count = 0

    def of(self, node: yaml.Node | None, depth: int) -> Any:
        self._count += 1
        if self._count > limits.MAX_OPENAPI_VALUES:
            raise limits.too_large(limits.MAX_OPENAPI_VALUES, "values")
        if depth > limits.MAX_JSON_DEPTH:
            raise limits.too_deep(limits.MAX_JSON_DEPTH)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, depth + 1) for item in node.value]
        return _scalar(node) if isinstance(node, yaml.ScalarNode) else None

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, member in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.YAMLError(f"the key in line {key.start_mark.line + 1} is not text")
            is_text = key.value in _TEXT_KEYS and isinstance(member, yaml.ScalarNode)
            value = self.of(member, depth + 1)
            if key.value == _MERGE_KEY:
                for inherited in value if isinstance(value, list) else [value]:
                    mapping = inherited | mapping
            else:
                mapping[key.value] = member.value if is_text and depth <= 1 else value
        return mapping


def _scalar(node: yaml.ScalarNode) -> Any:
    text = node.value
    if node.style:  # quoted, or a block
        return text
    if len(text) <= len("false") and text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
