"""Playwright as people write it, agent-browser's command line, and the least that the protocol allows."""

import asyncio
import json
import os
from contextlib import asynccontextmanager, suppress

from playwright.async_api import async_playwright
from sides import Move

from foreclick.browser.cdp.chromium import run_chromium


class Replayer:
    """A side that cannot fork. Its branch is a new load and a replay, which nothing verifies."""

    tree = ""

    @asynccontextmanager
    async def episode(self, url: str):
        await self.open(url)
        yield

    async def step(self, move: Move) -> None:
        await self.act(move)
        await self.read()

    async def branches(self, url: str, prefix: list[Move], moves: list[Move]) -> None:
        for move in moves:
            await self.open(url)
            for each in prefix:
                await self.act(each)
            await self.step(move)


class Playwright(Replayer):
    def __init__(self, page) -> None:
        self._page = page

    async def open(self, url: str) -> None:
        await self._page.goto(url)

    async def act(self, move: Move) -> None:
        element = self._page.get_by_role(move.role, name=move.name)
        await (element.click() if move.verb == "click" else element.fill(move.text))
        await self._page.wait_for_load_state()

    async def read(self) -> None:
        self.tree = await self._page.aria_snapshot(mode="ai")


@asynccontextmanager
async def playwright(chromium: str):
    async with (
        async_playwright() as driver,
        await driver.chromium.launch(executable_path=chromium) as browser,
    ):
        yield Playwright(await browser.new_page())


class AgentBrowser(Replayer):
    """Its daemon stays warm, and the commands of a step or a branch go in one call."""

    def __init__(self, program: str, chromium: str) -> None:
        self._program, self._commands = program, []
        self._settings = {
            "AGENT_BROWSER_EXECUTABLE_PATH": chromium,
            "AGENT_BROWSER_SESSION": f"{os.getpid()}",
        }

    async def open(self, url: str) -> None:
        self._commands.append(["open", url])

    async def act(self, move: Move) -> None:
        if move.verb == "click":
            self._commands += ["find", "role", move.role, "click", "--name", move.name], ["wait", "h1"]
        else:
            self._commands.append(["find", "label", move.name, "fill", move.text])

    async def read(self) -> None:
        commands, self._commands = [*self._commands, ["snapshot"]], []
        self.tree = await self.run("batch", "--bail", given=json.dumps(commands))

    async def run(self, *words: str, given: str = "") -> str:
        pipe, settings = asyncio.subprocess.PIPE, os.environ | self._settings
        process = await asyncio.create_subprocess_exec(
            self._program, *words, stdin=pipe, stdout=pipe, env=settings
        )
        output = (await process.communicate(given.encode()))[0].decode()
        assert not process.returncode, output
        return output


@asynccontextmanager
async def agent_browser(program: str, chromium: str):
    side = AgentBrowser(program, chromium)
    try:
        yield side
    finally:
        with suppress(AssertionError):
            await side.run("close")


# It finds the element by its text, and does no more than real input needs.
_POINT = """((name) => {
  const found = [...document.querySelectorAll("a, label")].find((each) => each.textContent.includes(name));
  found.control?.focus(), found.control?.select();
  found.scrollIntoViewIfNeeded();
  return found.getBoundingClientRect().toJSON();
})"""


class Bare(Replayer):
    """Input, the load event and Chromium's tree, unread. Nothing is checked, guarded or waited for to settle.

    After a fill it fetches only that field's node. A branch starts at the last page of its prefix.
    """

    def __init__(self, session) -> None:
        self._send, self._loaded, self._is_new = session.send, asyncio.Event(), True
        session.listener = lambda event, _: event == "Page.loadEventFired" and self._loaded.set()

    async def open(self, url: str) -> None:
        await self._load(self._send("Page.navigate", url=url))

    async def act(self, move: Move) -> None:
        aim = await self._send(
            "Runtime.evaluate", expression=f"{_POINT}({json.dumps(move.name)})", returnByValue=True
        )
        if move.verb == "fill":
            await self._send("Input.insertText", text=move.text)
            return
        box = aim["result"]["value"]
        where = {"x": box["x"] + 2, "y": box["y"] + 2, "button": "left", "clickCount": 1}
        self._send("Input.dispatchMouseEvent", type="mousePressed", **where)
        await self._load(self._send("Input.dispatchMouseEvent", type="mouseReleased", **where))

    async def read(self) -> None:
        if self._is_new:
            found = await self._send("Accessibility.getFullAXTree")
        else:
            field = (await self._send("Runtime.evaluate", expression="document.activeElement"))["result"]
            found = await self._send("Accessibility.getPartialAXTree", objectId=field["objectId"])
        self.tree, self._is_new = found["nodes"], False

    async def branches(self, url: str, prefix: list[Move], moves: list[Move]) -> None:
        last = (await self._send("Runtime.evaluate", expression="location.href"))["result"]["value"]
        clicks = [at for at, move in enumerate(prefix, 1) if move.verb == "click"]
        await super().branches(last, prefix[max(clicks, default=0) :], moves)

    async def _load(self, command) -> None:
        self._loaded.clear()
        await command
        await self._loaded.wait()
        self._is_new = True


@asynccontextmanager
async def bare(chromium: str):
    async with run_chromium(chromium, headless=True) as connection:
        target = await connection.root.send("Target.createTarget", url="about:blank", width=1280, height=720)
        attached = await connection.root.send("Target.attachToTarget", flatten=True, **target)
        session = connection.sessions[attached["sessionId"]]
        await session.send("Page.enable")
        yield Bare(session)
