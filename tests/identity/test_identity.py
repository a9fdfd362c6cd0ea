import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.identity import canonical, urls
from deltasync.identity.ids import chunk_id, content_hash, identify, section_path

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4)
    ),
    max_leaves=12,
)


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        ("2030.0", "2030"),
        ("-0.0", "0"),
        ("1e21", "1e+21"),
        ("1e20", "100000000000000000000"),
        ("0.000001", "0.000001"),
        ("0.00000015", "1.5e-7"),
        ("9007199254740993", "9007199254740993"),
        ("9007199254740993.0", "9007199254740993"),
        ("0.12345678901234567890", "0.1234567890123456789"),
        ("1.234567890123456789012345678901234E40", "1.234567890123456789012345678901234e+40"),
        ("99999999999999.99", "99999999999999.99"),
        ("0.10000000000000001", "0.1"),
        ("333333333.33333329", "333333333.3333333"),  # an example of RFC 8785
        ("0.59999999999999998", "0.6"),
        ("1.00000000000000001", "1.00000000000000001"),
        ("99999999999999.991", "99999999999999.991"),
        ("0.10000000000000000000", "0.1"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        (r'"\u001f\u007f\n\/é"', '"\\u001f\x7f\\n/é"'),
        (
            '{"\uff21":1,"\U0001f600":2,"a":{"z":[],"b":null}}',
            '{"a":{"b":null,"z":[]},"\U0001f600":2,"\uff21":1}',
        ),
    ],
)
def test_canonical_spelling(written, spelled):
    assert canonical.dumps(canonical.loads(written)) == spelled


@pytest.mark.parametrize(
    "written", ["NaN", "1e999", r'"\ud800"', r'{"\ud800":1,"a":2}', "[" * 300 + "]" * 300]
)
def test_what_has_no_canonical_form_is_refused(written):
    with pytest.raises(ValueError, match="JSON"):
        canonical.dumps(canonical.loads(written))


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_the_canonical_form_is_a_fixed_point_whatever_the_key_order(value):
    text = canonical.dumps(value)
    assert canonical.dumps(canonical.loads(text)) == text
    assert (
        canonical.dumps(
            json.loads(json.dumps(value), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
        )
        == text
    )
    assert json.loads(text, parse_int=float) == json.loads(json.dumps(value), parse_int=float)


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("HTTP://Example.ORG:80", "http://example.org/"),
        ("https://example.org:443/a/../b/./c d#top", "https://example.org/b/c%20d"),
        ("https://example.org/?utm_source=x&b=2&a=1&gclid=3", "https://example.org/?b=2&a=1"),
        ("https://example.org/?UTM_MEDIUM=x", "https://example.org/"),
        ("https://example.org/?ref=main&_gallery=1", "https://example.org/?ref=main&_gallery=1"),
        ("https://bücher.example/ä", "https://xn--bcher-kva.example/%C3%A4"),
    ],
)
def test_urls_have_one_spelling(written, normal):
    assert urls.normalize(written) == urls.normalize(normal) == normal


@pytest.mark.parametrize(
    "url", ["ftp://example.org/", "example.org", "https://me:pw@example.org/", "http://a/\0"]
)
def test_urls_that_are_refused(url):
    with pytest.raises(ValueError, match="URL"):
        urls.normalize(url)


def test_a_heading_cannot_pass_for_a_separator_or_a_repeat():
    assert section_path(["C#", "a > b\\"]) == r"C\# > a \> b\\"
    paths = [
        path for path, _ in identify([(["A"], "x"), (["A"], "y"), (["A"], "x"), (["A #2"], "x")])
    ]
    assert paths == ["A", "A", "A #2", r"A \#2"]


def test_the_published_vector():
    digest = content_hash("Run `make`.")
    assert digest == "58a5243c52ef8ac39d48a6cd1afaef337b37d98ddf3e921c6ddfff586956c0ac"
    identity = chunk_id("https://example.org/guide", "Guide > Install", digest)
    assert identity == "4ff5045efb6db14d1be3d41de0cc7208cbb10bdf4de1f99f34ef9fb9a047510e"
