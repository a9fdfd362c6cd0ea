"""PDF, Word, notebooks, MDX, reStructuredText and OpenAPI."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import yaml

from deltasync.extract import limits
from tests.extract.test_formats import pdf
from tests.support.reading import read, refusal, text_of


def docx(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    out = io.BytesIO()
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        xml = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", xml)
    return out.getvalue()


def api(summary="List"):
    pet = {"$ref": "#/components/schemas/Pet"}
    fields = {"parent": pet, "owner": {"$ref": "owner.yaml"}, "age": {"maximum": 30}}
    operations = {"get": {"summary": summary}, "post": {"responses": {"200": {"schema": pet}}}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Pets"},
        "paths": {"/pets": operations},
        "components": {"schemas": {"Pet": {"properties": fields}}},
    }


def test_a_long_pdf_listing_keeps_its_lines():
    lines = [f"entry {n:04} of the register" for n in range(120)]
    text = text_of(pdf([lines[:40], lines[40:80], lines[80:]]), "a.pdf")
    assert [line for line in text.split("\n") if line] == lines


def test_a_parser_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARSE_WALL_S", 0)
    assert refusal(pdf([["Hot."]]), "a.pdf").reason == "too_slow"


def test_word_accepts_tracked_changes_and_is_told_by_content():
    changes = (
        "<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins><w:r><w:t>6</w:t></w:r></w:ins>"
    )
    assert text_of(docx(f"<w:p>{changes}</w:p>"), "get", kind="application/zip") == "6"


def test_word_that_unpacks_to_too_much_is_refused():
    assert refusal(docx(" " * limits.MAX_TEXT_BYTES), "a.docx").reason == "too_large"


def test_a_notebook_keeps_only_what_is_steady():
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["4"]},
        {"output_type": "stream", "name": "stderr", "text": ["warning"]},
        {"output_type": "stream", "name": "stdout", "text": ["2\nWall time: 3 ms\n"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "plot"}},
    ]
    cell = {"cell_type": "code", "execution_count": 7, "source": ["f()"], "outputs": outputs}
    body = json.dumps({"nbformat": 4, "cells": [cell]})
    assert text_of(body, "a.json") == "```\nf()\n```\n\n```output\n42\n```"


def test_mdx_keeps_code_and_what_components_hold():
    source = 'import A from "a"\n\n<Tab label="Mac" icon="x">\n    A `<B />` Vec<T>.\n</Tab>\n'
    assert text_of(source, "a.mdx", kind="text/markdown") == "**Mac**\n\nA `<B />` Vec<T>."


def test_rst_keeps_unknown_markup_and_reads_no_file(tmp_path):
    other = tmp_path / "other.txt"
    other.write_text("private")
    source = f".. include:: {other}\n\n.. raw:: html\n   :file: {other}\n\n"
    source += f".. novel:: See :func:`~a.run`.\n\n.. csv-table::\n   :file: {other}\n"
    text = text_of(source, "a.rst")
    assert "See `run`." in text and "private" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_openapi_reads_the_same_from_json_and_sorted_yaml(encoding):
    saved = yaml.safe_dump(api()).replace("\n", "\r\n").encode(encoding)
    document = read(saved, "a.yaml")
    assert document.reader == "openapi"
    assert document.chunks == read(json.dumps(api()), "a.json").chunks


def test_openapi_resolves_cycles_and_keeps_an_edit_in_its_operation():
    before = read(json.dumps(api()), "a.json").chunks
    after = read(json.dumps(api("List all")), "a.json").chunks
    assert [chunk.headings for chunk in set(after) - set(before)] == [("Pets", "GET /pets")]
    for fact in ("maximum: 30", "Pet, as above", "see owner.yaml"):
        assert fact in after[-1].text


def test_yaml_aliases_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPENAPI_VALUES", 10_000)
    levels = [f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40)]
    source = "\n".join(["openapi: 3.0.0", "a0: &a0 x", *levels])
    assert refusal(source, "a.yaml").reason == "too_large"


def test_text_that_only_mentions_openapi_stays_text():
    assert read("Start the file with openapi: 3.0 as usual.", "a.txt").reader == "text"
