import httpx
import pytest
from openapi_spec_validator import validate

from deltasync import Client
from deltasync.cli.main import main
from tests.support.embeddings import Endpoint
from tests.support.serving import serving
from tests.support.site import Site

GUIDE = """<h1>Guide</h1><h2 id="undo">Roll back &lt;img&gt;</h2><p>Run &lt;script&gt; twice.</p>
<h2 id="fees">Fees</h2><p>It is free.</p>"""


@pytest.fixture(scope="module")
def searching(tmp_path_factory):
    """A server whose mirror is one commit behind its stream."""
    folder = tmp_path_factory.mktemp("search")
    store, index = folder / "store", str(folder / "docs.db")
    with Site() as site, Client(store, allow_named_hosts=True) as client:
        client.sync({"name": "docs, old", "url": site.put("/guide", GUIDE)})
        assert main(["mirror", index, "--store", str(store)]) == 0
        client.sync(site.put("/news", "<p>News.</p>"))
    with (
        serving(store, "--index", index) as url,
        httpx.Client(base_url=url, trust_env=False) as http,
    ):
        yield http


def test_a_hit_has_its_link_its_cursor_and_on_request_its_section(searching):
    query = {"q": "how do I roll back", "source": "docs, old", "section": "true", "limit": 1}
    (hit,) = searching.get("/search", params=query).json()["hits"]
    assert hit["url"].endswith("/guide#undo")
    assert (hit["cursor"], hit["section"]) == (1, "Run <script> twice.")
    assert searching.get("/search", params=query | {"source": "other"}).json() == {"hits": []}


@pytest.mark.parametrize("query", ["", "q=", "q=a&limit=0", "q=a&stream=other"])
def test_a_bad_query_is_a_400(searching, query):
    assert searching.get(f"/search?{query}").status_code == 400


def test_the_route_is_described(searching):
    document = searching.get("/openapi.json").json()
    validate(document)
    assert "/search" in document["paths"]


def test_the_page_shows_hits_as_text_and_says_that_the_mirror_is_behind(searching):
    assert "/ui/search" in searching.get("/").text
    text = searching.get("/ui/search", params={"q": 'roll back "><b>'}).text
    assert "/guide#undo" in text and "&lt;script&gt;" in text and "The stream is at 2" in text
    assert [tag for tag in ("<script", "<img", "<b>") if tag in text] == []
    assert "Nothing matches" in searching.get("/ui/search?q=zebra").text
    assert searching.get("/ui/search?q=fees&stream=other").status_code == 404


def test_an_outage_of_the_endpoint_is_a_503_without_a_traceback(site, tmp_path, monkeypatch):
    endpoint = Endpoint(site)
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)
    store, index = tmp_path / "store", str(tmp_path / "docs.db")
    assert main(["mirror", index, "--store", str(store), "--embed", "openai:m"]) == 0
    endpoint.failures = [(503, {}, b"busy")] * 3
    with serving(store, "--index", index) as url:
        reply = httpx.get(f"{url}/search?q=fees", trust_env=False, timeout=60)
    assert (reply.status_code, reply.json()["error"]) == (503, "store_unavailable")


def test_without_an_index_there_is_no_search(web):
    assert "/ui/search" not in web.get("/").text
    assert [web.get(path).status_code for path in ("/search?q=a", "/ui/search?q=a")] == [404, 404]
