"""Finding, dropping and parking dead letters."""

import re
from collections.abc import Collection, Iterable
from functools import cache, partial

from deltasync.errors import InvalidRequest, NotFound, StoreUnavailable
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import read_head
from deltasync.log.runs import status
from deltasync.model.dead_letters import FiledLetter
from deltasync.model.result import Result
from deltasync.storage.ports import Store

MIN_ID_CHARS = 6
WAITS_S = (300, 1200, 3600, 4 * 3600, 12 * 3600)  # after each automatic try but the last
MAX_TRIES = len(WAITS_S) + 1


def find(store: Store, streams: Iterable[str], ids: Collection[str] = ()) -> list[FiledLetter]:
    """Return every letter, or those with these ids.

    The start of an id will do. It names the same work in each of the streams.
    """
    letters: list[FiledLetter] = []
    for stream in streams:
        read_head(store, stream)  # refuses a newer format
        letters += DeadLetters(store, stream).filed()
    for given in ids:
        if not re.fullmatch(rf"[0-9a-f]{{{MIN_ID_CHARS},}}", given):
            raise InvalidRequest(
                f"{given[:100]!r} is not a letter's id: give its first {MIN_ID_CHARS} digits or more"
            )
        matching = {letter.id for letter in letters if letter.id.startswith(given)}
        if not matching:
            raise NotFound(
                f"there is no letter {given[:100]}: its work may have been done since it was listed"
            )
        if len(matching) > 1:
            raise InvalidRequest(f"{len(matching)} letters start with {given}: give more of the id")
    return [letter for letter in letters if not ids or letter.id.startswith(tuple(ids))]


def drop(store: Store, letters: Iterable[FiledLetter]) -> int:
    """Delete letters without doing their work, and return how many. One that a run has rewritten meanwhile stays."""
    dropped = 0
    try:
        for letter in letters:
            dropped += DeadLetters(store, letter.stream).clear(letter)
    except StoreUnavailable as error:
        error.add_note(f"{dropped} letters were dropped before that.")
        raise
    return dropped


def refresh(letters: DeadLetters) -> list[FiledLetter]:
    """Record the outcome of every replay that has ended, and return the letters as they then stand."""
    filed = list(letters.filed())
    result_of = cache(partial(status, letters.store))
    changed = False
    for letter in filed:
        result = result_of(letter.replay_run_id) if letter.replay_run_id else None
        changed |= _record_outcome(letters, letter, result)
    return list(letters.filed()) if changed else filed


def _record_outcome(letters: DeadLetters, letter: FiledLetter, result: Result | None) -> bool:
    """Update a letter with the result of its last replay, if it has one. Returns whether the letter changed."""
    if result and result.outcome == "running":
        return False
    if result and result.dry_run and result.outcome == "unchanged":
        return letters.clear(letter)  # a dry run clears no letter, not even that of a dry run
    update: dict[str, str | int | None] = {}
    if result and result.outcome == "busy":
        # The run never began, so the try does not count.
        update = {"tries": max(0, letter.tries - 1) or None, "due_ms": None}
    else:
        now_ms = letters.store.clock.now_ms()
        reason = unreplayable_reason(letter) or _exhausted_reason(letter, result, now_ms)
        if reason and not letter.parked:
            update = {"parked": reason}
    if not result and not update:
        return False
    letters.update(letter, update | {"replay_run_id": None}, replay_run_id=letter.replay_run_id)
    return True


def unreplayable_reason(letter: FiledLetter) -> str | None:
    """Say why a letter can never be replayed, or return None if it can."""
    if letter.replayable:
        return None
    if letter.request or letter.request_ref:
        return "its request held a literal credential, which is not kept: sync the source again"
    return "it has no request to repeat"


def _exhausted_reason(letter: FiledLetter, result: Result | None, now_ms: int) -> str | None:
    """Say that a letter has used up its tries, or return None if it has not."""
    if letter.tries < MAX_TRIES:
        return None
    if result:
        return f"{letter.tries} tries did not resolve it; the last was {result.run_id}"
    # The last try may be running in another process, and is given until its wait is over.
    if now_ms < letter.due_ms:
        return None
    return f"{letter.tries} tries did not resolve it"
