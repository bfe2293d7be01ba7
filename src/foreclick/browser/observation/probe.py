"""Asking a page for what its snapshot lacks: what each element listens for, and what a person can see."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from weakref import WeakKeyDictionary

from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.observation.dom import Marks
from foreclick.browser.scripts import script

_SIGHT = 'window[Symbol.for("foreclick sight")]'
_PARTS = ", ".join(map(script, ("handlers", "rules", "cover", "unspoken")))
_INSTALL = f"{_SIGHT} ??= {script('sight')}({_PARTS}); document"
_WITH_NODE_NUMBERS = {"serialization": "deep", "maxDepth": 1}
_MOST_EVENTS = 20  # An element that listens for more is where a library listens for the whole app.

# The reply that holds each frame's document.
_installed: WeakKeyDictionary[Frame, asyncio.Future[Json]] = WeakKeyDictionary()


def ask_for_marks(frames: list[Frame]) -> Awaitable[dict[Frame, Marks]]:
    """Call this before a snapshot is asked for, since it lays out the content that rendering skips."""
    # Without a context of its own, a frame's script would run in its parent.
    scripted = [frame for frame in frames if frame.context or _is_first_in_process(frame)]
    for frame in scripted:
        if frame not in _installed:
            _installed[frame] = _evaluate(frame, _INSTALL)
    seen = {
        frame: _evaluate(frame, f"{_SIGHT}()", serializationOptions=_WITH_NODE_NUMBERS) for frame in scripted
    }
    heard = {
        each.session: asyncio.ensure_future(_listeners(each, _installed[each]))
        for each in frames
        if _is_first_in_process(each)
    }

    async def collect() -> dict[Frame, Marks]:
        found = {}
        for frame in frames:
            found[frame] = marks = dict(await heard[frame.session]) if frame.session in heard else {}
            for node, words in _sights(frame, await unless_refused(seen[frame]) if frame in seen else {}):
                marks[node] = marks.get(node, frozenset()) | words
        return found

    return asyncio.ensure_future(collect())


def _is_first_in_process(frame: Frame) -> bool:
    return not frame.parent or frame.parent.session is not frame.session


def _evaluate(frame: Frame, expression: str, **options: Json) -> asyncio.Future[Json]:
    where = {} if frame.context is None else {"contextId": frame.context}
    return frame.ask("Runtime.evaluate", expression=expression, silent=True, **where, **options)


async def _listeners(frame: Frame, installed: asyncio.Future[Json]) -> Marks:
    """Those of the frame and of the frames that share its process, however they were added."""
    document = (await unless_refused(asyncio.shield(installed))).get("result", {}).get("objectId")
    asked = frame.ask("DOMDebugger.getEventListeners", objectId=document, depth=-1, pierce=True)
    if not (reply := await unless_refused(asked)):
        _installed.pop(frame, None)
    events = defaultdict(set)
    for listener in reply.get("listeners", ()):
        events[listener.get("backendNodeId", 0)].add(listener["type"])
    return {node: frozenset(names) for node, names in events.items() if len(names) <= _MOST_EVENTS}


def _sights(frame: Frame, reply: Json) -> list[tuple[int, frozenset[str]]]:
    result = reply.get("result", {})
    if "objectId" in result:
        frame.session.send("Runtime.releaseObject", objectId=result["objectId"])
    with suppress(KeyError, TypeError, ValueError, AttributeError):  # It had nothing to tell, or it failed.
        pairs = result["deepSerializedValue"]["value"]
        return [(node["value"]["backendNodeId"], frozenset(words["value"].split())) for node, words in pairs]
    return []
