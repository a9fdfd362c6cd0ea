import pytest

from deltasync.extract import ReadOptions, check_selector, explain
from tests.support.reading import read, refusal, text_of

LINKS = "<a href=/a>Home</a> <a href=/b>Guides</a> <a href=/c>Release 7</a>"
CONTENT = "<h1>Kettle</h1><p>Fill it.</p>"
PROSE = "<p>" + "Water boils sooner on a mountain. " * 30 + "</p>"


@pytest.mark.parametrize(
    "page",
    [
        f"<nav>{LINKS}</nav><main>{CONTENT}</main><footer>Built today</footer>",
        f"<div>Version 7</div><div role=main>{CONTENT}</div>",
        f"<div>Version 7</div><div id=content>{CONTENT}</div><div>Built today</div>",
        f"<div id=header><h1><a href=/>Site 7</a></h1></div>{CONTENT}<div class=site-footer>Built today</div>",
        f"<div class=has-sidebar><div class=sidebar><h3>News</h3><p>Today</p></div><div>{CONTENT}</div></div>",
        f"<table><tr><td>{LINKS}</td><td>{CONTENT}</td></tr></table>",
        f"<p>{LINKS}</p>{CONTENT}",
        f"<header>{CONTENT}</header>",
        f"<nav>{CONTENT}",
        f"<main></main>{CONTENT}",
        "<div><h1>Kettle</h1></div><main><p>Fill it.</p></main>",
        f"<div class=cookie-banner>We use cookies. <button>Fine</button></div>{CONTENT}",
        f"<main><ol class=breadcrumbs><li>Docs</ol>{CONTENT}<div class=last-updated>Today</div></main>",
        f"<main>{CONTENT}<div class=toc><p>Contents</p><ul><li><a href=#a>Use</a></ul></div></main>",
        f"{CONTENT}<span hidden>token 7</span><script>x=7</script>",
        f'<?xml version="1.0"?><html><head><script src="a.js"/></head><body>{CONTENT}</body></html>',
    ],
)
def test_only_the_content_is_kept(page):
    assert [(c.headings, c.text) for c in read(page).chunks] == [(("Kettle",), "Fill it.")]


@pytest.mark.parametrize(
    "part",
    [
        "<div id=navigation><h2>Navigation</h2><p>Keep me, <a href=/a>please</a>.</p></div>",
        "<section id=footer><h2>At the foot</h2><p>Keep me</p></section>",
        "<div id=menu><p>Keep me: soup, 4 EUR</p></div>",
        "<aside><p>Keep me</p></aside><p>More.</p>",
        "<div hidden><p>Keep me</p></div>",
        "<blockquote><p>Hot.</p><footer>Keep me</footer></blockquote>",
        "<div class=toc><dl><dt><a href=/a>Tea</a> Keep me</dt></dl></div>",
        "<ul><li><a href=/a>Keep me</a><li><a href=/b>Two</a><li><a href=/c>Three</a></ul>",
        "<p class=unavailable><a href=/a>Keep me</a></p>",
        "<button aria-controls=answer>Keep me</button>",
    ],
)
def test_what_is_in_doubt_stays(part):
    assert "Keep me" in text_of(CONTENT + part)


@pytest.mark.parametrize(
    ("page", "markdown"),
    [
        (
            "<p>Run <code>a `b`</code>,\n <b>now</b>.<br>2<sup>31</sup> <del>no</del>",
            "Run `` a `b` ``, now.\n2^31 ~~no~~",
        ),
        ("<span><code>a</code></span><span><code>b</code><code>c</code></span>", "`a` `bc`"),
        ("<p># not a heading", "\\# not a heading"),
        ("<ol start=3><li>a<ul><li>b</ul><li><p>c<p>d</ol>", "3. a\n   - b\n4. c\n\n   d"),
        ("<dl><dt>Tea<dd>Hot<dt>Ice<dd>Cold</dl>", "Tea\n: Hot\n\nIce\n: Cold"),
        ("<blockquote>Hot.</blockquote>", "> Hot."),
        ("<ul><li>Run:<pre class=language-sh>a\n\tb</pre></ul>", "- Run:\n\n```sh\na\n\tb\n```"),
        (
            "<pre>  a\n```\n<span class=lineno>3</span>b<button>Copy</button></pre>",
            "````\n  a\n```\nb\n````",
        ),
        ("<pre><div>a</div><div></div><div>  b</div></pre>", "```\na\n\n  b\n```"),
        (
            "<div class=fragment><div class=line>a</div>\n<div class=line>  b</div></div>",
            "```\na\n  b\n```",
        ),
        (
            "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\nb</pre></table>",
            "```\na\nb\n```",
        ),
        (
            "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>a|b<td><td>c<tr><td colspan=2>d</table>",
            "| A | B | C |\n| --- | --- | --- |\n| a\\|b |  | c |\n|  | d |  |",
        ),
        (
            "<div role=tablist><button role=tab>Mac</button><button role=tab>Linux</button></div>"
            "<div role=tabpanel>brew</div><div role=tabpanel hidden>apt</div>",
            "**Mac**\n\nbrew\n\n**Linux**\n\napt",
        ),
        ("<div class=note><h3>Note</h3><p>Hot.</div><p>Pour.", "**Note**\n\nHot.\n\nPour."),
        ("<details><summary>Why?</summary>Steam.</details>", "**Why?**\n\nSteam."),
    ],
)
def test_markdown(page, markdown):
    assert [chunk.text for chunk in read(page).chunks] == [markdown]


