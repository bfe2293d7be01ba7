"""A clipboard for one page, in place of the one that Chromium shares between all its pages and the system."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from foreclick.browser.cdp import Json, Session, unless_refused
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.scripts import CLIPBOARD, call, script

Content = Mapping[str, str | list[int]]  # Text or bytes, by media type.


class Clipboard:
    """Hears what clipboard.js reports. `content` is replaced and never changed, so a fork can share it."""

    def __init__(self) -> None:
        self.content: Content = {}

    def hear(self, session: Session, details: Json) -> bool:
        """Take a console message. True if it was a use of the clipboard."""
        match details.get("args"):
            case [{"value": notice}] if notice == CLIPBOARD:
                answer = call(script("paste"), "read", self.content)
                session.send("Runtime.evaluate", expression=answer, contextId=details["executionContextId"])
            case [{"value": notice}, {"value": str(copied)}] if notice == CLIPBOARD:
                with suppress(ValueError, RecursionError):
                    if isinstance(content := json.loads(copied), dict):
                        self.content = content
            case _:
                return False
        return True

    async def prepare(self, frames: Iterable[Frame], command: str) -> bool:
        """Get the frames ready for a key that copies, cuts or pastes. True if that has done its work."""
        content = self.content if command.startswith("paste") else {}
        if command == "pasteAndMatchStyle":
            command, content = "paste", {"text/plain": content.get("text/plain", "")}
        expression = call(script("paste"), command, content)
        replies = await asyncio.gather(*(unless_refused(frame.send(expression)) for frame in frames))
        return any(reply.get("result", {}).get("value") for reply in replies)
