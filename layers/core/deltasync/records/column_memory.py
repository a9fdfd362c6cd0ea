"""What a source's files have looked like, so that one saved another way gives the same records."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from deltasync.model.records import Records

MAX_NAMES = 20_000
_GAPS = re.compile(r"[\s_\ufeff]+")
_OPTIONS_WITH_PATHS = ("key", "watch", "ignore", "unordered", "status", "lists", "label")


def fold(name: str) -> str:
    """Return a column's name without what does not count: letter case, spaces, underscores and Unicode form."""
    return unicodedata.normalize("NFC", _GAPS.sub("", name).casefold())


@dataclass
class ColumnMemory:
    """The spelling of columns and the shape of XML. It is staged, so its field names are fixed."""

    # The columns at the last sync, as its records spell them.
    former: list[str] = field(default_factory=list)
    # The columns that this sync has read so far.
    columns: list[str] = field(default_factory=list)
    # The XML elements that repeated at the first sync.
    lists: list[str] = field(default_factory=list)
    # Whether this is the first sync.
    learning: bool = False
    # Whether the records are XML, in which an empty element says no more than a missing one.
    is_xml: bool = False

    def name_columns(self, header: Sequence[str], options: Records) -> list[str]:
        """Spell a header as it was before; else as the options do; else as it stands."""
        in_options = [
            *options.key,
            *options.watch,
            *options.status,
            *options.ignore,
            *options.unordered,
            *options.split,
        ]
        spellings = _first_spellings([*self.columns, *self.former, *in_options])
        occurrences = Counter(map(fold, header))
        names = []
        for name in header:
            is_unambiguous = name and occurrences[fold(name)] == 1
            names.append(spellings.get(fold(name), name) if is_unambiguous else name)
        distinct = dict.fromkeys([*self.columns, *filter(None, names)])
        self.columns = list(distinct)[:MAX_NAMES]
        return names

    def note_list(self, path: str) -> None:
        """Remember that an XML element repeats, if this is the first sync."""
        if self.learning and path not in self.lists and len(self.lists) < MAX_NAMES:
            self.lists.append(path)

    def respell(self, options: Records) -> Records:
        """Return the options, with the columns that they name spelled as the records have them."""
        spellings = _first_spellings(self.columns)
        join_prefixes = [f"{join.into}." for join in options.join]

        def spell(path: str) -> str:
            prefix = next(filter(path.startswith, join_prefixes), "")
            name = path.removeprefix(prefix)
            names_a_join = f"{path}." in join_prefixes
            if name in self.columns or names_a_join:
                return path
            return prefix + spellings.get(fold(name), name)

        respelled: dict[str, object] = {}
        for option in _OPTIONS_WITH_PATHS:
            respelled[option] = tuple(map(spell, getattr(options, option)))
        respelled["split"] = {spell(path): separator for path, separator in options.split.items()}
        return options.model_copy(update=respelled)


def _first_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each folded name to the first spelling of it."""
    return {fold(name): name for name in reversed(list(names))}
