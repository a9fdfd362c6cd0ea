"""The engine without one of its safeguards against faulty sources and users. Each takes a monkeypatch."""

from dataclasses import replace

import httpx

from deltasync.discover import xml_entries
from deltasync.fetch import responses
from deltasync.fetch.redirects import RedirectChain
from deltasync.records import json_records
from deltasync.sync import settle
from deltasync.sync.plan import lost_batches, repeats, waves
from deltasync.sync.refetch import RefetchSchedule
from deltasync.sync.settle import ceiling, refetched
from deltasync.sync.settle.guards import error_pages, removals
from deltasync.sync.settle.pages import decide, twins
from deltasync.sync.settle.sources import CheckedSource
from deltasync.sync.stage import links
from deltasync.sync.stage import page as stage_page
from deltasync.sync.stage.record_rereads import RecordRereads
from tests.simulation.seeds import caught_from


def _always(patch, owner, name, answer):
    patch.setattr(owner, name, lambda *_, **__: answer)


# Hidden changes.


@caught_from(1)
def validators_are_believed_for_ever(patch):
    patch.setattr(RefetchSchedule, "must_refetch", lambda self, *_: self.leased.settings.force)


@caught_from(62)
def force_believes_validators(patch):
    usual = RefetchSchedule.must_refetch

    def must_refetch(self, *arguments):
        return not self.leased.settings.force and usual(self, *arguments)

    patch.setattr(RefetchSchedule, "must_refetch", must_refetch)


@caught_from(277)
def a_missed_refetch_is_forgotten(patch):
    _always(patch, refetched, "unconfirmed_urls", ())


@caught_from(8161)
def a_refetch_behind_an_error_page_is_forgotten(patch):
    patch.setattr(refetched, "GUARD_REASONS", ())


@caught_from(7)
def other_headers_are_the_same_request(patch):
    _always(patch, stage_page, "request_fingerprint", None)


@caught_from(624)
def a_rollback_is_not_modified(patch):
    _always(patch, responses, "is_rolled_back", False)


@caught_from(7)
def a_refresh_is_not_followed(patch):
    _always(patch, RedirectChain, "follow_refresh", False)


@caught_from(1)
def a_feed_keeps_what_has_left_it(patch):
    _always(patch, decide, "has_left_feed", False)


# Outages.


@caught_from(11)
def a_body_with_no_length_is_whole(patch):
    _always(patch, responses, "may_be_cut", False)


@caught_from(11)
def html_may_break_off(patch):
    _always(patch, stage_page, "vet_ending", False)


@caught_from(6)
def a_listing_that_breaks_off_is_read_to_its_end(patch):
    usual = xml_entries._read_leniently
    patch.setattr(xml_entries, "_read_leniently", lambda markup, _: usual(markup, True))


@caught_from(26)
def a_declared_error_is_ignored(patch):
    _always(patch, json_records, "refuse_declared_errors", None)


@caught_from(18)
def a_page_that_cannot_be_read_is_empty(patch):
    usual = stage_page.extract_or_fail

    def extract(readers, response, *options):
        try:
            return usual(readers, response, *options)
        except stage_page.SourceError:
            return usual(None, response, *options)._replace(chunks=[], identities=[])

    patch.setattr(stage_page, "extract_or_fail", extract)


@caught_from(635)
def a_lost_batch_fails_whole(patch):
    _always(patch, lost_batches, "can_narrow", False)


@caught_from(2)
def no_page_collapses(patch):
    _always(patch, error_pages, "find_collapses", {})


@caught_from(31)
def a_collapse_is_confirmed_by_any_later_run(patch):
    patch.setattr(error_pages, "has_lasted", lambda _, collapse: collapse.page.old.collapsed_ms)


@caught_from(31)
def a_collapse_is_never_confirmed(patch):
    patch.setattr(settle, "with_collapse_clocks", lambda documents, *_: documents)


