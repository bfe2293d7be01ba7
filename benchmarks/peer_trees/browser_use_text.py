"""Runs in browser-use's own environment. For each tab's id on standard input, it prints the page's text."""

import asyncio
import json
import os
import sys
from importlib.metadata import version

ADDRESS = os.environ["BU_CDP_URL"]


def reply(text: str) -> None:
    print(json.dumps(text), flush=True)


async def element_lists() -> None:
    from browser_use import BrowserSession
    from browser_use.agent.prompts import AgentMessagePrompt

    size = {"width": 1280, "height": 720}  # Foreclick's, so that the page stays as it is.
    session = BrowserSession(cdp_url=ADDRESS, viewport=size, highlight_elements=False, keep_alive=True)
    await session.start()
    while tab := (await asyncio.to_thread(sys.stdin.readline)).strip():
        await session.get_or_create_cdp_session(tab, focus=True)
        state = await session.get_browser_state_summary(include_screenshot=False)
        # The <browser_state> part of the message that its agent sends to the model.
        reply(AgentMessagePrompt(state, file_system=None)._get_browser_state_description())
    await session.stop()


def state_lists() -> None:
    from browser_harness import admin, helpers
    from browser_use.ax import AxHelpers

    admin.ensure_daemon()
    try:
        reader, attached = AxHelpers(helpers.cdp, log=lambda _: None), ""
        for tab in map(str.strip, sys.stdin):
            if tab != attached:
                helpers.switch_tab(attached := tab)
            reply(reader.state(max=30_000))  # What it tells its model to ask for when lines were cut.
    finally:
        admin.restart_daemon()  # This only stops it.


if __name__ == "__main__":
    asyncio.run(element_lists()) if version("browser-use").startswith("0.") else state_lists()
