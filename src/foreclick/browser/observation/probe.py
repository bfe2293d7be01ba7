"""Asking a page for what its snapshot lacks: what each element listens for, and what a person can see."""

import asyncio
import json
from collections import defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.cdp.frames import OBJECT_GROUP, Frame
from foreclick.browser.observation.dom import Dom, Marks
from foreclick.browser.scripts import WATCHER, script

_SIGHT = 'window[Symbol.for("foreclick sight")]'
_PARTS = ", ".join(map(script, ("handlers", "rules", "cover", "unspoken")))
_INSTALL = f"{_SIGHT} ??= [{script('sight')}({_PARTS}), {script('states')}]; document"
_ASK = f"[...{_SIGHT}.map((ask) => ask()), {WATCHER}?.isInert()]"
_WITH_NODE_NUMBERS: Json = {
    "serializationOptions": {"serialization": "deep", "maxDepth": 2},
    "objectGroup": OBJECT_GROUP,
    "silent": True,
}
_MOST_EVENTS = 20  # An element that listens for more is where a library listens for the whole app.

# The reply that holds each frame's document.
_installed: WeakKeyDictionary[Frame, asyncio.Future[Json]] = WeakKeyDictionary()


class PageProbe:
    """Make it before a snapshot is asked for, since it lays out the content that rendering skips."""

    def __init__(self, frames: list[Frame]) -> None:
        # Without a context of its own, a frame's script would run in its parent.
        scripted = [frame for frame in frames if frame.context or _is_first_in_process(frame)]
        for frame in scripted:
            if frame not in _installed:
                _installed[frame] = frame.run(_INSTALL, silent=True)
        self._seen = {frame: frame.run(_ASK, **_WITH_NODE_NUMBERS) for frame in scripted}
        self._heard = {
            frame.session: asyncio.ensure_future(_listeners(frame, _installed[frame]))
            for frame in frames
            if _is_first_in_process(frame) and not frame.is_inert
        }

    async def add_to(self, doms: dict[Frame, Dom]) -> None:
        """Give each DOM its `marks` and `states`."""
        for frame, dom in doms.items():
            dom.marks = dict(await self._heard[frame.session]) if frame.session in self._heard else {}
            reply = await unless_refused(self._seen[frame]) if frame in self._seen else {}
            with suppress(KeyError, TypeError, ValueError, AttributeError):  # The script failed.
                sights, states, inert = reply["result"]["deepSerializedValue"]["value"]
                dom.states, frame.is_inert = json.loads(states["value"]), inert.get("value", False)
                for element, words in sights.get("value", ()):
                    node = element["value"]["backendNodeId"]
                    dom.marks[node] = dom.marks.get(node, frozenset()).union(words["value"].split())


def _is_first_in_process(frame: Frame) -> bool:
    return not frame.parent or frame.parent.session is not frame.session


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
