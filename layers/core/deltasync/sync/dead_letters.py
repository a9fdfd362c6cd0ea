"""Composing dead letters."""

import json
import sys
import traceback
from typing import Any

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest, StoreDamaged
from deltasync.identity.ids import fingerprint
from deltasync.log.objects import Objects, Writer
from deltasync.log.runs import Run
from deltasync.model.dead_letters import Crash, Letter
from deltasync.model.request import Request
from deltasync.sync.env import Env
from deltasync.sync.messages import MESSAGE_CHARS, Observation
from deltasync.sync.staged_objects import StagedObjects

INLINE_BYTES = 8_000
STACK_CHARS = 8_000


def crash_of(error: BaseException, step: str) -> Crash:
    return Crash(
        error=type(error).__name__,
        message=_printable(str(error)),
        step=step,
        stack=_printable("".join(traceback.format_exception(error))),
        peak_memory_bytes=_peak_memory_bytes(),
    )


def trimmed(crash: Crash, run: Run, now_ms: int) -> Crash:
    """Within the size of an item, and with the run's duration."""
    stack = crash.stack and crash.stack[-STACK_CHARS:]
    duration_s = max(0, now_ms - run.accepted_ms) / 1000
    return crash.model_copy(
        update={"message": crash.message[:MESSAGE_CHARS], "stack": stack, "duration_s": duration_s}
    )


def short_form(request: Request) -> str | None:
    """What a run's record keeps of its request, for a letter written by a process that never saw it."""
    if len(request.sources) > INLINE_BYTES // 20 or _has_credentials(request):
        return None
    text = json.dumps(request.as_given())
    return text if len(text) <= INLINE_BYTES else None


def run_letter_id(work: str) -> str:
    return fingerprint(["run", work])


def run_letter(env: Env, run: Run, reason: str, message: str, crash: Crash | None = None) -> Letter:
    try:
        given = (
            json.loads(run.repeat)
            if run.repeat
            else StagedObjects(env, run.stream, run.run_id).get(run.request)
        )
        request = Request.parse(given)
    except (StoreDamaged, InvalidRequest):  # or the run could be neither aborted nor evicted
        request = None
    extra = {"resume": run.run_id} if crash and run.progress else {}
    about = {
        "id": run_letter_id(run.work),
        "kind": "run",
        "reason": reason,
        "last_error": message,
        "crash": crash,
    }
    return _letter(env, run, request, extra, about)


def url_letter_id(source: str, observation: Observation) -> str:
    return fingerprint(
        ["url", source, observation.requested if _is_discovered(observation) else None]
    )


def url_letter(env: Env, run: Run, request: Request, observation: Observation) -> Letter:
    source, error = request.sources[observation.source], observation.error or {}
    only = (observation.requested,) if _is_discovered(observation) else ()
    about = {"id": url_letter_id(source.label, observation), "kind": "url", "source": source.label}
    failure = {"url": observation.url, "reason": error["reason"], "last_error": error["message"]}
    narrowed = request.model_copy(update={"sources": (source,), "only": only})
    return _letter(env, run, narrowed, {}, about | failure | {"attempts": error["attempts"]})


def _is_discovered(observation: Observation) -> bool:
    return observation.kind in ("listed", "link")


def _letter(
    env: Env, run: Run, request: Request | None, extra: dict[str, Any], about: dict[str, Any]
) -> Letter:
    as_of = timestamp(
        int(request.as_of.timestamp() * 1000) if request and request.as_of else run.accepted_ms
    )
    about = about | {"stream": run.stream, "run_id": run.run_id, "as_of": as_of}
    if request is None:
        return Letter(**about, replayable=False)
    # `force` was a judgement on what its caller saw then, and a replay may meet an outage.
    kept = {"sources": tuple(source.without_credentials() for source in request.sources)}
    again = request.model_copy(
        update=kept | {"idempotency_key": None, "force": False, "resume": None}
    )
    given = again.as_given() | extra | {"asOf": as_of}
    about["replayable"] = not _has_credentials(request)
    if len(json.dumps(given)) <= INLINE_BYTES:
        return Letter(**about, request=given)
    return Letter(
        **about,
        request_ref=Writer(Objects(env.store.objects, run.stream), run.run_id, "note").json(given),
    )


def _has_credentials(request: Request) -> bool:
    return any(
        source.without_credentials() != source
        for source in request.sources
        if source.headers or source.params
    )


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _peak_memory_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
