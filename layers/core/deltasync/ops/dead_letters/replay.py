"""Repeating the work of dead letters.

A replay only starts runs and keeps count. The run that does a letter's work clears it, so a replay that dies, or two
at once, can lose nothing.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple

from pydantic import Field

from deltasync.errors import InvalidRequest, MissingObject
from deltasync.identity.ids import fingerprint
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import read_head
from deltasync.log.read.reader import Reader
from deltasync.model.base import Cost, Model
from deltasync.model.dead_letters import FiledLetter
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.ops.dead_letters.manage import WAITS_S, refresh, unreplayable_reason
from deltasync.storage.ports import Store

Start = Callable[[Request], Result]
"""Starts a run. If it waits for the run's end, the replay goes on with the next batch."""

# Keeps the joined request within a call of Lambda, and its bookkeeping within a call of the API.
LETTERS_PER_BATCH = 500


class Replayed(Model):
    stream: str
    runs: list[Result]
    cost_usd: Cost = Field(description="Of the runs that have ended.")
    pledged_usd: Cost = Field(description="The ceiling of a run that is still running.")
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
    """Replay now, under one ceiling, the letters with these whole ids, or else all that are not parked."""

    def is_chosen(letter: FiledLetter) -> bool:
        return letter.id in ids if ids else not letter.parked

    return _Replay(store, start, stream, ceiling_usd).run(is_chosen)


def replay_due(store: Store, start: Start, stream: str, ceiling_usd: Decimal) -> Replayed:
    """Replay the letters whose wait is over, unless a run holds the lease: it may well resolve them."""
    now_ms = store.clock.now_ms()
    head = cache(partial(read_head, store, stream))

    def is_due(letter: FiledLetter) -> bool:
        return not letter.parked and letter.due_ms <= now_ms and head().holder is None

    return _Replay(store, start, stream, ceiling_usd).run(is_due)


class _ParsedLetter(NamedTuple):
    letter: FiledLetter
    request: Request


class ReplayBatch(NamedTuple):
    """Dead letters, and the one request that repeats the work of them all."""

    letters: list[FiledLetter]
    request: Request

    def within(self, ceiling_usd: Decimal) -> Request | None:
        """Return the request to start, or None if the ceiling cannot pay for a run."""
        request = self.request
        if request.op == "sync":
            if ceiling_usd < request.base_cost_usd:
                return None
            max_cost_usd = min(ceiling_usd, request.max_cost_usd or Decimal(0))
            request = request.model_copy(update={"max_cost_usd": max_cost_usd})
        # The key is the same for the same try at the same letters, so a repeated start makes one run.
        attempt = [(letter.id, letter.run_id, letter.tries) for letter in self.letters]
        key = f"replay:{fingerprint([attempt, request.as_given()])}"
        return request.model_copy(update={"idempotency_key": key})


