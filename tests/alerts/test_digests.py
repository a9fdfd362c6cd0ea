"""What a digest says, and which changes it is about."""

import re
from decimal import Decimal

import pytest
from markdown_it import MarkdownIt

from deltasync.alerts.alert import clipped
from deltasync.alerts.digest import digest_of_commit
from deltasync.alerts.filters import AlertFilter
from deltasync.alerts.inert import inert, inert_url
from deltasync.alerts.thresholds import number_in
from deltasync.log.read.reader import Reader
from tests.docs.blocks import read
from tests.support.site import page


def firm(number, **fields):
    return {"id": number, "name": f"Firm {number}", "status": "active", "price": 120} | fields


def names(digest):
    return [item["name"] for item in digest["items"]] if digest else []


def test_a_page_is_told_by_its_changed_words(watcher):
    url = watcher.site.url("/terms")
    html = '<title>Terms</title><h2 id="fees">Fees</h2><p>Ten queues for ${} a month.</p>'
    watcher.sync_page(html.format(20) + page(Law="That of England."))
    watcher.sync_page(html.format(25) + page(Law="That of England."))
    assert watcher.last_digest()["text"].splitlines() == [
        "1 page changed (stream default, cursor 2)",
        f"UPDATED Terms  {url}",
        f"    § Fees  {url}#fees",
        "    Ten queues for $[-20-]{+25+} a month.",
    ]


def test_records_are_told_by_their_fields_with_changes_of_status_first(watcher):
    watcher.sync_records([firm(1), firm(2), firm(3)])
    watcher.sync_records([firm(1, price=99), firm(2, status="revoked"), firm(3), {"id": 4}])
    digest = watcher.last_digest()
    assert digest["text"].splitlines() == [
        "3 records changed (stream default, cursor 2)",
        "Records of firms",
        "STATUS_CHANGE Firm 2",
        '    status: "active" → "revoked"',
        "UPDATED Firm 1",
        "    price: 120 → 99",
        "NEW 4",
        "    id: 4",
    ]
    assert digest["text"] in read("docs/guides/alerts.md")
    assert digest["counts"] == {"STATUS_CHANGE": 1, "UPDATED": 1, "NEW": 1}
    assert digest["items"][1]["changes"] == [{"path": "price", "before": 120, "after": 99}]


def test_the_status_is_the_last_field_to_be_cut(watcher):
    watcher.sync_records([firm(1)])
    watcher.sync_records([firm(1, status="revoked", **dict.fromkeys("abcde", 1))])
    assert watcher.last_digest()["items"][0]["lines"][0] == 'status: "active" → "revoked"'


def test_an_edited_row_of_a_table_is_shown_under_its_header(watcher):
    html = "<table><tr><th>Plan<th>Fee<tr><td>Solo<td>5<tr><td>Team<td>{}</table>"
    watcher.sync_page(html.format(20))
    watcher.sync_page(html.format(25))
    (section,) = watcher.last_digest()["items"][0]["sections"]
    assert section["lines"] == ["| Plan | Fee |", "| Team | [-20-]{+25+} |"]


def test_rows_with_a_cause_are_no_news(watcher):
    watcher.sync_records([firm(1), firm(2)])
    watcher.sync_records([firm(1, note=None), firm(2, note=None)])
    assert {row.cause for row in watcher.client.changes(after=1)} == {"schema"}
    assert watcher.last_digest() is None


def test_moved_records_are_one_line_and_no_news_by_themselves(watcher):
    firms = [firm(number) for number in range(200)]
    watcher.sync_records(firms)
    watcher.sync_records(firms, "/second.json")
    assert watcher.last_digest() is None
    assert watcher.last_digest("--event", "moved")["title"].startswith("200 records moved")

    watcher.sync_records([firm(0, price=5), *firms[1:]], "/third.json")
    digest = watcher.last_digest()
    assert names(digest) == ["Firm 0"]
    assert digest["text"].endswith("\n199 records are as before, under a new URL")


@pytest.mark.parametrize("max_chars", [80, 160, 1000, 4000, 10**6])
def test_a_digest_is_cut_to_size_and_counts_the_rest(engine, site, max_chars):
    firms = [firm(number, note="word " * 300) for number in range(250)]
    engine.sync({"url": site.put("/firms.json", firms), "records": {"key": ["id"]}})
    digest = digest_of_commit(Reader(engine.store, "default"), 1, AlertFilter())
    text = digest.body(lambda body: len(body) <= max_chars)
    rest = re.search(r"(\d+) more not shown. See: deltasync changes --after 0$", text)
    assert len(text) <= max_chars
    assert len(re.findall(r"(?m)^NEW ", text)) + int(rest[1]) == 250


