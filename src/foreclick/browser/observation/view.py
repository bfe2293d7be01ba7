"""One reading of a tab, across its frames. Reading never writes to the page."""

import asyncio
from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from foreclick.browser.cdp import Json, Refused, unless_refused
from foreclick.browser.cdp.frames import Element, Frame, FrameSet
from foreclick.browser.observation.dom import STYLES, Dom
from foreclick.browser.observation.incremental import Asked, FrameTree, Nodes, ask_about, by_id, update_nodes
from foreclick.browser.observation.leaves import Leaves, depth_for_next
from foreclick.browser.observation.lines import Document, TreeLine
from foreclick.browser.observation.probe import Probe
from foreclick.browser.observation.twins import RecentTrees
from foreclick.core.text import digest

_STALE_IDS_KEPT = 10_000


@dataclass(eq=False)
class View:
    """The lines of a tab, and the DOMs behind them. `ids` has each line's id, or 0 if it has none."""

    lines: list[TreeLine]
    readings: dict[Frame, FrameTree]
    snapshots: list[Json]
    ids: list[int] = field(default_factory=list)
    depth: int | None = None  # How deep its tree was fetched, if not wholly.

    @cached_property
    def doms(self) -> dict[Frame, Dom]:
        return {frame: reading.dom for frame, reading in self.readings.items()}

    @cached_property
    def bodies(self) -> list[str]:
        return list(map(str, self.lines))

    @cached_property
    def digest(self) -> str:
        return digest("\n".join(self.bodies))

    @cached_property
    def depth_for_next(self) -> int | None:
        return self.depth or depth_for_next(self.readings[self.lines[0].frame].nodes)

    def render(self, only: Sequence[int] | None = None) -> str:
        """BrowserGym's line form, of all lines or of some."""
        rows = zip(self.lines, self.ids, self.bodies, strict=True)
        lines = [
            "\t" * line.depth + (f"[{number}] {body}" if number else body) for line, number, body in rows
        ]
        return "\n".join(lines if only is None else [lines[each] for each in only])

    def line_of(self, element_id: str | None) -> int | None:
        known = element_id and element_id.isascii() and element_id.isdigit() and len(element_id) < 12
        number = int(element_id) if element_id and known else 0
        return self.ids.index(number) if number and number in self.ids else None

    def element(self, line: int) -> Element:
        return Element(self.lines[line].frame, self.lines[line].node)

    def number(self, next_id: int, inherited: Sequence[int] | None = None) -> int:
        """Give each element its lasting id, or its line's in a twin view. Returns the next free id."""
        self.ids = []
        for position, line in enumerate(self.lines):
            known = line.frame.ids
            if not line.has_id:
                self.ids.append(0)
                continue
            if inherited and inherited[position]:
                known[line.node] = inherited[position]
            elif line.node not in known:
                known[line.node], next_id = next_id, next_id + 1
            self.ids.append(known[line.node])
        for frame, dom in self.doms.items():
            # A node that is out of the document may come back, so its id is dropped only when there are many.
            if len(frame.ids) > len(dom.index) + _STALE_IDS_KEPT:
                frame.ids = {node: number for node, number in frame.ids.items() if node in dom.index}
        return next_id


class Expected(NamedTuple):
    """What may spare a reading some work. It never changes the result."""

    changes: Collection[Element] = ()  # The elements that have probably changed.
    twins: RecentTrees | None = None
    early: Awaitable[View | None] | None = None  # A reading that is under way, in place of the last view.
    depth: int | None = None  # Below it, a new page probably has only what the DOM gives.


