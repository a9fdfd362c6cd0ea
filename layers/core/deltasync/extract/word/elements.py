"""Reads the XML of a Word document, whose namespaces differ between its two dialects."""

from xml.etree.ElementTree import Element


def local_name(element: Element) -> str:
    """Returns a tag without its namespace."""
    return element.tag.rpartition("}")[2]


def namespace(element: Element) -> str:
    """Returns the start of a tag, in braces."""
    return element.tag.removesuffix(local_name(element))


def setting(element: Element, path: str, default: str = "") -> str:
    """Returns the `val` of the element at the path."""
    found = element.find(path)
    if found is None:
        return default
    return found.get(f"{namespace(found)}val", default)
