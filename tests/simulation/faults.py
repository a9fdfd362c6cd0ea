"""The storage ports as one actor meets them: slow, and failing before or after a call takes effect."""

from dataclasses import dataclass

from deltasync.errors import ConditionFailed, StoreUnavailable


@dataclass
class Rates:
    """The chance of each, on either side of a call's effect. Transactions, where the races are, get it threefold."""

    failure: float = 0
    stall: float = 0
    death: float = 0


class Faulty:
    def __init__(self, sim, actor):
        self._sim, self._actor = sim, actor

    def _call(self, name, effect, weight=1):
        self._hazard(name, "before", weight)
        value = effect()
        self._hazard(name, "after", weight)
        return value

    def _hazard(self, name, when, weight):
        rates, luck = self._sim.rates, self._actor.random()
        self._actor.sleep(luck * 0.02)
        if (luck := luck / weight - rates.failure) < 0:
            self._fault("failure", name, when)
            raise StoreUnavailable(f"injected {when} {name}")
        if (luck := luck - rates.stall) < 0:
            self._fault("stall", name, when)
            self._actor.sleep(self._sim.chance.choice((2, 20, 100, 200)))
        elif luck < rates.death:
            self._fault("death", name, when)
            self._actor.die()

    def _fault(self, kind, name, when):
        self._sim.tally[kind] += 1
        self._sim.scheduler.note(self._actor, kind, when, name)


class FaultyLog(Faulty):
    def get(self, partition, key):
        return self._call("get", lambda: self._sim.log.get(partition, key))

    def query(self, partition, prefix, **options):
        return self._call("query", lambda: self._sim.log.query(partition, prefix, **options))

    def transact(self, partition, writes):
        self._actor.run_id = writes[0].require.get("holder") or self._actor.run_id
        self._call("transact", lambda: self._apply(partition, writes), weight=3)
        if self._actor.random() < self._sim.rates.failure * 3:
            # An SDK lost the reply and sends the call again, to find its own write or to repeat it.
            self._fault("resend", "transact", "after")
            self._call("transact", lambda: self._apply(partition, writes))

    def _apply(self, partition, writes):
        sim, keys = self._sim, [write.key for write in writes]
        before = [sim.log.get(partition, key) for key in keys]
        try:
            sim.log.transact(partition, writes)
        except ConditionFailed:
            sim.scheduler.note(self._actor, "refused", *keys)
            raise
        sim.scheduler.note(self._actor, "wrote", *keys)
        after = [sim.log.get(partition, key) for key in keys]
        sim.model.on_transaction(
            self._actor, dict(zip(keys, zip(before, after, strict=True), strict=True))
        )


class FaultyObjects(Faulty):
    def put(self, key, data):
        self._call(
            "put", lambda: (self._sim.model.on_put(key, data), self._sim.objects.put(key, data))
        )

    def get(self, key):
        return self._call("read", lambda: self._sim.objects.get(key))

    def list(self, prefix):
        return self._call("list", lambda: self._sim.objects.list(prefix), weight=10)

    def delete(self, keys):
        self._call(
            "delete",
            lambda: (self._sim.model.on_delete(keys), self._sim.objects.delete(keys)),
            weight=10,
        )
