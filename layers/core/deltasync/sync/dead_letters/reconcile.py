"""Keeping the dead letters in step with a run: letters for what it could not do, none for what it has now done."""

from deltasync.log.dead_letters import DeadLetters
from deltasync.model.dead_letters import Letter
from deltasync.sync.dead_letters.compose import run_letter, run_letter_id, url_letter, url_letter_id
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan
from deltasync.sync.settle import Settlement
from deltasync.sync.settle.outcomes import RunOutcomes, SourceOutcome

LETTERS_PER_RUN = 100
LETTERS_PER_STREAM = 1000


def file_letters(leased: LeasedRun, plan: Plan, settlement: Settlement) -> list[Letter]:
    """Write the letters of URLs whose retries ran out. Return the letters that the commit, once applied, resolves."""
    letters = DeadLetters(leased.store, leased.run.stream)
    standing = letters.all()
    if not settlement.applied:
        if not leased.settings.dry_run:
            return []
        return [letter for letter in standing if letter.run_id == leased.run.run_id]

    outcomes = settlement.outcomes
    filed = _new_letters(leased, outcomes, {letter.id for letter in standing})
    letters.put(filed)
    if not standing:
        return []
    still_open = {letter.id for letter in filed}
    for name, outcome in outcomes.by_name.items():
        still_open.update(url_letter_id(name, failure) for failure in outcome.checked.failures)
    return [
        letter
        for letter in standing
        if letter.id not in still_open and _is_resolved(letter, leased, plan, outcomes)
    ]


def _new_letters(leased: LeasedRun, outcomes: RunOutcomes, standing: set[str]) -> list[Letter]:
    """Compose a letter for each URL, up to a bound. Past it, one letter for the whole run stands for the rest."""
    transient = [
        (outcome.checked.source, failure)
        for outcome in outcomes
        for failure in outcome.checked.failures
        if failure.error["transient"]
    ]
    room = LETTERS_PER_STREAM - len(standing)
    letters = []
    for source, failure in transient[:LETTERS_PER_RUN]:
        if url_letter_id(source.label, failure) not in standing:
            room -= 1
        if room >= 0:
            letters.append(url_letter(leased.env, leased.run, leased.settings, source, failure))
    if len(letters) < len(transient):
        message = f"{len(transient):,} URLs could not be fetched, and only {len(letters)} have letters of their own"
        letters.append(run_letter(leased.env, leased.run, "many_failures", message))
    return letters


def _is_resolved(letter: Letter, leased: LeasedRun, plan: Plan, outcomes: RunOutcomes) -> bool:
    if letter.kind == "run":
        left_work_behind = plan.stopped or any(outcome.deferred_chunks for outcome in outcomes)
        return letter.id == run_letter_id(leased.run.work) and not left_work_behind
    outcome = outcomes.by_name.get(letter.source or "")
    if outcome is None or outcome.deferred_chunks:
        return False
    return _was_checked_whole(outcome) or _was_checked(letter.url, outcome)


def _was_checked_whole(outcome: SourceOutcome) -> bool:
    if outcome.checked.site:
        return outcome.completeness.discovery_complete
    return outcome.completeness.complete


def _was_checked(url: str | None, outcome: SourceOutcome) -> bool:
    """The letter of a crawl's start page stands for the whole crawl, so that page alone does not resolve it."""
    return any(page.requested == url and page.kind != "start" for page in outcome.checked.pages)
