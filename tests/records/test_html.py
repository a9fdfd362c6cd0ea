"""Records from HTML tables and repeated elements."""

import pytest

from deltasync.errors import InvalidRequest, SourceError
from tests.support.records import keyed

HEAD = "<tr><th>id<th>name"
ALDER = "<tr><td>1<td>Alder"
CARDS = {"format": "html", "path": "li", "fields": {"id": "@data-id", "tags": "i"}}


def table(*rows):
    return f"<table>{''.join(rows)}</table>"


@pytest.mark.parametrize(
    "page",
    [
        table("<tr><td>ID <td>name", ALDER),
        table("<tr><td>Menu<td>" + table(HEAD, ALDER)),
        table(HEAD) + table(HEAD, ALDER),
        table(HEAD) + table(ALDER),
        table("<tr><th colspan=2>id", HEAD, "<tr><td colspan=2>Firms with A", ALDER, HEAD),
        table(
            "<thead><tr><th>id ▲<th>name<tr><td><input><td><select><option>All</select><tbody>",
            ALDER,
        ),
        table(HEAD, "<tr><th>1<td><span hidden>00</span>Al<b>der</b><script>x()</script>"),
        table(HEAD, "<tr><td>1<td><img alt=Alder>"),
        f"<html><body><table>{HEAD}{ALDER}</body></html>",
        table("<thead>", HEAD, ALDER),
        table(HEAD, "<tr><th>1<th>Alder"),
    ],
    ids=[
        "no th",
        "nested",
        "sticky",
        "header apart",
        "banners",
        "controls",
        "markup",
        "icon",
        "unclosed",
        "open thead",
        "all th",
    ],
)
def test_layouts(read, page):
    assert read(page, format="html") == [{"id": "1", "name": "Alder"}]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<td><s>Alder</s> Elder", "~~Alder~~ Elder"),
        ("<td style='text-decoration: line-through'>Alder", "~~Alder~~"),
        ("<td>12<sup>1</sup> on the 4<sup>th</sup>", "12^1 on the 4th"),
        ("<td><i class='fa fa-check'></i><i class='fa fa-ban' hidden></i>", "fa fa-check"),
        ("<td><img src='/icons/tick.gif?v=2'><img src=gap.gif alt=''>", "tick.gif"),
        ("<td><pre>Old</pre><blockquote>Ely</blockquote>", "Old Ely"),
    ],
)
def test_markup_that_carries_meaning_shows_in_the_value(read, cell, text):
    assert read(table(HEAD, "<tr><td>1", cell), format="html") == [{"id": "1", "name": text}]


def test_a_field_is_what_its_element_shows(read):
    page = "<ul><li hidden data-id=1><i hidden>Revoked</i><s><i>Active</i></s><img alt=UK></ul>"
    fields = {"id": "@data-id", "status": "i", "flag": "img"}
    (record,) = read(page, format="html", path="li", fields=fields)
    assert record == {"id": "1", "status": "~~Active~~", "flag": "UK"}


def test_a_table_that_may_go_on_without_its_header_gets_a_notice(site, engine):
    page = table(HEAD, ALDER) + table("<tr><td>2<td>Birch") + table("<tr><td>Contact")
    (notice,) = engine.sync(keyed(site.put("/firms", page), format="html")).result.notices
    assert "table 2 is not read" in notice.message
    both = keyed(site.url("/firms"), format="html", path="table", columns=["id", "name"])
    assert engine.sync(both).events == {"NEW": 1}


def test_cells_that_span_fill_their_places_and_header_rows_are_joined(read):
    head = "<tr><th rowspan=2>id<th colspan=2>Fee<th rowspan=2>Town<tr><th>net<th>gross"
    rows = "<tr><td>1<td>5<td>6<td rowspan='2;'>Old<br>Ely<tr><td>2<td colspan=2>waived"
    assert read(table(head, rows, head), format="html") == [
        {"id": "1", "Fee net": "5", "Fee gross": "6", "Town": "Old Ely"},
        {"id": "2", "Fee net": "waived", "Fee gross": "waived", "Town": "Old Ely"},
    ]


def test_columns_of_one_name_are_told_apart(read):
    head = "<tr><td><td colspan=2>2024<td colspan=2>2025<tr><td>id<td>a<td>b<td>a<td>b"
    (record,) = read(table(head, "<tr><td>1<td>2<td>3<td>4<td>5"), format="html")
    assert record == {"id": "1", "2024 a": "2", "2024 b": "3", "2025 a": "4", "2025 b": "5"}
    (record,) = read(table("<tr><th>id<th colspan=2>name", ALDER, "<td>Ltd"), format="html")
    assert record == {"id": "1", "name": "Alder", "name 2": "Ltd"}


