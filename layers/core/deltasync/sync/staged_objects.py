"""A run's staged objects. They are named by hash alone, so that another run can take them over by copying."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from deltasync.errors import MissingObject
from deltasync.log.objects import LineWriter, Objects, Writer, digest_of
from deltasync.log.state import LiveRecord, to_value
from deltasync.sync.env import Env
from deltasync.sync.messages import (
    Batch,
    BatchResult,
    CrawledPage,
    DiscoveredUrls,
    Plan,
    Site,
    StagedNotice,
    Task,
)
from deltasync.sync.observations import RecordChange, observation_from


class StagedObjects:
    """Stores and loads messages, and packs: objects of JSON lines that hold the bulk of a batch's result."""

    def __init__(self, env: Env, stream: str, run_id: str) -> None:
        self._objects = Objects(env.scratch or env.store.objects, stream)
        self._writer = Writer(self._objects, run_id, "stage")
        self._object_bytes = env.sizes.object_bytes

    def key(self, name: str) -> str:
        return self._objects.key(self._writer.ref(name))

    def put(self, value: Any) -> str:
        """Stage a value as JSON, and return its name."""
        content = orjson.dumps(value, default=_to_json, option=orjson.OPT_PASSTHROUGH_DATACLASS)
        return digest_of(self._writer.write(content))

    def get(self, name: str) -> Any:
        return self._objects.json(self._writer.ref(name))

    def pack_writer(self) -> LineWriter:
        return LineWriter(self._writer, self._object_bytes)

    def pack(self, name: str) -> list[bytes]:
        return self._objects.lines(self._writer.ref(name))

    def record_changes(self, packs: Iterable[str]) -> Iterator[RecordChange]:
        for name in packs:
            for line in self.pack(name):
                path, old, *new = orjson.loads(line)
                yield RecordChange(path, LiveRecord.parse(old) if old else None, *new)

    def put_record_changes(self, changes: Iterable[RecordChange]) -> list[str]:
        """Stage changes, and return the names of their packs."""
        writer = self.pack_writer()
        for change in changes:
            writer.add([change.path, change.old and change.old.stored(), *change[2:]])
        return pack_names(writer)

    def take_over(self, other: "StagedObjects", but: str) -> None:
        """Copy every object of another run, but for one."""
        for name in other._names():
            if name != but:
                content = other._objects.stored(other._writer.ref(name))
                self._objects.store.put(self.key(name), content)

    def require(self, names: set[str]) -> None:
        """Raise MissingObject unless all of these are staged."""
        missing = names.difference(self._names())
        if missing:
            raise MissingObject(f"the staged object {self.key(min(missing))} is missing")

    def plan(self, name: str) -> Plan:
        value = self.get(name)
        pending = _tasks(value.pop("pending", ()))
        sites = {source: Site(**site) for source, site in value.pop("sites", {}).items()}
        return Plan(pending=pending, sites=sites, **value)

    def batch(self, name: str) -> Batch:
        value = self.get(name)
        return Batch(tasks=_tasks(value.pop("tasks")), **value)

    def result(self, name: str) -> BatchResult:
        value = self.get(name)
        return BatchResult(
            observations=[observation_from(item) for item in value.get("observations", ())],
            findings=[_finding(item) for item in value.get("findings", ())],
            packs=value.get("packs", []),
            handed_back=_tasks(value.get("handed_back", ())),
            hosts=value.get("hosts", {}),
            notices=[StagedNotice(**item) for item in value.get("notices", ())],
        )

    def _names(self) -> list[str]:
        return [digest_of(ref) for ref in self._objects.refs(self._writer.ref(""))]


def pack_names(writer: LineWriter) -> list[str]:
    """Flush a pack writer, and return the names of all packs that it has written."""
    return [digest_of(ref) for ref, _ in writer.flush()]


def _finding(value: dict[str, Any]) -> DiscoveredUrls:
    crawled = [CrawledPage(*page) for page in value.pop("crawled", ())]
    return DiscoveredUrls(crawled=crawled, **value)


def _tasks(values: Any) -> list[Task]:
    return [Task(*value) for value in values]


def _to_json(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else to_value(value)
