"""One reading of a tab, across its frames. Reading never writes to the page."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from foreclick.browser.cdp import Json, Refused, unless_refused
from foreclick.browser.cdp.frames import Element, Frame, FrameSet
from foreclick.browser.observation.dom import STYLES, Dom
from foreclick.browser.observation.incremental import FrameTree, Nodes, by_id
from foreclick.browser.observation.lines import Document, TreeLine
from foreclick.browser.observation.probe import PageProbe
from foreclick.core.text import digest

_STALE_IDS_KEPT = 10_000
_WHOLE_TREE = "Accessibility.getFullAXTree"


@dataclass(eq=False)
class View:
    """The lines of a tab, and the DOMs behind them. `ids` has each line's id, or 0 if it has none."""

    lines: list[TreeLine]
    readings: dict[Frame, FrameTree]
    snapshots: list[Json]
    ids: list[int] = field(default_factory=list)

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
    def has_bubble(self) -> bool:
        """Whether it shows a field's validation message, which comes and goes with no trace in the DOM."""
        return any(
            line.role == "alert" and line.node not in self.doms[line.frame].index for line in self.lines
        )

    def equals_apart_from_focus(self, other: "View") -> bool:
        """Whether two views differ at most in where the focus is."""
        return len(self.lines) == len(other.lines) and all(
            first.replace(", focused", "") == second.replace(", focused", "")
            for first, second in zip(self.bodies, other.bodies, strict=True)
        )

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

    def id_of(self, element: Element) -> str | None:
        """A word inside a button, or a wrapper around one, stands for the button."""
        dom, numbered = self.doms[element.frame], zip(self.lines, self.ids, strict=True)
        lines = {
            line.node: (line, number) for line, number in numbered if number and line.frame is element.frame
        }
        if element.node not in lines and dom.box(element.node) is None:
            return None
        around = [node for node in dom.lineage(element.node) if node in lines]
        controls = [node for node in around if lines[node][0].is_control]
        if not controls:
            inside = [at for at in lines if lines[at][0].is_control and element.node in dom.lineage(at)]
            controls = inside if len(inside) == 1 else []
        return next((str(lines[node][1]) for node in (*controls, *around)), None)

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


class NodeSource:
    """A way to come by a tab's accessibility nodes. This one fetches them all, and the others spare that."""

    def __init__(self) -> None:
        self._asked: dict[Frame, asyncio.Future[Json]] = {}

    def ask(self, frames: list[Frame], **limits: int) -> None:
        """Send what can be asked along with the snapshot. Only the first source is told to."""
        self._asked = {frame: frame.ask(_WHOLE_TREE, frameId=frame.id, **limits) for frame in frames}

    def prepare(self, doms: dict[Frame, Dom]) -> None:
        """Use the time in which Chromium is still answering."""

    async def nodes(self, doms: dict[Frame, Dom], snapshots: list[Json]) -> dict[Frame, Nodes] | View | None:
        """Return each frame's nodes, or a view that still holds. None passes the turn to the next source."""
        if not self._asked:
            self.ask(list(doms))
        asked, self._asked = self._asked, {}
        replies = {frame: await unless_refused(asked[frame]) for frame in doms}
        return {frame: by_id(replies[frame].get("nodes", ()), dom) for frame, dom in doms.items()}


async def read_view(tab: FrameSet, *sources: NodeSource) -> View:
    """Read a tab. The sources are tried in turn, and if none serves, the whole tree is fetched."""
    sources = (*sources, NodeSource())
    while True:
        frames = list(tab.frames.values())
        sessions, probe = dict.fromkeys(frame.session for frame in frames), PageProbe(frames)
        asked = [session.send("DOMSnapshot.captureSnapshot", computedStyles=STYLES) for session in sessions]
        sources[0].ask(frames)
        snapshots = [await unless_refused(each) for each in asked]
        doms = _doms(frames, snapshots)
        sources[0].prepare(doms)
        await probe.add_to(doms)
        found = None
        for source in sources:
            found = found or await source.nodes(doms, snapshots)
        if isinstance(found, View):
            return found
        readings = {frame: FrameTree(doms[frame], nodes) for frame, nodes in (found or {}).items() if nodes}
        if view := await _assemble(tab, readings, snapshots):
            return view
        if tab.session.ended:
            raise Refused(tab.session.ended)
        sources = sources[-1:]


def _doms(frames: list[Frame], snapshots: list[Json]) -> dict[Frame, Dom]:
    every = (Dom(document, each["strings"]) for each in snapshots for document in each.get("documents", ()))
    by_frame = {dom.frame: dom for dom in every}
    return {frame: by_frame[frame.id] for frame in frames if frame.id in by_frame}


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
