"""Finding the link to a record file on the page that offers it."""

from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from deltasync import decoding
from deltasync.errors import SourceError
from deltasync.extract.html.parsing import parse
from deltasync.identity import urls
from deltasync.records.errors import excerpt
from deltasync.records.html.values import base_url_of

_MAX_LISTED_LINKS = 5
_DATA_EXTENSIONS = (".csv", ".tsv", ".json", ".xml", ".xlsx", ".xls", ".ods", ".zip", ".gz")


def find_download(body: bytes, content_type: str | None, page_url: str, glob: str) -> str:
    """Return the one link on a page that matches a glob. Raises SourceError for none or several."""
    links = _links(body, content_type, page_url)
    matching = [link for link in links if _matches(link, glob)]
    if len(matching) == 1:
        return matching[0]
    if matching:
        problem = f"{len(matching)} links match the `download` {glob!r}, {_listed(matching)}"
        raise SourceError("bad_download", f"{problem}: make it match only one")
    files = [link for link in links if urlsplit(link).path.lower().endswith(_DATA_EXTENSIONS)]
    hint = f"it links to {_listed(files)}" if files else "it may be an error or sign-in page"
    raise SourceError(
        "bad_download", f"no link on the page matches the `download` {glob!r}: {hint}"
    )


def _links(body: bytes, content_type: str | None, page_url: str) -> list[str]:
    tree = parse(decoding.markup_as_utf8(body, content_type))
    base_url = base_url_of(tree, page_url)
    targets = (
        urls.resolve(link.attributes["href"] or "", base_url) for link in tree.css("a[href]")
    )
    # A page on the web must not be able to name a local file.
    schemes = ("http", "https", urlsplit(page_url).scheme)
    return [url for url in dict.fromkeys(targets) if url and urlsplit(url).scheme in schemes]


def _matches(url: str, glob: str) -> bool:
    """Tell whether a glob matches a URL, its path or its file's name, in any letter case."""
    address = url.partition("?")[0]
    path = urlsplit(url).path
    forms = {url, address, path, path.rpartition("/")[2]}
    forms |= set(map(unquote, forms))
    return any(fnmatchcase(form.casefold(), glob.casefold()) for form in forms)


def _listed(links: list[str]) -> str:
    return ", ".join(map(excerpt, links[:_MAX_LISTED_LINKS]))
