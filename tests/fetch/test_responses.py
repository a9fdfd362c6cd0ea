import gzip
import itertools
import subprocess
import sys
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from deltasync.fetch.port import Validators

A, B, C = (f"https://a.test/{name}" for name in "abc")
TEXT = b"The quick brown fox. " * 30_000
DATE = "Tue, 14 Nov 2023 12:00:10 GMT"


def moved(status, url):
    return status, {"Location": url}


@pytest.mark.parametrize(
    ("first", "second", "identity"), [(301, 308, C), (301, 302, B), (307, 301, A), (303, 302, A)]
)
def test_identity_follows_the_leading_permanent_redirects(web, first, second, identity):
    web.put(A, moved(first, "b#top"))
    web.put(B, moved(second, "/c?utm_source=x"))
    web.put(C, b"here")
    response = web.get(A)
    assert (response.url, response.final_url, response.body, response.redirected) == (
        identity,
        C,
        b"here",
        True,
    )
    assert web.urls[-1] == C + "?utm_source=x"


def test_a_location_in_raw_utf8(web):
    web.put(A, (301, [(b"Location", "/café au lait".encode())]))
    assert web.get(A).url == "https://a.test/caf%C3%A9%20au%20lait"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (moved(302, A), "too_many_redirects"),
        (moved(302, "file:///etc/hosts"), "bad_redirect"),
        (moved(302, "https://user:word@a.test/"), "bad_redirect"),
        (moved(302, "https://["), "bad_redirect"),
        *((status, f"http_{status}") for status in (206, 302, 304, 400, 401, 403, 451, 501)),
        ((202, {"x-amzn-waf-action": "challenge"}), "challenge"),
        ((503, {"cf-mitigated": "challenge"}), "challenge"),
        ((200, {"Content-Encoding": "compress"}, b"?"), "bad_encoding"),
    ],
)
def test_permanent_failures_are_tried_once(web, answer, reason):
    error = web.failure(web.put(A, answer))
    assert (error.reason, error.transient, error.attempts) == (reason, False, 1)


def test_a_conditional_get_works_through_a_permanent_redirect(web):
    web.put(A, moved(301, B))
    web.put(B, 304)
    assert web.get(A, validators={B: Validators('"1"', DATE)}.get).outcome == "unchanged"
    assert [request.headers.get("If-None-Match") for request in web.requests] == [None, '"1"']
    assert "If-Modified-Since" not in web.requests[1].headers


def test_validators_stay_out_of_temporary_redirects(web):
    web.put(A, moved(302, B))
    web.put(B, (200, {"ETag": '"2"'}))
    assert web.get(A, validators=lambda url: Validators(None, DATE)).validators == (None, None)
    assert [request.headers.get("If-Modified-Since") for request in web.requests] == [DATE, None]


@pytest.mark.parametrize(
    ("second", "trusted"), [("00", True), ("09", False), ("10", False), ("30", False), ("x", False)]
)
def test_a_fresh_last_modified_is_not_trusted(web, second, trusted):
    modified = DATE.replace(":10", f":{second}")
    response = web.get(web.put(A, (200, {"Date": DATE, "Last-Modified": modified})))
    assert response.validators.last_modified == (modified if trusted else None)


def test_request_headers(web):
    response = web.get(web.put(A, (302, {"Location": B, "Set-Cookie": "id=1"})))
    assert response.outcome == "gone" and web.requests[1].headers["Cookie"] == "id=1"
    assert web.requests[0].headers["User-Agent"].startswith("deltasync/")
    web.get(B, headers={"user-agent": "mine", "Host": "b.test", "Range": "bytes=0-1"})
    sent = web.requests[-1].headers
    assert (sent["User-Agent"], sent["Host"], sent.get("Range")) == ("mine", "a.test", None)
    assert web.failure(B, headers={"X": "a\r\nY: b"}).reason == "bad_header"


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "br": lambda data: brotli.compress(data, quality=2),
    "zstd": zstandard.compress,
}


@pytest.mark.parametrize("step", [1, 7, 1 << 20])
@pytest.mark.parametrize(
    ("coding", "packed"),
    [
        ("GZIP", gzip.compress(TEXT) + b"\0\0\0"),
        ("gzip", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:])),
        ("gzip, gzip", gzip.compress(gzip.compress(TEXT))),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", zlib.compress(TEXT, wbits=-15)),
        ("br", brotli.compress(TEXT)),
        ("zstd", zstandard.compress(TEXT)),
        ("zstd", zstandard.compress(TEXT[:9]) + SKIPPABLE_FRAME + zstandard.compress(TEXT[9:])),
        ("gzip, br", brotli.compress(gzip.compress(TEXT))),
    ],
    ids=["padded", "members", "twice", "zlib", "raw", "br", "zstd", "frames", "mixed"],
)
def test_compressed_bodies(web, coding, packed, step):
    chunks = (packed[start : start + step] for start in range(0, len(packed), step))
    assert (
        web.get(web.put(A, (200, {"Content-Encoding": coding}, chunks)), max_bytes=len(TEXT)).body
        == TEXT
    )


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_a_body_that_takes_many_steps_to_decode(web, coding):
    text = TEXT * (3_000_000 // len(TEXT))
    web.put(A, (200, {"Content-Encoding": coding}, COMPRESSORS[coding](text)))
    assert web.get(A).body == text


@pytest.mark.parametrize("coding", COMPRESSORS)
@pytest.mark.parametrize("kept", [1, 5, 20, -8, -1])
def test_a_cut_stream_is_a_failure(web, coding, kept):
    packed = COMPRESSORS[coding](TEXT)[:kept]
    error = web.failure(web.put(A, (200, {"Content-Encoding": coding}, packed)))
    assert error.reason in ("truncated", "bad_encoding") and error.attempts == 3


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_a_bomb_is_stopped_before_it_is_in_memory(web, coding):
    web.put(A, (200, {"Content-Encoding": coding}, COMPRESSORS[coding](bytes(40 << 20))))
    fetcher = web.fetcher()
    tracemalloc.start()
    try:
        assert web.failure(A, fetcher, max_bytes=1 << 20).reason == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 12 << 20
    finally:
        tracemalloc.stop()


def test_size_limits(web):
    empty_members = itertools.repeat(gzip.compress(b"") * 100)
    for answer in (
        b"x" * 11,
        (200, {"Content-Length": "11"}),
        (200, {"Content-Encoding": "gzip"}, empty_members),
    ):
        assert web.failure(web.put(A, answer), max_bytes=10).reason == "too_large"


def test_bytes_earn_time_and_a_drip_does_not(web):
    def flow(size):
        for _ in range(100):
            web.clock.sleep(1)
            yield bytes(size)

    assert len(web.get(web.put(A, (200, {}, flow(50_000)))).body) == 5_000_000
    assert web.failure(web.put(A, (200, {}, flow(10)))).reason == "too_slow"


def test_importing_loads_no_http_library():
    code = "import sys, deltasync.fetch.fetchers; sys.exit(bool({'httpx', 'httpcore', 'protego'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("/b\tc", "https://a.test/b%09c"),
        ("https:b", B),
        ("https://xn--ls8h.test/", "https://xn--ls8h.test/"),
    ],
)
def test_a_location_is_read_as_a_browser_would_and_not_by_httpx(web, location, target):
    assert web.get(web.put(A, moved(302, location))).final_url == target
