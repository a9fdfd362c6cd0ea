import pytest

from tests.support.reading import read, text_of


def places(page):
    return [(" > ".join(chunk.headings), chunk.anchor, chunk.text) for chunk in read(page).chunks]


def test_nested_symbols_are_sections_and_the_text_after_them_is_not_theirs():
    page = (
        "<h1 id=api>API</h1><p>Before.</p>"
        "<dl><dt class=sig id=tea.Pot>class Pot(size)<a class=headerlink href=#tea.Pot>¶</a><dd><p>A pot."
        "<dl><dt id=tea.Pot.pour><code>pour</code>(cups=1)<dt><code>pour</code>()<dd>Pours.</dl>"
        "<p>Keep it warm.</dl><p>After.</p>"
    )
    assert places(page) == [
        ("API", "api", "Before."),
        ("API > class Pot", "tea.Pot", "class Pot(size)\n: A pot."),
        ("API > class Pot > pour", "tea.Pot.pour", "`pour`(cups=1)\n\n`pour`()\n: Pours."),
        ("API > class Pot", "tea.Pot", "Keep it warm."),
        ("API", "api", "After."),
    ]


@pytest.mark.parametrize(
    "page",
    [
        "<dl><dt><a name=k></a><code>pour(cups)</code><dd>Pours.</dl>",
        "<details><summary><section id=k><a href=s.html>Source</a><h4>pour</h4></section></summary>Pours.</details>",
        "<span id=k><a href=#k>§</a><code>pour: bool</code></span><div>Pours.</div>",
        "<a name=k><!-- --></a><ul><li><h4>pour</h4><div>Pours.</div></ul>",
        "<section id=k><h3>pour</h3><div>Pours.</div></section>",
        "<a id=k></a><h2><span class=permalink><a href=#k>◆&nbsp;</a></span>pour</h2>Pours.",
        "<a id=k></a><h3>pour</h3><h4>Returns</h4><p>Pours.",
    ],
)
def test_the_layouts_of_api_generators(page):
    (chunk,) = [chunk for chunk in read(page).chunks if "Pours." in chunk.text]
    assert (chunk.headings[0], chunk.anchor) == ("pour", "k")


@pytest.mark.parametrize(
    "part",
    [
        "<dl><dt id=n1>1<dd>A footnote.</dl>",
        "<dl><dt><code>size</code><dd>No anchor.</dl>",
        "<ul><li><dl><dt id=k><code>size</code><dd>In a list.</dl></ul>",
        "<div class=note><dl><dt id=k><code>size</code><dd>In a note.</dl></div>",
    ],
)
def test_other_terms_stay_in_their_section(part):
    assert [chunk.headings for chunk in read(f"<h1>Tea</h1>{part}<p>End.").chunks] == [("Tea",)]


@pytest.mark.parametrize(
    "heading",
    ["<h2><a id='{0}'/>{0}</h2>", '<A NAME="{0}" /><h2>{0}</h2>', "<h2><a name={0}>{0}</h2>"],
)
def test_an_anchor_left_open_names_only_its_own_section(heading):
    names = ["boil", "steep", "pour"]
    page = "".join(f"<div>\n{heading.format(name)}\n<p>Do it.</p>\n</div>\n" for name in names)
    assert places(page) == [(name, name, "Do it.") for name in names]


def test_ruby_readings_are_left_out():
    assert text_of("<p><ruby>紅<rp>(<rt>こう<rp>)</rp>茶<rt>ちゃ</ruby>です") == "紅茶です"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("---\ntitle: Tea\ndate: 2020-01-01\n---\n", "Tea"),
        ("+++\ntitle = 'Tea'\n+++\n<!-- soon -->", "Tea"),
        ("---\nlayout: home\n---", "```\nlayout: home\n```"),
    ],
)
def test_a_page_that_is_only_front_matter_is_read(page, text):
    assert text_of(page, "a.md") == text


def test_a_badge_before_a_heading_belongs_to_its_section():
    badge = "<span>Since 1.2 · <a class=src href=s.html>Source</a></span>"
    page = f"<h4 id=b>boil</h4><p>Boils.</p><section id=p>{badge}<h4>pour</h4></section><p>Pours."
    assert places(page) == [("boil", "b", "Boils."), ("pour", "p", "Since 1.2\n\nPours.")]
