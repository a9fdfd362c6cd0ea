"""A result's long lists come in pages."""

from deltasync.log.commit import Commit, commit_transaction
from deltasync.log.lease import Lease
from deltasync.log.runs import LISTED, load_run, status, whole_status
from deltasync.model.result import Failure, Notice
from deltasync.sync import steps


def test_notices_are_paged_beside_failures(engine):
    run_id = engine.submit("https://example.org/")
    steps.begin(engine.env, run_id)
    run = load_run(engine.store, run_id)
    notices = [Notice(source="s", kind="skipped", message=str(n)) for n in range(2 * LISTED + 1)]
    failures = [Failure(url="u", reason="r", message="m", source="s")]
    result = run.describe(outcome="unchanged", notices=notices, failures=failures)
    pages = [commit_transaction(engine.store, Commit(Lease(run), result, None))]
    while pages[-1].next:
        pages.append(status(engine.store, run_id, pages[-1].next))
    assert [len(page.notices) for page in pages] == [LISTED, LISTED, 1]
    assert [len(page.failures) for page in pages] == [1, 0, 0]
    assert [notice for page in pages for notice in page.notices] == notices
    assert whole_status(engine.store, run_id).notices == notices
