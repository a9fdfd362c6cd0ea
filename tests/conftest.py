import os

import pytest

from deltasync.storage.local.store import open_local
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.support.engine import Engine
from tests.support.site import Site

os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_SESSION_TOKEN="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    SAM_CLI_TELEMETRY="0",
)
os.environ.pop("AWS_PROFILE", None)


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture(params=["memory", "local", "aws"])
def store(request, tmp_path):
    """An empty store on each back end."""
    if request.param == "memory":
        yield Store(MemoryLog(), MemoryObjects())
    elif request.param == "local":
        with open_local(tmp_path / "store") as local:
            yield local
    else:
        from tests.support.aws import aws_store  # moto takes a second to import

        with aws_store() as deployed:
            yield deployed


@pytest.fixture
def engine():
    """The engine over a store in memory."""
    return Engine(Store(MemoryLog(), MemoryObjects()))


@pytest.fixture
def any_engine(store):
    """The engine over each back end."""
    return Engine(store)