def test_no_heading_is_lost_and_none_is_repeated():
    chunks = read("<h1>Tea</h1><h2>4.1 Soon</h2><h2>Green</h2><p>Cool it.").chunks
    assert [(c.headings, c.text) for c in chunks] == [
        (("Tea", "4.1 Soon"), "Soon"),
        (("Tea", "Green"), "Cool it."),
    ]


def test_a_runaway_heading_is_bounded_and_keeps_its_text():
    (chunk,) = read("<h1>" + "word " * 100 + "end").chunks
    assert len(chunk.headings[0]) <= 300 and chunk.text.endswith("end")


@pytest.mark.parametrize(
    "heading",
    [
        "<h2 id=k>Tea<a href=#k>¶</a></h2>",
        "<section id=k><h2>Tea<button id=b>Share</button></h2>",
        "<section id=k><h2>Tea</h2>",
        "<a name=k></a><h2>Tea</h2>",
        "<h2 id=k><a class=anchor href=#k>Tea</a></h2>",
    ],
)
def test_anchors(heading):
    assert read(heading + "<p>Hot.").chunks == [(("Tea",), "k", "Hot.")]


def test_options():
    page = "<h1>Build 7 notes</h1><nav id=n><p>See <a href='a#b'>this</a> build 8 now.</p><p class=x>No.</p></nav>"
    assert text_of(page, select=("#n", "#n p"), drop=(".x",), links=True, mask=(r"build \d",)) == (
        "See [this](https://example.org/docs/a#b) now."
    )
    assert read(page, mask=(r"Build \d",)).chunks[0].headings == ("notes",)
    missing = refusal(page, select=("#gone",))
    assert missing.reason == "select_no_match" and "#gone" in missing.message


@pytest.mark.parametrize("css", ["", "div[", "p >", "\ud800"])
def test_a_bad_selector_is_refused(css):
    with pytest.raises(ValueError, match="selector"):
        check_selector(css)


def test_links_are_absolute_distinct_and_in_order():
    page = "<base href=/v2/><nav><a href=b#x>B</a></nav><p><a href=a>A</a><a href=b>B</a><a href=mailto:x>M</a>"
    assert read(page, want_links=True).links == [
        "https://example.org/v2/b",
        "https://example.org/v2/a",
    ]
    assert read(page).links == []


@pytest.mark.parametrize(
    "page", ["<frameset><frame src=a></frameset>", "<meta http-equiv=Refresh content='0; URL=a'>"]
)
def test_a_page_without_text_can_lead_a_crawl_on(page):
    assert read(page, want_links=True).links == ["https://example.org/docs/a"]
    assert refusal(page).reason == "empty"


@pytest.mark.parametrize(
    "body", ["<div id=root></div>", "<p>Loading…</p>", f"<nav>{LINKS}</nav><main></main>"]
)
def test_a_shell_is_a_failure(body):
    assert refusal(body + "<script src=app.js></script>", want_links=True).reason == "needs_scripts"


@pytest.mark.parametrize(
    ("page", "gate"),
    [
        ("<h1>Sign in</h1><form><input type=password></form>", "sign_in"),
        (
            "<title>Just a moment...</title><div id=challenge-stage></div><script></script>",
            "bot_challenge",
        ),
        (f"<h1>Sign in</h1>{PROSE}<form><input type=password></form>", None),
        (f"{CONTENT}<form><input type=password></form>", None),
        (f"<h1>Are you a robot?</h1>{PROSE}<div class=captcha></div>", None),
    ],
)
def test_blocked_pages(page, gate):
    assert read(page).gate == gate


def test_an_explanation_names_the_content_and_what_went():
    page = f"<div id=top>Site 7</div><main>{CONTENT}<nav>{LINKS}</nav></main>"
    told = explain(
        page.encode(), url="https://example.org/", content_type="text/html", options=ReadOptions()
    )
    assert (told.document, told.main) == (read(page), "main")
    assert told.dropped == [
        ("nav", "navigation", "Home Guides Release 7"),
        ("div#top", "outside the main content", "Site 7"),
    ]
