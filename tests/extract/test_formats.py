import io
import json
import textwrap
import unicodedata

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tests.support.reading import read, refusal, text_of

PROSE = "A café kettle boils sooner with its lid on, and it uses less power that way. " * 5


def pdf(pages, outline=(), password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for lines in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(
            (
                "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({x}) Tj T*" for x in lines) + " ET"
            ).encode()
        )
        page.replace_contents(stream)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    for title, number in outline:
        writer.add_outline_item(title=title, page_number=number)
    if password:
        writer.encrypt(password)
    out = io.BytesIO()
    writer.write(out)
    return out.getvalue()


def test_markdown_structure():
    source = "---\ntitle: 'Teas'\n---\nTea\n===\n\n<!-- x -->\n* a\n  b\n* [c][r]\n\n"
    source += "## *Green* {#g}\n\n    # code\n\n[r]: u\n"
    document = read(source, "a.md", want_links=True)
    assert (document.title, document.links) == ("Teas", ["https://example.org/docs/u"])
    assert document.chunks == [
        (("Tea",), "tea", "- a b\n- [c][r]"),
        (("Tea", "Green"), "g", "```\n# code\n```\n\n[r]: u"),
    ]


def test_a_leading_rule_is_not_front_matter():
    assert "Keep me" in text_of("---\n\nKeep me\n\n---\n\nAnd me", "a.md")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("|a|b|\n|-|-|\n|1|x\\|y|", "| a | b    |\n|---|------|\n| 1 | x\\|y |"),
        ("!!! tip\n\n    one two\n    three", "!!! tip\n\n    one\n    two three"),
        ("> one two\n> three", "> one\ntwo three"),
        ("1. a\n1. b", "1) a\n\n2) b"),
        ("日本の\n茶", "日本の茶"),
    ],
)
def test_markdown_spelling_is_no_change(one, other):
    assert read(one, "a.md").chunks == read(other, "a.md").chunks


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.html"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_how_a_file_is_saved_is_no_change(name, encoding):
    saved = (
        unicodedata.normalize("NFD", textwrap.fill(PROSE, 50))
        .replace("\n", "\r\n")
        .encode(encoding)
    )
    assert text_of(saved, name) == text_of(textwrap.fill(PROSE, 90), name) == PROSE.strip()


@pytest.mark.parametrize(
    "text", ["Name    Age\nAda     36", "- tea\n- ice", "2024-01-01 pump on\n2024-01-02 pump off"]
)
def test_text_laid_out_by_hand_keeps_its_lines(text):
    assert text_of(text, "a.txt") == text


@pytest.mark.parametrize(
    ("body", "name", "kind", "reader"),
    [
        ("# Tea\n\nHot.", "a.md", "text/html", "markdown"),
        ("<!doctype html><p>Hot.", "a.md", "text/html", "html"),
        ("<!doctype html><p>Hot.", "a", "application/octet-stream", "html"),
        ("# Tea\n\n## Green\n\nHot.", "llms.txt", "text/plain", "markdown"),
        ("# a comment\nhttpx", "a.txt", "text/plain", "text"),
        ("[1]", "a", "text/plain", "json"),
        ("[1] A footnote.", "a", "text/plain", "text"),
        (pdf([["Hot."]]), "a", "text/html", "pdf"),
    ],
    ids=range(8),
)
def test_the_choice_of_reader(body, name, kind, reader):
    assert read(body, name, kind).reader == reader


@pytest.mark.parametrize(
    ("body", "kind", "reason"),
    [
        (b"\x89PNG\r\n", "text/html", "unsupported_type"),
        (b"<rss/>", "application/rss+xml", "unsupported_type"),
        (b"<html><p>Not found", "application/pdf", "unsupported_type"),
        (b"%PDF-1.7 cut short", "application/pdf", "unreadable"),
        (pdf([["Hot."]], password="secret"), "application/pdf", "unreadable"),
        (pdf([[]]), "application/pdf", "empty"),
        (b'{"a":', "application/json", "unreadable"),
        (b"", "text/html", "empty"),
        ("\u200b \n".encode(), "text/plain", "empty"),
    ],
    ids=range(9),
)
def test_named_failures(body, kind, reason):
    assert refusal(body, kind=kind).reason == reason


def test_a_pdf_follows_its_outline_and_loses_its_running_lines():
    bodies = [["1 Tea", "Boil water."], ["Pour it.", "2 Ice", "Freeze water."], ["Wait."]]
    pages = [["Kitchen manual", *lines, f"Page {n + 1}"] for n, lines in enumerate(bodies)]
    chunks = read(pdf(pages, [("Tea", 0), ("Ice", 1)]), "a.pdf").chunks
    assert [(c.headings, c.anchor, " ".join(c.text.split())) for c in chunks] == [
        (("Tea",), "page=1", "Boil water. Pour it."),
        (("Ice",), "page=2", "Freeze water. Wait."),
    ]


def test_a_pdf_keeps_only_real_hyphens():
    assert text_of(pdf([["A kettle is a ket-", "tle that is well-", "known."]]), "a.pdf") == (
        "A kettle is a kettle that is well-known."
    )


def test_json_ignores_key_order_and_keeps_an_insertion_local():
    assert text_of('{"b": 1.0, "a": [true]}', "a.json") == '{"a":[true],"b":1}'
    items = [{"id": n, "name": f"part {n}"} for n in range(900)]
    before = read(json.dumps({"items": items}), "a.json").chunks
    after = read(json.dumps({"items": [{"id": -1}, *items]}), "a.json").chunks
    assert before[0].text.startswith('items[]: {"id":0,"name":"part 0"}\n')
    assert 1 <= len(set(after) - set(before)) <= 2 < len(before)
