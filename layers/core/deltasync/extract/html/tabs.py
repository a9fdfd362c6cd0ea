"""Pairs each tab's label with its panel. Pages list all the labels first, which reads badly."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.parsing import child_elements, next_element

_MAX_WRAPPERS = 2


def panel_labels(strip: LexborNode) -> dict[int, str]:
    """Returns the labels by the `mem_id` of their panels, or none unless each has one panel."""
    if strip.css_first('pre,table,p,[role="tabpanel"]') is not None:
        return {}
    tabs = strip.css('[role="tab"]') or strip.css("label") or strip.css("button") or strip.css("li")
    if not tabs:
        return {}
    panels = _linked_panels(strip) or _following_panels(strip, len(tabs))
    if len(panels) != len(tabs):
        return {}
    return {panel.mem_id: collapse(tab.text()) for panel, tab in zip(panels, tabs, strict=True)}


def _linked_panels(strip: LexborNode) -> list[LexborNode]:
    """Returns the elements after the strip, if its links name exactly those."""
    panels = []
    following = next_element(strip)
    for link in strip.css("a[href]"):
        if following is None or following.tag != "div":
            return []
        if link.attributes["href"] != f"#{following.id}":
            return []
        panels.append(following)
        following = next_element(following)
    return panels


def _following_panels(strip: LexborNode, count: int) -> list[LexborNode]:
    """Returns the panels that follow the strip, side by side or inside one wrapper."""
    following = next_element(strip)
    for _ in range(_MAX_WRAPPERS):
        if following is None and strip.parent is not None:
            strip = strip.parent
            following = next_element(strip)
    if following is not None and following.attributes.get("role") != "tabpanel":
        panels = child_elements(following)
    else:
        panels = []
        while following is not None and len(panels) < count:
            panels.append(following)
            following = next_element(following)
    return panels if all(panel.tag in ("div", "section") for panel in panels) else []
