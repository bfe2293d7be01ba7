"""The ways to spare a fetch of a whole tree. Each gives the lines that the fetch would, or gives up."""

from collections.abc import Awaitable, Collection

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Element, Frame
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.incremental import Asked, Nodes, ask_about, update_nodes
from foreclick.browser.observation.leaves import Leaves
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.observation.view import NodeSource, View

_Found = dict[Frame, Nodes] | View | None


class ChangedNodes(NodeSource):
    """Brings an earlier view up to date. `touched` are the elements that an action has probably changed.

    Without an action, which is None, the view itself is given back if its DOM is as it was.
    """

    def __init__(self, known: View | None, touched: Collection[Element] | None) -> None:
        self._known, self._touched = known, touched
        self._sent: Asked = {}

    def ask(self, frames: list[Frame], **limits: int) -> None:
        self._sent = {element: ask_about(element) for element in self._touched or ()}

    async def nodes(self, doms: dict[Frame, Dom], snapshots: list[Json]) -> _Found:
        known, trees = self._known, {}
        if not known or known.has_bubble or known.doms.keys() != doms.keys():
            return None
        if self._touched is None and snapshots == known.snapshots and _probed(doms) == _probed(known.doms):
            return known
        for frame, dom in doms.items():  # All frames or none, because a change in one can hide another.
            if (nodes := await update_nodes(frame, known.readings[frame], dom, self._sent)) is None:
                return None
            trees[frame] = nodes
        return trees


class EarlyNodes(ChangedNodes):
    """Checks a reading that is still under way."""

    def __init__(self, early: Awaitable[View | None]) -> None:
        super().__init__(None, None)
        self._early = early

    async def nodes(self, doms: dict[Frame, Dom], snapshots: list[Json]) -> _Found:
        self._known = await self._early
        return await super().nodes(doms, snapshots)


class TwinNodes(NodeSource):
    """Copies the tree of a parent whose DOM is identical."""

    def __init__(self, trees: RecentTrees) -> None:
        self._trees = trees

    def ask(self, frames: list[Frame], **limits: int) -> None:
        """It needs nothing from Chromium."""

    async def nodes(self, doms: dict[Frame, Dom], snapshots: list[Json]) -> _Found:
        frames = doms.items() if len(doms) == 1 else ()
        return {frame: nodes for frame, dom in frames if (nodes := self._trees.nodes_for(dom))} or None


class ShallowNodes(NodeSource):
    """Fetches a tree down to a depth, and takes the rest from the DOM."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth, self.has_served = depth, False
        self._leaves: Leaves | None = None

    def ask(self, frames: list[Frame], **limits: int) -> None:
        self.has_served = False
        if len(frames) == 1:
            super().ask(frames, depth=self.depth)

    def prepare(self, doms: dict[Frame, Dom]) -> None:
        self._leaves = Leaves(*doms.values()) if self._asked and doms else None

    async def nodes(self, doms: dict[Frame, Dom], snapshots: list[Json]) -> _Found:
        if not self._leaves or not isinstance(fetched := await super().nodes(doms, snapshots), dict):
            return None
        [(frame, shallow)] = fetched.items()
        whole = self._leaves.added_to(shallow)
        self.has_served = bool(whole)
        return {frame: whole} if whole else None


def _probed(doms: dict[Frame, Dom]) -> dict[Frame, object]:
    return {frame: (dom.states, dom.marks) for frame, dom in doms.items()}
