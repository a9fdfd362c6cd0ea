import httpx
from openapi_spec_validator import validate

from deltasync.api.routes import ROUTES


def test_the_server_describes_itself(server):
    document = httpx.get(f"{server}/openapi.json", trust_env=False).json()
    validate(document)
    assert document["servers"] == [{"url": "/"}]
    for route in ROUTES:
        assert document["paths"][route.path][route.method.lower()]["security"] == []
