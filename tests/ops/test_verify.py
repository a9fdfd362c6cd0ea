import pytest

from deltasync.log.commit import commit_key
from deltasync.ops.collect import collect
from deltasync.ops.verify import _StateCheck, verify
from deltasync.storage.ports import Write
from tests.support.site import page


def edit(engine, site, n):
    records = {"url": site.put("/d", [{"id": 1, "n": n}, {"id": 2}]), "records": {"key": ["id"]}}
    return engine.sync(site.put("/p", page(A=f"Edition {n}.", B="Steady.")), records)


@pytest.fixture
def filled(engine, site):
    engine.resize(object_bytes=300)
    for n in range(3):
        edit(engine, site, n)
    collect(engine.store, "default")
    return engine


def damage(engine):
    return verify(engine.store, "default").damage


def test_a_sound_stream(any_engine, site):
    assert damage(any_engine) == []
    edit(any_engine, site, 0), edit(any_engine, site, 1)
    verdict = verify(any_engine.store, "default")
    assert (verdict.cursor, verdict.rows, verdict.live, verdict.damage) == (2, 8, 4, [])


@pytest.mark.parametrize("harm", ["missing", "changed"])
def test_each_object_is_named_when_it_is_damaged(filled, harm):
    objects = filled.store.objects
    for key in filled.objects():
        data = objects.get(key)
        objects.delete([key]) if harm == "missing" else objects.put(key, data[:-1])
        assert (found := damage(filled)) and all(key in line for line in found)
        objects.put(key, data)
    assert damage(filled) == []


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (Write(commit_key(2), delete=True), "cursor 2: the commit record is missing"),
        (Write(commit_key(2), {"rows": 9}), "does not describe its manifest"),
        (Write(commit_key(2), {"counts": "{}"}), "counts are not those of its rows"),
        (Write("head", {"cursor": 5}), "cursor 4 to 5: the commit record is missing"),
        (Write("head", {"cursor": 2}), "behind the commit record 3"),
        (Write("head", {"state": None}), "which is live in the log"),
        (Write("head", delete=True), "behind the commit record 1"),
    ],
)
def test_a_damaged_item_is_named(filled, write, words):
    filled.store.log.transact("default", [write])
    assert words in "\n".join(damage(filled))


def test_an_older_state_is_noticed(engine, site):
    edit(engine, site, 0)
    older = engine.reader.head().state
    edit(engine, site, 1)
    engine.store.log.transact("default", [Write("head", {"state": older})])
    assert sum("the log does not have that live" in line for line in damage(engine)) == 2


def test_a_run_and_a_collection_meanwhile_are_no_damage(filled, site, monkeypatch):
    check = _StateCheck.run

    def overtaken(self, ref):
        if filled.cursor == 3:
            edit(filled, site, 3)
            collect(filled.store, "default")
        return check(self, ref)

    monkeypatch.setattr(_StateCheck, "run", overtaken)
    verdict = verify(filled.store, "default")
    assert (verdict.cursor, verdict.damage) == (4, [])
