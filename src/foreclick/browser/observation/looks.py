"""The state of a document that its tree leaves out."""

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

from foreclick.browser.observation.dom import Dom

STYLE_LINE = re.compile(
    r"^(?:[A-Z][A-Z\d-]*( .*)?|(?:canvas|hidden input) .*)$", re.DOTALL
)  # Such as "DIV card wide".
CANVAS = "canvas"

_ELEMENT = 1
_STYLING = ("class", "style")
# A picture's source, and the geometry and paint of an SVG shape.
_DRAWING = frozenset({
    "src", "srcset", "poster", "d", "points", "transform", "viewBox", "x", "y", "x1", "y1", "x2", "y2", "cx",
    "cy", "r", "rx", "ry", "width", "height", "fill", "stroke", "stroke-dasharray", "stroke-dashoffset",
})  # fmt: skip
_COMPARED = _DRAWING.union(_STYLING)
_BLOB = re.compile(r"blob:[^\s\"')]+")  # Each visit has addresses of its own for them.
_PLAIN = ("", "", "")


class Looks(NamedTuple):
    """Each rendered element's number, and its tag, class, style and drawing."""

    nodes: list[int]
    parts: list[tuple[str, ...]]
    has_more: bool  # It has a canvas, or may have a scrolled pane.


_known: WeakKeyDictionary[Dom, Looks] = WeakKeyDictionary()


def looks_of(dom: Dom) -> Looks:
    if dom not in _known:
        _known[dom] = _read(dom)
    return _known[dom]


def _read(dom: Dom) -> Looks:
    document, strings = dom.snapshot
    nodes, layout = document["nodes"], document["layout"]
    kinds, names, attributes, parents = map(nodes.get, ("nodeType", "nodeName", "attributes", "parentIndex"))
    boxes = dict(zip(reversed(layout["nodeIndex"]), reversed(layout["bounds"]), strict=True))
    rendered = [index for index in sorted(boxes.keys() - _folded(dom)) if kinds[index] == _ELEMENT]
    parts = [
        (strings[names[index]], *(_described(attributes[index], strings) if attributes[index] else _PLAIN))
        for index in rendered
    ]
    # What a pane has scrolled past begins above it, or to its left.
    has_more = any(
        (box[0] < outer[0] or box[1] < outer[1]) and box[2] and box[3]
        for index, box in boxes.items()
        if kinds[index] == _ELEMENT and (outer := boxes.get(parents[index]))
    )
    has_more |= any(part[0] == "CANVAS" for part in parts)
    return Looks([nodes["backendNodeId"][index] for index in rendered], parts, has_more)


def _folded(dom: Dom) -> set[int]:
    """What a closed element holds has boxes only if a script has happened to measure it."""
    holders = (*dom.with_tag("DETAILS"), *dom.marked("folds"), *dom.with_attribute("hidden"))
    children = (child for holder in holders for child in dom.children(holder) if dom.is_folded(child))
    return {dom.index[node] for child in children for node in dom.inside(child)}


def _described(pairs: list[int], strings: list[str]) -> tuple[str, ...]:
    found = {
        name: _BLOB.sub("blob:", strings[pairs[place + 1]])
        for place in range(0, len(pairs), 2)
        if (name := strings[pairs[place]]) in _COMPARED and pairs[place + 1] >= 0
    }
    if not found:
        return _PLAIN
    if "--" in found.get("style", ""):  # Custom properties that a script copies come in no fixed order.
        found["style"] = "; ".join(sorted(filter(None, map(str.strip, found["style"].split(";")))))
    styling = [found.pop(name, "") for name in _STYLING]
    return *styling, " ".join(f"{name}={value}" for name, value in sorted(found.items()))
