"""The table that gives every tag its handler."""

from selectolax.lexbor import LexborNode

from deltasync.extract.html import controls, elements, inline, lists, pictures
from deltasync.extract.html.parsing import tag_id
from deltasync.extract.html.walker import Handler, Walker


def _ignore(_walker: Walker, _node: LexborNode) -> None:
    """Steps over scripts, styles, ruby readings and form fields."""


_CONTAINER_TAGS = "p div section main dl figure details fieldset address center hgroup hr tr body"
_IGNORED_TAGS = (
    "script style template noscript canvas iframe video audio textarea datalist "
    "dialog title head rp rt rtc noframes noembed"
)
_BY_TAGS: dict[str, Handler] = {
    _CONTAINER_TAGS: elements.container,
    "nav footer header aside": elements.landmark,
    "article": elements.article,
    "form": elements.form,
    "figcaption": elements.figure_caption,
    "h1 h2 h3 h4 h5 h6": elements.heading,
    "summary caption legend": elements.title,
    "pre xmp listing plaintext": elements.listing,
    "table": elements.table,
    "td th": elements.layout_cell,
    "ul ol menu dir": lists.item_list,
    "li": lists.item,
    "dt": lists.term,
    "dd": lists.definition,
    "blockquote": elements.quotation,
    "a": inline.link,
    "code tt kbd samp": inline.code,
    "del s strike": inline.struck,
    "sup": inline.superscript,
    "time": inline.time,
    "br": inline.line_break,
    "img": pictures.image,
    "math": inline.formula,
    "button": controls.button,
    "label": controls.label,
    "input": controls.form_input,
    "select": controls.choices,
    "svg": pictures.drawing,
    _IGNORED_TAGS: _ignore,
}
HANDLERS = {tag_id(tag): handler for tags, handler in _BY_TAGS.items() for tag in tags.split()}
