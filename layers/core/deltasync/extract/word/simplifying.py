"""Rewrites what mammoth would drop or misread as markup that it knows."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from deltasync.extract.word.elements import local_name, namespace, setting
from deltasync.extract.word.equations import to_tex

_MAX_LEVEL = 6
_NEEDS_REWRITING = re.compile(rb"[<:](?:oMath|fldSimple|dir|bdo|ruby|vanish|outlineLvl)\b")
# They hold text that is shown: a field's result, a change of direction, the base of a ruby.
_WRAPPERS = ("fldSimple", "dir", "bdo", "ruby", "rubyBase", "oMathPara")
_OFF = ("0", "false", "off")
_OUTLINE_LEVELS = tuple("012345678")  # 9 is body text


def simplify(xml: bytes) -> bytes:
    """Returns a part of the document with only markup that mammoth reads as Word shows it."""
    if not _NEEDS_REWRITING.search(xml):
        return xml
    root = ElementTree.fromstring(xml)
    if local_name(root) not in ("document", "footnotes", "endnotes"):
        return xml
    prefix = namespace(root)
    for element in root.iter():
        name = local_name(element)
        if name in _WRAPPERS:
            element.tag = f"{prefix}smartTag"  # of which mammoth reads the children
        elif name == "oMath":
            _replace_with_text(element, to_tex(element), prefix)
        elif name == "r" and _is_hidden(element):
            _drop_text(element)
        elif name == "pPr":
            _style_as_heading(element, prefix)
    simplified: bytes = ElementTree.tostring(root, encoding="utf-8")
    return simplified


def heading_level(outline_level: str) -> int | None:
    """Returns the heading level for an outline level, or None for body text."""
    if outline_level not in _OUTLINE_LEVELS:
        return None
    return min(int(outline_level) + 1, _MAX_LEVEL)


def _replace_with_text(element: Element, text: str, prefix: str) -> None:
    element.clear()
    element.tag = f"{prefix}r"
    SubElement(element, f"{prefix}t").text = text


def _is_hidden(run: Element) -> bool:
    is_marked = run.find("{*}rPr/{*}vanish") is not None
    return is_marked and setting(run, "{*}rPr/{*}vanish") not in _OFF


def _drop_text(run: Element) -> None:
    """Removes only the text: the run may also hold a mark that starts or ends a field."""
    for text in run.findall("{*}t"):
        run.remove(text)


def _style_as_heading(properties: Element, prefix: str) -> None:
    """Gives a heading's style to a paragraph that states an outline level of its own."""
    level = heading_level(setting(properties, "{*}outlineLvl"))
    if level is None:
        return
    for style in properties.findall("{*}pStyle"):
        properties.remove(style)
    SubElement(properties, f"{prefix}pStyle", {f"{prefix}val": f"Heading{level}"})
