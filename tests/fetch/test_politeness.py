import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import FetchRequest

SITE = "https://a.test"
A, B, ROBOTS = f"{SITE}/a", f"{SITE}/b", f"{SITE}/robots.txt"


def in_batches(web, request, window_s):
    """Hand one URL from batch to batch as the engine does. Gives the outcome and the number of batches."""
    hosts = {}
    for batches in range(1, 40):
        fetcher = web.fetcher(deadline_s=web.clock.monotonic() + window_s, hosts=hosts)
        try:
            return fetcher.get(request).outcome, batches
        except SourceError as error:
            return error.reason, batches
        except OutOfTime:
            hosts = json.loads(json.dumps(fetcher.export_hosts(), allow_nan=False))
    pytest.fail("handed back for ever")


def test_retries_back_off_with_jitter(web):
    assert web.get(web.put(A, 500, httpx.ReadError("reset"), b"ok")).body == b"ok"
    assert web.times == pytest.approx([0, 0.25, 0.75])


@pytest.mark.parametrize(
    ("answer", "reason", "attempts"),
    [
        (503, "http_503", 3),
        (429, "http_429", 6),
        ((503, {"Retry-After": "soon"}), "http_503", 3),
        (httpx.ConnectError("no"), "connect", 3),
        (httpx.ReadTimeout("no"), "timeout", 2),
    ],
)
def test_retries_end(web, answer, reason, attempts):
    error = web.failure(web.put(A, answer))
    assert (error.reason, error.transient, error.attempts, len(web.requests)) == (
        reason,
        True,
        attempts,
        attempts,
    )


def test_the_rate_is_per_host_and_holds_across_batches(web):
    first = web.fetcher(requests_per_second=2)
    for url in (A, "https://b.test/", B):
        first.get(FetchRequest(url))
    web.fetcher(requests_per_second=2, hosts=first.export_hosts()).get(FetchRequest(A))
    assert web.times == pytest.approx([0, 0, 0.5, 1], abs=0.003)


def test_a_high_rate_holds_too(web):
    fetcher = web.fetcher(requests_per_second=5000)
    for _ in range(501):
        fetcher.get(FetchRequest(A))
    assert web.times[-1] == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "7"},
        {"Date": "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After": "Mon, 01 Jan 2001 00:00:07 GMT"},
    ],
)
def test_retry_after(web, headers):
    web.get(web.put(A, (429, headers), 200))
    assert web.times == pytest.approx([0, 7], abs=0.003)


def test_a_pause_holds_back_a_thread_that_was_already_waiting(web):
    waiting, paused, sleep = threading.Event(), threading.Event(), web.clock.sleep
    fetcher = web.fetcher(requests_per_second=1)
    fetcher.get(FetchRequest(A))
    web.clock.sleep = lambda seconds: (waiting.set(), paused.wait(5), sleep(seconds))
    with ThreadPoolExecutor() as pool:
        second = pool.submit(fetcher.get, FetchRequest(B))
        assert waiting.wait(5)
        fetcher._host(A).pause(9)
        paused.set()
        second.result()
    assert web.times == pytest.approx([0, 9], abs=0.003)


@pytest.mark.parametrize("pause", ["86400", "9" * 400, "50"])
def test_too_much_pausing_gives_the_host_up(web, pause):
    fetcher = web.fetcher()
    assert web.failure(web.put(A, (503, {"Retry-After": pause})), fetcher).reason == "http_503"
    assert web.failure(B, web.fetcher(hosts=fetcher.export_hosts())).reason == "host_down"
    assert web.clock.elapsed_s < 120 and B not in web.urls


@pytest.mark.parametrize(
    ("answer", "requests"), [(httpx.ConnectError("no"), 5), (503, 32), (500, 80)]
)
def test_a_host_that_is_down_is_given_up(web, answer, requests):
    fetcher = web.fetcher()
    errors = [web.failure(web.put(f"{SITE}/{n}", answer), fetcher) for n in range(200)]
    assert len(web.requests) == requests
    assert (errors[-1].reason, errors[-1].transient) == ("host_down", True)
    assert fetcher.get(FetchRequest("https://b.test/")).outcome == "gone"


