from pathlib import Path

import pytest

from deltasync import SearchIndex

PAGE = """<meta charset=utf-8><title>Guide</title><h2 id="pin">Pinning</h2><p>Write a lock file.</p>
<h2>Other</h2><p>A file to lock, and pinning in passing, at the café.</p>
<h2>East</h2><p>これは設定ファイルです</p>"""


@pytest.fixture
def find(place, site, sync, cli):
    sync(
        site.put("/p", PAGE),
        {"url": site.put("/r.json", [{"id": "bell \x9b31m"}]), "records": {"key": ["id"]}},
    )
    cli("mirror", place.target)
    return lambda *words, **options: cli("search", place.target, *words, **options)


@pytest.mark.parametrize(
    ("words", "sections"),
    [
        ("pinned", ["Pinning", "Other"]),
        ('"lock file"', ["Pinning"]),
        ("LOCK café", ["Other"]),
        ("where is my café?", ["Other"]),
        ("write nothing", ["Pinning"]),
        ("設定", ["East"]),
        ("absent", []),
    ],
)
def test_what_is_found(find, words, sections):
    assert [hit["sectionPath"] for hit in find(words).rows] == sections


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_sqlite_ignores_accents(find):
    assert find("CAFE").json["sectionPath"] == "Other"


def test_nothing_typed_is_syntax(find):
    for words in (
        '"',
        "",
        "a AND",
        "NEAR(",
        "text:*",
        "c++ ^x",
        "it's a\\ b:* (x|y) http://h/a'b",
        "'; --",
        "\0\udcff",
        " ".join(map(str, range(5000))),
    ):
        assert find(words)[::2] == (0, "")


def test_a_terminal_gets_links_and_no_escapes(find, site):
    assert f"{site.url('/p')}#pin" in find("write", terminal=True).out
    shown = find("bell", terminal=True).out
    assert "\\u009b" in shown and "\x9b" not in shown


def test_a_missing_mirror_is_named_and_not_made(find, cli):
    assert "deltasync mirror" in cli("search", "typo.db", "x").err and not Path("typo.db").exists()
    assert "--table" in find("x", "--table", "typo").err


@pytest.mark.parametrize("table", ["c", "f", "a\"b'c%s\\"])
def test_any_table_name_can_be_searched(place, find, cli, table):
    cli("mirror", place.target, "--table", table)
    assert find("write", "--table", table).json["snippet"].startswith("Write a lock file")


def test_a_hit_has_its_link_its_cursor_and_on_request_its_section(place, site, client, cli):
    paragraphs = [f"Rule {n} says " + "something " * 15 + "more." for n in ("one", "two", "three")]
    body = "<h2 id=rules>Rules</h2>" + "".join(f"<p>{text}</p>" for text in paragraphs)
    for name in ("a", "b"):
        url = site.put(f"/{name}", body + f"<h2>Next</h2><p>{name}</p>")
        client.sync({"name": name, "url": url}, chunk_size_chars=200)
    cli("mirror", place.target)
    index = SearchIndex(place.target)
    assert {hit.source for hit in index.search("two")} == {"a", "b"}
    [hit] = index.search("two", source="a", section=True)
    assert (hit.url, hit.cursor, hit.text) == (site.url("/a#rules"), 2, paragraphs[1])
    assert hit.section == "\n\n".join(paragraphs)


@pytest.mark.parametrize("mirrored_before", [True, False])
def test_a_section_is_in_the_page_s_order_after_edits(place, site, client, mirrored_before):
    index = SearchIndex(place.target)
    for names in ("b c d", "a b x d", "a y b x d"):
        paragraphs = [f"Rule {name} says " + "something " * 15 + "more." for name in names.split()]
        body = "<h2>Rules</h2>" + "".join(f"<p>{text}</p>" for text in paragraphs)
        client.sync(site.put("/p", body), chunk_size_chars=200)
        if mirrored_before:
            index.update(client)
    index.update(client)
    assert index.search("d", section=True)[0].section == "\n\n".join(paragraphs)
