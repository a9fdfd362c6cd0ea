"""The files and the dotted names that the internals pages cite exist."""

import re
from pkgutil import resolve_name

import pytest

from tests.docs.blocks import MANUAL, ROOT, read

LIBRARY = ROOT / "layers/core/deltasync"
INTERNALS = [page for page in MANUAL if page.startswith("docs/internals/")]
# These look like paths or names in the code, and belong to the stored format.
NOT_IN_THE_CODE = {"log.sqlite", "json.dumps", "cursor.part.line", "streams/_schedules/"}


def citations(markdown):
    spans = re.findall(r"`([^`\n]+)`", markdown)
    cited = {span for span in spans if re.fullmatch(r"[a-z.][\w.-]*[./][\w./-]*", span)}
    return {span for span in cited - NOT_IN_THE_CODE if not span.startswith("streams/STREAM")}


def exists(citation):
    if "/" in citation or citation.endswith((".py", ".yaml")):
        return (ROOT / citation).exists() or (LIBRARY / citation).exists()
    owner_name, _, name = f"deltasync.{citation}".rpartition(".")
    try:
        if name not in getattr(resolve_name(owner_name), "model_fields", ()):
            resolve_name(f"{owner_name}.{name}")
    except (ImportError, AttributeError):
        return False
    return True


@pytest.mark.parametrize("page", INTERNALS)
def test_what_a_page_cites_exists(page):
    assert [citation for citation in citations(read(page)) if not exists(citation)] == []


@pytest.mark.parametrize(
    "citation", ["sync.begin.start", "synk.begin", "sync/start.py", "log.head.Head.age"]
)
def test_a_stale_citation_is_noticed(citation):
    assert citations(f"See `{citation}`.") == {citation}
    assert not exists(citation)


def test_the_architecture_page_names_every_part_of_the_library():
    packages = [f"{path.parent.name}/" for path in LIBRARY.glob("*/__init__.py")]
    modules = [path.name for path in LIBRARY.glob("[!_]*.py")]
    page = read("docs/internals/architecture.md")
    assert [part for part in packages + modules if f"`{part}`" not in page] == []
