"""One seed: days in which sources break and users edit their options, then a calm in which all must come right."""

import random
from collections import Counter
from decimal import Decimal

import httpx

from deltasync.model.request import Request
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from deltasync.sync import steps
from deltasync.sync.env import Env, Sizes
from tests.simulation.readers import Readers
from tests.simulation.scheduler import Scheduler
from tests.simulation.sources.model import Ask, Model
from tests.simulation.sources.server import Server, WorkerDied
from tests.simulation.sources.world import (
    CONFIRM_S,
    MIN_IDENTICAL,
    REFETCH_S,
    World,
)
from tests.simulation.stored import require

HOUR_S = 3600
GAPS_S = (HOUR_S, 13 * HOUR_S, 25 * HOUR_S, 25 * HOUR_S, 50 * HOUR_S)


class SourceSimulation:
    """Runs come one after another over a sound store: their races are the other simulation's business."""

    kind = "sources"

    def __init__(self, seed):
        self.scheduler = Scheduler(seed)
        self.tally = Counter()
        # Not the scheduler's, from which the engine draws too: so a seed's story outlives changes in the engine.
        self._chance = chance = random.Random(seed)
        self._user = self.scheduler.actor("user")
        self._world = World(chance, self._user)
        self._server = Server(chance, self._user, self._world)
        batch_pages = chance.choice((2, 99, 99))
        self._sizes = Sizes(batch_pages, batch_pages, threads=0)
        self._env = self._new_env()
        store = self._env.store
        self._model = Model(store.log, store.objects, self._world, self._server, self.tally)
        # Each seed has its own mix, with some kinds of trouble left out, so that no kind always masks another.
        self._outage_rate = chance.choice((0, 0.4, 0.8))
        self._tight_rate = chance.choice((0, 0, 0.5, 1))
        self._on_budget = chance.choice(("abort", "commit", "commit"))
        self._twin_may_lag = self._world.has_twin and self._server.validators != "constant"

    def run(self):
        """Raises Violation, or whatever error escapes the code under test."""
        # The model takes it that sources which share a page have both had it.
        if self._world.sources_overlap or self._chance.random() < 0.8:
            self._sync(Ask(self._world.names))
        if self._tight_rate and self._chance.random() < 0.6:
            self._world.add_noise()
        for _ in range(self._chance.randint(3, 7)):
            self._user.sleep(self._chance.choice(GAPS_S))
            self._stir()
            self._sync(self._ask())
        self._calm()
        self._compare_with_a_first_sync()
        return self

    def _new_env(self):
        store = Store(MemoryLog(), MemoryObjects(), clock=self._user)
        transport = httpx.MockTransport(self._server.answer)
        return Env(store, sizes=self._sizes, readers=Readers(), transport=transport)

    def _stir(self):
        chance = self._chance
        server = self._server
        self._world.make_noise()
        for _ in range(chance.choice((0, 1, 1, 2, 3))):
            self._note(*self._world.change())
        if server.outages and chance.random() < 0.45:
            server.outages.clear()
            self._note("healed")
        elif chance.random() < self._outage_rate / (1 + bool(server.outages)):
            self._note("outage", *server.break_something())
        server.has_trap = self._is_crawl() and chance.random() < 0.02
        # Only once, since a twin that differs in two runs is a page of its own.
        server.twin_lags = self._twin_may_lag and chance.random() < 0.3
        self._twin_may_lag &= not server.twin_lags
        if server.has_trap or server.twin_lags:
            self._note("trap" if server.has_trap else "lagging twin")

    def _ask(self):
        chance = self._chance
        names = self._world.names
        is_tight = chance.random() < self._tight_rate
        may_drop_discover = self._is_crawl() and self._model.knows_the_site()
        drops_discover = may_drop_discover and chance.random() < 0.06
        is_healthy = not (self._server.outages or self._server.twin_lags or drops_discover)
        asks_for_one = chance.random() < (0.4 if self._world.sources_overlap else 0.15)
        return Ask(
            names=[chance.choice(names)] if asks_for_one else names,
            allowance=chance.choice((2, 2, 3)) if is_tight else 1000,
            on_budget=self._on_budget,
            force=is_healthy and chance.random() < 0.05,
            drops_discover=drops_discover,
        )

    def _is_crawl(self):
        return "site" in self._world.names and self._world.crawled

    def _calm(self):
        """Once the sources are healthy, the live set must come to equal a first sync's within the stated times."""
        self._server.outages.clear()
        self._server.has_trap = False
        self._server.twin_lags = False
        self._note("calm")
        names = self._world.names
        for wait_s in (HOUR_S, REFETCH_S, CONFIRM_S):
            self._user.sleep(wait_s)
            self._sync(Ask(names))
            if not self._model.stale_units():
                break
        if self._model.needs_force():
            self._sync(Ask(names, force=True))
        stale = self._model.stale_units()
        require(not stale, "truth", f"{stale} never caught up")

    def _compare_with_a_first_sync(self):
        env = self._new_env()
        ask = Ask(self._world.names)
        result = self._run_steps(env, self._request(ask)).to_json()
        first = Model(env.store.log, env.store.objects, self._world, self._server, Counter())
        first.check(ask, self._user.now(), result)
        differing = sorted(first.chunks() ^ self._model.chunks())
        require(not differing, "truth", f"a first sync differs in {differing}")

    def _sync(self, ask):
        self._note(ask)
        began_s = self._user.now()
        self._server.begin_run()
        result = self._run_steps(self._env, self._request(ask)).to_json()
        trouble = result["failures"] + result["held"] + result["notices"]
        self._note(result["outcome"], result["counts"], *(each["message"] for each in trouble))
        self.tally.update(f"held as {hold['reason']}" for hold in result["held"])
        self._model.check(ask, began_s, result)

    def _request(self, ask):
        sources = {name: self._world.source(name) for name in ask.names}
        if ask.drops_discover and "site" in sources:
            for option in ("discover", "robots", "maxPages", "dropParams"):
                del sources["site"][option]
        return Request.parse(
            {
                "sources": list(sources.values()),
                "maxCostUsd": Decimal("0.01") + Decimal("0.0005") * ask.allowance,
                "onBudget": ask.on_budget,
                "force": ask.force,
                "requestsPerSecond": 1000,
                "guards": {"minRemovals": self._world.min_removals, "minIdentical": MIN_IDENTICAL},
            }
        )

    def _run_steps(self, env, request):
        run_id = steps.submit(env, request).run_id
        steps.begin(env, run_id)
        wave = steps.plan(env, run_id)
        while wave.batches:
            results = [self._stage(env, run_id, batch) for batch in wave.batches]
            wave = steps.plan(env, run_id, wave.plan, results)
        return steps.commit(env, run_id, wave.plan)

    def _stage(self, env, run_id, batch):
        try:
            return steps.stage(env, run_id, batch)
        except WorkerDied:
            self.tally["lost batch"] += 1
            return None

    def _note(self, *what):
        self.scheduler.note(self._user, *what)
