from deltasync import Client
from tests.support.site import page


def test_a_dry_run_says_when_it_found_changes(tmp_path, site):
    url = site.put("/a", page(A="One."))
    with Client(tmp_path, allow_named_hosts=True) as client:
        assert "found changes" in client.sync(url, dry_run=True).message
        assert client.sync(url).message is None
        assert client.sync(url, dry_run=True).message is None
