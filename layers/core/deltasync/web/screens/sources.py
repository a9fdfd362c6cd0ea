"""The status of each source."""

from typing import Any

from deltasync.log.read.source_status import source_statuses
from deltasync.web.paging import screenful
from deltasync.web.view import ScreenQuery, StreamView

SOURCES_PER_SCREEN = 100


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    statuses = source_statuses(view.reader, troubled=asked.troubled or asked.held)
    wanted = (source for source in statuses if source.held or not asked.held)
    return {"shown": screenful(wanted, asked.offset, SOURCES_PER_SCREEN)}
