"""The routes of dead letters."""

from http import HTTPStatus

from pydantic import Field

from deltasync.api.http import Call, InStream, Reply, Route, RunStarter
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.read.paging import take
from deltasync.model.base import Model, Money
from deltasync.model.dead_letters import FiledLetter
from deltasync.ops.dead_letters import manage as letters
from deltasync.ops.dead_letters.replay import Replayed, replay

LETTERS_PER_PAGE = 50
MAX_IDS = 1000


class _Listing(InStream):
    next: str | None = Field(None, pattern=r"^[0-9a-f]{1,64}$")


class Replaying(InStream):
    ids: tuple[str, ...] = Field((), max_length=MAX_IDS)
    max_cost_usd: Money


class Dropping(InStream):
    ids: tuple[str, ...] = Field(min_length=1, max_length=MAX_IDS)


class LettersPage(Model):
    letters: list[FiledLetter]
    next: str | None


class Dropped(Model):
    dropped: int


def list_letters(backend: RunStarter, call: Call) -> Reply:
    asked = call.parse(_Listing)
    page, more = take(DeadLetters(backend.store, asked.stream).filed(asked.next), LETTERS_PER_PAGE)
    return Reply(LettersPage(letters=page, next=page[-1].id if more else None).to_json())


def replay_letters(backend: RunStarter, call: Call) -> Reply:
    asked = Replaying.parse(call.json())
    ids = (
        {letter.id for letter in letters.find(backend.store, [asked.stream], asked.ids)}
        if asked.ids
        else set()
    )
    done = replay(backend.store, backend.start, asked.stream, asked.max_cost_usd, ids)
    started = any(run.outcome == "running" for run in done.runs)
    return Reply(done.to_json(), HTTPStatus.ACCEPTED if started else HTTPStatus.OK)


def drop_letters(backend: RunStarter, call: Call) -> Reply:
    asked = Dropping.parse(call.json())
    count = letters.drop(backend.store, letters.find(backend.store, [asked.stream], asked.ids))
    return Reply(Dropped(dropped=count).to_json())


LETTERS = (
    Route("GET", "/dlq", list_letters, "Dead letters", LettersPage, query=(_Listing,)),
    Route(
        "POST",
        "/dlq/replay",
        replay_letters,
        "Replay dead letters",
        Replayed,
        body=Replaying,
        starts_runs=True,
    ),
    Route("POST", "/dlq/drop", drop_letters, "Give up on dead letters", Dropped, body=Dropping),
)
