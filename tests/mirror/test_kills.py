"""From one version of a site to the next, with real processes killed part-way."""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from deltasync.mirror.vectors import VectorMirror
from tests.mirror.places import CountingEmbedder, held_by, open_qdrant, snapshot, texts_of
from tests.support.site import page

CORPUS = os.environ.get("DELTASYNC_CORPUS")
ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


@pytest.fixture(params=["generated", *(["html-hatch"] if CORPUS else [])])
def publish(request, site, sync):
    urls = {}

    def generated(version):
        """Of each page, one section stays, one changes and one moves; and pages come and go."""
        site.pages.clear()
        for n in range(version * 2, version * 2 + 12):
            sections = {
                "Same": f"Kept {n}.",
                "Edited": f"Text {n} of {version}.",
                f"Moved{version}": f"Goes {n}.",
            }
            yield site.put(f"/{n}.html", page(**sections))

    def call(version):
        if request.param == "generated":
            urls.update(dict.fromkeys(generated(version)))
        else:
            served = site.put_folder(Path(CORPUS, request.param, f"v{version}"))
            urls.update(dict.fromkeys(url for url in served if url.endswith(".html")))
        assert sync(*urls).cursor == version

    return call


def kill_at(step, target):
    done = subprocess.run([sys.executable, "-m", "tests.mirror.doomed", str(step), target], env=ENV)
    assert done.returncode == -signal.SIGKILL


def test_a_killed_table_stays_at_a_whole_cursor_and_ends_equal_to_the_snapshot(
    place, publish, client, cli
):
    seeded = random.Random(7)
    publish(1)
    kill_at(seeded.randrange(3, 16), place.target)
    assert cli("mirror", place.target).status == 0
    publish(2)
    for step in seeded.sample(range(2, 40), 2):
        kill_at(step, place.target)
        assert (place.cursor(), place.rows()) == (1, snapshot(client, 1))
    assert cli("mirror", place.target).status == 0
    assert (place.cursor(), place.rows()) == (2, snapshot(client))


def test_a_killed_vector_mirror_ends_equal_to_the_snapshot_and_embeds_nothing_twice(
    publish, client
):
    seeded = random.Random(7)
    for version in (1, 2):
        publish(version)
        kill_at(
            seeded.randrange(2, 7) * 4 + version + 1, "qdrant"
        )  # just before the store adds, then just after
        mirror = VectorMirror("ledger", CountingEmbedder(), open_qdrant, model="fake")
        assert held_by(mirror.store) != texts_of(client)
        assert mirror.update(client) == version
        assert held_by(mirror.store) == texts_of(client)
        mirror.store.client.close()
    assert sorted(CountingEmbedder.seen()) == sorted(
        {row.text for row in client.changes() if row.text}
    )
