"""Composing dead letters. Each carries the request that would do its work again."""

import json
from contextlib import suppress
from typing import Any

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest, StoreDamaged
from deltasync.identity.ids import fingerprint
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.objects import Objects, Writer
from deltasync.log.runs import Run
from deltasync.model.dead_letters import Crash, Letter
from deltasync.model.request import Request
from deltasync.model.source import Source
from deltasync.sync.env import Env
from deltasync.sync.observations import DISCOVERED, FailedTask
from deltasync.sync.staged_objects import StagedObjects

INLINE_BYTES = 8_000
MIN_SOURCE_BYTES = 20


def short_form(request: Request) -> str | None:
    """Return what a run's record keeps of its request, for a letter written by a process that never saw it."""
    cannot_fit = len(request.sources) * MIN_SOURCE_BYTES > INLINE_BYTES
    if cannot_fit or _has_credentials(request):
        return None
    text = json.dumps(request.as_given())
    return text if len(text) <= INLINE_BYTES else None


def run_letter_id(work: str) -> str:
    return fingerprint(["run", work])


def run_letter(env: Env, run: Run, reason: str, message: str, crash: Crash | None = None) -> Letter:
    """Compose the letter for a whole run. After a crash, its request resumes what the run had done."""
    return _letter(
        env,
        run,
        _request_of(env, run),
        resume=crash is not None and bool(run.progress),
        id=run_letter_id(run.work),
        kind="run",
        reason=reason,
        last_error=message,
        crash=crash,
    )


def url_letter_id(source: str, failure: FailedTask) -> str:
    page = failure.requested if failure.kind in DISCOVERED else None
    return fingerprint(["url", source, page])


def url_letter(
    env: Env, run: Run, settings: Request, source: Source, failure: FailedTask
) -> Letter:
    """Compose the letter for one URL. Its request checks just that page of a site, or else the whole source."""
    only = (failure.requested,) if failure.kind in DISCOVERED else ()
    return _letter(
        env,
        run,
        settings.model_copy(update={"sources": (source,), "only": only}),
        resume=False,
        id=url_letter_id(source.label, failure),
        kind="url",
        source=source.label,
        url=failure.url,
        reason=failure.error["reason"],
        last_error=failure.error["message"],
        attempts=failure.error["attempts"],
    )


def _request_of(env: Env, run: Run) -> Request | None:
    """Return a run's request, or None if it is unreadable: the run must still be able to end."""
    try:
        if run.repeat:
            return Request.parse(json.loads(run.repeat))
        return Request.parse(StagedObjects(env, run.stream, run.run_id).get(run.request))
    except (StoreDamaged, InvalidRequest):
        return None


def _letter(env: Env, run: Run, request: Request | None, resume: bool, **fields: Any) -> Letter:
    asked_ms = (
        int(request.as_of.timestamp() * 1000) if request and request.as_of else run.accepted_ms
    )
    as_of = timestamp(asked_ms)
    fields |= {"stream": run.stream, "run_id": run.run_id, "as_of": as_of}
    if request is None:
        return Letter(**fields, replayable=False)

    replay = _for_replay(request).as_given()
    if resume:
        replay["resume"] = run.run_id
    fields["replayable"] = not _has_credentials(request)
    inline = replay | {"asOf": as_of}
    if len(json.dumps(inline)) <= INLINE_BYTES:
        return Letter(**fields, request=inline)
    replay.pop("asOf", None)  # The letter has it, and it would make each run's object differ.
    return Letter(**fields, request_ref=_stored_request(env, run, fields["id"], replay))


def _stored_request(env: Env, run: Run, letter_id: str, request: dict[str, Any]) -> str:
    """Return the object that holds a letter's request: that of the standing letter if it is the same, or a new one."""
    objects = Objects(env.store.objects, run.stream)
    standing = DeadLetters(env.store, run.stream).get(letter_id)
    if standing and standing.request_ref:
        with suppress(StoreDamaged):
            if objects.json(standing.request_ref) == request:
                return standing.request_ref
    return Writer(objects, run.run_id, "note").json(request)


def _for_replay(request: Request) -> Request:
    return request.model_copy(
        update={
            "sources": tuple(source.without_credentials() for source in request.sources),
            "remembered": (),  # They are in `sources`, and `asOf` tells whether they still hold.
            "idempotency_key": None,
            "force": False,  # It was a judgement on what its caller saw then, and a replay may meet an outage.
            "resume": None,
        }
    )


def _has_credentials(request: Request) -> bool:
    return any(source.has_literal_credentials for source in request.sources)
