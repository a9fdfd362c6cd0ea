import json

import pytest

from deltasync import Client, CursorGap, StoreUnavailable
from deltasync.cli.main import main
from deltasync.client.polling import follow
from deltasync.clock import Clock
from deltasync.log.read.queries import LogQueries
from deltasync.model.queries import ChangesQuery
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.support.engine import Engine
from tests.support.site import page


class Script(Clock):
    """Each sleep is the time in which the next thing happens."""

    def __init__(self, *steps):
        self.steps = list(steps)

    def sleep(self, seconds):
        self.steps.pop(0)()


def test_a_follower_waits_outlasts_an_outage_and_notices_a_rebuilt_stream(engine, site):
    rebuilt, now = Engine(Store(MemoryLog(), MemoryObjects())), [engine]
    for n in range(3):
        rebuilt.sync(site.put("/p", page(A=f"Other {n}.")))

    def read(query):
        if now[-1] is None:
            raise StoreUnavailable("down")
        return LogQueries(now[-1].store, "default").changes(query)

    def commit():
        engine.sync(site.put("/p", page(A="One.")))

    clock = Script(
        lambda: None, lambda: now.append(None), commit, now.pop, lambda: now.append(rebuilt)
    )
    found = follow(read, ChangesQuery(), 5, clock)
    assert (next(found).cursor, [row.text for row in next(found).rows]) == (0, ["One."])
    with pytest.raises(CursorGap):
        next(found)
    assert clock.steps == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("changes --net --source list", [("UPDATED", True)]),
        (
            "changes --event new --event superseded --source list --summary",
            [("NEW", False), ("SUPERSEDED", False)],
        ),
        ("changes --after 1 --event NEW,REMOVED", []),
        ("history --key 7", [("NEW", True), ("SUPERSEDED", False), ("UPDATED", True)]),
        ("history {url}", [("NEW", True)]),
    ],
)
def test_the_commands_filter(tmp_path, site, capsys, words, expected):
    url = site.put("/p", page(A="One."))
    with Client(tmp_path, allow_named_hosts=True) as client:
        for n in range(2):
            listing = {
                "name": "list",
                "url": site.put("/r.json", [{"id": 7, "n": n}]),
                "records": {"key": ["id"]},
            }
            client.sync(url, listing, requests_per_second=1000)
    command = [*words.format(url=url).split(), "--store", str(tmp_path)]
    assert main(command) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert sorted((row["event"], bool(row["text"])) for row in rows) == expected
    assert main([*command, "--format", "text"]) == 0
    assert bool(capsys.readouterr().out) == bool(expected)
