"""A new format is a reader and one entry in the table."""

import io
import re
import zipfile

import pytest

from deltasync.errors import SourceError
from deltasync.model.records import Records
from deltasync.records.formats import FORMATS, RecordFormat
from tests.support.records import zipped

WORKBOOK = zipped({"[Content_Types].xml": "", "ids.bin": b"\0\x81\xff"})
PAGE = "<!doctype html><table><tr><td>7<tr><td>8</table>"


def is_workbook(content):
    return content.open_bytes().read(50).startswith(b"[Content_Types].xml", 30)


def read_workbook(content):
    archive = zipfile.ZipFile(io.BytesIO(content.open_bytes().read()))
    for row, byte in enumerate(archive.read("ids.bin"), 1):
        yield f"row {row}", {"id": byte}


def read_table(content):
    for row, cell in enumerate(re.findall(r"<td>(\d+)", content.text.open().read()), 1):
        yield f"row {row}", {"id": cell}


def test_every_format_that_a_source_can_name_has_an_entry():
    named, _ = Records.model_json_schema()["properties"]["format"]["anyOf"]
    assert set(named["enum"]) <= set(FORMATS)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        (WORKBOOK, {}),
        (WORKBOOK, {"columns": ["id"]}),
        (zipped({"a.book": WORKBOOK, "b": ""}), {"member": "a.book"}),
    ],
    ids=["alone", "with columns", "in a zip"],
)
def test_a_binary_format_is_neither_unpacked_nor_decoded(read, monkeypatch, body, options):
    monkeypatch.setitem(FORMATS, "book", RecordFormat(read_workbook, is_workbook, "binary"))
    assert read(body, **options) == [{"id": 0}, {"id": 129}, {"id": 255}]
    assert read(zipped({"a.csv": "id\n1\n"})) == [{"id": "1"}]


def test_only_a_format_for_html_is_given_a_page(read, monkeypatch):
    with pytest.raises(SourceError, match="sent HTML"):
        read(PAGE)
    table = RecordFormat(read_table, lambda content: "<table>" in content.text.head, "html")
    monkeypatch.setattr("deltasync.records.formats.FORMATS", {"table": table} | FORMATS)
    assert read(PAGE) == [{"id": "7"}, {"id": "8"}]
    with pytest.raises(SourceError, match="sent HTML"):
        read("<!doctype html><title>Sign in</title>")
