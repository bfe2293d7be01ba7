"""The element that an action names, with what the tree and the DOM's snapshot know of it."""

from collections.abc import Iterator
from typing import NamedTuple

from foreclick.browser.actions.pointer import Aim, aim_at
from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.lines import TreeLine
from foreclick.browser.observation.view import View

_ICON_PIXELS = 64
_LARGEST_PART = 0.35  # A listener on more of an element than this is how the element itself works.


class Target(NamedTuple):
    """`bid` is its id, and `line` its line in `view`, from which the action was taken."""

    bid: str
    line: TreeLine
    view: View

    @property
    def element(self) -> Element:
        return Element(self.line.frame, self.line.node)

    @property
    def dom(self) -> Dom:
        return self.view.doms[self.line.frame]

    def is_in(self, view: View) -> bool:
        return self.line.frame in view.doms and self.line.node in view.doms[self.line.frame].index

    async def aim(self, purpose: str, **wishes: object) -> Aim:
        name = "" if self.line.rest.endswith(", hint") else self.line.name
        listeners = list(self._shares_of(self._listening_parts(purpose)))
        return await aim_at(self.element, self.bid, purpose=purpose, name=name, listeners=listeners, **wishes)

    def _listening_parts(self, purpose: str) -> set[int]:
        """What would take the click or the drop for itself, as a folder inside a folder does."""
        dom, node = self.dom, self.line.node
        if node not in dom.index or not (parts := dom.inside(node)[1:]):
            return set()
        if purpose != "drop":
            return dom.clickable.intersection(parts)
        zones = set(dom.marked("drop"))
        return zones.intersection(parts) if node in zones else set()

    def _shares_of(self, parts: set[int]) -> Iterator[Json]:
        """Scripts cannot see listeners, so they are told where those are, in shares of the element's box."""
        whole = self.dom.box(self.line.node)
        if not whole or not whole.width * whole.height or max(whole.width, whole.height) <= _ICON_PIXELS:
            return
        for box in filter(None, map(self.dom.box, parts)):
            left, top = (box.x - whole.x) / whole.width, (box.y - whole.y) / whole.height
            width, height = box.width / whole.width, box.height / whole.height
            if width * height < _LARGEST_PART:
                yield {"left": left, "top": top, "right": left + width, "bottom": top + height}
