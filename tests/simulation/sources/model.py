"""What a run may and must do to the live set, given what the sources hold. It uses nothing of the library."""

from dataclasses import dataclass

from tests.simulation.sources.world import (
    ABSENT,
    CALENDAR,
    CHILD,
    CONFIRM_S,
    DATA,
    FEED,
    HOME,
    KEYS,
    MAINTENANCE,
    MIN_IDENTICAL,
    PARENT,
    RECHECK_S,
    REFETCH_S,
    REMARK,
    SHARED,
    SITE_PAGES,
    SITEMAP,
    STAMP,
    STUB,
    TERMS,
    TWIN,
)
from tests.simulation.stored import BILLED, DELETED, Stored, require, unit_of

MAX_TRAP_REQUESTS = 63  # six levels that double
SITE_URLS = (HOME, SITEMAP, FEED, *SITE_PAGES)


@dataclass(frozen=True)
class Ask:
    """What a user asks of one run."""

    names: list[str]
    allowance: int = 1000  # in billed chunks; every page fits the smallest
    on_budget: str = "abort"
    force: bool = False
    drops_discover: bool = False


@dataclass(frozen=True)
class Run:
    ask: Ask
    began_s: float
    result: dict
    rows: list[dict]
    before: dict  # the live version of each unit
    after: dict
    truth: dict

    @property
    def refused(self):
        return self.result["outcome"] == "budget_exceeded"


