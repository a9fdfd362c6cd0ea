"""The diff of a commit, from rows that a sync wrote."""

from deltasync.cli.rows import describe_changes
from deltasync.delta.commit_diff import diff_rows
from deltasync.delta.excerpts import excerpt, marked_text
from tests.support.records import keyed


def lookup_in(*syncs):
    return {row.chunk_id: row for rows in syncs for row in rows if not row.deleted}.__getitem__


def last_diffs(*syncs):
    """Returns the diffs of the last sync, given the rows of each."""
    return list(diff_rows(syncs[-1], lookup_in(*syncs)))


def register(site, numbers):
    rows = "".join(f"<tr><td>{n}<td>Firm {n * 7919} Ltd<td>active" for n in numbers)
    return site.put("/p", f"<h1>Firms</h1><table><tr><th>No<th>Name<th>Status{rows}</table>")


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


def test_each_row_that_leaves_a_register_is_all_that_is_marked(site, engine):
    numbers = list(range(200))
    syncs = [engine.sync(register(site, numbers)).rows]
    for gone in range(3, 200, 13):
        numbers.remove(gone)
        syncs.append(engine.sync(register(site, numbers)).rows)
        (page,) = last_diffs(*syncs)
        (section,) = page.sections
        changed = [line.spans for line in section.lines if line.kind != "same"]
        assert changed == [[("removed", f"| {gone} | Firm {gone * 7919} Ltd | active |")]]


def test_an_event_filter_keeps_a_section_whole(site, engine):
    old = engine.sync(register(site, range(0, 400, 2))).rows
    new = engine.sync(register(site, range(400))).rows
    lookup = lookup_in(old, new)
    assert {"NEW", "UPDATED"} <= {row.event for row in new}
    assert list(describe_changes(new, lookup, ["NEW"])) == list(describe_changes(new, lookup))
    assert list(describe_changes(new, lookup, ["MOVED"])) == []


def test_a_section_with_a_new_heading_and_an_edit_is_one_diff(site, engine):
    def publish(number, days):
        text = f"We refund your order if you ask within {days} days of its delivery."
        return engine.sync(site.put("/p", f"<h2>{number}. Refunds</h2><p>{text}</p>")).rows

    (page,) = last_diffs(publish(5, 30), publish(6, 14))
    (section,) = page.sections
    assert (section.event, section.name) == ("UPDATED", "6. Refunds")
    assert marked_text(excerpt(section.lines)) == (
        "[-5-]{+6+}. Refunds\n\n"
        "We refund your order if you ask within [-30-]{+14+} days of its delivery."
    )
