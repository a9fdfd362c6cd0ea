"""Each format as people save it, and as it goes wrong."""

import gzip
import json
import random
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deltasync.errors import SourceError
from deltasync.identity import canonical
from deltasync.records import json_scan, unpack, xml_records
from deltasync.records.canonical import canonical_text
from tests.support.records import zipped

CLEAN = [{"id": "007", "name": "Café, noir"}, {"id": "008", "name": "Tea"}]
CSV = 'id,name\n007,"Café, noir"\n008,Tea\n'
XML = "<l><e><id>007</id><name>Café, noir</name></e><e><id>008</id><name>Tea</name></e></l>"
LINES = "".join(json.dumps(record) + "\n" for record in CLEAN)
SAVED = {
    "csv": (CSV, {}),
    "cr": (CSV.replace("\n", "\r"), {}),
    "dos": (CSV.replace("\n", "\r\n") + "\x1a", {}),
    "utf-16 unmarked": (CSV.encode("utf-16-le"), {}),
    "utf-32": (CSV.encode("utf-32"), {}),
    "mac roman": (CSV.encode("mac_roman"), {"encoding": "mac_roman"}),
    "excel hint": ("sep=;\nid;name\n007;Café, noir\n008;Tea\n".encode("cp1252"), {}),
    "padded": (' ID , name \n007 , "Café, noir" \n 008,Tea \n', {}),
    "title names the key": ("id\n\nid|name||\n007|Café, noir||\n|||\n008|Tea\n", {}),
    "header repeated": ("id~name\n007~Café, noir\nid~name\n008~Tea", {}),
    "own delimiter": ("id:name\n007:Café, noir\n008:Tea\n", {"delimiter": ":"}),
    "no header": ("Stock\n007\tCafé, noir\n008\tTea\n", {"columns": ["id", "name"]}),
    "header despite columns": (CSV.replace("id,name", "ID,Label"), {"columns": ["id", "name"]}),
    "json": (json.dumps(CLEAN, indent=1).encode("utf-8-sig"), {}),
    "json at a path": ({"n": [1, [2]], "a.b": {"c": CLEAN}, "z": {}}, {"path": "a.b.c"}),
    "json at an index": ([{"page": 1}, CLEAN], {"path": "1"}),
    "json through an array": ({"sets": [{"r": CLEAN[:1]}, {"r": CLEAN[1:]}]}, {"path": "sets.r"}),
    "json keyed": ({"007": {"name": "Café, noir"}, "008": {"name": "Tea"}}, {}),
    "jsonl": (LINES.replace("\n", "\r\n\r\n"), {}),
    "xml": (XML, {"path": "l.e"}),
    "xml without a path": (XML, {}),
    "xml declared": (f"\n<?xml version='1.0' encoding='iso-8859-15'?>{XML}".encode("latin9"), {}),
    "xml prefixed": (
        XML.replace("<e>", "<x:e xmlns:x='u'>\n ").replace("</e>", "</x:e>"),
        {"path": "l.e"},
    ),
    "gzip twice": (gzip.compress(gzip.compress(LINES.encode())), {}),
    "zip of one": (zipped({"d/a.csv": CSV, "__MACOSX/d/._a.csv": "x"}), {}),
    "zip member": (
        zipped({"2026/A.CSV.gz": gzip.compress(CSV.encode()), "b": ""}),
        {"member": "a.csv.gz"},
    ),
}
BROKEN = {
    "cut mid-row": ("id,a,b\n1,x,y\n2,x", {}, "truncated", "line 3 has 2 of 3"),
    "cut in quotes": ('id,a\n1,x\n2,"y\nz', {}, "truncated", "line 3"),
    "cut in a character": ("id,a\n1,é".encode()[:-1], {"encoding": "utf-8"}, "truncated", "line 2"),
    "short row": ("id,a,b\n1,x\n2,x,y\n", {}, "bad_records", "line 2 .*shortRows"),
    "long row": ("id,a\n1,x,y\n", {}, "bad_records", "line 2 has 3 cells"),
    "quote swallows rows": ('id,a\n1,"x\n2,"y"\n', {}, "bad_records", "line 2"),
    "two like columns": ("id,a,a\n1,2,3\n", {}, "bad_records", "two columns called 'a'"),
    "watched column gone": ("id,a\n1,2\n", {"watch": ["b"]}, "bad_records", "no column 'b'"),
    "damaged utf-8": ("id,a\n1,éé\n2,".encode() + b"\xff\n", {}, "bad_encoding", "line 3"),
    "empty key": ("id,a\n1,x\n,y\n", {}, "missing_key", "line 3"),
    "no key": ('[{"id":1},\n{"di":2}]', {}, "missing_key", r"record 2 \(line 2\).*'di'"),
    "object as key": ([{"id": {"a": 1}}], {}, "missing_key", "one text or number"),
    "plain error": ("Service unavailable", {}, "not_records", "Service unavailable"),
    "plain error for json": ("Forbidden", {"path": "rows"}, "not_records", "Forbidden"),
    "html": (
        "<!-- x --><!DOCTYPE html><title>Sign in</title>",
        {"format": "xml"},
        "not_records",
        "Sign in",
    ),
    "nothing": ("", {}, "not_records", "empty"),
    "json error": ({"error": {"code": 500}}, {}, "not_records", "500"),
    "json error beside": (
        {"rows": None, "errors": ["quota"]},
        {"path": "rows"},
        "not_records",
        "quota",
    ),
    "xml error": ("<l><error>quota</error></l>", {"path": "l.e"}, "not_records", "quota"),
    "path left out": ({"rows": CLEAN}, {}, "not_records", "set `path` to 'rows'"),
    "wrong path": ({"rows": CLEAN}, {"path": "row"}, "not_records", "'rows'"),
    "wrong xml path": (XML, {"path": "l.entry"}, "not_records", "try 'l.e'"),
    "infinite": ('[{"id":1,"a":1e999}]', {}, "bad_records", "record 1"),
    "nan": ('[{"id":1,"a":NaN}]', {}, "bad_records", "NaN"),
    "surrogate": ('[{"id":"\\ud800"}]', {}, "bad_records", "record 1"),
    "deep json": (
        '[{"id":1,"a":' + "[" * 9999 + "]" * 9999 + "}]",
        {},
        "bad_records",
        "too deeply",
    ),
    "deep xml": ("<a>" * 9999, {}, "bad_records", "nested"),
    "entity": ('<!DOCTYPE l [<!ENTITY a "b">]><l>&a;</l>', {}, "xml_entities", "'a'"),
    "cut gzip": (gzip.compress(CSV.encode())[:-9], {}, "truncated", "compressed"),
    "cut zip": (zipped({"a": CSV})[:-30], {}, "truncated", "ZIP"),
    "which member": (zipped({"a": CSV, "b": CSV}), {}, "not_records", r"\['a', 'b'\]"),
    "join matches nothing": (
        zipped({"a": CSV, "b": "id,x\n7,y\n"}),
        {"member": "a", "join": [{"member": "b", "into": "c"}]},
        "bad_records",
        "leading zeros",
    ),
    "bzip2": (zipped({"a": CSV}, zipfile.ZIP_BZIP2), {}, "not_records", "Deflate"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_records(read, form):
    body, options = SAVED[form]
    assert read(body, **options) == CLEAN


@pytest.mark.parametrize("fault", BROKEN)
def test_a_fault_is_named(read, fault):
    body, options, reason, words = BROKEN[fault]
    with pytest.raises(SourceError, match=words) as raised:
        read(body, **options)
    assert raised.value.reason == reason


@pytest.mark.parametrize(
    "body", [json.dumps([{"id": 1, "a": [True, None, -1.5e-7, "é\\"]}] * 2), XML]
)
def test_a_cut_anywhere_is_seen(read, body):
    for end in range(1, len(body)):
        with pytest.raises(SourceError) as raised:
            read(body[:end])
        assert raised.value.reason == "truncated", body[:end]


def test_json_is_the_same_wherever_the_buffer_ends(read, monkeypatch):
    records = [{"id": 10**30 + n, "a": [1.5e300, 'é"\\' * n, None, False]} for n in range(12)]
    for step in range(1, 60):
        monkeypatch.setattr(json_scan, "STEP_CHARS", step)
        assert read({"n": 12345.678, "rows": records, "z": 1}, path="rows") == records


def test_no_bytes_raise_anything_but_a_source_error(read):
    chance = random.Random(5)
    readable = 0
    for body, options in SAVED.values():
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        for _ in range(120):
            damaged = bytearray(body.encode() if isinstance(body, str) else body)
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(damaged))
                noise = chance.choice(
                    [chance.randbytes(1), bytes([chance.choice(b'"\\,\n\r\0[]{}<>&:')])]
                )
                damaged[at : at + chance.choice([0, 1, 1, 4])] = noise
            with suppress(SourceError):
                readable += bool(read(bytes(damaged), **options))
    assert readable > 100


def test_bombs_and_endless_values_stop_at_their_bounds(read, monkeypatch):
    monkeypatch.setattr(unpack, "MIN_ALLOWED_BYTES", 1 << 20)
    monkeypatch.setattr(xml_records, "MAX_RECORD_CHARS", 1 << 18)
    blank = b"id\n" + b"\n" * (4 << 20)
    for body in (gzip.compress(blank), zipped({"a": blank}), "<l><e>" + "x" * (1 << 20)):
        with pytest.raises(SourceError) as raised:
            read(body)
        assert raised.value.reason == "too_large"


def test_a_label_decides_only_what_is_not_utf_8(read):
    for encoding in ("utf-8", "cp1251"):
        assert read("id\nЧай\n".encode(encoding), "text/csv; charset=windows-1251") == [
            {"id": "Чай"}
        ]


@pytest.mark.parametrize("last", ["é", "é\n", "Été\n"])
def test_windows_1252_may_first_show_at_the_end_of_a_long_file(read, last):
    body = f"id,a\n1,{'x' * (2 << 20)}\n2,{last}"
    assert read(body.encode("cp1252"))[1] == {"id": "2", "a": last.strip()}


def test_cells_keep_line_breaks_and_stray_quotes(read):
    assert read('id,a\r\n1,"x\r\ny"\r\n2,"Big" Al\r\n3,5" disk\r\n') == [
        {"id": "1", "a": "x\ny"},
        {"id": "2", "a": '"Big" Al'},
        {"id": "3", "a": '5" disk'},
    ]
    assert read('Title\n"Full\nname";id\nAnn;1\n') == [{"Full name": "Ann", "id": "1"}]
    assert read("id,a,b\n1,x\n", shortRows="pad") == [{"id": "1", "a": "x", "b": ""}]


def test_one_xml_child_has_the_shape_of_many(read):
    one = "<e n='1'><id>1</id><aka>A</aka><tagList><tag>t</tag></tagList><p c='x'>5</p><q>6</q></e>"
    first, second = read(f"<l>{one}<e><id>2</id><aka>B</aka><aka>C</aka></e></l>", lists=["q"])
    expected = {"aka": ["A"], "tagList": {"tag": ["t"]}, "p": {"@c": "x", "#text": "5"}, "q": ["6"]}
    assert (first, second) == ({"@n": "1", "id": "1"} | expected, {"id": "2", "aka": ["B", "C"]})


@pytest.mark.parametrize("unordered", ["tags", "tags.item"])
def test_unordered_may_name_an_xml_wrapper_or_its_items(read, unordered):
    body = "<l><e><id>1</id><tags n='2'><item>b</item><item>a</item></tags></e></l>"
    assert read(body, unordered=[unordered]) == [
        {"id": "1", "tags": {"@n": "2", "item": ["a", "b"]}}
    ]


@given(
    st.dictionaries(
        st.text(), st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e30, 1e30)
    )
)
def test_the_fast_path_is_canonical(record):
    for flat in (record, record | {"\U0001f600": 1, "\ufb33": 2}):
        assert canonical_text(flat) == canonical.dumps(flat)
