"""The Atom feed of `serve`."""

from xml.etree import ElementTree

import httpx

from tests.support.serving import serving

ATOM = {"": "http://www.w3.org/2005/Atom"}


def entries(url):
    answer = httpx.get(url)
    assert answer.headers["content-type"] == "application/atom+xml; charset=utf-8"
    feed = ElementTree.fromstring(answer.content)
    found = feed.findall("entry", ATOM)
    for element in (feed, *found):
        assert all(element.findtext(name, None, ATOM) for name in ("id", "title", "updated"))
    return found


def texts(found, name):
    return [entry.findtext(name, None, ATOM) for entry in found]


def test_the_feed_has_digests_and_trouble_under_lasting_ids(watcher, tmp_path):
    with serving(tmp_path / ".deltasync") as origin:
        url = f"{origin}/feed.atom"
        assert entries(url) == []
        for price in (120, 99):
            watcher.sync_records([{"id": 1, "name": "<script>]]>\x0c\uffff", "price": price}])
        first = entries(url)
        watcher.client.sync(watcher.site.put("/terms", status=403))
        found = entries(url)

        assert texts(found, "title") == [
            "1 source failing (stream default)",
            "1 record changed (stream default, cursor 2)",
            "1 record changed (stream default, cursor 1)",
        ]
        assert texts(found[1:], "id") == texts(first, "id")
        assert texts(found, "id") == texts(entries(url), "id")
        content = texts(found, "content")[1]
        assert "price: 120 → 99" in content and "&lt;script&gt;" in content
        assert {httpx.get(e.find("link", ATOM).get("href")).status_code for e in found} == {200}

        assert len(entries(f"{url}?source=firms&threshold=price%3C100")) == 1
        assert entries(f"{url}?stream=other") == []
        for query in ("event=SUPERSEDED", "feild=price", "stream=%23alerts"):
            assert httpx.get(f"{url}?{query}").status_code == 400