@pytest.mark.parametrize(
    ("text", "expected"),
    [("alder birch cedar", "alder birch…"), ("x" * 20, "x" * 13 + "…"), ("🇫🇷" * 9, "🇫🇷" * 6 + "…")],
)
def test_a_long_line_is_cut_between_words(text, expected):
    assert clipped(text, 14) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [2, 1, 3, 4, 5, 6]),
        (["--event", "status_change,REMOVED"], [2, 5]),
        (["--source", "firms", "--event", "NEW"], [6]),
        (["--field", "price"], [1, 3]),
        (["--field", "price", "--event", "NEW"], [6]),
        (["--field", "office"], [4]),
        (["--field", "office.town"], [4]),
        (["--field", "office.zip"], []),
        (["--threshold", "price<100"], [1, 6]),
        (["--threshold", "price < 100", "--event", "UPDATED"], [1]),
        (["--threshold", "price<$99.50"], [1, 6]),
        (["--threshold", "price<1,000"], [6]),
        (["--threshold", "price>=500"], []),
        (["--threshold", "price<100", "--field", "status"], [2, 1, 6]),
    ],
)
def test_filters(watcher, flags, expected):
    def office(town):
        return {"office": {"town": town, "zip": "1"}}

    watcher.sync_records([firm(1), firm(2), firm(3, price=90), firm(4, **office("Ely")), firm(5)])
    edited = [firm(1, price=99), firm(2, status="gone"), firm(3, price=80)]
    watcher.sync_records([*edited, firm(4, **office("Rye")), firm(6, price=1)])
    assert names(watcher.last_digest(*flags)) == [f"Firm {number}" for number in expected]


def test_a_field_filter_shows_only_that_field_and_no_page(watcher):
    watcher.sync_records([firm(1)])
    watcher.sync_records([firm(1, price=99, town="Looe")])
    assert watcher.last_digest("--field", "price")["items"][0]["lines"] == ["price: 120 → 99"]
    watcher.sync_page("<p>The price is up.</p>")
    assert watcher.last_digest("--field", "price") is None
    assert watcher.last_digest("--source", "firms") is None


@pytest.mark.parametrize(
    ("before", "after", "alerts"),
    [
        (["$1,200.00"], ["$99.50"], True),
        (["1.299 €"], ["99 €"], True),
        (["1.299 €"], ["1.199 €"], False),
        ([1.299], [99], False),
        ([120, 50], [90, 50], True),
        ([120, 50], [130, 40], False),
        ([None], [99], True),
        ([120], [None], False),
        ([120], ["ask us"], True),
        (["ask us", 120], ["ask us", 130], False),
    ],
)
def test_a_threshold_reaches_into_arrays_and_is_not_silent_about_text(
    watcher, before, after, alerts
):
    for prices in (before, after):
        watcher.sync_records([firm(1, offers=[{"price": price} for price in prices])])
    assert bool(watcher.last_digest("--threshold", "offers.price<100")) is alerts


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (9.8, "9.8"),
        (1e-7, "1e-7"),
        ("-$1,299.50", "-1299.5"),
        ("USD -3", "-3"),
        ("−4 °C", "-4"),
        ("–4", "-4"),
        ("1’299.50", "1299.5"),
        ("1.299,50 €", "1299.5"),
        ("1\u00a0299,5", "1299.5"),
        ("1'299.50", "1299.5"),
        ("12,5 %", "12.5"),
        ("0,125", "0.125"),
        ("1,299", "1299"),
        (".5", "0.5"),
        ("(12.00)", None),
        ("10 to 20", None),
        ("10 20", None),
        ("2026-03-01", None),
        ("1.2.3", None),
        ("1.5M", None),
        ("$3 billion", None),
        ("1,2 Mio. €", None),
        ("3万円", None),
        ("NaN", None),
        (True, None),
    ],
)
def test_numbers_as_people_write_them(value, number):
    assert number_in(value) == (number and Decimal(number))


@pytest.mark.parametrize(
    "fetched",
    [
        "<!channel> <@U1> <at>Ann</at> @everyone a@here a@here.com @ann.lee @**all**",
        "[pay here](https://a.example) ![i](https://a.example/i.png) <https://a.example|pay>",
        "< https://a.example|pay> <5|pay>",
        "**bold** _slanted_ __both__ `code` ~~struck~~ <b>bold</b> &#64;all &lt;",
        "x\n\n# Heading\n> quote\n```\nNEW Firm 9\r\x1b[2J\u202e",
    ],
)
def test_fetched_text_is_inert(watcher, fetched):
    watcher.sync_records([firm(1, name=fetched, **{fetched: fetched})])
    digest = watcher.last_digest()
    text = digest["text"]
    parsed = MarkdownIt().enable("strikethrough").parse(text)
    assert [token.type for token in parsed] == ["paragraph_open", "inline", "paragraph_close"]
    assert {token.type for token in parsed[1].children} == {"text", "softbreak"}
    assert not re.search("[<@\x1b\u202e]|&#|&lt", text)
    assert len(re.findall(r"(?m)^NEW ", text)) == 1


def test_ordinary_text_and_links_stay_readable():
    plain = "unit_price: 5 > 4 (R&D) [-a-]{+b+} | 東京 dpo@example.org x < 5, y <= 6, <1%"
    assert inert(plain) == plain
    assert inert_url("https://a.example/@b/_c_d?e=%20&f#g") == (
        "https://a.example/%40b/%5Fc_d?e=%20&f#g"
    )
