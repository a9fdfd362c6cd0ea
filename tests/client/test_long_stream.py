"""What a consumer and a commit cost, in storage calls and bytes, as a stream grows to 5,000 commits."""

import math
from collections import Counter
from hashlib import sha256
from statistics import mean

import pytest

from deltasync.client.polling import pages
from deltasync.log.append import Appender
from deltasync.log.commit import Commit, commit_transaction
from deltasync.log.head import read_head
from deltasync.log.lease import acquire
from deltasync.log.objects import Objects, digest_of
from deltasync.log.read.queries import LogQueries
from deltasync.log.runs import load_run
from deltasync.log.state import DocumentState, State
from deltasync.model.queries import ChangesQuery
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from deltasync.sync import steps
from tests.support.engine import Engine

SHORT, LONG = 50, 5000
SEGMENT_BYTES = (
    200  # a manifest names the segments of the live set, of which there are at most log2(n)
)


class Metered:
    def __init__(self, port, meter):
        self._port, self._meter = port, meter

    def __getattr__(self, name):
        def call(*args, **options):
            answer = getattr(self._port, name)(*args, **options)
            kind, moved = ("write", args[1]) if name in ("put", "transact") else ("read", answer)
            self._meter.update(
                {
                    f"{kind}s": 1,
                    f"{kind}_bytes": len(moved if isinstance(moved, bytes) else repr(moved)),
                }
            )
            return answer

        return call


def commit(engine, request, site, url, text):
    """A run from its lease to its commit, without the fetching and the comparing."""
    store, objects = engine.store, Objects(engine.store.objects, "default")
    lease = acquire(
        store,
        read_head(store, "default"),
        load_run(store, steps.submit(engine.env, request).run_id),
    )
    state, digest = State(objects, lease.run.base_state), sha256(text.encode()).hexdigest()
    out = Appender(lease, state, objects, engine.env.sizes.object_bytes)
    for chunk in site.get(url, ()):
        out.leave("REMOVED", "site", url, *chunk)
    place = out.arrive("NEW", "site", url, "a", digest, {"text": text})
    site[url] = [["a", digest, place]]
    manifest, ref = out.finish({url: DocumentState(seen={}, chunks=site[url])}, {})
    result = lease.run.describe(
        outcome="committed", cursor=out.cursor, manifest_id=digest_of(manifest)
    )
    return commit_transaction(store, Commit(lease, result, ref, manifest, out.rows))


@pytest.fixture(scope="module", params=["one page changes", "the site grows"])
def costs(request):
    """Of each commit; of following the last one at the two lengths; and the bytes that a larger site may add."""
    meter, commits, follows, grows = Counter(), [], {}, request.param == "the site grows"
    engine = Engine(Store(Metered(MemoryLog(), meter), Metered(MemoryObjects(), meter)))
    asked, site, before = engine.request("https://site.example/"), {}, None
    for cursor in range(1, LONG + 1):
        meter.clear()
        result = commit(
            engine,
            asked,
            site,
            f"https://site.example/{cursor * grows:05}",
            f"Edition {cursor:05}.",
        )
        commits.append(meter.copy())
        for net in (False, True) if cursor in (SHORT, LONG) else ():
            meter.clear()
            query = ChangesQuery(after=cursor - 1, manifest_id=before, net=net)
            (page,) = pages(LogQueries(engine.store, "default").changes, query)
            assert [row.text for row in page.rows if not row.deleted] == [f"Edition {cursor:05}."]
            follows[cursor, net] = meter.copy()
        before = result.manifest_id
    return commits, follows, grows * SEGMENT_BYTES * math.log2(LONG / SHORT)


@pytest.mark.parametrize("net", [False, True])
def test_following_the_last_commit_costs_the_same_however_long_the_stream(costs, net):
    _, follows, allowed_bytes = costs
    short, long = follows[SHORT, net], follows[LONG, net]
    assert (short["reads"], long["reads"], long["writes"]) == (6, 6, 0)
    assert (
        long["read_bytes"] <= short["read_bytes"] * 1.02 + allowed_bytes
    )  # a cursor has two more digits


def test_what_a_commit_writes_grows_no_faster_than_the_logarithm(costs):
    short, long = costs[0][:SHORT], costs[0]
    assert max(c["writes"] for c in long) <= max(c["writes"] for c in short) * math.log(LONG, SHORT)
    assert mean(c["write_bytes"] for c in long) <= mean(c["write_bytes"] for c in short) * math.log(
        LONG, SHORT
    )
