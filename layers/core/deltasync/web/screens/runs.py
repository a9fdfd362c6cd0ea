"""The list of runs, and one run with its failures, holds and notices."""

from typing import Any

from deltasync.errors import NotFound
from deltasync.identity.runs import stream_of
from deltasync.log.runs import load_run
from deltasync.web.paging import screenful
from deltasync.web.trouble import report_of, run_reports
from deltasync.web.view import ScreenQuery, StreamView

RUNS_PER_SCREEN = 50


def read_all(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    return {"shown": screenful(run_reports(view), asked.offset, RUNS_PER_SCREEN)}


def read_one(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    if stream_of(asked.run) != view.stream:
        raise NotFound(f"{asked.run} is not a run of the stream {view.stream!r}")
    return {"run": report_of(view, load_run(view.store, asked.run))}
