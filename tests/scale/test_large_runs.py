"""100,000 pages in one run, against the limits that the emulators do not enforce. Plan is real; batches stand in."""

import gc
import json
from collections import Counter
from dataclasses import dataclass, field

import pytest

from deltasync.identity.urls import host_of
from deltasync.log.commit import Commit
from deltasync.log.last_checked import TAG_CHARS, note_check
from deltasync.log.lease import Lease
from deltasync.log.runs import RUN, Run, load_run, receipt_of
from deltasync.log.state import to_value
from deltasync.model.request import Request
from deltasync.model.result import Discovery, Failure, Hold
from deltasync.storage.ports import MAX_WRITES, Write
from deltasync.sync import steps
from deltasync.sync.dead_letters.compose import INLINE_BYTES
from deltasync.sync.dead_letters.crashes import STACK_CHARS
from deltasync.sync.env import Sizes
from deltasync.sync.messages import BatchResult, DiscoveredUrls
from deltasync.sync.observations import MESSAGE_CHARS
from deltasync.sync.settle.refetched import MAX_MISSED
from deltasync.sync.staged_objects import StagedObjects
from functions.stage.app import RESERVE_S
from tests.stack.test_limits import MAX_HISTORY_EVENTS
from tests.support.aws_stack import MAX_PAYLOAD_BYTES
from tests.support.aws_template import Template

PAGES = 100_000
SITE = "https://example.org/"
RUN_ID = "run-20260101T000000000-0123456789ab-default"
RATE = Request.model_fields["requests_per_second"].default
MAX_ITEM_BYTES, MAX_TRANSACTION_BYTES = 400_000, 4_000_000
EVENTS, EVENTS_PER_WAVE, EVENTS_PER_BATCH = 25, 11, 9  # tests/stack/test_limits.py counts them


@pytest.fixture(autouse=True)
def without_cycle_collection():
    """It would take half of the time."""
    gc.disable()
    yield
    gc.enable()


@dataclass
class Course:
    asked: Counter = field(default_factory=Counter)
    waves_s: list = field(default_factory=list)  # how long each takes at the default rate
    events: int = EVENTS
    payload_bytes: int = 0


def drive(engine, sources, findings=lambda task: ()):
    """The request is staged as it is, since checking a long list takes seconds."""
    scratch, course = StagedObjects(engine.env, "default", RUN_ID), Course()
    run = Run(
        RUN_ID, engine.clock.now_ms(), scratch.put({"sources": sources, "maxCostUsd": "1"}), "work"
    )
    engine.store.log.transact("default", [Write(RUN + RUN_ID, to_value(run))])
    assert steps.begin(engine.env, RUN_ID)
    wave = steps.plan(engine.env, RUN_ID)
    while wave.batches:
        batches = [scratch.batch(name).tasks for name in wave.batches]
        found = [[finding for task in tasks for finding in findings(task)] for tasks in batches]
        results = [scratch.put(BatchResult(findings=each)) for each in found]
        note(course, batches, [wave, results, [RUN_ID] * len(results)])
        wave = steps.plan(engine.env, RUN_ID, wave.plan, results)
    assert scratch.plan(wave.plan).stopped is None
    return course


def note(course, batches, payload):
    by_host = [Counter(host_of(task.url) for task in tasks) for tasks in batches]
    assert sum(map(len, by_host)) == len(set().union(*by_host)), "a host is in two batches"
    course.asked.update(task.url for tasks in batches for task in tasks if task.kind != "listing")
    course.waves_s.append(max(max(counts.values()) for counts in by_host) / RATE)
    course.events += EVENTS_PER_WAVE + EVENTS_PER_BATCH * len(batches)
    course.payload_bytes = max(course.payload_bytes, len(json.dumps(payload)))


def assert_fits(course):
    template = Template()
    assert (len(course.asked), course.asked.total()) == (PAGES, PAGES)
    assert course.events < MAX_HISTORY_EVENTS / 2
    assert course.payload_bytes < MAX_PAYLOAD_BYTES / 10
    assert max(course.waves_s) < template.properties("StageFunction")["Timeout"] - RESERVE_S
    assert sum(course.waves_s) < template.definition()["TimeoutSeconds"] / 10


def test_a_sitemap_of_one_host(engine):
    listing = DiscoveredUrls(0, "sitemap", pages=[(f"{SITE}{n}", None) for n in range(PAGES)])
    assert_fits(
        drive(
            engine,
            [{"url": SITE, "discover": "sitemap"}],
            lambda task: [listing] * (task.url == SITE),
        )
    )


@pytest.mark.parametrize(
    "url", ["https://example.org/{}", "https://{}.example.org/"], ids=["one host", "all hosts"]
)
def test_a_list_of_urls(engine, url):
    assert_fits(drive(engine, [{"url": url.format(n)} for n in range(PAGES)]))


def test_a_crawl_whose_pages_nearly_all_lie_at_the_greatest_depth(engine):
    """No shape needs more waves: one for each level, and then all that the last level takes."""
    depth = 500

    def findings(task):
        if task.depth == depth:
            return []
        numbers = range(depth, PAGES) if task.depth == depth - 1 else [task.depth + 1]
        return [
            DiscoveredUrls(0, root=SITE, depth=task.depth, links=[f"{SITE}{n}" for n in numbers])
        ]

    assert_fits(drive(engine, [{"url": SITE, "discover": "crawl", "maxDepth": depth}], findings))


def test_the_longest_run_ends_before_its_execution_times_out():
    template = Template()
    slowest_wave_s = template.properties("StageFunction")["Timeout"]
    assert Sizes().max_waves * slowest_wave_s < template.definition()["TimeoutSeconds"]


def test_the_largest_commit_fits_its_items_and_its_transaction(engine):
    _, run_id, _ = engine.prepare({"name": "none"}, op="forget")
    run, url, message = load_run(engine.store, run_id), SITE + "a" * 2000, "語" * MESSAGE_CHARS
    result = run.describe(
        outcome="committed",
        failures=[Failure(url=url, source=url, reason="timeout", message=message)] * 1000,
        held=[Hold(source=url, reason="capped", message=message)] * 1000,
        discovered=[Discovery(source=url, method="crawl", pages=PAGES, complete=True)] * 1000,
    )
    (most_sources,) = (rule.max_length for rule in Request.model_fields["sources"].metadata)
    notes = note_check(
        run.work,
        [str(n) for n in range(most_sources)],
        run.accepted_ms,
        run.accepted_ms,
        {"until_ms": 0, "missed": ["0" * TAG_CHARS] * MAX_MISSED},
    )
    writes = Commit(Lease(run), result, "state", "manifest", also=notes).writes(
        receipt_of(engine.store, result), 0
    )
    kept_bytes = INLINE_BYTES + 4 * (
        STACK_CHARS + MESSAGE_CHARS
    )  # a run's item may hold a request and a crash too
    sizes = [
        kept_bytes + sum(len(f"{k}{v}".encode()) for k, v in write.update.items())
        for write in writes
    ]
    assert (
        len(writes) <= MAX_WRITES
        and max(sizes) < MAX_ITEM_BYTES
        and sum(sizes) < MAX_TRANSACTION_BYTES
    )
