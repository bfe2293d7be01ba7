"""Bringing a frame's accessibility tree up to date by fetching only the nodes that changed.

Most steps change a field, the focus or a few words, and a whole tree costs ten times what the DOM does. So
the DOM says where to look. Any change whose reach is not certain gives None, and the whole tree is fetched.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.cdp.frames import Element, Frame
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.roles import TEXT, role_of

Nodes = dict[str, Json]  # By their ids. The root comes first.
Asked = dict[Element, asyncio.Future[Json]]

_MOST_CHANGES = 40
_PART_OF_TEXT = "InlineTextBox"
TEXT_FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "combobox"})


@dataclass(frozen=True)
class FrameTree:
    """The DOM is read before the tree, so whatever the tree missed shows as a change in the next DOM."""

    dom: Dom
    nodes: Nodes

    @cached_property
    def places(self) -> dict[int, str]:
        """The place of each node. One that came after the DOM was read has its holder's."""
        places, stack = dict(self.dom.places), [(next(iter(self.nodes)), "")]
        while stack:
            key, place = stack.pop()
            if node := self.nodes.get(key):
                if number := node.get("backendDOMNodeId"):
                    place = places.setdefault(number, place)
                stack += ((each, place) for each in node.get("childIds", ()))
        return places


def by_id(nodes: Iterable[Json], dom: Dom) -> Nodes:
    """Index nodes, without the parts of a text or of a text field, which only repeat it."""
    kept, parts = {}, []
    for node in nodes:
        role = role_of(node)
        if role in TEXT_FIELDS and dom.tag(node.get("backendDOMNodeId", 0)) in ("INPUT", "TEXTAREA"):
            parts += node.get("childIds", ())
            node["childIds"] = []
        if role != _PART_OF_TEXT:
            kept[node["nodeId"]] = node
    while parts:
        parts += kept.pop(parts.pop(), {}).get("childIds", ())
    return kept


def ask_about(element: Element) -> asyncio.Future[Json]:
    """Fetch an element's node, with its children and all that hold it."""
    return element.frame.ask("Accessibility.getPartialAXTree", backendNodeId=element.node)


async def update_nodes(frame: Frame, old: FrameTree, dom: Dom, sent: Asked) -> Nodes | None:
    """Return the frame's nodes as they are now, or None if the whole tree must be fetched.

    `sent` has what was asked just after the DOM, because it was likely to have changed.
    """
    changed = dom.hashes.changes_since(old.dom.hashes) if dom.hashes and old.dom.hashes else None
    if changed is None or len(changed) > _MOST_CHANGES:
        return None
    if dom.marked("skipped") != old.dom.marked("skipped"):  # Chromium has nodes only for what it renders.
        return None
    # A click that submits a form can bring up a field's validation message, and change nothing in the DOM.
    changed |= {each.node for each in sent if each.frame is frame and each.node in dom.index}
    if not changed:
        return old.nodes
    nodes, asked = dict(old.nodes), set()
    stale = affected(old.nodes, dom, changed)
    while stale:
        asked |= stale
        replies = [sent.get(Element(frame, each)) or ask_about(Element(frame, each)) for each in stale]
        parts = [(await unless_refused(reply)).get("nodes") for reply in replies]
        fresh = by_id((node for part in parts for node in part or ()), dom)
        if not all(map(_is_faithful, parts)) or len(asked) > 3 * _MOST_CHANGES:
            return None
        if _has_new_roles(old.nodes, fresh):
            return None
        nodes |= fresh
        # A reply goes one level down. A date's parts lie deeper, in nodes that the DOM does not show.
        # An ignored node is no level: its children came with it, and a reply about it is not faithful.
        unseen = [
            node
            for key, node in fresh.items()
            if role_of(node) != TEXT
            and not node["ignored"]
            and node.get("childIds")
            and (key not in old.nodes or node.get("backendDOMNodeId") not in dom.index)
        ]
        stale = {node.get("backendDOMNodeId", 0) for node in unseen} - asked
    return _whole(nodes)


def affected(nodes: Nodes, dom: Dom, changed: set[int]) -> set[int]:
    """The nearest node in the tree to each change, and those that take their name from one."""
    shown = {node.get("backendDOMNodeId", 0): node for node in nodes.values() if not node["ignored"]}
    lineages = [dom.lineage(each) for each in changed]
    holders = {node for lineage in lineages for node in lineage}
    nearest = {next((node for node in lineage if node in shown), 0) for lineage in lineages}
    labelled = ((number, label) for number, node in shown.items() for label in _labels(node))
    return nearest | {number for number, label in labelled if label["backendDOMNodeId"] in holders}


def _labels(node: Json) -> list[Json]:
    """Even a label that is empty, which gives no name yet. The node keeps them for the next step."""
    if (labels := node.get("labels")) is None:
        values = [each["value"] for each in node.get("properties", ()) if each["name"] == "labelledby"]
        for source in node.get("name", {}).get("sources", ()):
            values += [source[key] for key in ("attributeValue", "nativeSourceValue") if key in source]
        labels = node["labels"] = [related for value in values for related in value.get("relatedNodes", ())]
    return labels


def _is_faithful(part: list[Json] | None) -> bool:
    """A reply starts with the node asked for. Chromium adds an ignored one to its parent's children again."""
    return bool(part and not part[0]["ignored"])


def _has_new_roles(old: Nodes, fresh: Nodes) -> bool:
    """A role, or being ignored, passes down to nodes that were not fetched."""
    return any(
        (role_of(old[key]), old[key]["ignored"]) != (role_of(node), node["ignored"])
        for key, node in fresh.items()
        if key in old and role_of(old[key]) != TEXT
    )


def _whole(nodes: Nodes) -> Nodes | None:
    """Without what has left the tree. None if a node is missing."""
    kept, stack = {}, [next(iter(nodes))]
    while stack:
        if (node := nodes.get(key := stack.pop())) is None:
            return None
        kept[key] = node
        if role_of(node) not in (TEXT, "LineBreak"):
            stack += node.get("childIds", ())
    return kept
