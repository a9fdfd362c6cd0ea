"""The rules that tell content from boilerplate and noise, on pages written by a model for these tests."""

import pytest

from deltasync.extract import ReadOptions, explain
from deltasync.model.request import Request
from deltasync.sync import source_config
from tests.support.reading import read, refusal, text_of

SENTENCES = "Water boils sooner on a mountain, so the tea needs longer. " * 3
PROSE = f"<p>{SENTENCES}</p>" * 6
ARTICLE = f"<article><h1>Tea</h1>{PROSE}</article>"
LINKS = "<ul><li><a href=/a>Marker one</a><li><a href=/b>Marker two</a></ul>"
REPLIES = f"<div class=comments><p>Marker. {SENTENCES}</p></div>"
TEASER = "<h3><a href=/a>News</a></h3><p>Marker: a few words on what the story is about.</p>"


def told(page, **options):
    return explain(
        page.encode(),
        url="https://example.org/",
        content_type="text/html",
        options=ReadOptions(**options),
    )


@pytest.mark.parametrize(
    ("block", "rule"),
    [
        (REPLIES, "comments"),
        (f"<div class=comments><p>Marker</p>{PROSE * 9}</div>", "comments"),
        (f"<div class=more-stories>{TEASER}</div>", "related pages"),
        ("<div class=newsletter><p>Marker</p><input></div>", "promotion"),
        ("<div class=share><p>Marker this story</p><a href=/x>X</a></div>", "share bar"),
        ("<div class=modal><p>Marker</p></div>", "overlay"),
        ("<div class=author-bio><p>Marker</p></div>", "byline"),
        ("<div class=filters><label>Marker<input></label></div>", "filters"),
        ("<form><label>Marker</label><textarea></textarea></form>", "form"),
        ("<figure><img src=a.jpg><figcaption>Marker</figcaption></figure>", "photo caption"),
        ("<div><img src=a.jpg alt=Marker></div>", "decorative image"),
        ("<div><a class=btn href=/a>Marker</a></div>", "button"),
        ("<div><button>Marker</button></div>", "button"),
        ("<div class=d-none>Marker</div>", "hidden"),
        ("<div class=view-count>Marker 12</div>", "counter"),
        (f"<div>{LINKS}</div>", "links beside the article"),
        (f"<div>{TEASER * 3}</div>", "teasers beside the article"),
        (f"<aside><p>Marker. {SENTENCES}</p>{LINKS}</aside>", "sidebar"),
    ],
)
def test_boilerplate_goes_and_is_explained_unless_all_is_kept(block, rule):
    page = f"<main>{ARTICLE}{block}</main>"
    assert text_of(page) == text_of(ARTICLE)
    assert [entry.rule for entry in told(page).dropped] == [rule]
    assert "Marker" in text_of(page, keep="all")


@pytest.mark.parametrize(
    "page",
    [
        f"<h1>Why?</h1><p>My kettle sings.</p>{REPLIES}",
        f"<div class=forum>{ARTICLE}{REPLIES}</div>",
        f"<div itemtype=https://schema.org/QAPage>{ARTICLE}{REPLIES}</div>",
        f"{ARTICLE}<section id=comments><h2>Comments</h2><p>Marker</p></section>",
        f"<div class=promo><a href=/a>Marker</a><p>{SENTENCES}</p></div>" * 9,
        f"{ARTICLE}<div class=promo><a href=/a>Marker for $5</a></div>",
        f"{ARTICLE}<div class=data-sharing><p>Marker. {SENTENCES}<a href=/a>More</a></p></div>",
        f"{ARTICLE}<div><p>Marker, 3 May</p></div>",
        f"{ARTICLE}<div><a href=a.pdf>Marker</a></div>",
        f"{ARTICLE}<div class='hidden md:block'>Marker</div>",
        f"<article>{PROSE}{LINKS}</article>",
        f"<div><h2>Use</h2>{PROSE}</div><div><h2>See also</h2>{LINKS}</div>",
        f"<div id=use><div><h2>Use</h2></div><div>{PROSE}</div></div><div><h2>By</h2>{LINKS}</div>",
        f"<p>Tea<div class=l-sidebar-fixed>Marker{PROSE}<a href=/a><script>{PROSE * 2}</script></a></div>",
        f"<h1>Index</h1><div><p>{SENTENCES}</p></div><div>{LINKS}</div>",
        f"{ARTICLE}<figure><img src=a.svg><figcaption>Marker</figcaption></figure>",
        f"{ARTICLE}<div><a href=a.png><img src=a.png alt=Marker></a></div>",
        f"{ARTICLE}<p>Press <img src=a.jpg alt=Marker> twice.</p>",
    ],
)
def test_content_that_looks_like_boilerplate_stays(page):
    assert "Marker" in text_of(f"<main>{page}</main>")


