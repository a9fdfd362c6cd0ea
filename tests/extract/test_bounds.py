import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.errors import SourceError
from deltasync.extract import check_mask, limits, masks
from deltasync.extract.html.parsing import parse
from tests.support.reading import read, refusal, text_of

TAGS = "p div main nav header aside h1 h2 pre code a ul ol li dl dt dd table tr td th blockquote summary sup del br img"
ATTRIBUTES = [
    "",
    " hidden",
    " href=#a",
    " href",
    " class=toc",
    " class=note",
    " role=tablist",
    " colspan=3",
    " id=content",
]
WORDS = [
    "a",
    " ",
    "\n",
    "\n\n",
    "\0",
    "`",
    "```",
    "|",
    "# ",
    "- ",
    "> ",
    "    ",
    "1. ",
    "---\n",
    "[a](b)",
    "&#xd800;",
    "x" * 150,
]
tags = st.builds(
    "<{}{}{}>".format,
    st.sampled_from(["", "", "/"]),
    st.sampled_from(TAGS.split()),
    st.sampled_from(ATTRIBUTES),
)
soup = st.lists(tags | st.sampled_from(WORDS) | st.text(max_size=5), min_size=5, max_size=60).map(
    "".join
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(soup | st.binary(), st.sampled_from(["a.html", "a.html", "a.md", "a.txt"]), st.booleans())
def test_any_input_gives_sound_chunks_or_a_named_refusal(body, name, links):
    try:
        document = read(body, name, want_links=links, links=links, chunk_size_chars=100)
    except SourceError as error:
        assert error.reason in ("empty", "unsupported_type") or body.startswith(b"%PDF"), (
            error.__cause__
        )
        return
    assert pickle.loads(pickle.dumps(document)) == document
    for chunk in document.chunks:
        assert chunk.text.strip() and len(chunk.text) <= 100
        assert (
            b"\0"
            not in "".join(
                [document.title, *chunk.headings, chunk.anchor or "", chunk.text]
            ).encode()
        )


@pytest.mark.parametrize(
    ("name", "unit", "count", "reason"),
    [
        ("a.html", "<div>", 600, "too_deep"),
        ("a.html", "<div>", 200_000, "too_deep"),
        ("a.html", "<span></i>", 100_000, "too_deep"),
        ("a.html", "<ul><li>", 100_000, "too_deep"),
        ("a.html", "<table><tr><td>", 100_000, "too_deep"),
        ("a.html", "<br>", limits.MAX_TAGS + 1, "too_large"),
        ("a.html", "word ", 250_000, "line_too_long"),
        ("a.md", "> ", 5000, "too_deep"),
        ("a.md", "- ", 5000, "too_deep"),
        ("a.md", "word ", 250_000, "line_too_long"),
        ("a.txt", "x", limits.MAX_LINE_CHARS + 1, "line_too_long"),
        ("a.txt", "x\n", limits.MAX_LINES + 1, "too_large"),
        ("a.txt", "x", limits.MAX_TEXT_BYTES + 1, "too_large"),
        ("a.json", "[", 100_000, "too_deep"),
    ],
)
def test_limits(name, unit, count, reason):
    assert refusal(unit * count + "end", name).reason == reason


def test_a_tag_crowded_with_attributes_is_refused():
    assert refusal("<p " + " ".join(f"a{n}" for n in range(100_000)) + ">x").reason == "too_large"


def test_sloppy_and_deep_pages_within_the_limits_are_read():
    assert text_of("<div>" * 500 + "deep") == "deep"
    assert text_of("<table>" + "<tr><td><font>a<td><b>b" * 3000).count("| a | b |") == 3000
    assert text_of(f"<p>a<img src='data:{'A B' * 50_000}'>") == "a"


def test_a_slow_mask_is_refused(monkeypatch):
    monkeypatch.setattr(masks, "MASK_BUDGET_S", 0.05)
    error = refusal("a" * 60 + "!", "a.txt", mask=("(a|aa)+$",))
    assert error.reason == "mask_too_slow" and "(a|aa)+$" in error.message


@pytest.mark.parametrize("pattern", ["", "(", "a" * 1001, "((a{999}){999}){999}"], ids=range(4))
def test_a_bad_mask_is_refused(pattern):
    with pytest.raises(ValueError, match=r"mask|regular expression"):
        check_mask(pattern)


def test_threads_agree():
    jobs = [(f"# T{n}\n\n<p>[a](b{n})</p>", name) for n in range(40) for name in ("a.md", "a.html")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: read(*job), jobs)) == [read(*job) for job in jobs]


def test_importing_loads_no_parser():
    parsers = {"markdown_it", "pypdfium2", "docutils", "mammoth", "yaml", "regex", "selectolax"}
    code = f"import sys, deltasync.extract; print({parsers} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "opening",
    [
        *("".join(f"<p><{tag} title={n}>a" for n in range(300)) for tag in ("font", "B", "code")),
        "".join(f"<p><i id={n}>a<!-- </i> --></u>" for n in range(300)),
        "".join(f"<p><i id={n}>a" for n in range(300)) + "<p>a" * 2000 + "</i>" * 300,
        f"<p><a href='{'x' * 100_000}'>a",
    ],
    ids=range(6),
)
def test_formatting_left_open_is_not_copied_without_bound(opening):
    page = opening + "<p>line" * 2000
    assert len(parse(page.encode()).html) < 4_000_000  # unbounded, over 10,000,000
    assert text_of(page).count("line") == 2000
