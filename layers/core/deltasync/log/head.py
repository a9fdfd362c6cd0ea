"""A stream's head: its lease, cursor and state pointer in one item, which is never deleted and has no TTL."""

from dataclasses import dataclass

from deltasync.errors import NewerFormat
from deltasync.model.request import ZOMBIE_AFTER_S
from deltasync.model.result import Health
from deltasync.storage.ports import Store, known_fields, scan

FORMAT = 1
HEAD = "head"
STREAMS = "#streams"


@dataclass(frozen=True)
class Head:
    format: int | None = None  # None until the stream's first run begins
    cursor: int = 0
    state: str | None = None
    epoch: int = 1
    holder: str | None = None
    heartbeat_ms: int | None = None
    committed_ms: int | None = None
    checked_ms: int | None = None
    failing_sources: int | None = None
    held_sources: int | None = None

    @property
    def has_trouble_counts(self) -> bool:
        """False until a run has counted. The first release did not."""
        return self.failing_sources is not None

    def holder_is_silent(self, now_ms: int) -> bool:
        return self.holder is not None and now_ms - (self.heartbeat_ms or 0) > ZOMBIE_AFTER_S * 1000

    def health(self, now_ms: int) -> Health:
        def age_s(then_ms: int | None) -> int:
            return -1 if then_ms is None else max(0, now_ms - then_ms) // 1000

        return Health(
            status="recovering" if self.cursor == 0 or self.holder_is_silent(now_ms) else "ok",
            staleness_s=age_s(self.committed_ms),
            last_cursor=self.cursor,
            checked_s=age_s(self.checked_ms),
            failing_sources=self.failing_sources if self.state else 0,
            held_sources=self.held_sources if self.state else 0,
        )


def read_head(store: Store, stream: str) -> Head:
    """Read a stream's head. Raises NewerFormat if a later release has written the stream."""
    item = store.log.get(stream, HEAD) or {}
    if item.get("format", FORMAT) > FORMAT:
        raise NewerFormat(
            f"the stream {stream!r} has format {item['format']}, and this release reads up to {FORMAT}: upgrade it"
        )
    return Head(**known_fields(Head, item))


def streams(store: Store) -> list[str]:
    return [item["name"] for _, item in scan(store, STREAMS, "stream#")]
