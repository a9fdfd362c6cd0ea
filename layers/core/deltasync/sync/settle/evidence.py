"""What a run's observations say of each page: who lists it, what it holds, and whether it is gone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from deltasync.delta.pairing import Diff
from deltasync.log.state import DocumentState, document_from
from deltasync.sync.messages import Observation
from deltasync.sync.settle.ledger import Account, Ledger


@dataclass(slots=True, eq=False)
class Page:
    url: str
    old: DocumentState | None
    listers: set[int] = field(default_factory=set)
    sightings: list[Observation] = field(default_factory=list)  # those that read or confirm it
    gone: set[int] = field(
        default_factory=set
    )  # the sources that met a 404, a 410 or a permanent redirect there
    # What settling makes of that:
    owners: list[str] = field(default_factory=list)  # none: it goes
    chosen: Observation | None = None
    diff: Diff | None = None
    held: bool = False

    @property
    def old_owners(self) -> list[str]:
        return self.old.owners if self.old else []


def gather(ledger: Ledger) -> dict[str, Page]:
    """Every page that the run saw, or that one of its sources had."""
    pages = {url: Page(url, document) for url, document in _owned(ledger)}
    by_alias = defaultdict(list)
    for known in pages.values():
        for alias in known.old.aliases if known.old else ():
            by_alias[alias].append(known)

    def page(url: str) -> Page:
        if url not in pages:
            pages[url] = Page(url, ledger.job.state.document(url))
        return pages[url]

    for account in ledger.accounts.values():
        for observation in account.observations:
            if observation.kind in ("listing", "records"):
                continue
            _refuse_new_gate(observation, by_alias.get(observation.requested, []))
            if observation.status in ("failed", "skipped"):
                _protect(
                    account,
                    observation,
                    page(observation.requested),
                    by_alias.get(observation.requested, []),
                )
            else:
                _note(observation, page(observation.requested), page(observation.url))
    return {url: found for url, found in pages.items() if found.old or found.sightings}


def _owned(ledger: Ledger) -> Iterator[tuple[str, DocumentState]]:
    state, had = (
        ledger.job.state,
        [account.before for account in ledger.accounts.values() if account.before],
    )
    if any(source.documents > 1 for source in had):
        for url, value in state.documents.items():
            if any(owner in ledger.by_name for owner in value["owners"]):
                yield url, document_from(value)
    else:
        for url in sorted({source.sole for source in had if source.sole}):
            if document := state.document(url):
                yield url, document


def _refuse_new_gate(observation: Observation, redirected_to: list[Page]) -> None:
    """A worker cannot tell that the URL of a sign-in form used to lead to a known page."""
    gate = observation.seen and observation.seen.get("gate")
    if gate and any(page.old and page.old.seen.get("gate") != gate for page in redirected_to):
        message = "a sign-in form stands in place of the page: send credentials in `headers`"
        observation.status = "failed"
        observation.error = {"reason": gate, "message": message, "transient": False, "attempts": 1}


def _note(observation: Observation, requested: Page, reached: Page) -> None:
    if requested is not reached:
        requested.gone.add(observation.source)
    if observation.status == "gone":
        reached.gone.add(observation.source)
    elif observation.status != "left":
        reached.listers.add(observation.source)
        reached.sightings.append(observation)


def _protect(
    account: Account, observation: Observation, page: Page, redirected_to: list[Page]
) -> None:
    """A URL that could not be read is still listed, and so is the page that it used to redirect to."""
    for known in (page, *redirected_to):
        if account.name in known.old_owners:
            known.listers.add(account.position)
    if redirected_to and observation.kind in ("start", "link"):
        account.complete = account.empty = (
            False  # the crawl could not go on through that page's links
        )
