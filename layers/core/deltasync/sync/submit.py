"""Accepting a request as a run, once for each idempotency key."""

import os
from contextlib import suppress
from operator import methodcaller

from deltasync import extract
from deltasync.errors import ConditionFailed, InvalidRequest, KeyConflict, StoreUnavailable
from deltasync.fetch.render.browser import find_chromium
from deltasync.identity.files import path_of
from deltasync.identity.ids import fingerprint
from deltasync.identity.runs import new_run_id
from deltasync.log.head import Head, read_head
from deltasync.log.read.reader import Reader
from deltasync.log.runs import RUN, Run, SetUp, load_run
from deltasync.log.state import to_value
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.records.html.selectors import css_in
from deltasync.storage.ports import Store, Write
from deltasync.sync.abort import MAX_RACES, evict
from deltasync.sync.dead_letters.compose import short_form
from deltasync.sync.env import Env
from deltasync.sync.recall import recall
from deltasync.sync.source_config import work_fingerprint
from deltasync.sync.staged_objects import StagedObjects

KEY = "key#"


def submit(env: Env, request: Request, run_id: str | None = None) -> Result:
    """Accept a request. If the outcome is `running`, the caller starts that run, which is harmless to do twice."""
    check_runnable(request, env)
    head = read_head(env.store, request.stream)
    run_id = run_id or new_run_id(request.stream, env.store.clock)
    for _ in range(MAX_RACES):
        with suppress(ConditionFailed):
            run = _accept(env, request, run_id)
            return run.result or run.describe(outcome="running", cursor=head.cursor)
    raise StoreUnavailable(
        "other requests with this idempotency key kept getting in first: try again"
    )


def is_abandoned(env: Env, run: Run, head: Head) -> bool:
    """Tell whether a run that has no receipt will never get one by itself."""
    return run.is_overdue(head, env.store.clock.now_ms()) or env.presence.is_gone(run.run_id)


def _accept(env: Env, request: Request, run_id: str) -> Run:
    if request.idempotency_key is None:
        return _create(env, request, run_id, [])
    key = KEY + fingerprint(request.idempotency_key)
    body = fingerprint(request.as_given())
    claim = env.store.log.get(request.stream, key) or {}
    if claim and claim["body"] != body:
        raise KeyConflict(
            "idempotencyKey: this key was used for a different request; use a new key for new work"
        )
    earlier = _standing(env, claim["run_id"]) if claim else None
    if earlier:
        return earlier
    take_key = Write(key, {"run_id": run_id, "body": body}, {"run_id": claim.get("run_id")})
    return _create(env, request, run_id, [take_key])


def _standing(env: Env, run_id: str) -> Run | None:
    """Return the key's run, unless it ended in a way that is worth another try."""
    run = load_run(env.store, run_id)
    result = run.result
    if result:
        return None if result.outcome in ("busy", "failed") else run
    head = read_head(env.store, run.stream)
    if not is_abandoned(env, run, head):
        return run
    evict(env, run, head)
    return None


def _create(env: Env, asked: Request, run_id: str, also: list[Write]) -> Run:
    # Only now, since an idempotency key stands for what was asked, whatever the stream has come to remember.
    request = recall(env.store, asked).request
    if request is not asked:
        check_runnable(request, env)
    _check_new_paths(env.store, asked)
    staged = StagedObjects(env, request.stream, run_id).put(request.as_given())
    run = Run(
        run_id,
        env.store.clock.now_ms(),
        staged,
        work_fingerprint(request),
        short_form(request),
        _set_up(env, asked),
    )
    create_run = Write(RUN + run_id, to_value(run), {"run_id": None})
    try:
        env.store.log.transact(run.stream, [create_run, *also])
    except ConditionFailed:
        if env.store.log.get(run.stream, RUN + run_id) is None:
            raise
        return load_run(env.store, run_id)  # A retry met its own write.
    return run


def _check_new_paths(store: Store, asked: Request) -> None:
    """Refuse a new local source that is not there, so that a mistyped path is not remembered."""
    if asked.op != "sync":
        return
    for source in asked.sources:
        if not source.is_local or os.path.lexists(path_of(source.url)):
            continue
        known = Reader(store, asked.stream).from_state(methodcaller("source", source.label))
        if not (known and known.config):
            raise InvalidRequest(
                f"there is no file or folder at {source.url[:200]}: check the path, or give an http(s) URL"
            )


def _set_up(env: Env, asked: Request) -> SetUp | None:
    """Trust is noted so that an agent cannot leave a private URL in the stream for its user's next bare sync."""
    if not asked.sources:
        return "recalled"
    is_replay = asked.as_of is not None
    return "trusted" if env.trusts_caller and not is_replay else None


def check_runnable(request: Request, env: Env | None = None) -> None:
    """Raise InvalidRequest for what the model cannot check without the readers' libraries.

    With no `env`, the request is judged as on a stack, which has no files and no browser.
    """
    if request.op not in ("sync", "forget"):
        raise InvalidRequest(f"op: {request.op} is a query, and starts no run")
    if request.op == "sync":
        _check_can_read(request, env)
    for position, source in enumerate(request.sources):
        checks = [
            *(("select", extract.check_selector, css) for css in source.select),
            *(("drop", extract.check_selector, css) for css in source.drop),
            *(("mask", extract.check_mask, mask) for mask in source.mask),
            *((name, extract.check_selector, css) for name, css in css_in(source)),
        ]
        for name, check, value in checks:
            try:
                check(value)
            except ValueError as error:
                raise InvalidRequest(f"sources[{position}].{name}: {error}") from None


def _check_can_read(request: Request, env: Env | None) -> None:
    """Refuse a source that needs local files or a browser, where the run would have none."""
    reads_files = env is not None and env.reads_files
    has_browser = env is not None and env.browser is not None
    for source in request.sources:
        if source.is_local and not reads_files:
            raise InvalidRequest(
                f"the source {source.label[:200]!r} is a local file or folder, which the API, MCP and a stack "
                "never read: sync it from the command line or a Client with allow_files=True, or name other sources"
            )
        if source.render and not has_browser:
            raise InvalidRequest(
                f"the source {source.label[:200]!r} has `render`, and a stack has no browser: "
                "sync it into an embedded store, or sync the files that its scripts load"
            )
    if any(source.render for source in request.sources):
        find_chromium()
