"""One seed: a stormy stretch in which everything happens at once, then a calm in which all must come right."""

import random
from collections import Counter
from decimal import Decimal

from deltasync.model.request import Request
from deltasync.ops.verify import verify
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from deltasync.sync.env import Env, Sizes
from tests.simulation import actors
from tests.simulation.faults import FaultyLog, FaultyObjects, Rates
from tests.simulation.model import Model
from tests.simulation.readers import Readers
from tests.simulation.scheduler import Scheduler
from tests.simulation.stored import require
from tests.simulation.world import World


class Simulation:
    kind = "storage"

    def __init__(self, seed):
        self.scheduler = Scheduler(seed)
        self.chance = self.scheduler.chance
        # Apart from the faults, which follow the engine's calls: so a seed's story outlives changes in the engine.
        self._story = chance = random.Random(f"story {seed}")
        self.log, self.objects, self.tally = MemoryLog(), MemoryObjects(), Counter()
        self.world = World(chance)
        self.model = Model(self.objects, self.world, self.tally)
        self.undercut = []  # runs under which the operator edited the head
        # Each seed has its own mix, with some kinds of fault left out, so that no kind always masks another.
        self.rates = Rates(
            chance.choice((0, 0.002, 0.01)),
            chance.choice((0, 0.002, 0.005)),
            chance.choice((0, 0.002)),
        )
        self.duplicate_rate = chance.choice((0, 0.1, 0.3))
        self.scheduler.max_skew_s = chance.choice((0, 0, 5, 120))
        self._names = chance.choice(
            (["site"], ["data"], ["page", "data"], ["site", "page"], ["site", "page", "data"])
        )
        batch_pages, object_bytes = chance.choice((2, 9, 9)), chance.choice((300, 9999, 9999))
        self._sizes = Sizes(batch_pages, batch_pages, threads=0, object_bytes=object_bytes)
        self._consumer = actors.Consumer(self)

    def env(self, actor):
        store = Store(FaultyLog(self, actor), FaultyObjects(self, actor), clock=actor)
        transport = self.world.transport(actor)
        return Env(store, sizes=self._sizes, readers=Readers(), transport=transport)

    def run(self):
        """Raises Violation, or whatever error escapes the code under test."""
        at_s = 0
        for _ in range(self._story.randint(2, 5)):
            self._round(at_s)
            at_s += self._story.choice((1, 8, 8, 100, 200))
        self.scheduler.run()
        self._calm()
        return self

    def _round(self, at_s):
        chance, spawn, request = self._story, self.scheduler.spawn, self._request()
        for _ in range(chance.randint(1, 4)):
            spawn("world", lambda actor: self.world.change(), max(0, at_s + chance.uniform(-3, 1)))
        kind = actors.embedded if chance.random() < 0.2 else actors.caller
        for _ in range(2 if request.idempotency_key else 1):
            spawn(kind.__name__, kind(self, request), at_s + chance.random())
        others = (("consumer", self._consumer, 0.3), ("collector", actors.collector(self), 0.5))
        for name, work, rate in (
            *others,
            ("replay", actors.replayer(self), 0.3),
            ("operator", actors.operator(self), 0.05),
        ):
            if chance.random() < rate:
                spawn(name, work, at_s + chance.uniform(0, 5))

    def _request(self):
        chance = self._story
        if chance.random() < 0.08:
            return Request.parse({"op": "forget", "sources": [chance.choice(self._names)]})
        options = {"force": chance.random() < 0.1, "dryRun": chance.random() < 0.04}
        if chance.random() < 0.3:
            options["maxCostUsd"] = Decimal("0.01") + Decimal("0.0005") * chance.randint(0, 3)
            options["onBudget"] = chance.choice(("abort", "commit", "commit"))
        if chance.random() < 0.15:
            options["idempotencyKey"] = str(chance.random())
        return self._sync(
            self._names if chance.random() < 0.8 else [chance.choice(self._names)], options
        )

    def _sync(self, names, options):
        sources = [self.world.sources[name] for name in names]
        usual = {"maxCostUsd": "1", "requestsPerSecond": 1000, "guards": {"minRemovals": 2}}
        return Request.parse({"sources": sources, **usual, **options})

    def _calm(self):
        """With the faults over, one sync must leave exactly what the world has: no change was hidden for ever."""
        self.rates, self.duplicate_rate = Rates(), 0
        self.world.outages.clear()
        self._alone(actors.embedded(self, self._sync(self._names, {"force": True})), delay_s=400)
        have = self.model.versions()
        for unit in (unit for name in self._names for unit in self.world.units(name)):
            require(have.get(unit, set()) == self.world.truth(unit), 8, f"{unit} never caught up")
        for run_id in self.undercut:
            self._alone(lambda actor, run_id=run_id: actors.Execution(self, run_id).run(actor))
            require(self.model.receipt(run_id), 6, f"{run_id} cannot be ended")
        self._alone(
            self._story.choice((self._consumer, self._consumer, self._quiet_run, self._tidy))
        )

    def _quiet_run(self, actor):
        before = list(self.objects.list("")), self.model.head.get("state")
        actors.embedded(self, self._sync(self._names, {}))(actor)
        require(
            (list(self.objects.list("")), self.model.head.get("state")) == before,
            10,
            "a quiet run wrote",
        )

    def _tidy(self, actor):
        actors.collector(self)(actor)
        self._consumer(actor)
        require(
            not (damage := verify(self.env(actor).store, "default").damage),
            8,
            f"verify found {damage}",
        )

    def _alone(self, work, delay_s=0):
        self.scheduler.spawn("calm", work, delay_s)
        self.scheduler.run()
