"""Reading a page that Playwright drives, into the tree that our own pages give. Nothing is written to it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from foreclick.browser.cdp import DevToolsPipe, Json, Refused, Session
from foreclick.browser.cdp.frames import OBJECT_GROUP, Element, Frame
from foreclick.browser.observation.view import View, read_view
from foreclick.browser.scripts import script

if TYPE_CHECKING:
    from foreclick.browser.tab import Tab

# Makes one call to Playwright, whose async and sync objects have the same methods. A failure is `Refused`.
Caller = Callable[[Callable[[], Any]], Awaitable[Any]]

_FOLLOW = "function (path) { return path.reduce((at, n) => n < 0 ? at.shadowRoot : at.children[n], this) }"


class _Relay(Session):
    """One of Playwright's DevTools sessions."""

    def __init__(self, theirs: Any, call: Caller) -> None:
        super().__init__(DevToolsPipe(), "")
        self.theirs, self._call = theirs, call

    def send(self, method: str, /, **parameters: Any) -> asyncio.Future[Json]:
        reply = asyncio.ensure_future(self._call(lambda: self.theirs.send(method, parameters)))
        reply.add_done_callback(lambda _: reply.cancelled() or reply.exception())
        return reply


@dataclass
class PlaywrightTab:
    """As much of a `Tab` as reading needs."""

    frames: dict[str, Frame]
    call: Caller

    @property
    def top(self) -> Frame:
        return next(iter(self.frames.values()))

    @property
    def session(self) -> Session:
        return self.top.session

    async def read(self) -> View:
        view = await read_view(cast("Tab", self), None, acted=True)
        view.number(1)
        return view

    async def find(self, handle: Any, view: View) -> Element | None:
        """A handle is nothing to another session, and a mark would change the page, so its path is used."""
        owner = await self.call(handle.owner_frame)
        frame = await self._ours(owner, view) if owner else None
        if frame is None or frame not in view.doms:
            return None
        path = await self.call(lambda: handle.evaluate(script("path")))
        document = next(iter(view.doms[frame].index))
        send = frame.session.send
        root = await send("DOM.resolveNode", backendNodeId=document, objectGroup=OBJECT_GROUP)
        reply = await send(
            "Runtime.callFunctionOn",
            objectId=root["object"]["objectId"],
            functionDeclaration=_FOLLOW,
            arguments=[{"value": path}],
        )
        if not (found := reply["result"].get("objectId")) or "exceptionDetails" in reply:
            return None
        return Element(frame, (await send("DOM.describeNode", objectId=found))["node"]["backendNodeId"])

    async def _ours(self, theirs: Any, view: View) -> Frame | None:
        if theirs.parent_frame is None:
            return self.top
        handle = await self.call(theirs.frame_element)
        try:
            holder = await self.find(handle, view)
        finally:
            await self.call(handle.dispose)
        return next((each for each in view.doms if holder == (each.parent, each.owner)), None)


@asynccontextmanager
async def borrowed(page: Any, call: Caller) -> AsyncIterator[PlaywrightTab]:
    relays = [_Relay(await call(lambda: page.context.new_cdp_session(page)), call)]
    try:
        for frame in page.frames[1:]:
            with suppress(Refused):  # Only a frame in a process of its own has a session.
                relays.append(await _relay_to(frame, call))
        trees = [(await relay.send("Page.getFrameTree"))["frameTree"] for relay in relays]
        found = [(each, relay) for relay, tree in zip(relays, trees, strict=True) for each in _within(tree)]
        frames = {about["id"]: Frame(about["id"], relay, None) for about, relay in found}
        for about, _ in found:
            frames[about["id"]].parent = frames.get(about.get("parentId", ""))
        yield PlaywrightTab(frames, call)
    finally:
        for relay in relays:
            with suppress(Refused):
                await call(relay.theirs.detach)


async def _relay_to(frame: Any, call: Caller) -> _Relay:
    return _Relay(await call(lambda: frame.page.context.new_cdp_session(frame)), call)


def _within(tree: Json) -> Iterator[Json]:
    yield tree["frame"]
    for child in tree.get("childFrames", ()):
        yield from _within(child)
