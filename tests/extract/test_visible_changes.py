import pytest

from tests.support.reading import text_of

STRUCK = "style='text-decoration: line-through'"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>Milk <svg role=img aria-label=Yes></svg>", "Milk Yes"),
        ("<p>Milk <svg role=img><title>Yes</title></svg>", "Milk Yes"),
        ("<p>Milk <i class='fa fa-check' aria-label=Yes></i>", "Milk Yes"),
        ("<dl><dt>Milk<dd><span class=tick title=Yes></span></dl>", "Milk\n: Yes"),
        ("<div role=img aria-label='4 of 5'><svg></svg></div>", "4 of 5"),
        (f"<p>Now <span {STRUCK}>5</span> 4", "Now ~~5~~ 4"),
        (f"<p {STRUCK}><s>Green</s> <b>tea</b>", "~~Green tea~~"),
        (f"<ul><li {STRUCK}>Tea &lt;b><ul><li>Green</ul></ul>", "- ~~Tea <b>~~\n  - ~~Green~~"),
        ("<del><p>Tea</p><p>Milk</p></del>", "~~Tea~~\n\n~~Milk~~"),
        ("<p class='old line-through'>Tea", "~~Tea~~"),
        (
            "<style>.1,p.gone,p:hover{text-decoration:line-through}</style><p class=gone>Tea<p>Milk",
            "~~Tea~~\n\nMilk",
        ),
        (
            f"<table><tr><th>A<th>B<tr {STRUCK}><td>a<td>b</table>",
            "| A | B |\n| --- | --- |\n| ~~a~~ | ~~b~~ |",
        ),
        ("<p>Tea<button>Buy for <b>4,50</b>&nbsp;€</button>", "Tea Buy for 4,50 €"),
        ("<p>Tea<input type=submit value='Pay CHF 5'>", "Tea Pay CHF 5"),
        ("<p>Tea<select><option>Cup<option selected>Pot +$2</select>", "Tea • Cup • Pot +$2"),
    ],
)
def test_what_a_reader_sees_is_in_the_text(page, text):
    assert text_of(page) == text


@pytest.mark.parametrize(
    "part",
    [
        "<a href=/x><svg role=img aria-label=Share></svg></a>",
        "<span role=button aria-label=Close></span>",
        "<svg aria-hidden=true aria-label=Arrow></svg>",
        "<svg><title>Layer 1</title></svg>",
        "<svg role=img aria-label=Tea></svg>",
        "<button>Show 20 more</button>",
        "<button>Basket $0.00</button>",
        "<select><option>Version 2<option>Version 3</select>",
        "<input type=hidden value=$5>",
    ],
)
def test_controls_and_decoration_are_not(part):
    assert text_of(f"<p>{part}Tea") == "Tea"


@pytest.mark.parametrize(
    ("control", "words"),
    [
        ("<button>Order</button>", " Order"),
        ("<input type=Submit value=Order>", " Order"),
        ("<input type=reset value=Clear>", " Clear"),
        ("<select><option>Cup<option selected>Pot</select>", " • Cup • Pot"),
        ("<button hidden>Order</button>", ""),
        ("<input type=submit value=Order style='display:none'>", ""),
        ("<select hidden><option>Cup</select>", ""),
        ("<input type=hidden value=token>", ""),
    ],
)
def test_keep_all_has_the_words_of_visible_controls(control, words):
    assert text_of(f"<p>Tea{control}") == "Tea"
    assert text_of(f"<p>Tea{control}", keep="all") == f"Tea{words}"
