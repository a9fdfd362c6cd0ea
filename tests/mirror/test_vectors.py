import pytest
from langchain_core.vectorstores import InMemoryVectorStore

from deltasync import InvalidRequest, StoreUnavailable
from deltasync.clock import Clock
from deltasync.mirror.vectors import VectorMirror, VectorUpdate
from tests.mirror.places import CountingEmbedder, held_by, open_qdrant, texts_of
from tests.support.site import page


class FussyStore(InMemoryVectorStore):
    """Refuses to delete an id that it lacks, or to add one that it has; and can lose its answer."""

    flaky = False

    def delete(self, ids):
        if set(ids) - self.store.keys():
            raise ValueError("no such id")
        super().delete(ids)

    def add_documents(self, documents, ids=None):
        assert not self.store.keys() & {document.id for document in documents}
        super().add_documents(documents, ids)
        if self.flaky:
            raise TimeoutError


def test_a_move_a_reversal_and_a_rebuild_embed_nothing(site, sync, client):
    mirror = VectorMirror("ledger", CountingEmbedder(), open_qdrant, model="fake")
    for sections in ({"A": "One."}, {"B": "One."}, {"B": "Two."}, {"B": "One."}):
        sync(site.put("/p", page(**sections)))
        mirror.update(client)
        assert held_by(mirror.store) == texts_of(client)
    for text in ("Came and went.", "Two."):
        sync(site.put("/p", page(B=text)))
    for rebuild in (False, True):
        assert (mirror.update(client, rebuild=rebuild), held_by(mirror.store)) == (
            6,
            texts_of(client),
        )
    assert CountingEmbedder.seen() == ["One.", "Two."]
    [found] = mirror.store.similarity_search("Two.")
    assert found.metadata["source_url"] == site.url("/p")
    mirror.store.client.close()


def test_a_failed_write_is_made_good_in_a_store_that_does_not_upsert(site, sync, client):
    mirror = VectorMirror("ledger", CountingEmbedder(), FussyStore, model="fake")
    sync(site.put("/p", page(A="One.")))
    mirror.store.flaky = True
    with pytest.raises(StoreUnavailable):
        mirror.update(client)
    mirror.store.flaky = False
    mirror.update(client)
    assert (
        [entry["text"] for entry in mirror.store.store.values()]
        == CountingEmbedder.seen()
        == ["One."]
    )


def test_another_model_needs_a_rebuild(site, sync, client):
    sync(site.put("/p", page(A="One.")))
    VectorMirror("ledger", CountingEmbedder(), InMemoryVectorStore, model="old").update(client)
    mirror = VectorMirror("ledger", CountingEmbedder(), InMemoryVectorStore, model="new")
    with pytest.raises(InvalidRequest, match="rebuild=True"):
        mirror.update(client)
    assert mirror.update(client, rebuild=True) == mirror.update(client) == 1
    assert CountingEmbedder.seen() == ["One.", "One."]


def test_a_store_that_goes_round_the_memory_is_refused(tmp_path):
    embedder = CountingEmbedder()
    with pytest.raises(InvalidRequest, match="open_store"):
        VectorMirror(tmp_path, embedder, lambda _: InMemoryVectorStore(embedder), model="fake")


class LateIndexStore(InMemoryVectorStore):
    """Has no index to delete from until its first write, and keeps every copy of an id that it is given."""

    added = None

    def delete(self, ids):
        if self.added is None:
            raise LookupError("no such index")
        self.added = [one for one in self.added if one not in ids]

    def add_texts(self, texts, metadatas, ids):
        self.added = [*(self.added or ()), *ids]


class ReportingStore(InMemoryVectorStore):
    """Its delete returns whether anything went, and does nothing while the store is locked."""

    locked = False

    def delete(self, ids):
        count = len(self.store)
        if not self.locked:
            super().delete(ids)
        return len(self.store) < count


class BlindStore(ReportingStore):
    def get_by_ids(self, ids):
        raise NotImplementedError


class Polls(Clock):
    """Takes the next step in place of each sleep."""

    def __init__(self, steps):
        self._steps = iter(steps)

    def sleep(self, seconds):
        next(self._steps)()


def contents(mirror):
    return sorted(entry["text"] for entry in mirror.store.store.values())


def test_a_store_that_makes_its_index_at_the_first_write(site, sync, client):
    sync(site.put("/p", page(A="One.", B="Two.")))
    mirror = VectorMirror("ledger", CountingEmbedder(), LateIndexStore, model="fake")
    for rebuild in (False, True):
        mirror.store.added = None
        mirror.update(client, rebuild=rebuild)
        assert len(mirror.store.added) == len(set(mirror.store.added)) == 2


@pytest.mark.parametrize("kind", [ReportingStore, BlindStore])
def test_a_delete_that_returns_false_is_tried_again(site, sync, client, kind):
    mirror = VectorMirror("ledger", CountingEmbedder(), kind, model="fake")
    sync(site.put("/p", page(A="One.", B="Two.")))
    mirror.update(client)
    sync(site.put("/p", page(A="One.")))
    mirror.store.locked = True
    with pytest.raises(StoreUnavailable, match="did not delete"):
        mirror.update(client)
    mirror.store.locked = False
    mirror.update(client)
    assert contents(mirror) == ["One."]


def test_headings_are_embedded_and_renumbering_or_moving_is_free(site, sync, client):
    faq = "<title>FAQ</title><h2>{}. Dogs?</h2><p>Yes.</p><h2>9. Cars?</h2><p>Yes.</p>"
    mirror = VectorMirror(
        "ledger", CountingEmbedder(), InMemoryVectorStore, model="m", headings=True
    )
    sync(site.put("/faq", faq.format(1)))
    mirror.update(client)
    assert mirror.last_update == VectorUpdate(cursor=1, added=2, removed=0, embedded=2)
    site.put("/help", faq.format(2))
    site.pages["/faq"] = lambda _: (301, {"Location": "/help"}, b"")
    sync(site.url("/faq"))
    mirror.update(client)
    assert mirror.last_update == VectorUpdate(cursor=2, added=2, removed=2, reused=2)
    assert contents(mirror) == ["FAQ > Cars?\n\nYes.", "FAQ > Dogs?\n\nYes."]


def test_headings_are_switched_on_only_by_a_rebuild_and_old_vectors_stay(site, sync, client):
    def open_mirror(**options):
        return VectorMirror("ledger", CountingEmbedder(), InMemoryVectorStore, model="m", **options)

    sync(site.put("/p", page(A="One.")))
    open_mirror().update(client)
    with pytest.raises(InvalidRequest, match=r"headings=True.*rebuild=True"):
        open_mirror(headings=True).update(client)
    open_mirror(headings=True).update(client, rebuild=True)
    bare = open_mirror()
    bare.update(client, rebuild=True)
    assert (bare.last_update.reused, contents(bare)) == (1, ["One."])


def test_follow_reports_each_update_that_changed_something(site, sync, client, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    between_polls = [lambda: None, lambda: sync(site.put("/p", page(A="Two."))), stop]
    monkeypatch.setattr("deltasync.mirror.vectors.Clock", lambda: Polls(between_polls))
    sync(site.put("/p", page(A="One.")))
    reports = []
    mirror = VectorMirror("ledger", CountingEmbedder(), InMemoryVectorStore, model="m")
    with pytest.raises(KeyboardInterrupt):
        mirror.follow(client, on_update=reports.append)
    assert reports == [VectorUpdate(1, 1, 0, 1), VectorUpdate(2, 1, 1, 1)]
