"""The engine over any store, with a consumer that follows it and checks the row contract after every run."""

from collections import Counter
from dataclasses import dataclass, replace
from hashlib import sha256

from deltasync.clock import Clock
from deltasync.embedded.runner import run_to_end
from deltasync.fetch.guard import AddressPolicy
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.read.reader import Reader
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.sync import steps
from deltasync.sync.env import Env


class FastClock(Clock):
    """Real time, plus whatever a test skips. Jitter is tiny, so that retries hardly wait."""

    def __init__(self):
        self.skipped_s = 0

    def now(self):
        return super().now() + self.skipped_s

    def backoff_s(self, attempt, base_s, cap_s):
        return super().backoff_s(attempt, base_s, cap_s) / 1000


@dataclass
class Synced:
    result: Result
    rows: list

    @property
    def events(self):
        return dict(Counter(row.event for row in self.rows if row.event != "SUPERSEDED"))

    @property
    def texts(self):
        return [row.text for row in self.rows if not row.deleted]

    @property
    def reasons(self):
        return [failure.reason for failure in self.result.failures]

    @property
    def holds(self):
        return [hold.reason for hold in self.result.held]


class Engine:
    def __init__(self, store, stream="default"):
        self.clock = FastClock()
        self.store = replace(store, clock=self.clock)
        self.env = Env(self.store, AddressPolicy(allow_private=("127.0.0.1",)))
        self.stream, self.reader = stream, Reader(self.store, stream)
        self.cursor, self.live = 0, {}

    def resize(self, **sizes):
        self.env = replace(self.env, sizes=replace(self.env.sizes, **sizes))

    def request(self, *sources, **options):
        given = {
            "stream": self.stream,
            "sources": sources,
            "maxCostUsd": "1000",
            "requestsPerSecond": 10_000,
        }
        return Request.parse(given | options)

    def sync(self, *sources, **options):
        return self.follow(run_to_end(self.env, self.request(*sources, **options)))

    def forget(self, *sources, **options):
        return self.sync(*sources, op="forget", **options)

    def submit(self, *sources, **options):
        return steps.submit(self.env, self.request(*sources, **options)).run_id

    def prepare(self, *sources, **options):
        """Take a run up to its commit. Returns the commit's arguments."""
        run_id = self.submit(*sources, **options)
        assert steps.begin(self.env, run_id)
        wave = steps.plan(self.env, run_id)
        while wave.batches:
            wave = steps.plan(
                self.env,
                run_id,
                wave.plan,
                [steps.stage(self.env, run_id, b) for b in wave.batches],
            )
        return self.env, run_id, wave.plan

    def letters(self):
        return DeadLetters(self.store, self.stream).all()

    def objects(self):
        return dict(self.store.objects.list(f"streams/{self.stream}/"))

    def urls(self):
        return {row.source_url for row in self.live.values()}

    def follow(self, result):
        rows = list(self.reader.changes(self.cursor))
        assert self.reader.cursor() == self.cursor + bool(rows)
        assert len({row.chunk_id for row in rows}) == len(rows)
        assert [row.seq for row in rows] == list(range(len(rows)))
        assert {row.replaces for row in rows} - {None} == {
            row.chunk_id for row in rows if row.event == "SUPERSEDED"
        }
        self.cursor += bool(rows)
        for row in rows:
            self._apply(row)
        assert {row.chunk_id: row for row in self.reader.snapshot()} == self.live
        return Synced(result, rows)

    def _apply(self, row):
        spelled = f"{row.source_url}\0{row.section_path}\0{row.content_hash}"
        assert row.chunk_id == sha256(spelled.encode()).hexdigest()
        assert (row.chunk_id in self.live) == row.deleted
        if row.deleted:
            assert self.live.pop(row.chunk_id).record == row.record
        else:
            assert row.content_hash == sha256(row.text.encode()).hexdigest()
            self.live[row.chunk_id] = row
