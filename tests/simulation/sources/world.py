"""What the sources really hold, and how their user has set them up. Outages are the server's business."""

import json
import random
from functools import cache
from typing import NamedTuple

HOME = "http://site.test/"
SITEMAP = f"{HOME}sitemap.xml"
FEED = f"{HOME}feed.xml"
SHARED = f"{HOME}shared"  # the source `member` may have it too, and it may have a twin
POST = f"{HOME}post"  # the source `feed` may have it too
PARENT = f"{HOME}parent"
CHILD = f"{HOME}child"  # a crawl reaches it only through its parent
TWIN = f"{SHARED}/"
CALENDAR = f"{HOME}calendar"
MAINTENANCE = f"{HOME}maintenance"  # a crawl takes a new page's refresh to it for a link
TERMS = "http://terms.test/terms"
DATA = "http://data.test/records.json"

SITE_PAGES = (SHARED, POST, PARENT, CHILD)
KEYS = ("a", "b", "c", "d")
HEADINGS = ("Alpha", "Beta")
REMARK = "A remark."  # on every page, unless its source drops it
STAMP = ',"stamp":0'  # in every record, unless its source ignores it
OWN_PARAM = "shelf"  # in links beside a session id; only `dropParams` takes it out
STUB = "Withdrawn."
ABSENT = ()

CONFIRM_S = 86_400
RECHECK_S = 86_400
REFETCH_S = 3 * 86_400
MIN_IDENTICAL = 2


class Revision(NamedTuple):
    words: tuple[str, ...]  # the first of each section; a stub has none
    modified_s: float


@cache
def prose(seed, words):
    """Return words that nothing could take for an id or a number."""
    letters = random.Random(str(seed))
    return " ".join("".join(letters.choices("ghijklmnopqrstuvwxyz", k=9)) for _ in range(words))


