"""Documents and their elements, in whichever process they live."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from foreclick.browser.cdp import Json, Refused, Session

OBJECT_GROUP = "foreclick"  # What is in it is needed for one step at most.
Partition = tuple[str, ...]  # An origin, after those that embed it. Each has storage of its own.


class ScriptError(Refused):
    """A script threw."""


@dataclass(eq=False)
class Frame:
    """One document in a frame. A navigation makes a new one, so ids never pass to another document."""

    id: str
    session: Session
    parent: "Frame | None"
    origin: str = ""  # Empty for a blank document, which shares its parent's.
    context: int | None = None
    loader: str = ""  # Chromium's id for the document, where no event says that it has gone.
    owner: int | None = None  # The <iframe> in the parent.
    ids: dict[int, int] = field(default_factory=dict)  # From Chromium's number for a node to the agent's.
    secret_fields: set[int] = field(default_factory=set)  # One stays secret after "Show password".
    is_inert: bool = False  # It has run no script, so it has no listener and cannot change by itself.
    put_off: str = ""  # Statements that go with the next script, which saves a message.
    _unanswered: set[asyncio.Future[Json]] = field(default_factory=set)

    @property
    def lineage(self) -> list["Frame"]:
        return [self, *(self.parent.lineage if self.parent else ())]

    @property
    def partition(self) -> Partition:
        return tuple(
            origin for origin, _ in groupby(each.origin for each in self.lineage[::-1] if each.origin)
        )

    def send(self, expression: str) -> asyncio.Future[Json]:
        return self.run(expression, awaitPromise=True, returnByValue=True)

    def run(self, expression: str, **options: Any) -> asyncio.Future[Json]:
        """Evaluate an expression, after what has been put off until now."""
        expression, self.put_off = self.put_off + expression, ""
        where = {} if self.context is None else {"contextId": self.context}
        return self.ask("Runtime.evaluate", expression=expression, **where, **options)

    def ask(self, method: str, /, **parameters: Any) -> asyncio.Future[Json]:
        """Send a command that concerns this document, and that is refused if `end` comes first."""
        self._unanswered.add(reply := self.session.send(method, **parameters))
        reply.add_done_callback(self._unanswered.discard)
        return reply

    def end(self) -> None:
        """The frame has been removed. Chromium may never answer what was asked of it."""
        for reply in self._unanswered:
            if not reply.done():
                reply.set_exception(Refused("the frame has closed"))

    async def evaluate(self, expression: str) -> Any:
        return _value(await self.send(expression))

    async def holder(self) -> "Element":
        """The <iframe> that shows this document."""
        assert self.parent
        if self.owner is None:
            found = await self.parent.session.send("DOM.getFrameOwner", frameId=self.id)
            self.owner = found["backendNodeId"]
        return Element(self.parent, self.owner)


class FrameSet:
    """The frames of one tab, by their ids. `id` is the top one's, and `session` the tab's own."""

    def __init__(self, session: Session, top: str) -> None:
        self.session, self.id = session, top
        self.frames = {top: Frame(top, session, None)}

    @property
    def top(self) -> Frame:
        return self.frames[self.id]


class Element(NamedTuple):
    frame: Frame
    node: int

    async def call(self, function: str, *values: object) -> Any:
        """Run a JavaScript function with this element as `this`."""
        send = self.frame.session.send
        found = await send("DOM.resolveNode", backendNodeId=self.node, objectGroup=OBJECT_GROUP)
        reply = send(
            "Runtime.callFunctionOn",
            objectId=found["object"]["objectId"],
            functionDeclaration=function,
            arguments=[{"value": value} for value in values],
            returnByValue=True,
        )
        return _value(await reply)


async def frames_of(sessions: Sequence[Session], earlier: FrameSet | None = None) -> FrameSet:
    """Ask a tab's sessions, its own first, for its frames. A document that is in `earlier` keeps its ids."""
    trees = {each: (await each.send("Page.getFrameTree"))["frameTree"] for each in sessions}
    found = [(about, session) for session, tree in trees.items() for about in _frames_in(tree)]
    known = {(each.id, each.loader): each for each in earlier.frames.values()} if earlier else {}
    tab = FrameSet(sessions[0], found[0][0]["id"])
    for about, session in found:
        new = Frame(about["id"], session, None, loader=about["loaderId"])
        tab.frames[new.id] = known.get((new.id, new.loader), new)
    for about, _ in found:
        tab.frames[about["id"]].parent = tab.frames.get(about.get("parentId", ""))
    return tab


def _frames_in(tree: Json) -> Iterator[Json]:
    yield tree["frame"]
    for child in tree.get("childFrames", ()):
        yield from _frames_in(child)


def _value(reply: Json) -> Any:
    if thrown := reply.get("exceptionDetails"):
        raise ScriptError(thrown.get("exception", {}).get("description", thrown["text"]).partition("\n")[0])
    return reply["result"].get("value")