def test_a_row_that_is_merged_as_its_header_is_stays_a_record(read):
    page = table("<tr><td colspan=2>id<td colspan=2>a<td>b<tr><td colspan=2>1<td colspan=2>x<td>")
    assert [record["id"] for record in read(page, format="html")] == ["1"]


def test_a_header_goes_as_deep_as_the_cell_of_its_key(read):
    page = table("<tr><td rowspan=2>id<td>Fee<tr><td>(net)<tr><td>1<td>5")
    assert read(page, format="html") == [{"id": "1", "Fee (net)": "5"}]


def test_a_selector_picks_the_record_itself_only_for_want_of_a_match_in_it(read):
    page = "<div class=r><div>1</div></div><div class=r>2</div>"
    records = read(page, format="html", path=".r", fields={"id": "div"})
    assert records == [{"id": "1"}, {"id": "2"}]


def test_path_picks_tables_and_columns_names_them(read):
    page = table(HEAD, ALDER) + f"<div id=b>{table(HEAD, '<tr><td>2<td>Birch')}</div>"
    assert len(read(page, format="html", path="table")) == 2
    assert read(page, format="html", path="#b", columns=["id", "x"]) == [{"id": "2", "x": "Birch"}]


def test_a_field_has_all_the_values_that_its_selector_picks(read):
    page = "<ul><li data-id=1><i>a</i><i>b</i><li data-id=2><i>a</i><li data-id=3></ul>"
    assert read(page, **CARDS) == [
        {"id": "1", "tags": ["a", "b"]},
        {"id": "2", "tags": "a"},
        {"id": "3"},
    ]


def test_a_page_is_read_in_the_encoding_that_it_declares(read):
    page = f"<!--{' ' * 300}--><meta charset=koi8-r>" + table(HEAD, "<tr><td>1<td>Ольха")
    assert read(page.encode("koi8-r"), format="html")[0]["name"] == "Ольха"


@pytest.mark.parametrize(
    ("page", "options", "words"),
    [
        ("<title>Sign in</title>", {}, "'Sign in' has no table"),
        ("<title>Sign in</title>", CARDS, "nothing matches the `path` 'li'"),
        (table("<tr><th>ref"), {}, r"start with \['ref'\]"),
        (table("<tr><th>ID<td>7f3<tr><th>Error<td>Timeout"), {}, "no table's header names id"),
        (table(HEAD, ALDER) * 2, {}, "2 tables could have"),
        (table(HEAD, "<tr><td>1"), {}, "row 2 has 1 of 2 cells"),
        (f"<table>{HEAD}{ALDER}", {}, "truncated"),
        (f"<table>{HEAD}{ALDER}<t", {}, "truncated"),
        ("<ul><li data-id=1></li>", CARDS, "truncated"),
        (table(HEAD, ALDER), {"format": None}, 'set format: "html"'),
    ],
)
def test_failures_name_their_cause(read, page, options, words):
    with pytest.raises(SourceError, match=words):
        read(f"<html>{page}", **{"format": "html"} | options)


def test_a_bad_selector_is_refused_before_the_run(site, engine):
    with pytest.raises(InvalidRequest, match=r"records\.fields: 'a\[' is not a CSS selector"):
        engine.sync(keyed(site.url("/"), format="html", path="li", fields={"id": "a[@href"}))


def test_a_table_syncs_and_an_error_page_removes_nothing(site, any_engine):
    source = keyed(site.put("/firms", table(HEAD, ALDER)), format="html")
    assert any_engine.sync(source).events == {"NEW": 1}
    site.put("/firms", "<h1>Back soon</h1>")
    outage = any_engine.sync(source)
    assert (outage.rows, outage.reasons) == ([], ["not_records"])
    site.put("/firms", table(HEAD, "<tr><td>1<td>Elder"))
    assert any_engine.sync(source).events == {"UPDATED": 1}


@pytest.mark.parametrize("paginate", [{"type": "url", "next": "p.next"}, {"type": "link"}])
def test_elements_are_paged_by_a_next_link(site, any_engine, paginate):
    def page(number, link):
        return f"<h2>1 of 2 firms</h2><ul><li><a href='firm/{number}#top'>Firm</a></ul>{link}"

    site.put("/b/2", page(2, "<p class='next disabled'><a rel=next href='#'>Next</a>"))
    first = site.put("/a/1", page(1, "<p class=next><a rel=next href='../b/2'>Next</a>"))
    options = {"format": "html", "path": "li", "fields": {"id": "a@href"}, "total": "h2"}
    run = any_engine.sync(keyed(first, paginate=paginate, **options))
    links = [row.record["id"] for row in run.rows]
    assert links == [site.url("/a/firm/1#top"), site.url("/b/firm/2#top")]