class World:
    """A unit is a page's URL or a record's key. Its version is the sorted (section path, text) of its chunks."""

    def __init__(self, chance, clock):
        self._chance = chance
        self._clock = clock
        self._words_used = 0
        self.crawled = chance.random() < 0.5
        self.names = self._choose_sources()
        # Read with another source's options than its page, it would be no twin.
        self.has_twin = "member" not in self.names and chance.random() < 0.3
        self.sources_overlap = "member" in self.names or "feed" in self.names
        self.units = [unit for name in self.names for unit in self._own_units(name)]

        self.pages = {url: self._revision(HEADINGS) for url in (HOME, TERMS, *SITE_PAGES)}
        self.earlier = dict(self.pages)
        self.listed = set(SITE_PAGES)
        self.deleted = set()  # pages that answer 404; the shared one still answers its members
        self.in_feed = True
        self.terms_moved = False
        self.records = dict.fromkeys(KEYS[:3], 0)
        self._noisy = []

        self.trimming = set()  # the sources that drop the remark, or ignore the stamp
        self.language = "en"
        self.min_removals = chance.choice((2, 10))  # a low one masks the other guards
        if "feed" in self.names:
            self.trimming.add("feed")

    def source(self, name):
        """Return a source as its user now writes it."""
        source = {"name": name, "refetchSecs": REFETCH_S}
        if name == "data":
            ignored = ["stamp"] if name in self.trimming else []
            records = {"path": "data", "key": ["id"], "ignore": ignored}
            return source | {"url": DATA, "records": records}
        source["drop"] = [".remark"] if name in self.trimming else []
        if name == "terms":
            return source | {"url": TERMS, "headers": {"Accept-Language": self.language}}
        if name == "member":
            return source | {"url": SHARED, "headers": {"X-Edition": "members"}}
        source |= {"robots": False, "maxPages": 80, "dropParams": [OWN_PARAM]}
        if name == "feed":
            return source | {"url": FEED, "discover": "feed"}
        if self.crawled:
            return source | {"url": HOME, "discover": "crawl"}
        return source | {"url": SITEMAP, "discover": "sitemap", "recheckSecs": RECHECK_S}

    def truth(self, unit):
        """Return what a first sync of healthy sources would have of a unit."""
        owner = next((name for name in self.sources_of(unit) if self.has(name, unit)), None)
        return ABSENT if owner is None else self.as_read_by(owner, unit)

    def has(self, name, unit):
        if name == "data":
            return unit in self.records
        if name == "feed":
            return self.in_feed
        if name != "site" or unit == HOME:
            return True
        is_cut_off = self.crawled and unit == CHILD and not self.has(name, PARENT)
        return unit in self.listed and unit not in self.deleted and not is_cut_off

    def as_read_by(self, owner, unit):
        if unit in KEYS:
            stamp = "" if owner in self.trimming else STAMP
            return ((json.dumps([unit]), f'{{"id":"{unit}"{stamp},"state":{self.records[unit]}}}'),)
        remark = "" if owner in self.trimming else f"\n\n{REMARK}"
        sections = self.sections(unit, self.pages[unit], self.language)
        return tuple((heading, text + remark) for heading, text in sections)

    def sections(self, url, revision, language):
        if not revision.words:
            return [(HEADINGS[0], STUB)]
        edition = f" {language}" if url == TERMS else ""
        return [
            (heading, f"{word}{edition} {prose((url, heading), 30)}")
            for heading, word in zip(HEADINGS, revision.words, strict=True)
        ]

    def sources_of(self, unit):
        """Name the sources that may have a unit, in the order of a request."""
        others = {SHARED: "member", POST: "feed"}
        return [
            name for name in self.names if unit in self._own_units(name) or name == others.get(unit)
        ]

    def add_noise(self):
        """Make two units change before every run."""
        self._noisy = self._chance.choices([*self._pages_in_use(), *self._keys_in_use()], k=2)

    def make_noise(self):
        for unit in self._noisy:
            if unit in KEYS:
                self.records[unit] = self._next_number()
            else:
                self._publish(unit, self._revision(HEADINGS))

    def change(self):
        """Make one change in the sources or in their options, and describe it."""
        changes = [self._edit_options]
        if self._pages_in_use():
            changes += [self._edit_page, self._edit_page, self._roll_back]
        if "site" in self.names:
            changes += [self._list_or_unlist, self._delete_or_restore]
        if "feed" in self.names:
            changes += [self._enter_or_leave_feed]
        if "terms" in self.names:
            changes += [self._shrink_terms, self._move_terms, self._edit_language]
        if "data" in self.names:
            changes += [self._edit_record, self._edit_record, self._remove_record]
        change = self._chance.choice(changes)
        return change.__name__.strip("_"), change()

    def _edit_page(self):
        url = self._chance.choice(self._pages_in_use())
        kept = self.pages[url].words[1:]
        edited = self._revision(HEADINGS[len(kept) :])
        self._publish(url, edited._replace(words=edited.words + kept))
        return url

    def _roll_back(self):
        url = self._chance.choice(self._pages_in_use())
        self.pages[url] = self.earlier[url]
        return url

    def _list_or_unlist(self):
        url = self._chance.choice(self._removable_pages())
        self.listed ^= {url}
        if url == CHILD:
            self._touch(PARENT)
        return url

    def _delete_or_restore(self):
        url = self._chance.choice(self._removable_pages())
        self.deleted ^= {url}
        self._touch(url)
        return url

    def _enter_or_leave_feed(self):
        self.in_feed = not self.in_feed
        return self.in_feed

    def _shrink_terms(self):
        self._publish(TERMS, self._revision(()))
        return TERMS

    def _move_terms(self):
        self.terms_moved = not self.terms_moved
        self._touch(TERMS)
        return self.terms_moved

    def _edit_record(self):
        key = self._chance.choice(KEYS)
        self.records[key] = self._next_number()
        return key

    def _remove_record(self):
        key = self._chance.choice(KEYS[1:])
        self.records.pop(key, None)
        return key

    def _edit_options(self):
        name = self._chance.choice(self.names)
        self.trimming ^= {name}
        return name

    def _edit_language(self):
        self.language = "de" if self.language == "en" else "en"
        return self.language

    def _choose_sources(self):
        names = self._chance.choice(
            (
                ["terms"],
                ["terms", "data"],
                ["site"],
                ["site", "terms"],
                ["site", "data"],
                ["site", "member"],
                ["site", "feed"],
            )
        )
        self._chance.shuffle(names)
        return names

    def _own_units(self, name):
        site = (HOME, *SITE_PAGES, CALENDAR, MAINTENANCE) if self.crawled else SITE_PAGES
        return {"site": site, "terms": (TERMS,), "data": KEYS}.get(name, ())

    def _pages_in_use(self):
        return [unit for unit in self.units if unit in self.pages]

    def _keys_in_use(self):
        return KEYS if "data" in self.names else ()

    def _removable_pages(self):
        return [PARENT, CHILD] + [SHARED, SHARED] * ("member" in self.names)

    def _revision(self, headings):
        words = tuple(prose(self._next_number(), 1) for _ in headings)
        return Revision(words, self._modified_s())

    def _publish(self, url, revision):
        self.earlier[url] = self.pages[url]
        self.pages[url] = revision

    def _touch(self, url):
        """Give a page a new date, since what it answers has changed though its text has not."""
        self.pages[url] = self.pages[url]._replace(modified_s=self._modified_s())
        self.earlier[url] = self.pages[url]

    def _modified_s(self):
        """Return a recent moment that is later than every earlier one."""
        return int(self._clock.now()) - 500 + self._next_number()

    def _next_number(self):
        self._words_used += 1
        return self._words_used
