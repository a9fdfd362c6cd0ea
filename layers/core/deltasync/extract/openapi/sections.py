"""Divides a description into an overview, its operations and its components."""

from collections.abc import Iterator
from typing import Any

from deltasync.extract.blocks import Heading, ParsedBlocks
from deltasync.extract.limits import check_lines
from deltasync.extract.markdown import MarkdownReader
from deltasync.extract.openapi.loading import load_description
from deltasync.extract.openapi.outline import Outliner
from deltasync.extract.openapi.references import References
from deltasync.extract.raw_document import RawDocument

_METHODS = ("get", "head", "query", "post", "put", "patch", "delete", "options", "trace")
_PATH_GROUPS = ("paths", "webhooks", "x-webhooks")
_VERSION_2_COMPONENTS = ("definitions", "parameters", "responses", "securityDefinitions")
_NOT_IN_OVERVIEW = (*_PATH_GROUPS, *_VERSION_2_COMPONENTS, "components", "info")


def read_openapi(raw: RawDocument) -> ParsedBlocks:
    """Reads a description. Raises ValueError if the document is something else."""
    description = load_description(raw)
    title = str(description["info"].get("title") or "API")
    writer = _SectionWriter(description)
    writer.write_overview(title)
    for group in _PATH_GROUPS:
        for path, path_item in sorted(_members(description.get(group)).items()):
            writer.write_path(path if group == "paths" else f"{path} (webhook)", path_item)
    writer.write_components()
    return ParsedBlocks(writer.out.items, title)


class _SectionWriter:
    def __init__(self, description: dict[str, Any]) -> None:
        self._description = description
        self._markdown = MarkdownReader(want_links=False)
        self.out = self._markdown.out
        self._references = References(description)
        self._outliner = Outliner(self._references, self.out)

    def write_overview(self, title: str) -> None:
        members = dict(self._description["info"])
        members.pop("title", None)
        for key, value in self._description.items():
            if key not in _NOT_IN_OVERVIEW:
                members[f"{key} (root)" if key in members else key] = value
        self._section(Heading(1, title), members, max_depth=0)

    def write_path(self, path: str, path_item: Any) -> None:
        """Writes a section for each operation, and one for what else the path says."""
        path_item = self._references.follow(path_item)
        shared = dict(path_item) if isinstance(path_item, dict) else {"value": path_item}
        operations = {method: shared.pop(method) for method in _METHODS if method in shared}
        parameters = shared.pop("parameters", None) if operations else None
        if shared:
            self._section(Heading(2, path), shared, max_depth=1)
        for method, operation in operations.items():
            members = dict(_members(self._references.follow(operation)))
            members["parameters"] = self._parameters(parameters, members.get("parameters"))
            if not members["parameters"]:
                del members["parameters"]
            anchor = str(members.get("operationId") or "") or None
            heading = Heading(2, f"{method.upper()} {path}", anchor)
            self._section(heading, members, self._references.fitting_depth(members))

    def write_components(self) -> None:
        """Writes a section for each component, unless the operations show it wherever they use it."""
        components = set(self._components())
        shown = self._references.resolved - self._references.deferred
        pending = components - shown
        written: set[str] = set()
        while pending:
            for reference in sorted(pending):
                value = self._references.lookup(reference)
                name = reference.removeprefix("#/").removeprefix("components/")
                members = {f"`{name.rpartition('/')[2]}`": value}
                self._section(Heading(2, name), members, max_depth=0)
            written |= pending
            pending = self._references.deferred - written

    def _components(self) -> Iterator[str]:
        """Yields the reference to each component."""
        groups = {f"#/{key}": self._description.get(key) for key in _VERSION_2_COMPONENTS}
        for key, group in _members(self._description.get("components")).items():
            groups[f"#/components/{key}"] = group
        for prefix, group in groups.items():
            for name in _members(group):
                escaped = name.replace("~", "~0").replace("/", "~1").replace("%", "%25")
                yield f"{prefix}/{escaped}"

    def _parameters(self, shared: Any, own: Any) -> dict[str, Any]:
        """Returns an operation's parameters by place and name. Its own replace its path's."""
        parameters = {}
        for listed in (shared, own):
            for parameter in listed if isinstance(listed, list) else filter(None, [listed]):
                members = dict(_members(self._references.follow(parameter)))
                name = members.pop("name", None) or members.get("$ref") or parameter
                place = members.pop("in", None)
                parameters[f"`{name}` in {place}" if place else f"`{name}`"] = members
        return parameters

    def _section(self, heading: Heading, members: dict[str, Any], max_depth: int) -> None:
        self.out.heading(*heading)
        members = dict(members)
        for key in ("summary", "description"):
            if isinstance(members.get(key), str):
                self._prose(members.pop(key), heading.level)
        self._outliner.write_members(members, max_depth)

    def _prose(self, source: str, level: int) -> None:
        """Writes Markdown. Its headings are sections only in the overview."""
        self._outliner.charge(len(source))
        check_lines(source)
        self._markdown.read(source, depth=level - 1)


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