class Model:
    def __init__(self, log, objects, world, server, tally):
        self._log = log
        self._stored = Stored(objects)
        self._world = world
        self._server = server
        self._tally = tally
        self.live = {}  # rows by id
        self._cursor = 0
        self._genuine = {ABSENT}  # the wording of every version that the sources have had
        self._truth = {}
        self._outside_site = {TERMS}  # the pages that only a source of one page may have
        self._behind = set()  # the units that the last run left stale
        self._changed_s = {}  # by unit: the first run since its truth last changed
        self._error_page_s = {}  # by unit: the last run to which it showed an error page
        self._shrunk_s = {}  # by unit: the first run that had to notice that it is a stub
        self._turns_left = {}  # by unit: how many more runs the ceiling may leave it behind

    def check(self, ask, began_s, result):
        """Take in a run that has ended. Raises Violation."""
        before = self._versions()
        rows = self._follow_log()
        run = Run(ask, began_s, result, rows, before, self._versions(), self._note_truth(began_s))
        self._tally[result["outcome"]] += 1
        self._error_page_s |= dict.fromkeys(self._server.error_pages, began_s)
        if "member" in self._world.names and not self._world.has("site", SHARED):
            self._outside_site.add(SHARED)
        self._check_limits(run)
        for unit in self._world.units:
            if run.after[unit] != run.before[unit]:
                self._check_change(run, unit)
                self._check_cause(run, unit)
            self._check_delay(run, unit)
        self._behind = set(self.stale_units())

    def chunks(self):
        """Return the id and address of each live chunk."""
        return {(chunk_id, row["sourceUrl"]) for chunk_id, row in self.live.items()}

    def stale_units(self):
        return [unit for unit, version in self._versions().items() if version != self._truth[unit]]

    def knows_the_site(self):
        return any(_unit(row) in SITE_PAGES for row in self.live.values())

    def needs_force(self):
        """Tell whether a source has really lost so much that a guard may hold it for good."""
        versions = self._versions()
        return any(self._lost_many(versions, unit) for unit in self._world.units)

    def _follow_log(self):
        commits = self._log.query("default", "commit#", limit=99)[self._cursor :]
        self._cursor += len(commits)
        manifests = [self._stored.json(record["manifest"]) for _, record in commits]
        rows = [row for manifest in manifests for row in self._stored.rows(manifest)]
        for row in rows:
            is_deleted = row["event"] in DELETED
            require(_unit(row) in self._world.units, "noise", f"{_unit(row)} became a page")
            require((row["chunkId"] in self.live) == is_deleted, 8, "a row came twice, or is lost")
            if is_deleted:
                del self.live[row["chunkId"]]
            else:
                self.live[row["chunkId"]] = row
        return rows

    def _versions(self):
        chunks = {unit: [] for unit in self._world.units}
        for row in self.live.values():
            chunks[_unit(row)].append((row["sectionPath"], row["text"]))
        return {unit: tuple(sorted(own)) for unit, own in chunks.items()}

    def _note_truth(self, now_s):
        truth = {unit: self._world.truth(unit) for unit in self._world.units}
        for unit, version in truth.items():
            self._genuine.add(_wording(version))
            if version != self._truth.get(unit):
                self._changed_s[unit] = now_s
        self._truth = truth
        return truth

    def _check_limits(self, run):
        billed = sum(row["event"] in BILLED for row in run.rows)
        require(billed <= run.ask.allowance, 9, f"{billed} chunks were billed")
        require(not (run.refused and run.rows), 9, "a refused run committed")
        left_some = any(hold["reason"] == "budget" for hold in run.result["held"])
        is_partial = run.rows and left_some
        require(not is_partial or run.ask.on_budget == "commit", 9, "abort committed a part")
        require(
            self._server.trap_requests <= MAX_TRAP_REQUESTS, "noise", "a crawl went on in a trap"
        )
        require(len(run.after.get(CALENDAR, ())) <= 1, "noise", "a trap's copies were kept")

    # What a run may change.

    def _check_change(self, run, unit):
        """Text that a source really had gives way only to what it has now, or to an outage that has lasted."""
        if _wording(run.after[unit]) == _wording(run.truth[unit]):
            return
        if not self._had_text(run, unit):
            return
        # A page that a stale link still leads to is kept up to date.
        if unit in SITE_PAGES and _wording(run.after[unit]) == self._present_wording(unit):
            return
        if self._may_be_believed(run, unit):
            self._tally["confirmed outage"] += 1
            return
        # A removal is free, so it does not wait with the page whose link has gone.
        linker_is_believed = any(self._may_be_believed(run, url) for url in self._linkers(unit))
        is_unlinked = linker_is_believed or self._is_behind_error_page(run, unit)
        lost_its_link = run.after[unit] == ABSENT and is_unlinked
        require(lost_its_link, "outage", f"{unit} lost text that its source still has")

    def _present_wording(self, url):
        return _wording(self._world.as_read_by("site", url))

    def _may_be_believed(self, run, unit):
        """Tell whether the error page that a unit showed cannot be told from a change."""
        shown = self._server.error_pages
        if unit not in shown:
            return False
        is_long = shown[unit] == "long error"
        similar = [url for url, kind in shown.items() if (kind == "long error") == is_long]
        on_the_site = [
            url for url in similar if url not in self._outside_site and self._had_text(run, url)
        ]
        if unit not in self._outside_site and len(on_the_site) >= MIN_IDENTICAL:
            return False
        is_collapse = not is_long and not _is_stub(run.before[unit])
        return not is_collapse or run.began_s - self._server.collapsed_since_s[unit] >= CONFIRM_S

    def _check_cause(self, run, unit):
        """Rows say `reread` exactly when the source's wording is as it was."""
        if not (self._is_genuine(run.before[unit]) and self._is_genuine(run.after[unit])):
            return
        is_reread = _wording(run.before[unit]) == _wording(run.after[unit])
        causes = {row.get("cause") for row in run.rows if _unit(row) == unit}
        if is_reread and self._is_in_doubt(unit):
            return
        expected = "reread" if is_reread else None
        require(causes == {expected}, "noise", f"the rows of {unit} have the cause {causes}")
        self._tally["reread"] += is_reread

    def _is_in_doubt(self, unit):
        """Tell whether a page missed the run in which its options were edited, and may have other bytes by now."""
        return unit in self._behind and unit in (HOME, PARENT, TERMS)

    # What a run must change.

    def _check_delay(self, run, unit):
        """A unit may be left stale only for a reason that the manual gives, and for no longer than it says."""
        turns_left = self._turns_left.pop(unit, None)
        shrunk_s = self._shrunk_s.pop(unit, None)
        was_asked = set(self._world.sources_of(unit)) <= set(run.ask.names)
        if run.after[unit] == run.truth[unit] or not was_asked:
            return
        if self._validators_may_hide(run, unit):
            self._tally["hidden change"] += 1
            return
        if self._is_obscured(run, unit) and self._outage_was_believed(run, unit):
            return

        result = run.result
        trouble = result["failures"] + result["held"] + result["notices"]
        is_reported = run.refused or trouble
        require(is_reported, "truth", f"{unit} was left stale in silence")
        if self._is_obscured(run, unit):
            return
        if self._looks_like_an_outage(run, unit) and not run.ask.force:
            return
        if _is_stub(run.truth[unit]) and not _is_stub(run.before[unit]) and not run.ask.force:
            since_s = shrunk_s or run.began_s
            if not run.refused:
                self._shrunk_s[unit] = since_s
            if run.began_s - since_s < CONFIRM_S:
                return
        self._check_ceiling_delay(run, unit, turns_left)

    def _check_ceiling_delay(self, run, unit, turns_left):
        costs = [self._most_billed(run, each) for each in self._world.units]
        is_reread = _wording(run.after[unit]) == _wording(run.truth[unit])
        if is_reread and not run.refused:
            reread_cost = sum(len(self._wanted(run, each)) for each in self._stale_before(run))
            fits = sum(costs) + reread_cost <= run.ask.allowance
            require(not fits, "truth", f"{unit} was not read again")
            return
        require(sum(costs) > run.ask.allowance, "truth", f"{unit} is stale, and all changes fit")
        if run.ask.on_budget == "abort":
            require(run.refused, 9, f"abort left {unit} behind")
            return
        self._tally["deferred"] += 1
        if turns_left is None:
            # Each run admits one at least of the changes that are ahead, and no later one gets ahead.
            turns_left = sum(cost > 0 for cost in costs)
        require(turns_left > 0, "turns", f"{unit} starves")
        self._turns_left[unit] = turns_left - 1

    def _most_billed(self, run, unit):
        """Return the most that a unit's real change can cost in this run."""
        if unit in self._server.error_pages:
            return 2
        if unit == CALENDAR:
            return self._server.has_trap
        if unit == MAINTENANCE:
            return "refresh" in self._server.error_pages.values()
        is_doubled = unit == SHARED and self._server.twin_lags
        wanted = self._wanted(run, unit)
        is_reread = _wording(run.before[unit]) == _wording(wanted)
        if is_reread and not is_doubled and not self._is_in_doubt(unit):
            return 0
        return len(set(wanted) - set(run.before[unit])) + 2 * is_doubled

    def _wanted(self, run, unit):
        """Return the version that a run tries to admit. A stale link may still lead to a page that has left."""
        has_stayed = unit in SITE_PAGES and run.truth[unit] == ABSENT and run.after[unit] != ABSENT
        return self._world.as_read_by("site", unit) if has_stayed else run.truth[unit]

    def _stale_before(self, run):
        return [unit for unit in self._world.units if run.before[unit] != run.truth[unit]]

    def _validators_may_hide(self, run, unit):
        if run.ask.force:
            return False
        if (
            self._server.validators == "constant"
            and run.began_s - self._changed_s[unit] < REFETCH_S
        ):
            return True
        # No lastmod tells that an error page which was committed has healed.
        is_under_lastmod = self._server.has_lastmod and unit in SITE_PAGES
        if not is_under_lastmod or self._is_genuine(run.after[unit]):
            return False
        return run.began_s - self._error_page_s.get(unit, 0) < RECHECK_S

    def _is_obscured(self, run, unit):
        """Tell whether an outage or a user's slip kept this run from learning the truth of a unit."""
        server = self._server
        if unit in KEYS or unit == TERMS:
            return (DATA if unit in KEYS else TERMS) in server.outages
        if run.ask.drops_discover or (unit == SHARED and server.twin_lags):
            return True
        # To remove a page, or to hand it to another source, takes a complete listing.
        needs_whole_site = run.truth[unit] == ABSENT or len(self._world.sources_of(unit)) > 1
        if needs_whole_site:
            return server.has_trap or any(url in server.outages for url in SITE_URLS)
        return any(url in server.outages for url in (unit, SITEMAP, *self._linkers(unit)))

    def _outage_was_believed(self, run, unit):
        """Tell whether the stream has taken an outage for content, as it must with no text of its own to go by."""
        listing, members = (DATA, KEYS) if unit in KEYS else (SITEMAP, SITE_PAGES)
        has_none = not any(run.before.get(member) for member in members)
        if has_none and self._server.outages.get(listing) == "empty":
            return True
        is_new = run.before[unit] == ABSENT
        if is_new and self._server.error_pages.get(unit) == "refresh":
            return True
        return self._is_behind_error_page(run, unit) or not self._is_genuine(run.after[unit])

    def _is_behind_error_page(self, run, unit):
        """Tell whether a crawl's way to a page leads through one of which the stream has no real text."""
        return any(
            url in self._server.error_pages and not self._has_text(run.after[url])
            for url in self._linkers(unit)
        )

    def _linkers(self, unit):
        if not self._world.crawled or unit not in (*SITE_PAGES, CALENDAR):
            return ()
        return (HOME, PARENT) if unit == CHILD else (HOME,)

    def _looks_like_an_outage(self, run, unit):
        """Tell whether a unit goes with many others, or is a start page that lost all its text as they went."""
        if unit != HOME:
            return self._lost_many(run.before, unit)
        is_rewritten = set(run.before[HOME]).isdisjoint(run.truth[HOME])
        return is_rewritten and any(self._lost_many(run.before, url) for url in SITE_PAGES)

    def _lost_many(self, versions, unit):
        lost = [each for each in versions if versions[each] and self._truth[each] == ABSENT]
        together = [each for each in lost if (each in KEYS) == (unit in KEYS)]
        return unit in lost and len(together) >= self._world.min_removals

    def _had_text(self, run, url):
        return self._has_text(run.before.get(url, ABSENT))

    def _has_text(self, version):
        return version != ABSENT and self._is_genuine(version)

    def _is_genuine(self, version):
        return _wording(version) in self._genuine


def _unit(row):
    """A twin is its page, and every day of the calendar is the calendar."""
    unit = unit_of(row)
    if unit.startswith(f"{CALENDAR}?day="):
        return CALENDAR
    return SHARED if unit == TWIN else unit


def _wording(version):
    """Return a version without what only options put in or leave out."""
    return tuple(
        (path, text.replace(f"\n\n{REMARK}", "").replace(STAMP, "")) for path, text in version
    )


def _is_stub(version):
    return any(text.startswith(STUB) for _, text in version)
