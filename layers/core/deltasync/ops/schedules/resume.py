"""Whether a schedule's trigger resumes the work of a run that crashed."""

from typing import NamedTuple

from deltasync.clock import ms_of
from deltasync.log.dead_letters import LETTER
from deltasync.model.dead_letters import Letter
from deltasync.model.request import Request
from deltasync.ops.schedules.expressions import DAY_S, MINUTE_S
from deltasync.storage.ports import Store

# Less work is better done again, since the pages are then fresh. And if the resumed work is itself the cause of a
# crash, that crash comes soon, so the trigger after it starts afresh.
MIN_WORKED_S = 15 * MINUTE_S
MAX_AGE_S = 2 * DAY_S


class ResumableRun(NamedTuple):
    run_id: str
    since_ms: int  # none of its pages was fetched earlier


def find_resumable(store: Store, request: Request, inherited_ms: int | None) -> ResumableRun | None:
    """Find the crashed run whose work a request should resume, if there is one.

    Its dead letter names the run: the collector keeps that run's work, and whoever drops the letter gives it up.
    `inherited_ms` is the `since_ms` of the trigger before, whose pages the crashed run may have resumed in its turn.
    The engine checks for itself that the state is the same, and that no run has looked since.
    """
    from deltasync.sync.dead_letters.compose import run_letter_id
    from deltasync.sync.recall import recall
    from deltasync.sync.source_config import work_fingerprint

    work = work_fingerprint(recall(store, request).request)
    item = store.log.get(request.stream, LETTER + run_letter_id(work))
    if not item:
        return None
    letter = Letter.model_validate_json(item["body"])
    if letter.crash is None or (letter.crash.duration_s or 0) < MIN_WORKED_S:
        return None
    asked_ms = ms_of(letter.as_of)
    since_ms = min(asked_ms, inherited_ms or asked_ms)
    if store.clock.now_ms() - since_ms > MAX_AGE_S * 1000:
        return None
    return ResumableRun(letter.run_id, since_ms)
