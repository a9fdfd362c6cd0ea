import pytest

from deltasync.errors import CursorGap, InvalidRequest, NotFound
from deltasync.log.read import net_changes, paging, queries
from deltasync.log.read.queries import LogQueries
from deltasync.model.queries import (
    ChangesQuery,
    CommitsQuery,
    HistoryQuery,
    ManifestQuery,
    SnapshotQuery,
    SourcesQuery,
)
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.support.engine import Engine
from tests.support.site import page


@pytest.fixture
def feed(engine):
    return LogQueries(engine.store, "default")


def pages(read, query):
    found = [read(query)]
    while found[-1].next:
        found.append(read(type(query)(next=found[-1].next)))
    return found


def rows(read, query):
    return [row for one in pages(read, query) for row in one.rows]


def test_pages_are_bounded_inside_a_commit_and_their_cursor_is_safe_to_keep(feed, history):
    found, given = pages(feed.changes, ChangesQuery(after=1, max_bytes=2000)), []
    for one in found:
        assert len("".join(row.model_dump_json() for row in one.rows)) <= 2000
        given += one.rows
        assert [row for row in given if row.cursor <= one.cursor] == [
            r for rs, _ in history[1 : one.cursor] for r in rs
        ]
    assert (len(found) > 6, found[-1].cursor, found[-1].manifest_id) == (
        True,
        6,
        given[-1].manifest_id,
    )


def test_a_read_ends_where_its_first_page_saw_the_head(engine, site, feed, history):
    first = feed.snapshot(SnapshotQuery(max_bytes=1))
    engine.sync(site.put("/p", page(Other="All new.")))
    rest = pages(feed.snapshot, SnapshotQuery(next=first.next))
    assert first.rows + [row for one in rest for row in one.rows] == list(history[-1][1].values())
    assert (rest[-1].cursor, rest[-1].head) == (6, 7)


def test_filters_and_summaries_bound_what_a_page_reads(feed, history, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_READS", 5)
    found = rows(feed.changes, ChangesQuery(event=("UPDATED",), text=False, until=3))
    wanted = [row for rows, _ in history[:3] for row in rows if row.event == "UPDATED"]
    assert found == [row.model_copy(update={"text": None}) for row in wanted]
    assert len(pages(feed.changes, ChangesQuery(source="other"))) > 5


@pytest.mark.parametrize("compared", [True, False])
def test_the_net_change_leads_from_any_cursor_to_any_later_one(
    engine, site, feed, history, monkeypatch, compared
):
    monkeypatch.setattr(net_changes, "MAX_COMPARED_PARTS", 200 * compared)
    engine.sync(site.put("/p", page(S0="Text 0 of edition 1.", S7="Text 7 of edition 0.")))
    lives = [set(), *(set(live) for _, live in history), set(engine.live)]
    for after in range(8):
        for until in range(after, 8):
            live, found = (
                set(lives[after]),
                rows(
                    feed.changes, ChangesQuery(after=after, until=until, net=True, max_bytes=1500)
                ),
            )
            for row in found:
                assert (row.chunk_id in live) == row.deleted
                live ^= {row.chunk_id}
            assert live == lives[until]
            assert not compared or len(found) == len(lives[after] ^ lives[until])


def test_a_cursor_that_is_ahead_or_of_another_log_is_an_error(site, feed, history):
    rebuilt = Engine(Store(MemoryLog(), MemoryObjects()))
    for n in range(6):
        rebuilt.sync(site.put("/p", page(A=f"Text {n}.")))
    ours, other = (
        feed.changes(ChangesQuery(after=2, max_bytes=1)),
        LogQueries(rebuilt.store, "default"),
    )
    assert feed.changes(ChangesQuery(after=2, manifest_id=ours.manifest_id)).cursor == 6
    for query in (
        ChangesQuery(next=ours.next),
        ChangesQuery(after=2, manifest_id=ours.manifest_id),
    ):
        with pytest.raises(CursorGap, match="rebuilt"):
            other.changes(query)
    with pytest.raises(CursorGap, match="ahead of the head"):
        feed.changes(ChangesQuery(after=7))
    for token in ("nonsense", "é", "W10", ours.next):
        with pytest.raises(InvalidRequest, match="not a token"):
            feed.snapshot(SnapshotQuery(next=token))


def test_the_history_of_a_page_and_of_a_record(engine, site, feed, history):
    for state in ("open", "shut"):
        engine.sync(
            {
                "url": site.put("/d", [{"id": "7", "s": state}, {"id": "8"}]),
                "records": {"key": ["id"]},
            }
        )
    found = rows(feed.history, HistoryQuery(url=site.url("/p#top"), max_bytes=2000))
    assert found == [row for rows, _ in history for row in rows]
    for key in ("7", '["7"]'):
        assert [row.event for row in rows(feed.history, HistoryQuery(key=key))] == [
            "NEW",
            "UPDATED",
            "SUPERSEDED",
        ]


def test_reconcile_manifests_and_the_timeline(feed, history, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_COMMITS", 3)
    monkeypatch.setattr(queries, "IDS_PER_PAGE", 5)
    first = feed.reconcile(2)
    assert [
        m.cursor for one in (first, feed.reconcile(None, first.next)) for m in one.manifests
    ] == [2, 3, 4, 5, 6]
    assert [i for manifest in first.manifests for i in manifest.chunk_ids] == [
        row.chunk_id for row in first.rows
    ]
    assert feed.reconcile(7).rows == []
    start, rest = (
        feed.manifest(ManifestQuery(cursor=1)),
        feed.manifest(ManifestQuery(cursor=1, next=5)),
    )
    assert (start.next, rest.next, start.chunk_ids + rest.chunk_ids) == (
        5,
        None,
        [r.chunk_id for r in history[0][0]],
    )
    with pytest.raises(NotFound):
        feed.manifest(ManifestQuery(cursor=7))
    recent = feed.commits(CommitsQuery(limit=4))
    earlier = feed.commits(CommitsQuery(before=recent.next))
    assert ([commit.cursor for commit in recent.commits + earlier.commits], earlier.next) == (
        [6, 5, 4, 3, 2, 1],
        None,
    )


def test_sources_are_paged_by_name(engine, site, feed):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(3)]
    engine.sync(*urls)
    first = feed.sources(SourcesQuery(limit=2))
    assert [
        source.name
        for source in first.sources + feed.sources(SourcesQuery(next=first.next)).sources
    ] == urls