@caught_from(13)
def healing_leaves_the_clock_running(patch):
    usual = settle.with_collapse_clocks

    def with_clocks(documents, decisions, collapses):
        entries = usual(documents, decisions, collapses)
        for url, entry in entries.items():
            old = decisions.by_url[url].page.old
            if entry and old and old.collapsed_ms:
                entries[url] = replace(entry, collapsed_ms=old.collapsed_ms)
        return entries

    patch.setattr(settle, "with_collapse_clocks", with_clocks)


@caught_from(707)
def a_refused_run_leaves_the_clock_running(patch):
    _always(patch, settle, "stopped_clocks", {})


@caught_from(17)
def time_confirms_a_whole_site_down(patch):
    _always(patch, error_pages, "collapsed_together", set())


@caught_from(4496)
def only_an_owner_sees_an_outage(patch):
    _always(patch, error_pages, "_read_only_by_others", {})


@caught_from(365)
def pages_may_become_alike(patch):
    _always(patch, error_pages, "find_alike_pages", set())


@caught_from(12)
def an_empty_listing_removes_all(patch):
    _always(patch, removals, "removal_hold", None)


# The ceiling.


@caught_from(8)
def a_source_takes_no_turns(patch):
    patch.setattr(ceiling, "in_turn", lambda turns, waiting, limit: list(turns))


@caught_from(47)
def the_first_source_always_goes_first(patch):
    patch.setattr(ceiling, "longest_waiting_first", list)


@caught_from(2841)
def a_page_that_changes_hands_loses_its_place(patch):
    patch.setattr(ceiling, "merged", lambda lists: next(lists, {}))


@caught_from(3)
def rereads_compete_with_changes(patch):
    patch.setattr(ceiling, "split_off_rereads", lambda pages: (list(pages.changes.values()), []))


@caught_from(1098)
def a_run_stopped_early_may_commit(patch):
    _always(patch, settle, "was_aborted_early", False)


@caught_from(2935)
def a_run_that_catches_up_stops_early(patch):
    _always(patch, waves, "stop_could_starve", False)


# Changes that are not the source's.


@caught_from(59)
def a_404_counts_for_every_source(patch):
    _always(patch, decide, "is_gone_for", True)


@caught_from(21)
def dropping_discover_removes_the_site(patch):
    patch.setattr(CheckedSource, "dropped_discover", False)


@caught_from(0)
def a_page_read_again_has_changed(patch):
    _always(patch, stage_page, "is_reread", False)


@caught_from(1)
def new_options_explain_any_change(patch):
    def is_reread(old, new):
        return new.seen["reading"] != old.seen["reading"]

    patch.setattr(stage_page, "is_reread", is_reread)


@caught_from(681)
def validators_vouch_for_new_options(patch):
    _always(patch, stage_page, "is_of_earlier_rules", True)


@caught_from(11)
def a_record_read_again_has_changed(patch):
    usual = RecordRereads.marked

    def marked(*arguments):
        return [(each._replace(cause=None) for each in changes) for changes in usual(*arguments)]

    patch.setattr(RecordRereads, "marked", marked)


@caught_from(0)
def twins_are_two_pages(patch):
    patch.setattr(settle, "fold_duplicates", lambda _, sources, __, pages, ___: (sources, pages))


@caught_from(44)
def a_twin_that_lags_is_a_page(patch):
    _always(patch, twins, "waits_for_its_page", False)


@caught_from(3)
def no_crawl_is_trapped(patch):
    _always(patch, repeats, "is_trapped", False)


@caught_from(8)
def session_ids_stay_in_links(patch):
    def clean_links(urls, _, drop_params):
        return [str(httpx.URL(url).copy_remove_param(*drop_params)) for url in urls]

    patch.setattr(links, "clean_links", clean_links)


@caught_from(8)
def drop_params_is_ignored(patch):
    usual = links.clean_links
    patch.setattr(links, "clean_links", lambda urls, found_at, _: usual(urls, found_at))
