import pytest
from langchain_core.vectorstores import InMemoryVectorStore

from deltasync import InvalidRequest, StoreUnavailable
from deltasync.mirror.vectors import VectorMirror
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
