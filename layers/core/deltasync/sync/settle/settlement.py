"""From a finished plan to a commit."""

from dataclasses import dataclass
from typing import Any

from deltasync.log.append import Appender
from deltasync.log.commit import Commit
from deltasync.log.last_checked import note_check
from deltasync.log.objects import Objects, digest_of
from deltasync.model.result import Discovery
from deltasync.storage.ports import Write
from deltasync.storage.temporary import Discard
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan
from deltasync.sync.settle.admission import Admission, admit
from deltasync.sync.settle.ledger import Account, Ledger
from deltasync.sync.settle.page_rows import PageRows
from deltasync.sync.settle.pages import Pages
from deltasync.sync.settle.record_rows import RecordRows
from deltasync.sync.settle.records import record_sets


@dataclass(frozen=True)
class Settlement:
    commit: Commit
    ledger: Ledger
    applied: bool  # the commit carries what the run saw; it is not a dry run, or over its ceiling


def settle(job: LeasedRun, plan: Plan) -> Settlement:
    """Writes the manifest and the next state, which nothing can reach until the commit is applied."""
    ledger = Ledger(job, plan)
    pages, sets = Pages(ledger), record_sets(ledger)
    admission = admit(ledger, pages, sets)
    if job.budget.allowance < 0 or (
        admission.needed > admission.billed and job.request.on_budget == "abort"
    ):
        return _over_budget(ledger, admission)
    _report_limits(ledger, admission)
    objects = Objects(Discard(), job.run.stream) if job.request.dry_run else job.state.objects
    out = Appender(job.lease, job.state, objects, job.env.sizes.object_bytes)
    documents = PageRows(ledger, pages, out).write()
    RecordRows(ledger, sets, out).write()
    if not out.rows and admission.needed > admission.billed:
        return _over_budget(ledger, admission)
    manifest, state = out.finish(documents, ledger.entries(out.cursor))
    report = _report(ledger, admission, out)
    if job.request.dry_run:
        return Settlement(_without_changes(ledger, report), ledger, applied=False)
    if manifest:
        report |= {"outcome": "committed", "cursor": out.cursor, "manifest_id": digest_of(manifest)}
    checked = job.request.op == "sync" and report["outcome"] != "failed" and bool(ledger.accounts)
    result = job.run.describe(**report)
    return Settlement(
        Commit(job.lease, result, state, manifest, out.rows, checked, _notes(ledger)), ledger, True
    )


def _report(ledger: Ledger, admission: Admission, out: Appender) -> dict[str, Any]:
    budget, counts = ledger.job.budget, dict(+out.counts)
    if not out.rows and not ledger.checked_anything:
        first = ledger.failures()[0]
        return _findings(ledger) | {
            "outcome": "failed",
            "message": f"nothing could be checked: {first.message}",
        }
    billed = sum(out.counts[event] for event in ("NEW", "UPDATED", "STATUS_CHANGE"))
    needed_usd = budget.cost_usd(admission.needed) if admission.needed > admission.billed else None
    costs = {"cost_usd": budget.cost_usd(billed), "needed_usd": needed_usd}
    return (
        _findings(ledger)
        | costs
        | {"outcome": "unchanged", "counts": counts, "message": _unknown_names(ledger)}
    )


def _unknown_names(ledger: Ledger) -> str | None:
    unknown = [
        account.name
        for account in ledger.accounts.values()
        if not (account.before and account.before.config)
    ]
    if ledger.job.request.op != "forget" or not unknown:
        return None
    more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
    return f"the stream has no source named {unknown[0][:200]!r}{more}: `deltasync status` lists the names"


def _findings(ledger: Ledger) -> dict[str, Any]:
    discovered = [
        Discovery(
            source=account.name, method=site.method, pages=len(site.seen), complete=site.complete
        )
        for account in ledger.accounts.values()
        if (site := account.site)
    ]
    findings = {"failures": ledger.failures(), "held": ledger.holds(), "discovered": discovered}
    return findings | {"dry_run": ledger.job.request.dry_run}


def _over_budget(ledger: Ledger, admission: Admission) -> Settlement:
    """A run that was stopped early has not seen every page, so only its plan's count is a lower bound."""
    job, plan = ledger.job, ledger.plan
    chunks = plan.fresh if plan.stopped == "budget" else admission.needed
    mend = (
        "raise it"
        if job.request.on_budget == "commit"
        else 'raise it, or catch up in steps with onBudget: "commit"'
    )
    report = {"outcome": "budget_exceeded", "needed_usd": job.budget.cost_usd(chunks)}
    message = f"{job.budget.shortfall(chunks)}: {mend}"
    return Settlement(
        _without_changes(ledger, _findings(ledger) | report | {"message": message}), ledger, False
    )


def _without_changes(ledger: Ledger, report: dict[str, Any]) -> Commit:
    job = ledger.job
    return Commit(job.lease, job.run.describe(**report), job.run.base_state, checked=False)


def _report_limits(ledger: Ledger, admission: Admission) -> None:
    unfinished = {task.source for task in ledger.plan.pending}
    for account in ledger.accounts.values():
        waiting = account.position in unfinished
        if account.behind or (waiting and ledger.plan.stopped == "budget"):
            shortfall = ledger.job.budget.shortfall(admission.needed)
            account.hold(
                "budget", account.behind, f"changes were left behind, since {shortfall}: sync again"
            )
        elif waiting:
            account.hold(
                "capped",
                0,
                "the run reached its limit of steps: split the request, or raise its rate",
            )
        elif account.site and account.site.capped and _leaves_pages_out(account):
            message = f"it stopped at {account.site.capped}, so pages that it has are neither checked nor removed"
            account.hold("capped", 0, message)


def _leaves_pages_out(account: Account) -> bool:
    """A cap that is met on every run is what its user asked for. It is news only when known pages fall outside it."""
    return account.after.documents > sum(o.status != "gone" for o in account.observations)


def _notes(ledger: Ledger) -> list[Write]:
    """Replays leave no note: `asOf` takes a note for a sign that the source's owner has been by."""
    job, plan = ledger.job, ledger.plan
    if job.request.op != "sync" or job.request.as_of or job.request.only or plan.stopped:
        return []
    covered = all(site.complete or site.capped for site in plan.sites.values())
    covered_ms = job.run.accepted_ms if covered and not job.request.resume else plan.covered_ms
    return note_check(job.run.work, list(ledger.by_name), job.run.accepted_ms, covered_ms)
