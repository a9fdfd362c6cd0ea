import httpx
import pytest

from deltasync import Client
from deltasync.web.app import App
from deltasync.web.place import ServedPlace
from tests.support.serving import serving


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path / "store", allow_named_hosts=True) as opened:
        yield opened


@pytest.fixture
def web(client):
    with client.background() as starter:
        place = ServedPlace(starter.folder, presence=starter.presence())
        transport = httpx.WSGITransport(App(starter, "default", place=place))
        yield httpx.Client(transport=transport, base_url="http://127.0.0.1:8377")


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "store", "--allow-named-hosts") as url:
        yield url
