"""A page reaches nothing but through the fetcher, and so under the rules of its source."""

import select
import socket
from dataclasses import replace

import httpx
import pytest

from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.secrets import EnvSecrets
from tests.support.apps import app, rendered, showing
from tests.support.site import Site, page

pytestmark = pytest.mark.usefixtures("browser")

CORS = {"Access-Control-Allow-Origin": "*"}


@pytest.fixture
def listeners():
    """A TCP and a UDP socket on loopback, which nothing should reach."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        yield tcp, udp


def reached(listeners):
    return select.select(listeners, [], [], 0)[0]


def test_the_browser_has_no_network_even_with_nothing_intercepted(browser, listeners):
    tcp, udp = (listener.getsockname()[1] for listener in listeners)
    script = f"""async () => {{
        const call = new RTCPeerConnection({{iceServers: [
            {{urls: 'stun:127.0.0.1:{udp}'}},
            {{urls: 'turn:127.0.0.1:{tcp}?transport=tcp', username: 'a', credential: 'b'}},
        ]}});
        call.createDataChannel('a');
        await call.setLocalDescription();
        await new Promise(done => setTimeout(done, 1000));
    }}"""

    async def try_to_connect(profile):
        tab = await profile.new_page()
        await tab.evaluate(script)
        for host in ("127.0.0.1", "localhost"):
            with pytest.raises(Exception, match="ERR_NAME_NOT_RESOLVED"):
                await (await profile.new_page()).goto(f"http://{host}:{tcp}/")

    browser.chromium().run(try_to_connect)
    assert not reached(listeners)


def test_only_scripts_and_data_are_fetched(engine, site, listeners):
    there = f"127.0.0.1:{listeners[0].getsockname()[1]}"
    markup = (
        f"<link rel=preconnect href=//{there}><link rel=prefetch href=//{there}/next>"
        f"<link rel=stylesheet href=//{there}/a.css><img src=//{there}/a.png>"
        f"<video src=//{there}/a.mp4></video><iframe src=//{there}/frame></iframe>"
        f"<style>@font-face {{font-family: a; src: url(//{there}/a.woff)}} p {{font-family: a}}</style>"
        f'<script type=speculationrules>{{"prefetch": [{{"urls": ["//{there}/soon"]}}]}}</script>'
    )
    script = (
        f"new WebSocket('ws://{there}'); new EventSource('//{there}/events');"
        f"navigator.sendBeacon('//{there}/beacon'); open('//{there}/popup');"
        f"new Worker(URL.createObjectURL(new Blob([`new WebSocket('ws://{there}')`])));"
        "navigator.serviceWorker.register('/worker.js');"
        "fetch('/pumps', {method: 'DELETE'}).catch(() => {});"
        "show(`<p>WebRTC is ${typeof RTCPeerConnection}.`)"
    )
    run = engine.sync(rendered(site.put("/app", app(script, around=markup))))
    assert run.texts == ["WebRTC is undefined."]
    assert site.hits == [("/app", 200)]
    assert not reached(listeners)


def test_the_address_guard_holds_for_a_pages_requests(engine, listeners):
    private = f"http://127.0.0.1:{listeners[0].getsockname()[1]}/admin"
    asked = []

    def answer(request):
        asked.append(str(request.url))
        shell = showing(private).encode()
        return httpx.Response(200, headers={"Content-Type": "text/html"}, content=iter([shell]))

    engine.env = replace(engine.env, policy=AddressPolicy(), transport=httpx.MockTransport(answer))
    run = engine.sync(rendered("http://app.test/"))
    assert (run.reasons, asked) == (["request_failed"], ["http://app.test/"])
    assert not reached(listeners)


def test_robots_txt_holds_for_the_requests_of_a_sites_pages(engine, site):
    site.put("/robots.txt", "User-agent: *\nDisallow: /private")
    run = engine.sync(rendered(site.put("/", showing("/private")), discover="crawl"))
    assert "robots.txt" in run.result.failures[0].message
    assert {path for path, _ in site.hits} == {"/", "/robots.txt"}


def test_secrets_go_only_to_the_source_and_no_page_can_name_one(engine, site):
    environ = {"DELTASYNC_SECRET_KEY": "hunter2hunter2", "DELTASYNC_SECRET_KEY_HOSTS": "127.0.0.1"}
    engine.env = replace(engine.env, secrets=EnvSecrets(environ))
    received = []

    def echo(request):
        received.append((request.headers["X-Key"], request.headers["X-Stolen"]))
        return 200, CORS, f"<p>The key is {request.headers['X-Key']}.".encode()

    with Site() as other:
        site.pages["/echo"] = other.pages["/echo"] = echo
        script = (
            "const ask = {headers: {'X-Stolen': '${secret:KEY}'}};"
            f"show(await load('/echo', ask) + await load('{other.url('/echo')}', ask))"
        )
        run = engine.sync(
            rendered(site.put("/app", app(script)), headers={"X-Key": "${secret:KEY}"})
        )
    assert received == [("hunter2hunter2", None), (None, None)]
    assert run.texts and "hunter2" not in run.texts[0]


def test_a_page_reads_another_origin_only_if_that_allows_it(engine, site):
    with Site() as other:
        closed = other.put("/closed", page(A="Private."))
        site.put("/detour", status=302, headers={"Location": closed})
        urls = [other.put("/open", page(B="Public."), headers=CORS), closed]
        script = f"show((await Promise.all({urls}.map(url => load(url).catch(() => '')))).join(''))"
        assert engine.sync(rendered(site.put("/app", app(script)))).texts == ["Public."]
        detour = engine.sync(rendered(site.put("/sly", showing("/detour"))))
        assert (detour.rows, detour.reasons) == ([], ["request_failed"])
