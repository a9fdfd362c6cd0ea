"""What every screen is given: one stream of the store, and the parameters of the address."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import Field

from deltasync.log.read.queries import LogQueries
from deltasync.log.read.reader import Reader
from deltasync.model.base import Input
from deltasync.model.queries import Cursor
from deltasync.model.request import Stream
from deltasync.storage.ports import Store
from deltasync.web.place import ServedPlace

# A SUPERSEDED row is shown as the old side of the row that replaces it.
ShownEvent = Literal["NEW", "UPDATED", "STATUS_CHANGE", "MOVED", "REMOVED"]


class ScreenQuery(Input):
    stream: Stream
    cursor: Cursor = 0
    seq: Cursor = 0
    before: Cursor | None = None
    part: Cursor = 0
    offset: Cursor = 0
    event: ShownEvent | None = None
    source: str | None = None
    url: str | None = None
    key: str | None = None
    q: str = Field("", max_length=2000)
    run: str = ""
    troubled: bool = False
    held: bool = False


@dataclass(frozen=True)
class StreamView:
    store: Store
    place: ServedPlace
    stream: str

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.store, self.stream)

    @cached_property
    def log(self) -> LogQueries:
        return LogQueries(self.store, self.stream)
