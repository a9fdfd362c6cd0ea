"""A run's staged objects. They are named by hash alone, so that another run can take them over by copying."""

from typing import Any

import orjson

from deltasync.errors import MissingObject
from deltasync.log.objects import LineWriter, Objects, Writer, digest_of
from deltasync.log.state import to_value
from deltasync.sync.env import Env
from deltasync.sync.messages import (
    Batch,
    BatchResult,
    DiscoveredUrls,
    Observation,
    Plan,
    Site,
    Task,
)


class StagedObjects:
    def __init__(self, env: Env, stream: str, run_id: str) -> None:
        self._objects = Objects(env.scratch or env.store.objects, stream)
        self._writer = Writer(self._objects, run_id, "stage")
        self._object_bytes = env.sizes.object_bytes

    def key(self, name: str) -> str:
        return self._objects.key(self._writer.ref(name))

    def put_bytes(self, content: bytes) -> str:
        return digest_of(self._writer.write(content))

    def get_bytes(self, name: str) -> bytes:
        return self._objects.read(self._writer.ref(name))

    def put(self, value: Any) -> str:
        return self.put_bytes(
            orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS)
        )

    def get(self, name: str) -> Any:
        return orjson.loads(self.get_bytes(name))

    def pack_writer(self) -> LineWriter:
        return LineWriter(self._writer, self._object_bytes)

    def pack(self, name: str) -> list[bytes]:
        return self.get_bytes(name).split(b"\n")

    def take_over(self, other: "StagedObjects", but: str) -> None:
        for ref in other._objects.refs(other._writer.ref("")):
            if digest_of(ref) != but:
                self._objects.store.put(self.key(digest_of(ref)), other._objects.stored(ref))

    def require(self, names: set[str]) -> None:
        if missing := names - set(map(digest_of, self._objects.refs(self._writer.ref("")))):
            raise MissingObject(f"the staged object {self.key(min(missing))} is missing")

    def plan(self, name: str) -> Plan:
        plan = Plan(**self.get(name))
        plan.pending = _tasks(plan.pending)
        plan.sites = {source: Site(**site) for source, site in plan.sites.items()}  # type: ignore[arg-type]
        return plan

    def batch(self, name: str) -> Batch:
        batch = Batch(**self.get(name))
        batch.tasks = _tasks(batch.tasks)
        return batch

    def result(self, name: str) -> BatchResult:
        value = self.get(name)
        return BatchResult(
            [Observation(**observation) for observation in value.get("observations", ())],
            [DiscoveredUrls(**finding) for finding in value.get("findings", ())],
            value.get("packs", []),
            _tasks(value.get("handed_back", ())),
            value.get("hosts", {}),
        )


def pack_names(writer: LineWriter) -> list[str]:
    return [digest_of(ref) for ref, _ in writer.flush()]


def _tasks(values: Any) -> list[Task]:
    return list(map(Task._make, values))


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else to_value(value)
