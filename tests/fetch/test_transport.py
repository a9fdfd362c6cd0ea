"""Real sockets, to this test's own server on loopback."""

import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import FetchRequest
from tests.support.certificates import self_signed
from tests.support.site import Site

OK = b"HTTP/1.1 200 OK\r\n"


def reason(fetcher, url):
    with pytest.raises(SourceError) as caught:
        fetcher.get(FetchRequest(url))
    return caught.value.reason


def raw(site, data):
    def answer(request):
        request.wfile.write(data)

    site.pages["/"] = answer
    return site.url()


def test_a_name_is_dialled_at_the_checked_address_over_one_connection(site, local, monkeypatch):
    seen = set()
    site.pages["/"] = lambda request: (
        seen.add((request.client_address, request.headers["Host"])) or (200, {}, b"ok")
    )
    site.pages["/old"] = (301, {"Location": "/"}, b"moved")
    url, fetcher = site.url().replace("127.0.0.1", "docs.test"), local()
    monkeypatch.setenv("HTTP_PROXY", site.url())
    outcomes = [fetcher.get(FetchRequest(url + path)).outcome for path in ("", "old", "gone", "")]
    assert outcomes == ["content", "content", "gone", "content"]
    assert [host for _, host in seen] == [url.split("/")[2]]


def test_many_threads_get_their_own_answers(site, local):
    urls, fetcher = [site.put(f"/{n}", str(n)) for n in range(200)], local()
    with ThreadPoolExecutor(16) as pool:
        assert [
            int(response.body) for response in pool.map(fetcher.get, map(FetchRequest, urls))
        ] == list(range(200))


def test_a_connection_closed_while_idle_is_no_failure(site, local):
    url, fetcher = raw(site, OK + b"Content-Length: 2\r\n\r\nok"), local(attempts=1)
    assert {fetcher.get(FetchRequest(url)).body for _ in range(30)} == {b"ok"}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (OK + b"Content-Length: 9\r\n\r\nhalf", "truncated"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", "truncated"),
        (OK + b"Content-Length: 99999999999\r\n\r\n", "too_large"),
        (OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n", "disconnected"),
        (OK + b"X: " + b"x" * 300_000, "disconnected"),
        (b"HTTP/1.1 101 -\r\nUpgrade: x\r\n\r\n", "disconnected"),
        (b"HTTP/1.1 999 -\r\n\r\n", "http_999"),
        (b"SSH-2.0\r\n\r\n", "disconnected"),
        (b"\r\n", "disconnected"),
    ],
    ids=range(9),
)
def test_broken_answers(site, local, data, expected):
    assert reason(local(), raw(site, data)) == expected


@pytest.mark.parametrize("start", [OK + b"X: ", OK + b"\r\n"], ids=["headers", "body"])
def test_a_drip_is_cut_off(site, local, start):
    def drip(request):
        request.wfile.write(start)
        for _ in range(500):
            request.wfile.write(b"x")
            time.sleep(0.01)

    site.pages["/"] = drip
    assert reason(local(response_s=0.1), site.url()) == "too_slow"


def test_silence_times_out(site, local):
    site.pages["/"] = lambda request: request.rfile.read() or None
    assert reason(local(silence_s=0.05), site.url()) == "timeout"


def test_a_server_that_has_stopped(local):
    with Site() as site:
        url = site.url()
    assert reason(local(), url) == "connect"


@pytest.mark.parametrize("start", [b"", OK + b"\r\nhalf"], ids=["headers", "body"])
def test_cancel_interrupts_a_read(site, local, start):
    def stall(request):
        request.wfile.write(start)
        asked.set()
        request.rfile.read()

    asked, fetcher = threading.Event(), local()
    site.pages["/"] = stall
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(fetcher.get, FetchRequest(site.url()))
        assert asked.wait(5)
        fetcher.cancel()
        assert isinstance(reading.exception(10), OutOfTime)
    with pytest.raises(OutOfTime):
        fetcher.get(FetchRequest(site.url()))


def test_tls_checks_the_name_and_not_the_address(local, tmp_path, monkeypatch):
    site, names, context = Site(), [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate := self_signed(tmp_path / "site.pem", "docs.test"))
    context.sni_callback = lambda _, name, __: names.append(name)
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    with site:
        url = site.put("/", "ok").replace("http://127.0.0.1", "https://docs.test")
        assert reason(local(), url) == "tls"
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        fetcher = local()
        assert [fetcher.get(FetchRequest(url)).body for _ in range(3)] == [b"ok"] * 3
        assert reason(fetcher, url.replace("docs", "other")) == "tls"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        assert reason(local(), url) == "tls"
    assert names == ["docs.test", "docs.test", "other.test"]


def test_a_secret_over_http_never_takes_a_plain_connection(site, local):
    clients = []
    site.pages["/"] = lambda request: clients.append(request.client_address) or (200, {}, b"ok")
    fetcher = local({"DELTASYNC_SECRET_KEY": "sesame", "DELTASYNC_SECRET_KEY_HOSTS": "127.0.0.1"})
    for headers in ({}, {"X-Key": "${secret:key}"}) * 2:
        fetcher.get(FetchRequest(site.url(), headers))
    assert clients[0] != clients[1]
    assert clients[:2] == clients[2:]


def test_a_hang_up_is_resent_once_however_many_connections_are_idle(site, local):
    def together(request):
        all_connected.wait(5)
        return 200, {}, b"ok"

    all_connected = threading.Barrier(4)
    hang_ups = []
    site.pages["/"] = together
    site.pages["/broken"] = hang_ups.append
    fetcher = local(attempts=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetcher.get, [FetchRequest(site.url())] * 4))
    assert reason(fetcher, site.url("/broken")) == "disconnected"
    assert len(hang_ups) == 2


def test_a_goodbye_on_an_idle_connection_is_not_the_next_response(site, local):
    def answer_then_time_out(request):
        request.wfile.write(OK + b"Content-Length: 2\r\n\r\nok")
        idle.wait(5)
        request.wfile.write(b"HTTP/1.1 408 -\r\nContent-Length: 0\r\n\r\n")
        said_goodbye.set()

    idle = threading.Event()
    said_goodbye = threading.Event()
    site.pages["/"] = answer_then_time_out
    fetcher = local(attempts=1)
    fetcher.get(FetchRequest(site.url()))
    idle.set()
    assert said_goodbye.wait(5)
    assert fetcher.get(FetchRequest(site.put("/next", "next"))).body == b"next"


def test_cancel_interrupts_a_handshake(local):
    fetcher = local(connect_s=60)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(5)
        url = f"https://docs.test:{server.getsockname()[1]}/"
        fetching = pool.submit(fetcher.get, FetchRequest(url))
        with server.accept()[0] as connection:
            assert connection.recv(1)
            fetcher.cancel()
            assert isinstance(fetching.exception(10), OutOfTime)


def test_plain_http_takes_nothing_from_the_environment(site, local, tmp_path, monkeypatch):
    sent = []
    site.pages["/"] = lambda request: sent.append(request.headers) or (200, {}, b"ok")
    site.pages["/in"] = (302, {"Location": "/", "Set-Cookie": "id=1"}, b"")
    (tmp_path / "netrc").write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    local().get(FetchRequest(site.url("/in")))
    assert list(sent[0]) == ["Host", "User-Agent", "Accept", "Accept-Encoding", "Cookie"]