async def read_view(
    tab: FrameSet, known: View | None, *, acted: bool, expected: Expected | None = None
) -> View:
    """Read a tab. `known`, the last view, is given back if nothing was done and the DOM is as it was."""
    changes, twins, early, depth = expected or Expected()
    while True:
        frames = list(tab.frames.values())
        known, depth = None if early else _if_of(frames, known), depth if len(frames) == 1 else None
        sessions = dict.fromkeys(frame.session for frame in frames)
        probe = Probe(frames)
        asked = [session.send("DOMSnapshot.captureSnapshot", computedStyles=STYLES) for session in sessions]
        trees = None if known or twins or early else _ask_for_trees(frames, depth)
        sent = {element: ask_about(element) for element in changes} if known and not twins else {}
        snapshots = [await unless_refused(each) for each in asked]
        doms = _doms(frames, snapshots)
        leaves = Leaves(*doms.values()) if trees and depth and doms else None
        await probe.add_to(doms)
        if early:
            known, acted, early = _if_of(frames, await early), False, None
        if known and not acted and _is_unchanged(known, snapshots, doms):
            return known
        nodes = _reused_nodes(twins, doms) if twins else None
        if known and nodes is None:
            nodes = await _updated_nodes(known, doms, sent)
        if trees and leaves:
            [(frame, shallow)], trees = (await _fetched_nodes(frames, trees, doms)).items(), None
            nodes = {frame: whole} if (whole := leaves.added_to(shallow)) else None
        used = depth if leaves and nodes else None
        if nodes is None:
            nodes = await _fetched_nodes(frames, trees or _ask_for_trees(frames), doms)
        readings = {frame: FrameTree(dom, nodes[frame]) for frame, dom in doms.items() if nodes[frame]}
        if view := await _assemble(tab, readings, snapshots):
            view.depth = used
            return view
        if tab.session.ended:
            raise Refused(tab.session.ended)


def _if_of(frames: list[Frame], view: View | None) -> View | None:
    return view if view and set(frames) == view.readings.keys() else None


def _ask_for_trees(frames: list[Frame], depth: int | None = None) -> list[asyncio.Future[Json]]:
    limit = {"depth": depth} if depth else {}
    return [frame.ask("Accessibility.getFullAXTree", frameId=frame.id, **limit) for frame in frames]


async def _fetched_nodes(
    frames: list[Frame], trees: list[asyncio.Future[Json]], doms: dict[Frame, Dom]
) -> dict[Frame, Nodes]:
    found = {frame: await unless_refused(tree) for frame, tree in zip(frames, trees, strict=True)}
    return {frame: by_id(found[frame].get("nodes", ()), dom) for frame, dom in doms.items()}


def _doms(frames: list[Frame], snapshots: list[Json]) -> dict[Frame, Dom]:
    every = (Dom(document, each["strings"]) for each in snapshots for document in each.get("documents", ()))
    by_frame = {dom.frame: dom for dom in every}
    return {frame: by_frame[frame.id] for frame in frames if frame.id in by_frame}


def _is_unchanged(known: View, snapshots: list[Json], doms: dict[Frame, Dom]) -> bool:
    same_states = (
        (dom.states, dom.marks) == (known.doms[frame].states, known.doms[frame].marks)
        for frame, dom in doms.items()
    )
    return snapshots == known.snapshots and all(same_states)


def _reused_nodes(twins: RecentTrees, doms: dict[Frame, Dom]) -> dict[Frame, Nodes] | None:
    trees = {
        frame: nodes for frame, dom in doms.items() if len(doms) == 1 and (nodes := twins.nodes_for(dom))
    }
    return trees or None


async def _updated_nodes(known: View, doms: dict[Frame, Dom], sent: Asked) -> dict[Frame, Nodes] | None:
    """All frames or none, because a change in one can hide another."""
    trees = {}
    for frame, dom in doms.items():
        if (nodes := await update_nodes(frame, known.readings[frame], dom, sent)) is None:
            return None
        trees[frame] = nodes
    return trees


async def _assemble(tab: FrameSet, readings: dict[Frame, FrameTree], snapshots: list[Json]) -> View | None:
    """A frame that vanished while it was read is skipped. If that is the top one there is no view."""
    documents = {frame: Document(frame, each.nodes, each.dom) for frame, each in readings.items()}
    inner = [frame for frame in documents if frame.parent in documents]
    holders = await asyncio.gather(*(frame.holder() for frame in inner), return_exceptions=True)
    for frame, holder in zip(inner, holders, strict=True):
        if isinstance(holder, Element):
            documents[holder.frame].frames[holder.node] = documents[frame]
    if tab.top not in documents:
        return None
    for frame, document in documents.items():
        frame.secret_fields |= document.secret_fields()
    return View(list(documents[tab.top].lines()), readings, snapshots)
