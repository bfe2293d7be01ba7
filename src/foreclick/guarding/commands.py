"""What the guard does just before an agent's command reaches Chromium.

While a form is held, its page can no longer be read. So the page is read first, if the command may send one.
"""

import asyncio
import json
import re

from foreclick.browser.cdp import Json
from foreclick.guarding.action import AgentAction
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.targets import Targets
from foreclick.guarding.wording import WAITING

_CLICKS = re.compile(r"\.(?:click|requestSubmit)\(")
_EDITS = re.compile(r"\.(?:selectOptions?|fill|dispatchEvent)\(")
_SENDS = re.compile(r"\bfetch\(|XMLHttpRequest|sendBeacon|\.(?:send|submit|post|ajax|postMessage)\(")
_SHORT_SCRIPT = 4000  # A longer one is a library, which has all those words.
_CLOSING = ("Target.closeTarget", "Target.disposeBrowserContext", "Page.close")


class AgentCommands:
    """If it `is_recording`, the page is read before every action."""

    def __init__(self, targets: Targets, *, is_recording: bool) -> None:
        self._targets, self._is_recording = targets, is_recording
        self._lookups: set[asyncio.Task[None]] = set()

    async def forewarn(self, target: str, command: Json) -> None:
        """Gets a command and its target's id before Chromium does."""
        method, given = command["method"], command.get("params")
        given = given if isinstance(given, dict) else {}
        if method in _CLOSING and self._is_recording:
            await asyncio.gather(*(each.read() for each in self._targets.tabs.values()))
        elif target and (tab := self._targets.tab_of(target)):
            source = _short_script(given)
            if method == "Page.navigate" and given.get("frameId", tab.id) == tab.id:
                await self._navigate(tab, str(given.get("url")))
            elif await self._needs_reading(tab, method, given, source):
                await tab.read()
            if _ends_press(method, given, source):
                tab.expect_action()

    def why_unanswered(self, target: str) -> str:
        """Empty unless the guard is the cause."""
        tab = self._targets.tab_of(target)
        return WAITING if tab and (tab.held_pages or tab.undecided) else ""

    async def _navigate(self, tab: GuardedTab, url: str) -> None:
        await tab.wait_for_scripts()
        if self._is_recording:
            await tab.read()
        tab.expect_action()
        self._lookups.add(lookup := asyncio.create_task(self._begin_goto(tab, url)))
        lookup.add_done_callback(self._lookups.discard)
        await asyncio.sleep(0)  # The page is asked first, and answers while Chromium prepares the request.

    async def _begin_goto(self, tab: GuardedTab, url: str) -> None:
        """An address that the page has only in links that act is no safer for being typed."""
        before, links = tab.reading, await tab.controls("linksTo", url)
        control = links[0] if links and not any(each.only_reads for each in links) else None
        self._targets.begin(tab, AgentAction("goto", url, control, tab.id, before))

    async def _needs_reading(self, tab: GuardedTab, method: str, given: Json, source: str) -> bool:
        match method, given.get("type"):
            case "Input.dispatchMouseEvent", "mousePressed":
                if self._is_recording:
                    return True
                controls = await tab.controls("controlAt", given.get("x"), given.get("y"))
                return not any(each.only_reads for each in controls)
            case "Input.dispatchTouchEvent", "touchStart":
                return True
            case "Input.dispatchKeyEvent", "keyDown" | "rawKeyDown" if given.get("key") == "Enter":
                return True
            case ("Input.dispatchKeyEvent", "keyDown" | "rawKeyDown") | ("Input.insertText", _):
                return self._is_recording and not await tab.ask("isStillTyping")
            case "Runtime.evaluate" | "Runtime.callFunctionOn", _:
                if _SENDS.search(source):  # What it sends is not put down to the action before it.
                    tab.action = None
                return bool(_CLICKS.search(source) or (self._is_recording and _EDITS.search(source)))
            case "DOM.setFileInputFiles", _:
                return self._is_recording
        return False


def _ends_press(method: str, given: Json, source: str) -> bool:
    kind = given.get("type") if method.startswith("Input.") else None
    is_enter = kind in ("keyDown", "rawKeyDown") and given.get("key") == "Enter"
    return is_enter or kind in ("mouseReleased", "touchEnd") or bool(_CLICKS.search(source))


def _short_script(given: Json) -> str:
    """Playwright passes the agent's own code as an argument."""
    source = given.get("expression") or given.get("functionDeclaration")
    if not isinstance(source, str) or len(source) > _SHORT_SCRIPT:
        return ""
    return source + json.dumps(given.get("arguments"))[:_SHORT_SCRIPT]