def test_prose_is_weighed_alike_in_a_script_without_spaces():
    article = "<h1>茶</h1>" + f"<p>{'山の上では湯が早く沸きます。' * 4}</p>" * 5
    assert "Marker" not in text_of(f"<article>{article}</article>{REPLIES}")


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("3 hours ago", ""),
        ("Posted an hour ago by Ann", "Posted by Ann"),
        ("By Ann, 2d ago", "By Ann"),
        ("Updated yesterday", "Updated"),
        ("News · 1,204 views · 12 comments", "News"),
        ("Views: 1204", ""),
        ("vor 3 Stunden | Sport", "Sport"),
        ("il y a 2 jours", ""),
        ("5 минут назад", ""),
        ("3時間前", ""),
        ("Seen <time datetime=2026-04-02T09:00Z>3 hours ago</time>", "Seen 2026-04-02"),
        ("Ann wrote <span class=timeago>3 hours ago</span>", "Ann wrote"),
    ],
)
def test_stamps_and_counters_are_cut(line, left):
    page = f"<p>Shut.</p><p>{line}</p>"
    assert text_of(page) == f"Shut.\n\n{left}".strip()
    assert told(page).dropped
    assert text_of(page, keep="all") != text_of(page)


@pytest.mark.parametrize(
    "line",
    [
        "<p>Up to 30 days ago",
        "<p>Orders placed up to <time>30 days ago</time> can be returned.",
        "<p>Published 30 days ago or earlier",
        "<p>The clip had 300 views.",
        "<p>il y a 3 places",
        "<p>Today",
        "<p><code>3 hours ago</code>",
        "<p>Opens <time datetime=2026-04-02>2 April</time>",
        "<ul><li>500 views</ul>",
        "<p>$5 a month<p>500 views",
    ],
)
def test_the_same_words_as_content_stay(line):
    assert text_of(f"<p>Shut.</p>{line}") == text_of(f"<p>Shut.</p>{line}", keep="all")


@pytest.mark.parametrize("key", [0x31, 0xB7])
def test_a_hidden_address_is_decoded(key):
    code = bytes([key, *(byte ^ key for byte in b"a@example.org")]).hex()
    page = f"<p>Ask <a href=/cdn-cgi/l/email-protection#{code}><span data-cfemail={code}>[hidden]</span></a>."
    assert text_of(page, links=True) == "Ask [a@example.org](mailto:a@example.org)."


def test_a_damaged_address_stays_as_it_is():
    assert text_of("<p>Ask <span data-cfemail=zz>us</span>.") == "Ask us."


def test_a_thin_main_is_distrusted():
    page = f"<nav>{LINKS}</nav><main><h1>Tea</h1></main><div>{PROSE}</div>"
    assert text_of(page) == text_of(ARTICLE)
    assert told(page).main == "body"
    assert [entry.rule for entry in told(page).dropped] == ["navigation"]


def test_noscript_is_read_only_when_it_is_all_there_is():
    shell = "<div id=app></div><script src=a.js></script>"
    assert text_of(f"{shell}<noscript><p>Open at nine.</p></noscript>") == "Open at nine."
    assert text_of(f"{ARTICLE}<noscript><p>Marker</p></noscript>") == text_of(ARTICLE)
    assert (
        refusal(f"{shell}<noscript>Bitte JavaScript einschalten</noscript>").reason
        == "needs_scripts"
    )


@pytest.mark.parametrize(
    "part",
    [
        "<div class='x last-updated'>3 hours ago</div>",
        "<nav><span class=x>3 hours ago</span></nav>",
        "<div class='x comments'>3 hours ago</div>",
        "<button class=x>3 hours ago</button>",
    ],
)
@pytest.mark.parametrize("select", [(".x",), ("main", ".x"), ("article", ".x")])
def test_what_select_names_is_never_dropped(part, select):
    assert "3 hours ago" in text_of(f"<main>{ARTICLE}{part}</main>", select=select)


def test_keep_all_reads_the_whole_body_but_nothing_invisible():
    page = "<nav>Home</nav><main>Tea</main><span hidden>token</span><footer>Oslo</footer><p id=x>No"
    assert text_of(page, keep="all", drop=("#x",)) == "Home\n\nTea\n\nOslo"


def test_keep_all_still_tells_a_stand_in():
    footer = f"<footer>{PROSE}</footer>"
    assert read(f"<h1>Sign in</h1><input type=password>{footer}", keep="all").gate == "sign_in"
    assert (
        refusal(f"<div id=app></div>{footer}<script></script>", keep="all").reason
        == "needs_scripts"
    )


def test_only_keep_all_changes_the_stored_fingerprints():
    def fingerprints(**given):
        request = Request.parse(
            {"maxCostUsd": "1", "sources": [{"url": "https://example.org/", **given}]}
        )
        options = source_config.page_options(request, request.sources[0])
        return {
            source_config.work_fingerprint(request),
            source_config.page_rules_fingerprint(options),
        }

    assert fingerprints(keep="main") == fingerprints()
    assert fingerprints(keep="all").isdisjoint(fingerprints())
