"""The name that a page offers for an element in ways that Chromium does not read."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import pairwise

from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.uses import is_control
from foreclick.core.text import legible

NAME_CHARS = 100

_NAMING = re.compile(
    r"alt|data-content|(?!data-(?:bs-)?toggle)[\w-]*(?:title|tooltip|tippy|\btip|label|hint|balloon|placeholder)"
    r"(?:-(?:content|text|html))?"
)
_NO_NAME = re.compile(r"true|false|top|bottom|left|right|#[\w-]+|\W*")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_HEADINGS = frozenset({"H1", "H2", "H3", "H4", "H5", "H6", "LEGEND", "HEADER"})
_MOST_NODES, _MOST_LEVELS = 12, 3


def offered_name(dom: Dom, node: int) -> str:
    """From a tooltip or the like: its own, one on its icon, or one on a wrapper that holds nothing else."""
    holders = [node] if dom.first_text(node) or dom.tag(node) == "SELECT" else dom.inside(node)[:_MOST_NODES]
    if (parent := dom.parent(node)) and _parts(dom, parent) == [node]:
        holders.append(parent)
    for each in holders:
        for text in _offers(dom, each):
            if not _NO_NAME.fullmatch(name := legible(_TAG.sub(" ", text))) and len(name) <= NAME_CHARS:
                return name
    return ""


def text_before(dom: Dom, node: int, apart: Container[int] = ()) -> str:
    """The words just before an element or above it, as a label's would be. None lie in `apart`."""
    return _label_among(dom, node, _neighbours(dom, node, -1), apart, lines_away=1.5)


def text_beside(dom: Dom, node: int) -> str:
    """The words on a checkbox's row. Those after it come first, and may be a link."""
    sides = (_label_among(dom, node, _neighbours(dom, node, step), (), lines_away=-0.1) for step in (1, -1))
    return next(filter(None, sides), "")


def heading_in(dom: Dom, node: int, apart: Container[int] = ()) -> str:
    """Its heading, or else its first words. Those in a control or in `apart` are not its own."""
    first, stack = "", dom.children(node)[::-1]
    while stack:
        each = stack.pop()
        if each in apart or is_control(dom, each):
            continue
        is_heading = dom.tag(each) in _HEADINGS or dom.attributes(each).get("role") == "heading"
        if is_heading and 0 < len(text := dom.text(each)) <= NAME_CHARS:
            return text
        first = first or (legible(dom.drawn_text(each)) if dom.is_text(each) else "")
        stack += dom.children(each)[::-1]
    return first if len(first) <= NAME_CHARS else ""


def referred_text(dom: Dom, ids: str) -> str:
    """The text of the elements that an attribute such as aria-labelledby lists, even if they are hidden."""
    nodes = filter(None, map(dom.by_id.get, ids.split()))
    return " ".join(dom.text(each) or dom.written_text(each) for each in nodes).strip()


def _offers(dom: Dom, node: int) -> Iterator[str]:
    attributes = dom.attributes(node)
    yield from (text for name, text in attributes.items() if _NAMING.fullmatch(name))
    if dom.tag(node) == "TITLE":
        yield dom.written_text(node)
    # A tooltip that is added on hover would rename it, and one that is always there does not.
    if (described := dom.by_id.get(attributes.get("aria-describedby", ""))) and node not in dom.values:
        yield dom.written_text(described)


def _parts(dom: Dom, node: int) -> list[int]:
    return [each for each in dom.children(node) if not dom.is_text(each) or dom.drawn_text(each).strip()]


def _neighbours(dom: Dom, node: int, step: int) -> Iterator[int]:
    """Its siblings in one direction, nearest first, and then those of what holds it."""
    for inner, parent in pairwise(dom.lineage(node)[: _MOST_LEVELS + 1]):
        siblings = dom.children(parent)
        at = bisect_left(siblings, dom.index[inner], key=dom.index.__getitem__)
        while 0 <= (at := at + step) < len(siblings):
            yield siblings[at]


def _label_among(dom: Dom, node: int, near: Iterator[int], apart: Container[int], lines_away: float) -> str:
    for each in near:
        for part in filter(dom.is_visible, dom.inside(each)):
            if (
                part in apart
                or part in dom.taken_labels
                or (is_control(dom, part) and (lines_away > 0 or dom.tag(part) != "A"))
            ):
                return ""
        if text := dom.text(each).strip(" :*"):
            one, other = dom.box(node), dom.box(each)
            if not (one and other):
                return ""
            gap = max(one.y - other.y - other.height, other.y - one.y - one.height)
            is_label = len(text) <= NAME_CHARS / 2 and any(map(str.isalpha, text))
            return text if is_label and gap <= lines_away * other.height else ""
    return ""
