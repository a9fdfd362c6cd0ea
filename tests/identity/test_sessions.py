"""Session ids in URLs."""

import pytest

from deltasync.identity.sessions import clean_links, clean_url

HOST = "https://example.org"
ONE = "0a1b2c3d" * 4
OTHER = "9f8e7d6c" * 4


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        (f"/a;jsessionid={ONE}.node1?b=1", "/a?b=1"),
        (f"/a;v=2;JSESSIONID={ONE}/b", "/a;v=2/b"),
        (f"/a?z=1&PHPSESSID={ONE}&b=%20", "/a?z=1&b=%20"),
        ("/a?ASPSESSIONIDQQGG=ABC", "/a"),
        ("/a?CFID=12&CFTOKEN=34", "/a"),
        ("/app/(S(lit3py55t21z5v55vlm25s55))/a.aspx?b=1", "/app/a.aspx?b=1"),
        ("/(X(1)S(lit3py55t21z5v55vlm25s55))", "/"),
        ("/(lit3py55t21z5v55vlm25s55)/a", "/a"),
        ("/a?filter%5Bx%5D=1&ui_mode=2&id=3", "/a?id=3"),
    ],
)
def test_session_ids_and_named_parameters_go(given, clean):
    assert clean_url(HOST + given, ("filter[x]", "ui_*")) == HOST + clean


@pytest.mark.parametrize("path", ["/a?cfid=12", f"/a?sid={ONE}", "/(film)/a", "/a?b&&c=", "/a;b"])
def test_anything_else_stays_as_it_is_spelled(path):
    assert clean_url(HOST + path) == HOST + path


def test_an_ambiguous_name_goes_when_most_links_share_its_value():
    links = [f"{HOST}/t?id=1&sid={ONE}", f"{HOST}/faq?sid={ONE}", "https://example.com/"]
    assert clean_links(links, HOST + "/") == [f"{HOST}/t?id=1", f"{HOST}/faq", links[2]]


@pytest.mark.parametrize(
    ("found_at", "paths"),
    [
        ("/", ["/a?sid=12", "/b?sid=12"]),
        ("/", [f"/story?sid={ONE}", f"/story?sid={OTHER}"]),
        ("/", [f"/story?sid={ONE}", f"/print?sid={ONE}", "/a", "/b"]),
        (f"/story?sid={ONE}", [f"/story?sid={ONE}&page=2", f"/print?sid={ONE}"]),
    ],
)
def test_a_real_id_stays(found_at, paths):
    links = [HOST + path for path in paths]
    assert clean_links(links, HOST + found_at) == links
