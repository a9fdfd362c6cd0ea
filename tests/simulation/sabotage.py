"""The engine with one safeguard removed, or with a fault that another system has shipped. Each takes a monkeypatch."""

from collections import Counter

from deltasync.errors import ConditionFailed, Fenced
from deltasync.log import commit as commits
from deltasync.log.runs import RUN, Run, load_run, receipt_of
from deltasync.ops import collect
from deltasync.storage.ports import Write
from deltasync.sync import commit as commit_step
from deltasync.sync import leased_run, settle
from deltasync.sync.settle import ceiling, completeness
from deltasync.sync.settle.guards import removals
from deltasync.sync.stage import page as stage_page
from tests.simulation.seeds import caught_from


def _drop_requirements(patch, *names):
    whole = commits.Commit.requirements
    patch.setattr(
        commits.Commit,
        "requirements",
        lambda self: {k: v for k, v in whole(self).items() if k not in names},
    )


def _before_collecting(patch, extra):
    usual = collect.collect
    patch.setattr(
        collect, "collect", lambda store, stream: (extra(store, stream), usual(store, stream))
    )


def _on_refused_commit(patch, react):
    def apply(store, commit):
        run = commit.lease.run
        try:
            store.log.transact(
                run.stream, commit.writes(receipt_of(store, commit.result), store.clock.now_ms())
            )
        except ConditionFailed:
            return react(store, commit)
        return load_run(store, run.run_id).result

    patch.setattr(commit_step, "commit_transaction", apply)


@caught_from(20)
def no_fence(patch):
    _drop_requirements(patch, "holder", "epoch")


@caught_from(12)
def no_state_check(patch):
    _drop_requirements(patch, "state")


@caught_from(9)
def no_receipt_condition(patch):
    patch.setattr(
        Run, "write", lambda self, update, **require: Write(RUN + self.run_id, update, require)
    )


@caught_from(43)
def etags_saved_when_fetched(patch):
    saved, compare, trusted = {}, stage_page.PageChecker._compare, stage_page.PageChecker._trusted

    def save(self, task, response):
        if response.outcome == "content":
            saved[self._leased.clock.scheduler, task.url] = response.validators.etag
        return compare(self, task, response)

    def use(self, task, document):
        seen, etag = (
            trusted(self, task, document),
            saved.get((self._leased.clock.scheduler, task.url)),
        )
        return seen and seen | {"etag": etag}

    patch.setattr(stage_page.PageChecker, "_compare", save)
    patch.setattr(stage_page.PageChecker, "_trusted", use)


@caught_from(36)
def no_removal_guard(patch):
    patch.setattr(removals, "removal_hold", lambda *_: None)


@caught_from(154)
def a_failed_listing_counts_as_complete(patch):
    patch.setattr(completeness, "_judge", lambda *_: completeness.Completeness(True))


@caught_from(0)
def no_ceiling(patch):
    def admit_all(leased, pages, record_sets):
        return ceiling.Admission(pages, record_sets, Counter(), billed=0, needed=0, refused=False)

    patch.setattr(settle, "admit", admit_all)


@caught_from(54)
def the_collector_reads_the_head_first(patch):
    def garbage(self):
        needed = self._reader.from_state(lambda state: set(state.refs()))
        return {ref: size for ref, (size, _) in self._of_ended_runs() if ref not in needed}

    patch.setattr(collect._Collector, "garbage", garbage)


@caught_from(3)
def the_collector_takes_what_is_not_yet_published(patch):
    """As in SlateDB's RFC 0029."""
    spent = collect._Collector._is_spent
    patch.setattr(
        collect._Collector,
        "_is_spent",
        lambda self, ref, run_id, run: (
            spent(self, ref, run_id, run) or bool(run and not run.receipt and "stage" not in ref)
        ),
    )


@caught_from(3)
def the_collector_takes_the_receipts_of_dead_runs(patch):
    """As in SlateDB 352, where the object that fenced an old writer was collected."""

    def erase(store, stream):
        for key, item in store.log.query(stream, RUN, limit=99):
            if '"failed"' in item.get("receipt", ""):
                store.log.transact(stream, [Write(key, {"receipt": None})])

    _before_collecting(patch, erase)


@caught_from(5)
def an_idle_head_expires(patch):
    """As in Delta 1410, where a TTL removed the coordination item."""

    def expire(store, stream):
        head = store.log.get(stream, "head") or {}
        if store.clock.now_ms() - head.get("heartbeat_ms", 2**63) > 90_000:
            store.log.transact(stream, [Write("head", delete=True)])

    _before_collecting(patch, expire)


@caught_from(18)
def a_refused_commit_cleans_up(patch):
    """As in Iceberg 7151, where a resent commit looked like a conflict."""

    def clean_up(store, commit):
        if (result := load_run(store, commit.lease.run.run_id).result) is None:
            raise Fenced("refused")
        store.objects.delete([f"streams/default/{commit.manifest}"] if commit.manifest else [])
        return result

    _on_refused_commit(patch, clean_up)


@caught_from(2)
def a_retry_does_not_know_its_own_write(patch):
    """As in SlateDB 819."""
    _on_refused_commit(patch, lambda store, commit: commit.lease.run.describe(outcome="failed"))


@caught_from(4)
def a_heartbeat_requires_the_last_one(patch):
    """As in dynamolock 280: one that is applied and reported as failed then costs the lease."""
    sent = {}

    def beat(store, lease):
        owner, now_ms = (store.clock.scheduler, lease.run.run_id), store.clock.now_ms()
        last = {"heartbeat_ms": sent[owner]} if owner in sent else {}
        try:
            store.log.transact(
                lease.run.stream, [Write("head", {"heartbeat_ms": now_ms}, lease.fence | last)]
            )
        except ConditionFailed:
            raise Fenced("the heartbeat is not ours") from None
        sent[owner] = now_ms

    patch.setattr(leased_run, "heartbeat", beat)
