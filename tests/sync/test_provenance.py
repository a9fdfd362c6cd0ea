"""Each commit records the files that its changes came from."""

import json
from hashlib import sha256

from deltasync.client.polling import pages
from deltasync.clock import timestamp
from deltasync.log.read import provenance
from deltasync.log.read.queries import LogQueries
from deltasync.model.queries import ProvenanceQuery
from deltasync.ops.collect import collect
from deltasync.ops.verify import verify
from deltasync.sync.stage import records
from tests.support.records import keyed, numbered, serve_api
from tests.support.site import page


def files(engine, at=None):
    log = LogQueries(engine.store, engine.stream)
    return [file for one in pages(log.provenance, ProvenanceQuery(at=at)) for file in one.files]


def test_only_what_changed_is_recorded(engine, site):
    quiet = [site.put("/q", page(A="Still.")), keyed(site.put("/q.csv", "id\n1\n"))]
    site.etags = False
    register = keyed(site.put("/r.csv", "id,name\n1,A\n"), "firms")
    engine.sync(site.put("/p", page(A="One.", B="Two.")), register, *quiet)

    before = timestamp(engine.clock.now_ms())
    site.put("/r.csv", "id,name\n1,Åse\n")
    run = engine.sync(site.put("/p", page(A="One.")), register, *quiet)

    bodies = [site.pages[path][2] for path in ("/p", "/r.csv")]
    assert [(file.cursor, file.source, file.url) for file in files(engine)] == [
        (2, site.url("/p"), site.url("/p")),
        (2, "firms", site.url("/r.csv")),
    ]
    assert [(file.sha256, file.size_bytes) for file in files(engine)] == [
        (sha256(body).hexdigest(), len(body)) for body in bodies
    ]
    assert all(before <= file.fetched_at <= run.rows[0].committed_at for file in files(engine))
    assert (len(files(engine, 1)), files(engine, 0)) == (4, [])

    objects = engine.objects()
    assert engine.sync(site.url("/p"), register, *quiet).rows == []
    assert engine.objects() == objects


def test_a_page_that_the_ceiling_defers_is_recorded_with_its_own_commit(engine, site):
    urls = [site.put(f"/{name}", page(A=f"Page {name}.")) for name in "ab"]
    one_chunk = {"baseCostUsd": "0", "costPerChunkUsd": "1", "maxCostUsd": "1"}
    for _ in urls:
        (row,) = engine.sync(*urls, onBudget="commit", **one_chunk).rows
        assert [file.url for file in files(engine)] == [row.source_url]


def test_each_page_of_an_api_is_recorded_without_credentials(engine, site, monkeypatch):
    monkeypatch.setattr(records, "COMPARED_AT_ONCE", 1)  # another batch finishes the work
    monkeypatch.setattr(provenance, "FILES_PER_PAGE", 2)
    engine.resize(object_bytes=100)

    def answer(query):
        at = int(query.get("at", 0))
        link = site.url(f"/api?at={at + 1}&access_token=hunter2-hunter2") if at < 2 else None
        return {"items": numbered(1, at), "next": link}

    paginate = {"type": "url", "next": "next"}
    run = engine.sync(keyed(serve_api(site, answer), paginate=paginate, path="items"))

    assert run.events == {"NEW": 3}
    assert [(file.page, file.url) for file in files(engine)] == [
        (1, site.url("/api")),
        (2, site.url("/api?at=1")),
        (3, site.url("/api?at=2")),
    ]
    assert [file.sha256 for file in files(engine)] == [
        sha256(json.dumps(answer({"at": at})).encode()).hexdigest() for at in range(3)
    ]


def test_neither_parameters_nor_a_signed_redirect_are_recorded(engine, site):
    site.put("/signed.csv", "id\n1\n")
    site.pages["/r.csv"] = (302, {"Location": "/signed.csv?grant=abc123"}, b"")
    engine.sync(keyed(site.url("/r.csv")) | {"params": {"apikey": "hunter2-hunter2"}})
    assert [file.url for file in files(engine)] == [site.url("/r.csv")]


def test_a_download_is_recorded_under_its_link_without_the_signature(engine, site):
    site.put("/march.csv", "id\n1\n")
    landing = site.put("/list", '<a href="/march.csv?v=3&X-Amz-Signature=abc123">Get it</a>')
    engine.sync(keyed(landing, download="*march*"))
    assert [(file.url, file.sha256) for file in files(engine)] == [
        (site.url("/march.csv?v=3"), sha256(b"id\n1\n").hexdigest())
    ]


def test_the_record_outlives_collection_and_its_loss_is_damage(engine, site):
    engine.sync(site.put("/p", page(A="One.")))
    engine.forget(site.url("/p"))
    collect(engine.store, engine.stream)
    assert (len(files(engine, 1)), files(engine, 2)) == (1, [])

    objects = engine.reader.objects
    ((ref, _),) = objects.json(engine.reader.commit(1).manifest)["files"]
    engine.store.objects.delete([objects.key(ref)])
    (damage,) = verify(engine.store, engine.stream).damage
    assert ref in damage
