"""The real tools, attached to the Chromium in which Foreclick walks. Each gives its text of the same tab."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from playwright.async_api import Browser, Page, async_playwright

from foreclick.browser.cdp.chromium import find_chromium

AGENT_BROWSER_MODES = ("snapshot", "snapshot -i", "snapshot -i --urls")
BROWSER_USES = {"browser-use 0": "browser-use-0", "browser-use 1": "browser-use"}
QUIET = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_NO_UPDATE_CHECK": "1",
    "BROWSER_USE_LOGGING_LEVEL": "error",
    "BH_UPDATE_CHECK": "0",
    "BH_TAB_MARKER": "0",
    "AGENT_BROWSER_NO_AUTO_DIALOG": "1",
    "AGENT_BROWSER_IDLE_TIMEOUT_MS": "120000",
}
# Empty for an element that a selector cannot reach from the top of the page.
SELECTOR = """function (element = this) {
    if (element.getRootNode() !== top.document) return "";
    const steps = [];
    for (let at = element; at.parentElement; at = at.parentElement)
        steps.unshift(`:nth-child(${[...at.parentElement.children].indexOf(at) + 1})`);
    return ["html", ...steps].join(" > ");
}"""
_REF = re.compile(r"[\[ ]ref=(\w+)[\],]")


class Target(NamedTuple):
    tab: str
    node: int  # Chromium's number for it, which browser-use takes for its id.
    selector: str


class PageText(NamedTuple):
    text: str
    element_id: str  # Empty if the tool has none for the target.


class Peers:
    def __init__(self, folder: Path, settings: dict[str, str], playwright: Browser) -> None:
        self._folder, self._settings, self._playwright = folder, settings, playwright
        self._readers: dict[str, asyncio.subprocess.Process] = {}
        self._pages: dict[str, Page] = {}

    async def read(self, target: Target) -> dict[str, PageText]:
        texts = {"Playwright": await self._from_playwright(target), **await self._from_agent_browser(target)}
        return texts | {name: await self._from_browser_use(name, target) for name in BROWSER_USES}

    async def close(self) -> None:
        for name in list(self._readers):
            await self._end_reader(name)
        await self._agent_browser(["close"])

    async def _from_playwright(self, target: Target) -> PageText:
        for page in (page for context in self._playwright.contexts for page in context.pages):
            if page not in self._pages.values():
                session = await page.context.new_cdp_session(page)
                self._pages[(await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]] = page
        page = self._pages[target.tab]
        text = await page.aria_snapshot(mode="ai")
        # An element keeps its ref, so a snapshot of it alone begins with that.
        ref = _REF.search(await page.locator(target.selector).aria_snapshot(mode="ai"))
        is_same = ref and await page.locator(f"aria-ref={ref[1]}").evaluate(SELECTOR) == target.selector
        return PageText(text, ref[1] if is_same else "")

    async def _from_agent_browser(self, target: Target) -> dict[str, PageText]:
        alone = f"snapshot -i -s {shlex.quote(target.selector)}"
        *wholes, part = (await self._agent_browser([f"tab {target.tab}", *AGENT_BROWSER_MODES, alone]))[1:]
        element_id = ""
        if ref := _REF.search(part.get("snapshot", "")):
            its, ours = await self._agent_browser([f"get html @{ref[1]}", f"get html '{target.selector}'"])
            element_id = ref[1] if its.get("html") == ours.get("html") else ""
        modes = zip(AGENT_BROWSER_MODES, wholes, strict=True)
        return {f"agent-browser {mode}": PageText(whole["snapshot"], element_id) for mode, whole in modes}

    async def _agent_browser(self, commands: list[str]) -> list[dict]:
        program = self._folder / "agent-browser/node_modules/.bin/agent-browser"
        options = "--cdp", self._settings["BU_CDP_URL"], "batch", "--json"
        process = await asyncio.create_subprocess_exec(
            program, *options, *commands, env=self._settings, stdin=DEVNULL, stdout=PIPE
        )
        return [each["result"] or {} for each in json.loads((await process.communicate())[0])]

    async def _from_browser_use(self, name: str, target: Target) -> PageText:
        if name not in self._readers:
            python = self._folder / BROWSER_USES[name] / "bin/python"
            script = Path(__file__).with_name("browser_use_text.py")
            self._readers[name] = await asyncio.create_subprocess_exec(
                python, script, env=self._settings, stdin=PIPE, stdout=PIPE, limit=2**24
            )
        reader = self._readers[name]
        try:
            reader.stdin.write(f"{target.tab}\n".encode())
            return PageText(json.loads(await reader.stdout.readline()), str(target.node))
        except BaseException:  # Its next line might answer this request.
            await self._end_reader(name)
            raise

    async def _end_reader(self, name: str) -> None:
        reader = self._readers.pop(name)
        reader.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(reader.wait(), 10)
        if reader.returncode is None:
            reader.kill()


def chromium_with_a_port(home: Path) -> Path:
    """Write a program that starts Chromium with a debugging port, and notes where its profile is."""
    program = home / "chromium"
    note = f'for each; do case $each in --user-data-dir=*) ln -sfn "${{each#*=}}" {home}/profile;; esac; done'
    program.write_text(f'#!/bin/sh\n{note}\nexec {find_chromium()} --remote-debugging-port=0 "$@"\n')
    program.chmod(0o700)
    return program


@asynccontextmanager
async def attach(folder: Path, home: Path) -> AsyncIterator[Peers]:
    """`folder` has the tools, and `home` is the one that `chromium_with_a_port` was given."""
    address = f"http://127.0.0.1:{(home / 'profile/DevToolsActivePort').read_text().split()[0]}"
    places = dict.fromkeys(("HOME", "AGENT_BROWSER_SOCKET_DIR", "BH_RUNTIME_DIR"), str(home))
    settings = {"PATH": os.environ["PATH"], "BU_CDP_URL": address, **places, **QUIET}
    async with AsyncExitStack() as stack:
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.connect_over_cdp(address, no_defaults=True)
        browser.contexts[0].on("dialog", lambda _: None)  # Without a listener it would answer no.
        stack.push_async_callback((peers := Peers(folder, settings, browser)).close)
        yield peers
