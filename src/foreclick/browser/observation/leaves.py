"""Fetching a tree without its lowest levels, where those are only text and plain links that the DOM gives.

On a long table or list they are most of the nodes, and each node that Chromium sends costs about the same.
The page before says how deep to fetch. If that leaves out anything else, the whole tree is fetched after all.
"""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from foreclick.browser.cdp import Json
from foreclick.browser.observation.built import new_node
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.incremental import Nodes
from foreclick.browser.observation.roles import TEXT, role_of

_FEWEST_NODES, _LEAST_SHARE = 100, 0.4  # Below these, a wrong guess costs more than a right one saves.
_HOLDERS = frozenset({"cell", "columnheader", "rowheader", "gridcell", "LayoutTableCell", "listitem", "link"})
_HOLDER_TAGS = ("TD", "TH", "LI", "A")
_HARMLESS = ("href", "class", "id", "target", "rel", "data-")
_INHERITED = ("aria-disabled", "aria-owns", "contenteditable", "disabled", "inert")
# An address that a browser keeps as it is written.
_PLAIN_ADDRESS = re.compile(
    r"(?!//)(?!.*(?:\.\.|//|/\.))(?:[\w/~-][\w/.~-]*)?(?:\?[\w=&+.-]+)?(?:#[\w-]+)?", re.ASCII
)
_PLAIN_BASE = re.compile(r"https?://[\w.:-]+(?:/[\w.~-]+)*/?(?:\?[^#]+)?(?:#.*)?", re.ASCII)


def depth_for_next(nodes: Nodes) -> int | None:
    """Return the depth to which a page like this one needs fetching, or None for all of it."""
    if len(nodes) < _FEWEST_NODES:
        return None
    levels = list(_levels(nodes))
    depth = max(
        at for at, level in enumerate(levels) if any(role_of(node) not in (TEXT, "link") for node in level)
    )
    below = sum(map(len, levels[depth + 1 :]))
    is_plain = all(
        role_of(node) in _HOLDERS for node in levels[depth] if node.get("childIds") and role_of(node) != TEXT
    )
    return depth if is_plain and below >= _LEAST_SHARE * len(nodes) else None


class Leaves:
    """The nodes inside a DOM's cells, items and links. They are made while Chromium works on the rest."""

    def __init__(self, dom: Dom) -> None:
        self._dom = dom
        self._made = {holder: _contents(dom, holder) for tag in _HOLDER_TAGS for holder in dom.with_tag(tag)}

    def added_to(self, nodes: Nodes) -> Nodes | None:
        """Complete a shallow tree. None if any node that it lacks is not certain."""
        dom, added = self._dom, {}
        # An element with a state, such as the focus, could be one of the links.
        if not dom.states or dom.states["states"] or dom.flagged("shadowRootType"):
            return None
        if any(map(dom.with_attribute, _INHERITED)) or not _PLAIN_BASE.fullmatch(dom.base_url):
            return None
        for node in nodes.values():
            missing = [key for key in node.get("childIds", ()) if key not in nodes]
            if missing and (role := role_of(node)) not in (TEXT, "LineBreak"):
                made = self._made.get(node.get("backendDOMNodeId", 0))
                if role not in _HOLDERS or not made or missing != [made[0]["nodeId"]]:
                    return None
                added.update({each["nodeId"]: each for each in made})
        return nodes | added


def _levels(nodes: Nodes) -> Iterator[list[Json]]:
    """As Chromium counts them: an ignored node is on the level of its children."""
    level = [next(iter(nodes.values()))]
    while level:
        yield [node for node in level if not node["ignored"]] or level[:1]
        parents, level = [node for node in level if not node["ignored"]], []
        for parent in parents:
            children = [nodes[key] for key in parent.get("childIds", ()) if key in nodes]
            level += children
            parents += (child for child in children if child["ignored"])


def _contents(dom: Dom, holder: int) -> list[Json]:
    """The nodes for one piece of text, or for one link around that. Empty for anything else."""
    inside = dom.inside(holder)[1:]
    if len(inside) not in (1, 2) or not dom.is_text(inside[-1]):
        return []
    *around, last = inside
    text = dom.drawn_text(last).strip(" \n\t")
    if not text.isprintable() or not text or "  " in text or dom.hides_text(last):
        return []
    made = [_node(last, TEXT, text)]
    if around:
        attributes = dom.attributes(link := around[0])
        is_plain = (
            all(name.startswith(_HARMLESS) for name in attributes) and dom.style(link, "display") == "inline"
        )
        address = attributes.get("href")
        if dom.tag(link) != "A" or dom.parent(last) != link or not is_plain:
            return []
        if not address or not _PLAIN_ADDRESS.fullmatch(address) or not dom.is_visible(link):
            return []
        url = {"name": "url", "value": {"value": urljoin(dom.base_url, address)}}
        made.insert(0, _node(link, "link", text) | {"childIds": [str(last)], "properties": [url]})
    return made


def _node(number: int, role: str, name: str) -> Json:
    return new_node(number, role, name, "contents") | {"nodeId": str(number)}