def test_a_host_that_drips_is_given_up_as_one_that_times_out(web):
    def drip():
        while True:
            web.clock.sleep(10)
            yield b"."

    fetcher = web.fetcher()
    urls = [web.put(f"{SITE}/{n}", (200, {}, drip())) for n in range(21)]
    assert [web.failure(url, fetcher).reason for url in urls] == ["too_slow"] * 20 + ["host_down"]


@pytest.mark.parametrize("status", [500, 503])
def test_broken_pages_do_not_condemn_a_host(web, status):
    fetcher = web.fetcher()
    for _ in range(5):
        assert {web.failure(web.put(f"{SITE}/{n}", status), fetcher).reason for n in range(12)} == {
            f"http_{status}"
        }
        assert fetcher.get(FetchRequest(web.put(A, b"ok"))).body == b"ok"


def test_nothing_starts_after_the_deadline(web):
    with pytest.raises(OutOfTime):
        web.fetcher(deadline_s=0).get(FetchRequest(A))
    assert web.requests == []


def test_a_pause_longer_than_a_batch_is_waited_out(web):
    assert in_batches(
        web, FetchRequest(web.put(A, (429, {"Retry-After": "95"}), 200)), window_s=10
    ) == ("content", 11)
    assert web.times == pytest.approx([0, 95], abs=0.003)


def test_tries_are_counted_across_batches(web):
    assert in_batches(web, FetchRequest(web.put(A, 500)), window_s=0.1) == ("http_500", 3)


def test_a_crawl_delay_longer_than_a_batch_ends(web):
    web.put(ROBOTS, b"User-agent: *\nCrawl-delay: 20")
    assert in_batches(web, FetchRequest(B, robots=True), window_s=9)[0] == "gone"
    assert (
        in_batches(web, FetchRequest(web.put(A, (302, {"Location": B})), robots=True), window_s=9)[
            0
        ]
        == "timeout"
    )


def test_robots_txt_is_read_once_and_obeyed_at_every_hop(web):
    rules = "\ufeffUser-agent: *\nDisallow: /\n\n"
    rules += "User-agent: DeltaSync\nDisallow: /b$\nCrawl-delay: 3\nSitemap: /map.xml"
    web.put(ROBOTS, rules.encode())
    web.put(A, (301, {"Location": B}))
    first = web.fetcher()
    assert first.sitemaps(SITE) == [f"{SITE}/map.xml"]
    second = web.fetcher(hosts=first.export_hosts())
    assert web.failure(A, second, robots=True).reason == "robots_disallowed"
    assert web.urls == [ROBOTS, A] and web.times[1] == pytest.approx(3, abs=0.003)
    assert second.get(FetchRequest(B)).outcome == "gone"


@pytest.mark.parametrize(
    "answer",
    [
        401,
        403,
        404,
        (302, {"Location": ROBOTS}),
        b"<html>\xff\0",
        b"User-agent: *\nCrawl-delay: nan",
        b"User-agent: sync\nDisallow: /",
        b"User-agent: *\nSitemap: http://[\nDisallow: //[\nRequest-rate: 1/0\nVisit-time: x",
    ],
)
def test_robots_txt_that_forbids_nothing(web, answer):
    web.put(ROBOTS, answer)
    assert web.get(web.put(A, b"ok"), robots=True).body == b"ok"


@pytest.mark.parametrize("answer", [500, 429, httpx.ConnectError("no")])
def test_an_unreachable_robots_txt_forbids_everything(web, answer):
    web.put(ROBOTS, answer)
    fetcher = web.fetcher()
    error = web.failure(A, fetcher, robots=True)
    assert (error.reason, error.transient, set(web.urls)) == ("robots_unreachable", True, {ROBOTS})
    with pytest.raises(SourceError, match="could not be read"):
        fetcher.sitemaps(SITE)


def test_a_huge_robots_txt_is_cut_at_a_line(web):
    start = b"User-agent: *\nDisallow: /a\n#".ljust(500 * 1024 - len(b"\nDisallow: /"), b"x")
    web.put(ROBOTS, start + b"\nDisallow: /private\n")
    assert web.failure(A, robots=True).reason == "robots_disallowed"
    assert web.get(B, robots=True).outcome == "gone"


def test_an_endless_crawl_delay_is_a_failure(web):
    web.put(ROBOTS, b"User-agent: *\nCrawl-delay: 86400")
    assert web.failure(A, robots=True).reason == "robots_delay"
