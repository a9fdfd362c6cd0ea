import os

import pytest

from deltasync import Client
from tests.cli.conftest import cli  # noqa: F401
from tests.mirror.places import Postgres, Sqlite
from tests.mirror.server import Server, need_pgvector
from tests.support.embeddings import Endpoint

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")


@pytest.fixture
def client(tmp_path, monkeypatch):
    """A client of the store that commands use by default."""
    monkeypatch.chdir(tmp_path)
    with Client(allow_named_hosts=True) as opened:
        yield opened


@pytest.fixture
def sync(client):
    return lambda *sources: client.sync(*sources, requests_per_second=10_000, force=True)


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture
def postgres(server):
    return Postgres(server.new_database())


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    return (
        Sqlite(str(tmp_path / "docs.db"))
        if request.param == "sqlite"
        else request.getfixturevalue("postgres")
    )


@pytest.fixture
def vector_place(place):
    if isinstance(place, Postgres):
        need_pgvector(place.target)
    return place


@pytest.fixture
def endpoint(site, monkeypatch):
    served = Endpoint(site)
    for name, value in served.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("deltasync.clock.Clock.backoff_s", lambda *_: 0)
    return served
