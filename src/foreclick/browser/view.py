"""One reading of a tab, across its frames. Reading never writes to the page."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from foreclick.browser.devtools import Json, Refused, Session, unless_refused
from foreclick.browser.dom import STYLES, Dom
from foreclick.browser.frames import Element, Frame
from foreclick.browser.lines import Document, Line
from foreclick.browser.tab import Tab
from foreclick.core.text import digest

_STALE_IDS_KEPT = 10_000


@dataclass(eq=False)
class View:
    """`ids` has one entry for each line, which is 0 where the line has no id."""

    lines: list[Line]
    doms: dict[Frame, Dom]
    snapshots: list[Json]
    ids: list[int] = field(default_factory=list)

    @cached_property
    def bodies(self) -> list[str]:
        return list(map(str, self.lines))

    @cached_property
    def digest(self) -> str:
        return digest("\n".join(self.bodies))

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


async def read_view(tab: Tab, unless_same_as: View | None = None) -> View:
    """The tree costs several times what the DOM does, so a view whose DOM has not changed is given back."""
    while True:
        frames = list(tab.frames.values())
        sessions = list(dict.fromkeys(frame.session for frame in frames))
        if unless_same_as and frames and set(frames) == unless_same_as.doms.keys():
            if await _snapshots(sessions) == unless_same_as.snapshots:
                return unless_same_as
            unless_same_as = None
        # The DOM comes second, so that Chromium works on it while we parse the tree.
        asked = [frame.session.send("Accessibility.getFullAXTree", frameId=frame.id) for frame in frames]
        snapshots = await _snapshots(sessions)
        trees = await asyncio.gather(*map(unless_refused, asked))
        if view := await _assemble(tab, dict(zip(frames, trees, strict=True)), snapshots):
            return view
        if tab.session.ended:
            raise Refused(tab.session.ended)


async def _snapshots(sessions: list[Session]) -> list[Json]:
    asked = [session.send("DOMSnapshot.captureSnapshot", computedStyles=STYLES) for session in sessions]
    return await asyncio.gather(*map(unless_refused, asked))


async def _assemble(tab: Tab, trees: dict[Frame, Json], snapshots: list[Json]) -> View | None:
    """A frame that vanished while it was read is skipped. If that is the top one there is no view."""
    doms = (Dom(document, each["strings"]) for each in snapshots for document in each.get("documents", ()))
    by_frame = {dom.frame: dom for dom in doms}
    documents = {
        frame: Document(frame, tree["nodes"], by_frame[frame.id])
        for frame, tree in trees.items()
        if tree.get("nodes") and frame.id in by_frame
    }
    inner = [frame for frame in documents if frame.parent in documents]
    holders = await asyncio.gather(*(frame.holder() for frame in inner), return_exceptions=True)
    for frame, holder in zip(inner, holders, strict=True):
        if isinstance(holder, Element):
            documents[holder.frame].frames[holder.node] = documents[frame]
    if tab.top not in documents:
        return None
    for frame, document in documents.items():
        frame.passwords |= document.dom.passwords
    return View(
        list(documents[tab.top].lines()), {frame: each.dom for frame, each in documents.items()}, snapshots
    )
