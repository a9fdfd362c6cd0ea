"""New rules reach a released store as rereads, in steps, after the real changes."""

import pytest

from tests.compat.stores import HERE, ORIGIN, engine_on, load, restored
from tests.support.site import page
from tests.sync.test_rereads import upgrade
from tests.sync.test_turns import room_for


@pytest.mark.parametrize("etags", [True, False])
def test_a_released_store_takes_new_rules_under_a_tight_ceiling(tmp_path, monkeypatch, etags):
    kept = HERE / "format-1" / "embedded"
    world = load(kept / "world.json")
    web = world["web"] | {"/pricing": page(Free="One site.", Team="Ten sites for 30 €.")}
    *sources, stock, _ = world["keyedRequest"]["sources"]
    stock["records"]["ignore"] = ["name"]
    upgrade(monkeypatch, lambda chunks: [one._replace(text=f"{one.text} ¶") for one in chunks])

    with restored(kept, tmp_path / "store") as (store, _):
        engine = engine_on(store, web, etags)
        engine.clock.skipped_s = world["madeAtS"] + 60 - engine.clock.now()
        engine.cursor = engine.reader.cursor()
        engine.live = {row.chunk_id: row for row in engine.reader.snapshot()}
        runs = [engine.sync(*sources, stock, **room_for(3, "abort")) for _ in range(7)]

    real = {(row.run_id, row.source_url) for run in runs for row in run.rows if not row.cause}
    assert real == {(runs[0].result.run_id, f"{ORIGIN}/pricing")}
    assert [run.holds for run in runs] == [[]] * 7
    kinds = [{notice.kind for notice in run.result.notices} for run in runs]
    assert "rereads_deferred" in kinds[0] - kinds[-1]
    assert runs[-1].result.outcome == "unchanged"
    assert all(row.text.endswith("¶") for row in engine.live.values() if row.record is None)
