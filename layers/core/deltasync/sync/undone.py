"""Keeping the dead letters in step with a run: letters for what it could not do, none for what it has now done."""

from deltasync.log.dead_letters import DeadLetters
from deltasync.model.dead_letters import Letter
from deltasync.sync.dead_letters import run_letter, run_letter_id, url_letter, url_letter_id
from deltasync.sync.settle.ledger import Ledger
from deltasync.sync.settle.settlement import Settlement

LETTERS_PER_RUN = 100
LETTERS_PER_STREAM = 1000


def file_letters(settlement: Settlement) -> list[Letter]:
    """Write the letters of exhausted URLs. Returns the letters that the commit, once applied, resolves."""
    ledger, job = settlement.ledger, settlement.ledger.job
    box = DeadLetters(job.store, job.run.stream)
    standing = box.all()
    if not settlement.applied:
        return [
            letter for letter in standing if job.request.dry_run and letter.run_id == job.run.run_id
        ]
    filed = _letters(ledger, {letter.id for letter in standing})
    box.put(filed)
    failing = (
        {url_letter_id(a.name, o) for a in ledger.accounts.values() for o in a.failed}
        if standing
        else set()
    )
    open_ids = failing | {letter.id for letter in filed}
    return [
        letter for letter in standing if letter.id not in open_ids and _is_resolved(letter, ledger)
    ]


def _letters(ledger: Ledger, standing: set[str]) -> list[Letter]:
    """One for each URL, up to a bound. Past it, one letter for the whole run stands for the rest."""
    job = ledger.job
    exhausted = [
        (a.name, o)
        for a in ledger.accounts.values()
        for o in a.failed
        if o.error and o.error["transient"]
    ]
    room, letters = LETTERS_PER_STREAM - len(standing), []
    for name, observation in exhausted[:LETTERS_PER_RUN]:
        room -= url_letter_id(name, observation) not in standing
        if room >= 0:
            letters.append(url_letter(job.env, job.run, job.request, observation))
    if len(letters) < len(exhausted):
        message = f"{len(exhausted):,} URLs could not be fetched, and only {len(letters)} have letters of their own"
        letters.append(run_letter(job.env, job.run, "many_failures", message))
    return letters


def _is_resolved(letter: Letter, ledger: Ledger) -> bool:
    if letter.kind == "run":
        left_behind = ledger.plan.stopped or any(
            account.behind for account in ledger.accounts.values()
        )
        return letter.id == run_letter_id(ledger.job.run.work) and not left_behind
    account = ledger.by_name.get(letter.source or "")
    if account is None or account.behind:
        return False
    whole = account.site.complete if account.site else account.complete
    return whole or any(
        o.requested == letter.url and o.kind != "start" for o in account.observations
    )
