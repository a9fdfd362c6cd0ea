"""Repeating the work of dead letters.

A replay only starts runs and keeps count. The run that does a letter's work clears it, so a replay that dies, or two
at once, can lose nothing.
"""

from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import cache, partial

from pydantic import Field

from deltasync.errors import InvalidRequest, MissingObject
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import read_head
from deltasync.log.read.reader import Reader
from deltasync.log.runs import status
from deltasync.model.base import Cost, Model
from deltasync.model.dead_letters import FiledLetter
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.ops.dead_letters.batches import ReplayBatch, Work, batches
from deltasync.storage.ports import Store

Start = Callable[[Request], Result]
"""Starts a run. If it waits for the run's end, the replay goes on with the next batch."""

WAITS_S = (300, 1200, 3600, 4 * 3600, 12 * 3600)  # after each automatic try but the last
MAX_TRIES = len(WAITS_S) + 1


class Replayed(Model):
    stream: str
    runs: list[Result]
    cost_usd: Cost = Field(description="Of the runs that have ended.")
    pledged_usd: Cost = Field(description="The ceiling of a run that is still at work.")
    resolved: int = Field(description="Letters that went because their work is done.")
    outdated: int = Field(
        description="Letters that went because their source was forgotten or reconfigured."
    )
    waiting: int
    parked: int
    stopped: str | None = Field(description="Why some letters were not tried.")


def replay(
    store: Store, start: Start, stream: str, ceiling_usd: Decimal, ids: Collection[str] = ()
) -> Replayed:
    """Try now, under one ceiling: the letters with these whole ids, or else all that are not parked."""
    return _Replay(store, start, stream, ceiling_usd).run(
        lambda one: one.id in ids if ids else not one.parked
    )


def replay_due(store: Store, start: Start, stream: str, ceiling_usd: Decimal) -> Replayed:
    """Try the letters whose wait is over, unless a run is at work: it may well resolve them."""
    now_ms, head = store.clock.now_ms(), cache(partial(read_head, store, stream))

    def is_due(letter: FiledLetter) -> bool:
        return not letter.parked and letter.due_ms <= now_ms and head().holder is None

    return _Replay(store, start, stream, ceiling_usd).run(is_due)


class _Replay:
    def __init__(self, store: Store, start: Start, stream: str, ceiling_usd: Decimal) -> None:
        self._store, self._start, self._stream, self._ceiling_usd = (
            store,
            start,
            stream,
            ceiling_usd,
        )
        self._box = DeadLetters(store, stream)
        self._runs: list[Result] = []
        self._outdated, self._pledged_usd = 0, Decimal(0)

    def run(self, is_wanted: Callable[[FiledLetter], bool]) -> Replayed:
        before = after = self._settled()
        stopped = None
        if chosen := [letter for letter in before if is_wanted(letter)]:
            stopped = self._try_all(chosen)
            after = self._settled()
        gone = {letter.id for letter in before} - {letter.id for letter in after}
        parked = sum(bool(letter.parked) for letter in after)
        return Replayed(
            stream=self._stream,
            runs=self._runs,
            cost_usd=self._spent_usd(),
            pledged_usd=self._pledged_usd,
            resolved=max(0, len(gone) - self._outdated),
            outdated=self._outdated,
            waiting=len(after) - parked,
            parked=parked,
            stopped=stopped,
        )

    def _try_all(self, letters: list[FiledLetter]) -> str | None:
        """A stream has one lease, so its batches go one after the other."""
        if under_way := next(
            (letter.replay_run_id for letter in letters if letter.replay_run_id), None
        ):
            return f"{under_way} is replaying letters of this stream: try again when it has ended"
        stopped = None
        for batch in batches(self._work(letters)):
            if self._runs and self._runs[-1].outcome == "running":
                return f"the other letters wait for {self._runs[-1].run_id} to end"
            if (request := batch.within(self._ceiling_usd - self._spent_usd())) is None:
                stopped = f"the ceiling of ${self._ceiling_usd:f} does not pay for another run"
            elif (result := self._try(batch, request)) and result.outcome == "busy":
                return result.message
        return stopped

    def _try(self, batch: ReplayBatch, request: Request) -> Result | None:
        """The try is counted first, so that work which kills whoever replays it is still parked in the end."""
        now_ms, claimed = self._store.clock.now_ms(), []
        for letter in batch.letters:
            wait_s = WAITS_S[min(letter.tries, len(WAITS_S) - 1)]
            if self._box.note(
                letter, {"tries": letter.tries + 1, "due_ms": now_ms + wait_s * 1000}
            ):
                claimed.append(letter)
        if not claimed:
            return None
        self._runs.append(result := self._start(request))
        if result.outcome == "running":
            self._pledged_usd = request.max_cost_usd or Decimal(0)
        for letter in claimed:
            self._box.note_run(letter.id, letter.tries + 1, result.run_id)
        return result

    def _spent_usd(self) -> Decimal:
        return sum((run.cost_usd for run in self._runs if not run.dry_run), Decimal(0))

    def _work(self, letters: list[FiledLetter]) -> Iterator[Work]:
        """Parks what cannot be repeated, and clears what must not be."""

        from deltasync.sync.source_config import outdated_sources

        reader = Reader(self._store, self._stream)
        for letter in letters:
            try:
                request = Request.parse(
                    reader.objects.json(letter.request_ref)
                    if letter.request_ref
                    else letter.request
                )
            except (MissingObject, InvalidRequest) as error:
                self._box.note(
                    letter,
                    {"parked": _hopeless(letter) or f"its request cannot be read: {error}"[:500]},
                )
                continue
            find = partial(outdated_sources, self._store, request=request, sources=request.sources)
            if len(reader.from_state(find)) == len(request.sources):
                self._outdated += self._box.clear(letter)
            elif letter.replayable:
                yield letter, request

    def _settled(self) -> list[FiledLetter]:
        """The letters, once the tries that have ended are taken into account."""
        letters, result_of = list(self._box.filed()), cache(partial(status, self._store))
        changed = [
            self._settle(one, result_of(one.replay_run_id) if one.replay_run_id else None)
            for one in letters
        ]
        return list(self._box.filed()) if any(changed) else letters

    def _settle(self, letter: FiledLetter, result: Result | None) -> bool:
        if result and result.outcome == "running":
            return False
        if result and result.dry_run and result.outcome == "unchanged":
            return self._box.clear(letter)  # a dry run clears no letter, not even that of a dry run
        if result and result.outcome == "busy":
            update: dict[str, str | int | None] = {
                "tries": max(0, letter.tries - 1) or None,
                "due_ms": None,
            }
        else:
            why = _hopeless(letter) or _exhausted(letter, result, self._store.clock.now_ms())
            update = {"parked": why} if why and not letter.parked else {}
        if not result and not update:
            return False
        self._box.note(letter, update | {"replay_run_id": None}, replay_run_id=letter.replay_run_id)
        return True


def _hopeless(letter: FiledLetter) -> str | None:
    if letter.replayable:
        return None
    if letter.request or letter.request_ref:
        return "its request held a written-out credential, which is not kept: sync the source again"
    return "it has no request to repeat"


def _exhausted(letter: FiledLetter, result: Result | None, now_ms: int) -> str | None:
    """Without a result, the last try may be under way in another process, and is given until its wait is over."""
    if letter.tries < MAX_TRIES or (result is None and now_ms < letter.due_ms):
        return None
    return f"{letter.tries} tries did not resolve it" + (
        f"; the last was {result.run_id}" if result else ""
    )
