"""Who is at work: state machines, embedded runners, consumers, the collector, replay, and an operator."""

from contextlib import suppress
from decimal import Decimal

from deltasync.embedded.runner import run_to_end
from deltasync.errors import Fenced, StoreDamaged, StoreUnavailable
from deltasync.log.read.queries import LogQueries
from deltasync.model.dead_letters import Crash
from deltasync.model.queries import ChangesQuery, SnapshotQuery
from deltasync.ops import collect
from deltasync.ops.dead_letters.replay import replay
from deltasync.storage.ports import Write
from deltasync.sync import steps
from tests.simulation.scheduler import Killed
from tests.simulation.stored import PREFIX, require

STEP_TRIES = 3


class StepFailed(Exception):
    pass


class Execution:
    """The state machine. Each try of a step is a process of its own, and may have a duplicate that comes late."""

    def __init__(self, sim, run_id):
        self._sim, self._run_id = sim, run_id

    def run(self, machine):
        try:
            if self._step(machine, steps.begin):
                wave = self._step(machine, steps.plan)
                while wave.batches:
                    wave = self._step(
                        machine,
                        steps.plan,
                        wave.plan,
                        [self._stage(machine, b) for b in wave.batches],
                    )
                self._step(machine, steps.commit, wave.plan)
        except (Fenced, StepFailed) as error:
            self._abort(machine, type(error).__name__)

    def _abort(self, machine, why):
        with suppress(StepFailed):
            self._step(machine, steps.abort, Crash(error=why, message="caught"))

    def _stage(self, machine, batch):
        try:
            return self._step(
                machine, steps.stage, batch, self._sim.chance.choice((None, None, None, 0.4))
            )
        except StepFailed:
            return None

    def _step(self, machine, step, *arguments):
        sim, luck = self._sim, machine.random()
        if luck < sim.duplicate_rate:
            sim.tally["duplicate"] += 1
            delay_s = sim.chance.choice((0, 0, 0.3, 5, 150))
            sim.scheduler.spawn(
                f"duplicate {step.__name__}",
                lambda actor: self._duplicate(actor, step, arguments),
                delay_s,
            )
        elif (
            luck > 1 - sim.rates.death * 10 and step is not steps.abort
        ):  # stopped: only a late event tells of it
            sim.scheduler.spawn(
                "watcher", lambda actor: self._abort(actor, "Stopped"), sim.chance.choice((1, 300))
            )
            machine.die()
        for attempt in range(STEP_TRIES):
            with suppress(StoreUnavailable, Killed):
                return self._call(sim.scheduler.actor(step.__name__), step, arguments)
            machine.sleep(machine.random() * 2**attempt)
        raise StepFailed

    def _duplicate(self, actor, step, arguments):
        with suppress(StoreUnavailable, Fenced, StepFailed):
            self._call(actor, step, arguments)

    def _call(self, actor, step, arguments):
        sim, run_id = self._sim, self._run_id
        try:
            answer = step(sim.env(actor), run_id, *arguments)
        except Fenced:
            lost = sim.model.head.get("holder") != run_id or run_id in sim.undercut
            require(lost, 2, f"{run_id} was told that it is fenced, and holds the lease")
            raise
        except StoreDamaged as error:
            require(
                sim.model.receipt(run_id) or run_id in sim.undercut,
                5,
                f"a live run met damage: {error}",
            )
            raise StepFailed from error
        if step in (steps.commit, steps.abort):
            require(
                answer.to_json() == sim.model.receipt(run_id),
                6,
                f"{step.__name__} did not give the receipt",
            )
        return answer


def submit(sim, actor, request):
    actor.request = request
    result = steps.submit(sim.env(actor), request)
    if result.outcome == "running":
        sim.scheduler.spawn("machine", Execution(sim, result.run_id).run, actor.random())
    return result


def caller(sim, request):
    def work(actor):
        for _ in range(2):
            with suppress(StoreUnavailable):
                return submit(sim, actor, request)
        return None

    return work


def embedded(sim, request):
    def work(actor):
        actor.request = request
        try:
            result = run_to_end(sim.env(actor), request)
        except StoreUnavailable:
            return
        except StoreDamaged as error:
            require(sim.undercut or sim.tally["theft"], 5, f"an embedded run met damage: {error}")
            return
        require(
            result.to_json() == sim.model.receipt(result.run_id),
            6,
            "an embedded run did not give its receipt",
        )

    return work


class Consumer:
    """Follows by cursor, in small pages, and must hold exactly the model's rows at every cursor that it keeps."""

    def __init__(self, sim):
        self._sim, self.cursor, self._live, self._busy = sim, 0, {}, False

    def __call__(self, actor):
        if self._busy:
            return
        self._busy = True
        try:
            with suppress(StoreUnavailable):
                self._read(
                    LogQueries(self._sim.env(actor).store, "default"), self._sim.chance.randrange(3)
                )
        finally:
            self._busy = False

    def _read(self, feed, way):
        if way == 0:
            read, query, live = feed.snapshot, SnapshotQuery(max_bytes=3000), {}
        else:
            read, query, live = (
                feed.changes,
                ChangesQuery(after=self.cursor, net=way == 1, max_bytes=3000),
                dict(self._live),
            )
        while query:
            page = read(query)
            for row in page.rows:
                require(
                    (row.chunk_id in live) == row.deleted,
                    8,
                    "a consumer got a row twice, or lost one",
                )
                live.pop(row.chunk_id) if row.deleted else live.update({row.chunk_id: row.text})
            query = page.next and type(query)(next=page.next)
        expected = {
            identity: row["text"] for identity, row in self._sim.model.lives[page.cursor].items()
        }
        require(
            live == expected,
            4,
            f"a consumer at cursor {page.cursor} does not have what was committed",
        )
        self.cursor, self._live = page.cursor, live
        for identity in list(live)[:1]:
            require(
                feed.chunk(identity).text == live[identity],
                4,
                "a chunk was found with another text",
            )


def collector(sim):
    def work(actor):
        with suppress(StoreUnavailable):
            collect.collect(sim.env(actor).store, "default")

    return work


def replayer(sim):
    def work(actor):
        with suppress(StoreUnavailable):
            done = replay(
                sim.env(actor).store,
                lambda request: submit(sim, actor, request),
                "default",
                Decimal(1),
            )
            sim.tally["replay"] += len(done.runs)

    return work


def operator(sim):
    """Edits the head by hand under a run, which leaves just one of the commit's conditions to stop that run."""

    def work(actor):
        for _ in range(40):
            if sim.model.head.get("holder"):
                break
            actor.sleep(0.5)
        else:
            return
        head = sim.model.head
        if actor.random() < 0.5 or not head.get("state"):
            update = {"holder": None, "heartbeat_ms": None, "epoch": head["epoch"] + 1}
        else:
            update = {
                "state": f"state/by-hand-{len(sim.undercut)}/{head['state'].rpartition('/')[2]}"
            }
            sim.objects.put(PREFIX + update["state"], sim.objects.get(PREFIX + head["state"]))
        sim.undercut.append(head["holder"])
        sim.log.transact("default", [Write("head", update)])
        sim.model.head = sim.log.get("default", "head")
        sim.scheduler.note(actor, "edited", *update)

    return work
