from pkgutil import resolve_name

import pytest

from deltasync.discover.scope import Scope
from deltasync.extract import formats
from deltasync.extract.blocks import Block, ParsedBlocks
from deltasync.model.source import Source
from tests.support.reading import read, refusal

ZIP = b"PK\x03\x04"
ROOT = "https://example.org/docs/"
EPUB = formats.PageFormat(
    name="epub",
    display_name="EPUB",
    reader="a_book_reader:read",
    media_types=("application/epub+zip",),
    extensions=("epub",),
    max_bytes=100,
    is_text=False,
    magic=ZIP,
    magic_is_shared=True,
)


@pytest.fixture
def with_epub(monkeypatch):
    def read_book(raw):
        return ParsedBlocks([Block(raw.body.removeprefix(ZIP).decode())])

    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, EPUB))
    monkeypatch.setattr(formats, "resolve_name", {EPUB.reader: read_book}.get)


def is_crawled(name):
    return Scope(Source(url=ROOT), ROOT).follows(ROOT + name)


@pytest.mark.parametrize("entry", formats.FORMATS, ids=lambda entry: entry.name)
def test_an_entry_is_complete_and_no_other_hides_it(entry):
    assert callable(resolve_name(entry.reader))
    assert entry.is_text or entry.magic
    for media_type in entry.media_types:
        assert formats.by_media_type(media_type) is entry
    for extension in entry.extensions:
        assert formats.by_extension(f"{ROOT}a.{extension}") is entry
        assert is_crawled(f"a.{extension}")


def test_a_format_without_an_entry_is_refused_and_not_crawled():
    assert refusal(ZIP + b"Tea", "a.epub").reason == "unsupported_type"
    assert not is_crawled("a.epub")


@pytest.mark.parametrize(("name", "kind"), [("a.EPUB", None), ("a", "application/epub+zip")])
def test_a_new_entry_is_read(with_epub, name, kind):
    document = read(ZIP + b"Tea", name, kind)
    assert document.reader == "epub"
    assert [chunk.text for chunk in document.chunks] == ["Tea"]


def test_a_new_entry_is_crawled_limited_and_named(with_epub):
    assert is_crawled("a.epub")
    assert refusal(ZIP + b"a" * 100, "a.epub").reason == "too_large"
    assert " and EPUB are read" in refusal(b"\x89PNG", "a.png").message


def test_shared_magic_bytes_alone_choose_no_format(with_epub):
    assert refusal(ZIP + b"Tea", "a.zip").reason == "unsupported_type"
