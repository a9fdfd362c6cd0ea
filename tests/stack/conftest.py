import pytest

from tests.support.aws_stack import deployed
from tests.support.site import page


@pytest.fixture
def stack():
    with deployed() as deployment:
        yield deployment


@pytest.fixture
def urls(site):
    """Two pages, with three sections in all."""
    return [
        site.put("/a", page(Install="Run make.", Use="Call it.")),
        site.put("/b", page(About="A sentinel.")),
    ]
