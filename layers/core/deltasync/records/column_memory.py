"""What a source's files have looked like, so that one that is saved another way still gives the same records."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from deltasync.model.records import Records

MAX_NAMES = 20_000
_GAPS = re.compile(r"[\s_\ufeff]+")


def fold(name: str) -> str:
    """Column names that differ only in letter case, spaces and underscores are the same name."""
    return _GAPS.sub("", name).casefold()


@dataclass
class ColumnMemory:
    former: list[str] = field(
        default_factory=list
    )  # the columns at the last sync, as its records spell them
    columns: list[str] = field(default_factory=list)  # those of this reading so far
    lists: list[str] = field(
        default_factory=list
    )  # the XML elements that repeated at the first sync
    learning: bool = False  # this is the first sync

    def name_columns(self, header: Sequence[str], options: Records) -> list[str]:
        """Spell a header as it was before; else as the options do; else as it stands."""
        named = [
            *options.key,
            *options.watch,
            *options.status,
            *options.ignore,
            *options.unordered,
            *options.split,
        ]
        spellings = _by_fold([*self.columns, *self.former, *named])
        alike = Counter(map(fold, header))
        names = [
            spellings.get(fold(name), name) if name and alike[fold(name)] == 1 else name
            for name in header
        ]
        self.columns = list(dict.fromkeys([*self.columns, *filter(None, names)]))[:MAX_NAMES]
        return names

    def note_list(self, path: str) -> None:
        if self.learning and path not in self.lists and len(self.lists) < MAX_NAMES:
            self.lists.append(path)

    def respell(self, options: Records) -> Records:
        """The options, with the columns that they name spelled as the records have them."""
        spellings, joined = _by_fold(self.columns), [f"{join.into}." for join in options.join]

        def spell(path: str) -> str:
            prefix = next((prefix for prefix in joined if path.startswith(prefix)), "")
            name = path.removeprefix(prefix)
            return (
                path
                if name in self.columns or f"{path}." in joined
                else prefix + spellings.get(fold(name), name)
            )

        fields = ("key", "watch", "ignore", "unordered", "status", "lists")
        paths = {name: tuple(map(spell, getattr(options, name))) for name in fields}
        return options.model_copy(
            update={**paths, "split": {spell(k): v for k, v in options.split.items()}}
        )


def _by_fold(names: Iterable[str]) -> dict[str, str]:
    return {fold(name): name for name in reversed(list(names))}
