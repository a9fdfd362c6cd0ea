"""Writes a Word equation (Office Math) in the manner of TeX. Symbols stay the characters they are."""

import re
from xml.etree.ElementTree import Element

from deltasync.extract.word.elements import local_name, setting

# Each structure, with the places of its arguments.
_TEMPLATES = {
    "f": r"\frac{<num>}{<den>}",
    "sSub": "<e>_{<sub>}",
    "sSup": "<e>^{<sup>}",
    "sSubSup": "<e>_{<sub>}^{<sup>}",
    "sPre": "{}_{<sub>}^{<sup>}<e>",
    "rad": r"\sqrt[<deg>]{<e>}",
    "func": "<fName> <e>",
    "limLow": "<e>_{<lim>}",
    "limUpp": "<e>^{<lim>}",
    "bar": r"\overline{<e>}",
    "nary": "_{<sub>}^{<sup>} <e>",
}
# A matrix, its row and a stack of equations: what stands between the children, and their name.
_LISTS = {"m": (r" \\ ", "mr"), "mr": (" & ", "e"), "eqArr": (r" \\ ", "e")}
_ARGUMENT = re.compile(r"<(\w+)>")
_EMPTY_ARGUMENT = re.compile(r"[_^]\{\}|(?<=\\sqrt)\[\]")
_REMOVED = ("del", "moveFrom")  # tracked changes
_CIRCUMFLEX = "\u0302"


def to_tex(equation: Element) -> str:
    """Returns an equation between `$` signs, or "" if it is empty."""
    text = _EMPTY_ARGUMENT.sub("", _write(equation)).strip()
    return f"${text}$" if text else ""


def _write(element: Element) -> str:
    name = local_name(element)
    if name == "t":
        return element.text or ""
    if name in _REMOVED:
        return ""
    if name in _LISTS:
        separator, child_name = _LISTS[name]
        return _join(separator, element, child_name)
    if name == "nary":
        return setting(element, "{*}naryPr/{*}chr", "∫") + _fill(_TEMPLATES[name], element)
    if name == "f" and setting(element, "{*}fPr/{*}type") == "noBar":
        return _fill(r"{<num> \atop <den>}", element)
    if name in _TEMPLATES:
        return _fill(_TEMPLATES[name], element)
    if name == "d":
        opening = setting(element, "{*}dPr/{*}begChr", "(")
        separator = setting(element, "{*}dPr/{*}sepChr", "|")
        closing = setting(element, "{*}dPr/{*}endChr", ")")
        return opening + _join(separator, element, "e") + closing
    if name == "acc":
        return _join("", element, "e") + setting(element, "{*}accPr/{*}chr", _CIRCUMFLEX)
    return "".join(map(_write, element))


def _fill(template: str, element: Element) -> str:
    return _ARGUMENT.sub(lambda place: _join("", element, place[1]), template)


def _join(separator: str, element: Element, child_name: str) -> str:
    return separator.join(map(_write, element.findall("{*}" + child_name)))
