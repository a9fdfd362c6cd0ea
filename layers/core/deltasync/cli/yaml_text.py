"""YAML in which a scalar stays the text that was written, and the request's own types decide what it means.

YAML's guesses would make a column named `no` false, a key `007` seven, and a price a binary float.
"""

from typing import Any, ClassVar

import yaml

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_PLAIN = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map")


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_NULL, _MERGE)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: build
        for tag, build in yaml.SafeLoader.yaml_constructors.items()
        if tag in (None, _NULL, *_PLAIN)
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Check a mapping's keys, before merges (`<<`) bring in keys that may rightly be overridden."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if key.tag not in (self.DEFAULT_SCALAR_TAG, _MERGE) or not isinstance(key.value, str):
                raise _problem(key, "a field's name must be plain text: put it in quotes")
            if key.value in seen:
                raise _problem(key, f"{key.value!r} is given twice: keep one")
            seen.add(key.value)
        return node

    def compose_sequence_node(self, anchor: Any) -> yaml.SequenceNode:
        node = super().compose_sequence_node(anchor)
        for item in node.value:
            if item.tag == _NULL:
                raise _problem(
                    item, "an item is empty: remove it, or quote it if it starts with '#'"
                )
        return node


def parse_yaml(text: str) -> Any:
    """Parse YAML. Raises a ValueError that names the line."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        has_odd_spaces = "\t" in text or "\xa0" in text
        hint = "; use plain spaces, not tabs or no-break spaces" if has_odd_spaces else ""
        raise ValueError(f"{place}not valid YAML ({cause}){hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ValueError(
            f"line {line}: holds the control character U+{error.character:04X}: remove it"
        ) from None


def _problem(node: yaml.Node, message: str) -> ValueError:
    return ValueError(f"line {node.start_mark.line + 1}: {message}")
