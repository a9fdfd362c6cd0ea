"""The diff of a commit, from rows that a sync wrote."""

from deltasync.delta.commit_diff import diff_rows
from deltasync.delta.excerpts import excerpt, marked_text
from tests.support.records import keyed


def last_diffs(*syncs):
    """Returns the diffs of the last sync, given the rows of each."""
    arrivals = {row.chunk_id: row for rows in syncs for row in rows if not row.deleted}
    return list(diff_rows(syncs[-1], arrivals.__getitem__))


def test_a_page_lists_its_changed_sections(site, engine):
    def publish(care, last):
        body = f"<title>Fern</title><h2 id=care>Care</h2><p>Dust it {care}.</p>{last}"
        return engine.sync(site.put("/p", body)).rows

    old = publish("weekly", "<h2>Light</h2><p>Shade.</p>")
    new = publish("daily", "<h2>Soil</h2><p>Peat.</p>")
    (page,) = last_diffs(old, new)
    assert page.name == "Fern"
    assert [(s.event, s.name, marked_text(excerpt(s.lines))) for s in page.sections] == [
        ("UPDATED", "Care", "Dust it [-weekly-]{+daily+}."),
        ("NEW", "Soil", "{+Peat.+}"),
        ("REMOVED", "Light", "[-Shade.-]"),
    ]
    assert page.sections[0].link == site.url("/p#care")


def test_a_record_lists_its_changed_fields_or_all_if_it_came_or_went(site, engine):
    def publish(*records):
        return engine.sync(keyed(site.put("/d", list(records)))).rows

    kept = [{"id": n} for n in range(10, 30)]
    old = publish({"id": 1, "town": "Rye"}, {"id": 2}, *kept)
    new = publish({"id": 1, "town": "Ely"}, {"id": 3}, *kept)
    assert {diff.name: (diff.event, diff.fields) for diff in last_diffs(old, new)} == {
        "1": ("UPDATED", [("town", '"Rye"', '"Ely"', None)]),
        "2": ("REMOVED", [("id", "2", None, None)]),
        "3": ("NEW", [("id", None, "3", None)]),
    }