class _Replay:
    def __init__(self, store: Store, start: Start, stream: str, ceiling_usd: Decimal) -> None:
        self._store = store
        self._start = start
        self._stream = stream
        self._ceiling_usd = ceiling_usd
        self._letters = DeadLetters(store, stream)
        self._runs: list[Result] = []
        self._outdated = 0
        self._pledged_usd = Decimal(0)

    def run(self, is_chosen: Callable[[FiledLetter], bool]) -> Replayed:
        before = refresh(self._letters)
        after = before
        stopped = None
        if chosen := [letter for letter in before if is_chosen(letter)]:
            stopped = self._try_all(chosen)
            after = refresh(self._letters)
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
        """Start the batches in turn, since a stream has one lease. Returns why some were not tried, if so."""
        for letter in letters:
            if run_id := letter.replay_run_id:
                return f"{run_id} is replaying letters of this stream: try again when it has ended"
        stopped = None
        for batch in _batches(self._replayable(letters)):
            if self._runs and self._runs[-1].outcome == "running":
                return f"the other letters wait for {self._runs[-1].run_id} to end"
            request = batch.within(self._ceiling_usd - self._spent_usd())
            if request is None:
                stopped = f"the ceiling of ${self._ceiling_usd:f} does not pay for another run"
                continue
            result = self._try(batch, request)
            if result and result.outcome == "busy":
                return result.message
        return stopped

    def _try(self, batch: ReplayBatch, request: Request) -> Result | None:
        """Start the run of a batch, unless another replay has claimed all its letters."""
        # The try is counted first, so that work which kills whoever replays it is still parked in the end.
        now_ms = self._store.clock.now_ms()
        claimed = []
        for letter in batch.letters:
            due_ms = now_ms + WAITS_S[min(letter.tries, len(WAITS_S) - 1)] * 1000
            if self._letters.update(letter, {"tries": letter.tries + 1, "due_ms": due_ms}):
                claimed.append(letter)
        if not claimed:
            return None
        result = self._start(request)
        self._runs.append(result)
        if result.outcome == "running":
            self._pledged_usd = request.max_cost_usd or Decimal(0)
        for letter in claimed:
            self._letters.set_replay_run(letter.id, letter.tries + 1, result.run_id)
        return result

    def _spent_usd(self) -> Decimal:
        return sum((run.cost_usd for run in self._runs if not run.dry_run), Decimal(0))

    def _replayable(self, letters: list[FiledLetter]) -> Iterator[_ParsedLetter]:
        """Yield the letters to replay. Park those that cannot be, and clear those that are outdated."""
        from deltasync.sync.source_config import outdated_sources

        reader = Reader(self._store, self._stream)
        for letter in letters:
            try:
                given = (
                    reader.objects.json(letter.request_ref) | {"asOf": letter.as_of}
                    if letter.request_ref
                    else letter.request
                )
                request = Request.parse(given)
            except (MissingObject, InvalidRequest) as error:
                reason = unreplayable_reason(letter) or f"its request cannot be read: {error}"[:500]
                self._letters.update(letter, {"parked": reason})
                continue
            find = partial(outdated_sources, self._store, request=request, sources=request.sources)
            if len(reader.from_state(find)) == len(request.sources):
                self._outdated += self._letters.clear(letter)
            elif letter.replayable:
                yield _ParsedLetter(letter, request)


def _batches(parsed: Iterable[_ParsedLetter]) -> list[ReplayBatch]:
    """Join letters into few runs.

    Whole runs come first, since each may resolve letters of single URLs. Then come the least tried.
    """
    ordered = sorted(parsed, key=lambda entry: (entry.letter.kind != "run", entry.letter.tries))
    groups: dict[str, list[_ParsedLetter]] = {}
    for entry in ordered:
        groups.setdefault(_batch_key(entry.letter, entry.request), []).append(entry)
    batches = []
    for group in groups.values():
        for start in range(0, len(group), LETTERS_PER_BATCH):
            part = group[start : start + LETTERS_PER_BATCH]
            request = _join([entry.request for entry in part])
            batches.append(ReplayBatch([entry.letter for entry in part], request))
    return batches


def _batch_key(letter: FiledLetter, request: Request) -> str:
    """Return a key that is equal for letters which one run can resolve together."""
    if letter.kind == "run":
        return letter.id  # only the very same work resolves it
    # `only` goes with exactly one source, so requests may differ in one of the two.
    may_differ = {"asOf", "maxCostUsd", "only" if request.only else "sources"}
    given = request.as_given()
    return fingerprint({name: value for name, value in given.items() if name not in may_differ})


def _join(requests: Sequence[Request]) -> Request:
    """Merge requests that have the same batch key."""
    if len(requests) == 1:
        return requests[0]
    sources = {source.label: source for request in requests for source in request.sources}
    joined = {
        "sources": tuple(sources.values()),
        "only": tuple(sorted({url for request in requests for url in request.only})),
        # The latest can stand for all, since none of these requests is outdated.
        "as_of": max((request.as_of for request in requests if request.as_of), default=None),
        "max_cost_usd": max(request.max_cost_usd or Decimal(0) for request in requests),
    }
    return requests[0].model_copy(update=joined)
