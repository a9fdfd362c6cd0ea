"""Handlers that write the words for which an image or an icon stands."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.boilerplate import Attributes, is_hidden
from deltasync.extract.html.icons import icon_label
from deltasync.extract.html.images import is_decorative
from deltasync.extract.html.link_density import count_letters
from deltasync.extract.html.walker import Walker


def image(walker: Walker, node: LexborNode) -> None:
    """Writes an image's alternative text."""
    attributes = node.attributes
    alt = collapse(attributes.get("alt") or "")
    if not alt or attributes.get("aria-hidden") == "true":
        return
    is_site_logo = "logo" in alt.lower() and not walker.out.items
    decorates_heading = walker.plain and not _stands_alone(node)
    if is_site_logo or decorates_heading:
        return
    if walker.options.rules and not walker.flat and is_decorative(node):
        walker.drop(node, "decorative image")
        return
    is_emoji = not count_letters(alt)
    walker.pending.append(alt if is_emoji else f" {alt} ")


def drawing(walker: Walker, node: LexborNode) -> None:
    """Writes the label of an <svg> that is an icon. Other drawings are left out."""
    attributes = node.attributes
    if not is_hidden(node, attributes):
        write_icon(walker, node, attributes)


def write_icon(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Writes the label of an element that is an icon, and says whether it did."""
    text = icon_label(node, attributes) if walker.may_inspect and not walker.plain else ""
    if text:
        walker.pending.append(f" {text} ")
    return bool(text)


def _stands_alone(image: LexborNode) -> bool:
    """Whether the image has no text beside it, as when it is the whole of a heading."""
    holder = image.parent
    if holder is not None and holder.tag == "a":
        holder = holder.parent
    return holder is not None and not holder.text().strip()
