"""Tells the images that say something from those that illustrate a page."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import ancestors, has_text_beside

_SOURCES = ("src", "data-src", "srcset")
_DRAWING = re.compile(r"\.(?:png|svg|gif)\b", re.IGNORECASE)
_PHOTO = re.compile(r"\.(?:jpe?g|webp|avif)\b", re.IGNORECASE)
_KIND = re.compile(r"\b(?:logo|avatar|thumbnail|banner)\b|^(?:icon|image)$|\.(?:png|svg)$", re.I)
_NEVER_IN_PHOTO = ("pre", "table", "h1", "h2")
_MAX_CAPTION_DEPTH = 2
_MAX_FIGURE_NODES = 80
_WRAPPERS = ("a", "picture", "span")


def is_decorative(image: LexborNode) -> bool:
    """Whether an image's alternative text adds nothing to the page's own words.

    A diagram or an icon says something, and so does any image in a line of text.
    """
    if image.attributes.get("role") in ("presentation", "none"):
        return True
    outer = image
    is_linked = False
    while not has_text_beside(outer):
        if outer.parent is None or outer.parent.tag not in _WRAPPERS:
            return is_linked or not _is_drawing(image) or _has_generic_alt(image)
        outer = outer.parent
        is_linked = is_linked or _leads_to_page(outer)
    return False


def _is_drawing(image: LexborNode) -> bool:
    """Whether the image may be a diagram or an icon: one file, of a type made for those."""
    if "srcset" in image.attributes or _is_photo(image):
        return False
    source = image.attributes.get("src")
    return not source or source.startswith("data:") or _DRAWING.search(source) is not None


def _has_generic_alt(image: LexborNode) -> bool:
    """Whether the alternative text names the kind of image, and not what the image tells."""
    return _KIND.search(image.attributes.get("alt") or "") is not None


def _leads_to_page(node: LexborNode) -> bool:
    """Whether the element is a link, other than to a larger copy of a diagram."""
    return node.tag == "a" and not _DRAWING.search(node.attributes.get("href") or "")


def _is_photo(image: LexborNode) -> bool:
    """Whether the image is a photograph, by its file's type or by its coming in several sizes."""
    attributes = image.attributes
    sources = " ".join([attributes.get(name) or "" for name in _SOURCES])
    if _PHOTO.search(sources):
        return True
    is_responsive = any(name.startswith("data-") or name == "srcset" for name in attributes)
    return is_responsive and not _DRAWING.search(sources)


def is_photo_caption(caption: LexborNode) -> bool:
    """Whether the element is the caption or the credit of a photograph."""
    if caption.css_first("h2,h3,h4,h5,ul") is not None:
        return False  # the text of a card
    for holder in ancestors(caption)[:_MAX_CAPTION_DEPTH]:
        nodes = list(islice(holder.traverse(), _MAX_FIGURE_NODES))
        if any(node.tag in _NEVER_IN_PHOTO for node in nodes):
            return False
        image = next((node for node in nodes if node.tag == "img"), None)
        if image is not None:
            return _is_photo(image)
    return False
