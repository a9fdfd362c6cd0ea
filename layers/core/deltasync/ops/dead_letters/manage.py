"""Finding and dropping dead letters."""

import re
from collections.abc import Collection, Iterable

from deltasync.errors import InvalidRequest, NotFound, StoreUnavailable
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import read_head
from deltasync.model.dead_letters import FiledLetter
from deltasync.storage.ports import Store

MIN_ID_CHARS = 6


def find(store: Store, streams: Iterable[str], ids: Collection[str] = ()) -> list[FiledLetter]:
    """Every letter, or those with these ids. The start of an id will do, and names its work in each of the streams."""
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
    """Give up on their work. A letter that a run has written again meanwhile is news, and stays."""
    dropped = 0
    try:
        for letter in letters:
            dropped += DeadLetters(store, letter.stream).clear(letter)
    except StoreUnavailable as error:
        error.add_note(f"{dropped} letters were dropped before that.")
        raise
    return dropped
