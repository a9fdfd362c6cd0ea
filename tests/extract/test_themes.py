"""Pages written for this test in the markup of well-known generators. Each `.md` is all that its page should give."""

from pathlib import Path

import pytest

from tests.support.reading import read

PAGES = sorted((Path(__file__).parent / "themes").glob("*.html"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_content_is_kept_and_the_boilerplate_is_not(page):
    chunks = read(page.read_bytes()).chunks
    shown = "\n".join(f"# {' > '.join(chunk.headings)}\n\n{chunk.text}\n" for chunk in chunks)
    assert shown == page.with_suffix(".md").read_text(encoding="utf-8")
