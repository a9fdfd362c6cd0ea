"""The copies of its pages that Sphinx publishes under `_sources`."""

import pytest

from tests.support.sites import linked


@pytest.fixture
def manual(site):
    site.put("/docs/", linked("home", "_sources/index.rst.txt"))
    site.put("/docs/_sources/index.rst.txt", "The source of the home page.")
    return {"url": site.url("/docs/"), "discover": "crawl"}


def test_a_crawl_does_not_fetch_them(engine, site, manual):
    assert engine.sync(manual).events == {"NEW": 1}
    assert not any("_sources" in path for path, _ in site.hits)


def test_one_that_the_stream_has_stays(engine, manual):
    assert engine.sync(manual | {"include": ["/docs/", "_sources/*"]}).events == {"NEW": 2}
    run = engine.sync(manual)
    assert (run.rows, run.holds, len(engine.urls())) == ([], [], 2)
