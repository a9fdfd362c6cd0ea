"""The CSS selectors in a source's options."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from deltasync.model.source import Source

_WITH_ATTRIBUTE = re.compile(r"(.*)@([\w:.-]+)", re.DOTALL)


class Selector(NamedTuple):
    """A CSS selector, and the attribute to read in place of the text, as in `a@href`."""

    css: str  # empty for the record's own element
    attribute: str | None

    @classmethod
    def parse(cls, text: str) -> Self:
        with_attribute = _WITH_ATTRIBUTE.fullmatch(text.strip())
        if not with_attribute:
            return cls(text, None)
        return cls(with_attribute[1].strip(), with_attribute[2].lower())


def css_in(source: Source) -> Iterator[tuple[str, str]]:
    """Yield each CSS selector of a source that reads records from HTML, after its option's name."""
    options = source.records
    if not options or options.format != "html":
        return
    yield from (("records.path", path) for path in options.paths)
    texts = [("records.fields", text) for text in options.fields.values()]
    if options.total:
        texts.append(("records.total", options.total))
    for name in ("next", "more", "last"):
        text = getattr(source.paginate, name, None)
        if text:
            texts.append((f"paginate.{name}", text))
    for option, text in texts:
        css = Selector.parse(text).css
        if css:
            yield option, css
